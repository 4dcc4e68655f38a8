#!/usr/bin/env python3
"""Serves the dashboard of a simulated lab, under a throwaway daemon, until it is interrupted.

The real scheduler replays invented jobs. A real daemon, whose clock starts weeks behind, takes
them in as they end, so the shares, the factors and the forecasts are Fatia's own work.
"""

import contextlib
import csv
import datetime
import json
import os
import pwd
import random
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import webbrowser
from collections.abc import Iterator
from pathlib import Path

import forge
from workload import DAY, HABITS, HOUR, Job, invent_history

PROJECT = Path(__file__).resolve().parents[1]
YOU = pwd.getpwuid(os.getuid()).pw_name
PAST, LIVE = 42 * DAY, 3 * HOUR  # the last hours have real jobs

# The user, the job's name, its GPUs, its hours, and any other options.
QUEUE = [
    ("giulia", "pretrain-1b", 2, 30),
    ("YOU", "vit-finetune", 2, 12),
    ("noor", "ppo-quadruped", 1, 8),
    ("rafael", "grasp-policy", 2, 6),
    ("camila", "diffusion-256", 1, 24),
    ("camila", "depth-ablation", 2, 12),
    ("kenji", "asr-distil", 2, 8),
    ("YOU", "segment-sweep", 1, 4, "--array=1-12"),
    ("luana", "final-project", 1, 2),
    ("tomas", "nerf-garden", 1, 4),
    ("YOU", "eval-coco", 4, 2),
]
RUNNING = 5
GPU_LOADS = [(97, 41), (96, 41), (88, 30), (86, 30), (4, 2), (71, 22), (74, 22), (93, 38)]


def run(*command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(words)}: {done.stderr}")
    return done.stdout


def name_of(user: str) -> str:
    """An invented person gives way to a real namesake."""
    return YOU if user == "YOU" else user + "_" * (user == YOU)


class Site:
    """The daemon, in the current folder."""

    def __init__(self) -> None:
        self.daemon: subprocess.Popen[bytes] | None = None
        self.clock = Path("clock").resolve()
        self.clock.touch()
        os.environ |= {
            "FATIA_SOCKET": str(Path("state/fatia.sock").resolve()),
            "FATIA_TEST_CLOCK": str(self.clock),
            "FATIA_TEST_CLOCK_BEHIND": str(PAST),
            "FAKE_GPUS": ";".join(f"GPU-{i}=NVIDIA L40S" for i in range(len(GPU_LOADS))),
            "FAKE_STATE": os.getcwd(),
            "LD_LIBRARY_PATH": os.getcwd(),
            "DEMO_USERS": f",{','.join(map(name_of, HABITS))},",
            "DEMO_UID": str(os.getuid()),
        }
        nvml = PROJECT / "tests/commands/fake_nvml.c"
        run("cc", "-shared", "-fPIC", "-o", "libnvidia-ml.so.1", nvml)
        run("cc", "-shared", "-fPIC", "-o", "users.so", PROJECT / "demo/users.c")
        policy = (PROJECT / "demo/policy.yaml").read_text()
        Path("policy.yaml").write_text(
            re.sub("|".join(HABITS), lambda found: name_of(found[0]), policy)
        )

    def start(self) -> None:
        flags = ["--policy=policy.yaml", "--state=state", "--pretend-hardware"]
        if os.getuid() == 0:
            flags += ["--user=nobody", "--web-user=nobody", "--allow-root-jobs"]
        log = Path("fatiad.log")
        environment = os.environ | {"LD_PRELOAD": str(Path("users.so").resolve())}
        with log.open("w") as output:  # in a session of its own, so Ctrl-C reaches only us
            self.daemon = subprocess.Popen(
                ["fatiad", *flags], stderr=output, env=environment, start_new_session=True
            )
        while "the dashboard is at" not in log.read_text():
            if self.daemon.poll() is not None or "no dashboard" in log.read_text():
                sys.exit(log.read_text())
            time.sleep(0.01)

    def stop(self) -> None:
        if self.daemon:
            self.daemon.terminate()
            self.daemon.wait()

    @contextlib.contextmanager
    def store(self) -> Iterator[sqlite3.Connection]:
        self.stop()
        with contextlib.closing(sqlite3.connect("state/db/fatia.db")) as db, db:
            yield db
        self.start()

    def go_back(self, seconds: int) -> None:
        """Moves the clock on, until it is so far behind."""
        os.truncate(self.clock, PAST - seconds)

    def close(self) -> None:
        if self.daemon and self.daemon.poll() is None:
            while jobs := run("squeue", "-h", "-o%F").split():
                subprocess.run(["scancel", "--quiet", *jobs], check=False)
                time.sleep(0.05)
        self.stop()


def write_log(jobs: dict[int, Job]) -> str:
    with Path("log.csv").open("w") as file:
        log = csv.writer(file)
        file.write("job_id,user,account,submit,start,end,time_limit_sec,cpus,gpus,mem_gb\r\n")
        for number, job in jobs.items():
            start = job.start or job.submit
            times = (job.submit, start, start + job.seconds, job.limit)
            log.writerow(
                [number, name_of(job.user), job.account, *times, job.cpus, job.gpus, job.gigabytes]
            )
    return "log.csv"


