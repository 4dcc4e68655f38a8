"""The lab's rules, seen from the command line."""

import math

import pytest
from lab import DAY, HOUR, LAB_POLICY, until

BIG_CAPS = LAB_POLICY.replace("gpus: 2, running_jobs: 50", "gpus: 6")


def test_reserved_gpus_are_charged_and_the_lighter_user_goes_first(site):
    lab = site.start(BIG_CAPS.replace("half_life: 7d", "half_life: 3000d"))
    holders = lab.ana.start("-G4 -c1 --mem=4G"), lab.elisa.start("-c1 --mem=4G")
    lab.advance(HOUR)
    lab.cancel(*holders)
    assert lab.share("ana")["usage_hours"] == pytest.approx(129 + 1, rel=0.01)
    assert lab.share("elisa")["usage_hours"] == pytest.approx(1 + 1, rel=0.01)

    blocker = lab.bruno.submit("-G6")
    heavy, light = lab.ana.submit("-G6"), lab.elisa.submit("-G6")
    lab.cancel(blocker)
    assert lab.queue() == {heavy: "PD", light: "R"}


def test_an_idle_user_passes_300_jobs(site):
    lab = site.start(BIG_CAPS)
    first = lab.ana.submit("-G6", count=301)[0]
    lab.advance(HOUR)
    newcomer = lab.elisa.submit("-G6")
    lab.cancel(first)
    assert lab.running() == {newcomer}


def test_use_counts_while_a_job_runs(site):
    lab = site.start(
        LAB_POLICY.replace("half_life: 7d", "half_life: 2d").replace("time: 2d", "time: 7d")
    )
    lab.ana.start("-G1 --mem=4G -t 7-0")
    lab.advance(4 * DAY)
    mean_life_hours = 48 / math.log(2)
    assert lab.share("vision")["usage_hours"] == pytest.approx(
        34 * mean_life_hours * 0.75, rel=1e-3
    )
    assert lab.share("vision")["factor"] == pytest.approx(2**-3)


def test_use_halves_each_half_life(lab):
    job = lab.ana.start("-G1")
    lab.advance(HOUR)
    lab.cancel(job)
    used = lab.share("vision")["usage_hours"]
    lab.advance(7 * DAY)
    assert lab.share("vision")["usage_hours"] == pytest.approx(used / 2, rel=1e-3)


def test_exactly_ones_share_is_one_half_in_a_group_of_any_size(lab):
    sizes = {lab.ana: 6, lab.bruno: 2, lab.carla: 2, lab.davi: 2, lab.elisa: 3}
    for person, cpus in sizes.items():
        person.submit(f"-c {cpus} -t 2-0")
    lab.davi.submit("-c 3 -t 2-0 -A language")
    lab.advance(DAY)
    factors = lab.ana.run("sshare -a -n -P -o fairshare").split()[2:]
    assert [float(factor) for factor in factors] == pytest.approx([0.5] * 9, abs=1e-3)


def test_a_cap_holds_when_many_jobs_become_eligible_at_once(lab):
    jobs = lab.ana.submit("--hold -G1", count=6)
    lab.ana.run("scontrol release " + ",".join(map(str, jobs)))
    assert lab.running() == set(jobs[:2])
    assert {lab.queue("%r")[job] for job in jobs[2:]} == {"QOSMaxGRESPerUser"}


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("-c 5 --mem=1G", "QOSMaxCpuPerUserLimit"),
        ("--mem=20G", "QOSMaxMemoryPerUser"),
        ("-G1", "QOSMaxGRESPerUser"),
        ("", "QOSMaxJobsPerUserLimit"),
    ],
)
def test_each_cap_has_its_reason(lab, options, reason):
    last = lab.ana.submit(f"-q interactive {options}", count=3)[-1]
    assert lab.queue("%r")[last] == reason


