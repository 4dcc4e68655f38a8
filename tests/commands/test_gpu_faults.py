"""GPUs that are missing, sick or taken from outside: the queue goes on, and people are told."""

import os
import shutil
import subprocess

import pytest
from cards import (
    FORBIDDEN,
    HANGS,
    LOST,
    MISMATCH,
    NEEDS_RESET,
    NO_DRIVER,
    UNKNOWN,
    UUIDS,
    await_withheld,
    fit_gpus,
    report_xid,
    set_gpu,
    set_nvml,
    withheld,
)
from directory import users_in_directory
from lab import DAY, HOUR, MINUTE, needs_ana_unprivileged, until
from mishaps import boot, step_clock

POLICY = "version: 1\nnodes: {n: {gpus: 3}}\n"
WHICH = "echo $NVIDIA_VISIBLE_DEVICES"


def start(site, policy=POLICY):
    """Without --pretend-hardware, so the policy must fit the machine."""
    if "FAKE_STATE" not in site.environment:
        fit_gpus(site)
    return site.start(policy, flags="")


def alerts(person, kind):
    found = [one for one in person.report("alerts")["alerts"] if one["kind"] == kind]
    return [f"{alert['title']}. {alert['message']}" for alert in found]


def gpu_of_next_job(lab):
    return lab.ana.output("-G1 --mem=100M", WHICH).strip()


def await_reading(lab, index, percent=37):
    """The daemon has then seen all that the GPU did before."""
    set_gpu(lab, index, percent)
    until(
        lambda: (
            lab.ana.report("top")["gpus"][index]["utilisation"] == percent / 100 or lab.advance(4)
        )
    )


@pytest.mark.parametrize("result", [LOST, UNKNOWN, HANGS])
def test_it_starts_without_a_dead_gpu_and_takes_it_back(site, result):
    set_nvml(fit_gpus(site), "GPU-b.handle", result)
    lab = start(site)
    assert withheld(lab) == {1: "missing"}
    assert "GPU 1 is missing" in alerts(lab.admin, "gpu_vanished")[0]
    assert lab.ana.output("-G2 --mem=100M", WHICH) == "GPU-a,GPU-c\n"
    whole = lab.ana.submit("-G3 --mem=100M", WHICH)
    assert "GPU 1 is missing" in lab.ana.prose(f"fatia why {whole}")
    assert lab.ana.output("--mem=100M", "echo passes") == "passes\n"
    assert "GPU 1 does not answer" in lab.admin.refused("fatia policy check --here")
    lab.reload(POLICY + "kill_wait: 5s\n")

    set_nvml(lab, "GPU-b.handle", 0)
    await_withheld(lab, {}, 10)
    assert lab.await_end(whole) == "COMPLETED|0:0"
    assert lab.ana.read(f"slurm-{whole}.out") == "GPU-a,GPU-b,GPU-c\n"
    assert len(alerts(lab.admin, "gpu_returned")) == 1
    until(lambda: not lab.doctor("hardware") or lab.advance(30))
    assert not lab.doctor("vanished")


@pytest.mark.parametrize("policy", [POLICY, "version: 1\n"])
@pytest.mark.parametrize("result", [MISMATCH, NO_DRIVER])
def test_a_restart_without_a_working_driver_keeps_the_queue(site, result, policy):
    lab = start(site, policy)
    running = lab.ana.start("-G1 --mem=100M")
    lab.stop()
    set_nvml(lab, "init", result)
    lab.restart()
    assert withheld(lab) == dict.fromkeys(range(3), "missing")
    waiting = lab.ana.submit("--gpus=l40s:1 --mem=100M", WHICH)
    assert lab.ana.output("--mem=100M", "echo runs") == "runs\n"
    assert lab.queue() == {running: "R", waiting: "PD"}
    if result == MISMATCH:
        assert "differ in version" in lab.doctor("hardware")["finding"]
        assert "differ in version" in lab.ana.prose("fatia status")
        assert "differ in version" in alerts(lab.admin, "hardware_fault")[0]
    elif policy == POLICY:
        assert "0 working GPUs, not 3" in lab.admin.refused("fatia policy check --here")

    set_nvml(lab, "init", 0)
    await_withheld(lab, {}, 10)
    assert lab.await_end(waiting) == "COMPLETED|0:0"
    assert lab.ana.read(f"slurm-{waiting}.out") == "GPU-b\n"
    assert lab.running() == {running}


