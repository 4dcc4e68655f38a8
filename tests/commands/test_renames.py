"""Renaming accounts, QoS, partitions and the node, and reloads that would do harm."""

import csv
import io
import json
import os
import signal
import sqlite3
import time

import pytest
from lab import DAY, HOUR, LAB_POLICY, PROJECT, example, needs_ana_unprivileged, until

pytestmark = needs_ana_unprivileged

CAMPUS = example("university")
DEPARTMENT = example("department")
GRANTS = LAB_POLICY.replace("qos:\n", "qos:\n  long: {needs_grant: true}\n")
AN_HOUR = pytest.approx(34, rel=0.03)  # of one GPU, one CPU and 4G
LOG = (
    "JobID|User|Account|Partition|QOS|Submit|Start|End|State|AllocTRES\n"
    "900|davi|language|debug|interactive|2020-01-01T00:00:00|2020-01-01T00:00:00|"
    "2020-01-01T00:30:00|COMPLETED|cpu=1,mem=1G\n"
)


def formerly(policy, name, old):
    """Adds the key to the account, QoS or partition."""
    policy = policy.replace(f"  {name}: {{", f"  {name}: {{formerly: {old}, ")
    return policy.replace(f"  {name}:\n", f"  {name}:\n    formerly: {old}\n")


def bare_rename(policy, old, new):
    for after in (":", "}", "]", ","):
        policy = policy.replace(old + after, new + after)
    return policy.replace(f"gpu_type: {new}", f"gpu_type: {old}")


def rename(policy, old, new):
    return formerly(bare_rename(policy, old, new), new, old)


def merge(policy, old, new):
    lines = [line for line in policy.splitlines(True) if not line.startswith(f"  {old}:")]
    return rename("".join(lines), old, new)


def run_an_hour(lab, person, options=""):
    job = person.start(f"-G1 --mem=4G {options}")
    lab.advance(HOUR)
    lab.cancel(job)
    return job


def use(lab, account):
    return lab.share(account)["usage_hours"]


def jobs_by(lab, grouping):
    rows = lab.admin.report(f"report --by {grouping} --from 2000-01-01")["rows"]
    return {row[grouping]: row["jobs"] for row in rows}


def audited(lab, action):
    entries = lab.admin.report("audit")["entries"]
    return [(e["actor"], e["subject"], e["detail"]) for e in entries if e["action"] == action]


def refuse(lab, policy):
    """Returns the cause, on which a reload and a check must agree."""
    lab.write_policy(policy)
    said = lab.gil.refused("fatia policy reload")
    assert "--force" in said
    assert "the old policy stays in force" in said
    cause = said.rpartition("\nfatia: ")[0]
    assert lab.gil.refused("fatia policy check").rpartition("\nfatia: ")[0] == cause
    return cause


def restart(lab, policy):
    lab.stop()
    lab.write_policy(policy)
    lab.restart()


@pytest.mark.parametrize("change", [lambda lab, policy: lab.reload(policy), restart])
def test_use_jobs_and_history_follow_new_names(lab, change):
    ended = run_an_hour(lab, lab.ana)
    running = lab.ana.start("-G2 --mem=4G")
    waiting = lab.ana.submit("-G1")
    policy = rename(rename(rename(LAB_POLICY, "vision", "sight"), "normal", "usual"), "l40s", "gpu")
    change(lab, policy)

    assert use(lab, "sight") == AN_HOUR
    assert lab.queue("%t %a %q %P %r") == {
        running: "R sight usual gpu None",
        waiting: "PD sight usual gpu QOSMaxGRESPerUser",
    }
    assert lab.history(ended, "account,qos,partition") == "sight|usual|gpu"
    assert lab.doctor("policy") is None
    lab.advance(HOUR)
    lab.cancel(running)
    assert lab.running() == {waiting}
    lab.cancel(waiting)
    assert use(lab, "sight") == pytest.approx(34 + 66, rel=0.03)
    assert (jobs_by(lab, "account"), jobs_by(lab, "qos")) == ({"sight": 3}, {"usual": 3})

    # The key may stay for years.
    lab.reload(policy)
    lab.crash_and_restart()
    assert use(lab, "sight") == pytest.approx(34 + 66, rel=0.03)
    assert sorted(entry[1:] for entry in audited(lab, "policy rename")) == [
        ("account sight", "formerly vision"),
        ("partition gpu", "formerly l40s"),
        ("qos usual", "formerly normal"),
    ]
    assert audited(lab, "policy remove") == []


