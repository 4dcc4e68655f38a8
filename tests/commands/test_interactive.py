"""srun and salloc."""

import fcntl
import os
import pty
import signal
import struct
import subprocess
import termios

import pytest
from lab import HOUR, MINUTE, TIMEOUT, is_alive, read_until, until


class Screen:
    """A person's shell in a real terminal."""

    def __init__(self, person):
        self.fd, self.tty = pty.openpty()
        self.resize(24, 80)
        self.shell = person.spawn(
            ["setsid", "--ctty", "bash", "--norc", "-i"],
            {"PS1": "${SLURM_JOB_ID-none}> "},
            stdin=self.tty,
            stdout=self.tty,
            stderr=self.tty,
        )
        self.expect("none> ")

    def resize(self, rows, columns):
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def expect(self, text):
        return read_until(self.fd, text)

    def type(self, keys, then):
        os.write(self.fd, keys.encode())
        return self.expect(then)

    def close(self):
        os.close(self.fd)
        os.close(self.tty)
        self.shell.wait(TIMEOUT)


@pytest.fixture
def screen(lab):
    opened = Screen(lab.ana)
    yield opened
    if opened.shell.poll() is None:
        opened.close()


@pytest.mark.parametrize("command", ["srun -G1 --pty", "salloc -G1"])
def test_a_shell_in_a_terminal(lab, screen, command):
    before = screen.type("stty -g; echo $((1+1))done\n", "2done").split()[-3:]
    screen.type(f"{command} env PS1='$SLURM_JOB_ID> ' bash --norc\n", "1> ")
    screen.type("echo $(stty size) gpu$CUDA_VISIBLE_DEVICES\n", "24 80 gpu0")
    screen.resize(50, 132)
    screen.type("until [ \"$(stty size)\" = '50 132' ]; do :; done; echo $((2+2))done\n", "4done")
    screen.type("sh -c 'echo $((3+3))sleeps; exec sleep 1000'\n", "6sleeps")
    screen.type("\x03", "1> ")
    screen.type("echo status $?\n", "status 130")
    screen.type("exit 3\n", "none> ")
    after = screen.type("echo was $?; stty -g; echo $((1+1))done\n", "2done")
    assert "was 3" in after
    assert max(before, key=len) in after
    assert lab.await_end(1) == "FAILED|3:0"


def test_closing_the_terminal_ends_the_job(lab, screen):
    screen.type("srun --pty sh -c 'echo $((1+1))ready; sleep 1000'\n", "2ready")
    screen.close()
    assert lab.await_end(1, "state").startswith("CANCELLED")


def test_warnings_are_for_terminals_alone(lab, screen):
    lab.await_end(lab.ana.submit("", "false"))
    screen.type("sbatch -d afterok:1 --wrap true\n", "warning: It depends on job 1")
    screen.type("sbatch --test-only -o '~/x' --wrap true\n", "are not expanded")
    screen.type("sbatch --test-only --tmp 1T --wrap true\n", "are ignored: --tmp")
    assert (
        lab.ana.run("sbatch -d afterok:1 --mail-type=END --wrap true") == "Submitted batch job 3\n"
    )


def test_a_waiting_srun_says_why_and_outlasts_a_restart(lab):
    holder = lab.ana.submit("-G2")
    srun = lab.ana.begin("srun -G1 echo ran")
    read_until(srun.stdout.fileno(), "allows each user 2 GPUs, and you already have 2 GPUs")
    lab.stop()
    lab.restart()
    lab.cancel(holder)
    assert srun.communicate(timeout=TIMEOUT)[0].endswith(b"allocated resources\nran\n")


def test_giving_up_the_wait_cancels_the_job(lab):
    holder = lab.ana.submit("-G2")
    srun = lab.ana.begin("srun -G1 true")
    read_until(srun.stdout.fileno(), "frees enough")
    until(lambda: "socket:" in lab.ana.attempt(f"ls -l /proc/{srun.pid}/fd").stdout)
    lab.queue()
    srun.kill()
    srun.communicate()
    assert "Requested nodes are busy" in lab.ana.refused("salloc -G1 --immediate true")
    until(lambda: list(lab.queue()) == [holder])


