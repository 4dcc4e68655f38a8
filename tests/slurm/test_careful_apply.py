"""What apply and the daemon must leave alone on a cluster that was shaped by hand."""

import json
import re

import dumps
import hand_shaped
import pytest
from lab import DAY, until


@pytest.fixture
def lab(site):
    return hand_shaped.boot(site)


def edit(policy, old, new):
    assert old in policy
    return policy.replace(old, new, 1)


def with_keys(policy, name, keys):
    return edit(policy, f"  {name}: {{", f"  {name}: {{{keys}, ")


def without(policy, *names):
    """Drops these items of the policy, with the lines below them."""
    return re.sub(rf"(?m)^  ({'|'.join(names)}):.*\n(    .*\n)*", "", policy)


def accepts(person, options=""):
    return person.attempt(f"sbatch --hold {options} --wrap true").returncode == 0


def prose(text):
    return " ".join(text.split())


def undo_script(said):
    return re.search(r"To go back, run (.*)", said)[1]


def test_the_include_file_starts_from_each_partitions_own_line(lab):
    cluster, included = lab.cluster, lab.cluster.folder / "fatia.conf"
    conf = cluster.folder / "slurm.conf"
    (cluster.folder / "more.conf").write_text(
        "partitionname=DEFAULT PriorityJobFactor=3 # for those below\n"
        "PARTITIONNAME=late nodes=new1 \\\n  maxtime=60 DefMemPerNode=512 Hidden=YES\n"
    )
    conf.write_text(conf.read_text() + "include more.conf\n")
    cluster.restart()
    before = dumps.dump(cluster)
    policy = edit(lab.exported(), "max_time: 14d", "max_time: 10d")

    # On a login node, the controller's path is not this machine's.
    lab.write_policy(policy)
    login = f"unshare --uts sh -c 'hostname login; fatia policy apply {lab.policy} --yes' 2>&1"
    (copy := lab.folder / "stale.conf").write_text(conf.read_text().replace("include more", "#"))
    assert "differs from the controller's" in lab.admin.attempt(f"SLURM_CONF={copy} {login}").stdout
    assert dumps.dump(cluster) == before
    said = lab.admin.run(login)
    assert not included.exists()
    saved = re.search(r"Wrote (.*)", said)[1]
    assert f"Copy {saved} to {included} on the controller, head." in prose(said)
    lab.admin.run(undo_script(said))
    assert dumps.dump(cluster) == before

    assert "not a file that Fatia wrote" in lab.admin.refused(
        f"fatia policy apply {lab.policy} --yes --include {conf}"
    )
    said = prose(lab.apply(policy))
    assert f"Remove PartitionName from {cluster.folder}/more.conf (lines 1, 2)." in said
    assert "Add 'Include fatia.conf'" in said
    lines = dict(re.findall(r"(?m)^PartitionName=(\w+) (.*)$", included.read_text()))
    assert lines == hand_shaped.PARTITIONS | {
        "owner": hand_shaped.PARTITIONS["owner"].replace("14-0", "10-00:00:00"),
        "late": "PriorityJobFactor=3 nodes=new1 maxtime=60 DefMemPerNode=512 Hidden=YES",
    }

    # A second change, before the first is in force, by a file that does not describe the first.
    included.write_text(included.read_text() + "# ask Gil first\n")
    lab.apply("version: 1\nkill_wait: 9s")
    assert included.read_text().count("#") == 3  # its own two lines, and the admin's
    cluster.include()
    printed = [
        "change slurm.conf: KillWait 30 -> 9",
        "change partition owner: MaxTime 14-00:00:00 -> 10-00:00:00",
    ]
    dumps.assert_differ_by(printed, before, dumps.dump(cluster))