def schedule(dice: random.Random, now: int) -> dict[int, Job]:
    jobs = dict(enumerate(invent_history(dice, now - PAST, now - LIVE), 1))
    run("fatia", "replay", write_log(jobs), "--policy=policy.yaml", "--jobs=starts.csv")
    for row in csv.DictReader(Path("starts.csv").read_text().splitlines()):
        job = jobs[int(row["job_id"])]
        job.start = job.submit + int(float(row["start"]) - float(row["submit"]))
    return {number: job for number, job in jobs.items() if 0 < job.start < now - LIVE - job.seconds}


def reserve(group: str, holders: str, purpose: str, days: range) -> None:
    start, end = (
        datetime.date.today() + datetime.timedelta(day) for day in (days.start, days.stop)
    )
    terms = [f"--group={group}", f"--for={holders}", f"--start={start}", f"--end={end}"]
    run(
        "fatia", "reservation", "request", "--node=gpu1", "--gpus=2", *terms, f"--purpose={purpose}"
    )


def live_through(site: Site, dice: random.Random) -> None:
    now = int(time.time())
    jobs = schedule(dice, now)
    for behind in range(PAST - LIVE, LIVE - 1, -2 * LIVE):
        site.go_back(behind)
        ended = {
            n: job
            for n, job in jobs.items()
            if 0 <= now - behind - job.start - job.seconds < 2 * LIVE
        }
        if ended:
            run("fatia", "import", write_log(ended))
        if behind == 15 * DAY + LIVE:
            reserve("vision", "vision", "CVPR deadline", range(-6, 9))
            run("fatia", "reservation", "approve", 1)
    forecasts = run(
        "fatia", "forecast", "--backtest", write_log(jobs), "--policy=policy.yaml", "--json"
    )
    with site.store() as db:
        for number, job in jobs.items():
            forge.measure(db, dice, number, job)
        for forecast in json.loads(forecasts):
            job = jobs[int(forecast["job_id"])]
            if job.start > job.submit:
                forge.record_forecast(db, job, forecast)


def submit(site: Site, jobs: list[tuple]) -> None:
    for user, name, gpus, hours, *options in jobs:
        size = [f"--gpus={gpus}", f"-c{8 * gpus}", f"--mem={32 * gpus}G", f"--time={hours}:00:00"]
        whose = [f"--comment={name_of(user)}:{HABITS[user][0]}", f"--job-name={name}", "--hold"]
        run("sbatch", "-o/dev/null", *size, *whose, *options, "--wrap=sleep 30d")
    with site.store() as db:
        forge.hand_over_held_jobs(db)


def load_gpus(dice: random.Random) -> None:
    for index, (percent, gigabytes) in enumerate(GPU_LOADS):
        busy = min(100, max(0, percent + dice.randint(-4, 3)))
        Path("next").write_text(f"0 {busy} {gigabytes << 10} {60 + percent * 28 // 10}")
        os.replace("next", f"GPU-{index}")


def reach_the_present(site: Site, dice: random.Random) -> None:
    run("fatia", "alerts", "clear")
    reserve("robotics", "robotics,tomas", "ICRA experiments", range(10, 25))
    run("fatia", "admin", "maintenance", "--start=now+16days", "--duration=6h", "--reason=New fans")
    run("fatia", "grant", "request", "--qos=long", "--reason=Distillation takes about 60 hours")
    with site.store() as db:
        forge.hand_over_requests(db, YOU)
    submit(site, QUEUE[:RUNNING])
    for behind in range(LIVE, -1, -LIVE // 60):
        load_gpus(dice)
        site.go_back(behind)
        time.sleep(0.02)
        if behind == LIVE // 4:
            submit(site, QUEUE[RUNNING:])


def main() -> None:
    build = PROJECT / os.environ.get("FATIA_TEST_BUILD", "build")
    os.environ["PATH"] = f"{build}/bin:{build}/slurm-commands:{os.environ['PATH']}"
    for name in [name for name in os.environ if name.startswith("SBATCH_")]:
        del os.environ[name]
    os.umask(0o022)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    dice = random.Random(7)
    with (
        tempfile.TemporaryDirectory(prefix="fatia-dashboard.", dir="/tmp") as folder,
        contextlib.suppress(KeyboardInterrupt),
    ):
        os.chmod(folder, 0o755)
        os.chdir(folder)
        print("Simulating six weeks of a lab...", flush=True)
        with contextlib.closing(Site()) as site:
            load_gpus(dice)
            site.start()
            live_through(site, dice)
            reach_the_present(site, dice)
            print(f"\nThis link logs you in, once:\n\n  {run('fatia', 'login')}")
            print(f"For another: FATIA_SOCKET={os.environ['FATIA_SOCKET']} {build}/bin/fatia login")
            print("Ctrl-C ends the demo, and removes it.", flush=True)
            if sys.stdout.isatty() and {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
                webbrowser.open(run("fatia", "login").strip())
            while True:
                time.sleep(4)
                load_gpus(dice)


if __name__ == "__main__":
    main()
