"""fatiad following a Slurm that was there before it."""

import re
import shlex
import signal

import pytest
from cluster import LIVED_IN, LIVED_IN_CONF
from lab import LAB_POLICY, TIMEOUT, until
from visitors import await_url, browse, visit, with_web

ODD_NAME = "a|b,c\n7|x"


@pytest.fixture
def lab(site):
    site.boot_lived_in()
    return site.follow(with_web(site.exported()))


def in_sacct(lab):
    """Each ended run's label and seconds of CPUs and of billing."""
    rows = lab.admin.run("sacct -aXDnP -S now-1hour -o JobID,ElapsedRaw,AllocTRES,End")
    runs = []
    for job, seconds, tres, end in (row.split("|") for row in rows.splitlines()):
        size = dict(pair.split("=") for pair in tres.split(",") if pair)
        if size and end != "Unknown":
            runs.append((job, int(seconds) * int(size["cpu"]), int(seconds) * int(size["billing"])))
    return sorted(runs)


def in_report(lab):
    return sorted(
        (row["job"], round(row["reserved_cpu_hours"] * 3600), round(row["charge"] * 3600))
        for row in lab.admin.report("report --by job 2>/dev/null")["rows"]
    )


def await_agreement(lab, count):
    until(lambda: len(in_sacct(lab)) == count and not lab.queue())
    expected = in_sacct(lab)
    until(lambda: not lab.admin.report("jobs 2>/dev/null")["jobs"])
    until(lambda: in_report(lab) == expected)


def await_equal_factors(lab, timeout=TIMEOUT):
    def are_equal():
        printed = lab.admin.run("sshare -anP -o Account,User,FairShare")
        rows = [line.split("|") for line in printed.split()]
        theirs = {(row[0], row[1]): float(row[2]) for row in rows if row[1] not in ("", "root")}
        rows = lab.admin.report("share 2>/dev/null")["associations"]
        ours = {(row["account"], row["user"]): row["factor"] for row in rows}
        assert len(theirs) == 7
        is_telling = len(set(theirs.values())) > 4
        return is_telling and {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=1e-4)

    until(are_equal, timeout)


def test_reports_match_sacct_and_factors_match_sshare(lab):
    lab.ana.submit(f"-G2 -c 90 -J {shlex.quote(ODD_NAME)}", "sleep 3")
    lab.bruno.submit("-N2 -n131 --mem=1G", "sleep 2")
    lab.hugo.submit("-a 1-5:2%2 -c 58", "sleep 1")
    failed = lab.carla.submit("-A vision -p debug -c 29", "sleep 1; exit 3")
    held = lab.carla.submit("--hold -J never")
    lab.carla.run(f"scancel {held}")
    await_agreement(lab, 6)
    assert lab.ana.report("why 1")["job"]["name"] == ODD_NAME
    assert lab.carla.report(f"why {held}")["job"]["name"] == "never"
    assert lab.carla.report(f"why {failed}")["outcome"]["exit_code"] == 3
    assert [alert["kind"] for alert in lab.carla.report("alerts")["alerts"]] == ["job_failed"]

    lab.cluster.stop("slurmctld")  # it works the factors out as it starts
    lab.cluster.start("slurmctld")
    await_equal_factors(lab)


def test_depth_oblivious_factors_match_sshare(lab):
    policy = lab.policy.read_text().replace("fair_tree", "depth_oblivious")
    # sshare cuts usage to whole numbers, so it is made large.
    lab.apply(policy.replace("  normal:\n", "  normal:\n    usage_factor: 1000\n"))
    lab.cluster.include()
    for person, cpus in ((lab.ana, 60), (lab.bruno, 17), (lab.hugo, 11), (lab.carla, 7)):
        person.submit(f"-c {cpus}", "sleep 2")
    await_equal_factors(lab, timeout=150)  # Slurm's are right from its second round, a minute each


def test_reasons_are_slurms_and_the_dashboard_cancels(lab):
    running = lab.hugo.start("-G1")
    shared_out = lab.ines.submit("-G1")
    after = lab.ana.submit(f"-d afterok:{running}")
    assert f"job {running}" in lab.ana.prose(f"fatia why {after}").lower()
    until(lambda: lab.ines.report(f"why {shared_out}")["job"]["reason"] == "AssocGrpGRES")
    said = lab.ines.prose(f"fatia why {shared_out}")
    assert "its account's limit on GPUs, which its members share" in said
    assert "Expected start" not in said
    assert not lab.ines.report(f"when {shared_out}")["forecast"]
    assert [each["kind"] for each in lab.ines.report(f"why {shared_out}")["blockers"]] == ["slurm"]

    lab.ana.start("-p debug -c 32")
    next_one = lab.bruno.submit("-p debug -c 32")
    until(lambda: lab.bruno.report(f"why {next_one}")["job"]["reason"] == "Resources")
    why = lab.bruno.report(f"why {next_one}")
    assert why["blockers"][0]["kind"] == "hardware"
    assert why["job"]["priority"] == int(lab.admin.run(f"squeue -h -j {next_one} -o %Q"))
    assert why["forecast"]["p50"] <= why["job"]["planned_start"] + 60

    gpus = [gpu for node in lab.ana.report("status")["nodes"] for gpu in node["gpus"]]
    assert [gpu["job"]["id"] for gpu in gpus if gpu["job"]] == [running]
    assert "Slurm's own commands" in lab.ana.refused(
        f"{lab.programs}/slurm-commands/sbatch --wrap true"
    )

    await_url(lab)
    assert visit(lab.ana).post(f"jobs/{running}/cancel").status == 403
    assert visit(lab.hugo).post(f"jobs/{running}/cancel").status == 200
    until(lambda: shared_out in lab.running())
    until(
        lambda: (
            [each["kind"] for each in lab.ana.report("alerts")["alerts"]] == ["dependency_failed"]
        )
    )

    lab.admin.run("scontrol update NodeName=gpu2 State=DRAIN Reason='a fan'")
    until(lambda: "root drained it" in lab.ana.prose("fatia status"))


