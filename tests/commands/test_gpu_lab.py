"""The site of examples/lab.yaml: grants, quotas, and their audit trail."""

import csv
import io

import pytest
from lab import DAY, HOUR, example

POLICY = example("lab")
ZONE = "America/Sao_Paulo"
ONE_GPU = "-G1 --mem=4G"
RATE = (32 + 1 + 1) / 32  # its GPU-hours an hour


@pytest.fixture
def lab(site):
    return site.go_to("2040-03-01 10:00", ZONE).start(POLICY)


def balance(person):
    quota = person.report("quota")
    values = [quota[f"{part}_gpu_hours"] for part in ("limit", "used", "held")]
    return pytest.approx(values, abs=0.02)


def test_a_term_at_the_gpu_lab(lab):
    ana, gil, hugo = lab.ana, lab.gil, lab.hugo

    # Ana needs a week for one job.
    assert "fatia grant request --qos long" in ana.refused("sbatch -q long --wrap true")
    ana.run("fatia grant request --qos long --reason 'a week of training'")
    lab.carla.run("fatia grant request --qos long --reason 'just in case'")
    assert "only an admin" in ana.refused("fatia grant add ana --qos long")
    lab.crash_and_restart()
    assert "a week of training" in gil.run("fatia grant list")
    gil.run("fatia grant add ana --qos long --until 2040-03-03")
    gil.run("fatia grant deny carla --reason 'two days will do'")
    assert "two days will do" in lab.carla.run("fatia grant list")
    assert "needs a grant" in lab.carla.refused("sbatch -q long --wrap true")
    assert "interactive,long,normal" in ana.run("sacctmgr -nP show user ana withassoc format=qos")
    week, second = ana.start("-q long -G1 -t 7-0"), ana.submit("-q long -G1 -t 7-0")

    # Hugo has 50 GPU-hours for the course. A job holds its whole limit, so the second must wait.
    assert "at most --time=1-23:03:00" in hugo.refused(f"sbatch {ONE_GPU} -t 2-0 --wrap true")
    first = hugo.start(f"{ONE_GPU} -t 30:00:00")
    waiting = hugo.submit(f"{ONE_GPU} -t 30:00:00", "echo $$ >$SLURM_JOB_ID.pid; sleep 1000")
    assert lab.queue("%r")[waiting] == "QOSGrpBillingMinutes"
    assert "give back what they do not use" in hugo.prose(f"fatia why {waiting}")
    assert balance(hugo) == [50, 0, 30 * RATE]
    lab.advance(10 * HOUR)
    lab.crash_and_restart()
    lab.cancel(first)
    hugo.pid_of(waiting)
    assert balance(hugo) == [50, 10 * RATE, 30 * RATE]

    # It runs to its limit, which is all that it is charged, and the use never decays.
    lab.advance(31 * HOUR)
    assert lab.await_end(waiting, "state") == "TIMEOUT"
    assert balance(hugo) == [50, 40 * RATE, 0]
    assert balance(lab.ines) == [50, 0, 0]

    # The grant ends with its day: Ana's job finishes, and her next one does not start.
    lab.go_to("2040-03-04 00:00", ZONE)
    assert "no longer has" in ana.refused("sbatch -q long --wrap true")
    assert lab.queue("%t %r") == {week: "R None", second: "PD InvalidQOS"}
    lab.cancel(week)
    assert lab.running() == set()
    gil.run("fatia grant add ana --qos long")
    gil.run("fatia grant revoke ana --reason 'the paper is in'")
    assert lab.running() == {second}
    assert "revoked" in ana.run("fatia whoami")
    lab.cancel(second)

    lab.advance(100 * DAY)
    lab.crash_and_restart()
    assert "7.50 of 50 GPU-hours left" in hugo.refused(f"sbatch {ONE_GPU} -t 8:00:00 --wrap true")
    assert "only an admin" in hugo.refused("fatia quota add hugo --gpu-hours 10")
    gil.run("fatia quota add hugo --gpu-hours 10 --reason 'final project'")
    hugo.start(f"{ONE_GPU} -t 8:00:00")
    assert balance(hugo) == [60, 40 * RATE, 8 * RATE]

    entries = [e for e in gil.report("audit")["entries"] if e["actor"] in ("ana", "carla", "gil")]
    assert [(e["actor"], e["action"], e["subject"], e["reason"]) for e in entries] == [
        ("ana", "grant request", "user ana", "a week of training"),
        ("carla", "grant request", "user carla", "just in case"),
        ("gil", "grant add", "user ana", None),
        ("gil", "grant deny", "user carla", "two days will do"),
        ("gil", "grant add", "user ana", None),
        ("gil", "grant revoke", "user ana", "the paper is in"),
        ("gil", "quota add", "user hugo", "final project"),
    ]


