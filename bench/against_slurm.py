#!/usr/bin/env python3
"""Runs each trial on Slurm and then on Fatia, and prints the ratios. against-slurm starts this."""

import re
import sys
import time
from pathlib import Path

from trials import Queue

from daemon import BUILD, serving

POLICY = "version: 1\nnodes: {box: {cpus: 32, memory: 64G}}\n"
UNITS = {
    "idle_memory": "MiB",
    "start_latency": "ms",
    "refill": "ms",
    "submit_1_client": "ms",
    "complete_jobs": "/s",
    "complete_array": "/s",
    "squeue_deep": "ms",
}


def memory(daemons: str) -> float:
    """The proportional set size of those processes, in MiB."""
    named = [p for p in Path("/proc").glob("*/comm") if re.match(daemons, p.read_text())]
    rollups = "".join((comm.parent / "smaps_rollup").read_text() for comm in named)
    return sum(map(int, re.findall(r"^Pss: +(\d+)", rollups, re.MULTILINE))) / 1024


def measure(test: str, commands: Path, daemons: str) -> float:
    time.sleep(3)  # for the other to finish its accounts
    if test == "idle_memory":
        return memory(daemons)
    queue = Queue(commands)
    result: float = getattr(queue, test)()
    queue.empty()
    return result


def main() -> None:
    if not UNITS.keys() >= set(sys.argv[1:]):
        sys.exit(f"the tests are: {' '.join(UNITS)}")
    print(f"{'':16}{'Slurm':>9}{'Fatia':>9}{'':5}{'Better by':>10}")
    with serving(POLICY):
        for test in sys.argv[1:] or UNITS:
            slurm = measure(test, Path("/usr/bin"), "slurm|munged|mariadbd")
            fatia = measure(test, BUILD / "slurm-commands", "fatia")
            ratio = fatia / slurm if UNITS[test] == "/s" else slurm / fatia
            print(f"{test:16}{slurm:9.1f}{fatia:9.1f} {UNITS[test]:4}{ratio:10.1f}", flush=True)


if __name__ == "__main__":
    main()
