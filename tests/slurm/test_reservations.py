"""Reservations on a cluster: what they really hold, and those that admins have made by hand."""

import re
import time
from datetime import UTC, datetime, timedelta

import cluster
import hand_shaped
import pytest
from cluster import Node, slurm_version
from lab import until
from visitors import await_url, browse, with_web

RULES = """
funding:
  - {node: gpu1, gpus: 4, cpus: 96, by: [silva]}
  - {node: gpu2, gpus: 2, cpus: 64, by: [silva]}
  - {node: cpu1, cpus: 32, by: [silva]}
  - {node: plain, gpus: 4, cpus: 32, by: [silva]}
  - {node: mixed, gpus: 4, cpus: 32, by: [silva]}
reservations: {notice: 0s, min_length: 1d}
"""
OPEN = "PrivateData=\nPartitionName=all Nodes=gpu[1-2],plain,mixed DefaultTime=10\n"


@pytest.fixture
def lab(site, monkeypatch):
    """Node `plain` has GPUs without a type and two threads a core, and `mixed` has two types."""
    boot = cluster.Cluster.boot

    def boot_reshaped(self, qos):
        conf, gres = self.folder / "slurm.conf", self.folder / "gres.conf"
        text = conf.read_text().replace("gpu:none:", "gpu:")
        text = text.replace("gpu:both:4", "gpu:a100:2,gpu:l40s:2")
        conf.write_text(text.replace("Core=1 CoresPerSocket=16", "Core=2 CoresPerSocket=16"))
        both = r"\1a100\2[0-1]\n\1l40s\2[2-3]"
        text = re.sub(r"(.*Type=)both(.*)\[0-3]", both, gres.read_text())
        gres.write_text(text.replace(" Type=none", ""))
        boot(self, qos)

    monkeypatch.setattr(cluster.Cluster, "boot", boot_reshaped)
    monkeypatch.setitem(hand_shaped.NODES, "plain", Node(16, 64, 4, "none"))
    monkeypatch.setitem(hand_shaped.NODES, "mixed", Node(32, 64, 4, "both"))
    hand_shaped.boot(site, OPEN)
    site.cluster.run("sacctmgr -i modify qos high set Preempt=''")
    return site.follow(with_web(site.exported() + RULES))


def day(offset):
    return (datetime.now(UTC) + timedelta(days=offset)).date()


def asking(hardware, first=0, last=3):
    return (
        f"fatia reservation request --group silva --for ana --purpose paper {hardware}"
        f" --start {day(first)} --end {day(last)}"
    )


def reserve(lab, hardware):
    number = lab.ana.report(asking(hardware).removeprefix("fatia "))["id"]
    return lab.admin.report(f"reservation approve {number}")


def in_slurm(lab):
    lines = lab.cluster.run("scontrol -o show reservation").splitlines()
    return {line.split()[0].partition("=")[2]: line for line in lines if "=" in line}


def listed(lab):
    return {each["id"]: each for each in lab.admin.report("reservation list")["reservations"]}


def take_all(lab, options, count):
    """An outsider submits `count` such jobs. Returns those that Slurm starts."""
    jobs = set(lab.ines.submit(f"-p all -q high {options}", count=count))

    def cycles():
        return int(re.search(r"Total cycles: *(\d+)", lab.cluster.run("sdiag"))[1])

    before = cycles()
    until(lambda: cycles() >= before + 3)
    return jobs & lab.running()


def waiting(lab):
    states = {job: text.split(maxsplit=1) for job, text in lab.queue("%t %r").items()}
    return {job: reason for job, (state, reason) in states.items() if state == "PD"}


