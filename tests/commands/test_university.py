"""The site of examples/university.yaml: reservations of funded hardware, and maintenance."""

import json

import pytest
from lab import DAY, HOUR, example, moment, needs_ana_unprivileged, until

pytestmark = needs_ana_unprivileged

POLICY = example("university")
AUTUMN = "--start 2040-09-15 --end 2040-10-31"
FROM_TODAY = "--start today --end 2040-09-30"


@pytest.fixture
def lab(site):
    return site.go_to("2040-09-01 10:00").start(POLICY)


def asking(options, group="vision"):
    terms = f"--group {group} --for {group} --node gpu1 --purpose research"
    return f"fatia reservation request {terms} {options}"


def ask(person, options, group="vision"):
    return json.loads(person.run(asking(options, group) + " --json"))


def approve(lab, number):
    """By everyone whose approval is missing."""
    signers = {"vision": lab.ana, "robotics": lab.bruno, "admin": lab.gil}
    for role in show(lab, number)["missing_approvals"]:
        signers[role].run(f"fatia reservation approve {number}")
    return number


def reserve(lab, options, group="vision"):
    return approve(lab, ask(lab.carla if group == "vision" else lab.davi, options, group)["id"])


def show(lab, number):
    report = lab.hugo.report(f"reservation show {number}")
    return {key: value for key, value in report.items() if key not in ("now", "use")}


def gpus_of_others(lab):
    """How many GPUs the people outside vision can have now."""
    people = (lab.bruno, lab.davi, lab.elisa, lab.hugo)
    jobs = [job for person in people for job in person.submit("-G1 -t 5", count=2)]
    count = len(lab.running() & set(jobs))
    lab.cancel(*jobs)
    return count


def test_an_autumn_at_the_university(lab):
    ana, bruno, carla, gil, hugo = lab.ana, lab.bruno, lab.carla, lab.gil, lab.hugo

    # Vision asks for three GPUs: its own two, and one that it bought with robotics.
    assert "funded nothing" in hugo.refused(asking(f"--gpus 1 {AUTUMN}", "language"))
    assert "only a member of vision" in hugo.refused(asking(f"--gpus 1 {AUTUMN}"))
    assert "at most --node gpu1 --gpus 4" in carla.refused(asking(f"--gpus 5 {AUTUMN}"))
    request = ask(carla, f"--gpus 3 {AUTUMN}")
    assert (request["id"], request["state"], request["warnings"]) == (1, "requested", [])
    assert (request["cpus"], request["memory_bytes"]) == (48, 384 << 30)

    assert "only a manager of vision" in lab.elisa.refused("fatia reservation approve 1")
    gil.run("fatia reservation approve 1")
    ana.run("fatia reservation approve 1 && fatia reservation approve 1")
    lab.crash_and_restart()
    assert "robotics: missing, from bruno" in lab.davi.run("fatia reservation show 1")
    assert bruno.report("reservation approve 1")["state"] == "approved"

    # Until it begins the hardware is everyone's, but no job of theirs may run into it.
    lab.go_to("2040-09-14 22:00")
    assert gpus_of_others(lab) == 8
    early = lab.elisa.start("-G2"), hugo.start("-G2")
    too_long = bruno.submit("-G2")
    large = carla.submit("-G3", "echo $SLURM_JOB_RESERVATION >in; sleep 1000")
    named = carla.submit("-G1 --reservation=1 -t 10")
    assert lab.queue("%r")[too_long] == "ReqNodeNotAvail, May be reserved for other job"
    assert lab.queue("%r")[large] == lab.queue("%r")[named] == "Reservation"
    said = bruno.prose(f"fatia why {too_long}")
    assert "Reservation 1 holds" in said
    assert "The reservation is for group vision." in said
    assert "Access denied to requested reservation" in hugo.refused("srun --reservation=1 true")

    # At midnight Carla's job starts in it unasked, over her cap, and is charged as usual.
    lab.go_to("2040-09-15 00:00")
    assert carla.await_line("in") == "1"
    assert lab.running() == {*early, large}
    assert carla.run("squeue -h -R 1 -o '%i %v'").split() == [str(named), "1", str(large), "1"]
    assert "Accounts=vision Licenses=(null) State=ACTIVE" in hugo.run("scontrol show reservation")
    lab.advance(HOUR)
    lab.cancel(*early, too_long, named, large)
    assert lab.share("carla")["usage_hours"] == pytest.approx(3 * 32 + 1.25, rel=0.02)
    assert lab.history(large, "reservation") == "1"
    assert gpus_of_others(lab) == 5

    # The renewal needs everyone again, and they see how little it was used.
    lab.go_to("2040-10-28 10:00")
    renewal = carla.report("reservation renew 1 --end 2040-12-31")
    assert renewal["renewal"] == {"start": "2040-11-01", "end": "2040-12-31"}
    assert "short notice" in renewal["warnings"][0]
    assert renewal["end"] == "2040-10-31"
    assert renewal["use"]["gpu_hours"] == pytest.approx(3, rel=0.02)
    assert "Use 0%: jobs had 3" in bruno.prose("fatia reservation show 1")
    approve(lab, 1)
    lab.crash_and_restart()
    lab.go_to("2040-11-05 10:00")
    assert (show(lab, 1)["state"], gpus_of_others(lab)) == ("active", 5)

    # It is revoked with an hour's notice. The jobs that named it are told, and both run.
    running = carla.start("-G3 --reservation=1")
    waiting = ana.submit("-G1 --reservation=1", "true")
    assert "only an admin" in ana.refused("fatia reservation revoke 1 --reason mine")
    revoked = gil.report("reservation revoke 1 --reason 'cooling fault' --notice 1h")
    assert revoked["state"] == "active"
    assert "cooling fault" in revoked["warnings"][0]
    assert "revoked by gil" in carla.await_line(f"slurm-{running}.out")
    assert "cooling fault" in ana.prose(f"fatia why {waiting}")
    lab.advance(HOUR)
    assert lab.await_end(waiting, "state") == "COMPLETED"
    assert lab.running() == {running}
    assert "cooling fault" in ana.read(f"slurm-{waiting}.out")
    lab.cancel(running)
    assert (show(lab, 1)["state"], gpus_of_others(lab)) == ("revoked", 8)

    trail = hugo.report("audit --about 'reservation 1'")["entries"]
    assert [(entry["actor"], entry["action"].split()[1]) for entry in trail] == [
        ("carla", "request"),
        *[(person, "approve") for person in ("gil", "ana", "bruno")],
        ("carla", "renew"),
        *[(person, "approve") for person in ("ana", "bruno", "gil")],
        ("gil", "revoke"),
    ]


