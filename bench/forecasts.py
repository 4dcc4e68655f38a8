#!/usr/bin/env python3
"""The scores of `fatia forecast --backtest` on some logs, and its time beside a replay of each.
With --new-sites, how often the range holds for the first jobs of a site with no history."""

import argparse
import csv
import gzip
import json
import math
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

FATIA = os.environ.get("FATIA", str(Path(__file__).resolve().parents[1] / "build/bin/fatia"))

# A new site's first jobs are scored. The later ones are replayed too, since they may go first.
SCORED_JOBS, REPLAYED_JOBS = 200, 2000
SUBMIT_FIELD, RUN_TIME_FIELD = 1, 3  # of an SWF record


class Result(NamedTuple):
    """A job's wait and its forecast, in seconds."""

    wait: float
    p10: float
    p50: float
    p90: float


def measure(*arguments: str) -> tuple[Any, float, float]:
    """Its report, its seconds, and the most megabytes that it held."""
    began = time.monotonic()
    with subprocess.Popen([FATIA, *arguments, "--json"], stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"fatia {' '.join(arguments)} failed")
    return json.loads(output), time.monotonic() - began, usage.ru_maxrss / 1024


def score_whole_logs(logs: list[str], policy: list[str]) -> None:
    errors: dict[str, list[float]] = {}
    for log in logs:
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


def read_swf(log: str) -> tuple[str, list[str]]:
    """Returns the header and the records."""
    with (gzip.open if log.endswith(".gz") else open)(log, "rt", errors="replace") as file:
        lines = [line for line in file if line.strip()]
    header = "".join(line for line in lines if line.startswith(";"))
    return header, [line for line in lines if not line.startswith(";")]


def run_new_site(header: str, records: list[str], policy: list[str]) -> list[Result]:
    """Replays the records on an empty machine, and forecasts the first of them."""
    rows = [record.split() for record in records[:REPLAYED_JOBS]]
    scored = rows[:SCORED_JOBS]
    with tempfile.TemporaryDirectory() as folder:
        log, jobs = Path(folder, "log.swf"), Path(folder, "jobs.csv")
        log.write_text(header + "".join(records[:REPLAYED_JOBS]))
        measure("replay", str(log), "--jobs", str(jobs), *policy)
        waits = {
            job["job_id"]: int(job["start"]) - int(job["submit"])
            for job in csv.DictReader(jobs.read_text().splitlines())
            if job["start"]
        }
        # No forecast depends on later jobs. Without a run time they are skipped, which saves time,
        # but their users still have shares.
        for row in rows:
            if int(row[SUBMIT_FIELD]) > int(scored[-1][SUBMIT_FIELD]):
                row[RUN_TIME_FIELD] = "-1"
        log.write_text(header + "".join(" ".join(row) + "\n" for row in rows))
        forecasts = measure("forecast", "--backtest", str(log), *policy)[0]
    ids = {row[0] for row in scored} & waits.keys()
    return [
        Result(waits[each["job_id"]], each["p10"], each["p50"], each["p90"])
        for each in forecasts
        if each["job_id"] in ids
    ]


def log_ratio(first: float, second: float) -> float:
    return math.log((first + 60) / (second + 60))


def print_coverage(name: str, results: list[Result]) -> None:
    """All but the first result are of the jobs that had to wait. The ratios are medians, with a
    minute added to each time."""
    hits = statistics.mean(job.p10 <= job.wait <= job.p90 for job in results)
    waited = [job for job in results if job.wait > 0]
    line = f"{name:28} in range {hits:4.0%}  waited {len(waited):5}"
    if waited:
        early = statistics.mean(job.wait < job.p10 for job in waited)
        late = statistics.mean(job.wait > job.p90 for job in waited)
        width = math.exp(statistics.median(log_ratio(job.p90, job.p10) for job in waited))
        upper = math.exp(statistics.median(log_ratio(job.p90, job.p50) for job in waited))
        error = statistics.mean(abs(log_ratio(job.wait, job.p50)) for job in waited)
        line += (
            f"  in range {1 - early - late:4.0%}  early {early:4.0%}  late {late:4.0%}"
            f"  p90/p10 {width:4.1f}  p90/p50 {upper:3.1f}  log_error {error:.3f}"
        )
    print(line, flush=True)


def score_new_sites(logs: list[str], policy: list[str], count: int, shift: float) -> None:
    everything: list[Result] = []
    for log in logs:
        header, records = read_swf(log)
        results = []
        for site in range(count):
            first = int((site + shift) / count * len(records))
            results += run_new_site(header, records[first:], policy)
        print_coverage(Path(log).name, results)
        everything += results
    print_coverage("all", everything)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+")
    parser.add_argument("--policy", help="forecast a replay under this policy")
    parser.add_argument(
        "--new-sites",
        type=int,
        metavar="N",
        help=f"cut each SWF log into N parts, and score {SCORED_JOBS} jobs of each from no history",
    )
    parser.add_argument(
        "--shift", type=float, default=0, help="where in its part a site begins, from 0 up to 1"
    )
    options = parser.parse_args()
    policy = ["--policy", options.policy] if options.policy else []
    if options.new_sites is None:
        score_whole_logs(options.logs, policy)
    elif not policy or options.new_sites < 1 or not 0 <= options.shift < 1:
        parser.error("--new-sites needs --policy, an N of 1 or more, and a --shift from 0 up to 1")
    else:
        score_new_sites(options.logs, policy, options.new_sites, options.shift)


if __name__ == "__main__":
    main()
