"""Kills the daemon, the launcher and monitors at random, while people submit and cancel, and while
the GPUs, the user directory and the state disk fail and recover.

The evidence is what the clients were told, what the jobs wrote of themselves, and the accounts.
The seed fixes the jobs, the victims and the pauses; the kernel decides where each blow lands.
"""

import math
import os
import random
import sqlite3
import subprocess
import threading
import time
from collections import Counter, defaultdict, namedtuple
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import count

import processes
import pytest
from cards import UUIDS, fit_gpus
from directory import users_in_directory
from lab import DAY, HAS_USERS, LAB_POLICY, TIMEOUT, until
from mishaps import small_disk
from outages import Outages

KILLS = int(os.environ.get("FATIA_TEST_KILLS", 15))
SEED = int(os.environ.get("FATIA_TEST_SEED", 1))
GPUS, HALF_LIFE_DAYS = 4, 7
POLICY = LAB_POLICY.replace("gpus: 6", f"gpus: {GPUS}").replace("gpus: 2,", "gpus: 3,")
SECOND = 10**6  # times are in microseconds, as in the store
MOST_AHEAD = 25  # runs that a person has submitted and that have not begun

# The kernel holds a GPU's lock for as long as any process of the job lives. Locks go by UUID, since
# the indices shift while a card is missing.
SCRIPT = """#!/bin/bash
say() { echo "$1 $SLURM_JOB_NAME ${SLURM_ARRAY_TASK_ID:-0} ${SLURM_RESTART_COUNT:-0} $2" >>trace; }
say began "${EPOCHREALTIME/./}"
lock=7
for gpu in ${NVIDIA_VISIBLE_DEVICES//,/ }; do
    [[ $gpu != none ]] || break
    eval "exec $lock<../../locks/$gpu"
    number=$((16#${gpu#GPU-}))
    if flock -n $((lock++)); then say held $number; else say shared $number; fi
done
[[ $1 == 0 ]] || sleep "$1"
say ended "${EPOCHREALTIME/./}"
exit "$2"
"""


@dataclass
class Order:
    """One call of sbatch, and what came of it."""

    tasks: int
    gpus: int
    requeue: bool
    exit_code: int
    id: int = 0  # once acknowledged
    is_cancelled: bool = False  # scancel was tried
    cancelled_at: float = math.inf  # when it was acknowledged


Run = namedtuple("Run", "id attempt name task state exit_code start end rate user stuck_since")


def call(person, *argv):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = person.spawn(argv, **pipes)
    out, errors = process.communicate(timeout=TIMEOUT)
    return out if process.returncode == 0 and not errors else None


def work(person, orders, is_over):
    """Submits, and sometimes cancels, until it is over."""
    dice = random.Random(f"{SEED} {person.name}")
    for number in count():
        order = Order(
            tasks=dice.choice([1, 1, 1, 2, 5]),
            gpus=dice.choice([0, 0, 1, 1, 2]),
            requeue=dice.random() < 0.4,
            exit_code=dice.choice([0, 0, 3]),
        )
        seconds, cancels = dice.choice([0, 0, 0.02, 0.1, 0.3]), dice.random() < 0.15
        name = f"{person.name}-{number}"
        options = ["--parsable", "-J", name, "-o", "/dev/null", "--mem=1G"]
        options += [f"--array=0-{order.tasks - 1}"] * (order.tasks > 1)
        options += [f"--gpus={order.gpus}"] * (order.gpus > 0) + ["--requeue"] * order.requeue
        orders[name] = order
        order.id = int(
            call(person, "sbatch", *options, "job", f"{seconds}", f"{order.exit_code}") or 0
        )
        if is_over.wait(dice.expovariate(1 / 0.02)):
            return
        if order.id and cancels:
            order.is_cancelled = True
            if call(person, "scancel", str(order.id)) is not None:
                order.cancelled_at = time.time() * SECOND
        while number % 8 == 0 and not is_over.is_set():
            waiting = call(person, "squeue", "-rh", "--me", "-tPD", "-o%i") or b""
            if len(waiting.split()) < MOST_AHEAD:
                break
            is_over.wait(0.1)