def test_an_old_name_is_refused_with_the_new_one(site):
    lab = site.start(rename(rename(rename(GRANTS, "vision", "cv"), "long", "xl"), "debug", "try"))
    assert "now called 'cv'; use --account=cv" in lab.ana.refused("sbatch -A vision --wrap true")
    assert "now called 'xl'" in lab.ana.refused("sbatch -q long --wrap true")
    assert "now called 'try'" in lab.ana.refused("sbatch -p debug --wrap true")
    job = lab.ana.submit("--hold")
    assert "now called 'cv'" in lab.ana.refused(f"scontrol update JobId={job} Account=vision")


def test_a_chain_an_undo_and_a_name_that_is_used_again(lab):
    run_an_hour(lab, lab.ana)
    lab.reload(rename(LAB_POLICY, "vision", "sight"))
    cv = bare_rename(LAB_POLICY, "vision", "cv")
    lab.reload(formerly(cv, "cv", "sight"))
    lab.reload(formerly(cv, "cv", "[vision, sight]"))
    assert use(lab, "cv") == AN_HOUR
    lab.reload(formerly(LAB_POLICY, "vision", "cv"))
    assert use(lab, "vision") == AN_HOUR
    lab.reload(formerly(cv, "cv", "vision"))

    again = cv.replace("elisa: {account: language}", "elisa: {account: vision}")
    again = again.replace("  language: {}", "  language: {}\n  vision: {}")
    lab.write_policy(formerly(again, "cv", "vision"))
    assert "account 'vision' still exists" in lab.admin.refused("fatia policy reload")
    lab.reload(again)
    assert (use(lab, "cv"), use(lab, "vision")) == (AN_HOUR, 0)
    run_an_hour(lab, lab.elisa)
    lab.crash_and_restart()
    assert jobs_by(lab, "account") == {"cv": 1, "vision": 1}


def test_a_swap_goes_through_a_third_name(lab):
    run_an_hour(lab, lab.ana)
    lab.write_policy(formerly(formerly(LAB_POLICY, "vision", "language"), "language", "vision"))
    assert "go through a third name" in lab.admin.refused("fatia policy reload")
    policy = LAB_POLICY
    for old, new in (("vision", "spare"), ("language", "vision"), ("spare", "language")):
        lab.reload(rename(policy, old, new))
        policy = bare_rename(policy, old, new)
    assert (use(lab, "language"), use(lab, "vision")) == (AN_HOUR, 0)


@pytest.mark.parametrize(
    ("accounts", "advice"),
    [
        ("{a: {formerly: x}, b: {formerly: x}}", "account 'a' is already formerly 'x'"),
        ("{a: {formerly: a}}", "is its present name"),
        ("{a: {formerly: root}}", "above all others"),
        ("{a: {formerly: x}, b: {parent: x}}", "it is now called 'a'"),
    ],
)
def test_mistakes_in_former_names(site, accounts, advice):
    site.ana.write("p.yaml", f"version: 1\naccounts: {accounts}")
    assert advice in site.ana.refused("fatia policy check p.yaml")


def test_merged_accounts_add_up_their_use_and_its_history(lab):
    run_an_hour(lab, lab.davi)
    run_an_hour(lab, lab.davi, "-A language")
    run_an_hour(lab, lab.elisa)

    def history(account):
        series = lab.admin.report(f"share history {account}")["associations"]
        points = next(each for each in series if not each["user"])["points"][:-1]
        return {point["time"]: point["usage_hours"] for point in points}

    until(lambda: sum(history("language").values()) > 0)
    robotics, language = history("robotics"), history("language")
    total = use(lab, "robotics") + use(lab, "language")
    lab.reload(merge(LAB_POLICY, "language", "robotics"))
    assert use(lab, "robotics") == pytest.approx(total, rel=0.001)
    assert lab.share("davi")["usage_hours"] == pytest.approx(68, rel=0.03)
    assert jobs_by(lab, "account") == {"robotics": 3}
    merged = history("robotics")
    assert [merged[at] for at in robotics] == pytest.approx(
        [robotics[at] + language[at] for at in robotics]
    )