def test_a_rename_keeps_reports_whole_and_says_what_slurm_loses(lab):
    lab.ana.submit("--wait", "sleep 1")
    await_agreement(lab, 1)
    held = lab.ana.submit("--hold", "sleep 1")
    policy = lab.policy.read_text().replace("vision", "cv")
    lab.write_policy(policy)
    assert "vision seems to be renamed to cv" in lab.admin.refused("fatia policy diff")

    policy = re.sub(r"(?m)^  cv: \{", "  cv: {formerly: vision, ", policy)
    assert "Slurm cannot rename account vision" in lab.apply(policy)
    lab.reload(policy)
    assert "does not get its fair-share usage" in lab.doctor("renames")["finding"]
    lab.ana.run(f"scontrol release {held}")
    await_agreement(lab, 2)
    lab.apply(policy, "--prune")
    lab.reload(policy)
    rows = lab.admin.report("report --by account")["rows"]
    assert [(row["account"], row["jobs"]) for row in rows] == [("cv", 2)]
    until(lambda: not lab.doctor("renames"))


def test_a_change_by_hand_is_reported_and_left(lab):
    assert lab.doctor("admin")["state"] == lab.doctor("drift")["state"] == "ok"
    policy = lab.policy.read_text().replace("  long:\n", "  long:\n    needs_grant: true\n")
    lab.reload(policy)
    lab.admin.run("fatia grant add bruno --qos long")

    def has_long():
        return "long" in lab.admin.run("sacctmgr -nP show assoc user=bruno format=qos")

    until(has_long)
    until(lambda: "+QOS long" in lab.admin.run("fatia audit"))
    assert lab.diff() == []

    lab.admin.run("sacctmgr -i modify user bruno set qos-=long; sacctmgr -i add account new")
    lab.crash_and_restart()
    until(lambda: lab.doctor("drift")["state"] == "fault")
    assert "user bruno in robotics: +QOS long" in lab.doctor("drift")["finding"]
    assert "account new" in lab.doctor("surplus")["finding"]
    lab.reload(policy)
    until(lambda: "slurm_drift" in lab.admin.run("fatia alerts --json"))
    assert not has_long()
    lab.apply(policy)
    assert has_long()

    lab.admin.run(
        "sacctmgr -i modify user fatia set adminlevel=none; fatia grant revoke bruno 2>&1"
    )
    until(lambda: lab.doctor("admin")["state"] == "fault")
    assert "adminlevel=admin" in lab.doctor("admin")["fix"]
    assert has_long()
    lab.admin.run("sacctmgr -i modify user fatia set adminlevel=admin")
    until(lambda: not has_long())


def test_no_outage_loses_or_doubles_a_job(lab):
    def wait_for(name):
        return f"until [ -e {name} ]; do sleep 0.1; done; sleep 1; exit 1"

    with (lab.cluster.folder / "slurm.conf").open("a") as conf:
        conf.write("MinJobAge=2\n")  # so that squeue soon forgets, and only sacct can tell
    lab.admin.run("scontrol reconfigure")
    jobs = [lab.ana.start("", wait_for(name)) for name in ("daemon", "dbd", "ctld")]
    until(lambda: lab.ana.report("status")["running"] == 3)

    lab.stop(signal.SIGKILL)
    lab.ana.write("daemon", "")
    lab.bruno.submit("--wait", "sleep 1")
    lab.restart()

    lab.cluster.stop("slurmdbd", signal.SIGKILL)
    lab.ana.write("dbd", "")
    until(lambda: "accounts do not answer" in lab.findings_named("slurm")[0][1])
    lab.stop(signal.SIGKILL)
    lab.bruno.submit("", "sleep 1")
    until(lambda: list(lab.queue()) == jobs[2:])
    lab.restart()
    lab.cluster.start("slurmdbd")

    lab.cluster.stop("slurmctld")
    lab.ana.write("ctld", "")
    assert "so this is" in until(lambda: lab.ana.attempt("fatia status").stderr)
    lab.crash_and_restart()
    stale = lab.ana.report("status 2>/dev/null")
    assert stale["running"] > 0
    assert stale["stale"]["as_of"] < stale["now"]
    assert len(stale["nodes"]) == 3
    lab.cluster.start("slurmctld")

    await_agreement(lab, 5)
    alerts = lab.ana.report("alerts")["alerts"]
    assert sorted(alert["job"] for alert in alerts) == [str(job) for job in jobs]


