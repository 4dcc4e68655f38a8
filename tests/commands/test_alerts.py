"""Who is told of what, and that they are told once."""

import os
import subprocess

import pytest
from cards import LOST, POLICY, pass_time, set_gpu, start_with_gpus
from lab import DAY, HOUR, LAB_POLICY, MINUTE, example, needs_ana_unprivileged, until


def kinds(person):
    return [alert["kind"] for alert in person.report("alerts")["alerts"]]


def told(person, kind):
    """Waits for an alert, and returns its words."""
    until(lambda: kind in kinds(person))
    (alert,) = [one for one in person.report("alerts")["alerts"] if one["kind"] == kind]
    return f"{alert['title']}. {alert['message']}"


def test_trouble_reaches_the_inbox_with_what_to_do(lab):
    ana = lab.ana
    parent = ana.submit("", "exit 2")
    assert "exited with code 2" in told(ana, "job_failed")
    ana.submit(f"-d afterok:{parent}")
    assert "Dependency='" in told(ana, "dependency_failed")
    ana.submit("--mem=50M", "python3 -c 'import time; x = b\"x\" * 2**27; time.sleep(99)'")
    assert "more with --mem" in told(ana, "job_out_of_memory")
    ana.run(f"scontrol requeuehold {ana.start()}")
    assert "scontrol release" in told(ana, "job_requeued")
    slow = ana.start("-t 10")
    lab.advance(9 * MINUTE + 5)
    assert "TimeLimit+=" in told(ana, "near_time_limit")
    assert slow in lab.running()
    lab.advance(MINUTE)
    assert "limit of 10m" in told(ana, "job_timed_out")
    lost = ana.pid_of(ana.start())
    os.kill(int(subprocess.check_output(["grep", "PPid", f"/proc/{lost}/status"]).split()[1]), 9)
    assert "--requeue" in told(ana, "job_node_lost")

    assert "You have 7 alerts" in ana.run("fatia status")
    assert ana.run("fatia alerts clear") == "Cleared 7 alerts.\n"
    assert kinds(ana) == []
    assert len(ana.report("alerts --all")["alerts"]) == 7


def test_an_inbox_is_its_owners(lab):
    lab.ana.submit("", "false")
    told(lab.ana, "job_failed")
    assert kinds(lab.bruno) == kinds(lab.gil) == []
    assert "only an admin" in lab.bruno.refused("fatia alerts --user ana")
    assert "failed" in lab.gil.run("fatia alerts --user ana")


def test_a_job_near_its_memory(lab):
    job = lab.ana.start(
        "--mem=200M", "python3 -c 'import time; x = b\"x\" * 185 * 2**20; time.sleep(99)'"
    )
    assert "of its 200M" in told(lab.ana, "near_memory_limit")
    assert job in lab.running()


def test_a_stalled_job_and_a_forgotten_shell_are_told_once_and_go_on(lab):
    ana = lab.ana
    stalled, busy = ana.start(), ana.start("", "while :; do :; done")
    shell = ana.begin("srun sh -c 'echo $$ >3.pid; exec sleep 1000'")
    ana.pid_of(3)
    pass_time(lab, 10, stalled, busy, 3)
    pass_time(lab, 50 * MINUTE, stalled, busy, 3)
    assert kinds(ana) == []
    spent = ana.report(f"job {busy}")["cpu_seconds"]
    until(lambda: ana.report(f"job {busy}")["cpu_seconds"] > spent + 0.2)
    pass_time(lab, 11 * MINUTE, stalled, busy, 3)
    assert f"scancel {stalled}" in told(ana, "stalled")
    assert "scancel 3" in told(ana, "forgotten_shell")
    ana.run(f"scancel {busy}")
    lab.await_end(busy)
    lab.crash_and_restart()
    pass_time(lab, 2 * HOUR, stalled, 3)
    assert sorted(kinds(ana)) == ["forgotten_shell", "stalled"]
    assert lab.running() == {stalled, 3}
    lab.cancel(3)
    shell.communicate()


def test_only_the_holder_of_the_idle_gpu_is_told(site):
    lab = start_with_gpus(site)
    for index, percent in enumerate([80, 1, 80]):
        set_gpu(lab, index, percent)
    jobs = [person.start("-G1") for person in (lab.ana, lab.bruno, lab.elisa)]
    set_gpu(lab, 2, 0)  # a pause between two bursts is no idleness
    pass_time(lab, 20 * MINUTE, *jobs)
    assert kinds(lab.bruno) == []
    set_gpu(lab, 2, 80)
    pass_time(lab, 5 * MINUTE, *jobs)
    set_gpu(lab, 2, 0)
    pass_time(lab, 20 * MINUTE, *jobs)
    assert "GPU 1 has been under 5% busy" in told(lab.bruno, "idle_gpu")
    set_gpu(lab, 2, 80)
    pass_time(lab, HOUR, *jobs)
    assert kinds(lab.ana) == kinds(lab.elisa) == []
    assert sorted(kinds(lab.bruno)) == ["idle_gpu", "stalled"]
    assert lab.running() == set(jobs)


