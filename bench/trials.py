"""Times a batch queue through its sbatch, squeue, scancel and sacct, whoever's they are.

The queue must be idle, and of one node. A test stops at its count or its time limit.
"""

import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

SUBMITS, SAMPLES, JOBS, DEPTH = 1000, 20, 500, 10_000
TIMEOUT = 180  # seconds, for one test
NAME = "bench"


def until(is_done: Callable[[], object], pause: float = 0.01) -> None:
    deadline = time.monotonic() + TIMEOUT
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError("the queue is stuck")
        time.sleep(pause)


def milliseconds(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return 1000 * (time.monotonic() - began)


class Stamp:
    """A command that records the time."""

    def __init__(self) -> None:
        self.path = Path.cwd() / os.urandom(6).hex()
        self.command = f"date +%s.%N >{self.path}"

    def read(self) -> float:
        until(lambda: self.path.exists() and self.path.read_text().endswith("\n"))
        return float(self.path.read_text())


class Queue:
    def __init__(self, commands: Path, *options: str) -> None:
        self.commands, self.options = commands, options
        self.dice = random.Random(0)

    def run(self, command: str, *arguments: str) -> str:
        line = [self.commands / command, *arguments]
        return subprocess.check_output(line, stdin=subprocess.DEVNULL, text=True)

    def submit(self, command: str, *options: str) -> str:
        usual = ["--parsable", "--time=10", "--mem=64M", "--output=/dev/null", f"-J{NAME}"]
        return self.run("sbatch", *usual, *self.options, *options, "--wrap", command).strip()

    def count(self, *options: str) -> int:
        return len(self.run("squeue", "-h", "-n", NAME, "-o", "%i", *options).split())

    def empty(self) -> None:
        self.run("scancel", "--name", NAME)
        until(lambda: not self.count(), 0.05)

    def start_latency(self) -> float:
        """From calling sbatch to the job's first command."""
        times = []
        for _ in range(SAMPLES):
            time.sleep(self.dice.random())  # out of step with a scheduler that runs on a timer
            stamp, called = Stamp(), time.time()
            self.submit(stamp.command)
            times.append(1000 * (stamp.read() - called))
            until(lambda: not self.count(), 0.05)
        return statistics.median(times)

    def refill(self) -> float:
        """From one exclusive job's last command to the first of the one that waited."""
        jobs = [(Stamp(), Stamp()) for _ in range(SAMPLES + 1)]
        for first, last in jobs:
            nap = self.dice.uniform(0.1, 1.1)
            self.submit(f"{first.command}; sleep {nap:.3f}; {last.command}", "--exclusive")
        spans = sorted((first.read(), last.read()) for first, last in jobs)
        gaps = [1000 * (later[0] - earlier[1]) for earlier, later in pairwise(spans)]
        assert min(gaps) > 0, "exclusive jobs overlapped"
        return statistics.median(gaps)

    def submit_1_client(self) -> float:
        """Held jobs, so that running them does not compete with submitting them."""
        times = [milliseconds(lambda: self.submit("true", "--hold")) for _ in range(SUBMITS)]
        return statistics.median(times)

    def squeue_deep(self) -> float:
        """Plain squeue, with separate jobs that wait behind an exclusive one."""
        stamp = Stamp()
        self.submit(f"{stamp.command}; exec sleep 590", "--exclusive")
        stamp.read()
        with ThreadPoolExecutor(4) as clients:
            list(clients.map(self.submit, ["true"] * DEPTH))
        assert self.count("-t", "PD") == DEPTH
        return statistics.median(milliseconds(lambda: self.run("squeue")) for _ in range(SAMPLES))

    def complete(self, submit: Callable[[], list[str]]) -> float:
        """Jobs a second, from the first sbatch until the queue is empty."""
        began = time.monotonic()
        ids = ",".join(submit())
        until(lambda: not self.count(), 0.225)
        rate = JOBS / (time.monotonic() - began)
        states = ["sacct", "-nXP", "-o", "state", "-j", ids]
        until(lambda: self.run(*states).count("COMPLETED") == JOBS, 0.2)  # accounting may lag
        return rate

    def complete_jobs(self) -> float:
        return self.complete(lambda: [self.submit("true") for _ in range(JOBS)])

    def complete_array(self) -> float:
        return self.complete(lambda: [self.submit("true", f"--array=1-{JOBS}")])