def test_users_own_accounts_can_become_a_group(site):
    policy = LAB_POLICY[: LAB_POLICY.index("accounts:")]
    lab = site.start(policy)
    run_an_hour(lab, lab.ana)
    waiting = lab.ana.submit("--hold")
    grouped = policy + "accounts:\n  vision: {}\nusers:\n  ana: {account: vision}\n"
    assert "add 'formerly: ana' to the new account" in refuse(lab, grouped)
    lab.reload(formerly(grouped, "vision", "[ana]"))
    assert (use(lab, "vision"), lab.queue("%a")) == (AN_HOUR, {waiting: "vision"})


def test_an_ended_job_is_requeued_under_the_new_names(lab):
    job = lab.davi.submit("--wait -A language -p debug -q interactive", "true")
    policy = rename(rename(LAB_POLICY, "language", "nlp"), "interactive", "quick")
    lab.reload(rename(policy, "debug", "try"))
    lab.davi.run(f"scontrol requeuehold {job}")
    assert lab.queue("%a %q %P") == {job: "nlp quick try"}


def test_a_log_with_old_names_is_imported_and_replayed_under_the_new(site):
    policy = rename(rename(LAB_POLICY, "language", "nlp"), "interactive", "quick")
    lab = site.start(rename(policy, "debug", "try"))
    too_long = LOG.splitlines()[1].replace("900", "901").replace("T00:30", "T02:30")
    lab.admin.write("log", LOG)
    lab.admin.run("fatia import log")
    listed = lab.admin.run("sacct -anXP -S 2019-01-01 -o account,qos,partition")
    assert listed == "nlp|quick|try\n"

    lab.admin.write("log", LOG.replace("AllocTRES", "AllocTRES|Timelimit")[:-1] + "|00:30:00\n")
    lab.admin.write("log", lab.admin.read("log") + too_long + "|03:00:00\n")
    said = lab.admin.prose(f"fatia replay log --policy {lab.policy} --jobs jobs.csv")
    assert "partition try" in said
    assert next(csv.DictReader(io.StringIO(lab.admin.read("jobs.csv"))))["account"] == "nlp"


def test_grants_follow_a_qos_and_one_is_left_after_a_merge(site):
    policy = GRANTS.replace("qos:\n", "qos:\n  huge: {needs_grant: true}\n")
    lab = site.start(policy)
    lab.gil.run("fatia grant add ana --qos long; fatia grant add ana --qos huge --until 2099-01-01")
    assert "would lose: 1 grant" in refuse(lab, bare_rename(policy, "long", "xl"))
    waiting = lab.ana.submit("-q long --hold")
    lab.reload(rename(policy, "long", "xl"))
    lab.ana.run(f"scontrol release {waiting}")
    assert lab.running() == {waiting}

    lab.reload(merge(bare_rename(policy, "long", "xl"), "huge", "xl"))
    grants = lab.gil.report("grant list")["grants"]
    assert [(each["qos"], each["until"]) for each in grants if each["state"] == "granted"] == [
        ("xl", None)
    ]
    lab.gil.run("fatia grant revoke ana --qos xl")
    assert "no longer has" in lab.ana.refused("sbatch -q xl --wrap true")


def test_approved_shares_follow_an_account_and_add_up_in_a_merge(site):
    lab = site.go_to("2040-12-01 10:00").start(DEPARTMENT)
    lab.gil.run("fatia shares adjust theory=60 astro=10 --year 2041 && fatia shares approve")
    assert "its approved yearly shares" in refuse(lab, bare_rename(DEPARTMENT, "theory", "math"))
    lab.reload(rename(DEPARTMENT, "theory", "math"))
    lab.advance(40 * DAY)
    before = {name: lab.share(name)["share"] for name in ("math", "astro", "matter")}
    assert before["math"] == pytest.approx(6 * before["astro"])

    lab.reload(merge(bare_rename(DEPARTMENT, "theory", "math"), "matter", "astro"))
    assert lab.share("astro")["share"] / lab.share("math")["share"] == pytest.approx(
        (before["astro"] + before["matter"]) / before["math"]
    )
    assert "matter" not in lab.gil.run("fatia shares list")