def test_a_process_outside_the_queue(site):
    lab = start_with_gpus(site)
    job = lab.ana.start("-G1")
    stranger = lab.bruno.begin("cat")
    set_gpu(lab, 0, 50, pids=[lab.ana.pid_of(job)] * 70)
    set_gpu(lab, 2, 50, pids=[stranger.pid, 4000000])
    until(lambda: kinds(lab.gil) or lab.advance(4))
    pass_time(lab, MINUTE, job)
    assert f"bruno's process {stranger.pid} " in told(lab.gil, "outside_process")
    assert "GPU 2 outside the queue" in told(lab.bruno, "outside_process")
    assert kinds(lab.ana) == []
    assert "is outside the queue" in lab.ana.run("fatia top")
    stranger.communicate()


@needs_ana_unprivileged
def test_a_gpu_that_vanishes_is_withheld_until_it_is_back(site):
    lab = start_with_gpus(site)
    hers = lab.ana.start("-G1")
    set_gpu(lab, 0, result=LOST)
    lab.advance(5)
    assert f"scontrol requeue {hers}" in told(lab.ana, "gpu_vanished")
    assert "GPU-a" in told(lab.gil, "gpu_vanished")
    assert hers in lab.running()
    lab.cancel(hers)
    lab.reload(lab.policy.read_text().replace("gpus: 2, running", "gpus: 3, running"))
    lab.crash_and_restart()

    whole = lab.elisa.submit("-G3")
    jobs = lab.bruno.submit("-G1", count=3)
    assert lab.running() == set(jobs[:2])
    gpus = lab.ana.report("status")["nodes"][0]["gpus"]
    assert [bool(gpu["job"]) for gpu in gpus] == [False, True, True]
    assert "A GPU that it needs has been withheld" in lab.ana.prose(f"fatia why {whole}")
    assert "has 2 GPUs, and running jobs hold 2 GPUs" in lab.ana.prose(f"fatia why {jobs[2]}")
    assert lab.doctor("vanished")["state"] == "fault"
    lab.cancel(whole)

    set_gpu(lab, 0)
    until(lambda: lab.running() == set(jobs) or lab.advance(4))
    assert kinds(lab.gil) == ["gpu_vanished", "gpu_returned"]


@needs_ana_unprivileged
def test_the_state_disk_is_nearly_full(site):
    site.state.mkdir()
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=20M,mode=755", "none", site.state], check=True
    )
    try:
        lab = site.start()
        assert kinds(lab.gil) == []
        free = os.statvfs(lab.state)
        (lab.state / "ballast").write_bytes(bytes(free.f_bavail * free.f_frsize - 1500000))
        lab.advance(MINUTE)
        assert "of 20M" in told(lab.gil, "disk_nearly_full")
        lab.advance(MINUTE)
        assert kinds(lab.gil) == kinds(lab.root) == ["disk_nearly_full"]
        site.close()
        site.daemon = None
    finally:
        subprocess.run(["umount", "--lazy", site.state], check=True)


def test_quotas_and_grants(site):
    lab = site.go_to("2040-03-01 10:00").start(example("lab"))
    lab.ana.run("fatia grant request --qos long --reason 'a week' --until 2040-03-10")
    assert "fatia grant add ana --qos long" in told(lab.gil, "grant_requested")
    lab.gil.run("fatia grant add ana")
    assert "granted QoS long. The grant lasts until 2040-03-10" in told(lab.ana, "grant_decided")

    lab.hugo.start("-G1 --mem=4G -t 46:00:00")
    lab.advance(40 * HOUR)
    assert "quota_nearly_used" not in kinds(lab.hugo)
    lab.advance(3 * HOUR)
    assert "45.7 of 50 GPU-hours" in told(lab.hugo, "quota_nearly_used")
    lab.go_to("2040-03-08 10:00")
    assert "ends on 2040-03-10" in told(lab.ana, "grant_ending")
    told(lab.hugo, "quota_nearly_used")


def test_access_and_accounts_that_expire(site):
    policy = LAB_POLICY.replace("language: {}", "language: {ends: 2040-04-01}")
    policy = policy.replace("carla: {", "carla: {expires: 2040-03-20, ")
    lab = site.go_to("2040-03-01 10:00").start(policy)
    assert kinds(lab.carla) == []
    lab.go_to("2040-03-07 10:00")
    assert told(lab.carla, "access_expiring") == told(lab.bruno, "access_expiring")
    lab.go_to("2040-03-19 10:00")
    assert "language ends on 2040-04-01" in told(lab.davi, "account_expiring")
    assert (kinds(lab.carla), kinds(lab.ana)) == (["access_expiring"], [])


