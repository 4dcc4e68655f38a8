#!/usr/bin/env python3
"""How often a report's projected range held the demand that came, on job logs.

Usage: projection.py LOG...
"""

import json
import statistics
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from daemon import serving

POLICY = "version: 1\ntimezone: UTC\nnodes: {box: {cpus: 1, memory: 1G}}\n"


def demand(until: date) -> Any:
    report = subprocess.check_output(["fatia", "report", "--json", f"--to={until}"])
    return json.loads(report)["capacity"]["cpus"]


def score(log: Path) -> list[tuple[bool, float]]:
    """From the end of each month, for each month ahead: a hit, and the range against the mean."""
    subprocess.run(["fatia", "import", log], check=True, capture_output=True)
    months = [month for month in demand(date.today())["months"] if month["demand"]][1:-1]
    truth = {month["month"]: month["demand"] for month in months}
    mean = statistics.mean(truth.values()) if truth else 1
    return [
        (
            month["low"] <= truth[month["month"]] <= month["high"],
            (month["high"] - month["low"]) / mean,
        )
        for name in truth
        for month in demand(date.fromisoformat(f"{name}-01") - timedelta(days=1))["projection"]
        if month["month"] in truth
    ]


def tell(name: str, scores: list[tuple[bool, float]]) -> None:
    if scores:
        hits, widths = zip(*scores, strict=True)
        held, width = statistics.mean(hits), statistics.median(widths)
        print(f"{name}: {held:.0%} of {len(hits)} held; median width {width:.2f} of mean demand")


def main() -> None:
    everything = []
    for log in [Path(name).resolve() for name in sys.argv[1:]]:
        with serving(POLICY):
            scores = score(log)
        tell(log.name, scores)
        everything += scores
    tell("all", everything)


if __name__ == "__main__":
    main()
