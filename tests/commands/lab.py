"""A throwaway site: a real fatiad on pretend hardware, and people who type commands at it."""

import json
import os
import pwd
import select
import shlex
import signal
import subprocess
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

PROJECT = Path(__file__).resolve().parents[2]
LAB_POLICY = Path(__file__).with_name("policy.yaml").read_text()
TIMEOUT = 30  # seconds; only a failing test waits this long
MINUTE, HOUR, DAY = 60, 3600, 86400

# A TERM that comes during the sanitizer's search for leaks would leave its helper until kill_wait.
REQUEUE_SELF = "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 scontrol requeue $SLURM_JOB_ID"

# Without the users of with-users, one person plays ana, and tests that need others are skipped.
HAS_USERS = "FATIA_TEST_USERS" in os.environ
ANA = "ana" if HAS_USERS else pwd.getpwuid(os.getuid() or 65534).pw_name
needs_ana_unprivileged = pytest.mark.skipif(
    not HAS_USERS, reason="needs several users: whoever starts their own daemon is its admin"
)


def example(name):
    return (PROJECT / "examples" / f"{name}.yaml").read_text()


def moment(text, zone="Europe/Rome"):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).timestamp()


def shared(path):
    """A file of recordings that a checkout may not have beside it."""
    file = PROJECT.parent / "shared" / path
    if not file.exists():
        pytest.skip(f"../shared/{path} is not here")
    return file


def until(condition, timeout=TIMEOUT):
    """Waits for what another process does, and returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def label(text):
    """A job's id as a number, or an array task's as it is."""
    return int(text) if text.isdigit() else text


class Person:
    def __init__(self, lab, name):
        self.lab, self.name = lab, name
        entry = pwd.getpwnam(name)
        self.uid, self.gid = entry.pw_uid, entry.pw_gid
        self.home = lab.folder / "home" / name
        self.home.mkdir(mode=0o700, parents=True)
        os.chown(self.home, self.uid, self.gid)

    def spawn(self, argv, environment=None, **options):
        if os.getuid() != self.uid:
            groups = os.getgrouplist(self.name, self.gid)
            options.update(user=self.uid, group=self.gid, extra_groups=groups)
        environment = {
            **self.lab.environment,
            "HOME": str(self.home),
            "USER": self.name,
            **(environment or {}),
        }
        return subprocess.Popen(argv, cwd=self.home, env=environment, **options)

    def attempt(self, command, stdin=b""):
        """Types a command line into a shell, whatever comes of it."""
        pipe = subprocess.PIPE
        process = self.spawn(["bash", "-c", command], stdin=pipe, stdout=pipe, stderr=pipe)
        streams = process.communicate(stdin, timeout=TIMEOUT)
        out, err = (stream.decode(errors="backslashreplace") for stream in streams)
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def begin(self, command, **options):
        """Starts a command, with its output and errors in one pipe."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return self.spawn(["bash", "-c", f"exec {command}"], **(pipes | options))

    def run(self, command, stdin=b""):
        result = self.attempt(command, stdin)
        assert (result.returncode, result.stderr) == (0, ""), result
        return result.stdout

    def refused(self, command, status=1):
        result = self.attempt(command)
        assert result.returncode == status, result
        return result.stderr

    def prose(self, command):
        """What a command says, without its line breaks."""
        return " ".join(self.run(command).split())

    def report(self, command):
        return json.loads(self.run(f"fatia {command} --json"))

    def submit(self, options="", script="sleep 1000", count=None):
        command = f"sbatch --parsable {options} --wrap {shlex.quote(script)}"
        ids = self.run(f"for _ in $(seq {count or 1}); do {command} || exit; done").split()
        return [int(text) for text in ids] if count else int(ids[0])

    def start(self, options="", script="sleep 1000"):
        """Submits a job, and waits until its script runs, and so its monitor's clock."""
        job = self.submit(options, f"echo $$ >$SLURM_JOB_ID.pid; {script}")
        self.pid_of(job)
        return job

    def pid_of(self, job):
        return int(self.await_line(f"{job}.pid"))

    def output(self, options, script):
        """Runs a job to its successful end."""
        return self.read(f"slurm-{self.submit(f'--wait {options}', script)}.out")

    def write(self, name, content):
        path = self.home / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        os.chown(path, self.uid, self.gid)

    def read(self, name):
        return (self.home / name).read_text()

    def await_line(self, name):
        until(lambda: (self.home / name).exists() and self.read(name).endswith("\n"))
        return self.read(name).strip()


