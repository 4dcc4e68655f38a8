"""Forecasts from a live daemon, on a machine whose one GPU everybody wants."""

import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from lab import HOUR, MINUTE, read_until, until

POLICY = """\
version: 1
timezone: UTC
nodes:
  box: {cpus: 8, memory: 64G, gpus: %d}
priority: {promise_after: 10h}
"""


@pytest.fixture
def lab(site):
    return site.start(POLICY % 1).go_to("2040-03-05 09:00", "UTC")


def waits(person, what):
    """The forecast of a job or a request, in minutes from now."""
    report = person.report(f"when {what}")
    return [(report["forecast"][key] - report["now"]) / MINUTE for key in ("p10", "p50", "p90")]


def run_for(lab, job, seconds):
    lab.ana.pid_of(job)
    lab.advance(seconds)
    lab.cancel(job)


def queue_up(lab, options):
    return lab.ana.submit(options, "echo $$ >$SLURM_JOB_ID.pid; exec sleep 1000")


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%FT%T")


def test_the_first_day_has_a_range_within_the_limits(lab):
    running = lab.ana.start("-G1 -t 4:00:00")
    job = lab.ana.submit("-G1 -t 60 -J next")
    early, likely, late = waits(lab.ana, job)
    assert 0 < early < 30 < likely < 180 < late <= 240
    assert re.fullmatch(
        rf"Job {job} \(next\) is waiting\. Expected start: 1\d:\d\d "
        r"\(80% chance between 09:\d\d and 1[23]:\d\d\)\.",
        lab.ana.prose(f"fatia when {job}"),
    )
    assert "started at 09:00" in lab.ana.prose(f"fatia when {running}")
    lab.cancel(job)
    assert "will never start: it ended as CANCELLED" in lab.ana.prose(f"fatia when {job}")
    assert "there is no job 99" in lab.ana.refused("fatia when 99")


def test_every_command_gives_the_same_forecast(lab):
    lab.ana.start("-G1 -t 4:00:00")
    request = "-G1 -t 60 --wrap true"
    draft = lab.ana.report(f"when {request}")["forecast"]["p50"]
    said = re.search(r"to start at (\S+) ", lab.ana.refused(f"sbatch --test-only {request}", 0))
    assert datetime.fromisoformat(said[1] + "Z").timestamp() == pytest.approx(draft, abs=20)
    assert re.search(r"Expected start: \d", lab.ana.prose(f"fatia cost {request}"))

    srun = lab.ana.begin("srun -G1 -t 60 true")
    heard = read_until(srun.stdout.fileno(), "says more")
    job = max(lab.queue())
    likely = lab.ana.report(f"when {job}")["forecast"]["p50"]
    assert likely == pytest.approx(draft, abs=20)
    words = re.search(r"Expected start: \d.*", lab.ana.prose(f"fatia when {job}"))[0]
    assert words in heard
    assert words in lab.ana.prose(f"fatia why {job}")
    assert stamp(likely) in lab.ana.run("squeue --start")
    assert f"StartTime={stamp(likely)}" in lab.ana.run(f"scontrol show job {job}")
    lab.cancel(job)
    srun.communicate()


def test_run_times_come_from_the_users_history_even_after_a_restart(lab):
    for _ in range(4):
        run_for(lab, queue_up(lab, "-G1 -t 10:00:00"), 30 * MINUTE)
    lab.crash_and_restart()
    lab.ana.pid_of(queue_up(lab, "-G1 -t 10:00:00"))
    first, second = lab.ana.submit("-G1 -t 10:00:00", count=2)
    assert waits(lab.ana, first) == pytest.approx([30] * 3, abs=1)
    assert waits(lab.ana, second) == pytest.approx([60] * 3, abs=1)
    lab.advance(20 * MINUTE)
    assert waits(lab.ana, first)[1] == pytest.approx(10, abs=1)
    lab.advance(20 * MINUTE)  # it has run longer than usual
    assert waits(lab.ana, first)[1] > HOUR / MINUTE