def test_an_array_starts_only_the_tasks_that_the_quota_covers(lab):
    lab.ines.submit("-a 1-9 -c 8 --mem=32G -t 40:00:00")  # 20 GPU-hours each, without a GPU
    assert len(lab.running()) == 2
    assert balance(lab.ines) == [50, 0, 40]


def test_changing_a_limit_neither_dodges_nor_overdraws_the_quota(lab):
    hugo = lab.hugo
    job = hugo.start(f"{ONE_GPU} -t 40:00:00")
    held = hugo.submit(f"{ONE_GPU} -t 60 --hold")
    assert "GPU-hours left" in hugo.refused(f"scontrol update JobId={held} TimeLimit=2-0")
    assert "fatia quota add" in lab.gil.refused(f"scontrol update JobId={job} TimeLimit=2-0")
    lab.advance(20 * HOUR)
    hugo.run(f"scontrol update JobId={job} TimeLimit=1")
    assert lab.await_end(job, "state") == "TIMEOUT"
    assert balance(hugo) == [50, 20 * RATE, 0]


def test_a_job_that_the_quota_has_outrun_waits_for_a_top_up(lab):
    hugo = lab.hugo
    hugo.start(f"{ONE_GPU} -t 30:00:00")
    late = hugo.submit(f"{ONE_GPU} -t 30:00:00")
    lab.advance(25 * HOUR)
    assert "a top-up from an admin" in hugo.prose(f"fatia why {late}")
    assert "take back no more" in lab.gil.refused("fatia quota add hugo --gpu-hours=-20")
    lab.gil.run("fatia quota add hugo 14")
    assert late in lab.running()


def test_new_prices_leave_past_use_as_it_was(lab):
    job = lab.hugo.start(ONE_GPU)
    lab.advance(2 * HOUR)
    lab.reload(POLICY.replace("gpu: 32", "gpu: 2"))
    lab.cancel(job)
    assert balance(lab.hugo) == [50, 2 * RATE, 0]


def test_people_see_their_own_business_and_their_students(lab):
    lab.carla.run("fatia grant request --reason 'a private matter'")
    for person, sees in ((lab.carla, True), (lab.bruno, True), (lab.gil, True), (lab.ana, False)):
        assert ("private matter" in person.run("fatia audit; fatia grant list")) == sees
    assert [quota["user"] for quota in lab.bruno.report("quota list")["quotas"]] == ["hugo", "ines"]
    assert "may see that" in lab.ines.refused("fatia quota hugo")


def test_a_reason_stays_text(lab):
    lab.ana.run(r"""fatia grant request --reason $'=1+1,"x"\n\e[2J\xff'""")
    assert "\x1b" not in lab.ana.run("fatia audit; fatia grant list")
    rows = list(csv.DictReader(io.StringIO(lab.ana.run("fatia audit --csv --about grant"))))
    assert [row["reason"] for row in rows] == ['\'=1+1,"x"??[2J\ufffd']


def test_mistakes_are_named(lab):
    gil = lab.gil
    assert "give --reason" in lab.ana.refused("fatia grant request --qos long --reason ' '", 2)
    assert "needs no grant" in lab.ana.refused("fatia grant request --qos normal --reason x")
    assert "did you mean 'long'" in gil.refused("fatia grant add ana --qos lnog")
    assert "did you mean 'ana'" in gil.refused("fatia grant add anna --qos long")
    assert "earliest is 2040-03-01" in gil.refused("fatia grant add ana --until 2040-02-29")
    assert "year first" in gil.refused("fatia grant add ana --until 03/04/2040", 2)
    assert "has no grant" in gil.refused("fatia grant revoke ana")
    assert "has no quota" in gil.refused("fatia quota add ana 5")
    assert "--gpu-hours 10" in gil.refused("fatia quota add hugo inf", 2)
    assert "no option '--until'" in gil.refused("fatia grant list --until today", 2)
    assert "4096 bytes" in gil.refused(f"fatia grant add ana --reason {'x' * 5000}", 2)
    assert gil.report("audit --user gil")["entries"] == []