def test_a_refusal_names_the_rule_and_the_nearest_date(lab):
    for start, end, words in (
        ("2040-08-31", "2040-09-30", "earliest --start is 2040-09-01"),
        ("2040-09-15", "2040-09-27", "at least 14 days"),
        ("2040-09-15", "2040-09-01", "earliest --end is 2040-09-28"),
        ("2040-09-15", "2040-11-01", "latest --end is 2040-10-31"),
        ("2040-12-31", "2041-02-01", "latest --end is 2041-01-31"),
        ("2041-01-31", "2041-03-01", "latest --end is 2041-02-28"),
        ("2044-01-31", "2044-03-01", "latest --end is 2044-02-29"),
        ("2044-02-17", "2044-02-29", "earliest --end is 2044-03-01"),
        ("2041-03-25", "2041-04-06", "earliest --end is 2041-04-07"),
        ("9999-12-01", "9999-12-31", "too far ahead"),
    ):
        assert words in lab.carla.refused(asking(f"--gpus 1 --start {start} --end {end}"))
    assert lab.carla.report("reservation list")["reservations"] == []

    # Fourteen days, with one of 23 hours or of 25; and notice of six days, and of seven.
    for start, end, hours in (("2041-03-25", "2041-04-07", 335), ("2040-10-20", "2040-11-02", 337)):
        request = ask(lab.carla, f"--gpus 1 --start {start} --end {end}")
        assert (request["start_time"], request["end"]) == (moment(start), end)
        assert request["end_time"] - request["start_time"] == hours * HOUR
    for day, count in ((7, 1), (8, 0)):
        request = ask(lab.carla, f"--cpus 1 --start 2040/9/{day} --end 2040.09.30")
        assert len(request["warnings"]) == count


def test_the_last_day_is_reserved_to_its_end(site):
    lab = site.go_to("2038-10-01 10:00").start(POLICY)  # 31 October has 25 hours
    reserve(lab, "--gpus 4 --start 2038-10-01 --end 2038-10-31")
    refusal = lab.davi.refused(asking("--gpus 1 --start 2038-10-31 --end 2038-11-20", "robotics"))
    assert "reservation 1" in refusal
    assert "--start 2038-11-01 --end 2038-11-21" in refusal
    reserve(lab, "--gpus 1 --start 2038-11-01 --end 2038-11-20", "robotics")
    lab.go_to("2038-10-31 23:59")
    assert [show(lab, number)["state"] for number in (1, 2)] == ["active", "approved"]
    lab.advance(60)
    assert [show(lab, number)["state"] for number in (1, 2)] == ["ended", "active"]


