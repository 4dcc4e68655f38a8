"""A machine that shuts down loses its jobs: they are neither cancelled nor failed."""

import os
import signal
from pathlib import Path

import pytest
from lab import HOUR, MINUTE, is_alive, until

SAVES_ON_TERM = "trap 'echo yes >saved; exit 0' TERM; echo $PPID >monitor; sleep 1000 & wait"


def shut_down(lab, how):
    """Stops the daemon, and then tells the monitor, as systemd or another init does."""
    monitor = int(lab.ana.await_line("monitor"))
    assert Path(f"/proc/{monitor}/comm").read_text() == "fatia-monitor\n"
    lab.stop()
    os.kill(monitor, how)
    until(lambda: not is_alive(monitor))


@pytest.mark.parametrize("how", [signal.SIGURG, signal.SIGTERM])
def test_a_job_may_save_its_work_and_is_charged_until_the_shutdown(lab, how):
    job = lab.ana.start("-t 4:00:00", SAVES_ON_TERM)
    lab.advance(10 * MINUTE)
    shut_down(lab, how)
    lab.advance(HOUR)
    lab.restart()
    state, seconds = lab.await_end(job, "state,elapsedraw").split("|")
    assert state == "NODE_FAIL"
    assert 10 * MINUTE <= int(seconds) < HOUR
    assert lab.ana.read("saved") == "yes\n"
    assert "DUE TO NODE FAILURE" in lab.ana.read(f"slurm-{job}.out")


def test_a_job_with_requeue_runs_again(lab):
    job = lab.ana.start("--requeue", f'[ -z "$SLURM_RESTART_COUNT" ] || exit 0; {SAVES_ON_TERM}')
    shut_down(lab, signal.SIGURG)
    lab.restart()
    assert lab.await_end(job) == "COMPLETED|0:0"
    assert lab.ana.run(f"sacct -nXPD -j {job} -o state").split() == ["NODE_FAIL", "COMPLETED"]
