#!/usr/bin/env python3
"""What watching 100 running jobs costs, as a part of one core, beside an empty queue."""

import subprocess
import time
from pathlib import Path

from daemon import empty_queue, serving

POLICY = "version: 1\nnodes: {box: {cpus: 100, memory: 256G}}\n"
SETTLING, SECONDS = 20, 64
SCRIPTS = {"asleep": "sleep 1000", "awake": "while sleep 1; do :; done"}


def watchers(pid: int, depth: int = 2) -> list[int]:
    """The daemon, its launcher and the monitors."""
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False)
    children = found.stdout.split() if depth else []
    return [pid, *(one for child in children for one in watchers(int(child), depth - 1))]


def cpu_seconds(pids: list[int]) -> float:
    threads = [path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def measure(name: str, daemon: int) -> None:
    pids = watchers(daemon)
    for phase, seconds in (("first", SETTLING), ("next", SECONDS)):
        before = cpu_seconds(pids)
        time.sleep(seconds)
        part = (cpu_seconds(pids) - before) / seconds
        print(f"{name}, {len(pids) - 2} monitors, {phase} {seconds} s: {part:.3%} of a core")


def main() -> None:
    with serving(POLICY) as daemon:
        measure("empty", daemon.process.pid)
        for name, script in SCRIPTS.items():
            subprocess.run(["sbatch", "-Q", "-a1-100", "-o/dev/null", "--wrap", script], check=True)
            time.sleep(1)
            measure(name, daemon.process.pid)
            empty_queue()


if __name__ == "__main__":
    main()