def test_outsiders_cannot_take_what_is_reserved(lab):
    version = slurm_version()
    cases = [
        ("plain", [""], version >= (24, 11)),
        ("gpu1", ["", "l40s:"], version >= (25, 5, 3)),
        ("mixed", ["", "a100:"], version >= (25, 5, 3)),
    ]
    for node, kinds, is_held in cases:
        hardware = f"--node {node} --gpus 2 --cpus 8"
        if not is_held:
            refusal = lab.ana.refused(asking(hardware))
            assert "cannot reserve some of a node's GPUs" in refusal
            assert "as a whole, without --gpus" in refusal
            continue
        held = reserve(lab, hardware)
        assert (held["state"], held["gpus"], held["in_slurm"]) == ("active", 2, True)
        assert f" TRES=cpu={held['cpus']}," in in_slurm(lab)[str(held["id"])]
        for kind in kinds:
            taken = take_all(lab, f"-w {node} --gres=gpu:{kind}1", 4)
            assert len(taken) == (0 if kind == "a100:" else 2), (node, kind)
            lab.ana.start(f"-p all -q scavenger -w {node} --gres=gpu:{kind}2")
            lab.cancel(*lab.queue())
        lab.ana.run(f"fatia reservation release {held['id']}")
    assert bool(lab.doctor("gpu parts")) == (version < (25, 5, 3))
    if version >= (25, 5, 3):
        assert "only one type" in lab.ana.refused(asking("--node gpu1,gpu2 --gpus 1"))

    # Some CPUs are held, but no version holds memory with them.
    cores = reserve(lab, "--node plain --cpus 8")
    assert (cores["cpus"], cores["memory_bytes"]) == (8, 0)
    assert "of memory" not in lab.ana.prose(f"fatia reservation show {cores['id']}")
    assert any("reserves no memory" in warning for warning in cores["warnings"])
    assert len(take_all(lab, "-w plain -c 8", 4)) == 3
    lab.ana.start("-p all -w plain -c 8")
    lab.cancel(*lab.queue())
    assert len(take_all(lab, "-w plain --mem=64G", 1)) == 1

    whole = reserve(lab, "--node gpu2")
    assert (whole["gpus"], whole["memory_bytes"]) == (2, 256 << 30)
    assert not take_all(lab, "-w gpu2 --mem=256G", 1) | take_all(lab, "-w gpu2 -G1", 1)
    for command in ("when", "cost"):  # its holder need not name it
        assert lab.ana.report(f"{command} -G a100:1 -t 10")["forecast"]["p50"] < time.time() + 60
    lab.ana.start("-p all -q scavenger -w gpu2 -G2 --mem=256G")

    # gil is in lima only through an association for one partition.
    number = lab.ana.report(
        asking("--node cpu1", 2, 4).removeprefix("fatia ").replace("for ana", "for lima")
    )["id"]
    lab.admin.run(f"fatia reservation approve {number}")
    assert " Users=elisa,fabio,gil,hugo,ines " in in_slurm(lab)[str(number)]
    assert number in [each["id"] for each in lab.gil.report("whoami")["reservations"]]


def test_only_fatias_own_reservations_are_changed(lab):
    def make(name, keys):
        lab.cluster.run(f"scontrol create reservation ReservationName={name} {keys}")
        return in_slurm(lab)[name]

    by_hand = make("1", "Nodes=gpu2 Users=bruno StartTime=now Duration=600")
    assert reserve(lab, "--node gpu1")["slurm_name"] == "fatia-1"
    assert "--reservation=fatia-1" in lab.ana.prose("fatia reservation show 1")
    ours = lab.ana.start("--reservation=fatia-1")
    theirs = lab.bruno.start("--reservation=1")
    assert lab.ana.report(f"why {ours}")["job"]["reservation"] == "1"
    assert lab.bruno.report(f"why {theirs}")["job"]["reservation"] == "slurm-1"
    assert "made in Slurm" in lab.admin.refused("fatia reservation release slurm-1")
    lab.cancel(ours, theirs)
    lab.ana.run("fatia reservation release 1")
    assert in_slurm(lab).keys() == {"1", "class"}
    assert in_slurm(lab)["1"] == by_hand

    # A name that Fatia used once is free for anyone afterwards.
    lab.admin.run("fatia admin maintenance --node plain --duration 1h")
    lab.admin.run("fatia reservation release 2")
    later = make("2", "Nodes=plain Users=root StartTime=now Duration=90 Flags=MAINT,IGNORE_JOBS")

    # The released version made one under its id, with no record of it but the decision.
    lab.ana.run(asking("--node mixed"))
    make(
        "3",
        f"Nodes=mixed Users=ana StartTime=now EndTime={day(4)}T00:00:00"
        " Flags=MAGNETIC,FLEX,IGNORE_JOBS,NO_HOLD_JOBS_AFTER",
    )
    lab.cluster.stop("slurmctld")
    until(lambda: lab.ana.attempt("fatia status").stderr)
    delayed = lab.admin.attempt("fatia reservation approve 3")
    assert "reaches Slurm once it answers" in delayed.stderr
    assert "(approved, not in Slurm)" in delayed.stdout
    lab.cluster.start("slurmctld")
    until(lambda: not lab.ana.attempt("fatia status").stderr and listed(lab)[3]["in_slurm"])
    lab.ana.run(f"fatia reservation renew 3 --end {day(6)}")
    assert lab.admin.report("reservation approve 3")["slurm_name"] == "3"
    assert f"EndTime={day(7)}T00:00:00" in in_slurm(lab)["3"]
    assert not [line for line in lab.diff() if "reservation" in line]
    lab.ana.run("fatia reservation release 3")
    assert in_slurm(lab).keys() == {"1", "2", "class"}
    assert in_slurm(lab)["2"] == later


