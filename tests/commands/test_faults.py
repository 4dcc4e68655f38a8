"""The machine lets the daemon down: its disk, a network folder, its power."""

import os
import shutil
import signal
import stat
from pathlib import Path

import processes
import pytest
from lab import ANA, DAY, HOUR, MINUTE, until
from mishaps import boot, cut_power, fill, hanging, mounted, step_clock


@pytest.fixture
def small_lab(site):
    """Its state folder is a disk of 8 MiB."""
    with mounted(site.state, "tmpfs", "size=8m,mode=755"):
        yield site.start()
        (site.state / "filler").unlink(missing_ok=True)
        site.close()
        site.daemon = None


def await_refusal(lab):
    """The store's log has some room of its own. Returns the jobs that fitted, and the refusal."""
    accepted = []
    while (result := lab.ana.attempt("sbatch --parsable --hold --wrap true")).returncode == 0:
        accepted.append(int(result.stdout))
    return accepted, result.stderr


@pytest.mark.parametrize("is_relentless", [False, True])
def test_a_job_that_ends_on_a_full_disk_keeps_its_outcome(small_lab, is_relentless):
    lab = small_lab
    lab.ana.run("mkfifo go")
    job = lab.ana.start("-G2", "read _ <go; exit 3")
    waiter = lab.ana.submit("-G2", "echo ran")
    if is_relentless:  # not even the room of the job's script comes free
        script = lab.state / f"spool/{job}.0/script"
        script.rename(lab.state / "script")
        script.touch()
    fill(lab.state)
    accepted, refusal = await_refusal(lab)
    assert "disk is full" in refusal
    assert "disk is full" in lab.ana.refused(f"scancel {waiter}")

    lab.advance(10 * MINUTE)
    lab.ana.run("echo >go")
    until(lambda: not Path(os.readlink(lab.state / f"spool/{job}.0/tmp")).exists())
    lab.advance(HOUR)
    assert lab.queue().keys() >= {waiter, *accepted}
    if is_relentless:
        assert not (lab.state / f"spool/{job}.0/outcome").exists()

    (lab.state / "filler").unlink()
    assert lab.await_end(job) == "FAILED|3:0"
    assert int(lab.history(job, "elapsedraw")) == pytest.approx(10 * MINUTE, abs=MINUTE)
    assert lab.ana.run(f"sacct -nP -j {job}.batch -o state,exitcode") == "FAILED|3:0\n"
    assert lab.await_end(waiter) == "COMPLETED|0:0"
    assert lab.queue() == dict.fromkeys(accepted, "PD")
    assert lab.ana.output("", "echo again") == "again\n"


def test_a_daemon_that_restarts_on_a_full_disk_keeps_its_jobs(small_lab):
    lab = small_lab
    job = lab.ana.start()
    fill(lab.state)
    accepted, _ = await_refusal(lab)
    lab.crash_and_restart()
    assert lab.queue() == {job: "R", **dict.fromkeys(accepted, "PD")}

    lab.stop()
    fill(lab.state)
    assert "has room" in lab.admin.refused(" ".join(lab.arguments))
    (lab.state / "filler").unlink()
    lab.restart()
    assert lab.running() == {job}


@pytest.mark.parametrize("has_socket", [False, True])
def test_a_start_that_the_launcher_did_not_finish_is_made_again(lab, has_socket):
    launcher = processes.launcher_of(lab)
    os.kill(launcher, signal.SIGSTOP)
    job = lab.ana.submit("", "echo ran >>ran")
    processes.kill(launcher)
    assert lab.daemon.wait() == 1
    folder = lab.state / f"spool/{job}.0"
    folder.mkdir()
    os.chown(folder, lab.admin.uid, lab.admin.gid)
    if has_socket:  # which it has not yet given to the daemon's user
        os.mknod(folder / "control", stat.S_IFSOCK | 0o600)
        os.chown(folder / "control", lab.admin.uid, lab.admin.gid)
    lab.restart()
    until(lambda: "cut off" in lab.log.read_text())
    lab.advance(MINUTE)
    assert lab.await_end(job) == "COMPLETED|0:0"
    assert lab.ana.read("ran") == "ran\n"


