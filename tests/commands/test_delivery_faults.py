"""What real mail servers and chat services ask for and refuse; and the secrets in their URLs."""

import shlex
import ssl
import subprocess

import pytest
from lab import ANA, HOUR, LAB_POLICY, needs_ana_unprivileged, until
from post import OUTLETS, drain, hook_fixture, mail_fixture, make_certificate  # noqa: F401

HERS = f"{ANA}@lab.example"
SECRET = "s3cr3t"


@pytest.fixture
def lab(mail, hook, site):
    policy = OUTLETS.format(mail.port, hook.port).replace("/hook", f"/hook/{SECRET}")
    return site.start(LAB_POLICY + policy)


def send_test(lab, mail, login=""):
    lab.reload(LAB_POLICY + f"alerts: {{mail: {{url: 'smtp://{login}127.0.0.1:{mail.port}'}}}}\n")
    lab.ana.run("fatia alerts test")


def test_chat_services_get_a_text_that_mentions_nobody(lab, hook):
    name = "``` @all @everyone <!here> <@U1> <http://a.example|b>"
    lab.await_end(lab.ana.submit(f"-J {shlex.quote(name)} -o /dev/null", "false"))
    (alert,) = until(lambda: hook.alerts)
    assert alert["title"] == f"Job 1 ({name}) failed"
    assert alert["text"] == alert["content"]
    assert alert["allowed_mentions"] == {"parse": []}
    start, *lines, end = alert["text"].split("\n")
    assert start == end == "```"
    assert not set("".join(lines)) & set("`@<\r")
    assert lines[0].startswith("[lab] Job 1 (''' \uff20all")
    assert "exited with code 1" in " ".join(lines)
    assert lines[-1] == f"For: {ANA}"


def test_a_long_digest_fits_discord(lab, hook):
    lab.await_end(lab.ana.submit(f"-a 1-25 -J {'😀' * 60} -o /dev/null", "false"))
    (alert,) = until(lambda: hook.alerts)
    assert len(alert["message"].encode("utf-16-le")) / 2 > 2000
    assert len(alert["content"].encode("utf-16-le")) / 2 <= 2000
    assert alert["content"].endswith("...\n```")


@pytest.mark.parametrize("status", [301, 400, 403, 404, 410])
def test_a_final_refusal_of_the_webhook_is_not_retried(lab, hook, status):
    hook.status = status
    lab.ana.run("fatia alerts test")
    drain(lab, "webhook")
    lab.crash_and_restart()
    lab.advance(2 * HOUR)
    check = lab.doctor("webhook")
    assert check["state"] == "fault"
    assert f"dropped, with 0 waiting: the server answered {status}." in check["finding"]
    assert SECRET not in lab.ana.run("fatia doctor; true")

    hook.status = 200
    lab.ana.run("fatia alerts test")
    until(lambda: lab.doctor("webhook")["state"] == "ok")
    assert (hook.refusals, len(hook.alerts)) == (1, 1)


@pytest.mark.parametrize("status", [429, 500])
def test_a_passing_refusal_of_the_webhook_is_retried(lab, hook, status):
    hook.status = status
    lab.ana.run("fatia alerts test")
    until(lambda: lab.doctor("webhook")["state"] == "fault")
    hook.status = 200
    until(lambda: hook.alerts or lab.advance(1))


def test_a_mail_that_is_refused_as_spam_holds_up_no_other(lab, mail):
    mail.spam = "pills"
    lab.ana.submit("--wait -J pills --mail-type=END", "true")
    until(lambda: "Spam message rejected" in lab.doctor("mail")["finding"])
    assert lab.doctor("mail")["state"] == "partly"
    lab.ana.submit("--wait -J fine --mail-type=END", "true")
    drain(lab)
    assert mail.subjects() == ["[lab] Job 2 (fine) completed"]
    assert lab.doctor("mail")["state"] == "ok"


@pytest.mark.parametrize(
    "answer",
    [
        "554 Relay access denied",
        "554 5.7.1 <ana@lab.example>: Relay access denied",
        "550 relay not permitted",
        "550 5.1.0 <fatia@lab.example>: Sender address rejected: User unknown",
        "530 5.7.0 Authentication required",
    ],
)
def test_mails_wait_while_the_server_refuses_this_machine(lab, mail, answer):
    mail.answers = {HERS: answer}
    lab.ana.run("fatia alerts test")
    until(lambda: answer in lab.doctor("mail")["finding"])
    lab.ana.submit("--wait --mail-type=END --mail-user=local@x.example", "true")
    until(lambda: mail.mails and "with 1 waiting" in lab.doctor("mail")["finding"])
    assert lab.doctor("mail")["state"] == "fault"

    mail.answers.clear()
    until(lambda: mail.subjects(HERS) or lab.advance(1))
    until(lambda: lab.doctor("mail")["state"] == "ok")


