"""A store that cannot be trusted is refused and left as it is; a sound one opens whole."""

import os
import signal
import sqlite3
from contextlib import closing

import pytest
from cards import start_with_gpus
from lab import PROJECT, needs_ana_unprivileged
from mishaps import boot

PAGE = 4096
RESTORE = "restore it from a backup"


def execute(store, script):
    with closing(sqlite3.connect(store)) as connection:
        connection.executescript(script)


def spoil_table(store, table):
    with closing(sqlite3.connect(store)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        (page,) = connection.execute(query, [table]).fetchone()
    with store.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(b"\xa5" * PAGE)


def replace_with(store, script):
    store.write_bytes(b"")
    execute(store, script)


DAMAGES = [
    (lambda store: store.write_bytes(b"garbage" * 9000), RESTORE),
    (lambda store: store.write_bytes(b""), RESTORE),
    (lambda store: os.truncate(store, 50), RESTORE),
    (lambda store: os.truncate(store, 12 * PAGE), RESTORE),
    (lambda store: os.truncate(store, store.stat().st_size - 100), RESTORE),
    (lambda store: spoil_table(store, "audit"), RESTORE),
    (lambda store: spoil_table(store, "runs_by_end"), RESTORE),
    (lambda store: execute(store, "DROP TABLE usage"), RESTORE),
    (lambda store: replace_with(store, "CREATE TABLE recipes (name)"), "another program's"),
    (lambda store: replace_with(store, "VACUUM"), "another program's"),
    (lambda store: execute(store, "PRAGMA user_version = 99"), "install the newer Fatia"),
    (lambda store: execute(store, "PRAGMA user_version = 1"), "is 1, which was never released"),
    (lambda store: execute(store, "PRAGMA user_version = 4"), "is 4, which was never released"),
]


def refusal(lab):
    said = lab.admin.refused(" ".join(lab.arguments))
    assert "listening" not in said
    return said


def test_each_kind_of_damage_is_refused_and_nothing_is_written(lab):
    running, held = lab.ana.start(), lab.ana.submit("--hold")
    lab.stop()
    store = lab.state / "db/fatia.db"
    sound = store.read_bytes()
    for number, (damage, advice) in enumerate(DAMAGES):
        damage(store)
        damaged = store.read_bytes()
        assert advice in refusal(lab), number
        assert store.read_bytes() == damaged, number
        store.write_bytes(sound)

    store.rename(lab.folder / "moved")
    assert RESTORE in refusal(lab)
    assert not store.exists()
    (lab.folder / "moved").rename(store)
    store.chmod(0o400)
    assert "chown and chmod" in refusal(lab)
    store.chmod(0o600)
    lab.restart()
    assert lab.queue() == {running: "R", held: "PD"}


def test_every_query_is_checked_against_the_schema_at_the_start(lab):
    lab.stop()
    store = lab.state / "db/fatia.db"
    sound = store.read_bytes()
    with closing(sqlite3.connect(store)) as connection:
        tables = connection.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table'"
        ).fetchall()
    assert len(tables) > 20
    for (table,) in tables:
        execute(store, f"DROP TABLE {table}")
        assert "no such table" in refusal(lab), table
        store.write_bytes(sound)
    lab.restart()


def test_the_log_of_a_crash_is_kept_when_its_store_is_refused(lab):
    job = lab.ana.submit("--hold")
    lab.admin.run("fatia admin backup backup")
    lab.stop()
    lab.restart()
    later = lab.ana.submit("--hold")
    lab.stop(signal.SIGKILL)
    store, log = lab.state / "db/fatia.db", lab.state / "db/fatia.db-wal"
    sound, logged = store.read_bytes(), log.read_bytes()

    for content, advice in [
        (b"", RESTORE),
        (sound[:PAGE] + b"\xa5" * (len(sound) - PAGE), RESTORE),
        ((lab.admin.home / "backup").read_bytes(), "another store's"),
    ]:
        store.write_bytes(content)
        assert advice in refusal(lab)
        assert (store.read_bytes(), log.read_bytes()) == (content, logged)
    store.write_bytes(sound)
    store.rename(lab.folder / "moved")
    assert RESTORE in refusal(lab)
    (lab.folder / "moved").rename(store)
    lab.restart()
    assert lab.queue().keys() == {job, later}


