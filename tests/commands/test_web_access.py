"""Who gets into the dashboard, for how long, and what a client may ask of its server."""

import os
import re
import signal
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from lab import ANA, HAS_USERS, HOUR, LAB_POLICY, MINUTE, TIMEOUT, needs_ana_unprivileged, until
from visitors import Visitor, await_url, link_of, start_with_web, visit, with_web


@pytest.fixture
def lab(site):
    return start_with_web(site)


def web_process(lab):
    def children(pid):
        return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    pids = [pid for launcher in children(lab.daemon.pid) for pid in children(launcher)]
    return next(
        int(pid) for pid in pids if Path(f"/proc/{pid}/cmdline").read_text() == "fatia-web\0"
    )


def test_without_a_login_every_data_route_answers_401(lab):
    stranger = Visitor(lab.url)
    paths = stranger.read("openapi.json")["paths"]
    assert {"/api/v1/jobs", "/api/v1/fairshare", "/api/v1/reservations"} <= paths.keys()
    visit(lab.ana).get("top", {"Cache-Control": "max-stale"})  # so that there is a copy to leak
    for headers in ({}, {"Cookie": "fatia=" + "0" * 64}, {"Cache-Control": "max-stale"}):
        for path, methods in paths.items():
            for method in methods:
                ask = stranger.get if method == "get" else stranger.post
                assert ask(re.sub("{.*}", "1", path), headers).status == 401, (method, path)
        assert stranger.get("/metrics", headers).status == 401


def test_a_link_logs_in_once_and_only_for_a_few_minutes(lab):
    link, late = link_of(lab.ana), link_of(lab.ana)
    visitor = Visitor(lab.url)
    assert visitor.send("HEAD", link).headers["Set-Cookie"] is None
    followed = visitor.get(link)
    assert (followed.status, followed.headers["Location"]) == (303, "/")
    assert followed.headers["Set-Cookie"].endswith("; HttpOnly; SameSite=Strict")
    assert visitor.read("session")["user"] == ANA
    assert Visitor(lab.url).get(link).status == 401

    assert (
        Visitor(lab.url, Authorization=f"Bearer {late.split('=')[1]}").get("session").status == 401
    )
    lab.advance(6 * MINUTE)
    assert Visitor(lab.url).get(late).status == 401


def test_a_login_outlives_a_restart_but_not_its_time(site):
    lab = start_with_web(site, login_lasts="2h")
    cookie = visit(lab.ana).headers
    lab.crash_and_restart()
    visitor = Visitor(await_url(lab).url, **cookie)
    lab.advance(HOUR)
    assert visitor.get("session").status == 200
    lab.advance(HOUR + 1)
    assert visitor.get("session").status == 401
    token = cookie["Cookie"].split("=")[1].encode()
    assert not any(token in file.read_bytes() for file in (lab.state / "db").iterdir())


def test_logins_can_be_ended_one_by_one_or_all_at_once(lab):
    first, second = visit(lab.ana), visit(lab.ana)
    stolen = Visitor(lab.url, **first.headers)
    program = Visitor(lab.url, Authorization="Bearer " + lab.ana.run("fatia login --token").strip())
    assert "Max-Age=0" in first.post("logout").headers["Set-Cookie"]
    assert [each.get("session").status for each in (stolen, second, program)] == [401, 200, 200]
    lab.ana.run("fatia logout")
    assert [each.get("session").status for each in (second, program)] == [401, 401]


def test_only_an_admin_logs_another_out(lab):
    visitor = visit(lab.bruno)
    assert "only an admin" in lab.ana.refused("fatia logout bruno")
    assert "no user 'brunno'" in lab.gil.refused("fatia logout brunno")
    lab.gil.run("fatia logout bruno")
    assert visitor.get("session").status == 401


@needs_ana_unprivileged
def test_pam_decides_on_the_password_and_on_the_account(lab):
    refusals = [
        Visitor(lab.url).log_in(*given)
        for given in (["ana", "wrong"], ["nemo"], ["elisa"], ["root"])
    ]
    assert {(each.status, each.json["error"]) for each in refusals} == {
        (401, "that name and password do not match")
    }
    visitor = Visitor(lab.url)
    assert visitor.log_in("bruno").status == 200
    assert visitor.read("session")["user"] == "bruno"
    assert "pässword" not in lab.log.read_text()


def test_failed_logins_are_slowed_and_a_link_still_works(lab):
    visitor = Visitor(lab.url)
    answers = [visitor.log_in(ANA, "guess") for _ in range(12)]
    assert [each.status for each in answers[:5]] == [401] * 5
    assert (
        "too many tries; wait" in next(each for each in answers if each.status == 429).json["error"]
    )
    assert visit(lab.ana).read("session")["user"] == ANA