def test_a_mail_to_an_unknown_mailbox_is_dropped(lab, mail):
    mail.answers = {HERS: "550 5.1.1 User unknown in relay recipient table"}
    lab.ana.run("fatia alerts test")
    drain(lab)
    assert "User unknown" in lab.doctor("mail")["finding"]


def test_starttls_is_used_without_a_password(lab, mail):
    mail.stop()
    mail.start(tls_context=make_certificate(lab.folder)[0], require_starttls=True)
    send_test(lab, mail)
    assert until(lambda: mail.encrypted) == [True]


def test_a_server_whose_tls_is_broken_still_gets_mail(lab, mail):
    mail.stop()
    mail.start(tls_context=ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))  # with no certificate
    send_test(lab, mail)
    assert until(lambda: mail.encrypted) == [False]


@pytest.mark.parametrize("has_tls", [False, True])
def test_a_password_goes_only_to_a_server_that_is_verified(lab, mail, has_tls):
    mail.stop()
    context = make_certificate(lab.folder)[0] if has_tls else None
    mail.start(tls_context=context, auth_require_tls=False)
    send_test(lab, mail, f"me@lab.example:{SECRET}@")
    until(lambda: lab.doctor("mail")["state"] == "fault")
    assert mail.logins == mail.mails == []
    for command in "doctor", "policy show", "policy show --json", "audit", "status --json":
        assert SECRET not in lab.admin.run(f"fatia {command} 2>&1; true")
    assert SECRET not in lab.log.read_text()


@needs_ana_unprivileged
@pytest.mark.parametrize(("typed", "password"), [("p@s/s#w?d; 1%",) * 2, ("a%40b", "a@b")])
def test_a_login_may_have_any_character(lab, mail, typed, password):
    context, certificate = make_certificate(lab.folder)
    mail.stop()
    mail.start(tls_context=context)
    trusted = "/etc/ssl/certs/ca-certificates.crt"  # only in the tests' mount namespace
    subprocess.run(["mount", "--bind", certificate, trusted], check=True)
    try:
        send_test(lab, mail, f"me@lab.example:{typed}@")
        until(lambda: mail.mails)
    finally:
        subprocess.run(["umount", "--lazy", trusted], check=True)
    assert mail.logins == [("me@lab.example", password)]


def test_no_mistake_in_the_policy_prints_a_secret(lab):
    for alerts in [
        f'{{mail: {{url: "smpt://me@x.example:{SECRET}@127.0.0.1"}}}}',
        f'{{mail: {{url: "me:{SECRET}@127.0.0.1"}}}}',
        f'{{mail: {{url: "smtp://me:a {SECRET}@127.0.0.1", from: nobody}}}}',
        f'{{mail: {{url: "smtp://me:{SECRET}{"x" * 300}@127.0.0.1", form: a}}}}',
        f'{{mail: {{uri: "smtp://me:{SECRET}@127.0.0.1"}}}}',
        f'{{mail: {{url: "smtp://me:{SECRET}@127.0.0.1}}}}',
        f'{{mail: "smtp://me:{SECRET}@127.0.0.1"}}',
        f"{{mail: {{url: smtp://me:a,{SECRET},{SECRET}@127.0.0.1}}}}",
        f"{{mail: {{password: {SECRET}}}}}",
        f"{{webhook: http://127.0.0.1/{SECRET}}}",
        f"{{webhook: {{url: 127.0.0.1/{SECRET}}}}}",
        f"{{webhook: {{url http://127.0.0.1/{SECRET}}}}}",
        f'\n  webhook:\n    url:\n      "htp://127.0.0.1?key={SECRET}"',
    ]:
        lab.write_policy(f"{LAB_POLICY}alerts: {alerts}\n")
        for command in f"check {lab.policy}", f"check {lab.policy} --json", "reload":
            result = lab.admin.attempt(f"fatia policy {command} 2>&1")
            assert result.returncode != 0, alerts
            assert "error" in result.stdout, alerts
            assert SECRET not in result.stdout, alerts
    assert SECRET not in lab.log.read_text()
    lab.write_policy(LAB_POLICY)
