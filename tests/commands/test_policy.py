"""Checking, writing and reloading the policy, and the hardware that it describes."""

import json
import os
import shutil
import signal

import pytest
from lab import HOUR, LAB_POLICY, needs_ana_unprivileged, shared, until

TWO_KINDS = {"FAKE_GPUS": "GPU-a=NVIDIA L40S;GPU-b=NVIDIA A100-SXM4-80GB;GPU-c=NVIDIA L40S"}


def check(site, text):
    site.ana.write("p.yaml", text)
    return site.ana.attempt("fatia policy check p.yaml")


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("half_life:", "halflife:", "did you mean 'half_life'?"),
        ("half_life: 7d", "half_life: 7", "7d"),
        ("half_life: 7d", "half_life: 1M", "write 1m for minutes, or 30d for months"),
        ("half_life: 7d", "half_life: 2 M", "write 2m for minutes, or 60d for months"),
        ("max_time: 2d", "max_time: 2.000h", "write 2000h or 2h"),
        ("max_time: 2d", "max_time: 1d1.500m", "write 1d1500m or 1d1.5m"),
        ("memory: 512G", "memory: 1.500G", "write 1500G or 1.5G"),
        ("memory: 512G", "memory: 1,500 GB", "write 1500 GB or 1.5 GB"),
        ("cpus: 192", "cpus: 1.024", "write 1024 or 1.0240"),
        ("priority: 1", "priority: 1,000", "write 1000 or 1"),
        ("{account: vision}", "{account: vision, quota: {gpu_hours: 1.000}}", "write 1000 or 1"),
        ("{account: vision}", "{account: vision, quota: {gpu_hours: 2,500}}", "write 2500 or 2.5"),
        ("  language: {}", "  vision: {shares: 2}", "line 35"),
        ("{account: vision}", "{account: visoin}", "did you mean 'vision'?"),
        ("bruno: {account: robotics}", "bruno: {supervisor: carla}", "a cycle: bruno"),
        ("  vision: {}", "  vision: {parent: vision}", "a cycle"),
        ("{cpus: 8,", "{cpus: 0,", "no job fits a cap of 0"),
        ("memory: 32G", "memory: 512M", "no job with the default memory"),
        ("memory: 512G", "memory: lots", "16G"),
        ("{cpus: 4, memory: 16G}", "{cpus: 40}", "keep_per_gpu does not fit"),
        ("America/Sao_Paulo", "Brazil/Rio", "unknown time zone"),
        ("default_time: 30m", "default_time: 2h", "use 1h at most"),
        ("{supervisor: bruno}", "{supervisor: bruno, expires: 01/02/2031}", "year"),
        ("admins: [gil]", "admins: [gil", "brackets"),
        ("version: 1", "version: 2", "1"),
    ],
)
def test_an_error_has_its_file_line_and_advice(site, old, new, advice):
    line = LAB_POLICY[: LAB_POLICY.index(old)].count("\n") + 1
    result = check(site, LAB_POLICY.replace(old, new))
    assert result.returncode == 1
    errors = [
        text for text in result.stderr.splitlines() if text.startswith(f"p.yaml:{line}: error")
    ]
    assert errors, result.stderr
    assert advice in errors[0]


def test_numbers_that_are_not_ambiguous_keep_their_value(site):
    policy = LAB_POLICY.replace("cpu: 1, gpu: 32,", "cpu: 1.1250, gpu: 1000.500,")
    policy = policy.replace("0.25", "0.125").replace("half_life: 7d", "half_life: 1H30M")
    policy = policy.replace("512G", "0.500T") + "alerts: {near_time_limit: 1.000}\n"
    lab = site.start(policy)
    share = lab.ana.report("share")
    assert share["half_life_seconds"] == 5400
    assert lab.ana.report("cost -G1 --mem=8G -t 60")["cost_per_hour"] == 1.125 + 1000.5 + 1
    assert lab.ana.report("status")["nodes"][0]["total"]["memory_bytes"] == 512 << 30