def test_reservations_made_by_hand_are_shown_and_respected(lab):
    weekly = listed(lab)["class"]
    assert (weekly["accounts"], weekly["cpus"], weekly["recurs"]) == (["course"], 32, "weekly")
    assert re.search(
        r"class +made in Slurm, weekly +32 CPUs on cpu1 +course",
        lab.ana.run("fatia reservation list"),
    )
    assert "Reservation class (made in Slurm, weekly)" in lab.ana.prose("fatia status")
    browse(await_url(lab).url, "external", link=lab.admin.run("fatia login").strip())

    # Slurm 22.05 itself overlooks a later week's.
    for first, last in ((0, 3), (6, 9)):
        refusal = lab.ana.refused(asking("--node cpu1 --cpus 2", first, last))
        assert "conflicts with reservation class" in refusal
    lab.ana.run(asking("--node cpu1", 2, 5) + " --dry-run")

    # A job that would run into it starts after it, and one of its holders' inside it.
    outside = lab.ana.submit("-p debug -t 3:00:00")
    inside = lab.ext1.submit("-p whole -t 10 --reservation=class")
    until(lambda: "None" not in waiting(lab).values())
    why = until(lambda: (it := lab.ana.report(f"why {outside}"))["job"]["reason"] != "None" and it)
    assert why["forecast"]["p10"] >= weekly["end_time"]
    assert [each["reservation"]["id"] for each in why["blockers"]] == ["class"]
    said = lab.ana.prose(f"fatia why {outside}")
    assert "Reservation class holds 32 CPUs" in said
    assert "The reservation was made in Slurm." in said
    assert lab.ana.report("when -p debug -t 3:00:00")["forecast"]["p10"] >= weekly["end_time"]
    assert "reservation class, which begins" in lab.ext1.prose(f"fatia why {inside}")
    lab.cancel(outside, inside)

    # A job uses a magnetic one unasked, if both its user and its account are allowed.
    lab.cluster.run(
        "scontrol create reservation ReservationName=pull Nodes=gpu2 StartTime=now Duration=600"
        " Accounts=lima Users=-elisa Flags=MAGNETIC"
    )
    until(lambda: "pull" in listed(lab))
    assert lab.fabio.report("when -w gpu2 -t 10")["forecast"]["p50"] < time.time() + 60
    lab.cancel(lab.fabio.start("-w gpu2 -t 10"))
    denied = lab.elisa.submit("-w gpu2 -t 10")
    why = until(lambda: (it := lab.elisa.report(f"why {denied}"))["job"]["reason"] != "None" and it)
    assert why["forecast"]["p10"] >= listed(lab)["pull"]["end_time"]
    lab.cancel(denied)

    lab.ana.run(asking("--node gpu1 --cpus 8"))
    lab.cluster.run(
        "scontrol create reservation ReservationName=work Nodes=gpu1 Users=root"
        " StartTime=now+1day Duration=60 Flags=MAINT"
    )
    until(lambda: "work" in listed(lab))
    assert "across the maintenance" in lab.admin.refused("fatia reservation approve 1")


def test_approve_fails_if_slurm_refuses(lab):
    lab.reload(lab.policy.read_text().replace("interval: 1s", "interval: 1h"))
    lab.ana.run(asking("--node gpu1"))
    lab.admin.run("fatia admin maintenance --node plain --duration 1h")  # after it, no poll is due
    lab.cluster.run(
        "scontrol create reservation ReservationName=first Nodes=gpu1 Users=bruno"
        " StartTime=now+1day Duration=60"
    )
    refusal = lab.admin.refused("fatia reservation approve 1")
    assert "Slurm refused it" in refusal
    assert re.search("overlaps with another|nodes are busy", refusal)
    assert (listed(lab)[1]["state"], listed(lab)[1]["in_slurm"]) == ("approved", False)
    assert "holds nothing; ask an admin" in lab.ana.prose("fatia reservation show 1")
    assert "Slurm refused reservation 1" in lab.ana.prose("fatia alerts")
    assert 1 not in [each["id"] for each in lab.ana.report("status")["reservations"]]
    assert lab.bruno.report("when -w gpu1 -t 10")["forecast"]["p50"] < time.time() + 60
    assert "Slurm refused it" in lab.admin.refused("fatia reservation approve 1")

    lab.cluster.run("scontrol delete ReservationName=first")
    assert lab.admin.report("reservation approve 1")["state"] == "active"