class Killer:
    """Also starts the daemon again, as a service manager would."""

    def __init__(self, lab, outages):
        self.lab, self.outages, self.dice = lab, outages, random.Random(SEED)
        self.tally, self.orphaned = Counter(), set()

    def revive(self):
        lab = self.lab
        status = lab.daemon.wait(TIMEOUT)
        said = lab.log.read_text()
        assert status == -9 or (status == 1 and "launcher has died" in said), (status, said)
        with lab.log.open("wb") as log:
            environment = {"FATIA_TEST_CLOCK": str(lab.clock)}
            lab.daemon = lab.admin.spawn(lab.arguments, environment, stdout=log, stderr=log)

    def await_daemon(self):
        lab = self.lab
        until(lambda: "listening on" in lab.log.read_text() or lab.daemon.poll() is not None)
        assert lab.daemon.poll() is None, lab.log.read_text()

    def pause(self, mean):
        time.sleep(self.dice.expovariate(1 / mean))

    def kill_monitor(self):
        """Often the youngest, which may not have started its job yet."""
        runs, draw = processes.monitors(self.lab), self.dice.random()
        pid = runs and sorted(runs)[min(int(draw * 2 * len(runs)), len(runs) - 1)]
        if pid and processes.kill(pid):
            self.orphaned.add(runs[pid])
            self.tally["monitor"] += 1

    def strike(self):
        self.outages.step()
        victim = self.dice.choice(["daemon", "launcher", "monitor"])
        if victim == "daemon" and self.dice.random() < 0.25:
            self.pause(0.02)  # perhaps while it recovers from the last blow
        else:
            self.await_daemon()
            self.pause(0.12)
            assert self.lab.daemon.poll() is None, self.lab.log.read_text()
        if victim == "monitor":
            self.kill_monitor()
            return
        pid = processes.launcher_of(self.lab) if victim == "launcher" else self.lab.daemon.pid
        if self.dice.random() < 0.6:
            processes.await_work(pid, 0.1)
        processes.kill(pid)
        self.tally[victim] += 1
        if self.dice.random() < 0.2 and self.tally.total() < KILLS:
            self.pause(0.05)  # so that jobs end, and a monitor dies, unseen
            self.kill_monitor()
        self.revive()


def read_runs(lab):
    """The accounts, with the store's own times: sacct gives whole seconds."""
    listing = lab.admin.run("sacct -anXDP -S now-1day -o jobidraw,jobid,jobname,state,exitcode")
    with closing(sqlite3.connect(lab.state / "db/fatia.db")) as store:
        values = store.execute(
            "SELECT id, attempt, start_time, end_time, billing * usage_factor, user, stuck_since"
            " FROM runs ORDER BY id, attempt"
        ).fetchall()
    rows = sorted((line.split("|") for line in listing.splitlines()), key=lambda row: int(row[0]))
    runs = []
    for (raw, label, name, state, code), (job, attempt, *rest) in zip(rows, values, strict=True):
        assert int(raw) == job
        for part in (label.partition("_")[2].strip("[]") or "0").split(","):
            first, _, last = part.partition("-")
            for task in range(int(first), int(last or first) + 1):
                runs.append(Run(job, attempt, name, task, state.split()[0], code, *rest))
    return runs, {name: int(label.split("_")[0]) for _, label, name, *_ in rows}


def read_traces(people):
    """What each run said, by (name, task, attempt) and then by the word."""
    traces = defaultdict(lambda: defaultdict(list))
    for person in people:
        for word, name, task, attempt, value in map(str.split, person.read("trace").splitlines()):
            traces[name, int(task), int(attempt)][word].append(int(value))
    return traces


def check_run(run, order, trace, orphaned, real):
    assert len(trace["began"]) <= 1, f"run twice: {run}"
    assert run.start or not trace["began"], f"ran without a charge: {run}"
    assert real(run.start) < order.cancelled_at, f"started after its cancellation: {run}"
    if run.state == "NODE_FAIL":
        assert (run.id, run.attempt) in orphaned, f"lost, though its monitor was spared: {run}"
    elif run.state == "CANCELLED":
        assert order.is_cancelled, f"cancelled by nobody: {run}"
    else:
        state = "FAILED" if order.exit_code else "COMPLETED"
        assert (run.state, run.exit_code) == (state, f"{order.exit_code}:0"), f"misreported: {run}"
        assert trace["ended"], f"lost, and reported as run: {run}"
        assert len({*trace["held"], *trace["shared"]}) == order.gpus, f"short of GPUs: {run}"
        assert run.end - run.start >= trace["ended"][0] - trace["began"][0], f"undercharged: {run}"


def check_jobs(orders, runs, ids, traces, orphaned, real):
    lives = defaultdict(lambda: defaultdict(list))
    for run in runs:
        check_run(run, orders[run.name], traces[run.name, run.task, run.attempt], orphaned, real)
        lives[run.name][run.task].append(run)
    unknown = traces.keys() - {(run.name, run.task, run.attempt) for run in runs}
    assert not unknown, f"ran, and is not in the accounts: {unknown}"

    for name, order in orders.items():
        assert not order.id or ids.get(name) == order.id, f"acknowledged and lost: {name} {order}"
        assert len(lives[name]) in (0, order.tasks), f"tasks lost: {name} {order}"
        for life in lives[name].values():
            assert [run.attempt for run in life] == list(range(len(life))), f"doubled: {life}"
            reruns = [order.requeue and run.state == "NODE_FAIL" for run in life]
            assert reruns == [True] * (len(life) - 1) + [False], f"wrongly requeued, or not: {life}"


