#!/usr/bin/env python3
"""How long analyze and replay take on a gzipped SWF log, beside adding up one of its columns."""

import argparse
import gzip
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

FATIA = str(Path(__file__).resolve().parents[1] / "build/bin/fatia")
ROUNDS = 3


def measure(command: list[str]) -> tuple[float, float]:
    """Its seconds, and the most megabytes that it held."""
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.monotonic() - began, usage.ru_maxrss / 1024


def compare(log: str) -> dict[str, float]:
    commands = {
        "gawk": ["sh", "-c", "zcat \"$0\" | gawk '{s+=$4} END {print s}'", log],
        "analyze": [FATIA, "analyze", log],
        "replay": [FATIA, "replay", log],
    }
    rounds = [{name: measure(line) for name, line in commands.items()} for _ in range(ROUNDS)]
    seconds = {name: statistics.median(each[name][0] for each in rounds) for name in commands}
    print(f"gawk     {seconds['gawk']:6.2f} s")
    for name in ("analyze", "replay"):
        ratio, megabytes = seconds[name] / seconds["gawk"], rounds[0][name][1]
        print(f"{name:8} {seconds[name]:6.2f} s, {ratio:.1f} times gawk, {megabytes:.0f} MB")
    return seconds


def write_tenfold(log: str, path: str) -> None:
    """The same jobs ten times, end to end, so that the load stays the same."""
    with gzip.open(log, "rt", encoding="latin-1") as source:
        lines = [line for line in source if line.strip()]
    jobs = [line.split(maxsplit=2)[1:] for line in lines if not line.startswith(";")]
    span = max(int(submit) for submit, _ in jobs)
    with gzip.open(path, "wt", compresslevel=6, encoding="latin-1") as out:
        out.writelines(line for line in lines if line.startswith(";"))
        for turn in range(10):
            for number, (submit, rest) in enumerate(jobs, 1 + turn * len(jobs)):
                out.write(f"{number} {int(submit) + turn * span} {rest}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("--tenfold", action="store_true", help="also try ten times the jobs")
    options = parser.parse_args()
    once = compare(options.log)
    if options.tenfold:
        with tempfile.NamedTemporaryFile(suffix=".swf.gz") as longer:
            write_tenfold(options.log, longer.name)
            print("ten times the jobs:")
            tenfold = compare(longer.name)
        for name in ("analyze", "replay"):
            print(f"{name} grows {tenfold[name] / once[name]:.1f} times")


if __name__ == "__main__":
    main()
