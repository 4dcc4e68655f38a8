#!/usr/bin/env python3
"""The dashboard with 10,000 jobs waiting and a year of history: each page's time in Chromium, and
what open dashboards do to submissions. `make checked` fetches what drives the browser.

The argument is the number of jobs in the history.
"""

import contextlib
import json
import os
import pwd
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import report

from daemon import serving

HERE = Path(__file__).resolve().parent
YOU = pwd.getpwuid(os.getuid()).pw_name
WAITING, USERS, GROUPS, DASHBOARDS = 10_000, 100, 10, 50
ENDED = int(sys.argv[1]) if sys.argv[1:] else 100_000

# One person submits them all, so they are handed out afterwards.
HAND_OUT = f"""UPDATE runs SET user = 'user' || (id % {USERS}),
    account = 'group' || (id % {GROUPS}), hold = 0, eligible_time = submit_time WHERE hold > 0"""

# The daemon has not run for a year, so its first marks are repeated, as thinly as it keeps them.
BACKDATE = """WITH RECURSIVE ago(hours) AS (SELECT 1 UNION ALL
    SELECT hours + iif(hours < 14 * 24, 1, 24) FROM ago WHERE hours < 365 * 24)
    INSERT INTO share_marks SELECT time - hours * 3600000000, {columns} FROM ago, share_marks
    WHERE time = (SELECT min(time) FROM share_marks)"""


def write_policy() -> str:
    users = {f"user{n}": {"account": f"group{n % GROUPS}"} for n in range(USERS)}
    policy = {
        "version": 1,
        "nodes": {"box": {"cpus": 128, "memory": "1T", "gpus": 8}},
        "accounts": {f"group{n}": {} for n in range(GROUPS)},
        "users": users | {YOU: {"account": "group0"}},
        "funding": [{"node": "box", "gpus": 2, "cpus": 32, "by": ["group0"]}],
        "web": {"listen": "127.0.0.1:0"},
    }
    return json.dumps(policy)


def run(line: str) -> str:
    return subprocess.check_output(line, shell=True, text=True).strip()


def fill_queue() -> None:
    submit = "sbatch -o/dev/null --gpus=1 --time=4:00:00 --wrap 'sleep 1d'"
    run(f"for _ in $(seq 8); do {submit}; done")
    run(f"for _ in $(seq {WAITING}); do {submit} --hold; done")


def age_store() -> None:
    with contextlib.closing(sqlite3.connect(report.STORE)) as store, store:
        columns = [row[1] for row in store.execute("PRAGMA table_info(share_marks)")]
        store.execute(BACKDATE.format(columns=", ".join(columns[1:])))
        store.execute(HAND_OUT)


@contextlib.contextmanager
def open_dashboards(login: dict[str, str]) -> Iterator[None]:
    command = ["node", HERE / "overviews.js", login["url"], str(DASHBOARDS)]
    with subprocess.Popen(command, env=os.environ | {"TOKEN": login["token"]}) as readers:
        time.sleep(1)
        yield
        if readers.poll() is not None:
            raise SystemExit("a dashboard was refused")
        readers.terminate()


def time_submissions() -> list[float]:
    def once() -> float:
        time.sleep(0.03)
        return report.timed(report.command("sbatch -o/dev/null --gpus=1 --wrap true"), 1)

    return [once() for _ in range(250)]


def main() -> None:
    with serving(write_policy()) as daemon:
        report.write_log(ENDED, USERS)
        run("fatia import log")
        fill_queue()
        with daemon.stopped():
            age_store()
        login = json.loads(run("fatia login --token --json"))
        ids = run("squeue -h -S i -o %i").split()[:: WAITING + 7]
        pages = ["/", "/jobs", "/jobs?state=ended", *(f"/jobs/{number}" for number in ids)]
        pages += ["/fairshare", "/fairshare?days=365", "/reservations", "/reservations/new"]
        pages += ["/account", "/reports", "/reports?by=user&from=2000-01-01", "/rules"]
        subprocess.run(["node", HERE / "pages.js", run("fatia login"), *pages], check=True)

        alone, beside = [], []
        for _ in range(3):
            alone += time_submissions()
            with open_dashboards(login):
                beside += time_submissions()
        for name, at in (("median", 49), ("90th percentile", 89), ("99th percentile", 98)):
            before, after = (statistics.quantiles(times, n=100)[at] for times in (alone, beside))
            print(
                f"sbatch, {name}: {before * 1000:.1f} ms alone, {after * 1000:.1f} ms beside"
                f" {DASHBOARDS} dashboards (ratio {after / before:.2f})"
            )


if __name__ == "__main__":
    main()
