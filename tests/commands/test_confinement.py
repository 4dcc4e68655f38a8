"""No job may harm another. tests/vm checks what needs the memory and cpuset controllers."""

import os
import signal
import stat
from pathlib import Path

import pytest
from lab import LAB_POLICY, MINUTE, is_alive, until
from test_unix_users import PASSWD, overwrite

# NVML's order is not that of the minors.
THREE_GPUS = {"FAKE_GPUS": "GPU-a=T4;GPU-b=T4;GPU-c=T4", "FAKE_MINORS": "201"}
NODE = "version: 1\nnodes: {n: {cpus: 8, fence_gpus: false}}\n"
UNUSED_MAJOR = 120  # for local experiments: an open that is allowed finds no driver
FREEZER = Path("/sys/fs/cgroup/freezer")
ESCAPE = """
(setsid sh -c '(trap "" TERM HUP; sh -c "echo \\$PPID >$SLURM_JOB_ID.pid"; exec sleep 1000) &' &)
sleep 1000
"""


@pytest.fixture
def gpus(site):
    """A site with stand-in device files, and a command that prints the minors that it can open."""
    folder = site.folder / "dev"
    folder.mkdir()
    # A fence covers the whole machine, so two runs of the tests must not share device numbers.
    first = folder.stat().st_ino % 2**18 * 4
    try:
        for minor in range(3):
            device = os.makedev(UNUSED_MAJOR, first + minor)
            os.mknod(folder / f"nvidia{minor}", stat.S_IFCHR, device)
            (folder / f"nvidia{minor}").chmod(0o666)
        (folder / "nvidia0").open().close()
    except PermissionError:
        pytest.skip("needs the right to make and open device files")
    except OSError:
        pass
    site.start(NODE, environment=THREE_GPUS)
    if site.doctor("gpus")["state"] != "ok":
        pytest.skip("needs cgroup v2 and BPF")
    site.probe = (
        f"for n in 0 1 2; do cat {folder}/nvidia$n 2>&1 | grep -q permitted || printf $n; done"
    )
    return site


def test_allocation_filter_and_variables_agree(gpus):
    gpus.ana.start("-G1")
    shown = gpus.ana.output("-G1", f"echo $SLURM_JOB_GPUS $CUDA_VISIBLE_DEVICES $({gpus.probe})")
    assert shown == "1 0 0\n"
    shown = gpus.ana.output("-G2", f"echo $SLURM_JOB_GPUS $CUDA_VISIBLE_DEVICES $({gpus.probe})")
    assert shown == "1,2 0,1 01\n"
    assert gpus.ana.run(f"srun --jobid 1 sh -c '{gpus.probe}'") == "2"


def test_setting_the_variable_opens_nothing(gpus):
    assert gpus.ana.output("", f"export CUDA_VISIBLE_DEVICES=0,1,2; {gpus.probe}; echo") == "\n"


def test_the_fence_keeps_outsiders_off(gpus):
    job = gpus.ana.start("-G1")
    assert gpus.ana.run(gpus.probe) == "012"
    gpus.reload(NODE.replace("false", "true"))
    until(lambda: gpus.ana.run(gpus.probe) == "")
    gpus.stop()
    gpus.restart()
    assert (gpus.ana.run(gpus.probe), gpus.root.run(gpus.probe)) == ("", "012")
    assert gpus.ana.run(f"srun --jobid {job} sh -c '{gpus.probe}'") == "2"
    assert gpus.ana.output("-G1", gpus.probe) == "0"
    assert gpus.doctor("fence")["state"] == "ok"
    gpus.reload(NODE)
    until(lambda: gpus.ana.run(gpus.probe) == "012")