def check_gpus(runs, traces, orphaned, has_cgroups, real):
    """Without cgroups, what a killed monitor leaves may live out its short life."""
    losses = [
        real(run.end) for run in runs if (run.id, run.attempt) in orphaned and not has_cgroups
    ]
    for run in runs:
        if traces[run.name, run.task, run.attempt]["shared"]:
            assert any(0 <= real(run.start) - loss < SECOND for loss in losses), (
                f"GPU given twice: {run}"
            )


def check_charges(lab, runs):
    """Usage is a running sum, kept apart from the runs. One charge too many would show in it."""
    mean_life = HALF_LIFE_DAYS * DAY * SECOND / math.log(2)
    with closing(sqlite3.connect(lab.state / "db/fatia.db")) as store:
        usage = store.execute("SELECT user, amount, as_of FROM usage").fetchall()
    assert {user for user, *_ in usage} == {run.user for run in runs if run.start}
    for user, amount, as_of in usage:
        # A job that seems to outlive KILL, as when the clock moves just then, is charged no more.
        ends = {run: run.stuck_since or run.end for run in runs if run.user == user and run.start}
        owed = math.fsum(
            run.rate
            * (mean_life / SECOND)
            * -math.expm1((run.start - end) / mean_life)
            * math.exp((end - as_of) / mean_life)
            for run, end in ends.items()
        )
        assert amount == pytest.approx(owed, abs=1e-6), f"mischarged: {user}"
        now = (time.time() + lab.clock.stat().st_size) * SECOND
        shown = lab.share(user)["usage_hours"] * 3600
        assert shown == pytest.approx(owed * math.exp((as_of - now) / mean_life), rel=1e-3)


@pytest.fixture
def outages(site):
    """Without root, only the GPUs fail."""
    with ExitStack() as stack:
        directory = None
        if HAS_USERS:
            directory = stack.enter_context(users_in_directory(site, ("ana", "bruno")))
            stack.enter_context(small_disk(site, "64m"))
        yield Outages(fit_gpus(site, GPUS), GPUS, directory, SEED)


def test_random_faults_lose_repeat_and_overcharge_nothing(site, outages):
    (site.folder / "tmp").mkdir()
    (site.folder / "tmp").chmod(0o1777)
    lab = site.start(f"{POLICY}tmp_dir: {site.folder}/tmp\n")
    people = [lab.ana, lab.bruno, lab.elisa] if HAS_USERS else [lab.ana]
    (lab.folder / "locks").mkdir()
    for gpu in UUIDS[:GPUS]:
        (lab.folder / f"locks/{gpu}").touch()
    for person in people:
        person.write("job", SCRIPT)
        person.write("trace", "")

    orders, is_over, killer = {}, threading.Event(), Killer(lab, outages)
    with ThreadPoolExecutor() as pool:
        workers = [pool.submit(work, person, orders, is_over) for person in people]
        try:
            until(lambda: all(person.read("trace") for person in people))
            while killer.tally.total() < KILLS:
                killer.strike()
            killer.await_daemon()
        finally:
            outages.end_all()
            is_over.set()
        for worker in workers:
            worker.result()

    resume = "scontrol update NodeName=gpu1 State=RESUME"  # a start that failed pauses the next
    until(lambda: not lab.queue() or lab.admin.run(resume) or outages.hurry() or time.sleep(0.1))
    until(lambda: not list((lab.state / "spool").iterdir()))
    runs, ids = read_runs(lab)
    traces = read_traces(people)
    check_jobs(orders, runs, ids, traces, killer.orphaned, outages.real_time)
    has_cgroups = lab.doctor("processes")["state"] == "ok"
    check_gpus(runs, traces, killer.orphaned, has_cgroups, outages.real_time)
    check_charges(lab, runs)
    assert Counter(run.state for run in runs)["COMPLETED"] > 0

    acknowledged = sum(order.id > 0 for order in orders.values())
    print(f"\nkilled: {dict(killer.tally)}")
    print(f"outages: {dict(outages.tally)}")
    print(f"jobs: {acknowledged} acknowledged, {len(ids) - acknowledged} more accepted unheard")
    print(f"runs: {dict(Counter(run.state for run in runs))}")
    print(f"stuck: {sum(bool(run.stuck_since) for run in runs)}")
    print(f"requeued: {sum(run.attempt > 0 for run in runs)}")
