"""Arrays, dependencies, begin times, requeueing and edits."""

import re
import signal
import sqlite3
from contextlib import closing

import pytest
from lab import DAY, HOUR, MINUTE, REQUEUE_SELF, until

TWELVE_CORES = "version: 1\nnodes: {n: {cpus: 12, memory: 24G}}\n"
AWAIT_GO = (
    "until [ -e go$SLURM_ARRAY_TASK_ID ]; do sleep 0.01; done; exit $(cat go$SLURM_ARRAY_TASK_ID)"
)


def let_end(person, task="", status=0):
    person.run(f"echo {status} >next; mv next go{task}")


def test_a_throttle_holds_only_its_own_array(site):
    ana = site.start(TWELVE_CORES).ana
    narrow, wide = ana.submit("--array=1-10%2"), ana.submit("--array=1-10%10")
    assert len(site.running()) == 12
    assert site.queue("%r")[f"{narrow}_[3-10%2]"] == "JobArrayTaskLimit"
    assert "may run only 2 tasks at once" in ana.prose(f"fatia why {narrow}")

    ana.run(f"scancel {wide}; scontrol update JobId={narrow} ArrayTaskThrottle=5")
    until(lambda: site.running() == {f"{narrow}_{task}" for task in range(1, 6)})


def test_a_huge_array_is_one_record(site):
    ana = site.start(TWELVE_CORES).ana
    array = ana.submit("--array=0-99999%1")
    assert site.queue() == {f"{array}_0": "R", f"{array}_[1-99999%1]": "PD"}
    assert ana.report("status")["waiting"] == 99999
    ana.run(f"scancel {array}_[5-9,70000] {array}_12")
    site.stop(signal.SIGKILL)
    site.restart()
    assert f"{array}_[1-4,10-11,13-69999,70001-99999%1]" in site.queue()
    assert site.history(f"{array}_7", "jobid,state").startswith(f"{array}_7|CANCELLED")
    with closing(sqlite3.connect(site.state / "db/fatia.db")) as store:
        assert store.execute("SELECT count(*) FROM runs").fetchone()[0] < 10
    assert len(ana.run(f"squeue -h -r -j {array}_[1-20]").splitlines()) == 14


def test_every_task_runs_once(lab):
    array = lab.ana.submit("--wait --array=1-40%7", "echo $SLURM_ARRAY_TASK_ID >>ran")
    assert sorted(map(int, lab.ana.read("ran").split())) == list(range(1, 41))
    assert lab.history(array, "state").split() == ["COMPLETED"] * 40


def test_one_task_is_held_apart(site):
    ana = site.start(TWELVE_CORES).ana
    array = ana.submit("--hold --array=1-3")
    ana.run(f"scontrol release {array}_2")
    assert site.queue("%r") == {f"{array}_2": "None", f"{array}_[1,3]": "JobHeldUser"}


@pytest.mark.parametrize(("last", "released"), [(0, "afterok"), (1, "afternotok")])
def test_an_array_as_a_parent(lab, last, released):
    array = lab.ana.submit("--array=1-3%2", AWAIT_GO)
    children = {kind: lab.ana.submit(f"-d {kind}:{array}") for kind in ("afterok", "afternotok")}
    of_one_task = lab.ana.submit(f"-d afterok:{array}_1")
    let_end(lab.ana, 3)  # the task that has the array's id is not the last to end
    let_end(lab.ana, 1)
    lab.await_end(f"{array}_1")
    lab.await_end(f"{array}_3")
    assert lab.running() == {f"{array}_2", of_one_task}
    let_end(lab.ana, 2, last)
    lab.await_end(array)
    assert lab.running() == {children[released], of_one_task}


def test_aftercorr_pairs_tasks_whenever_they_end(lab):
    parent = lab.ana.submit("--array=1-4", AWAIT_GO)
    let_end(lab.ana, 1)
    let_end(lab.ana, 2, status=1)
    until(lambda: len(lab.running()) == 2)
    child = lab.ana.submit(f"--array=1-4 -d aftercorr:{parent}")
    lab.stop()
    let_end(lab.ana, 4)
    lab.restart()
    until(lambda: lab.running() == {f"{parent}_3", f"{child}_1", f"{child}_4"})
    reasons = lab.queue("%r")
    assert (reasons[f"{child}_2"], reasons[f"{child}_3"]) == (
        "DependencyNeverSatisfied",
        "Dependency",
    )
    assert f"job {parent}_2 " in lab.ana.prose(f"fatia why {child}_2")


def test_a_parent_that_failed_days_ago_is_named(lab):
    fine, failed = lab.ana.submit("-W", "true"), lab.ana.submit("-J prepare", "false")
    lab.await_end(failed)
    lab.advance(3 * DAY)
    lab.stop()
    lab.restart()
    child = lab.ana.submit(f"-d afterok:{fine}:{failed}")
    assert lab.queue("%r %E")[child] == f"DependencyNeverSatisfied afterok:{failed}(failed)"
    said = lab.ana.prose(f"fatia why {child}")
    assert f"job {failed} (prepare) with afterok, and that ended as FAILED" in said

    lab.ana.run(re.search(r"'(scontrol update .*?)'", said)[1])
    assert lab.running() == {child}