class Lab:
    def __init__(self, folder, programs):
        self.folder, self.programs = folder, programs
        self.state, self.policy = folder / "site/state", folder / "site/policy.yaml"
        self.daemon, self.arguments, self.people = None, None, {}
        self.clock, self.log = folder / "clock", folder / "fatiad.log"
        self.clock.touch()
        self.daemon_environment = {}
        self.findings = folder / "sanitizers"
        self.findings.mkdir()
        self.findings.chmod(0o777)
        self.environment = {
            "PATH": f"{programs}/bin:{programs}/slurm-commands:/usr/bin:/bin",
            "FATIA_SOCKET": str(self.state / "fatia.sock"),
            "TZ": "UTC",
            "G_SLICE": "always-malloc",
            "G_DEBUG": "fatal-criticals",
            "ASAN_OPTIONS": f"log_path={self.findings}/asan",
            "UBSAN_OPTIONS": f"log_path={self.findings}/ubsan:print_stacktrace=1",
            "FATIA_TEST_DEVICES": str(folder / "dev"),
            "LD_LIBRARY_PATH": str(programs / "lib"),  # so that a real GPU is never seen
        }
        self.admin = self.root if HAS_USERS else self.ana
        self.policy.parent.mkdir()
        os.chown(self.policy.parent, self.admin.uid, self.admin.gid)

    def __getattr__(self, name):
        if name != "ana" and not HAS_USERS:
            pytest.skip("needs several users, and so root with the right to make namespaces")
        if name not in self.people:
            self.people[name] = Person(self, ANA if name == "ana" else name)
        return self.people[name]

    def write_policy(self, text):
        self.policy.write_text(text.replace(" ana:", f" {ANA}:"))

    def start(self, policy=LAB_POLICY, flags="--pretend-hardware", environment=None):
        if policy:
            self.write_policy(policy)
            flags += f" --policy {self.policy}"
        self.environment.update(environment or {})
        self.arguments = ["fatiad", "--state", str(self.state), *flags.split()]
        self.restart()
        return self

    def restart(self):
        with self.log.open("wb") as log:
            environment = {"FATIA_TEST_CLOCK": str(self.clock), **self.daemon_environment}
            self.daemon = self.admin.spawn(self.arguments, environment, stdout=log, stderr=log)
        until(lambda: "listening on" in self.log.read_text() or self.daemon.poll() is not None)
        assert self.daemon.poll() is None, self.log.read_text()

    def stop(self, how=signal.SIGTERM):
        self.daemon.send_signal(how)
        return self.daemon.wait(TIMEOUT)

    def reload(self, policy, flags=""):
        self.write_policy(policy)
        self.admin.run(f"fatia policy reload {flags} 2>&1")

    def advance(self, seconds):
        """Moves the clock of the daemon and of every monitor."""
        os.truncate(self.clock, self.clock.stat().st_size + seconds)

    def go_to(self, text, zone="Europe/Rome"):
        """Moves the clock on to a local time, or at most a second past it."""
        os.truncate(self.clock, int(moment(text, zone) - time.time()) + 1)
        return self

    def crash_and_restart(self):
        self.stop(signal.SIGKILL)
        self.restart()

    def queue(self, fields="%t"):
        lines = self.admin.run(f"squeue -h -o '%i {fields}'").splitlines()
        return {label(line.split()[0]): line.partition(" ")[2] for line in lines}

    def running(self):
        return {job for job, state in self.queue().items() if state == "R"}

    def history(self, job, fields="state,exitcode"):
        return self.admin.run(f"sacct -nXP -j {job} -o {fields}").strip()

    def await_end(self, job, fields="state,exitcode"):
        until(lambda: not any(str(job) in (str(at), str(at).split("_")[0]) for at in self.queue()))
        return self.history(job, fields)

    def cancel(self, *jobs):
        self.admin.run("scancel " + " ".join(map(str, jobs)))
        until(lambda: not self.queue().keys() & set(jobs))

    def doctor(self, name):
        checks = self.admin.report("doctor")["checks"]
        return next((check for check in checks if check["name"] == name), None)

    def share(self, name):
        """The first row of `fatia share` for a user, or the row of an account."""
        rows = self.admin.report("share")["associations"]
        return next(row for row in rows if (row["user"] or row["account"]) == name)

    def close(self):
        if self.daemon:
            if self.daemon.poll() is not None:
                self.restart()
            self.admin.run("scancel -t all")
            self.advance(HOUR)  # past kill_wait
            until(lambda: not self.queue() or self.advance(HOUR))
            assert self.stop() == 0, self.log.read_text()
        findings = [path.read_text() for path in self.findings.iterdir()]
        assert not findings, findings[0]


def read_until(descriptor, text, timeout=TIMEOUT):
    """Reads from a terminal or pipe until `text` has come."""
    seen = b""
    while text.encode() not in seen:
        assert select.select([descriptor], [], [], timeout)[0], seen
        more = os.read(descriptor, 4096)
        assert more, seen
        seen += more
    return seen.decode()
