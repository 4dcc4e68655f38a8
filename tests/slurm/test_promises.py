"""What `when`, `cost`, `whoami` and `why` say on a hand-shaped cluster, against what Slurm does."""

import json
import re
import time

import hand_shaped
import pytest
from cluster import slurm_version
from lab import until
from test_careful_apply import with_keys


def follow(site, conf=""):
    hand_shaped.boot(site, conf)
    return site.follow(site.exported())


@pytest.fixture
def lab(site):
    return follow(site)


def reason_of(lab, job):
    """Waits until Slurm has looked at the job. "" if it runs."""
    until(lambda: lab.queue("%t %r")[job] != "PD None")
    state, reason = lab.queue("%t %r")[job].split(maxsplit=1)
    return reason if state == "PD" else ""


def starts_at_once(person, options):
    forecast = person.report(f"when {options}")["forecast"]
    return bool(forecast) and forecast["p50"] < time.time() + 60


def test_when_promises_only_what_slurm_starts(lab):
    lab.cluster.run("sacctmgr -i modify account lima set GrpTRES=cpu=6")
    lab.cluster.run("sacctmgr -i modify account silva set GrpTRESMins=cpu=400000")
    lab.cluster.run("sacctmgr -i modify qos long set Flags-=DenyOnLimit")
    lab.ana.write("job.sh", "#!/bin/sh\n#SBATCH -C intel -L matlab\n#SBATCH --gpus=1\n")
    for person, options in [
        (lab.ana, "-C intel -G2"),  # the cap of one a100 binds only a job that names the type
        (lab.ana, "-G3"),  # the partition's cap replaces that of the QoS
        (lab.ana, "-L matlab:2 -x gpu1"),
        (lab.ana, "-p owner,gpu --exclusive=user"),
        (lab.gil, "-p debug"),
        (lab.bruno, "-p debug"),
    ]:
        assert starts_at_once(person, options), options
        lab.cancel(person.start(options))
    assert json.loads(lab.ana.run("fatia when --json job.sh"))["node"] == "gpu2"
    assert not lab.queue()

    for person, options, words in [
        (lab.ext1, "-p debug", "Invalid account"),
        (lab.ext1, "", "Invalid qos"),
        (lab.gil, "", "Invalid account"),
        (lab.ana, "--gres=gpu:a100:2", "QOSMaxGRESPerUser"),
        (lab.ana, "-G a100:2", "MaxTRESPU gres/gpu:a100=1 of QoS normal"),
        (lab.ana, "-C sparc", "Invalid feature"),
        (lab.ana, "-L matlab:3", "Invalid license"),
        (lab.ana, "-C intel -G3", "not available"),
    ]:
        for command in ("when", "cost"):
            assert words in person.refused(f"fatia {command} {options}"), options
        assert person.attempt(f"sbatch {options} --wrap true").returncode == 1
    assert "no account here" not in lab.gil.refused("fatia when")
    assert "second part" in lab.ana.refused("fatia when -n1 : -n1")

    # Slurm accepts these, and its test gives them a start.
    for person, options, words in [
        (lab.davi, "", "GrpJobs=0 of davi"),
        (lab.ana, "-q scavenger -G4", "MaxTRESPU gres/gpu=3 of QoS gpupart"),
        (lab.ana, "-p owner -q long -c 48 -t 7-0", "GrpTRESMins cpu of account silva"),
        (lab.gil, "-p debug -q scavenger -c 8", "GrpTRES cpu of account lima"),
    ]:
        assert words in person.refused(f"fatia when {options}")
        job = person.submit(options)
        assert reason_of(lab, job).startswith(("Assoc", "QOS"))
        lab.cancel(job)

    # These wait for what others, or their owner, have in use.
    lab.elisa.start("-c 4")
    lab.bruno.start("-p debug")
    lab.carla.start("-L matlab:2")
    lab.ana.start("--gres=gpu:a100:1")
    for person, options, words in [
        (lab.fabio, "-c 4", "GrpTRES cpu of account lima"),
        (lab.bruno, "-p debug -q interactive -c 8", "MaxTRESPU cpu=8"),
        (lab.ana, "-L matlab", "licences for matlab"),
        (lab.ana, "--gres=gpu:a100:1", "gres/gpu:a100=1"),
    ]:
        assert not starts_at_once(person, options), options
        said = person.prose(f"fatia when {options}")
        assert words in said or re.search(r"Expected start: (\w+ )?\d", said)
        assert reason_of(lab, person.submit(options))
    assert starts_at_once(lab.fabio, "-c 2")