def test_an_imported_log_gives_usual_run_times(lab):
    lab.ana.start("-G1 -t 10:00:00")
    assert waits(lab.ana, "-G1")[1] > 120
    row = f"|{lab.ana.name}|2040-03-0N T09:00|2040-03-0N T09:00|2040-03-0N T09:45|10:00:00|cpu=1"
    rows = [f"{day}{row.replace('0N ', f'0{day}')}" for day in range(1, 5)]
    lab.admin.write("log", "\n".join(["JobID|User|Submit|Start|End|Timelimit|AllocTRES", *rows]))
    lab.admin.run("fatia import log")
    assert waits(lab.ana, "-G1")[1] == pytest.approx(45, abs=1)


def test_the_policy_orders_the_forecast(lab):
    lab.ana.start("-G1 -t 2:00:00")
    lab.advance(HOUR)
    heavy = lab.ana.submit("-G1 -t 5:00:00")
    light = lab.bruno.submit("-G1 -t 5:00:00")
    assert waits(lab.ana, light)[1] < 60 < waits(lab.ana, heavy)[1]
    lab.reload(POLICY.replace("promise_after: 10h", "order: fifo") % 1)
    assert waits(lab.ana, heavy)[1] < 60 < waits(lab.ana, light)[1]


def test_begin_times_dependencies_and_arrays_are_simulated(lab):
    for _ in range(4):
        run_for(lab, queue_up(lab, "-t 10:00:00"), 10 * MINUTE)
    parent = lab.ana.start("-t 10:00:00")
    array = lab.ana.submit(f"-t 10:00:00 -a 1-6%2 -d afterok:{parent}")
    expected = {
        "-b now+90minutes": 90,
        f"-d afterok:{parent}": 10,
        f"-d after:{parent}+25": 25,
        f"-d after:{array}": 10,
        f"-d afterany:{array}": 40,
        f"-d 'afterany:{array}?afterany:{parent}'": 10,
        "-d singleton -J wrap": 40,
    }
    for options, minutes in expected.items():
        assert waits(lab.ana, options)[1] == pytest.approx(minutes, abs=1), options
    assert waits(lab.ana, array)[1] == pytest.approx(10, abs=1)
    assert f"The next task of {array}_[1-6%2]" in lab.ana.prose(f"fatia when {array}")


def test_each_task_has_its_own_start_and_can_be_waited_for(lab):
    for _ in range(8):
        run_for(lab, queue_up(lab, "-G1 -t 10:00:00"), 10 * MINUTE)
    lab.ana.start("-G1 -t 10:00:00")
    array = lab.ana.submit("-G1 -t 10:00:00 -a 1-9:2,20")
    expected = {
        f"{array}_1": 10,
        f"{array}_7": 40,
        f"{array}_20": 60,
        f"-d afterok:{array}_1": 20,
        f"-d after:{array}_9": 50,
        f"-a 3-5 -d aftercorr:{array}": 30,
    }
    for what, minutes in expected.items():
        assert waits(lab.ana, what)[1] == pytest.approx(minutes, abs=1), what
    assert "it starts by" in lab.ana.prose(f"fatia why {array}_1")
    assert "it starts by" not in lab.ana.prose(f"fatia why {array}_7")
    starts = lab.ana.run("squeue --start -r -h -o %S").split()
    assert len(set(starts)) == 6
    assert starts[3] == stamp(lab.ana.report(f"when {array}_7")["forecast"]["p50"])


def test_a_singleton_waits_for_all_its_namesakes(lab):
    lab.ana.start("-J x -t 20:00:00")
    lab.ana.start("-J x -t 2")
    first = lab.ana.submit("-J x -t 20:00:00 -d singleton")
    assert 60 < waits(lab.ana, first)[1] < waits(lab.ana, "-J x -d singleton")[1]


def test_a_false_start_does_not_count_as_a_usual_run_time(lab):
    run_for(lab, queue_up(lab, "-G1 -t 10:00:00"), 3)
    lab.ana.pid_of(queue_up(lab, "-G1 -t 10:00:00"))
    assert waits(lab.ana, lab.ana.submit("-G1 -t 60"))[1] > 60


