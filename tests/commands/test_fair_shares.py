"""Each group gets its share under long jobs, whatever its size: in replays, and live."""

import csv
import io
import random
import sqlite3
from contextlib import closing

import pytest
from lab import DAY, HOUR, LAB_POLICY, PROJECT, needs_ana_unprivileged, until
from share_loads import SITE, Job, loads, log_of, part_of_first_group, policy_of, result_of

LOADS = {load.name: load for load in loads()}
BOUNDS = {
    "3, 1, 1": (29, 38),
    "10, 2, 2": (29, 38),
    "20, 2, 2": (29, 38),
    "shares of 8, 1, 1": (75, 85),
    "weeks": (75, 85),
    "narrow and wide": (29, 38),
    "newcomers": (21, 45),
    "idle group": (0, 24),
}
UNCAPPED = LAB_POLICY.replace("gpus: 2, running", "gpus: 6, running").replace("2d", "30d")


def replay(person, load, more=""):
    person.write("log.csv", log_of(load))
    person.write("policy.yaml", policy_of(load, more))
    person.run("fatia replay log.csv --policy policy.yaml --jobs out.csv")
    return result_of(load, csv.DictReader(io.StringIO(person.read("out.csv"))))


@pytest.mark.parametrize("name", LOADS)
def test_a_group_gets_its_share_in_a_replay(site, name):
    least, most = BOUNDS[name]
    assert least <= replay(site.ana, LOADS[name]) <= most


@pytest.mark.parametrize("algorithm", ["fair_tree", "depth_oblivious", "classic"])
def test_promises_do_not_favour_a_large_group_under_slurms_algorithms(site, algorithm):
    policy, load = f"fairshare: {{algorithm: {algorithm}}}\n", LOADS["20, 2, 2"]
    without = replay(site.ana, load, policy + "priority: {promise_after: unlimited}\n")
    assert replay(site.ana, load, policy) == pytest.approx(without, abs=5)


def test_a_group_of_three_gets_a_third_on_a_live_daemon(site):
    groups = {"ana": "g0", "bruno": "g0", "carla": "g0", "davi": "g1", "elisa": "g2"}
    users = "".join(f"  {user}: {{account: {group}}}\n" for user, group in groups.items())
    lab = site.start(f"{SITE}accounts: {{g0: {{}}, g1: {{}}, g2: {{}}}}\nusers:\n{users}")
    for user in groups:
        getattr(lab, user).submit("-a 1-90 -G2 -t 2-0 -o /dev/null")
    dice, now, running, jobs, runs = random.Random(1), 0, {}, [], []
    while now < 120 * DAY:
        queue = until(lambda: (seen := lab.queue("%t %u")) and "CG" not in str(seen) and seen)
        for job, (state, user) in ((job, text.split()) for job, text in queue.items()):
            if state == "R" and job not in running:
                running[job] = now + int(2 * DAY * dice.uniform(0.8, 0.999))
                jobs.append(Job(user, groups[user], 0, None, None, 2))
                runs.append((now, running[job]))
        job = min(running, key=running.get)
        lab.advance(running[job] - now)
        now = running.pop(job)
        lab.cancel(job)
        if len(jobs) == 90:
            lab.crash_and_restart()
    assert 29 <= part_of_first_group(jobs, runs) <= 38
    assert sum(end - start for start, end in runs) > 0.98 * 3 * 120 * DAY


def test_a_new_member_of_a_heavy_group_goes_after_a_lighter_group(site):
    lab = site.start(UNCAPPED)
    for person, hours in ((lab.bruno, 3), (lab.ana, 2)):
        job = person.start("-G6")
        lab.advance(hours * HOUR)
        lab.cancel(job)
    factors = [lab.share(name)["factor"] for name in ("elisa", "ana", "carla", "bruno")]
    assert factors == sorted(factors, reverse=True)
    assert factors[0] == 1
    assert factors[2] < 0.5
    holder = lab.elisa.start("-G6")
    new, light = lab.carla.submit("-G6"), lab.ana.submit("-G6")
    assert (
        f"of ana, whose recent use is lower. That is job {light}, in account vision"
        in lab.carla.prose(f"fatia why {new}")
    )
    lab.cancel(holder)
    assert lab.running() == {light}
    assert lab.ana.report("share")["algorithm"] == "group_first"
    assert "BALANCE" not in lab.ana.run("fatia share")


def test_a_balance_survives_a_restart_and_a_rename(site):
    lab = site.start(UNCAPPED)
    lab.ana.start("-G6 -t 10-0")
    lab.elisa.submit("-G6")
    lab.advance(2 * DAY)
    half_of_two_days = (1 + 6 * 32 + 0.5) * 24
    assert lab.share("vision")["balance_hours"] == pytest.approx(half_of_two_days, rel=0.01)
    assert "BALANCE" in lab.ana.run("fatia share")
    lab.crash_and_restart()
    lab.reload(UNCAPPED.replace("vision", "sight").replace("sight: {", "sight: {formerly: vision"))
    assert lab.share("sight")["balance_hours"] == pytest.approx(half_of_two_days, rel=0.01)
    assert lab.share("language")["balance_hours"] == pytest.approx(-half_of_two_days, rel=0.01)


def test_a_promise_is_still_to_be_paid_for_after_a_restart(site):
    lab = site.start(UNCAPPED + "priority: {promise_after: 1d}\n")
    holder = lab.ana.start("-G6 -t 2-0")
    first, second = lab.bruno.submit("-G6 -t 2-0"), lab.carla.submit("-G6")
    lab.advance(DAY + HOUR)
    assert lab.carla.report(f"why {second}")["promise"]["held_by"]["id"] == first
    assert f"job {first} of bruno has that now" in lab.carla.prose(f"fatia why {second}")
    lab.cancel(holder)
    began = lab.bruno.report(f"why {first}")["job"]["start_time"]
    lab.advance(12 * HOUR)
    lab.ana.submit("-G6 -t 10-0 -q normal")
    lab.admin.run(f"scontrol hold {second}")
    lab.cancel(first)
    lab.admin.run(f"scontrol release {second}")
    lab.crash_and_restart()
    promise = lab.carla.report(f"why {second}")["promise"]
    assert promise["start"] is None
    assert promise["due"] >= began + 4 * 12 * HOUR  # two groups have work


@needs_ana_unprivileged
def test_an_upgrade_keeps_a_promise_unless_it_has_no_date(site):
    stores = PROJECT / "tests/stores"
    lab = site.go_to("2040-09-02 15:00").start((stores / "policy.yaml").read_text())
    lab.stop()
    for file in (lab.state / "db").glob("fatia.db?*"):
        file.unlink()
    store = lab.state / "db/fatia.db"
    store.write_bytes(b"")
    with closing(sqlite3.connect(store)) as old:
        old.executescript((stores / "format-5.sql").read_text())
        for job, days in ((5, 4), (7, 3650)):
            old.execute(
                "UPDATE runs SET oldest_since = submit_time, promised_start = submit_time + ?"
                " WHERE id = ?",
                (days * DAY * 10**6, job),
            )
        old.commit()
    lab.restart()
    assert lab.ana.report("why 5")["promise"]["start"]
    assert not lab.ana.report("why 7")["promise"]["start"]