def test_a_script_that_is_gone_has_still_run(lab):
    job = lab.ana.start("", "echo $PPID >monitor; exec sleep 1000")
    (lab.state / f"spool/{job}.0/script").unlink()
    os.kill(int(lab.ana.await_line("monitor")), signal.SIGKILL)
    assert lab.await_end(job, "state") == "NODE_FAIL"


@pytest.mark.parametrize("error", [0, -3650 * DAY])
def test_a_reboot_fails_or_requeues_what_ran_and_keeps_the_queue(lab, error):
    """The machine may come up with a wrong date, which is then put right."""
    ana = lab.ana
    lost = ana.start("-G1 --mem=4G", "exec sleep 1000")
    again = ana.start("--requeue", 'echo "$SLURM_RESTART_COUNT." >>runs; exec sleep 1000')
    traceless = ana.start("", "echo >>traceless; exec sleep 1000")
    held, array = ana.submit("--hold"), ana.submit("--hold -a 1-9")
    after = ana.submit(f"-d afternotok:{lost}", "true")
    until(lambda: ana.await_line("runs") and ana.await_line("traceless") == "")
    lab.advance(HOUR)
    cut_power(lab)

    unflushed = lab.state / f"spool/{traceless}.0"
    for link in ("cgroup", "tmp"):
        path = (unflushed / link).resolve()
        lab.admin.run(f"while [ -e {path} ]; do rmdir {path} 2>/dev/null; done; true")
    shutil.rmtree(unflushed)
    boot(lab)
    step_clock(lab, error)
    lab.restart()

    assert lab.await_end(lost, "state") == lab.await_end(traceless, "state") == "NODE_FAIL"
    assert lab.await_end(after) == "COMPLETED|0:0"
    until(lambda: ana.read("runs") == ".\n1.\n")
    assert lab.queue() == {again: "R", held: "PD", f"{array}_[1-9]": "PD"}
    assert ana.read("traceless") == "\n"
    assert ana.submit("--hold") == after + 1
    charged = lab.share(ANA)["usage_hours"]
    assert charged == pytest.approx(0 if error else 34 + 2 * 1.5, abs=0.5)

    step_clock(lab, -error)
    lab.advance(HOUR)
    assert lab.share(ANA)["usage_hours"] == pytest.approx(charged + 1.5, abs=0.2)


def others_are_served(lab, job):
    assert lab.bruno.output("-G1", "echo served") == "served\n"
    for command in (f"scontrol show job {job}", f"sacct -j {job}", f"fatia why {job}"):
        assert str(job) in lab.admin.run(command)
    assert lab.admin.report("top")["jobs"]
    lab.crash_and_restart()
    assert lab.bruno.output("-G1", "echo again") == "again\n"


def start_in_hanging_folder(lab, option):
    """sbatch looks at the folder, so the job is submitted while that still answers."""
    folder = lab.ana.home / "remote"
    lab.ana.run("mkdir remote")
    return folder, lab.ana.submit(f"--hold -G1 {option}")


@pytest.mark.parametrize("option", ["-D remote", "-o remote/log"])
def test_a_job_whose_folder_hangs_stalls_nobody_and_can_be_cancelled(lab, option):
    folder, job = start_in_hanging_folder(lab, option)
    with hanging(folder):
        lab.ana.run(f"scontrol release {job}")
        others_are_served(lab, job)
        assert lab.running() == {job}
        lab.ana.run(f"scancel {job}")
        assert lab.await_end(job, "state").startswith("CANCELLED")
        assert len(lab.admin.report("top")["jobs"]) == 0


def test_a_job_that_hangs_past_sigkill_keeps_only_its_own_hardware(lab):
    folder, job = start_in_hanging_folder(lab, "-D remote")
    with hanging(folder) as server:
        server.take_one_request()
        lab.ana.run(f"scontrol release {job}")
        until(server.has_taken.is_set)
        lab.ana.run(f"scancel {job}")
        until(lambda: lab.advance(MINUTE) or lab.doctor("stuck"))
        others_are_served(lab, job)
        assert lab.queue() == {job: "CG"}
        assert lab.ana.output("-G2", "echo $SLURM_JOB_GPUS") == "1,2\n"
    assert lab.await_end(job, "state").startswith("CANCELLED")