def test_a_deadline_and_a_mistaken_id_are_named(lab):
    lab.ana.start("-G1 -t 10:00:00")
    assert "it must start by 09:50" in lab.ana.prose("fatia when -G1 -t 10 --deadline 10:00")
    assert "--begin is too far in the future" in lab.ana.prose("fatia when -b 2199-01-01")
    for words in ("1 2", "1,2", "0"):
        assert "give one job's id" in lab.ana.refused(f"fatia when {words}", 2)


def test_maintenance_is_waited_out(lab):
    lab.admin.run("fatia admin maintenance --start 10:00 --duration 2h")
    job = lab.ana.submit("-t 3:00:00")
    assert lab.ana.prose(f"fatia when {job}").endswith("Expected start: 12:00.")
    assert "Ask for --time=00:59:00. Expected start: now." in lab.ana.prose("fatia when -t 3:00:00")


def test_a_job_that_needs_a_person_gets_no_time(lab):
    held = lab.ana.submit("--hold")
    child = lab.ana.submit(f"-d afterok:{held}")
    failed = lab.ana.submit("", "false")
    lab.await_end(failed)
    doomed = lab.ana.submit(f"-d afterok:{failed}")
    heir = lab.ana.submit(f"-d afterok:{doomed}")
    answers = {
        held: f"no start time while it is held. - It is held; 'scontrol release {held}'",
        child: "Its start cannot be forecast",
        doomed: "can never start",
        heir: "can never start",
        "--hold": "It would be held until you release it",
        f"-d afterok:{failed}": "Its dependency can never be met",
    }
    for what, words in answers.items():
        assert words in lab.ana.prose(f"fatia when {what}")
        assert lab.ana.report(f"when {what}")["forecast"] is None
    assert lab.ana.run("squeue --start -h -o %S").split() == ["N/A"] * 4

    lab.admin.run("scontrol update NodeName=box State=DRAIN Reason=fans")
    assert "fans" in lab.ana.prose(f"fatia when {lab.ana.submit()}")
    assert "The machine is drained" in lab.ana.prose("fatia when -G1")
    assert "GPU" in lab.ana.refused("fatia when -G9")


def test_a_promise_is_told_and_bounds_the_range(lab):
    lab.ana.start("-G1 -t 20:00:00")
    job = lab.ana.submit("-G1 -t 60")
    lab.advance(11 * HOUR)
    report = lab.ana.report(f"when {job}")
    assert report["now"] < report["forecast"]["p90"] <= report["promise"]["start"]
    assert "It is promised a start by Tue 05:00" in lab.ana.prose(f"fatia when {job}")


def test_a_smaller_or_shorter_request_is_suggested_only_if_it_helps(site):
    lab = site.start(POLICY % 4)
    assert "Expected start: now." in lab.ana.prose("fatia when -G4")
    lab.ana.start("-G3 -t 3:00:00")
    advice = lab.ana.prose("fatia when -G4 -t 8:00:00")
    assert advice.endswith("would start much sooner: - Ask for --gpus=1. Expected start: now.")

    lab.ana.submit("-G4 -t 8:00:00")
    lab.ana.write("train.sh", "#!/bin/sh\n#SBATCH --gres=gpu:1 -t 8:00:00\n")
    advice = lab.ana.prose("fatia when train.sh")
    limit = re.search(
        r"Ask for (--time=02:5\d:00|--time=03:00:00)\. Expected start: now\.$", advice
    )[1]
    assert "sooner" not in lab.ana.prose("fatia when -G2 -t 1 --exclusive")
    assert lab.ana.report(f"when -G1 {limit}")["sooner"] == []