def test_a_renewal_holds_the_same_gpus_until_its_new_end(lab):
    number = reserve(lab, f"--gpus 2 {FROM_TODAY}")
    assert show(lab, number)["state"] == "active"
    for end in ("2040-10-20", "2040-11-10"):
        lab.carla.run(f"fatia reservation renew {number} --end {end}")
        assert gpus_of_others(lab) == 6
        approve(lab, number)
        assert gpus_of_others(lab) == 6
    lab.go_to("2040-11-10 23:50")
    assert gpus_of_others(lab) == 6
    lab.go_to("2040-11-11 00:00")
    assert (show(lab, number)["state"], gpus_of_others(lab)) == ("ended", 8)


def test_a_refused_renewal_changes_nothing(lab):
    number = reserve(lab, f"--gpus 4 {FROM_TODAY}")
    reserve(lab, "--gpus 1 --start 2040-10-20 --end 2040-11-10", "robotics")
    before = show(lab, number)
    renew = f"fatia reservation renew {number} --end"
    assert "earliest --end is 2040-10-14" in lab.carla.refused(f"{renew} 2040-10-13")
    assert "latest --end is 2040-11-30" in lab.carla.refused(f"{renew} 2040-12-01")
    assert "would pass with --end 2040-10-19" in lab.carla.refused(f"{renew} 2040-10-20")
    assert "only its holders" in lab.hugo.refused(f"{renew} 2040-10-19")
    lab.carla.run(f"{renew} 2040-10-19")
    lab.ana.run(f"fatia reservation approve {number}")
    lab.bruno.run(f"fatia reservation reject {number} --reason 'our turn'")
    assert show(lab, number) == before


def test_of_two_requests_for_the_same_gpus_one_is_approved(lab):
    first = ask(lab.carla, f"--gpus 3 {AUTUMN}")["id"]
    second = ask(lab.davi, f"--gpus 2 {AUTUMN}", "robotics")
    assert "request 1 wants the same hardware" in second["warnings"][0]
    for number in (first, second["id"]):
        lab.ana.run(f"fatia reservation approve {number}")
        lab.bruno.run(f"fatia reservation approve {number}")
    racers = [lab.gil.begin(f"fatia reservation approve {number}") for number in (1, 2)]
    outputs = [racer.communicate()[0].decode() for racer in racers]
    assert sorted(racer.returncode for racer in racers) == [0, 1]
    assert any("conflicts with reservation" in output for output in outputs)
    states = [item["state"] for item in lab.hugo.report("reservation list")["reservations"]]
    assert sorted(states) == ["approved", "requested"]


def test_jobs_that_run_at_the_approval_finish(lab):
    running = [person.start("-G2") for person in (lab.bruno, lab.davi, lab.elisa, lab.hugo)]
    number = reserve(lab, f"--gpus 2 {FROM_TODAY}")
    assert "may use its hardware until 2040-09-01 14:00" in show(lab, number)["warnings"][-1]
    other, holder = lab.hugo.submit("-G1"), lab.carla.submit("-G2")
    assert lab.running() == set(running)
    lab.cancel(running[-1])
    assert lab.queue()[holder] == "R"
    assert lab.queue()[other] == "PD"


def test_a_limit_past_its_end_cannot_block_the_next_reservation(site):
    whole = POLICY.replace("gpus: 8", "gpus: 2").replace(
        "  - {node: gpu1, gpus: 2, cpus: 32, by: [vision]}\n", ""
    )
    lab = site.go_to("2040-09-01 10:00").start(whole)
    reserve(lab, f"--gpus 2 {FROM_TODAY}")
    reserve(lab, "--gpus 2 --start 2040-10-01 --end 2040-10-31", "robotics")
    lab.go_to("2040-09-30 20:00")
    overstays, fits = lab.carla.submit("-G1 -t 5:00:00"), lab.carla.start("-G1 -t 3:00:00")
    assert lab.running() == {fits}
    assert "--time=03:59:00" in lab.carla.run(f"fatia why {overstays}")
    assert "in the way of reservation 2" in lab.gil.refused(
        f"scontrol update Job={fits} TimeLimit=300"
    )
    following = lab.davi.submit("-G2 --reservation=2")
    lab.go_to("2040-10-01 00:00")
    until(lambda: lab.running() == {following})


