#!/usr/bin/python3
"""Usage: bench/shares.py [FATIA]

Replays the loads of docs/scheduling.md with ten seeds each, and prints the mean and the range of
each result: by default, and under Fair Tree without promises.
"""

import csv
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(PROJECT / "tests/commands"))

from share_loads import Load, loads, log_of, policy_of, result_of  # noqa: E402

SEEDS = range(1, 11)
POLICIES = {
    "default": "",
    "Fair Tree": "fairshare: {algorithm: fair_tree}\npriority: {promise_after: unlimited}\n",
}


def replay(fatia: str, load: Load, more: str) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "log.csv").write_text(log_of(load))
        (folder / "policy.yaml").write_text(policy_of(load, more))
        command = [fatia, "replay", "log.csv", "--policy", "policy.yaml", "--jobs", "out.csv"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        with (folder / "out.csv").open() as rows:
            return result_of(load, csv.DictReader(rows))


def main() -> None:
    fatia = str(Path(sys.argv[1]).resolve() if sys.argv[1:] else PROJECT / "build/bin/fatia")
    print(f"{'':20}" + "".join(f"{name:>24}" for name in POLICIES))
    for seeded in zip(*(loads(seed) for seed in SEEDS), strict=True):
        cells = []
        for more in POLICIES.values():
            results = [replay(fatia, load, more) for load in seeded]
            cells.append(
                f"{statistics.mean(results):.1f} ({min(results):.1f} to {max(results):.1f})"
            )
        print(f"{seeded[0].name:20}" + "".join(f"{cell:>24}" for cell in cells))


if __name__ == "__main__":
    main()
