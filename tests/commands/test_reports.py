"""squeue, scancel and their kin with jobs to show, and fatia's own reports."""

import re

import pytest
from lab import HOUR, LAB_POLICY


@pytest.fixture
def busy(lab):
    """Jobs 1 to 3 hold every GPU; elisa's 4, ana's 5 and davi's held 6 wait."""
    lab.ana.start("-J train -G2 -t 2:00:00")
    lab.bruno.start("-G2")
    lab.carla.start("-G2")
    lab.advance(HOUR)
    lab.elisa.submit("-G2")
    lab.ana.submit("-J train -G1")
    lab.davi.submit("--hold")
    return lab


def test_squeue_rows(busy):
    rows = busy.ana.run("squeue -h").splitlines()
    assert rows[:3] == [
        "                 4      l40s     wrap    elisa PD       0:00      1 (Resources)",
        "                 5      l40s    train      ana PD       0:00      1 (QOSMaxGRESPerUser)",
        "                 6      l40s     wrap     davi PD       0:00      1 (JobHeldUser)",
    ]
    assert re.fullmatch(r" {17}1      l40s    train      ana  R    1:00:\d\d      1 gpu1", rows[3])


def test_squeue_filters(busy):
    for options, ids in [
        ("-j 2,4", "4 2"),
        ("-u bruno,davi", "6 2"),
        ("--me -t R", "1"),
        ("-n train", "5 1"),
        ("-t pending -S -i", "6 5 4"),
    ]:
        assert busy.ana.run(f"squeue -h -o %i {options}").split() == ids.split(), options


def test_sprio_and_sshare_agree_with_fatia_share(busy):
    factor = busy.share("ana")["factor"]
    assert factor == pytest.approx(0.5, abs=1e-3)
    assert float(busy.ana.run("sshare -U -u $USER -n -P -o fairshare")) == pytest.approx(
        factor, abs=1e-3
    )
    row = busy.ana.run("sprio -h -l -j 5").split()
    assert row[:3] == ["5", "l40s", "ana"]
    assert int(row[7]) == pytest.approx(100000 * factor, abs=100)
    assert re.search(
        r"\n  ana \(you\) +33\.3% +33\.3% +65\.\d\d +0\.500\n", busy.ana.run("fatia share")
    )


def test_why_names_every_blocker_and_who_is_ahead(busy):
    said = busy.ana.prose("fatia why 5")
    assert re.search(
        r"QoS normal allows each user 2 GPUs, and you already have 2 GPUs\. This job needs 1 GPU\. "
        r"Job 1 frees enough by .*\d:\d\d",
        said,
    )
    assert "The machine has 6 GPUs, and running jobs hold 6 GPUs" in said
    assert (
        "1 job of elisa, whose recent use is lower. That is job 4, in account language. "
        "Its fair-share factor is 1.000, and this job's is 0.500."
    ) in said
    assert "allows each user 2 GPUs, and ana already has 2 GPUs" in busy.bruno.prose("fatia why 5")
    report = busy.ana.report("why 5")
    assert [(b["kind"], b["resource"], b["job"]) for b in report["blockers"]] == [
        ("cap", "gpus", 1),
        ("hardware", "gpus", 1),
    ]
    assert report["blockers"][0]["scope"] == "user_in_qos"
    assert report["blockers"][0]["subject"] == report["job"]["qos"]
    assert report["blockers"][0]["time"] == busy.ana.report("why 1")["job"]["start_time"] + 2 * HOUR


def test_the_list_says_why_each_job_waits_and_why_it_is_empty(lab):
    assert lab.ana.prose("fatia jobs") == "No job is running or waiting."
    lab.ana.submit("--hold")
    assert re.search("Held by its owner +No forecast", lab.ana.run("fatia jobs"))
    assert lab.ana.prose("fatia jobs --state running") == "No job matches these options."


def test_why_for_other_jobs(busy):
    assert "'scontrol release 6' lets it start" in busy.davi.prose("fatia why 6")
    assert "has been running since" in busy.ana.prose("fatia why 1")
    assert "there is no job 99" in busy.ana.refused("fatia why 99")
    assert "not a job id" in busy.ana.refused("fatia why x", status=2)


