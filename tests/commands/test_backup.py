"""fatia admin backup, and going on from a backup."""

import shutil
import signal
import sqlite3
from contextlib import closing

import pytest
from lab import ANA, HAS_USERS, HOUR, needs_ana_unprivileged, until
from mishaps import fill, mounted


def ids_in(backup):
    with closing(sqlite3.connect(f"file:{backup}?mode=ro", uri=True)) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return {job for (job,) in store.execute("SELECT id FROM runs")}


def put_back(lab, backup):
    """As docs/faults.md says."""
    owner = "-o fatia" if HAS_USERS else ""
    lab.admin.run(f"mv {lab.state}/db $(mktemp -u {lab.state}/db.XXXXXX)")
    lab.admin.run(f"install -D {owner} -m 600 {backup} {lab.state}/db/fatia.db")


def test_a_backup_amid_submissions_has_every_job_acknowledged_before_it(lab):
    lab.ana.run("touch acknowledged")
    loop = "until [ -e stop ]; do sbatch --parsable --wrap true >>acknowledged || exit; done"
    stream = lab.ana.spawn(["sh", "-c", loop])
    for least in (3, 9, 15):
        until(lambda least=least: len(lab.ana.read("acknowledged").split()) > least)
        acknowledged = set(map(int, lab.ana.read("acknowledged").split()))
        report = lab.admin.report("admin backup backup")
        assert ids_in(report["file"]) >= acknowledged
        assert report["size_bytes"] == (lab.admin.home / "backup").stat().st_size
    lab.ana.run("touch stop")
    assert stream.wait() == 0
    assert {path.name for path in (lab.state / "db").iterdir()} == {
        f"fatia.db{suffix}" for suffix in ("", "-wal", "-shm", "-reserve")
    }


@needs_ana_unprivileged
def test_only_an_admin_gets_one_and_with_their_own_rights(lab):
    assert "only an admin" in lab.ana.refused("fatia admin backup backup")
    assert not list(lab.ana.home.iterdir())
    assert "Permission denied" in lab.gil.refused(f"fatia admin backup {lab.state}/backup")
    assert "No such file" in lab.gil.refused("fatia admin backup nowhere/backup")
    lab.gil.run("mkfifo pipe; ln -s elsewhere link")
    for name in ("pipe", "link", "."):
        assert "not a plain file" in lab.gil.refused(f"fatia admin backup {name}")
    assert "give FILE" in lab.gil.refused("fatia admin backup", 2)

    assert "Wrote" in lab.gil.run("umask 0; touch backup; fatia admin backup backup")
    made = (lab.gil.home / "backup").stat()
    assert (made.st_uid, made.st_mode & 0o777) == (lab.gil.uid, 0o600)
    (entry,) = lab.gil.report("audit --about store")["entries"]
    assert (entry["actor"], entry["action"]) == ("gil", "admin backup")
    assert entry["detail"].endswith(f"{lab.gil.home}/backup")
    assert "own folder" in lab.root.refused(f"fatia admin backup {lab.state}/db/fatia.db")


def test_a_backup_that_does_not_fit_leaves_the_last_one(lab):
    job = lab.ana.submit("--hold")
    with mounted(lab.folder / "shelf", "tmpfs", "size=1m") as shelf:
        lab.admin.run(f"fatia admin backup {shelf}/backup")
        lab.ana.submit("--hold")
        fill(shelf)
        assert "No space" in lab.admin.refused(f"fatia admin backup {shelf}/backup")
        assert {path.name for path in shelf.iterdir()} == {"backup", "filler"}
        assert ids_in(shelf / "backup") == {job}


def test_restoring_adopts_what_runs_and_repeats_nothing_unasked(lab):
    ana = lab.ana
    past = ana.submit("--wait", "exit 0")
    survivor = ana.start("-G1 --mem=4G")
    ended = ana.start("-G1 --mem=4G")
    waiter = ana.submit("-G1 --mem=4G", "echo $SLURM_JOB_GPUS >>gpus")
    lab.advance(HOUR)
    backup = lab.admin.report("admin backup backup")["file"]
    lab.advance(HOUR)
    lab.cancel(ended)
    assert lab.await_end(waiter) == "COMPLETED|0:0"
    newer = ana.start("-G1")
    lab.stop(signal.SIGKILL)

    put_back(lab, backup)
    said = lab.admin.refused(" ".join(lab.arguments))
    assert f"'fuser -k -TERM {newer}.0'" in said
    if not shutil.which("fuser"):
        pytest.skip("needs fuser")
    lab.admin.attempt(f"cd {lab.state}/spool && fuser -k -TERM {newer}.0")
    until((lab.state / f"spool/{newer}.0/outcome").exists)

    lab.restart()
    for _ in range(2):
        assert lab.queue("%t %r") == {survivor: "R None", waiter: "PD JobHeldUser"}
        assert lab.history(past) == "COMPLETED|0:0"
        assert lab.history(ended, "state") == "NODE_FAIL"
        assert lab.share(ANA)["usage_hours"] == pytest.approx(3 * 34, rel=0.02)
        assert len(lab.admin.report("audit --about 'admin restore'")["entries"]) == 1
        lab.crash_and_restart()
    assert "restored from a backup" in ana.prose(f"fatia why {ended}")
    assert ana.submit("--hold") > newer
    ana.run(f"scontrol release {waiter}")
    assert lab.await_end(waiter) == "COMPLETED|0:0"
    assert ana.read("gpus") == "1\n1\n"


def test_a_backup_opens_in_a_new_state_folder(lab):
    job = lab.ana.submit("--hold -J kept", "echo ran")
    backup = lab.admin.report("admin backup backup")["file"]
    lab.stop()
    shutil.rmtree(lab.state / "spool")
    put_back(lab, backup)
    lab.restart()
    lab.ana.run(f"scontrol release {job}")
    assert lab.await_end(job, "jobname,state") == "kept|COMPLETED"
    assert lab.ana.read(f"slurm-{job}.out") == "ran\n"