def test_a_reservation_follows_its_group_its_funders_and_its_node(site):
    lab = site.go_to("2040-09-01 10:00").start(CAMPUS)
    asking = "fatia reservation request --purpose work --start 2040-09-15 --end 2040-10-31 "
    lab.carla.run(asking + "--group vision --for vision --node gpu1 --gpus 4")
    lab.ana.run("fatia reservation approve 1")
    assert "would lose: 1 reservation" in refuse(lab, bare_rename(CAMPUS, "vision", "cv"))

    # The new name sorts before that of the other funder, and the old one after it.
    policy = rename(CAMPUS, "vision", "cv")
    lab.reload(policy)
    assert lab.gil.report("reservation show 1")["missing_approvals"] == ["robotics", "admin"]
    lab.bruno.run("fatia reservation approve 1")
    lab.gil.run("fatia reservation approve 1")
    lab.davi.refused(asking + "--group robotics --for robotics --node gpu1 --gpus 1")
    lab.go_to("2040-09-16 10:00")
    run_an_hour(lab, lab.carla)
    used = lab.gil.report("reservation show 1")["use"]["gpu_hours"]
    assert used == pytest.approx(1, rel=0.03)
    waiting = lab.carla.submit("-G4 --reservation 1 --hold")

    lab.reload(policy.replace("gpu1", "turing"))
    others = [job for one in (lab.bruno, lab.davi, lab.hugo) for job in one.submit("-G1", count=2)]
    assert len(lab.running() & set(others)) == 4
    assert lab.gil.report("reservation show 1")["use"]["gpu_hours"] == used
    lab.carla.run(f"scontrol release {waiting}")
    assert waiting in lab.running()


def test_a_partition_stays_down_but_does_not_take_another_down(lab):
    lab.admin.run("scontrol update PartitionName=debug State=DOWN")
    assert "its state DOWN" in refuse(lab, bare_rename(LAB_POLICY, "debug", "try"))
    job = lab.ana.submit("-p debug")
    lab.reload(rename(LAB_POLICY, "debug", "try"))
    assert lab.queue("%P %r") == {job: "try PartitionDown"}
    lab.reload(merge(bare_rename(LAB_POLICY, "debug", "try"), "try", "l40s"))
    assert lab.queue("%P %t") == {job: "l40s R"}


@pytest.mark.parametrize("change", [lambda lab, policy: lab.reload(policy), restart])
def test_a_drain_stays_with_the_machine(lab, change):
    running = lab.ana.start()
    lab.admin.run("scontrol update NodeName=gpu1 State=DRAIN Reason=fan")
    waiting = lab.ana.submit("-w gpu1")
    change(lab, LAB_POLICY.replace("gpu1", "turing"))
    assert lab.admin.run("sinfo -h -p l40s -o '%N %E'") == "turing fan\n"
    assert lab.queue("%t %N") == {running: "R turing", waiting: "PD "}
    lab.admin.run("scontrol update NodeName=turing State=RESUME")
    assert lab.running() == {running, waiting}
    change(lab, LAB_POLICY)
    assert lab.doctor("node") is None


def test_a_drain_and_maintenance_outlast_a_new_host_name(site):
    site.write_policy("version: 1")

    def boot_as(host):
        start = f"hostname {host} && exec fatiad --state {site.state} --policy {site.policy}"
        site.arguments = ["unshare", "--uts", "sh", "-c", start]
        site.restart()

    boot_as("first")
    site.admin.run("scontrol update NodeName=first State=DRAIN Reason=fan")
    site.admin.run("fatia admin maintenance --duration 1h")
    job = site.ana.submit()
    site.stop()
    boot_as("second")
    assert site.admin.run("sinfo -h -o '%N %E'") == "second fan\n"
    site.admin.run("scontrol update NodeName=second State=RESUME")
    assert site.running() == set()
    site.advance(2 * HOUR)
    until(lambda: site.running() == {job})