def test_whys_advice_works(site):
    ana = site.start(LAB_POLICY.replace("gpus: 2, ", "")).ana
    holder = ana.submit("-G4 -t 2:00:00")
    ana.submit("-G6")
    said = ana.prose(f"fatia why {ana.submit('-G1 -t 5:00:00')}")
    assert "What is free is kept for your job 2" in said
    advised = ana.submit("-G1 " + re.search(r"--time=[\d:]+", said)[0])
    assert site.running() == {holder, advised}


def test_why_explains_a_cap_that_an_earlier_job_holds(lab):
    lab.ana.submit("-G1 -t 60")
    lab.ana.submit("-G2")
    assert "Your earlier job 2 needs what is left under your caps" in lab.ana.prose(
        f"fatia why {lab.ana.submit('-G1')}"
    )


def test_why_explains_what_is_kept_for_gpus(site):
    ana = site.start(LAB_POLICY.replace("cpus: 96, ", "")).ana
    ana.submit("-c 160 --mem=1G")
    said = ana.prose(f"fatia why {ana.submit('-c 16 --mem=1G')}")
    assert "has 32 CPUs free, but keeps 24 CPUs for the GPUs that stay free" in said
    assert "at most 8 CPUs" in said


def test_status(busy):
    said = busy.ana.prose("fatia status")
    assert "gpu1: 6 of 6 GPUs, 3 of 192 CPUs" in said
    assert "Jobs: 3 running, 3 waiting (1 held)" in said
    report = busy.ana.report("status")
    assert [gpu["job"]["id"] for gpu in report["nodes"][0]["gpus"]] == [1, 1, 2, 2, 3, 3]
    assert [job["id"] for job in report["next"]] == [4, 5]


def test_sinfo_follows_the_node(lab):
    assert lab.ana.run("sinfo -h -p l40s -o '%t %C %G'") == "idle 0/192/0/192 gpu:l40s:6\n"
    lab.ana.submit("-c 4")
    assert lab.ana.run("sinfo -h -p l40s -o '%t %C'") == "mix 4/188/0/192\n"


def test_only_the_owner_or_an_admin_changes_a_job(busy):
    assert "Access/permission denied" in busy.bruno.refused("scancel 1", status=210)
    busy.bruno.refused("scontrol hold 5")
    busy.bruno.refused("USER=davi SLURM_JOB_USER=davi scontrol release 6")
    busy.gil.run("scontrol hold 5")
    assert busy.queue("%r")[5] == "JobHeldAdmin"
    busy.ana.refused("scontrol hold 5; scontrol release 5")
    busy.gil.run("scancel 1")
    assert busy.await_end(1, "state") == f"CANCELLED by {busy.gil.uid}"


def test_scancel_by_name_takes_only_ones_own(busy):
    theirs = busy.bruno.submit("-H -J train")
    busy.ana.run("scancel --name train")
    busy.await_end(1)
    assert set(busy.queue()) == {2, 3, 4, 6, theirs}
    assert busy.ana.run("sacct -nP -j 1 -o jobid,state,exitcode").splitlines() == [
        f"1|CANCELLED by {busy.ana.uid}|0:0",
        "1.batch|CANCELLED|0:15",
    ]


def test_a_job_name_cannot_drive_the_terminal(lab):
    lab.ana.submit(r"-G2 -J $'a\e[2J\nb\xff' --comment $'\e]0;x\a'", count=2)
    for command in (
        "squeue -o '%j %k'",
        "sacct -P",
        "scontrol show job",
        "fatia status",
        "fatia why 2",
    ):
        said = lab.ana.run(command)
        assert "a?[2J?b" in said, command
        assert "\x1b" not in said, command
    assert lab.ana.report("why 2")["job"]["name"] == "a\x1b[2J\nb\ufffd"


def test_without_a_daemon_commands_say_so(site):
    for command in (
        "sbatch --wrap true",
        "squeue",
        "sacct",
        "scancel 1",
        "sinfo",
        "sshare",
        "fatia status",
    ):
        assert "fatiad" in site.ana.refused(command), command


def test_usage_errors(site):
    assert "did you mean 'status'?" in site.ana.refused("fatia stats", status=2)
    for command in ("fatia", "fatia why", "fatiad --nosuch", "fatiad policy.yaml"):
        site.ana.refused(command, status=2)
    for command in ("fatia", "fatiad", "sbatch", "squeue", "sacct", "scancel", "scontrol", "sprio"):
        assert site.ana.run(f"{command} --help").startswith(f"Usage: {command}")
