"""The order that people are shown, waits without a date, and promises that others could move."""

import pytest
from lab import DAY, HOUR, LAB_POLICY, MINUTE, until

UNCAPPED = LAB_POLICY.replace("gpus: 2, running", "gpus: 6, running").replace("2d", "30d")
PROMISING = UNCAPPED + "priority: {promise_after: 1d}\n"
NO_LIMITS = "version: 1\nadmins: [gil]\nnodes: {gpu1: {cpus: 192, memory: 512G, gpus: 6}}\n"


def alerts(person, kind):
    return [alert for alert in person.report("alerts")["alerts"] if alert["kind"] == kind]


def shown_orders(lab):
    def ids(command):
        return [int(text) for text in lab.ana.run(command).split()]

    return [
        ids("squeue -h -t PD -o %i"),
        [job["id"] for job in lab.ana.report("jobs --state waiting")["jobs"]],
        [job["id"] for job in lab.ana.report("status")["next"]],
    ]


@pytest.mark.parametrize("more", ["", "priority: {order: fifo}\n"])
def test_a_released_job_is_shown_where_it_will_start(site, more):
    lab = site.start(UNCAPPED + more)
    running = lab.ana.start("-G6")
    released, *others = [lab.bruno.submit("-G6 -H"), *lab.bruno.submit("-G6", count=2)]
    lab.bruno.run(f"scontrol release {released}")
    order = [*others, released]
    assert lab.ana.run("squeue -h -t PD -S -p -o %i").split() == list(map(str, order))
    while order:
        assert shown_orders(lab) == [order] * 3
        lab.cancel(running)
        running = order.pop(0)
        assert lab.running() == {running}


def test_a_promised_job_is_shown_first(site):
    lab = site.start(PROMISING)
    holder = lab.ana.start("-G6 -t 2-0")
    promised = lab.ana.submit("-G6")
    lab.advance(DAY + HOUR)
    lighter = lab.elisa.submit("-G6")
    assert shown_orders(lab) == [[promised, lighter]] * 3
    lab.cancel(holder)
    assert lab.running() == {promised}


def test_a_wait_without_a_date_holds_nothing_and_is_told(site):
    lab = site.start(NO_LIMITS)
    endless = lab.ana.start("-G1")
    large = lab.bruno.submit("-G6")
    lab.advance(4 * DAY)
    for person in (lab.ana, lab.bruno, lab.gil):
        (alert,) = until(lambda person=person: alerts(person, "wait_without_date"))
        assert f"{large} (wrap) of bruno waits for job {endless}" in alert["title"]
        assert f"scontrol update JobId={endless} TimeLimit=" in alert["message"]
    why = lab.bruno.prose(f"fatia why {large}")
    assert "nothing is kept free for this job" in why
    assert "is promised a start" not in why
    small = lab.carla.submit("-G1", count=5)
    assert lab.running() == {endless, *small}

    lab.cancel(*small)
    lab.ana.run(f"scontrol update JobId={endless} TimeLimit=5-0")
    assert lab.bruno.report(f"why {large}")["promise"]["start"]
    lab.carla.submit("-G1")
    assert lab.running() == {endless}


def test_every_job_without_a_limit_that_is_in_the_way_is_named(site):
    lab = site.start(NO_LIMITS)
    first, second = lab.ana.start("-G1"), lab.carla.start("-G1")
    large = lab.bruno.submit("-G6")
    lab.advance(HOUR)
    until(lambda: all(alerts(person, "wait_without_date") for person in (lab.ana, lab.carla)))
    why = lab.bruno.prose(f"fatia why {large}")
    assert f"Job {first} of ana has no time limit" in why
    assert f"Job {second} of carla has no time limit" in why


def test_a_plan_behind_an_array_is_not_given_as_a_latest_start(site):
    lab = site.start(UNCAPPED)
    lab.ana.start("-G6 -t 2-0")
    lab.advance(DAY)
    array = lab.bruno.submit("-a 1-20 -G6 -t 60")
    assert "it starts by" in lab.bruno.prose(f"fatia why {array}")
    assert "it starts by" not in lab.ana.prose(f"fatia why {lab.ana.submit('-G6 -t 60')}")


def test_an_ordinary_wait_behind_jobs_without_limits_raises_no_alert(site):
    lab = site.start(NO_LIMITS)
    lab.ana.submit("-G1", count=7)
    lab.bruno.submit("-G1")
    large = lab.carla.submit("-G2")
    lab.advance(HOUR)
    (alert,) = until(lambda: alerts(lab.gil, "wait_without_date"))
    assert alert["job"] == str(large)