def test_a_release_frees_the_hardware_and_keeps_the_jobs(lab):
    number = reserve(lab, f"--gpus 2 {AUTUMN}")
    named = lab.carla.submit(f"-G1 --reservation={number}")
    assert "only its holders" in lab.hugo.refused(f"fatia reservation release {number}")
    assert lab.carla.report(f"reservation release {number}")["state"] == "released"
    assert lab.queue("%t %v") == {named: "R (null)"}
    assert "was released by carla" in lab.carla.run(f"scontrol show job {named}")
    assert "is over" in lab.carla.refused(f"sbatch --reservation={number} --wrap true")
    assert "was released" in lab.gil.refused(f"fatia reservation approve {number}")
    assert ask(lab.carla, f"--gpus 2 {AUTUMN}")["missing_approvals"] == ["vision", "admin"]


def test_a_revocation_only_ever_moves_earlier(lab):
    number = reserve(lab, f"--gpus 4 {FROM_TODAY}")
    first = lab.gil.report(f"reservation revoke {number} --reason fans --notice 2d")
    second = lab.gil.report(f"reservation revoke {number} --reason fans --notice 14d")
    assert second["end_time"] == first["end_time"]
    released = lab.carla.report(f"reservation release {number}")
    assert (released["state"], released["closed"]["reason"]) == ("revoked", "fans")


def test_a_huge_list_of_names_is_refused(lab):
    lists = " ".join(f"--node $(seq -s, {i}000 {i}599)" for i in range(10, 100))
    assert "there is no node '10000'" in lab.stranger.refused(asking(f"{AUTUMN} {lists}"))


def test_a_request_can_be_rejected_or_lapse(lab):
    rejected, lapsed = (ask(lab.carla, f"--gpus 1 {FROM_TODAY}")["id"] for _ in range(2))
    assert "no approved reservation" in lab.carla.refused(f"srun --reservation={lapsed} true")
    assert lab.ana.report(f"reservation reject {rejected}")["state"] == "rejected"
    assert "was rejected" in lab.gil.refused(f"fatia reservation approve {rejected}")
    assert gpus_of_others(lab) == 8
    lab.advance(30 * DAY)
    assert "has ended" in lab.gil.refused(f"fatia reservation approve {lapsed}")


def test_a_funded_partition_is_reserved_for_a_user_and_a_group(site):
    policy = POLICY.partition("funding:")[0] + "funding: [{partition: gpu, by: [language]}]"
    lab = site.go_to("2040-09-01 10:00").start(policy.replace("{managers: [elisa]}", "{}"))
    terms = "--group language --for davi,vision --partition gpu --purpose school"
    lab.hugo.run(f"fatia reservation request {terms} {FROM_TODAY}")
    assert lab.gil.report("reservation approve 1")["state"] == "active"  # as it has no manager
    assert lab.hugo.run("sinfo -h -o %T") == "reserved\n"
    lab.hugo.submit(), lab.bruno.submit()
    holders = {lab.davi.submit("-G4"), lab.carla.submit("-G4")}
    assert lab.running() == holders


def test_funding_that_has_gone_cannot_be_approved(lab):
    number = ask(lab.davi, f"--gpus 2 {AUTUMN}", "robotics")["id"]
    lab.reload(POLICY.replace("by: [vision, robotics]", "by: [language, robotics]"))
    lab.ana.run(f"fatia reservation approve {number}")
    lab.bruno.run(f"fatia reservation approve {number}")
    assert "request it again" in lab.gil.refused(f"fatia reservation approve {number}")


def test_maintenance_blocks_everyone_free_of_the_rules(lab):
    reserve(lab, f"--gpus 2 {FROM_TODAY}")
    running = lab.hugo.start("-t 3:00:00")
    plan = "fatia admin maintenance --start 12:00 --duration 2h --reason 'new fans'"
    assert "only an admin" in lab.ana.refused(plan)
    assert "overlaps reservation 1" in lab.gil.run(plan)
    short, long = lab.elisa.submit("-t 60"), lab.carla.submit("-G1")
    assert lab.running() == {running, short}
    assert lab.queue("%r")[long] == "ReqNodeNotAvail, Reserved for maintenance"
    assert "maintenance (new fans) from 12:00 to 14:00" in lab.carla.prose(f"fatia why {long}")
    lab.crash_and_restart()
    lab.go_to("2040-09-01 12:30")
    until(lambda: lab.running() == {running})
    assert lab.hugo.run("sinfo -h -o %t") == "maint\n"
    assert "MAINT" in lab.hugo.run("scontrol show res 2")
    lab.gil.run("fatia reservation release 2")
    assert long in lab.running()

    days = lab.gil.report("admin maintenance --start 2040-10-28 --end 2040-10-28")
    assert days["end_time"] - days["start_time"] == 25 * HOUR
    assert "year first" in lab.gil.refused("fatia admin maintenance --end 01/10/40", 2)
