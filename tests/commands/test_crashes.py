"""Whatever is killed, no acknowledged job is lost and nothing is counted twice."""

import os
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from lab import (
    HOUR,
    MINUTE,
    is_alive,
    until,
)
from processes import launcher_of, parent_of


def test_kill_9_with_two_jobs_running(lab):
    ana = lab.ana
    ana.run("mkfifo go")
    survivor = ana.start("-G1 --mem=4G -t 60")
    quitter = ana.start("-G1 --mem=4G", "read _ <go; exit 3")
    waiter = ana.submit("-G1 --mem=4G", "echo $CUDA_VISIBLE_DEVICES >gpu; sleep 1000")
    monitor = parent_of(ana.pid_of(quitter))
    lab.stop(signal.SIGKILL)

    lab.advance(10 * MINUTE)
    ana.run("echo >go")
    until(lambda: not is_alive(monitor))
    lab.advance(20 * MINUTE)
    lab.restart()

    assert lab.queue() == {survivor: "R", waiter: "R"}
    assert lab.history(quitter) == "FAILED|3:0"
    assert int(lab.history(quitter, "elapsedraw")) == pytest.approx(10 * MINUTE, abs=60)
    assert ana.await_line("gpu") == "1"
    assert ana.submit("--hold") == waiter + 1
    for _ in range(2):
        assert lab.share("vision")["usage_hours"] == pytest.approx(34 * 40 / 60, rel=0.1)
        lab.stop(signal.SIGKILL)
        lab.restart()

    lab.advance(30 * MINUTE)
    assert lab.await_end(survivor, "state") == "TIMEOUT"


def test_a_limit_is_enforced_while_the_daemon_is_down(lab):
    job = lab.ana.start("-t 5")
    lab.stop(signal.SIGKILL)
    lab.advance(5 * MINUTE)
    until(lambda: not is_alive(lab.ana.pid_of(job)))
    lab.restart()
    assert lab.await_end(job, "state") == "TIMEOUT"


def test_kills_in_a_stream_of_submissions_lose_and_repeat_nothing(lab):
    submit = "sbatch --parsable -G1 --wrap 'echo $SLURM_JOB_ID >>ran' >>acknowledged 2>/dev/null"
    lab.ana.run("touch acknowledged")
    streams = [
        lab.ana.spawn(["sh", "-c", f"until [ -e stop ]; do {submit}; done"]) for _ in range(3)
    ]
    for kills in range(1, 9):
        until(lambda count=kills * 7: len(lab.ana.read("acknowledged").split()) > count)
        lab.stop(signal.SIGKILL)
        lab.restart()
    lab.ana.run("touch stop")
    for stream in streams:
        stream.wait()
    until(lambda: not lab.queue())

    acknowledged, ran = lab.ana.read("acknowledged").split(), lab.ana.read("ran").split()
    assert len(set(acknowledged)) == len(acknowledged)
    assert len(set(ran)) == len(ran)
    assert set(acknowledged) <= set(ran)
    assert set(lab.ana.run("sacct -nXP -S now-1hour -o state").split()) == {"COMPLETED"}
    until(lambda: not list((lab.state / "spool").iterdir()))


def test_ids_are_not_reused_after_the_queue_empties(lab):
    job = lab.ana.submit("--wait", "true")
    lab.stop(signal.SIGKILL)
    lab.restart()
    assert lab.ana.submit() == job + 1


def test_sbatch_wait_outlasts_a_restart(lab):
    lab.ana.run("mkfifo go")
    script = "echo >ready; read _ <go; exit 4"
    waiting = lab.ana.spawn(["sbatch", "-W", "--wrap", script], stdout=subprocess.PIPE)
    waiting.stdout.readline()
    lab.stop(signal.SIGKILL)
    lab.restart()
    lab.ana.run("echo >go")
    waiting.communicate()
    assert waiting.returncode == 4


def test_a_killed_monitor_takes_its_job_with_it(lab):
    job = lab.ana.start("-G2", "setsid sleep 1000 & echo $! >child; wait")
    child = int(lab.ana.await_line("child"))
    os.kill(parent_of(lab.ana.pid_of(job)), signal.SIGKILL)
    assert lab.await_end(job, "state") == "NODE_FAIL"
    until(lambda: not is_alive(child))
    assert "monitor was killed" in lab.ana.prose(f"fatia why {job}")


def test_without_its_launcher_the_daemon_exits_and_jobs_go_on(lab):
    job = lab.ana.start()
    os.kill(launcher_of(lab), signal.SIGKILL)
    assert lab.daemon.wait() == 1
    lab.restart()
    assert lab.running() == {job}


def test_only_the_launcher_keeps_root(lab):
    def uids(pid):
        return Path(f"/proc/{pid}/status").read_text().partition("Uid:")[2].split()[:4]

    assert uids(lab.daemon.pid) == [str(lab.fatia.uid)] * 4
    assert uids(launcher_of(lab)) == ["0"] * 4
    libraries = lab.root.run(f"ldd {lab.programs}/bin/fatia-launcher")
    assert "sqlite" not in libraries
    assert "yaml" not in libraries


def test_a_second_daemon_is_refused(lab):
    assert "another fatiad is using" in lab.admin.refused(" ".join(lab.arguments))
    assert lab.queue() == {}


def test_broken_requests_harm_nobody(lab):
    job = lab.ana.start()
    frames = [b"GET / HTTP/1.0\r\n\r\n", struct.pack("IHH", 2**31, 1, 5), b"\x01"]
    for kind in range(20):
        frames += [struct.pack("IHH", len(body), 1, kind) + body for body in (b"", b"\xff" * 500)]
    with socket.socket(socket.AF_UNIX) as silent:
        silent.connect(lab.environment["FATIA_SOCKET"])
        for frame in frames:
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(lab.environment["FATIA_SOCKET"])
                client.sendall(frame)
                assert lab.running() == {job}
    lab.advance(4 * HOUR)
    assert lab.await_end(job, "state") == "TIMEOUT"


def test_an_endless_script_is_refused(lab):
    assert "4" in lab.ana.refused("(echo '#!/bin/sh'; yes) | sbatch")
    assert "shorten it" in lab.ana.refused(f"sbatch -J {'x' * 2000} --wrap true")