def test_init_gives_every_partition_a_default_time(site):
    lab = site.start(site.ana.run("fatia init 2>/dev/null"))
    assert all(each["default_time_seconds"] for each in lab.ana.report("status")["partitions"])
    assert lab.ana.report("share")["algorithm"] == "group_first"


def test_gpu_jobs_leave_cpus_for_the_free_gpus(lab):
    first, second = lab.ana.submit("-G1 -c96 --mem=8G"), lab.bruno.submit("-G1 -c96 --mem=8G")
    assert lab.running() == {first}
    assert "keeps 16 CPUs for the GPUs that stay free" in lab.bruno.prose(f"fatia why {second}")
    small = [person.submit("-G2 -c8 -t 10") for person in (lab.carla, lab.elisa)]
    assert lab.running() == {first, *small}


def test_a_gpu_job_that_could_never_leave_enough_is_refused(site):
    lab = site.start(UNCAPPED.replace("cpus: 96, memory: 192G, ", ""))
    refusal = lab.ana.refused("sbatch -G1 -c180 --mem=1G --wrap true")
    assert "gpu1 has 172 CPUs for a job with 1 GPU" in refusal
    all_memory = lab.ana.submit("-G2 --mem=0")
    assert lab.ana.report(f"why {all_memory}")["job"]["memory_bytes"] == (512 - 4 * 16) << 30


def test_a_demoted_job_loses_its_promise(site):
    lab = site.start(PROMISING)
    holder = lab.ana.start("-G6 -t 2-0")
    demoted = lab.bruno.submit("-G6")
    lab.advance(DAY + HOUR)
    assert lab.bruno.report(f"why {demoted}")["promise"]["start"]
    lab.gil.run(f"scontrol update JobId={demoted} Nice=1000000")
    lab.crash_and_restart()
    assert lab.bruno.report(f"why {demoted}")["promise"]["start"] is None
    heavy = lab.ana.submit("-G6")
    lab.cancel(holder)
    assert lab.running() == {heavy}


def test_more_time_that_moves_a_promise_needs_force_and_is_told(site):
    lab = site.start(PROMISING)
    long, short = lab.ana.start("-G3 -t 3-0"), lab.carla.start("-G3 -t 2-0")
    promised = lab.elisa.submit("-G6")
    lab.advance(DAY + HOUR)
    start = lab.elisa.report(f"why {promised}")["promise"]["start"]
    lab.gil.run(f"scontrol update JobId={short} TimeLimit=2-12")

    refusal = lab.gil.refused(f"scontrol update JobId={long} TimeLimit=+1-0")
    assert f"would delay elisa's job {promised}" in refusal
    assert "--force" in refusal
    assert lab.queue("%l")[long] == "3-00:00:00"
    assert lab.elisa.report(f"why {promised}")["job"]["planned_start"] == start
    assert not alerts(lab.elisa, "promise_moved")

    lab.gil.run(f"scontrol update JobId={long} TimeLimit=+1-0 --force")
    lab.advance(5 * MINUTE)
    assert "It was promised a start by" in lab.elisa.prose(f"fatia why {promised}")
    (alert,) = alerts(lab.elisa, "promise_moved")
    assert f"gil, an admin, gave ana's job {long} more time" in alert["message"]

    assert "--force" in lab.gil.refused(f"scontrol update JobId={long} TimeLimit=UNLIMITED")
    assert "only an admin" in lab.ana.refused(f"scontrol -f update JobId={long} TimeLimit=9-0")


def test_a_promise_that_a_drain_breaks_is_told(site):
    lab = site.start(PROMISING)
    holder = lab.ana.start("-G6 -t 2-0")
    promised = lab.elisa.submit("-G6")
    lab.advance(DAY + HOUR)
    assert lab.elisa.report(f"why {promised}")["promise"]["start"]
    lab.gil.run("scontrol update NodeName=gpu1 State=DRAIN Reason=fans")
    lab.cancel(holder)
    lab.advance(DAY)
    (alert,) = until(lambda: alerts(lab.elisa, "promise_moved"))
    assert alert["job"] == str(promised)


def test_why_names_tasks_as_squeue_does(lab):
    array = lab.ana.submit("-a 1-4 -G1")
    lab.ana.run(f"scontrol hold {array}_4")
    assert f"Job {array}_1 frees enough" in lab.ana.prose(f"fatia why {array}_3")
    assert f"'scontrol release {array}_4' lets" in lab.ana.prose(f"fatia why {array}_4")
    lab.ana.run(f"scontrol hold {array}_3")
    assert f"'scontrol release {array}_3' lets" in lab.ana.prose(f"fatia why {array}_3")
    lab.ana.run(f"scontrol release {array}_3")
    assert (
        f"of yours, with a longer wait. That is job {array}_3, in account vision"
        in lab.ana.prose(f"fatia why {lab.ana.submit('-G1')}")
    )