def test_what_does_not_fit_the_cluster_is_refused(lab):
    result = lab.admin.attempt("fatia policy export")
    for omission in (
        "slurm.conf: PreemptType is preempt/qos",
        "slurm.conf: Licenses is matlab:2",
        "qos scavenger: GraceTime is 10",
        "qos scavenger: PreemptMode is requeue",
        "qos high: UsageThreshold is 0.5",
        "qos high: MaxJobsAccruePU is 2",
        "account souza: Priority is 7",
        "account souza: Coordinators carla",
        "user davi in souza: GrpJobs is 0",
        "user bruno in souza for partition debug: MaxJobs is 1",
        "user hugo: AdminLevel is Operator",
        "partition gpu: NodeSets is ibnodes",
        "node gpu1: AvailableFeatures is amd,ib",
        "reservation class",
    ):
        assert omission in result.stderr
    assert "user carla in souza" not in result.stderr  # she only inherits her limits
    policy = result.stdout
    assert "PrivateData hides" in lab.ana.refused("fatia policy export")
    assert lab.hugo.run("fatia policy export 2>/dev/null") == policy

    before = dumps.dump(lab.cluster)
    spare = edit(policy, "partitions:\n", "partitions:\n  spare: {nodes: [new1]}\n")
    for wrong, complaint in (
        (edit(spare, "cluster: lab", "cluster: other"), "for cluster other, and this is lab"),
        (spare.replace("new1", "new2"), "partition spare has the node new2, which Slurm lacks"),
    ):
        lab.write_policy(wrong)
        assert complaint in lab.admin.refused(f"fatia policy apply {lab.policy} --yes")
        assert complaint in lab.admin.refused(f"fatia policy diff {lab.policy}")
    lab.write_policy(spare)
    assert "undo script cannot be saved" in lab.admin.refused(
        f"XDG_STATE_HOME=/dev/null fatia policy apply {lab.policy} --yes"
    )
    assert dumps.dump(lab.cluster) == before
    lab.apply(spare)
    assert lab.admin.run("sinfo -h -p spare -o %N") == "new1\n"

    # Somebody changes the cluster while apply waits for its answer, and then while it works.
    lab.write_policy(with_keys(spare, "elisa", "shares: 4"))
    waiting = lab.admin.begin(f"fatia policy apply {lab.policy}")
    assert b"elisa" in waiting.stdout.readline()
    lab.admin.run("sacctmgr -i modify user fabio set fairshare=8")
    assert b"has changed while this waited" in waiting.communicate(b"y\n")[0]
    lab.admin.run("sacctmgr -i modify user fabio set fairshare=1")
    (stand_in := lab.folder / "meddling").mkdir()
    (stand_in / "sacctmgr").write_text(
        '#!/bin/sh\ncase "$*" in *modify*)\n'
        "/usr/bin/sacctmgr -i modify user fabio set fairshare=9; esac\n"
        'exec /usr/bin/sacctmgr "$@"\n'
    )
    (stand_in / "sacctmgr").chmod(0o755)
    result = lab.admin.attempt(
        f"PATH={stand_in}:$PATH fatia policy apply {lab.policy} --yes --json"
    )
    assert result.returncode == 1
    assert json.loads(result.stdout)["unannounced"] == [
        "change user fabio in lima: Fairshare 1 -> 9"
    ]
    assert lab.diff() == ["change user fabio in lima: Fairshare 9 -> 1"]


def test_pruning_keeps_what_is_still_named_and_what_other_clusters_have(lab):
    cluster = lab.cluster
    cluster.run("sacctmgr -i add qos spare Description='$(id) a' Preempt=scavenger GraceTime=7")
    cluster.run(
        "sacctmgr -i",
        "add account old Description=physicists Organization=science QOS=normal,spare MaxJobs=3\n"
        "add user iris Account=old WCKeys=a,b GrpJobs=4\nadd coordinator Account=old Names=ana\n"
        "add user bruno Account=lima\nadd user bruno Account=lima Partition=gpu\nexit\n",
    )
    before, own = dumps.dump(cluster), dumps.own_settings(cluster)
    policy = without(lab.exported(), "gpupart", "spare", "old", "iris", "carla", "ext.", "course")
    policy = edit(policy, "also: [lima]", "shares: 2")
    lab.write_policy(policy)
    printed = lab.diff("--prune")
    said = lab.apply(policy, "--prune")
    assert "The qos gpupart stays, since partition gpu names it." in said
    assert "The user carla stays, since they coordinate account souza." in said
    assert "The account course stays, since reservation class names it." in said
    assert {"remove qos spare", "remove account old", "remove user bruno in lima"} < set(printed)
    cluster.restart()
    dumps.assert_differ_by(printed, before, dumps.dump(cluster))
    for _ in range(2):  # the second time, there is nothing to take back
        lab.admin.run(undo_script(said))
    assert dumps.differences(before, dumps.dump(cluster)) == {}
    assert dumps.own_settings(cluster) == own

    cluster.run(
        "sacctmgr -i",
        "add cluster other\nadd account far Cluster=other\n"
        "add user joao,ext1 Account=far Cluster=other\nexit\n",
    )
    elsewhere = cluster.run("sacctmgr -nP show association cluster=other")
    assert "joao" not in lab.admin.run("fatia policy export 2>&1")
    assert "The qos spare stays, since cluster other shares it" in lab.apply(policy, "--prune")
    assert lab.diff("--prune") == []
    assert "ext1" not in cluster.run("sacctmgr -nP show association cluster=lab")
    assert cluster.run("sacctmgr -nP show association cluster=other") == elsewhere