def test_ambiguous_numbers_are_refused_in_commands_too(site):
    quota = "ana: {account: vision, quota: {gpu_hours: 5}}"
    lab = site.start(LAB_POLICY.replace("ana: {account: vision}", quota))
    add = f"fatia quota add {lab.ana.name}"
    for command, advice in (
        (f"{add} --gpu-hours 1.000", "write 1000 or 1"),
        (f"{add} 1,000", "write 1000 or 1"),
        (f"{add} --gpu-hours=-2.500", "write -2500 or -2.5"),
        ("fatia admin maintenance --duration 1M", "30d for months"),
        ("fatia admin maintenance --end now+1M", "30d for months"),
    ):
        assert advice in lab.admin.refused(command, 2)
    lab.admin.run(f"{add} 0.250")
    assert lab.ana.report("quota")["limit_gpu_hours"] == 5.25


@needs_ana_unprivileged
def test_a_check_without_a_file_is_of_the_daemons_policy(lab):
    lab.gil.run("mkdir -p .config/fatia; echo 'version: 2' >.config/fatia/policy.yaml")
    for person in (lab.root, lab.gil, lab.ana):
        assert person.prose("fatia policy check").startswith(f"{lab.policy} is valid: 1 node")
    assert "0 working GPUs" in lab.gil.refused("fatia policy check --here")

    # An admin need not be able to read the file, and others do not get its lines from the daemon.
    shutil.chown(lab.policy, "fatia")
    lab.policy.chmod(0o600)
    lab.write_policy(LAB_POLICY.replace("half_life", "halflife"))
    assert f"{lab.policy}:22: error: unknown key" in lab.gil.refused("fatia policy check")
    assert "Permission denied" in lab.ana.refused("fatia policy check")
    assert f"{lab.policy} has errors" in lab.admin.refused("fatia policy diff")
    assert "stays in force" in lab.gil.refused("fatia policy reload")

    lab.write_policy(LAB_POLICY + "engine: slurm\n")
    assert "takes a restart" in lab.gil.run("fatia policy check 2>&1")
    lab.write_policy(LAB_POLICY)
    shutil.chown(lab.policy, "root")
    assert "warning: fatiad cannot reload it" in lab.root.run("fatia policy check 2>&1")


def test_every_error_is_reported_at_once(site):
    site.ana.write(
        "p.yaml", "version: 1\nclustr: x\nusers:\n  ana: {account: no}\nbilling: {cpu: -1}"
    )
    report = json.loads(site.ana.attempt("fatia policy check --json p.yaml").stdout)
    assert not report["valid"]
    assert [problem["line"] for problem in report["problems"]] == [2, 4, 5]


def test_a_short_promise_is_a_warning(site):
    result = check(site, "version: 1\npriority: {promise_after: 6h}\n")
    assert result.returncode == 0
    assert result.stderr.startswith("p.yaml:2: warning: with promise_after under a day")


@pytest.mark.parametrize(
    "text",
    [
        LAB_POLICY.replace("\n", "\r\n").encode(),
        LAB_POLICY.encode("utf-8-sig"),
        LAB_POLICY.encode("utf-16"),
        LAB_POLICY.replace("512G", "512 gb")
        .replace("7d", "7 days")
        .replace("true", "Yes")
        .encode(),
        ("---\n" + LAB_POLICY.replace("\n", "  \n\n")).encode(),
    ],
    ids=["crlf", "bom", "utf-16", "spelling", "spacing"],
)
def test_files_as_people_save_them(site, text):
    assert (
        check(site, text).stdout
        == "p.yaml is valid: 1 node, 2 partitions, 2 QoS, 3 accounts, 5 users.\n"
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "version"),
        ("version: 1\nnodes:\n\ta: {}\n", "tabs"),
        ("version: 1\nadmins: " + "[" * 100000, "nested"),
        ("version: 1\nadmins: &a [*a]\n", "p.yaml:2"),
        ("version: 1\n#" + "x" * 5000000, "4"),
    ],
    ids=["empty", "tabs", "deep", "endless", "large"],
)
def test_files_that_cannot_be_read(site, text, cause):
    result = check(site, text)
    assert result.returncode == 1
    assert cause in result.stderr


def test_the_whole_format_is_accepted(site):
    assert check(site, shared("policy-example.yaml").read_text()).returncode == 0


@pytest.mark.parametrize("gpus", [{}, TWO_KINDS])
def test_the_daemon_takes_what_init_prints(site, gpus):
    site.environment.update(gpus)
    site.start(site.ana.run("fatia init"), flags="")
    assert site.ana.output("", "echo ran") == "ran\n"
    types = [gpu["type"] for gpu in site.ana.report("status")["nodes"][0]["gpus"]]
    assert types == (["l40s", "a100", "l40s"] if gpus else [])


