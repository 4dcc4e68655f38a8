"""Writes into a stopped daemon's store what one person cannot bring about with commands."""

import random
import sqlite3
from statistics import mean

from workload import GIB, STEPS, Job, invent_trace

MICRO = 1_000_000
CPUS, MEMORY, READ, WRITTEN, GPU_UTILISATION, GPU_MEMORY, GPU_WATTS = range(7)


def add_trace(
    db: sqlite3.Connection, run: int, job: Job, what: tuple[int, int], values: list[float]
) -> None:
    step, samples = job.seconds * MICRO // STEPS, " ".join(f"{value:.3g}" for value in values)
    row = (run, *what, step, samples, (job.start + job.seconds) * MICRO)
    db.execute("INSERT INTO traces VALUES (?, ?, ?, ?, ?, 0, ?)", row)


def measure_gpu(
    db: sqlite3.Connection, dice: random.Random, run: int, job: Job, place: int
) -> None:
    busy = invent_trace(dice, dice.choice([0.45, 0.85, 0.95, 0.99]), 0.12)
    memory = invent_trace(dice, dice.uniform(12, 44) * GIB, 0)
    watts = [60 + 280 * part for part in busy]
    for measure, values in ((GPU_UTILISATION, busy), (GPU_MEMORY, memory), (GPU_WATTS, watts)):
        add_trace(db, run, job, (measure, place), values)
    totals = (mean(busy) * job.seconds, max(memory), mean(watts) * job.seconds)
    row = (run, place, f"GPU-{place}", place, job.seconds, *totals, job.seconds)
    db.execute("INSERT INTO gpu_uses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)", row)


def measure(db: sqlite3.Connection, dice: random.Random, number: int, job: Job) -> None:
    """Makes an imported job one that ran here, and was watched."""
    (run,) = db.execute("SELECT key FROM runs WHERE id = ?", (number,)).fetchone()
    traces = {
        CPUS: invent_trace(dice, job.cpus * dice.uniform(0.3, 0.95), 0.25),
        MEMORY: invent_trace(dice, job.gigabytes * GIB * dice.uniform(0.15, 0.85), 0.03),
        READ: invent_trace(dice, dice.uniform(5e6, 9e7), 0.39),
        WRITTEN: [3e7 if step % 24 == 23 else 2e4 for step in range(STEPS)],
    }
    for kind, values in traces.items():
        add_trace(db, run, job, (kind, 0), values)
    for place in range(job.gpus):
        measure_gpu(db, dice, run, job, place)
    totals = [mean(traces[kind]) * job.seconds for kind in (CPUS, READ, WRITTEN)]
    uuids = b"".join(b"GPU-%d\0" % place for place in range(job.gpus))
    db.execute(
        "UPDATE runs SET source = 'local', name = ?, use_seconds = ?, use_peak_memory = ?,"
        " use_cpu_seconds = ?, use_read = ?, use_written = ?, gpu_uuids = ?, node_list = 'gpu1',"
        " (use_gpu_seconds, use_gpu_busy_seconds, use_gpu_memory, use_joules) ="
        " (SELECT sum(seconds), sum(busy_seconds), max(peak_memory), sum(joules)"
        "  FROM gpu_uses WHERE run = key) WHERE key = ?",
        (job.name, job.seconds, max(traces[MEMORY]), *totals, uuids, run),
    )


def record_forecast(db: sqlite3.Connection, job: Job, forecast: dict[str, float]) -> None:
    starts = [int((job.submit + forecast[key]) * MICRO) for key in ("p10", "p50", "p90")]
    row = (int(forecast["job_id"]), job.submit * MICRO, *starts)
    db.execute("INSERT INTO forecasts VALUES (?, -1, 0, ?, ?, ?, ?, NULL, 0, 0)", row)


def hand_over_held_jobs(db: sqlite3.Connection) -> None:
    """Each goes to the "user:account" of its comment, and is released."""
    for run, comment in db.execute("SELECT key, comment FROM runs WHERE hold > 0").fetchall():
        db.execute(
            "UPDATE runs SET user = ?1, account = ?2, quota_rate = quota_rate * (user = ?1),"
            " comment = NULL, hold = 0, eligible_time = submit_time WHERE key = ?3",
            (*comment.split(":"), run),
        )


def hand_over_requests(db: sqlite3.Connection, you: str) -> None:
    db.execute("UPDATE reservations SET requester = 'rafael' WHERE [group] = 'robotics'")
    db.execute("UPDATE grants SET user = 'kenji' WHERE decided = 0")
    db.execute(
        "UPDATE alerts SET items = json_set(items, '$[0].user', 'kenji')"
        " WHERE kind = 'grant_requested' AND json_extract(items, '$[0].user') = ?",
        (you,),
    )