@pytest.mark.parametrize("finder", ["fatia audit", "fatia admin backup backup"])
def test_damage_in_a_large_store_stops_all_writing_once_it_is_met(lab, finder):
    job = lab.ana.start()
    lab.stop()
    store = lab.state / "db/fatia.db"
    execute(store, "INSERT INTO notes VALUES ('ballast', zeroblob(33 << 20))")
    execute(store, "INSERT INTO audit (time, detail) VALUES (1, hex(zeroblob(1500)) || 'target')")
    execute(store, "INSERT INTO audit (time, detail) VALUES (1, hex(zeroblob(1500)))")
    sound = store.read_bytes()
    with store.open("r+b") as file:
        file.seek(sound.rindex(b"00target") // PAGE * PAGE)
        file.write(b"\xa5" * PAGE)
    damaged = store.read_bytes()

    lab.restart()
    assert RESTORE in lab.admin.refused(finder)
    assert RESTORE in lab.ana.refused("sbatch --wrap true")
    assert lab.queue() == {job: "R"}
    lab.stop()
    assert RESTORE in refusal(lab)
    assert store.read_bytes().rstrip(b"\0") == damaged.rstrip(b"\0")  # but for its reserve

    store.write_bytes(sound)
    lab.restart()
    assert lab.ana.output("", "echo again") == "again\n"
    assert not (lab.state / "db/fatia.db-damaged").exists()


def count_rows(store):
    with closing(sqlite3.connect(store)) as connection:
        tables = connection.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table'"
        ).fetchall()
        return {
            name: connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0]
            for (name,) in tables
        }


@needs_ana_unprivileged
def test_a_store_of_format_5_opens_whole(site):
    stores = PROJECT / "tests/stores"
    lab = start_with_gpus(site.go_to("2040-09-02 15:00"), (stores / "policy.yaml").read_text())
    lab.stop()
    store = lab.state / "db/fatia.db"
    replace_with(store, (stores / "format-5.sql").read_text())
    before = count_rows(store)
    assert min(before.values()) > 0
    boot(lab)
    lab.restart()

    assert lab.queue("%j") == {5: "held", "6_[1-5]": "array", 7: "later"}
    assert [lab.history(job, "jobname,state") for job in range(1, 5)] == [
        "train|CANCELLED by 0",
        "broken|FAILED",
        "done|COMPLETED",
        "running|NODE_FAIL",
    ]
    assert lab.history(1, "user,elapsed") == "ana|02:00:01"
    assert "exit 3" in lab.bruno.run("sacct -nXP -j 2 -o submitline")
    assert lab.ana.run("sacct -nXP -j 2 -o submitline") == "sbatch\n"
    assert lab.ana.run("sacct -nP -j 2.batch -o exitcode") == "3:0\n"
    used = lab.ana.report("job 1")
    assert (used["cpu_seconds"], used["max_memory_bytes"]) == (pytest.approx(0.001828), 1302528)
    assert round(lab.ana.report("report")["total"]["reserved_gpu_hours"]) == 2
    (gpu,) = used["gpus"]
    assert (gpu["uuid"], gpu["utilisation"]) == ("GPU-a", pytest.approx(0.8))
    assert set(gpu["samples"]["watts"]["values"]) == {200}
    assert lab.share("ana")["usage_hours"] == pytest.approx(68, rel=0.02)
    assert len(lab.ana.report("share history ana")["associations"][0]["points"]) >= 2
    assert [grant["state"] for grant in lab.ana.report("grant list")["grants"]] == ["granted"]
    assert lab.carla.report("quota")["topped_up_gpu_hours"] == 5
    assert [year["year"] for year in lab.ana.report("shares list")["approvals"]] == [2041]
    reservation = lab.ana.report("reservation show 1")
    assert (reservation["gpus"], reservation["state"]) == (1, "requested")
    assert lab.gil.report("audit --about grant")["entries"][0]["reason"] == "thesis"
    assert "near_time_limit" in [alert["kind"] for alert in lab.ana.report("alerts")["alerts"]]
    assert lab.ana.run("sinfo -h -p debug -o %a") == "down\n"
    lab.ana.run("scontrol release 5")
    assert lab.await_end(5) == "COMPLETED|0:0"
    assert lab.ana.submit("--hold") == 8
    assert lab.gil.report("shares approve --year 2099 --from today")["in_force"]
    assert lab.ana.report("reservation approve 1")["state"] == "approved"
    assert lab.ana.report("forecast --accuracy")["jobs"] == 0

    after = count_rows(store)
    shrunk = {table for table, rows in before.items() if after[table] < rows}
    assert shrunk <= {"payloads", "outbox"}  # the expired scripts; this policy has no webhook


@needs_ana_unprivileged
def test_what_a_store_of_format_5_did_not_measure_stays_unknown(site):
    stores = PROJECT / "tests/stores"
    lab = start_with_gpus(site.go_to("2040-09-02 15:00"), (stores / "policy.yaml").read_text())
    lab.stop()
    unmeasured = """
        UPDATE runs SET use_written = NULL, use_gpu_seconds = NULL, use_gpu_busy_seconds = NULL;
        UPDATE steps SET has_traffic = NULL, written = NULL;
        DELETE FROM gpu_uses;
        DELETE FROM traces;
    """
    replace_with(lab.state / "db/fatia.db", (stores / "format-5.sql").read_text() + unmeasured)
    boot(lab)
    lab.restart()

    used = lab.ana.report("job 1")
    assert used["written_bytes"] is None
    assert [gpu["utilisation"] for gpu in used["gpus"]] == [None]
    assert lab.ana.run("sacct -nP -j 1.batch -o maxdiskwrite") == "\n"