def test_default_times(lab):
    usual, debug, long = lab.ana.submit(), lab.ana.submit("-p debug"), lab.ana.submit("-t 1-12")
    assert lab.queue("%l") == {usual: "4:00:00", debug: "30:00", long: "1-12:00:00"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            "-G3",
            "QoS normal allows each user 2 GPUs, and the job asks for 3 GPUs; ask for at most 2",
        ),
        ("-t 2-12", "allows 2d, and the job asks for 2d12h; ask for at most --time=2-00:00:00"),
        ("-t 0", "allows 2d, and the job asks for no time limit"),
        (
            "--mem=1T",
            "192G of memory, and the job asks for 1T of memory; ask for at most --mem=192G",
        ),
        ("-H -p debug -G1", "partition debug has no GPUs, and the job asks for 1 GPU"),
        ("-p debug -t 90", "ask for at most --time=01:00:00, or use --partition=l40s"),
        ("-q interactive -G2", "ask for at most 1 GPU, or use --qos=normal"),
        ("--gres=gpu:l4s:1", "no GPU of type 'l4s'; did you mean 'l40s'?"),
        ("--exclusive", "drop --exclusive"),
        ("-A robotics", "use --account with one of: vision"),
    ],
)
def test_what_can_never_run_is_refused_with_what_would(lab, options, message):
    assert message in lab.ana.refused(f"sbatch {options} --wrap true")
    assert lab.ana.run("sacct -n") == ""


def test_accounts_follow_the_supervisor_or_the_option(lab):
    jobs = lab.carla.submit(), lab.davi.submit(), lab.davi.submit("-A language")
    assert [lab.queue("%a")[job] for job in jobs] == ["robotics", "robotics", "language"]
    assert "stranger has no account here" in lab.stranger.refused("sbatch --wrap true")


@pytest.mark.parametrize(
    ("partition", "reserved"),
    [
        ("l40s", "billing=385,cpu=192,gres/gpu=6,mem=4G,node=1"),
        ("debug", "billing=193,cpu=192,mem=4G,node=1"),
    ],
)
def test_an_exclusive_job_is_alone_and_pays_for_it(site, partition, reserved):
    lab = site.start(BIG_CAPS.replace("cpus: 96, ", ""))
    before = lab.ana.submit()
    alone = lab.ana.submit(f"--exclusive --mem=4G -p {partition}")
    after = lab.ana.submit("-t 1-0")
    assert lab.running() == {before}
    lab.cancel(before)
    assert lab.queue() == {alone: "R", after: "PD"}
    assert lab.history(alone, "alloctres") == reserved


def test_a_short_job_fills_a_gap_and_a_long_one_does_not(site):
    lab = site.start(BIG_CAPS)
    holder = lab.ana.submit("-G4 -t 2:00:00")
    lab.elisa.submit("-G6")
    lab.ana.submit("-G1 -t 3:00:00")
    short = lab.ana.submit("-G1 -t 1:00:00")
    assert lab.running() == {holder, short}


def test_a_promise_is_kept_across_a_restart(site):
    lab = site.start(BIG_CAPS + "priority: {promise_after: 1d}\n")
    holder = lab.ana.start("-G6 -t 2-0")
    heavy = lab.ana.submit("-G6")
    lab.advance(DAY + HOUR)
    promised = until(lambda: lab.ana.report(f"why {heavy}")["promise"]["start"])
    lab.elisa.submit("-G6")
    lab.stop()
    lab.restart()
    assert lab.ana.report(f"why {heavy}")["promise"]["start"] == promised
    lab.cancel(holder)
    assert lab.running() == {heavy}


def test_qos_lists_and_shares_follow_the_account_and_the_user(site):
    policy = (
        LAB_POLICY.replace("robotics: {}", "robotics: {qos: [interactive]}")
        .replace("carla: {", "carla: {qos: [interactive, normal], default_qos: interactive, ")
        .replace("also: [language]", "also: {language: 3}")
    )
    lab = site.start(policy + "  gil: {account: root, shares: 0}\n")
    jobs = [lab.bruno.submit(), lab.carla.submit(), lab.carla.submit("-q normal")]
    jobs += [lab.davi.submit("-A language"), lab.gil.submit()]
    assert [lab.queue("%q")[job] for job in jobs] == ["interactive"] * 2 + ["normal"] * 3
    assert "use --qos=interactive" in lab.bruno.refused("sbatch -q normal --wrap true")
    assert "--qos=normal" not in lab.bruno.refused("sbatch -G2 --wrap true")
    assert "not available" in lab.bruno.run("fatia whoami")
    assert lab.admin.run("sacctmgr -nP show assoc user=davi format=account,share,qos").split() == [
        "language|3|interactive,normal",
        "robotics|1|interactive",
    ]
    assert lab.share("elisa")["share"] == pytest.approx(1 / 12)

    lab.write_policy(policy.replace("[interactive, normal]", "[normal, lnog]"))
    problems = lab.admin.refused(f"fatia policy check {lab.policy}")
    assert "QoS 'lnog' is not defined" in problems
    assert "'interactive' is not in the 'qos' beside it" in problems
