"""The state disk is full, locked or remote; and the store keeps from filling it."""

import os
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest
from lab import DAY, HOUR, LAB_POLICY, MINUTE, PROJECT, needs_ana_unprivileged, until
from mishaps import block_writes, boot, fill, free, small_disk
from post import OUTLETS, hook_fixture, mail_fixture  # noqa: F401
from visitors import Visitor, start_with_web

MIB = 1 << 20


@pytest.fixture
def small_lab(mail, hook, site):
    with small_disk(site):
        yield site.start(LAB_POLICY + OUTLETS.format(mail.port, hook.port))


def open_store(lab):
    return closing(sqlite3.connect(lab.state / "db/fatia.db", check_same_thread=False))


def store_size(lab):
    return (lab.state / "db/fatia.db").stat().st_size


def kinds(hook):
    return [alert["kind"] for alert in hook.alerts]


def write_script(person, size):
    person.write("large", "#!/bin/sh\n".ljust(size, "#"))


def start_filler(lab):
    """A job that takes every block as soon as it is free."""
    (lab.state / "filler").touch()
    os.chown(lab.state / "filler", lab.ana.uid, lab.ana.gid)
    loop = f"while :; do cat /dev/zero >>{lab.state}/filler; sleep 0.01; done 2>/dev/null"
    job = lab.ana.start("", loop)
    until(lambda: os.statvfs(lab.state).f_bavail == 0)
    return job


def test_the_job_that_fills_the_disk_can_be_cancelled(small_lab, mail, hook):
    lab = small_lab
    other, waiter = lab.ana.start("-G2"), lab.ana.submit("-G2", "echo ran")
    held = lab.ana.submit("--hold", count=40)
    filler = start_filler(lab)

    assert "state disk is full" in lab.ana.refused("sbatch --wrap true")
    assert "state disk is full" in lab.ana.prose("fatia status")
    assert lab.ana.report("status")["disk_full"]
    assert lab.doctor("disk")["state"] == "fault"
    lab.advance(MINUTE)
    until(lambda: "disk_full" in kinds(hook) and "[lab] The state disk is full" in mail.subjects())
    assert "state disk is full" in lab.admin.run("fatia alerts")

    for job in [*held, other]:
        lab.cancel(job)
    assert "state disk is full" in lab.ana.run("sinfo -R -o %E")
    node = lab.ana.run("sinfo -h -N -o %N").split()[0]
    lab.admin.run(f"scontrol update NodeName={node} State=DRAIN Reason=cleaning")
    lab.cancel(filler)
    lab.crash_and_restart()
    for job in other, filler:
        assert lab.history(job, "state") == "CANCELLED by 0"
    assert lab.queue() == {waiter: "PD"}
    assert "cleaning" in lab.ana.run("sinfo -R")
    lab.admin.run(f"scontrol update NodeName={node} State=RESUME")
    assert lab.queue() == {waiter: "PD"}

    free(lab.state)
    lab.advance(MINUTE)
    assert lab.ana.await_line(f"slurm-{waiter}.out") == "ran"  # with no command to prompt it
    assert lab.doctor("disk")["state"] == "ok"
    assert not lab.ana.report("status")["disk_full"]
    assert kinds(hook).count("disk_full") == 1

    fill(lab.state)
    until(lambda: kinds(hook).count("disk_full") == 2 or lab.advance(1))