def test_a_quota_has_all_of_the_qos_that_it_replaces(lab):
    before, own = dumps.dump(lab.cluster), dumps.own_settings(lab.cluster)
    plain = lab.exported()
    jobs = [lab.bruno.submit("--hold"), lab.bruno.submit("--hold -p debug")]
    said = lab.apply(with_keys(plain, "bruno", "quota: {gpu_hours: 90}"))
    assert "The quota does not hold for user bruno in souza for partition debug" in said
    assert lab.queue("%q") == dict(zip(jobs, ["quota-bruno", "interactive"], strict=True))
    lab.cluster.include()
    after = dumps.dump(lab.cluster)
    assert after["qos quota-bruno"] == before["qos normal"] | {
        "Description": "quota-bruno",
        "Flags NoDecay": "yes",
        "GrpTRESMins billing": 90 * 60 * 32,
    }
    assert "Preempt quota-bruno" in after["qos high"]
    assert accepts(lab.bruno, "-p gpu --gpus=a100:1")
    assert not accepts(lab.bruno, "-p gpu --gpus=a100:2")

    lab.admin.run(undo_script(said))
    assert lab.queue("%q")[jobs[0]] == "normal"
    lab.apply(with_keys(plain, "bruno", "quota: {gpu_hours: 90}"))
    lab.apply(plain, "--prune")
    lab.cluster.restart()
    assert dumps.differences(before, dumps.dump(lab.cluster)) == {}
    assert dumps.own_settings(lab.cluster) == own

    # Without `qos`, the file does not say which QoS is replaced.
    lab.apply(
        "version: 1\naccounts: {course: {}}\n"
        "users: {ext1: {account: course, quota: {gpu_hours: 1}}}"
    )
    assert dumps.dump(lab.cluster)["qos quota-ext1"]["MaxWall"] == 2 * DAY
    assert lab.diff() == []


def test_a_class_gets_quotas_and_leaves_them(lab):
    """So many names are too long for "Preempt+=", and the last one to go leaves an empty list."""
    plain = lab.exported()
    students = [f"  s{n}: {{account: lima, quota: {{gpu_hours: 1}}}}\n" for n in range(200)]
    policy = edit(plain, "\nusers:\n", "\nusers:\n" + "".join(students))
    lab.apply(policy)
    assert sum(key.startswith("Preempt ") for key in dumps.dump(lab.cluster)["qos high"]) == 202
    lab.apply(policy.replace("s7: {", "s7: {default_qos: interactive, "))
    assert "Preempt scavenger" not in dumps.dump(lab.cluster)["qos quota-s7"]


def test_an_account_that_moves_inherits_what_the_diff_says(lab):
    cluster = lab.cluster
    cluster.run("sacctmgr -i add account team Parent=souza")
    cluster.run("sacctmgr -i add user iris,joao Account=team")
    cluster.run("sacctmgr -i modify user iris set QOS+=long")
    before, own = dumps.dump(cluster), dumps.own_settings(cluster)
    policy = edit(
        without(lab.exported(), "joao"),
        "parent: souza",
        "parent: course, qos: [normal, interactive, scavenger], default_qos: normal",
    )
    lab.write_policy(policy)
    printed = lab.diff()
    assert "change user iris in team: MaxJobs 20 -> unset; Priority 7 -> unset" in printed
    assert "+QOS quota" in next(line for line in printed if "joao" in line)
    said = lab.apply(policy)
    dumps.assert_differ_by(printed, before, dumps.dump(cluster))
    lab.admin.run(undo_script(said))
    assert dumps.differences(own, dumps.own_settings(cluster)) == {}