def test_an_open_salloc_is_charged_and_dies_with_its_client(lab):
    salloc = lab.ana.begin("salloc -G1 -t 4:00:00 sh -c 'echo $$ >1.pid; exec sleep 1000'")
    shell = lab.ana.pid_of(1)
    lab.advance(HOUR)
    assert lab.share(lab.ana.name)["usage_hours"] == pytest.approx(33.5, rel=0.01)
    salloc.kill()
    salloc.communicate()
    assert lab.await_end(1, "state").startswith("CANCELLED")
    assert not is_alive(shell)


def test_srun_reports_the_time_limit(lab):
    srun = lab.ana.begin("srun -t 1 sh -c 'echo ready; sleep 1000'")
    read_until(srun.stdout.fileno(), "ready")
    lab.advance(2 * MINUTE)
    assert b"DUE TO TIME LIMIT" in srun.communicate(timeout=TIMEOUT)[0]
    assert (srun.returncode, lab.await_end(1, "state")) == (143, "TIMEOUT")


def test_an_interrupt_reaches_the_tasks(lab):
    srun = lab.ana.begin(
        'srun -n2 sh -c \'trap "echo bye; exit 9" INT; echo up$SLURM_PROCID >>up; '
        "while :; do sleep 0.01; done'"
    )
    until(lambda: len(lab.ana.await_line("up").split()) == 2)
    srun.send_signal(signal.SIGINT)
    assert srun.communicate(timeout=TIMEOUT)[0].count(b"bye\n") == 2
    assert srun.returncode == 9


def test_jobid_enters_only_ones_own_job(lab):
    lab.ana.run("salloc -Q --no-shell -G2")
    assert (
        lab.ana.run("srun --jobid 1 sh -c 'echo $SLURM_JOB_ID $CUDA_VISIBLE_DEVICES'") == "1 0,1\n"
    )
    assert "pending" in lab.ana.refused(f"srun --jobid {lab.ana.submit('-H')} true")
    assert "Invalid job id" in lab.ana.refused("srun --jobid 99 true")
    assert "permission denied" in lab.bruno.refused("srun --jobid 1 true")


def test_steps_run_while_the_daemon_is_down(lab):
    job = lab.ana.start("", "until [ -e go ]; do sleep 0.01; done; srun -J late echo done >said")
    lab.stop()
    lab.ana.write("go", "")
    assert lab.ana.await_line("said") == "done"
    lab.restart()
    lab.await_end(job)
    assert lab.ana.run(f"sacct -nP -j {job}.0 -o jobname,state") == "late|COMPLETED\n"


def test_steps_share_the_jobs_gpus(lab):
    step = (
        "srun -Q -n1 --gres=gpu:1 sh -c 'echo $CUDA_VISIBLE_DEVICES >>began; "
        "until [ -e go ]; do sleep 0.01; done' &"
    )
    job = lab.ana.submit("-n 4 -G2", f"{step} {step} {step} wait")
    until(lambda: sorted(lab.ana.await_line("began").split()) == ["0", "1"])
    assert len(lab.ana.run(f"squeue -hs -j {job}").splitlines()) == 3
    lab.ana.write("go", "")
    assert lab.await_end(job) == "COMPLETED|0:0"
    assert len(lab.ana.read("began").split()) == 3
    out = lab.ana.run("srun -l -n2 --gpus-per-task=1 printenv CUDA_VISIBLE_DEVICES | sort")
    assert out == "0: 0\n1: 1\n"


def test_lines_of_many_tasks_never_mix(lab):
    lines = lab.ana.run("srun -l -n 12 seq 20000").splitlines()
    assert sorted(lines) == sorted(f"{task:2}: {n}" for task in range(12) for n in range(1, 20001))


def test_streams(lab):
    data = os.urandom(1 << 20)
    sums = lab.ana.run("srun -n3 md5sum", stdin=data).splitlines()
    assert sums == lab.ana.run("md5sum", stdin=data).splitlines() * 3
    assert lab.ana.run("srun -n2 --input=1 -l cat", stdin=b"only") == "1: only\n"
    lab.ana.run("srun -n2 -o 'new/%J-%t' -e errors sh -c 'echo out; echo err >&2'")
    assert (lab.ana.read("new/3.0-1"), lab.ana.read("errors")) == ("out\n", "err\nerr\n")
    assert lab.ana.attempt("srun -n2 yes | head -1").stdout == "y\n"
    assert "cannot open /proc/x" in lab.ana.refused("srun -o /proc/x true")


