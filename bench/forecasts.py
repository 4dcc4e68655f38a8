#!/usr/bin/env python3
"""The scores of `fatia forecast --backtest` on some logs, and its time beside a replay of each."""

import argparse
import json
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

FATIA = str(Path(__file__).resolve().parents[1] / "build/bin/fatia")


def measure(*arguments: str) -> tuple[Any, float, float]:
    """Its report, its seconds, and the most megabytes that it held."""
    began = time.monotonic()
    with subprocess.Popen([FATIA, *arguments, "--json"], stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"fatia {' '.join(arguments)} failed")
    return json.loads(output), time.monotonic() - began, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+")
    parser.add_argument("--policy", help="forecast a replay under this policy")
    options = parser.parse_args()
    policy = ["--policy", options.policy] if options.policy else []
    errors: dict[str, list[float]] = {}
    for log in options.logs:
        report, seconds, megabytes = measure("forecast", "--backtest", log, "--summary", *policy)
        ratio = seconds / measure("replay", log, *policy)[1]
        print(f"{log}: {seconds:.1f} s, {ratio:.0f} times a replay, {megabytes:.0f} MB")
        for name, score in report["methods"].items():
            errors.setdefault(name, []).append(score["log_error"])
            print(
                f"  {name:15} log_error {score['log_error']:.4f}  hit_rate {score['hit_rate']:.3f}"
                f"  p90_coverage_long {score['p90_coverage_long'] or 0:.3f}",
                flush=True,
            )
    for name, each in errors.items():
        print(f"mean {name:15} {statistics.mean(each):.4f}")


if __name__ == "__main__":
    main()
