#!/usr/bin/env python3
"""A year's report over a million jobs, beside SQLite summing one column of them."""

import random
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable

from daemon import serving

POLICY = "version: 1\nnodes: {box: {cpus: 2048, memory: 8T, gpus: 64}}\n"
JOBS, YEAR = 1_000_000, 365 * 86400
STORE = "state/db/fatia.db"

# A job that ran here has these too, and they make its row as long as a real one.
AS_IF_RUN_HERE = """UPDATE runs SET use_seconds = (end_time - start_time) / 1e6,
    use_cpu_seconds = (end_time - start_time) / 1.3e6, use_peak_memory = 1.5e9, use_read = 1e9,
    use_written = 1e8, use_gpu_seconds = 100.5, use_gpu_busy_seconds = 60.5, use_joules = 1e4 + .5,
    work_dir = '/home/someone/projects/experiment', command = '/home/someone/projects/train.sh',
    submit_line = 'sbatch --gpus=1 --time=4:00:00 train.sh --seed 1', name = 'train',
    gpu_uuids = CAST('GPU-8f6d2c1e-4b7a-4c3d-9e1f-0a2b3c4d5e6f' || char(0) AS BLOB)"""


def write_log(jobs: int = JOBS, users: int = 1000) -> None:
    dice = random.Random(1)
    begins = int(time.time()) - YEAR - 86400
    with open("log", "w") as log:
        print("JobID|User|Submit|Start|End|State|AllocTRES", file=log)
        for job in range(jobs):
            submit = begins + job * YEAR // jobs
            start = submit + int(dice.expovariate(1 / 600))
            end = start + int(dice.expovariate(1 / 2400))
            size = f"cpu={dice.randint(1, 16)},mem=16G,gres/gpu={dice.randint(0, 1)}"
            user = f"user{dice.randrange(users)}"
            print(job + 1, user, submit, start, end, "COMPLETED", size, sep="|", file=log)


def timed(action: Callable[[], object], times: int = 5) -> float:
    def once() -> float:
        began = time.monotonic()
        action()
        return time.monotonic() - began

    return statistics.median(once() for _ in range(times))


def command(line: str) -> Callable[[], object]:
    return lambda: subprocess.run(line.split(), stdout=subprocess.DEVNULL, check=True)


def main() -> None:
    with serving(POLICY):
        write_log()
        command("fatia import log")()
        store = sqlite3.connect(STORE, isolation_level=None)
        store.execute(AS_IF_RUN_HERE)
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        scan = timed(lambda: store.execute("SELECT sum(billing) FROM runs").fetchall())
        print(f"SQLite sums a column in {scan:.2f} s")
        for by in ("account", "user", "month", "job --csv"):
            took = timed(command(f"fatia report --by {by}"), 1 if "job" in by else 5)
            print(f"--by {by}: {took:.2f} s (ratio {took / scan:.1f})")

        submit = command("sbatch --hold --wrap true")
        alone = timed(submit, 50)
        with subprocess.Popen(["fatia", "report"], stdout=subprocess.DEVNULL):
            beside = timed(submit, 50)
        print(f"sbatch during a report takes {beside / alone:.2f} times as long")


if __name__ == "__main__":
    main()