def test_without_a_policy_the_detected_machine_is_served(site):
    site.start(None, flags="", environment=TWO_KINDS)
    node = site.ana.report("status")["nodes"][0]
    assert 1 <= node["total"]["cpus"] <= os.cpu_count()
    assert [gpu["uuid"] for gpu in node["gpus"]] == ["GPU-a", "GPU-b", "GPU-c"]
    assert site.ana.output("--gres=gpu:a100:1", "echo $CUDA_VISIBLE_DEVICES") == "1\n"
    assert site.history(1, "account,timelimit") == f"{site.ana.name}|UNLIMITED"


def test_gpus_are_known_by_uuid(site):
    site.start("version: 1\nnodes: {n: {cpus: 8}}", environment={"FAKE_GPUS": "GPU-a=T4;GPU-b=T4"})
    site.ana.start("-G1")
    site.stop()
    site.environment["FAKE_GPUS"] = "GPU-b=T4;GPU-a=T4"
    site.restart()
    assert site.ana.output("-G1", "echo $SLURM_JOB_GPUS") == "0\n"


def test_a_lost_gpu_is_reported_and_not_given_out(site):
    site.start(None, flags="", environment={"FAKE_GPUS": "GPU-a=15;GPU-b=T4"})
    assert "GPU 0 does not answer" in site.log.read_text()
    assert site.ana.output("-G1", "echo $SLURM_JOB_GPUS") == "1\n"
    site.ana.refused("sbatch -G2 --wrap true")


def test_hardware_that_is_not_there_is_refused(site):
    site.write_policy(LAB_POLICY)
    said = site.admin.refused(f"fatiad --policy {site.policy} --state {site.state}")
    assert "0 working GPUs, not 6" in said
    assert "--pretend-hardware" in said


def test_a_reload_applies_to_waiting_jobs_and_spares_running_ones(lab):
    jobs = lab.ana.submit("-G1", count=4)
    pair = lab.ana.submit("-G2")
    lab.write_policy(LAB_POLICY.replace("gpus: 2,", "gpus: 3,"))
    lab.daemon.send_signal(signal.SIGHUP)
    until(lambda: lab.running() == set(jobs[:3]))

    lab.reload(LAB_POLICY.replace("gpus: 2,", "gpus: 1,"), "--force")
    assert lab.running() == set(jobs[:3])
    assert "The policy no longer allows it" in lab.ana.prose(f"fatia why {pair}")
    lab.reload(LAB_POLICY)
    lab.cancel(*jobs)
    assert lab.running() == {pair}


def test_a_bad_file_leaves_the_old_policy_in_force(lab):
    job = lab.ana.start()
    lab.write_policy(LAB_POLICY.replace("gpus: 2,", "gpus: 6,").replace("half_life", "halflife"))
    said = lab.admin.refused("fatia policy reload")
    assert "did you mean 'half_life'?" in said
    assert "the old policy stays in force" in said
    lab.policy.unlink()
    lab.daemon.send_signal(signal.SIGHUP)
    until(lambda: "No such file" in lab.log.read_text())
    lab.ana.refused("sbatch -G3 --wrap true")
    assert lab.running() == {job}
    lab.write_policy(LAB_POLICY)


def test_past_use_stays_with_its_account(lab):
    job = lab.ana.start("-G1 --mem=4G")
    lab.advance(HOUR)
    lab.reload(LAB_POLICY.replace("ana: {account: vision}", "ana: {account: language}"))
    lab.cancel(job)
    assert lab.share("vision")["usage_hours"] == pytest.approx(34, rel=0.02)
    assert lab.share("language")["usage_hours"] == 0


@needs_ana_unprivileged
def test_only_admins_reload(lab):
    assert "only an admin may reload" in lab.ana.refused("fatia policy reload")
    assert "is now in force" in lab.gil.prose("fatia policy reload")


def test_an_ordinary_user_has_a_daemon_of_their_own(site):
    del site.environment["FATIA_SOCKET"]
    site.admin = site.ana
    site.arguments = ["fatiad"]
    site.restart()
    assert site.ana.output("", "id -un") == site.ana.name + "\n"
    assert (site.ana.home / ".local/state/fatia/fatia.sock").stat().st_mode & 0o777 == 0o600