def test_a_reload_that_would_lose_use_is_refused_however_it_is_asked_for(lab):
    run_an_hour(lab, lab.ana)
    cause = refuse(lab, bare_rename(LAB_POLICY, "vision", "cv"))
    assert "The account vision seems to be renamed to cv" in cause
    assert "add 'formerly: vision' to account cv" in cause
    lab.admin.refused(f"fatia policy check {lab.policy}")
    lab.admin.refused("scontrol reconfigure")
    (problem,) = json.loads(lab.gil.attempt("fatia policy check --json").stdout)["problems"]
    assert (problem["severity"], problem["line"]) == ("error", None)
    refusals = lab.log.read_text().count(cause)
    lab.daemon.send_signal(signal.SIGHUP)
    until(lambda: lab.log.read_text().count(cause) > refusals)
    assert use(lab, "vision") == AN_HOUR

    assert "only an admin" in lab.ana.refused("fatia policy reload --force")
    assert "warning: The account vision" in lab.gil.run("fatia policy reload --force 2>&1")
    assert use(lab, "cv") == 0
    assert [entry[0] for entry in audited(lab, "policy force")] == ["gil"]
    lab.reload(rename(LAB_POLICY, "vision", "cv"))
    assert use(lab, "cv") == AN_HOUR


def test_the_use_of_a_running_job_counts_and_so_does_a_rename_in_two_steps(lab):
    lab.ana.start("-G1")
    lab.advance(HOUR)
    lab.reload(LAB_POLICY.replace("  vision: {}", "  vision: {}\n  cv: {}"))
    assert "renamed to cv" in refuse(lab, bare_rename(LAB_POLICY, "vision", "cv"))


def test_a_reload_that_would_strand_jobs_or_lift_a_cap_is_refused(lab):
    running = lab.ana.start("-G2")
    cause = refuse(lab, bare_rename(LAB_POLICY, "normal", "usual"))
    assert f"1 running job, {running}, would count against no cap" in cause
    assert "add 'formerly: normal' to QoS usual" in cause

    first, _ = lab.bruno.submit("--hold -p debug", count=2)
    cause = refuse(lab, bare_rename(LAB_POLICY, "debug", "try"))
    assert f"2 waiting jobs, such as {first}, would never start: there is no partition" in cause
    assert "formerly: robotics" in refuse(lab, bare_rename(LAB_POLICY, "robotics", "robots"))
    shorter = LAB_POLICY.replace("default_time: 30m, max_time: 1h", "max_time: 10m")
    assert "or cancel them" in refuse(lab, shorter)

    # Jobs that are stranded already do not stand in the way of later changes.
    lab.reload(shorter, "--force")
    lab.reload(shorter + "kill_wait: 1m\n")
    assert "2 waiting jobs" in lab.doctor("policy")["finding"]


def test_changes_that_are_no_rename_need_no_force(lab):
    run_an_hour(lab, lab.ana)
    run_an_hour(lab, lab.davi, "-A language")
    # One group leaves as another comes, one is dissolved, and names without records change.
    policy = LAB_POLICY.replace("vision", "chemistry").replace("  ana:", "  hugo:")
    policy = policy.replace("  language: {}\n", "").replace(", also: [language]", "")
    policy = policy.replace("account: language", "account: robotics")
    lab.reload(bare_rename(bare_rename(policy, "interactive", "quick"), "debug", "try"))
    assert lab.doctor("policy") is None


def test_a_restart_without_formerly_loses_nothing_and_says_what_to_do(lab):
    run_an_hour(lab, lab.ana)
    running, waiting = lab.ana.start("-G2"), lab.ana.submit("-G1")
    policy = bare_rename(bare_rename(LAB_POLICY, "vision", "cv"), "normal", "usual")
    restart(lab, policy)
    lab.crash_and_restart()
    lab.reload(policy)
    for said in (lab.log.read_text(), lab.admin.prose("fatia doctor")):
        assert "add 'formerly: vision' to account cv" in said
        assert "which lacks: its use of 3" in said
        assert f"1 waiting job, {waiting}, cannot start" in said
        assert "add 'formerly: normal' to QoS usual" in said

    run_an_hour(lab, lab.ana)
    lab.reload(formerly(formerly(policy, "cv", "vision"), "usual", "normal"))
    assert lab.doctor("policy") is None
    assert use(lab, "cv") == pytest.approx(34 + 34 + 65.5, rel=0.03)
    lab.cancel(running)
    assert lab.running() == {waiting}