def test_the_daemon_changes_only_what_was_decided(lab):
    cluster = lab.cluster
    cluster.run(
        "sacctmgr -i",
        "modify user elisa set GrpJobs=5 GrpSubmit=0\nmodify user fabio set GrpSubmit=7\nexit\n",
    )
    policy = edit(lab.exported(), "  long:\n", "  long:\n    needs_grant: true\n")
    policy = with_keys(policy, "carla", "quota: {gpu_hours: 5}")
    lab.apply(policy)
    cluster.run("sacctmgr -i add user fabio account=silva")  # the file lacks it
    before, own = dumps.accounting(cluster), dumps.own_settings(cluster)
    expiring = policy
    for name in ("bruno", "davi", "elisa", "fabio"):
        expiring = with_keys(expiring, name, "expires: 2020-01-01")

    def are_blocked():
        blocked = [
            name
            for name, item in dumps.own_settings(cluster).items()
            if item.get("GrpSubmit") == item.get("GrpJobs") == 0
        ]
        return len(blocked) == 6 and not accepts(lab.fabio, "-A silva")

    lab.apply(expiring)
    assert are_blocked()
    assert not accepts(lab.bruno, "-p debug")
    assert "The user davi in souza stays blocked: GrpJobs was 0" in lab.apply(policy)
    assert dumps.own_settings(cluster) == own

    lab.follow(expiring)
    until(are_blocked)
    until(lambda: "GrpSubmit 7 -> 0" in lab.admin.run("fatia audit"))
    policy = re.sub("expires: 2020-01-01, ", "", lab.policy.read_text())
    lab.reload(policy)
    until(lambda: dumps.own_settings(cluster) == own)

    lab.admin.run("fatia grant add bruno --qos long; fatia quota add carla --gpu-hours 100")
    lab.admin.run("fatia shares propose --year 2045; fatia shares adjust silva=50")
    lab.admin.run("fatia shares approve")
    lab.go_to("2045-07-01 12:00")
    until(lambda: dumps.accounting(cluster)["account silva"]["Fairshare"] > 1000)
    until(lambda: "account souza: Fairshare" in lab.admin.run("fatia audit"))
    decided = dumps.accounting(cluster)
    changed = {name: set(keys) for name, (_, keys) in dumps.differences(before, decided).items()}
    assert changed == {
        "user bruno in souza": {"QOS long"},
        "qos quota-carla": {"GrpTRESMins billing"},
    } | {f"account {name}": {"Fairshare"} for name in ("silva", "souza", "lima", "course")}

    # Where no daemon answers, all three stay.
    lab.stop()
    said = lab.apply(with_keys(policy, "hugo", "shares: 3"))
    assert "Left out: change user bruno in souza: -QOS long." in said
    assert list(dumps.differences(decided, dumps.accounting(cluster))) == ["user hugo in lima"]
    assert len(lab.diff("--no-daemon")) == len(changed)

    lab.write_policy(edit(policy, "cluster: lab", "cluster: other"))
    lab.restart()
    lab.admin.run("fatia grant revoke bruno 2>&1")
    until(lambda: "for cluster other" in str(lab.findings_named("sync")))
    assert "QOS long" in dumps.accounting(cluster)["user bruno in souza"]
    lab.stop()
    lab.write_policy(policy)
    lab.restart()
    until(lambda: dumps.own_settings(cluster)["user bruno in souza"] == own["user bruno in souza"])


def test_jobs_and_blocks_outlast_changes_to_partitions_and_users(lab):
    cluster = lab.cluster
    lab.apply(edit(lab.exported(), "max_time: 14d", "max_time: 10d"))
    cluster.include()
    cluster.run("scontrol create PartitionName=temp Nodes=new1")
    policy = edit(lab.exported(), "max_time: 10d", "max_time: 9d")
    lab.apply(policy)
    cluster.restart()
    assert "temp" in lab.ana.run("sinfo -h -o %R")

    running, held = lab.ana.start("-p owner -t 10"), lab.elisa.submit("--hold -q interactive")
    said = lab.apply(without(policy, "owner"), "--prune")
    assert "The partition owner stays, since it has jobs." in said
    cluster.run("scontrol reconfigure")
    assert lab.queue() == {running: "R", held: "PD"}

    said = lab.apply(with_keys(policy, "elisa", "quota: {gpu_hours: 9}"))
    assert "move to their new default QoS" in said
    lab.admin.run(undo_script(said))
    assert lab.queue("%q")[held] == "interactive"

    said = lab.apply(edit(policy, "davi: {account: souza}", "davi: {account: lima}"))
    assert re.search("add user davi in lima:.*GrpJobs 0", said)

    included = cluster.folder / "fatia.conf"
    good = included.read_text()
    trial = cluster.folder / "trial.conf"
    trial.write_text(good.replace("PartitionName=temp", "PartitionName=temp Colour=red"))
    conf = cluster.folder / "slurm.conf"
    whole = conf.read_text()
    conf.write_text(re.sub(r"(?m)^Include .*", "", whole))
    refusal = lab.admin.refused(f"fatia policy apply {lab.policy} --yes --include {trial}")
    assert "Slurm could not read the include file" in refusal
    conf.write_text(whole)
