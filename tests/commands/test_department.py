"""The site of examples/department.yaml: accounts, guests, a project, and the yearly shares."""

import csv
import io
import os

import pytest
from lab import DAY, HOUR, example, needs_ana_unprivileged, until

pytestmark = needs_ana_unprivileged

POLICY = example("department")


@pytest.fixture
def department(site):
    return site.go_to("2040-12-01 10:00").start(POLICY)


def by_account(report, key):
    return {line["account"]: line[key] for line in report["accounts"]}


def run_for(lab, person, options, hours):
    job = person.start(f"--mem=4G {options}")
    lab.advance(hours * HOUR)
    lab.cancel(job)
    return job


def test_a_year_at_the_department(site):
    policy = POLICY.replace("2045-06-30", "2040-12-10")
    lab = site.go_to("2040-12-01 10:00").start(policy)
    ana, carla, davi, gil, hugo = lab.ana, lab.carla, lab.davi, lab.gil, lab.hugo

    # A student charges the supervisor's sector, and a guest the host's. A project must be named.
    assert lab.history(run_for(lab, carla, "-G1", 6), "account") == "theory"
    assert lab.history(run_for(lab, hugo, "-G1", 2), "account") == "astro"
    davi.write("job.sh", '#!/bin/sh\n#SBATCH --account="survey" -p survey\necho $SLURM_JOB_ACCOUNT')
    job = davi.run("sbatch --parsable --wait job.sh").strip()
    assert davi.read(f"slurm-{job}.out") == "survey\n"
    assert "one of: astro, survey" in davi.refused("sbatch -A theory --wrap true")
    assert "only for survey" in ana.refused("sbatch -p survey --wrap true")

    # Theory has used more than its share. It still runs, but after matter.
    blocker = ana.start("-G4")
    heavy, light = ana.submit("-G4"), lab.elisa.submit("-G4")
    lab.cancel(blocker)
    assert lab.running() == {light}
    lab.cancel(light)
    assert lab.running() == {heavy}
    lab.cancel(heavy)

    # Carla changes supervisor. Her past use and her waiting job stay with theory.
    waiting = carla.submit("--hold")
    policy = policy.replace("carla: {supervisor: ana}", "carla: {supervisor: elisa}")
    lab.write_policy(policy)
    gil.run("fatia policy reload")
    carla.run(f"scontrol update JobId={waiting} TimeLimit=5 && scontrol release {waiting}")
    new = carla.submit()
    assert lab.queue("%t %a") == {waiting: "R theory", new: "R matter"}
    assert lab.share("matter")["usage_hours"] < 1 < 200 < lab.share("theory")["usage_hours"]
    lab.cancel(waiting, new)

    # The guest's last day ends: what runs goes on, and nothing else is started or accepted.
    lab.go_to("2040-12-10 23:00")
    running, late = hugo.start("-G4"), hugo.submit("-G4")
    lab.crash_and_restart()
    lab.go_to("2040-12-11 00:00")
    assert "expired on 2040-12-10; ask bruno" in hugo.refused("sbatch --wrap true")
    assert lab.queue("%t %r") == {running: "R None", late: "PD InvalidAccount"}
    lab.cancel(running)
    assert lab.queue() == {late: "PD"}
    assert "expired" in hugo.prose(f"fatia why {late}")
    lab.cancel(late)

    # The board meets. Theory and astro have used 6 x 34 and 2 x 34 + 130 points.
    proposal = gil.report("shares propose --year 2041")
    used = {
        name: amounts["past_usage"] for name, amounts in by_account(proposal, "amounts").items()
    }
    assert [used["theory"], used["astro"]] == pytest.approx([204, 198], rel=0.02)
    use = used["theory"] / (used["theory"] + used["astro"] + used["matter"])
    fractions = by_account(proposal, "fraction")
    assert fractions["theory"] == pytest.approx(0.8 * (0.5 * 12 / 24 + 0.5 * use), abs=1e-4)
    assert fractions["survey"] == 0.2
    assert sum(by_account(proposal, "shares").values()) == 10000
    gil.run("fatia shares adjust matter=15% --reason 'two new posts'")
    assert "only an admin" in ana.refused("fatia shares approve")
    lab.crash_and_restart()
    approved = by_account(gil.report("shares approve"), "fraction")
    assert approved["matter"] == 0.15

    lab.go_to("2040-12-31 23:59")
    assert lab.share("matter")["share"] == 0.2
    lab.go_to("2041-01-01 00:00")
    assert {name: lab.share(name)["share"] for name in approved} == pytest.approx(approved)
    assert "matter||1500" in ana.run("sacctmgr -nP show assoc format=account,user,share")

    # The next year's shares take over, and these stay on record.
    gil.run("fatia shares propose --year 2042 && fatia shares approve --from today")
    lab.crash_and_restart()
    record = ana.report("shares list")["approvals"]
    assert [(year["year"], year["in_force"]) for year in record] == [(2041, False), (2042, True)]
    assert by_account(record[0], "fraction") == approved
    assert lab.share("theory")["share"] == pytest.approx(0.4)  # by staff alone: 2041 has no use yet

    trail = [(e["actor"], e["action"], e["subject"]) for e in gil.report("audit")["entries"]]
    assert ("gil", "policy change", "user carla") in trail
    assert trail[-3:] == [
        ("gil", "shares adjust", "shares 2041"),
        ("gil", "shares approve", "shares 2041"),
        ("gil", "shares approve", "shares 2042"),
    ]
    assert "two new posts" in ana.run("fatia audit --about shares")