def test_a_driver_that_loads_after_the_first_start_is_picked_up(site):
    set_nvml(fit_gpus(site), "init", NO_DRIVER)
    lab = start(site, "version: 1\n")
    lab.ana.refused("sbatch -G1 --wrap true")
    set_nvml(lab, "init", 0)
    until(lambda: len(lab.ana.report("status")["nodes"][0]["gpus"]) == 3 or lab.advance(10))
    assert gpu_of_next_job(lab) == "GPU-a"


def test_a_driver_upgrade_under_the_daemon_does_not_eat_the_queue(site):
    lab = start(site)
    set_nvml(lab, "init", MISMATCH)  # the library that is loaded goes on working
    lab.await_end(lab.ana.submit("-G1 --mem=100M", "exit 1"))
    await_withheld(lab, dict.fromkeys(range(3), "no_answer"), 1)
    waiting = lab.ana.submit("-G1 --mem=100M", "true")
    assert "differ in version" in lab.ana.prose(f"fatia why {waiting}")


def test_the_library_is_loaded_again_only_when_it_is_replaced(site):
    def loads_after_a_fault():
        set_nvml(lab, "init", MISMATCH)
        lab.await_end(lab.ana.submit("-G1 --mem=100M", "exit 1"))
        await_withheld(lab, dict.fromkeys(range(3), "no_answer"))
        set_nvml(lab, "init", 0)
        await_withheld(lab, {})
        return lab.admin.attempt(f"ls -l /proc/{lab.daemon.pid}/fd").stdout.count("gpus/leak")

    folder = shutil.copytree(site.programs / "lib", site.folder / "lib")
    library = folder / "libnvidia-ml.so.1"
    site.environment["LD_LIBRARY_PATH"] = str(folder)
    set_nvml(site, "leak", "")
    lab = start(site)
    assert loads_after_a_fault() == 1
    os.replace(shutil.copy(library, folder / "new"), library)
    assert loads_after_a_fault() == 2


def test_a_card_that_was_replaced_or_taken_out(site):
    lab = start(site, "version: 1\n")
    lab.stop()
    lab.environment["FAKE_GPUS"] = "GPU-a=NVIDIA L40S;GPU-new=NVIDIA L40S;GPU-c=NVIDIA L40S"
    lab.restart()
    assert lab.ana.output("-G3 --mem=100M", WHICH) == "GPU-a,GPU-new,GPU-c\n"

    lab.stop()
    set_nvml(lab, "GPU-a.absent", 1)
    lab.restart()
    assert list(withheld(lab).values()) == ["missing"]
    assert "forgotten" in lab.admin.run("fatia admin resume GPU-a")
    until(lambda: len(lab.ana.report("status")["nodes"][0]["gpus"]) == 2 or lab.advance(10))
    lab.crash_and_restart()
    lab.ana.refused("sbatch -G3 --wrap true")
    assert withheld(lab) == {}


@pytest.mark.parametrize(
    ("name", "fault", "cause"),
    [
        ("GPU-a", UNKNOWN, "no_answer"),
        ("GPU-a.handle", UNKNOWN, "no_answer"),
        ("GPU-a", HANGS, "hang"),
        ("GPU-a", NEEDS_RESET, "needs_reset"),
        ("GPU-a.recovery", 2, "needs_reset"),
        ("GPU-a.remapping", 1, "needs_reset"),
    ],
)
def test_a_sick_gpu_is_withheld_until_it_is_well(site, name, fault, cause):
    lab = start(site)
    job = lab.ana.start("-G1 --mem=100M")
    set_nvml(lab, name, fault)
    await_withheld(lab, {0: cause})
    assert f"scontrol requeue {job}" in lab.ana.prose("fatia alerts")
    assert lab.running() == {job}
    lab.cancel(job)
    lab.crash_and_restart()
    assert gpu_of_next_job(lab) == "GPU-b"
    assert 0 in withheld(lab)

    set_nvml(lab, name, 0)
    await_withheld(lab, {})
    assert gpu_of_next_job(lab) == "GPU-a"