def test_the_fence_lets_exempt_users_through(gpus):
    def fence(exempt):
        gpus.reload(NODE.replace("false", f"true, fence_exempt: [{exempt}]"))

    fence(f"bruno, {gpus.carla.uid}")
    until(lambda: gpus.ana.run(gpus.probe) == "")
    assert (gpus.bruno.run(gpus.probe), gpus.carla.run(gpus.probe)) == ("012", "012")
    assert gpus.bruno.output("-G1", gpus.probe) == "2"
    assert f"only jobs, bruno, {gpus.carla.uid} and root" in gpus.doctor("fence")["finding"]
    fence("brunno, carla")
    until(lambda: gpus.doctor("fence")["state"] == "partly")
    assert gpus.doctor("fence")["finding"].endswith("cannot open the GPUs: brunno.")
    assert (gpus.bruno.run(gpus.probe), gpus.carla.run(gpus.probe)) == ("", "012")


@pytest.mark.parametrize("name", ["nvidia-persistenced", "nvpd"])
def test_the_fence_always_lets_the_persistence_daemon_through(gpus, name):
    service, saved = gpus.davi, PASSWD.read_text()
    try:
        overwrite(PASSWD, f"{saved}{name}:x:{service.uid}:{service.gid}::/:/bin/false\n")
        gpus.reload(NODE.replace("false", "true, fence_exempt: bruno"))
        until(lambda: gpus.ana.run(gpus.probe) == "")
        assert service.run(gpus.probe) == "012"
    finally:
        overwrite(PASSWD, saved)


def test_cores_are_near_the_gpu_and_stay_the_jobs_own(site):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2 or cpus[1] > 9:
        pytest.skip("needs two CPUs")
    environment = {"FAKE_GPUS": "GPU-a=T4", "FAKE_NEAR_CPUS": str(cpus[1])}
    site.start("version: 1\nnodes: {n: {keep_per_gpu: {cpus: 0}}}", "", environment)
    near = site.ana.pid_of(site.ana.start("-G1 --mem 100", "while sleep 0.1; do :; done"))
    other = site.ana.pid_of(site.ana.start("--mem 100"))
    assert os.sched_getaffinity(near) == {cpus[1]}
    assert len(os.sched_getaffinity(other) - {cpus[1]}) == 1
    os.sched_setaffinity(near, cpus)
    until(lambda: os.sched_getaffinity(near) == {cpus[1]})


@pytest.mark.parametrize("how", ["", "srun "])
def test_a_job_over_its_memory_ends(lab, how):
    neighbour = lab.ana.start()
    lab.ana.write("hog.py", "import os, time\nos.fork()\nx = b'x' * (150 << 20)\ntime.sleep(1000)")
    job = lab.ana.submit("--mem 200M", f"{how}python3 hog.py")
    assert lab.await_end(job) == "OUT_OF_MEMORY|0:125"
    assert "It had 200M; ask for more with --mem" in lab.ana.read(f"slurm-{job}.out")
    assert lab.running() == {neighbour}
    step = f"{job}.0" if how else f"{job}.batch"
    assert float(lab.ana.run(f"sacct -nP -j {step} -o maxrss --units=M").rstrip("M\n")) > 50


def test_memory_that_workers_share_counts_once(lab):
    lab.ana.write(
        "fork.py",
        "import os, time\nx = b'x' * (100 << 20)\nos.fork(), os.fork()\n"
        "print(flush=True)\ntime.sleep(1000)",
    )
    job = lab.ana.submit("--mem 200M -o ready", "python3 fork.py")
    until(lambda: lab.ana.await_line("ready") == "" and len(lab.ana.read("ready")) == 4)
    for _ in range(3):
        lab.advance(2)
        lab.ana.run(f"srun --jobid {job} true")
    assert lab.running() == {job}


def test_tmpdir_is_private_and_removed(lab):
    lab.ana.write("kept", "precious")
    script = (
        "cd $TMPDIR; mkdir -p a/b; touch a/b/c; ln -s ~ a/home; chmod 0 a/b a; "
        "pwd >~/where; sleep 1000"
    )
    job = lab.ana.submit("", script)
    folder = Path(lab.ana.await_line("where"))
    assert (folder.stat().st_uid, stat.S_IMODE(folder.stat().st_mode)) == (lab.ana.uid, 0o700)
    assert lab.ana.run(f"srun --jobid {job} printenv TMPDIR") == f"{folder}\n"
    lab.cancel(job)
    assert not folder.exists()
    assert lab.ana.read("kept") == "precious"