def test_whoami_tells_each_person_their_terms(department):
    guest = department.hugo.report("whoami")
    assert (guest["account"], guest["responsible"]) == ("astro", "bruno")
    assert (guest["expires"], guest["quota"]["limit_gpu_hours"]) == ("2045-06-30", None)
    text = department.davi.prose("fatia whoami")
    assert "supervised by bruno" in text
    assert "with --account=survey 2045-12-31" in text
    assert "has no account here" in department.stranger.run("fatia whoami")
    assert department.bruno.report("whoami hugo")["purpose"] == guest["purpose"]
    assert "may see that" in department.carla.refused("fatia whoami hugo")


def test_a_project_ends_with_its_last_day(site):
    lab = site.go_to("2045-12-31 23:00").start(POLICY)
    running, waiting = lab.davi.start("-A survey -G4"), lab.davi.submit("-A survey -G4")
    lab.advance(HOUR)
    assert "ended on 2045-12-31" in lab.davi.refused("sbatch -A survey --wrap true")
    lab.cancel(running)
    assert lab.queue("%r") == {waiting: "InvalidAccount"}
    lab.davi.run(f"scontrol update JobId={waiting} Account=astro")
    assert lab.running() == {waiting}


def test_a_former_member_cannot_go_on_charging_a_project(department):
    lab, davi = department, department.davi
    held, done = davi.submit("-A survey -t 5 --hold"), davi.submit("-A survey --wait", "true")
    lab.reload(POLICY.replace("{supervisor: bruno, also: [survey]}", "{supervisor: bruno}"))
    assert "may not charge" in davi.refused(f"scontrol update JobId={held} TimeLimit=6")
    davi.run(f"scontrol requeuehold {done}")
    assert lab.queue("%a") == {held: "survey", done: "astro"}


def test_storage_is_counted_as_du_counts_it(site):
    folder = site.folder / "survey"
    (folder / "private").mkdir(parents=True)
    (folder / "frames").write_bytes(os.urandom(3 << 20))
    (folder / "again").hardlink_to(folder / "frames")
    (folder / "elsewhere").symlink_to("/usr")
    lab = site.start(POLICY.replace("/data/survey, size: 20T", f"{folder}, size: 10M"))
    (storage,) = lab.davi.report("storage")["storage"]
    assert storage["used_bytes"] == int(lab.davi.run(f"du -sB1 {folder}").split()[0])
    assert "of 10M used (30%)" in lab.davi.prose("fatia whoami")
    (folder / "private").chmod(0o700)
    assert "at least 3" in lab.davi.run("fatia storage")
    folder.rename(site.folder / "moved")
    assert "unknown (No such file" in lab.ana.run("fatia storage survey")