@needs_ana_unprivileged
def test_an_xid_of_the_hardware_withholds_until_a_reboot_or_an_admin(site):
    lab = start(site)
    job = lab.ana.start("-G1 --mem=100M")
    report_xid(lab, 0, 79)
    report_xid(lab, 1, 48)
    await_withheld(lab, {0: "xid_reset", 1: "xid_inspect"})
    assert "Xid 79" in alerts(lab.ana, "gpu_withheld")[0]
    assert len(alerts(lab.admin, "gpu_withheld")) == 2
    lab.cancel(job)
    step_clock(lab, 400 * DAY)  # which is no reboot
    await_reading(lab, 2)
    lab.crash_and_restart()
    assert withheld(lab) == {0: "xid_reset", 1: "xid_inspect"}

    lab.stop()
    lab.advance(MINUTE)
    boot(lab)
    lab.restart()
    assert withheld(lab) == {1: "xid_inspect"}
    lab.admin.run("fatia admin resume 1")
    assert lab.ana.output("-G3 --mem=100M", "true") == ""


@needs_ana_unprivileged
def test_an_xid_of_the_program_is_told_to_its_owner_alone(site):
    lab = start(site)
    job = lab.ana.start("-G1 --mem=100M")
    for xid in (31, 31, 43, 45, 63, 109, 92, 109):
        report_xid(lab, 0, xid)
    await_reading(lab, 0)
    (alert,) = alerts(lab.ana, "gpu_xid")
    assert f"{job}" in alert
    assert "illegal memory access" in alert
    assert (withheld(lab), lab.admin.report("alerts")["alerts"]) == ({}, [])
    report_xid(lab, 0, 109)
    await_withheld(lab, {0: "xid_reset"})


@needs_ana_unprivileged
def test_an_admin_withholds_and_resumes_by_index_or_uuid(site):
    lab = start(site)
    job = lab.ana.start("-G1 --mem=100M")
    assert "admin" in lab.ana.refused("fatia admin withhold 0 --reason mine")
    assert "--reason" in lab.admin.attempt("fatia admin withhold 0").stderr
    assert "there is no GPU '7'" in lab.admin.refused("fatia admin withhold 7 --reason x")
    assert "is not withheld" in lab.admin.refused("fatia admin resume 0")
    lab.admin.run("fatia admin withhold 0 --reason 'noisy fan'")
    lab.admin.run("fatia admin withhold gpu-B --reason 'on loan'")
    assert lab.running() == {job}
    lab.cancel(job)
    lab.crash_and_restart()
    assert gpu_of_next_job(lab) == "GPU-c"
    pair = lab.ana.submit("-G2 --mem=100M", WHICH)
    assert "noisy fan" in lab.ana.prose(f"fatia why {pair}")
    assert "noisy fan" in lab.ana.prose("fatia status")
    assert "on loan" in lab.admin.prose("fatia audit")

    set_gpu(lab, 0, result=LOST)
    until(lambda: lab.ana.report("top")["gpus"][0]["utilisation"] is None or lab.advance(4))
    assert "fallen off the bus" in lab.admin.refused("fatia admin resume 0")
    lab.admin.run("fatia admin resume GPU-b")
    lab.await_end(pair)
    assert lab.ana.read(f"slurm-{pair}.out") == "GPU-b,GPU-c\n"


@needs_ana_unprivileged
def test_a_fault_of_a_gpu_that_an_admin_has_withheld_is_told_too(site):
    lab = start(site)
    lab.ana.start("-G1 --mem=100M")
    lab.admin.run("fatia admin withhold 0 --reason 'noisy fan'")
    report_xid(lab, 0, 48)
    until(lambda: alerts(lab.ana, "gpu_withheld") or lab.advance(4))
    set_gpu(lab, 0, result=LOST)
    until(lambda: alerts(lab.admin, "gpu_vanished") or lab.advance(4))
    set_gpu(lab, 0)
    lab.crash_and_restart()
    assert "noisy fan; then GPU 0 reported Xid 48" in lab.admin.prose("fatia admin resume 0")
    assert len(alerts(lab.admin, "gpu_withheld")) == 1


def test_the_types_of_a_mixed_node_stay_while_a_card_is_missing(site):
    models = ["A100-SXM4-40GB", "A100-SXM4-40GB", "A100-SXM4-80GB"]
    fit_gpus(site).environment["FAKE_GPUS"] = ";".join(map("{}=NVIDIA {}".format, UUIDS, models))
    lab = start(site, "version: 1\n")
    types = lab.ana.run("sinfo -ho %G")
    lab.stop()
    set_nvml(lab, "GPU-c.absent", 1)
    lab.restart()
    assert lab.ana.run("sinfo -ho %G") == types
    job = lab.ana.submit("--gres=gpu:a100:3 --mem=100M")
    assert "GPU 2 (GPU-c) is missing" in lab.ana.prose(f"fatia why {job}")
    assert "withheld" in lab.ana.prose("fatia when -G3 --mem=100M")