@pytest.mark.parametrize("flags", ["MAX_TRES", "", "MAX_TRES_GRES"])
def test_cost_is_what_slurm_bills(site, flags):
    if flags == "MAX_TRES_GRES" and slurm_version() < (25, 5):
        pytest.skip("this Slurm has no such flag")
    weights = "CPU=0.5,Mem=0.001,GRES/gpu=10,GRES/gpu:l40s=5,License/matlab=7"
    lab = follow(
        site,
        f"PriorityFlags={flags}\nPartitionName=plain Nodes=gpu[1-2] DefMemPerNode=3000\n"
        f'PartitionName=odd Nodes=gpu[1-2] DefMemPerGPU=9000 TRESBillingWeights="{weights}"\n',
    )
    requests = [
        "-G1 -c 8 --mem=64G",
        "-G2 -C amd",
        "--mem=5G",
        "-N2 -n6 --mem-per-cpu=10G",
        "-p owner --gres=gpu:a100:1 -c 3",
        "-p owner -G1",
        "-p whole -t 10",
        "-p plain -c 3",
        "-p odd -w gpu1 -G1 -L matlab:2",
        "-p odd -N2 --gres=gpu:1 --mem-per-gpu=50G",
        "-p odd -w gpu2 -q scavenger --exclusive --mem=0 -t 10",
    ]
    costs = [lab.ana.report(f"cost {options}") for options in requests]
    jobs = [lab.ana.submit(options, "true") for options in requests]
    until(lambda: not lab.queue())
    for options, cost, job in zip(requests, costs, jobs, strict=True):
        printed = lab.admin.run(f"squeue -h -t CD -j {job} -O tres-alloc:200").strip()
        tres = dict(pair.split("=") for pair in printed.split(","))
        factor = 0 if "scavenger" in options else 1
        assert cost["cost_per_hour"] == factor * int(tres["billing"]), (tres, cost["rates"])
        size = (cost["job"]["cpus"], cost["job"]["gpus"])
        assert size == (int(tres["cpu"]), int(tres.get("gres/gpu", 0))), options
    said = lab.ana.prose("fatia cost -G1 -c 8 --mem=64G -t 2:00:00")
    assert f"that comes to { {'MAX_TRES': 64, 'MAX_TRES_GRES': 96, '': 112}[flags] }." in said
    assert ("only the most expensive" in said) == bool(flags)

    # The rules in words, and a quota, go by the same prices.
    rules = lab.ana.prose("fatia policy show")
    assert f"1 GPU costs { {'MAX_TRES': 32, 'MAX_TRES_GRES': 36, '': 40}[flags] }." in rules
    assert "everyone except course" in rules
    assert "have other rates" in rules
    lab.write_policy(with_keys(lab.policy.read_text(), "ana", "quota: {gpu_hours: 2}"))
    lab.admin.run(f"fatia policy apply {lab.policy} --yes 2>&1")
    lab.reload(lab.policy.read_text())
    assert ("A job pays" in lab.ana.prose("fatia quota")) == bool(flags)
    for options in ("-G1", "-p owner -G a100:1"):
        hourly = lab.ana.report(f"cost {options} -t 10")["cost_per_hour"]
        needs = f"could use {5 * hourly / 32:.2f}"
        command = f"fatia when {options} -t 5:00:00"
        until(lambda needs=needs, command=command: needs in lab.ana.refused(command))
        limit = int(2 * 60 * 32 / hourly)
        assert f"--time={limit // 60:02}:{limit % 60:02}:00" in lab.ana.refused(command)
        assert "GPU-hours left" in lab.ana.refused(f"fatia when {options} -t {limit + 1}")
        assert starts_at_once(lab.ana, f"{options} -t {limit}")
    lab.ana.start(f"{options} -t {limit}")