def test_a_job_across_new_year_counts_for_each_year(site):
    lab = site.go_to("2040-12-31 22:00").start(POLICY)
    lab.ana.start("--mem=4G")
    lab.advance(5 * HOUR)
    for year, hours in ((2040, 0), (2041, 2), (2042, 3), (2043, 0)):
        amounts = by_account(lab.ana.report(f"shares propose --year {year}"), "amounts")
        assert amounts["theory"]["past_usage"] == pytest.approx(2 * hours, abs=0.02)


def test_the_table_the_csv_and_the_json_agree_and_add_up(site):
    lab = site.start("version: 1\naccounts: {a: {staff: 1}, b: {staff: 1}, c: {staff: 1}}")
    shares = by_account(lab.ana.report("shares propose"), "shares")
    rows = list(csv.DictReader(io.StringIO(lab.ana.run("fatia shares propose --csv"))))
    assert {row["account"]: int(row["shares"]) for row in rows} == shares
    table = lab.ana.run("fatia shares propose")
    proposed = [line.split()[-2] for line in table.splitlines() if line[:2] in ("a ", "b ", "c ")]
    assert proposed == ["33.34%", "33.33%", "33.33%"]
    assert "No sector has any past use" in table


def test_a_sector_founded_after_the_proposal(department):
    lab, gil = department, department.gil
    gil.run("fatia shares propose --year 2041")
    grown = POLICY.replace("  survey:\n", "  quantum: {shares: 25, staff: 8}\n  survey:\n")
    lab.reload(grown)
    assert "have changed since the proposal" in gil.refused("fatia shares approve")
    assert by_account(gil.report("shares propose --year 2041"), "fraction")["quantum"] == 0.21

    lab.reload(POLICY)
    gil.run("fatia shares propose --year 2041 && fatia shares approve")
    lab.advance(40 * DAY)
    lab.reload(grown)
    shares = [lab.share(name)["share"] for name in ("quantum", "survey", "theory")]
    assert shares == pytest.approx([25 / 125, 20 / 125, 40 / 125])


def test_shares_that_cannot_be_are_refused(department):
    gil = department.gil
    assert "shares propose --year 2041" in gil.refused("fatia shares approve")
    before = gil.report("shares propose")["accounts"]
    assert "sectors have 80.00%" in gil.refused("fatia shares adjust theory=50 astro=40")
    assert "outside the yearly shares" in gil.refused("fatia shares adjust survey=5")
    assert "did you mean 'theory'" in gil.refused("fatia shares adjust theroy=5")
    assert "ACCOUNT=35%" in gil.refused("fatia shares adjust theory=nan", 2)
    assert "between 2040-12-01 and" in gil.refused("fatia shares approve --from 2040-11-30")
    assert "2039 is over" in gil.refused("fatia shares approve --year 2039")
    assert gil.report("shares propose")["accounts"] == before


def test_a_guest_without_terms_gets_a_warning(site):
    site.write_policy(POLICY.replace(", expires: 2045-06-30", ""))
    assert "access 'expires'" in site.ana.attempt(f"fatia policy check {site.policy}").stderr


def test_an_admins_hand_on_jobs_and_nodes_is_audited(department):
    lab = department
    own, others = lab.carla.submit("--hold", count=2)
    lab.carla.run(f"scancel {own}")
    lab.gil.run(f"scancel {others} && scontrol update NodeName=hpc1 State=DRAIN Reason=fan")
    until(lambda: not lab.queue())
    entries = lab.carla.report("audit --user gil")["entries"]
    assert [(e["action"], e["detail"], e["reason"]) for e in entries] == [
        ("job cancel", f"job {others}", None),
        ("admin drain", "no job starts", "fan"),
    ]
    assert len(lab.davi.report("audit --user gil")["entries"]) == 1