def test_a_doomed_chain_is_cancelled_on_request(lab):
    last = first = lab.ana.submit("--hold")
    for _ in range(3):
        last = lab.ana.submit(f"-d afterok:{last} --kill-on-invalid-dep=yes")
    lab.cancel(first)
    assert lab.queue() == {}
    assert "can never be met" in lab.ana.prose(f"fatia why {last}")


def test_why_follows_a_dead_chain(lab):
    chain = [lab.ana.submit("--hold")]
    for _ in range(3):
        chain.append(lab.ana.submit(f"-d afterok:{chain[-1]}"))
    lab.cancel(chain[0])
    assert f"job {chain[1]} can never be met" in lab.ana.prose(f"fatia why {chain[-1]}")


def test_a_job_cannot_wait_for_itself(lab):
    first = lab.ana.submit("--hold")
    second = lab.ana.submit(f"-d afterany:{first}")
    assert "wait for itself" in lab.ana.refused(
        f"scontrol update job={first} Dependency=after:{second}"
    )


def test_singletons_run_in_turn(lab):
    jobs = lab.ana.submit("-J one -d singleton", count=3)
    other = lab.ana.submit("-J two -d singleton")
    assert lab.running() == {jobs[0], other}
    lab.cancel(jobs[1])
    assert lab.running() == {jobs[0], other}
    lab.cancel(jobs[0])
    assert lab.running() == {jobs[2], other}


def test_times_change_eligibility(lab):
    parent = lab.ana.submit()
    later, delayed = lab.ana.submit("--begin=now+2hours"), lab.ana.submit(f"-d after:{parent}+30")
    hurried = lab.ana.submit("--hold -t 10 --deadline=now+20minutes")
    assert lab.queue("%r")[later] == "BeginTime"
    lab.advance(31 * MINUTE)
    until(lambda: lab.running() == {parent, delayed})
    assert lab.history(hurried, "state") == "DEADLINE"
    lab.stop()
    lab.restart()
    lab.advance(90 * MINUTE)
    until(lambda: later in lab.running())


def test_requeue_keeps_the_id_and_the_log(lab):
    script = (
        "echo run ${SLURM_RESTART_COUNT-first}; "
        f'[ "$SLURM_RESTART_COUNT" ] || {{ {REQUEUE_SELF}; sleep 1000; }}'
    )
    job = lab.ana.submit("--wait -J again", script)
    first, note, second = [
        line for line in lab.ana.read(f"slurm-{job}.out").splitlines() if line != "Terminated"
    ]
    assert (first, second) == ("run first", "run 1")
    assert "DUE TO JOB REQUEUE" in note
    assert lab.history(job) == "COMPLETED|0:0"
    assert lab.ana.run(f"sacct -nXPD -j {job} -o state").split() == ["REQUEUED", "COMPLETED"]


def test_who_can_be_requeued(lab):
    assert "--no-requeue" in lab.ana.refused(f"scontrol requeue {lab.ana.submit('--no-requeue')}")
    assert "pending" in lab.ana.refused(f"scontrol requeue {lab.ana.submit('--hold')}")
    job, old = lab.ana.submit("-W", "echo x >>runs"), lab.ana.submit("-W", "true")
    lab.ana.run(f"scontrol requeuehold {job}")
    assert lab.queue("%r")[job] == "JobHeldUser"
    lab.advance(HOUR)
    assert "submit it again" in lab.ana.refused(f"scontrol requeue {old}")
    lab.ana.refused(f"scontrol write batch_script {old} -")
    lab.ana.run(f"scontrol release {job}")
    lab.await_end(job)
    assert lab.ana.read("runs") == "x\nx\n"


@pytest.mark.parametrize(("reach", "expected"), [("", "step"), ("B:", "shell")])
def test_the_warning_signal_comes_before_the_limit(lab, reach, expected):
    lab.ana.write(
        "step.sh", "trap 'echo step >>got' USR1; echo $$ >ready; while :; do sleep 0.01; done"
    )
    lab.ana.submit(
        f"-t 10 --signal={reach}USR1@90",
        "trap 'echo shell >>got' USR1; srun sh step.sh & wait; wait",
    )
    lab.ana.await_line("ready")
    lab.advance(8 * MINUTE)
    assert lab.running()
    assert not (lab.ana.home / "got").exists()
    lab.advance(31)
    assert lab.ana.await_line("got") == expected


@pytest.mark.parametrize(
    ("flag", "expected"), [("", {"step"}), ("-b", {"shell"}), ("-f", {"shell", "step"})]
)
def test_scancel_signals(lab, flag, expected):
    lab.ana.write(
        "step.sh", "trap 'echo step >>got' USR2; echo $$ >ready; while :; do sleep 0.01; done"
    )
    job = lab.ana.submit("", "trap 'echo shell >>got' USR2; srun sh step.sh & wait; wait")
    lab.ana.await_line("ready")
    lab.ana.run(f"scancel {job} {flag} --signal USR2")
    until(lambda: set(lab.ana.await_line("got").split()) == expected)
    assert lab.running() == {job}


