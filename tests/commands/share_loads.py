"""The loads of docs/scheduling.md: groups whose members always have work, on 6 GPUs."""

import random
from collections import namedtuple

from lab import DAY, HOUR

FIRST_DAY, LAST_DAY = 20, 120
HEADING = "job_id,user,account,submit,wait,runtime,time_limit_s,cpus,gpus"
SITE = """version: 1
nodes: {gpu1: {cpus: 192, memory: 512G, gpus: 6}}
qos: {normal: {per_user: {gpus: 2}}}
"""

Job = namedtuple("Job", "user group submit run limit gpus")
Load = namedtuple("Load", "name shares jobs measure")


def backlog(members, gpus, limit, seed):
    dice = random.Random(seed)
    count = int((LAST_DAY + 5) * DAY / (0.8 * limit)) * (2 // gpus)
    return [
        Job(f"g{group}u{member}", f"g{group}", 0, int(limit * dice.uniform(0.8, 1)), limit, gpus)
        for _ in range(count)
        for group, size in enumerate(members)
        for member in range(size)
    ]


def narrow_against_wide(seed):
    """Long jobs of 1 GPU in the first group, and short ones of 2 in the others."""
    wide = backlog((0, 1, 1), 2, 4 * HOUR, seed)
    return backlog((12,), 1, 2 * DAY, seed) + wide


def part_of_first_group(jobs, runs, first=FIRST_DAY, last=LAST_DAY):
    """In percent of the GPU-hours. `runs` has each job's start and end."""
    hours = [
        job.gpus * max(min(end, last * DAY) - max(start, first * DAY), 0)
        for job, (start, end) in zip(jobs, runs, strict=True)
    ]
    return (
        100
        * sum(used for job, used in zip(jobs, hours, strict=True) if job.group == "g0")
        / sum(hours)
    )


def part_in_the_next_week(jobs, runs):
    return part_of_first_group(jobs, runs, FIRST_DAY, FIRST_DAY + 7)


def hours_waited_by_idle_group(jobs, runs):
    waits = [
        start - job.submit for job, (start, _) in zip(jobs, runs, strict=True) if job.group == "g3"
    ]
    return sum(waits) / len(waits) / HOUR


def loads(seed=1):
    dice = random.Random(seed)
    long = 2 * DAY
    newcomers = [
        Job(f"new{member}", "g0", FIRST_DAY * DAY, int(long * dice.uniform(0.8, 1)), long, 2)
        for member in range(9)
    ]
    rare = [Job("rare", "g3", day * DAY, HOUR, HOUR, 2) for day in range(FIRST_DAY, LAST_DAY, 5)]
    equal, part = (1, 1, 1), part_of_first_group
    return [
        Load("3, 1, 1", equal, backlog((3, 1, 1), 2, long, seed), part),
        Load("10, 2, 2", equal, backlog((10, 2, 2), 1, long, seed), part),
        Load("20, 2, 2", equal, backlog((20, 2, 2), 1, DAY, seed), part),
        Load("shares of 8, 1, 1", (8, 1, 1), backlog((4, 4, 4), 2, long, seed), part),
        Load("weeks", (8, 1, 1), backlog((4, 4, 4), 2, 7 * DAY, seed), part),
        Load("narrow and wide", equal, narrow_against_wide(seed), part),
        Load(
            "newcomers",
            equal,
            backlog((1, 2, 2), 2, 4 * HOUR, seed) + newcomers,
            part_in_the_next_week,
        ),
        Load(
            "idle group",
            (*equal, 1),
            backlog((10, 2, 2), 2, long, seed) + rare,
            hours_waited_by_idle_group,
        ),
    ]


def log_of(load):
    lines = (
        f"{number},{job.user},{job.group},{job.submit},0,{job.run},{job.limit},1,{job.gpus}"
        for number, job in enumerate(load.jobs, 1)
    )
    return "\n".join((HEADING, *lines, ""))


def policy_of(load, more=""):
    accounts = ", ".join(f"g{at}: {{shares: {shares}}}" for at, shares in enumerate(load.shares))
    members = sorted({(job.user, job.group) for job in load.jobs})
    users = ", ".join(f"{user}: {{account: {group}}}" for user, group in members)
    return f"{SITE}accounts: {{{accounts}}}\nusers: {{{users}}}\n{more}"


def result_of(load, rows):
    """From the rows of `fatia replay --jobs`."""
    rows = sorted(rows, key=lambda row: int(row["job_id"]))
    return load.measure(load.jobs, [(int(row["start"]), int(row["end"])) for row in rows])