def test_the_reserve_lasts_for_days_and_for_many_changes(small_lab):
    lab = small_lab
    running, held = lab.ana.start("-t 2-0"), lab.ana.submit("--hold")
    filler = start_filler(lab)
    for turn in range(150):
        lab.advance(DAY // 150)
        lab.ana.run(f"scontrol update JobId={held} Comment={turn}")
    lab.cancel(running, held, filler)


def test_many_large_jobs_can_be_cancelled_and_their_space_comes_back(site):
    with small_disk(site, "64m"):
        lab = site.start()
        write_script(lab.ana, MIB)
        for person in lab.ana, lab.bruno, lab.carla:
            write_script(person, MIB)
            person.run("for _ in 1 2 3 4 5; do sbatch --hold large; done")
        fill(lab.state)
        lab.cancel(*range(1, 16))
        lab.advance(6 * MINUTE)
        until(lambda: lab.doctor("disk")["state"] == "ok" or lab.advance(10))
        until(lambda: os.statvfs(lab.state).f_bavail * 4096 > 12 * MIB)
        assert lab.ana.output("", "echo again") == "again\n"


@pytest.mark.parametrize("is_daemon_down", [False, True])
def test_a_job_that_ends_on_a_full_disk_keeps_its_outcome(small_lab, is_daemon_down):
    lab = small_lab
    lab.ana.run("mkfifo go")
    job = lab.ana.start("-G2", "read _ <go; exit 3")
    waiter = lab.ana.submit("-G2", "echo ran")
    script = lab.state / f"spool/{job}.0/script"  # not even its space comes free
    script.rename(lab.state / "script")
    script.touch()
    fill(lab.state)
    lab.advance(10 * MINUTE)
    if is_daemon_down:
        lab.stop()
        fill(lab.state)
    lab.ana.run("echo >go")
    if is_daemon_down:
        until((lab.state / f"spool/{job}.0/outcome").exists)
        lab.advance(HOUR)
        lab.restart()

    assert lab.await_end(job) == "FAILED|3:0"
    assert int(lab.history(job, "elapsedraw")) == pytest.approx(10 * MINUTE, abs=MINUTE)
    assert lab.ana.run(f"sacct -nP -j {job}.batch -o state,exitcode") == "FAILED|3:0\n"
    assert lab.queue() == {waiter: "PD"}
    free(lab.state)
    assert lab.await_end(waiter) == "COMPLETED|0:0"


def test_the_daemon_starts_on_a_disk_that_filled_while_it_was_stopped(small_lab):
    lab = small_lab
    first, second = lab.ana.start(), lab.ana.start()
    for job in first, second:
        lab.stop()
        fill(lab.state)
        lab.restart()
        assert job in lab.running()
        lab.cancel(job)


def test_the_reserve_does_not_grow_with_restarts(lab):
    sizes = set()
    for _ in range(3):
        lab.ana.submit("--hold")
        lab.stop()
        sizes.add(store_size(lab))
        lab.restart()
    assert max(sizes) - min(sizes) < MIB


def test_a_disk_without_inodes_is_full(site):
    with small_disk(site, options=",nr_inodes=100"):
        lab = site.start()
        job = lab.ana.start()
        with suppress(OSError):
            for number in range(100):
                (lab.state / f"empty-{number}").touch()
        assert "state disk is full" in lab.ana.refused("sbatch --wrap true")
        lab.cancel(job)
        assert lab.history(job, "state") == "CANCELLED by 0"


def test_cancelling_and_alerting_work_when_nothing_can_be_written(mail, hook, site):
    lab = site.start(LAB_POLICY + OUTLETS.format(mail.port, hook.port))
    job, spared, held = lab.ana.start(), lab.ana.start(), lab.ana.submit("--hold")
    block_writes(lab)
    assert "cannot write to its store" in lab.ana.refused("sbatch --wrap true")
    assert "are being stopped" in lab.ana.refused(f"scancel {job}")
    until((lab.state / f"spool/{job}.0/outcome").exists)
    assert lab.doctor("disk")["state"] == "fault"
    assert "store cannot be written" in lab.ana.prose("fatia status")
    lab.advance(MINUTE)
    until(lambda: mail.mails and hook.alerts)
    assert set(mail.subjects()) == {"[lab] The store cannot be written"}

    block_writes(lab, False)
    assert lab.await_end(job, "state").startswith("CANCELLED")
    assert lab.queue() == {spared: "R", held: "PD"}
    assert lab.doctor("disk")["state"] == "ok"
    assert kinds(hook).count("store_unwritable") == 1


def test_no_login_or_backup_is_given_that_the_store_has_not_recorded(site):
    lab = start_with_web(site)
    name = lab.ana.name
    block_writes(lab)
    assert "cannot write to its store" in lab.admin.refused("fatia admin backup copy.db")
    assert Visitor(lab.url).log_in(name).status >= 400

    block_writes(lab, False)
    assert "admin backup" not in lab.admin.run("fatia audit")
    assert Visitor(lab.url).log_in(name).status == 200
    lab.admin.run("fatia admin backup copy.db")
    assert lab.admin.run("fatia audit").count("admin backup") == 1


def test_a_policy_comes_into_force_when_nothing_can_be_written(site):
    lab = site.start()
    block_writes(lab)
    lab.reload(LAB_POLICY + "tmp_dir: /var/tmp\n")
    assert "/var/tmp" in lab.doctor("tmpdir")["finding"]
    block_writes(lab, False)


def test_one_user_cannot_fill_the_disk(site):
    with small_disk(site, "32m"):
        lab = site.start()
        for person in lab.ana, lab.bruno:
            write_script(person, MIB - 10000)
        lab.ana.run("for _ in 1 2 3; do sbatch --hold -a 1-1000 large; done")
        assert "over 3 MiB" in lab.ana.refused("sbatch large")
        lab.crash_and_restart()
        assert "over 3 MiB" in lab.ana.refused("sbatch large")
        lab.ana.submit("--wait", "true")
        lab.bruno.run("sbatch --wait large")
        lab.ana.run("scancel 1")
        assert "5 minutes after" in lab.ana.refused("sbatch large")
        lab.advance(6 * MINUTE)
        lab.queue()
        lab.ana.run("sbatch --hold large")


@needs_ana_unprivileged
def test_a_store_of_format_5_shrinks(site):
    stores = PROJECT / "tests/stores"
    lab = site.go_to("2040-09-02 15:00").start()
    lab.stop()
    (lab.state / "db/fatia.db").write_bytes(b"")
    with open_store(lab) as store:
        store.executescript((stores / "format-5.sql").read_text())
        store.executescript(
            "INSERT INTO notes VALUES ('old', zeroblob(20 << 20));"
            "DELETE FROM notes WHERE subject = 'old';"
            "UPDATE payloads SET script = script || hex(zeroblob(8 << 20)) WHERE key = 5"
        )
    boot(lab)
    lab.restart()
    assert 16 * MIB < store_size(lab) < 26 * MIB  # with the reserve
    lab.cancel(5)
    lab.advance(6 * MINUTE)
    until(lambda: store_size(lab) < 10 * MIB or lab.advance(1))


def test_forecasts_that_nothing_reads_are_deleted(lab):
    lab.cancel(lab.ana.submit("--hold"))
    lab.stop()
    with open_store(lab) as store, store:
        store.execute("UPDATE runs SET id = 60000")
        store.executemany(
            "REPLACE INTO forecasts (subject_id, subject_task, sighting) VALUES (?, -1, 0)",
            [[1], [2], [5000], [10000], [10001], [59999]],
        )
    lab.restart()
    with open_store(lab) as store:
        query = "SELECT subject_id FROM forecasts"
        until(lambda: store.execute(query).fetchall() == [(10001,), (59999,)] or lab.advance(10))


def test_a_submission_waits_for_another_programs_lock(lab):
    with open_store(lab) as store:
        store.execute("BEGIN IMMEDIATE")
        release = threading.Timer(0.5, store.rollback)
        release.start()
        job = lab.ana.submit("--hold")
        release.join()
    assert lab.queue() == {job: "PD"}


def test_doctor_warns_of_a_state_folder_on_nfs(site):
    library, source = site.folder / "nfs.so", Path(__file__).with_name("fake_nfs.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    site.daemon_environment = {
        "LD_PRELOAD": str(library),
        "ASAN_OPTIONS": site.environment["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
    }
    check = site.start().doctor("disk")
    assert check["state"] == "partly"
    assert "NFS" in check["finding"]