def reserve(lab, dates):
    terms = "--group vision --for vision --node gpu1 --gpus 2 --purpose deadline"
    lab.carla.run(f"fatia reservation request {terms} {dates}")
    lab.ana.run("fatia reservation approve 1")
    lab.gil.run("fatia reservation approve 1")


@needs_ana_unprivileged
def test_a_reservations_life(site):
    policy = example("university") + "  underuse: {below: 0}\n"
    lab = site.go_to("2040-09-01 10:00").start(policy)
    reserve(lab, "--start 2040-09-15 --end 2040-09-30")
    assert kinds(lab.gil) == ["reservation_requested"]
    assert kinds(lab.ana) == ["reservation_requested", "reservation_decided"]
    assert "was approved" in told(lab.carla, "reservation_decided")
    lab.go_to("2040-09-14 10:00")
    assert "starts on 2040-09-15" in told(lab.carla, "reservation_starting")
    lab.go_to("2040-09-29 10:00")
    assert "reservation renew 1" in told(lab.carla, "reservation_ending")
    lab.carla.run("fatia alerts clear; fatia reservation renew 1 --end 2040-10-20")
    lab.gil.run("fatia reservation reject 1 --reason 'others need it'")
    assert "will not be renewed. The final decision was made by gil" in told(
        lab.carla, "reservation_decided"
    )
    assert kinds(lab.bruno) == []


@needs_ana_unprivileged
@pytest.mark.parametrize(
    ("gpus", "percent", "finding"),
    [
        (0, 0, "jobs had 0% of it. The policy"),
        (2, 10, "had 100% of it. They kept 10%"),
        (2, -1, None),
        (2, 60, None),
    ],
)
def test_an_underused_reservation(site, gpus, percent, finding):
    policy = example("university").replace("gpus: 8", "gpus: 4").replace(", max_time: 3d", "")
    lab = start_with_gpus(site.go_to("2040-09-01 10:00"), policy)
    for index in range(2):
        set_gpu(lab, index, percent)
    reserve(lab, "--start today --end 2040-09-30")
    jobs = [lab.carla.start("-G2 -t 20-0")] if gpus else []

    def wait(seconds):
        if percent >= 0:
            pass_time(lab, seconds, *jobs)
        else:
            lab.advance(seconds)

    wait(3 * DAY - HOUR)
    assert "reservation_underused" not in kinds(lab.carla)
    wait(2 * HOUR)
    use = lab.ana.report("reservation show 1")["use"]
    assert use["measured_fraction"] == (None if percent < 0 else pytest.approx(percent / 100, 0.01))
    if not finding:
        assert "reservation_underused" not in kinds(lab.gil)
        return
    assert finding in told(lab.carla, "reservation_underused")
    assert kinds(lab.gil)[-1] == "reservation_underused"
    wait(2 * DAY + HOUR)
    assert "reservation revoke 1" in told(lab.gil, "reservation_still_underused")
    wait(DAY)
    assert kinds(lab.gil).count("reservation_still_underused") == 1
    assert "reservation_still_underused" not in kinds(lab.carla)
    assert lab.ana.report("reservation show 1")["state"] == "active"


def test_a_gpu_that_is_missing_after_a_restart(site):
    lab = start_with_gpus(site)
    lab.stop()
    lab.environment["FAKE_GPUS"] = "GPU-a=NVIDIA L40S;GPU-c=NVIDIA L40S"
    lab.restart()
    lab.crash_and_restart()
    assert "GPU 2 (GPU-b) is missing" in told(lab.admin, "gpu_vanished")


def test_turning_one_rule_off_leaves_the_others(site):
    lab = start_with_gpus(site, POLICY + "alerts: {idle_gpu: {below: 0}}")
    job = lab.ana.start("-G1")
    pass_time(lab, 10, job)
    pass_time(lab, 2 * HOUR, job)
    assert kinds(lab.ana) == ["stalled"]


def test_cancellations_that_the_owner_did_not_see(lab):
    lab.ana.run(f"scancel {lab.ana.submit('-a 1-3 --hold --mail-type=FAIL')}")
    assert "3 tasks were cancelled" in told(lab.ana, "array_ended")
    lab.ana.submit("-d afterok:1 --kill-on-invalid-dep=yes")
    assert "can never be met" in told(lab.ana, "job_cancelled")
    assert "dependency_failed" not in kinds(lab.ana)
