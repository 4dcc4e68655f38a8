"""Setting the date, unlike the passing of time, ends no job and changes nobody's usage."""

import signal

import pytest
from lab import ANA, DAY, HOUR, LAB_POLICY, MINUTE, until
from mishaps import step_clock

YEARS = 3650 * DAY
POLICY = LAB_POLICY.replace("{account: vision}", "{account: vision, quota: {gpu_hours: 100}}")
GPU_JOB = "-G1 --mem=4G"  # 34 points an hour


def usage(lab):
    return lab.share(ANA)["usage_hours"]


def run_for_an_hour(lab):
    job = lab.ana.start(GPU_JOB)
    lab.advance(HOUR)
    lab.cancel(job)


@pytest.mark.parametrize(
    ("step", "is_seen"),
    [(YEARS, True), (-YEARS, True), (3 * HOUR, False), (-YEARS, False), (-10 * MINUTE, True)],
)
def test_a_step_kills_no_job_and_changes_no_charge(site, step, is_seen):
    lab = site.start(POLICY)
    run_for_an_hour(lab)
    job = lab.ana.start(f"{GPU_JOB} -t 2:00:00")
    waiter = lab.ana.submit("-G2", "true")
    lab.advance(HOUR)
    before = usage(lab), lab.ana.report(f"why {waiter}")["priority"]["factors"]["age"]

    if not is_seen:
        lab.stop(signal.SIGKILL)
    step_clock(lab, step)
    if not is_seen:
        lab.restart()
    until(lambda: "the clock was set" in lab.log.read_text())
    assert lab.queue() == {job: "R", waiter: "PD"}
    after = usage(lab), lab.ana.report(f"why {waiter}")["priority"]["factors"]["age"]
    assert after == pytest.approx(before, rel=0.01)
    assert int(lab.history(job, "elapsedraw")) == pytest.approx(HOUR, abs=MINUTE)

    lab.advance(HOUR)
    assert lab.await_end(job, "state") == "TIMEOUT"
    assert lab.await_end(waiter) == "COMPLETED|0:0"
    listing = lab.ana.run(f"SLURM_TIME_FORMAT=%s sacct -nP -j {job} -o submit,start,end")
    whole, batch = ([int(time) for time in line.split("|")] for line in listing.split())
    assert batch[1:] == pytest.approx(whole[1:], abs=MINUTE)
    assert 0 <= whole[1] - whole[0] < MINUTE
    assert whole[2] - whole[1] == pytest.approx(2 * HOUR, abs=MINUTE)
    assert usage(lab) == pytest.approx(3 * 34, rel=0.02)
    assert lab.ana.report("quota")["used_gpu_hours"] == pytest.approx(3 * 34 / 32, rel=0.02)

    lab.advance(7 * DAY)
    assert usage(lab) == pytest.approx(3 * 34 / 2, rel=0.02)


@pytest.mark.parametrize("step", [YEARS, -YEARS])
def test_use_under_a_wrong_date_counts_once_that_is_put_right(lab, step):
    run_for_an_hour(lab)
    step_clock(lab, step)
    run_for_an_hour(lab)
    step_clock(lab, -step)
    run_for_an_hour(lab)
    lab.crash_and_restart()
    assert usage(lab) == pytest.approx(3 * 34, rel=0.02)


def test_what_was_asked_for_by_date_follows_the_date(lab):
    job = lab.ana.submit("--begin now+2hours", "true")
    step_clock(lab, HOUR)
    assert lab.queue("%r") == {job: "BeginTime"}
    step_clock(lab, HOUR + MINUTE)
    assert lab.await_end(job) == "COMPLETED|0:0"


def test_a_script_is_not_kept_for_the_years_that_the_clock_went_back(lab):
    job = lab.ana.submit("--wait", "true")
    step_clock(lab, -YEARS)
    until(lambda: "the clock was set" in lab.log.read_text())
    lab.advance(10 * MINUTE)
    assert "no longer kept" in lab.ana.refused(f"scontrol requeue {job}")