def test_a_fault_of_the_machine_fails_no_batch_job(site):
    scratch = site.folder / "scratch"
    site.start(LAB_POLICY + f"tmp_dir: {scratch}\n")
    assert site.doctor("tmpdir")["state"] == "fault"
    assert f"cannot create a TMPDIR in {scratch}" in site.ana.refused("srun true")
    array = site.ana.submit("-a 1-3", "true")
    site.advance(MINUTE)
    until(lambda: site.log.read_text().count("no job can start") == 2 and not site.running())
    assert "cannot create a TMPDIR" in site.ana.prose(f"fatia why {array}")
    scratch.mkdir()
    site.advance(MINUTE)
    assert site.await_end(array, "state").split() == ["COMPLETED"] * 3


def test_an_escaped_process_is_gone_before_its_gpu_is_given_out(lab):
    job = lab.ana.submit("-G2", ESCAPE)
    runaway = lab.ana.pid_of(job)
    next_job = lab.ana.submit("-G2", f"! kill -0 {runaway}")
    lab.ana.run(f"scancel {job}")
    until(lambda: "CANCELLED" in lab.ana.run(f"sacct -n -j {job}.batch"))
    assert lab.queue() == {job: "CG", next_job: "PD"}
    lab.advance(31)
    assert lab.await_end(next_job) == "COMPLETED|0:0"


def test_a_job_whose_monitor_died_unseen_is_cleared_away(lab):
    if lab.doctor("processes")["state"] != "ok":
        pytest.skip("needs cgroup v2")
    job = lab.ana.start(
        "--requeue",
        "echo $PPID $TMPDIR >facts; touch $TMPDIR/x; setsid sleep 1000 & echo $! >stray; wait",
    )
    stray = int(lab.ana.await_line("stray"))
    monitor, folder = lab.ana.read("facts").split()
    cgroup = (lab.state / f"spool/{job}.0/cgroup").resolve()
    lab.stop()
    os.kill(int(monitor), signal.SIGKILL)
    lab.restart()
    until(lambda: lab.ana.run(f"sacct -nXD -j {job} -o state").split() == ["NODE_FAIL", "RUNNING"])
    assert (is_alive(stray), Path(folder).exists(), cgroup.exists()) == (False, False, False)


def test_a_process_that_cannot_be_killed_withholds_its_gpu(lab):
    if not os.access(FREEZER / "tasks", os.W_OK):
        pytest.skip("needs cgroup v1's freezer, to make a process that cannot be killed")
    job = lab.ana.start("-G2", "exec sleep 1000")
    ice = FREEZER / lab.folder.name
    ice.mkdir()
    try:
        (ice / "cgroup.procs").write_text(str(lab.ana.pid_of(job)))
        (ice / "freezer.state").write_text("FROZEN")
        until(lambda: (ice / "freezer.state").read_text() == "FROZEN\n")
        lab.ana.run(f"scancel {job}")
        until(lambda: lab.advance(MINUTE) or lab.doctor("stuck"))
        assert f"job {job} ({lab.ana.name}) cannot be killed" in lab.log.read_text()
        lab.stop()
        lab.restart()
        others = [person.submit("-G2") for person in (lab.ana, lab.bruno, lab.elisa)]
        assert lab.running() == set(others[:2])
        assert f"Job {job} cannot be killed" in lab.elisa.prose("fatia status")
    finally:
        (ice / "freezer.state").write_text("THAWED")
        lab.cancel(job)
        ice.rmdir()
    assert lab.running() == set(others)


def test_doctor_says_what_is_not_enforced_and_how_to_fix_it(site):
    site.write_policy(LAB_POLICY)
    site.admin = site.ana
    os.chown(site.policy.parent, site.ana.uid, site.ana.gid)
    site.start()
    said = site.ana.prose("fatia doctor")
    assert "gpus FAULT Only CUDA_VISIBLE_DEVICES keeps a job to its GPUs" in said
    assert "To fix: Start fatiad as root." in said
    assert site.doctor("tmpdir")["state"] == "ok"