def test_a_bad_exit_stops_the_other_tasks(lab):
    said = lab.ana.refused("srun -n2 -K sh -c '[ $SLURM_PROCID = 1 ] || sleep 1000; exit 5'", 143)
    assert "task 1: Exited with exit code 5" in said


def test_a_step_is_cancelled_alone_and_leaves_nothing(lab):
    job = lab.ana.submit(
        "",
        "srun sh -c 'setsid sleep 1000 & echo $! >$SLURM_JOB_ID.pid; wait'; "
        "echo $? >after; sleep 1000",
    )
    stray = lab.ana.pid_of(job)
    lab.ana.run(f"scancel {job}.0")
    assert lab.ana.await_line("after") == "137"
    assert not is_alive(stray)
    assert lab.ana.run(f"sacct -nP -j {job} -o state").split() == [
        "RUNNING",
        "RUNNING",
        "CANCELLED",
    ]


def test_a_task_gets_sruns_limits_and_directory(lab):
    assert (
        lab.ana.output(
            "",
            "mkdir d; cd d; ulimit -Sn 77; umask 027; srun sh -c 'ulimit -n; umask; basename $PWD'",
        )
        == "77\n0027\nd\n"
    )


def test_sstat_and_sacct_measure_a_step(lab):
    lab.ana.write(
        "big.py", "import time\nx = b'x' * (80 << 20)\nprint(flush=True)\ntime.sleep(1000)"
    )
    job = lab.ana.submit("-o ready", "srun python3 big.py")
    lab.ana.await_line("ready")
    step, size = lab.ana.run(f"sstat -nP -j {job} -o jobid,maxrss").strip().split("|")
    assert step == f"{job}.0"
    assert 80 << 10 < int(size.rstrip("K")) < 160 << 10
    lab.cancel(job)
    assert 80 < float(lab.ana.run(f"sacct -nP -j {job}.0 -o maxrss --units=M").rstrip("M\n")) < 160
    assert "no steps running" in lab.ana.refused(f"sstat -j {job}")


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("srun --nosuch true", 255, "unrecognized option"),
        ("srun --wrap true", 255, "unrecognized option"),
        ("srun -n2 --mpi=pmix true", 1, "mpirun"),
        ("srun -n1 echo a : -n1 echo b", 1, "second part"),
        ("srun --gpu-bind=best true", 255, "--gpu-bind"),
        ("salloc --mem 1G srun --mem 2G true", 1, "not available"),
        ("srun --multi-prog x", 1, "SLURM_PROCID"),
        ("SLURM_JOB_ID=99 srun true", 1, "unset SLURM_JOB_ID"),
        ("salloc -G1 srun -G2 true", 1, "Invalid generic resource"),
    ],
)
def test_refusals(lab, command, status, words):
    assert words in lab.ana.refused(command, status)


def test_srun_can_be_ended_while_nobody_reads_it(lab):
    with lab.ana.begin("srun -n2 yes", stderr=subprocess.DEVNULL) as srun:
        read_until(srun.stdout.fileno(), "y")
        srun.terminate()
        assert srun.wait(TIMEOUT) == 143
    assert lab.await_end(1, "state").startswith("CANCELLED")


@pytest.mark.parametrize(
    ("job", "step", "seen"),
    [
        ("", "--gpu-bind=verbose,single:1", ["0", "1"]),
        ("", "--gpu-bind=map_gpu:1,0", ["1", "0"]),
        ("", "--gpu-bind=mask_gpu:0x3*1,0x2", ["0,1", "1"]),
        ("", "--gres=none", ["", ""]),
        ("--ntasks-per-gpu=1", "", ["0", "1"]),
        ("--gpus-per-task=1", "", ["0", "1"]),
        ("--gpus-per-task=1 --gpu-bind=none", "", ["0,1", "0,1"]),
    ],
)
def test_gpu_binding(lab, job, step, seen):
    lines = lab.ana.output(f"-n2 -G2 {job}", f"srun -l {step} printenv CUDA_VISIBLE_DEVICES")
    assert sorted(lines.splitlines()) == [f"{task}: {gpus}" for task, gpus in enumerate(seen)]


def test_overcommit_reserves_one_tasks_cpus(lab):
    assert lab.ana.output("-O -n 20", "srun printenv SLURM_CPUS_ON_NODE") == "1\n" * 20