def test_a_store_of_the_released_format_is_renamed_at_its_first_start(site):
    policy = (PROJECT / "tests/stores/policy.yaml").read_text()
    lab = site.go_to("2040-09-02 15:00").start(policy)
    lab.stop()
    for file in (lab.state / "db").iterdir():
        if file.name != "fatia.db":
            file.unlink()
    os.truncate(lab.state / "db/fatia.db", 0)
    store = sqlite3.connect(lab.state / "db/fatia.db")
    store.executescript((PROJECT / "tests/stores/format-5.sql").read_text())
    store.execute("REPLACE INTO pauses VALUES (0, 'gpu1', 'fan', 'root', 1)")
    store.commit()
    store.close()
    lab.write_policy(bare_rename(policy, "vision", "cv").replace("gpu1", "turing"))
    lab.restart()
    assert "fan" in lab.doctor("node")["finding"]
    assert "add 'formerly: vision' to account cv" in lab.doctor("policy")["fix"]


def test_a_rename_that_cannot_be_stored_changes_nothing(lab):
    run_an_hour(lab, lab.ana)
    job = lab.ana.submit("--hold")
    lab.stop()
    store = sqlite3.connect(lab.state / "db/fatia.db")
    store.execute(
        "CREATE TRIGGER refuse BEFORE INSERT ON audit WHEN new.action = 'policy rename'"
        " BEGIN SELECT raise(ABORT, 'disk full'); END"
    )
    store.close()
    lab.restart()
    lab.write_policy(rename(LAB_POLICY, "vision", "cv"))
    assert "disk full" in lab.admin.refused("fatia policy reload")
    assert (use(lab, "vision"), lab.queue("%a")) == (AN_HOUR, {job: "vision"})
    assert jobs_by(lab, "account") == {"vision": 1}
    lab.crash_and_restart()
    assert "the renames wait for the next reload" in lab.log.read_text()


def fill_history(lab, count):
    """Copies the first job, as one that ended long ago, so many times."""
    lab.ana.submit("--wait", "true")
    lab.stop()
    store = sqlite3.connect(lab.state / "db/fatia.db")
    columns = [f"[{row[1]}]" for row in store.execute("PRAGMA table_info(runs)")]
    changed = {"[key]": "n", "[id]": "n"}
    changed |= {f"[{name}_time]": f"{name}_time - 1e10" for name in ("submit", "start", "end")}
    store.execute(
        f"WITH RECURSIVE ids (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM ids WHERE n < {count})"
        f" INSERT INTO runs SELECT {', '.join(changed.get(name, name) for name in columns)}"
        " FROM ids, (SELECT * FROM runs WHERE key = 1)"
    )
    store.commit()
    store.close()
    lab.restart()


def test_a_long_history_is_renamed_through_a_crash_and_further_renames(lab):
    fill_history(lab, 30000)
    lab.reload(rename(LAB_POLICY, "vision", "sight"))
    lab.reload(formerly(LAB_POLICY, "vision", "sight"))
    cv = bare_rename(LAB_POLICY, "vision", "cv")
    lab.reload(formerly(cv, "cv", "vision"))
    lab.stop(signal.SIGKILL)
    lab.write_policy(cv)
    lab.restart()
    assert jobs_by(lab, "account") == {"cv": 30000}

    # A name that is given out again at once does not get the old jobs.
    lab.reload(rename(cv, "cv", "sight"))
    lab.reload(rename(bare_rename(cv, "cv", "sight"), "language", "cv"))
    lab.elisa.submit("--wait", "true")
    assert jobs_by(lab, "account") == {"sight": 30000, "cv": 1}


@pytest.mark.skipif("FATIA_TEST_LONG" not in os.environ, reason="make test-limits runs it")
def test_a_rename_with_a_million_ended_jobs_keeps_nobody_waiting(lab):
    fill_history(lab, 1000000)
    began = time.monotonic()
    lab.reload(rename(LAB_POLICY, "vision", "cv"))
    waits = [time.monotonic() - began]
    while "the whole history now has the new names" not in lab.log.read_text():
        asked = time.monotonic()
        lab.ana.run("squeue")
        waits.append(time.monotonic() - asked)
        assert asked - began < 600
    print(
        f"reload {waits[0]:.2f} s, history {time.monotonic() - began:.1f} s, "
        f"squeue {sorted(waits)[len(waits) // 2]:.3f} s, at most {max(waits[1:]):.2f} s"
    )
    assert max(waits) < 2
    assert jobs_by(lab, "account") == {"cv": 1000000}