def test_an_enlarged_job_starts_ageing_again(site):
    ana = site.start(TWELVE_CORES).ana
    ana.submit("-c 12")
    job = ana.submit("-c 4 -t 60")
    site.advance(DAY)

    def age():
        return ana.report(f"why {job}")["priority"]["factors"]["age"]

    ana.run(f"scontrol update JobId={job} TimeLimit=30 CPUsPerTask=2 JobName=small")
    assert age() > 0.1
    ana.run(f"scontrol update JobId={job} NumCPUs=3")
    assert age() < 0.001
    assert site.queue("%C %l %j")[job] == "3 30:00 small"
    assert "13" in ana.refused(f"scontrol update JobId={job} NumCPUs=13")
    assert "did you mean" in ana.refused(f"scontrol update JobId={job} TimeLimt=3")


def test_only_an_admin_extends_a_running_job(lab):
    job = lab.ana.start("-t 10")
    lab.bruno.refused(f"scontrol update JobId={job} TimeLimit=5")
    lab.ana.refused(f"scontrol update JobId={job} TimeLimit=20")
    lab.gil.run(f"scontrol update JobId={job} TimeLimit+=10")
    assert lab.queue("%l")[job] == "20:00"
    lab.advance(15 * MINUTE)
    assert lab.running() == {job}
    lab.ana.run(f"scontrol update JobId={job} TimeLimit=12")
    assert lab.await_end(job, "state") == "TIMEOUT"


def test_a_drain_survives_a_restart(lab):
    running = lab.ana.submit()
    assert "reason" in lab.admin.refused("scontrol update NodeName=gpu1 State=DRAIN")
    lab.admin.run("scontrol update NodeName=gpu1 State=DRAIN Reason='new fan'")
    lab.stop(signal.SIGKILL)
    lab.restart()
    job = lab.ana.submit()
    assert lab.running() == {running}
    assert lab.ana.run("sinfo -h -p l40s -o '%T %E'") == "draining new fan\n"
    assert "new fan" in lab.ana.prose(f"fatia why {job}")
    lab.admin.run(
        "scontrol update NodeName=gpu1 State=RESUME; scontrol update Partition=debug State=DOWN"
    )
    assert lab.running() == {running, job}
    shut_out = lab.ana.submit("-p debug")
    assert lab.queue("%r")[shut_out] == "PartitionDown"


def test_only_an_admin_drains(lab):
    assert "admins" in lab.bruno.refused("scontrol update NodeName=gpu1 State=DRAIN Reason=mine")


def test_cancelling_both_arrays_of_a_pair_leaves_no_task(lab):
    parent = lab.ana.submit("--hold -a 1-5")
    child = lab.ana.submit(f"-a 1-10 -d aftercorr:{parent}")
    lab.ana.run("scancel --me")
    assert lab.queue() == {}
    lab.ana.run(f"scontrol requeuehold {parent}_3")
    assert list(lab.queue()) == [f"{parent}_3"]
    assert lab.history(parent, "jobid").split() == [f"{parent}_[1-2,4-5]", f"{parent}_3"]
    assert lab.history(child, "jobid") == f"{child}_[1-10]"


def test_aftercorr_on_two_arrays(lab):
    parents = [lab.ana.submit("--hold -a 1-3", "true") for _ in range(2)]
    child = lab.ana.submit(f"-a 1-3 -d aftercorr:{parents[0]}:{parents[1]}")
    lab.ana.run(f"scontrol release {parents[0]}_[1-2]")
    lab.await_end(f"{parents[0]}_1")
    lab.await_end(f"{parents[0]}_2")
    lab.ana.run(f"scontrol release {parents[1]}_[2-3]")
    lab.await_end(f"{parents[1]}_2")
    lab.await_end(f"{parents[1]}_3")
    assert lab.running() == {f"{child}_2"}


def test_a_store_that_cannot_be_written_loses_no_task_and_hides_no_job(lab):
    ending = lab.ana.start("", AWAIT_GO)
    array = lab.ana.submit("--begin=now+60 -a 1-5")
    with closing(sqlite3.connect(lab.state / "db/fatia.db")) as lock:
        lock.execute("BEGIN IMMEDIATE")
        let_end(lab.ana)
        until(lambda: "cannot write" in lab.log.read_text())
        lab.advance(2 * MINUTE)
        assert lab.queue() == {ending: "R", f"{array}_[1-5]": "PD"}
    until(lambda: lab.running() == {f"{array}_{task}" for task in range(1, 6)})
    assert lab.history(ending) == "COMPLETED|0:0"


def test_a_hold_does_not_hide_that_a_dependency_is_past_meeting(lab):
    parent = lab.ana.submit("--hold")
    child = lab.ana.submit(f"--hold -d afterok:{parent}")
    lab.cancel(parent)
    assert "So it will never start" in lab.ana.prose(f"fatia why {child}")