def test_the_record_compares_each_first_forecast_with_the_start(lab):
    assert "no record" in lab.ana.prose("fatia forecast --accuracy")
    running = queue_up(lab, "-G1 -t 100")
    told = {}
    for minutes in (40, 99, 1):
        waiting = queue_up(lab, "-G1 -t 100")
        told[minutes] = waits(lab.ana, waiting)
        run_for(lab, running, minutes * MINUTE)
        running = waiting
    for change in ("scancel", "scontrol hold"):
        job = lab.ana.submit("-G1 -t 100")
        waits(lab.ana, job)
        lab.ana.run(f"{change} {job}")

    lab.crash_and_restart()
    record = lab.ana.report("forecast --accuracy")
    hits = sum(early <= minutes <= late for minutes, (early, _, late) in told.items())
    error = sum(abs(minutes - likely) for minutes, (_, likely, _) in told.items())
    assert 0 < hits < 3
    assert record["hit_rate"] == pytest.approx(hits / 3)
    assert record["mae_s"] == pytest.approx(error * MINUTE / 3, abs=15)
    counts = ("jobs", "started_at_once", "not_started", "held_or_changed")
    assert [record[key] for key in counts] == [3, 1, 1, 1]
    assert f"{100 * hits / 3:.1f}% started within" in lab.ana.prose("fatia forecast --accuracy")


def stored_forecasts(lab):
    with closing(sqlite3.connect(f"file:{lab.state}/db/fatia.db?mode=ro", uri=True)) as store:
        return store.execute("SELECT subject_id FROM forecasts").fetchall()


def test_a_forecast_is_stored_although_nobody_asks(lab):
    lab.ana.start("-G1 -t 60")
    array = lab.ana.submit("-G1 -t 60 -a 3-5")
    until(lambda: stored_forecasts(lab) == [(array,)])
    lab.advance(HOUR + MINUTE)
    until(lambda: f"{array}_3" in lab.running())
    assert lab.ana.report("forecast --accuracy")["jobs"] == 1


def test_it_learns_that_later_jobs_go_first_and_remembers_it(lab):
    """No simulation knows of the job that always comes next, and takes as long again."""
    running = queue_up(lab, "-G1 -t 100")
    for _ in range(40):
        modest = queue_up(lab, "-G1 -t 100 --nice=100000")
        before = waits(lab.ana, modest)
        pushy = queue_up(lab, "-G1 -t 100")
        run_for(lab, running, 10 * MINUTE)
        run_for(lab, pushy, 10 * MINUTE)
        running = modest
    assert before[2] > 11.5  # half the lessons say 10 minutes, so the median may go either way
    lab.crash_and_restart()
    assert 11.5 < waits(lab.ana, "-G1 -t 100 --nice=100000")[2] < 20


def test_a_long_queue_is_answered_without_waiting_for_a_round(lab):
    lab.ana.start("-G1 -t 60")
    lab.ana.submit("-G1 -t 60 -a 1-10000")
    last = lab.ana.submit("-G1 -t 1")
    assert waits(lab.ana, last)[1] > 2000 * 60
    until(lambda: not lab.ana.report(f"when {last}")["forecast"]["first_guess"])
    assert 3000 * 60 < waits(lab.ana, last)[1] < 6000 * 60


def test_a_queue_too_long_to_simulate_still_respects_eligibility_and_capacity(lab):
    day = 24 * 60
    lab.admin.run("fatia admin maintenance --start 2040-06-01T09:00 --duration 10d")
    lab.ana.start("-G1 -t 80-0")
    lab.ana.submit("-t 1 -a 1-100000%2", "exec sleep 1000")
    held = lab.ana.submit("--hold")
    parent = lab.ana.submit("-t 1 -b now+70days")
    assert lab.ana.report(f"when -d afterok:{held}")["forecast"] is None
    assert 70 * day - 1 <= waits(lab.ana, f"-t 1 -d afterok:{parent}")[0] < 71 * day
    assert waits(lab.ana, "-G1 -t 1")[2] > 50 * day
    assert waits(lab.ana, "-t 100-0")[1] == pytest.approx(98 * day, abs=60)


def test_a_stale_forecast_is_not_shown_as_fresh(lab):
    lab.ana.start("-G1 -t 100:00:00")
    lab.admin.run("scontrol update NodeName=box State=DRAIN Reason=fans")
    array = lab.ana.submit("-G1 -t 60 -a 1-300")
    assert lab.ana.report("when -G1")["forecast"] is None
    lab.admin.run("scontrol update NodeName=box State=RESUME")
    assert waits(lab.ana, array)[1] > 60