def test_a_requeued_job_has_two_runs(lab):
    job = lab.ana.start("-G1")
    until(lambda: lab.ana.report("status")["running"] == 1)
    lab.admin.run(f"scontrol requeue {job}")
    until(lambda: lab.ana.report(f"why {job}")["job"]["reason"] == "BeginTime")
    lab.admin.run(f"scontrol update JobId={job} StartTime=now")
    until(lambda: lab.ana.report("status")["running"] == 1)
    lab.cancel(job)
    await_agreement(lab, 2)
    until(lambda: len(lab.ana.report("alerts")["alerts"]) > 1)
    requeued, cancelled = lab.ana.report("alerts")["alerts"]
    assert requeued["kind"] == "job_requeued"
    assert "cancelled by root" in cancelled["message"]


def test_an_owner_is_told_of_preemption_and_of_a_lost_node(site):
    conf = LIVED_IN_CONF + "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
    lab = site.boot(conf=conf + "PartitionName=spare Nodes=cpu1 PriorityTier=1\n")
    lab.cluster.run("sacctmgr -i", LIVED_IN + "exit\n")
    lab.follow(lab.exported())
    lab.ana.start("-p spare -c 32")
    lab.ana.start("-w gpu2 --no-requeue")
    until(lambda: lab.ana.report("status")["running"] == 2)
    lab.bruno.submit("-p debug -c 32", "sleep 1")
    lab.admin.run("scontrol update NodeName=gpu2 State=DOWN Reason=smoke")
    await_agreement(lab, 3)
    kinds = sorted(alert["kind"] for alert in lab.ana.report("alerts")["alerts"])
    assert kinds == ["job_node_lost", "job_preempted"]


def test_the_dashboard_says_how_old_its_data_is(lab):
    link = await_url(lab).ana.run("fatia login").strip()
    lab.cluster.stop("slurmctld")
    browse(lab.url, "stale", link=link)
    lab.cluster.start("slurmctld")


def test_a_resized_job_goes_on(lab):
    job = lab.ana.start("-N2 -n2")
    until(lambda: lab.admin.run(f"squeue -h -j {job} -o %M") != "0:00\n")
    lab.ana.run(f"scontrol update JobId={job} NumNodes=1 2>&1")
    until(lambda: [run for run, *_ in in_report(lab)] == [str(job)] * 2)
    assert lab.ana.report(f"why {job}")["job"]["state"] == "RUNNING"
    lab.ana.run(f"scancel {job}")
    await_agreement(lab, 2)
    assert lab.ana.report("alerts")["alerts"] == []


def test_asking_for_a_job_that_is_not_there_does_not_hurry_slurm(site):
    lab = site.boot_lived_in()
    lab.start(lab.exported().replace("\nslurm:\n", "\nslurm:\n  interval: 1h\n"), flags="")
    assert lab.ana.report(f"why {lab.ana.submit('--hold')}")["job"]["reason"] == "JobHeldUser"
    lab.admin.run("sdiag --reset")
    for _ in range(10):
        assert "no job 999" in lab.ana.refused("fatia why 999")
    assert re.search(r"REQUEST_SHARE_INFO .* count:1 ", lab.admin.run("sdiag"))


def test_a_server_becomes_a_cluster_with_its_history_and_quotas(site):
    policy = LAB_POLICY.replace("carla: {", "carla: {quota: {gpu_hours: 10}, ")
    site.daemon_environment = {"FATIA_TEST_CLOCK_BEHIND": "86400"}
    lab = site.start(policy)
    job = lab.carla.start("-G1 --mem=4G -t 3:00:00")
    lab.advance(7200)
    lab.write_policy(f"{policy}\nengine: slurm")
    assert "takes a restart" in lab.admin.refused("fatia policy reload")
    lab.stop()
    assert "still wait or run" in lab.admin.refused(" ".join(lab.arguments))
    lab.write_policy(policy)
    lab.restart()
    lab.cancel(job)
    used = lab.carla.report("quota")["used_gpu_hours"]
    assert used == pytest.approx(2 * 34 / 32, abs=0.01)

    lab.boot()
    lab.bruno.submit("--wait", "sleep 1")  # before Fatia polls, and with the same id
    until(lambda: "bruno" in lab.cluster.run("sacct -aXn -o user"))  # before slurmctld restarts
    lab.apply(policy)
    lab.cluster.include()
    lab.stop()
    lab.daemon_environment = {}
    lab.follow(policy)
    minutes = lab.admin.run("sacctmgr -nP show qos quota-carla format=GrpTRESMins")
    assert minutes == f"billing={(10 - used) * 60 * 32:.0f}\n"
    until(lambda: [job for job, *_ in in_report(lab)] == ["1", "1"])
    assert lab.carla.report("quota")["used_gpu_hours"] == used
    assert lab.bruno.report("why 1")["job"]["user"] == "bruno"
    assert not [line for line in lab.findings_named("drift") if line[0] != "ok"]