@pytest.fixture
def outsider(site):
    process = site.ana.spawn(["cat"], stdin=subprocess.PIPE)
    yield process.pid
    process.communicate()


@pytest.mark.parametrize("kind", [1, -1], ids=["compute", "graphics"])
def test_a_gpu_that_an_outsider_has_filled_is_withheld_until_it_is_clean(site, outsider, kind):
    set_gpu(fit_gpus(site), 0, mib=45 * 1024, pids=[kind * outsider])
    lab = start(site)
    assert withheld(lab) == {0: "outsider"}
    whole = lab.ana.submit("-G3 --mem=100M", "true")
    assert "45G of its 48G" in lab.ana.prose(f"fatia why {whole}")
    until(lambda: alerts(lab.ana, "outside_process") or lab.advance(4))
    set_gpu(lab, 0, 37, mib=20 * 1024, pids=[kind * outsider])
    until(lambda: lab.ana.report("top")["gpus"][0]["utilisation"] or lab.advance(4))
    assert lab.queue() == {whole: "PD"}
    set_gpu(lab, 0)
    await_withheld(lab, {})
    assert lab.await_end(whole) == "COMPLETED|0:0"


def test_an_outsider_whom_only_the_directory_knows_is_named_after_the_start(site, outsider):
    set_gpu(fit_gpus(site), 0, mib=45 * 1024, pids=[outsider])
    with users_in_directory(site):
        lab = start(site)
        until(lambda: alerts(lab.admin, "outside_process") or lab.advance(4))
        assert alerts(lab.admin, "outside_process")[0].startswith("ana's process")


def test_clean_gpus_go_first_and_a_desktop_is_no_fault(site, outsider):
    set_gpu(fit_gpus(site), 0, mib=8 * 1024, pids=[outsider])
    set_gpu(site, 1, mib=12, pids=[-outsider])
    lab = start(site)
    assert gpu_of_next_job(lab) == "GPU-c"
    assert lab.ana.output("-G2 --mem=100M", WHICH) == "GPU-b,GPU-c\n"
    assert lab.ana.output("-G3 --mem=100M", "true") == ""
    until(lambda: alerts(lab.admin, "outside_process") or lab.advance(4))
    assert all("GPU 0" in alert for alert in alerts(lab.admin, "outside_process"))


def test_a_jobs_own_memory_withholds_nothing(site):
    lab = start(site)
    job = lab.ana.start("-G1 --mem=100M -t 1-0")
    set_gpu(lab, 0, 37, mib=47 * 1024, pids=[lab.ana.pid_of(job)])
    until(lambda: lab.ana.report("top")["gpus"][0]["utilisation"] or lab.advance(4))
    lab.crash_and_restart()
    lab.cancel(job)  # the driver goes on listing the process that has ended
    lab.advance(HOUR)
    await_reading(lab, 1)
    assert withheld(lab) == {}
    assert not alerts(lab.admin, "gpu_withheld")


def test_a_gpu_in_mig_mode_is_withheld(site):
    set_nvml(fit_gpus(site), "GPU-a.mig", 1)
    lab = start(site)
    assert gpu_of_next_job(lab) == "GPU-b"
    assert "GPU 0 is in MIG mode" in lab.doctor("mig")["finding"]
    assert "MIG is turned off" in lab.admin.refused("fatia admin resume 0")
    set_nvml(lab, "GPU-a.mig", 0)
    await_withheld(lab, {})


def test_devices_that_the_daemon_may_not_open_are_named_and_still_given_out(site):
    lab = start(site)
    assert not lab.doctor("devices")
    for uuid in ("GPU-a", "GPU-b", "GPU-c"):
        set_nvml(lab, f"{uuid}.handle", FORBIDDEN)
    until(lambda: lab.doctor("devices") or lab.advance(4))
    assert "not measured" in lab.doctor("devices")["finding"]
    lab.advance(HOUR)
    assert lab.ana.output("-G3 --mem=100M", "true") == ""
