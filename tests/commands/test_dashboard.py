"""The dashboard in Chromium. Each test sets a site up, and a scene of tests/browser plays in it."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

from cards import POLICY as GPU_POLICY
from cards import pass_time, set_gpu, start_with_gpus
from lab import HOUR, LAB_POLICY, PROJECT, TIMEOUT, example, needs_ana_unprivileged, read_until
from visitors import await_url, browse, start_with_web, with_web, wrap_pam

MARKUP = "<img src=x onerror=alert(1)>"


@needs_ana_unprivileged
def test_log_in_and_read_the_fair_share_charts(site):
    lab = start_with_web(site)
    lab.ana.start("--gpus=2 --time=2-0")
    lab.carla.start("--gpus=1 --time=2-0")
    for _ in range(6):
        lab.advance(HOUR)
        lab.admin.run("fatia share")
    browse(
        lab.url,
        "fairshare",
        shares={name: lab.share(name) for name in ("ana", "carla", "robotics")},
    )


@needs_ana_unprivileged
def test_three_users_take_a_co_funded_reservation_from_request_to_approval(site):
    policy = example("university").replace("admins: [gil]", "admins: [bruno]")
    lab = start_with_web(site.go_to("2040-09-01 10:00"), policy)
    browse(lab.url, "reservation", markup=MARKUP)
    trail = [
        (entry["actor"], entry["action"].split()[-1])
        for entry in lab.bruno.report("audit")["entries"]
    ]
    assert trail[-6:] == [
        ("carla", "request"),
        ("ana", "approve"),
        ("bruno", "approve"),
        ("carla", "renew"),
        ("carla", "renew"),
        ("bruno", "revoke"),
    ]


@needs_ana_unprivileged
def test_a_job_named_like_markup_is_text_and_can_be_followed_and_cancelled(site):
    site.daemon_environment = wrap_pam(site)
    lab = await_url(start_with_gpus(site, with_web(GPU_POLICY)))
    set_gpu(lab, 0, percent=80, mib=10240, watts=200)
    running = lab.ana.start(f"--gpus=2 --mem=32G --job-name={shlex.quote(MARKUP)}")
    waiting = lab.ana.submit("--gpus=1 --job-name=next")
    pass_time(lab, 900, running)
    browse(lab.url, "jobs", markup=MARKUP, running=running, waiting=waiting)
    assert lab.history(running, "state").startswith("CANCELLED")


@needs_ana_unprivileged
def test_a_grant_is_asked_for_and_given(site):
    lab = start_with_web(site, LAB_POLICY.replace("priority: 1", "needs_grant: true"))
    browse(lab.url, "grant")
    lab.ana.submit("--qos=interactive")


def test_every_page_of_a_new_site_is_drawn_empty_and_says_when_the_daemon_is_away(site):
    lab = start_with_web(site, "version: 1\nnodes: {box: {cpus: 4, memory: 8G}}")
    browse(lab.url, "empty", link=lab.ana.run("fatia login").strip())


def test_the_demo_fills_every_page_in_each_language_and_leaves_nothing():
    environment = os.environ | {
        "G_SLICE": "always-malloc",
        "ASAN_OPTIONS": "verify_asan_link_order=0",  # the demo preloads a library
    }
    with subprocess.Popen(
        [PROJECT / "demo/dashboard.py"], stdout=subprocess.PIPE, env=environment
    ) as demo:
        try:
            said = read_until(demo.stdout.fileno(), "Ctrl-C", timeout=4 * TIMEOUT)
            link = re.search(r"(http\S+)/login\S+", said)
            socket, fatia = re.search(r"FATIA_SOCKET=(\S+) (\S+)", said).groups()
            listed = subprocess.check_output(
                [fatia, "jobs", "--json"], env={"FATIA_SOCKET": socket}
            )
            jobs = json.loads(listed)["jobs"]
            assert len({job["user"] for job in jobs if job["state"] == "RUNNING"}) == 5
            assert "InvalidUser" not in {job["reason"] for job in jobs}
            browse(link[1], "tour", link=link[0])
        finally:
            demo.send_signal(signal.SIGTERM)
    assert demo.returncode == 0
    assert not Path(re.search(r"FATIA_SOCKET=(\S+)/state", said)[1]).exists()
