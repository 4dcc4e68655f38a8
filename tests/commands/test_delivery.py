"""Alerts on their way out: --mail-type, SMTP, the webhook, retries and digests."""

import socket
import sqlite3
from contextlib import closing

import pytest
from cards import start_with_gpus
from lab import ANA, HOUR, LAB_POLICY, MINUTE, PROJECT, needs_ana_unprivileged, until
from mishaps import boot
from post import OUTLETS, drain, hook_fixture, mail_fixture  # noqa: F401

HERS = f"{ANA}@lab.example"


@pytest.fixture
def lab(mail, hook, site):
    return site.start(LAB_POLICY + OUTLETS.format(mail.port, hook.port))


def test_mail_follows_mail_type(lab, mail, hook):
    for options, script in [
        ("-J quiet", "true"),
        ("-J unasked", "exit 1"),
        ("-J fine --mail-type=FAIL", "true"),
        ("-J both --mail-type=begin,end --mail-user=me@home.example", "true"),
        ("-J bad --mail-type=ALL '--mail-user=<your address>'", "exit 3"),
    ]:
        lab.await_end(lab.ana.submit(options, script))
    drain(lab)
    drain(lab, "webhook")
    assert mail.subjects("me@home.example") == [
        "[lab] Job 4 (both) began",
        "[lab] Job 4 (both) completed",
    ]
    assert mail.subjects(HERS) == ["[lab] Job 5 (bad) began", "[lab] Job 5 (bad) failed"]
    assert len(mail.mails) == 4
    text = " ".join(mail.mails[-1].get_content().split())
    assert f"exited with code 3. Its log is {lab.ana.home}/slurm-5.out" in text
    kinds = ["job_failed", "job_began", "job_ended", "job_began", "job_failed"]
    assert [alert["kind"] for alert in hook.alerts] == kinds
    assert [alert["kind"] for alert in lab.ana.report("alerts")["alerts"]] == kinds
    assert "Invalid --mail-type" in lab.ana.refused("srun --mail-type=BOGUS true", 255)


def test_mail_can_be_asked_for_later(lab, mail):
    job = lab.ana.start("-t 100")
    lab.ana.run(
        f"scontrol update JobId={job} MailType=TIME_LIMIT_50,TIME_LIMIT MailUser=x@y.example"
    )
    assert "MailUser=x@y.example MailType=TIME_LIMIT,TIME_LIMIT_50" in lab.ana.run(
        "scontrol show job"
    )
    for minutes, words in [(51, "used 50%"), (40, "used 90%"), (10, "timed out")]:
        lab.advance(minutes * MINUTE)
        until(lambda: any(words in subject for subject in mail.subjects("x@y.example")))  # noqa: B023


def test_delivery_outlasts_an_outage_and_a_crash(lab, mail, hook):
    mail.stop()
    hook.stop()
    lab.await_end(lab.ana.submit("--mail-type=FAIL", "false"))
    until(lambda: lab.doctor("mail")["state"] == lab.doctor("webhook")["state"] == "fault")
    lab.crash_and_restart()
    hook.status = 503
    hook.start()
    mail.start()
    until(lambda: hook.refusals or lab.advance(1))
    hook.status = 200
    until(lambda: (mail.mails and hook.alerts) or lab.advance(1))
    drain(lab)
    drain(lab, "webhook")
    lab.crash_and_restart()
    lab.advance(HOUR)
    lab.ana.run("fatia alerts test")
    until(lambda: len(mail.mails) > 1 and len(hook.alerts) > 1)
    assert [alert["kind"] for alert in hook.alerts] == ["job_failed", "test"]
    assert [one["X-Fatia-Kind"] for one in mail.mails] == ["job_failed", "test"]


def test_one_bad_address_holds_up_no_other(lab, mail):
    mail.answers = {"gone@x.example": "550 No such user", "grey@x.example": "450 Later"}
    everyone = "gone@x.example,grey@x.example,ok@x.example"
    lab.ana.submit(f"--wait --mail-type=END --mail-user={everyone}", "true")
    until(lambda: mail.mails)
    mail.answers.clear()
    until(lambda: len(mail.mails) > 1 or lab.advance(1))
    drain(lab)
    assert [one["To"] for one in mail.mails] == ["ok@x.example", "grey@x.example"]
    assert "not sent by mail to gone@x.example" in lab.log.read_text()


def test_a_server_that_never_answers_blocks_nothing(site):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        port = deaf.getsockname()[1]
        lab = site.start(LAB_POLICY + OUTLETS.format(port, port))
        for _ in range(3):
            assert lab.ana.output("--mail-type=ALL", "echo ran") == "ran\n"
        assert "with 6 waiting" in lab.doctor("mail")["finding"]
        assert lab.stop() == 0


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("=1+1", "=1+1"),
        (r"a\r\nBcc: x@evil.example\n\n.\n", "a??Bcc: x@evil.example??.?"),
        (r"\e[2Jcafé\xff", "?[2Jcafé?"),
        ("=?utf-8?Q?a=0Ab?=", "=?utf-8?Q?a=0Ab?="),
        ("é" * 400, "é" * 60 + "..."),
    ],
)
def test_a_name_stays_text(lab, mail, hook, name, shown):
    lab.await_end(lab.ana.submit(f"-J $'{name}' -o /dev/null --mail-type=FAIL", "false"))
    until(lambda: mail.mails and hook.alerts)
    assert mail.subjects() == [f"[lab] Job 1 ({shown}) failed"]
    assert "Bcc" not in mail.mails[0]
    assert mail.raw[0].partition(b"\r\n\r\n")[0].isascii()
    assert hook.alerts[0]["title"] == f"Job 1 ({shown}) failed"
    assert f"Job 1 ({shown}) failed" in lab.ana.run("fatia alerts")