@pytest.mark.parametrize(
    "headers",
    [
        {"Content-Type": "text/plain"},
        {"Content-Type": "application/x-www-form-urlencoded"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_cannot_make_a_change(lab, headers):
    job = lab.ana.submit("--hold")
    visitor = visit(lab.ana)
    assert visitor.post(f"jobs/{job}/cancel", headers).status == 403
    assert visitor.log_in(ANA, headers=headers).status == 403
    assert visitor.get(f"jobs/{job}/cancel").status == 405
    assert job in lab.queue()
    assert visitor.post(f"jobs/{job}/cancel", {"Origin": lab.url}).status == 200


def test_pages_allow_no_inline_script_and_no_other_source(lab):
    stranger = Visitor(lab.url)
    for path, status in (
        ("/", 200),
        ("/jobs/7", 200),
        ("/assets/main.js", 200),
        ("/assets/../x", 404),
    ):
        response = stranger.get(path)
        policy = response.headers["Content-Security-Policy"]
        assert response.status == status
        assert "default-src 'none'; script-src 'self';" in policy
        assert "unsafe" not in policy
    tag = stranger.get("/assets/main.js").headers["ETag"]
    assert stranger.get("/assets/main.js", {"If-None-Match": tag}).status == 304


def test_what_is_too_large_is_refused_before_it_is_read(lab):
    visitor = visit(lab.ana)
    assert visitor.send("POST", "grants", headers={"Content-Length": str(1 << 30)}).status == 413
    assert visitor.get("session", {"X-Padding": "x" * 33000}).status == 431
    nested = visitor.send("POST", "grants", "[" * 30000, {"Content-Type": "application/json"})
    assert (nested.status, nested.json["error"]) == (400, "send a JSON object; this is not JSON")


def test_stalled_clients_keep_nobody_out(lab):
    visitor = visit(lab.ana)
    stalled = []
    for _ in range(220):
        stalled.append(socket.create_connection((visitor.url.hostname, visitor.url.port), TIMEOUT))
        stalled[-1].sendall(b"GET / HTTP/1.1\r\n")
    assert stalled[0].recv(1) == b""
    assert visitor.read("session")["user"] == ANA
    for connection in stalled:
        connection.close()


def test_tls_by_certificate_and_key(site):
    certificate, key = site.folder / "site.pem", site.folder / "site.key"
    request = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=lab -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    key.chmod(0o644)
    lab = start_with_web(site, certificate=str(certificate), key=str(key))
    assert lab.url.startswith("https://")
    visitor = Visitor(lab.url, ssl.create_default_context(cafile=certificate))
    assert visitor.log_in(ANA).headers["Set-Cookie"].endswith("; Secure")

    key.write_text("not a key")
    lab.admin.run("fatia policy reload 2>&1")
    assert (
        "not a pair" in until(lambda: re.search("there is no dashboard.*", lab.log.read_text()))[0]
    )
    assert "not a pair" in lab.ana.refused("fatia login")


# Brings up the loopback device, which is all that its network has, and logs in.
LOG_IN_THERE = """
import fcntl, socket, struct, sys, visitors
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
print(visitors.Visitor("http://127.0.0.1:8080").log_in("ana").status)
"""


@pytest.mark.skipif(not HAS_USERS, reason="needs a network namespace")
@pytest.mark.parametrize(("has_proxy", "status"), [(False, 403), (True, 200)])
def test_plain_http_beyond_loopback_takes_no_password_unless_a_proxy_does_tls(
    lab, has_proxy, status
):
    lab.stop()
    url = {"url": "https://lab.example"} if has_proxy else {}
    lab.write_policy(with_web(listen="0.0.0.0:8080", behind_tls_proxy=has_proxy, **url))
    lab.arguments = ["unshare", "--net", *lab.arguments]
    lab.restart()
    await_url(lab)
    there = [
        "nsenter",
        "--net",
        "--target",
        str(lab.daemon.pid),
        sys.executable,
        "-c",
        LOG_IN_THERE,
    ]
    assert int(subprocess.check_output(there, cwd=Path(__file__).parent)) == status


def test_the_daemon_keeps_the_web_process_as_the_policy_says(lab):
    first = web_process(lab)
    if HAS_USERS:
        assert Path(f"/proc/{first}/status").owner() == "fatia-web"
    os.kill(first, signal.SIGKILL)
    assert visit(await_url(lab, 2).ana).read("session")["user"] == ANA
    assert lab.doctor("web")["state"] == "ok"

    second = web_process(lab)
    lab.reload(LAB_POLICY)
    until(lambda: not Path(f"/proc/{second}").exists())
    assert "add 'web: {}' to the policy" in lab.ana.refused("fatia login")


def test_a_port_that_needs_root_is_refused_by_the_check(lab):
    lab.write_policy(with_web(listen="0.0.0.0:443"))
    assert "use a port from 1024" in lab.admin.refused("fatia policy reload")
