"""A site with a dashboard and real PAM, and those who visit it: over HTTP, or in Chromium."""

import http.client
import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from lab import ANA, LAB_POLICY, PROJECT, TIMEOUT, until

PEOPLE = [ANA, "bruno", "carla", "gil", "root"]


def password_of(name):
    return f"{name}'s pässword"


def wrap_pam(site):
    """libpam-wrapper has the real library read its services, and these passwords, from here."""
    wrapper = next(Path("/usr/lib").glob("*/libpam_wrapper.so"), None)
    if not wrapper:
        pytest.skip("needs libpam-wrapper")
    folder = site.folder / "pam"
    (folder / "services").mkdir(parents=True)
    accounts = [f"{name}:{password_of(name)}:fatia\n" for name in PEOPLE]
    (folder / "passwords").write_text("".join(accounts) + f"elisa:{password_of('elisa')}:sshd\n")
    module = f"required {wrapper.parent}/pam_wrapper/pam_matrix.so passdb={folder}/passwords"
    (folder / "services/fatia").write_text(f"auth {module}\naccount {module}\n")
    return {
        "LD_PRELOAD": str(wrapper),
        "PAM_WRAPPER": "1",
        "PAM_WRAPPER_SERVICE_DIR": str(folder / "services"),
        "PAM_WRAPPER_DISABLE_DEEPBIND": "1",
        "UID_WRAPPER_DISABLE_DEEPBIND": "1",  # its name in Debian 12
        "ASAN_OPTIONS": site.environment["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
    }


def with_web(policy=LAB_POLICY, **settings):
    return f"{policy}\nweb: {json.dumps({'listen': '127.0.0.1:0'} | settings)}\n"


def await_url(lab, count=1):
    """Where the dashboard is, once it has started so many times."""

    def found():
        return re.findall(r"the dashboard is at (\S+)\n", lab.log.read_text())[count - 1 :]

    lab.url = until(found)[-1]
    return lab


def start_with_web(site, policy=LAB_POLICY, **settings):
    site.daemon_environment = wrap_pam(site)
    return await_url(site.start(with_web(policy, **settings)))


class Visitor:
    """Sends what a browser would, and keeps its cookie."""

    def __init__(self, url, tls=None, **headers):
        self.url, self.tls, self.headers = urlsplit(url), tls, headers

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection(self.url.netloc, timeout=TIMEOUT, context=self.tls)
        return http.client.HTTPConnection(self.url.netloc, timeout=TIMEOUT)

    def send(self, method, path, body=None, headers=None):
        path = path if path.startswith("/") else f"/api/v1/{path}"
        connection = self.connect()
        connection.request(method, path, body, self.headers | (headers or {}))
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        response.json = json.loads(response.text) if response.text.startswith("{") else None
        if cookie := response.headers["Set-Cookie"]:
            self.headers["Cookie"] = cookie.split(";")[0]
        return response

    def get(self, path, headers=None):
        return self.send("GET", path, headers=headers)

    def post(self, path, headers=None, **body):
        return self.send(
            "POST", path, json.dumps(body), {"Content-Type": "application/json"} | (headers or {})
        )

    def read(self, path):
        response = self.get(path)
        assert response.status == 200, response.text
        return response.json

    def log_in(self, name, password=None, headers=None):
        return self.post("login", headers, user=name, password=password or password_of(name))


def link_of(person):
    return "/login?" + urlsplit(person.run("fatia login").strip()).query


def visit(person):
    visitor = Visitor(person.lab.url)
    assert visitor.get(link_of(person)).status == 303
    return visitor


def browse(url, scene, **given):
    """Plays a scene of tests/browser, which makes its own assertions."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    given |= {"url": url, "passwords": {name: password_of(name) for name in PEOPLE}, "ana": ANA}
    command = ["node", PROJECT / f"tests/browser/{scene}.js", json.dumps(given)]
    played = subprocess.run(
        command, capture_output=True, text=True, timeout=4 * TIMEOUT, check=False
    )
    assert played.returncode == 0, played.stderr