@pytest.mark.parametrize(("types", "singles"), [("FAIL", 0), ("FAIL,ARRAY_TASKS", 5)])
def test_a_failing_array_sends_a_digest(lab, mail, hook, types, singles):
    lab.await_end(lab.ana.submit(f"-a 1-60 -J sweep -o /dev/null --mail-type={types}", "false"))
    drain(lab)
    drain(lab, "webhook")
    assert len(mail.mails) == len(hook.alerts) == singles + 1
    assert mail.subjects()[-1] == f"[lab] {60 - singles} tasks of array 1 (sweep) failed"
    assert f"- and {60 - singles - 21} more" in mail.mails[-1].get_content()


def test_an_array_is_one_job_and_its_digest_does_not_wait_for_its_end(lab, mail):
    script = "[ $SLURM_ARRAY_TASK_ID = 4 ] && exec sleep 1000; [ $SLURM_ARRAY_TASK_ID = 1 ]"
    lab.ana.submit("-a 1-4 -J sweep --mail-type=ALL", script)
    until(lambda: list(lab.queue()) == ["1_4"])
    until(
        lambda: "with 1 waiting" in lab.doctor("mail")["finding"]
    )  # a crash in mid-send repeats it
    lab.crash_and_restart()
    lab.advance(11 * MINUTE)
    until(lambda: len(mail.mails) == 2)
    lab.cancel("1_4")
    drain(lab)
    assert mail.subjects() == [
        "[lab] Array 1 (sweep) began",
        "[lab] 2 tasks of array 1 (sweep) failed",
        "[lab] Array 1 (sweep) ended: 1 of 4 tasks completed",
    ]
    assert mail.mails[-1].get_content().startswith("2 tasks failed. 1 task was cancelled.")


def test_a_loop_of_failing_jobs_is_folded_too(lab, mail):
    lab.ana.submit("--mail-type=FAIL", "false", count=30)
    until(lambda: not lab.queue())
    lab.advance(11 * MINUTE)
    drain(lab)
    assert len(mail.mails) == 21
    assert mail.subjects()[-1] == "[lab] 10 jobs failed"


@needs_ana_unprivileged
def test_the_alerts_of_format_5_keep_their_words(site, mail, hook):
    stores = PROJECT / "tests/stores"
    policy = (stores / "policy.yaml").read_text() + OUTLETS.format(mail.port, hook.port)
    lab = start_with_gpus(site.go_to("2040-09-02 15:00"), policy)
    lab.stop()
    (lab.state / "db/fatia.db").write_bytes(b"")
    closes_at = 2230209000 * 10**6  # 16:30
    with closing(sqlite3.connect(lab.state / "db/fatia.db")) as store, store:
        store.executescript((stores / "format-5.sql").read_text())
        # The fixture has no open digest, no unsent mail and no lasting cause, so these add them.
        store.execute(
            "UPDATE alerts SET count = 3, others = ?, closes_at = ?, series = ? WHERE id = 2",
            [
                'Job 8 (café "{job}") failed\0Job 9 (\\) failed\0'.encode(),
                closes_at,
                "job_failed 0 bruno bruno@lab.example",
            ],
        )
        store.execute("UPDATE outbox SET due = ? WHERE alert = 2", [closes_at])
        store.execute("INSERT INTO outbox VALUES (6, 2, 0, 'bruno@lab.example', ?)", [closes_at])
        store.execute("INSERT INTO outbox VALUES (7, 4, 0, 'old@lab.example', 0)")
        store.execute(
            "INSERT INTO told VALUES ('user ana expires 2040-09-10', ?)", [closes_at - 10**10]
        )
        old = store.execute("SELECT id, kind, title, message FROM alerts").fetchall()
    expiring = policy.replace("{account: ", "{expires: 2040-09-10, account: ")
    lab.policy.write_text(expiring)
    boot(lab)
    lab.restart()

    def words(alerts):
        return {(one["id"], one["kind"], one["title"], one["message"]) for one in alerts}

    assert words(lab.ana.report("alerts")["alerts"]) >= {old[0], old[3], old[4]}
    until(lambda: words(hook.alerts) >= {old[0], *old[2:]} and mail.subjects("old@lab.example"))
    (sent,) = [one for one in mail.mails if one["To"] == "old@lab.example"]
    assert sent["Subject"] == f"[fixture] {old[3][2]}"
    assert sent.get_content().split() == old[3][3].split()

    def expiries():
        return [one["recipients"] for one in hook.alerts if one["kind"] == "access_expiring"]

    assert until(expiries) == [["bruno"]]  # ana was told before the upgrade

    job = lab.bruno.submit("-J new --mail-type=FAIL", "false")
    lab.await_end(job)
    lab.go_to("2040-09-02 16:31")
    (digest,) = until(lambda: [one for one in hook.alerts if one["id"] == 2])
    assert digest["title"] == "4 jobs failed"
    assert digest["message"].split("\n") == [
        "The first: Job 2 (broken) failed.",
        old[1][3],
        "The others:",
        '- Job 8 (café "{job}") failed',
        "- Job 9 (\\) failed",
        f"- Job {job} (new) failed",
    ]
    until(lambda: "[fixture] 4 jobs failed" in mail.subjects("bruno@lab.example"))