def test_whoami_says_what_slurm_allows(lab):
    def partitions(person, subject=""):
        accounts = person.report(f"whoami {subject}")["accounts"]
        return {account["name"]: account["partitions"] for account in accounts}

    assert partitions(lab.ana) == {"silva": ["gpu", "owner", "debug", "whole"]}
    assert partitions(lab.ext1) == partitions(lab.admin, "ext1") == {"course": ["whole"]}
    assert partitions(lab.gil) == {"lima": ["debug"]}
    assert not lab.gil.report("whoami")["refusal"]
    said = lab.ana.prose("fatia whoami")
    assert "gres/gpu:a100=1" in said
    assert "In partition gpu, each user is capped at 3 GPUs. That replaces the QoS's" in said
    allowed = {qos["name"] for qos in lab.ana.report("whoami")["qos"] if qos["allowed"]}
    assert allowed == {"normal", "interactive", "long", "scavenger"}

    assert "No job can start: it is over the limit GrpJobs=0" in lab.davi.prose("fatia whoami")
    assert "GrpJobs=0" in lab.admin.report("whoami davi")["refusal"]
    lab.cluster.run("sacctmgr -i modify account lima set GrpJobs=0")
    until(lambda: lab.elisa.attempt("fatia when").returncode)
    assert "GrpJobs of account lima" in lab.elisa.report("whoami")["refusal"]

    assert "ask for less" not in lab.davi.refused("fatia when")

    lab.reload(with_keys(lab.policy.read_text(), "souza", "ends: 2020-01-01"))
    for person in (lab.carla, lab.bruno):
        until(
            lambda person=person: "souza ended on 2020-01-01" in person.attempt("fatia when").stderr
        )
        assert "account souza ended on 2020-01-01" in person.report("whoami")["refusal"]

    lab.cluster.stop("slurmctld")
    until(lambda: lab.ana.attempt("fatia status").stderr)
    assert "This is what the policy says" in lab.ana.attempt("fatia whoami").stdout
    assert "Slurm does not answer" in lab.ana.refused("fatia when -G1")
    lab.cluster.start("slurmctld")


def test_no_forecast_contradicts_slurms_reason(lab):
    def why(person, job):
        return until(lambda: (it := person.report(f"why {job}"))["job"]["reason"] != "None" and it)

    # The scheduler does not know features, and sees that gpu1 is free.
    first = lab.carla.start("-C intel -c 64")
    constrained = lab.elisa.submit("-C intel")
    assert why(lab.elisa, constrained)["job"]["reason"] == "Resources"
    assert not why(lab.elisa, constrained)["forecast"]
    assert "Expected start" not in lab.elisa.prose(f"fatia why {constrained}")
    forecast = lab.fabio.report("when -C intel")["forecast"]
    assert forecast["from_slurm"]
    assert forecast["p50"] > time.time() + 3 * 3600
    lab.cancel(first, constrained)

    busy = lab.carla.start("-p debug -c 32")
    parts = lab.ana.submit("-t 5 -n1 : -t 5 -p debug -n2")
    for offset, partition in enumerate(("gpu", "debug")):
        report = lab.ana.report(f"why {parts}+{offset}")
        assert (report["job"]["partition"], report["forecast"]) == (partition, None)
    said = lab.ana.prose(f"fatia why {parts}+1")
    assert said.startswith(f"Job {parts}+1 ")
    assert "starts only when all the parts can" in said
    assert "Its start cannot be forecast" in lab.ana.prose(f"fatia when {parts}+0")
    assert f"no job {busy}+1" in lab.carla.refused(f"fatia why {busy}+1")
    assert f"no job {parts}+2" in lab.ana.refused(f"fatia why {parts}+2")
    lab.admin.run(f"scancel {parts} {busy}")
    until(lambda: "as CANCELLED" in lab.ana.prose(f"fatia why {parts}+1"))

    # Fatia hears of the job before it hears of the maintenance, and is right at both times.
    end = time.time() + 90 * 60 - 5
    lab.cluster.run(
        "scontrol create reservation ReservationName=work Nodes=ALL Users=root"
        " StartTime=now+30minutes Duration=60 Flags=MAINT,IGNORE_JOBS"
    )
    job = lab.ana.submit("-t 60")

    def has_forecast():
        report = why(lab.ana, job)
        assert "maintenance" in report["job"]["reason"]
        assert not report["forecast"] or report["forecast"]["p10"] >= end
        return report["forecast"]

    draft = lab.ana.report("when -t 60")["forecast"]
    assert not draft or draft["p10"] >= end
    until(has_forecast)
    assert "There is maintenance" in lab.ana.prose(f"fatia why {job}")
    assert starts_at_once(lab.ana, "-t 10")
