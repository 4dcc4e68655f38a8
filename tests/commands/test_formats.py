"""What is stored, and what other programs read, keeps the names in tests/formats.

A name that is removed, renamed or added fails until it is written down. To rewrite the files, run
these tests with FATIA_TEST_WRITE_FORMATS=1, and read the result with `git diff`.
"""

import difflib
import json
import os
import re
import signal
import sqlite3
import subprocess
from collections import defaultdict
from contextlib import closing

import pytest
from cards import MISMATCH, fit_gpus, pass_time, set_gpu, set_nvml
from lab import DAY, HAS_USERS, HOUR, PROJECT, until
from mishaps import boot
from post import OUTLETS, hook_fixture, mail_fixture  # noqa: F401
from processes import launcher_of
from visitors import Visitor, start_with_web, visit

pytestmark = pytest.mark.skipif(not HAS_USERS, reason="needs several users")

FORMATS = PROJECT / "tests/formats"
POLICY = (FORMATS / "policy.yaml").read_text()
REWRITE = "FATIA_TEST_WRITE_FORMATS"

GROUPINGS = ("user", "account", "qos", "month", "job")

# These commands print no JSON, or need Slurm.
OTHER_COMMANDS = {"init", "policy export", "policy diff", "policy apply"}

# The keys of these objects are data, such as the names of GPU types.
MAPS = ("gpu_types",)


def assert_pinned(**files):
    """Compares lists of lines with the files that have those names."""
    differences = []
    for name, lines in files.items():
        path = FORMATS / f"{name}.txt"
        if os.environ.get(REWRITE) == "1":
            path.write_text("".join(f"{line}\n" for line in lines))
        pinned = path.read_text().splitlines()
        differences += difflib.unified_diff(pinned, lines, path.name, "found", lineterm="", n=0)
    if differences:
        advice = f"A format has changed. If that is intended, run this test with {REWRITE}=1."
        pytest.fail("\n".join([advice, *differences]), pytrace=False)


def key_paths(value, path=""):
    """Yields the path of every key. A blocker's path has its kind, which decides its keys."""
    if isinstance(value, list):
        for item in value:
            kind = item["kind"] if path == "blockers" else ""
            yield from key_paths(item, f"{path}[{kind}]")
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{'*' if path.endswith(MAPS) else key}".lstrip(".")
            yield inner
            yield from key_paths(item, inner)


class Keys:
    """Collects the keys that each command, route or file has had."""

    def __init__(self):
        self.paths = defaultdict(set)

    def add(self, source, value):
        self.paths[source].update(key_paths(value))
        return value

    def report(self, person, command, arguments="", status=0):
        result = person.attempt(f"fatia {command} --json {arguments}")
        assert result.returncode == status, result
        return self.add(command, json.loads(result.stdout))

    def lines(self):
        return [
            f"{source}: {path}"
            for source, paths in sorted(self.paths.items())
            for path in sorted(paths) or ["(no keys)"]
        ]


def open_store(lab):
    return closing(sqlite3.connect(lab.state / "db/fatia.db"))


def describe_store(lab):
    """Lists the columns in their order, and then what SQLite tells only in a definition's text."""
    with open_store(lab) as store:
        lines = [
            f"pragma {name}: {store.execute(f'PRAGMA {name}').fetchone()[0]}"
            for name in ("application_id", "user_version", "auto_vacuum", "journal_mode")
        ]
        objects = store.execute("SELECT type, name, sql FROM sqlite_master ORDER BY type, name")
        for kind, name, sql in objects.fetchall():
            if kind == "table":
                lines += describe_table(store, name, sql)
            elif sql:
                lines.append(" ".join(sql.split()))
            else:
                columns = [row[2] for row in store.execute(f"PRAGMA index_info({name})")]
                lines.append(f"index {name}: {', '.join(columns)}")
        return lines


def describe_table(store, table, sql):
    yield f"table {table}" + (" WITHOUT ROWID" if sql.endswith("WITHOUT ROWID") else "")
    parents = {row[3]: row[2] for row in store.execute(f"PRAGMA foreign_key_list({table})")}
    for _, name, kind, is_required, default, key in store.execute(f"PRAGMA table_info({table})"):
        words = [
            f"{table}.{name} {kind}",
            is_required and "NOT NULL",
            default is not None and f"DEFAULT {default}",
            key and f"PRIMARY KEY {key}",
            name in parents and f"REFERENCES {parents[name]}",
        ]
        yield " ".join(filter(None, words))


def test_a_new_store_and_one_of_format_5_have_the_same_schema(site):
    stores = PROJECT / "tests/stores"
    lab = fit_gpus(site.go_to("2040-09-02 15:00")).start((stores / "policy.yaml").read_text())
    lab.stop()
    new = describe_store(lab)
    assert_pinned(store=new)

    (lab.state / "db/fatia.db").write_bytes(b"")
    with open_store(lab) as store:
        store.executescript((stores / "format-5.sql").read_text())
    boot(lab)
    lab.restart()
    assert describe_store(lab) == new


def test_the_names_of_notes(site, mail, hook):
    mail.answers["gil@lab.example"], hook.status = "550 No such user", 404
    policy = POLICY + OUTLETS.format(mail.port, hook.port)
    lab = site.start(policy)
    lab.ana.submit("--wait -p debug", "true")
    lab.reload(policy.replace("debug: {", "short: {formerly: debug, "))
    lab.gil.attempt("fatia alerts test")

    def read_notes():
        lab.admin.run("rm -f backup && fatia admin backup backup")
        with closing(sqlite3.connect(lab.admin.home / "backup")) as backup:
            return dict(backup.execute("SELECT subject, text FROM notes"))

    until(lambda: sum("refusal" in name for name in read_notes()) == 2 or lab.advance(HOUR))
    assert_pinned(notes=sorted(read_notes()))


def test_the_files_and_keys_of_the_spool(lab):
    job = lab.ana.start(script="srun true; echo >stepped; exec sleep 1000")
    lab.ana.await_line("stepped")
    (folder,) = (lab.state / "spool").iterdir()

    def list_files(when):
        # Only some machines give a job a cgroup, so test_stored_values.c pins that link.
        names = {path.name for path in folder.iterdir()} - {"cgroup"}
        return [f"{when}: {folder.name}/{name}" for name in sorted(names)]

    lines = list_files("running")

    # Only a failed start has a failure. It is delayed until no daemon can take the outcome away.
    launcher = launcher_of(lab)
    os.kill(launcher, signal.SIGSTOP)
    lab.ana.run("mkdir logs")
    unstarted = lab.ana.submit("-o logs/output")
    lab.ana.run("chmod 0 logs")
    assert lab.running() == {job, unstarted}
    lab.stop(signal.SIGKILL)
    os.kill(launcher, signal.SIGCONT)
    until((folder.parent / f"{unstarted}.0/outcome").exists)

    os.kill(lab.ana.pid_of(job), signal.SIGKILL)
    until((folder / "outcome").exists)
    lines += list_files("ended")
    for name in ("outcome", "steps"):
        text = "".join(path.read_text() for path in folder.parent.glob(f"*/{name}"))
        keys = set()
        for line in text.splitlines():
            if line.startswith("["):
                group = line
            elif line:
                keys.add(f"{name}: {group} {line.partition('=')[0]}")
        lines += sorted(keys)
    assert_pinned(spool=lines)


def write_log(person):
    """Writes a log of three months in which jobs wait, with a row that cannot be read."""
    rows = ["job_id,user,account,submit,wait,runtime,time_limit,cpus,gpus"]
    owners = ["ana,vision", "bruno,robotics", "davi,vision"]
    start = 2222000000  # 30 May 2040
    for job in range(1, 181):
        submit = start + job // 6 * 3 * DAY + job % 6
        gpus = 9 if job == 90 else 1 + job % 3  # The policy refuses the large one.
        times = f"{submit},{job % 6 * 900},{HOUR + job % 7 * 600},{4 * HOUR}"
        rows.append(f"{1000 + job},{owners[job % 3]},{times},{1 + job % 4},{gpus}")
    person.write("log.csv", "\n".join([*rows, "1999,ana,vision,never,0,1,1,1,1", ""]))


def read_logs(lab, keys):
    root = lab.root
    write_log(root)
    root.write("first.yaml", POLICY)
    root.write("second.yaml", POLICY.replace("{cpus: 128, gpus: 8}", "{cpus: 128, gpus: 3}"))
    keys.report(root, "analyze", "log.csv --policy first.yaml")
    keys.report(root, "replay", "log.csv --policy first.yaml --policy second.yaml")
    keys.report(root, "forecast --backtest", "log.csv")
    keys.report(root, "forecast --backtest --summary", "log.csv --policy first.yaml")
    keys.report(root, "import", "log.csv")
    keys.report(root, "analyze")
    keys.report(root, "replay")


def reserve(gpus, start, end):
    return {
        "group": "vision",
        "for": "davi",
        "node": "gpu1",
        "gpus": gpus,
        "start": start,
        "end": end,
        "purpose": "deadline",
    }


def as_options(values):
    return " ".join(f"--{name} {value}" for name, value in values.items())


def decide(lab, keys):
    """Leaves a grant, a top-up, yearly shares, and reservation 1 with a renewal that is open."""
    gil, ana = lab.gil, lab.ana

    def approve(number):
        for person in (gil, ana, lab.bruno):
            if "approve" in person.report(f"reservation show {number}")["you_may"]:
                keys.report(person, "reservation approve", number)

    keys.report(lab.davi, "grant request", "--qos long --reason thesis")
    keys.report(gil, "grant deny", "davi --reason later")
    keys.report(gil, "grant add", "bruno --qos long")
    keys.report(gil, "grant revoke", "bruno")
    keys.report(gil, "grant add", "ana --qos long --until 2041-06-30 --reason thesis")
    keys.report(gil, "quota add", "carla --gpu-hours 5")
    keys.report(gil, "shares propose", "--year 2041")
    keys.report(gil, "shares adjust", "vision=60% --year 2041")
    keys.report(gil, "shares approve", "--year 2041")

    keys.report(ana, "reservation request", as_options(reserve(1, "2040-09-04", "2040-09-20")))
    approve(1)
    for number, (person, act) in enumerate([(gil, "reject"), (ana, "release"), (gil, "revoke")], 2):
        keys.report(ana, "reservation request", as_options(reserve(2, "2040-10-01", "2040-10-09")))
        if act == "revoke":
            approve(number)
        keys.report(person, f"reservation {act}", f"{number} --reason unneeded")
    lab.go_to("2040-09-04 12:00")
    keys.report(ana, "reservation renew", "1 --end 2040-09-23")


def run_jobs(lab, keys):
    """Returns the ids of a job that has ended, one that runs, and many that wait."""
    ana, bruno = lab.ana, lab.bruno
    set_gpu(lab, 0, percent=2, mib=2048, watts=200)
    ended = ana.start("-G1 -c8 --mem=64G -t 10:00:00")
    pass_time(lab, 2 * HOUR, ended)
    lab.cancel(ended)
    failed = bruno.submit(script="exit 3")
    lab.await_end(failed)

    keys.report(lab.gil, "admin withhold", "3 --reason fan")
    keys.report(lab.gil, "admin resume", "3")
    keys.report(lab.gil, "admin withhold", "3 --reason fan")
    running = ana.start("-G1 -c2 --qos small -t 10:00:00")
    pass_time(lab, HOUR, running)
    endless = bruno.start("-c8 -t UNLIMITED")
    keys.report(lab.gil, "admin maintenance", "--start 2040-09-25 --duration 2h --reason upgrade")
    never = ana.submit(f"-d afterok:{failed}")
    array = bruno.submit("-a 1-3%1 -t 5:00:00")
    lab.gil.run("scontrol update PartitionName=debug State=DOWN")
    waiting = [
        never,
        array,
        ana.submit("--hold"),
        ana.submit("--begin 2041-01-01"),
        ana.submit(f"-d afterok:{never}"),
        ana.submit("-p debug"),
        ana.submit("-G1 --qos small"),
        bruno.submit("-G4"),
        bruno.submit("-G2"),
        bruno.submit("-G3"),
        bruno.submit("-G3 -c60"),
        bruno.submit("-t 30-0"),
        lab.carla.submit("-G1 -t 10:00:00"),
        lab.carla.submit("-G1 -t 10:00:00"),
        *lab.davi.submit("-c16 --reservation 1", count=2),
    ]
    return ended, running, [endless, *waiting]


def ask_everything(lab, keys, jobs):
    gil, ana = lab.gil, lab.ana
    for job in jobs:
        keys.report(gil, "why", job)
    for job in jobs[:2]:
        keys.report(ana, "job", job)
    keys.report(ana, "when", jobs[-3])
    for command in ("when", "cost"):
        keys.report(ana, command, "-G2 -c8 -t 8:00:00")
    for command in (
        *("status", "jobs", "top", "share", "share history", "storage", "alerts", "audit"),
        *("grant list", "quota list", "shares list", "reservation list", "reservation funding"),
        *("forecast --accuracy", "doctor", "policy show"),
    ):
        keys.report(gil if command != "storage" else ana, command)
    for person in (ana, lab.carla, lab.davi, lab.hugo):
        keys.report(person, "whoami")
    keys.report(ana, "share")
    keys.report(ana, "jobs", "--state ended")
    keys.report(lab.carla, "quota")
    for number in (1, 2):
        keys.report(gil, "reservation show", number)
    for by in GROUPINGS:
        keys.report(gil, f"report --by {by}", "--from 2040-05-01")


def administer(lab, keys):
    root = lab.root
    root.write("broken.yaml", POLICY + "colour: blue\n")
    keys.report(root, "policy check", "broken.yaml", status=1)
    keys.report(root, "policy check")
    keys.report(root, "policy reload")
    keys.report(root, "admin backup", "backup")
    keys.report(lab.gil, "alerts test")
    keys.report(lab.gil, "alerts clear")
    keys.report(lab.hugo, "login")
    keys.report(lab.hugo, "login", "--token")
    keys.report(lab.hugo, "logout")
    return keys.report(root, "admin metrics-token")["token"]


def call_routes(lab, jobs):
    keys = Keys()
    gil, ana, davi = visit(lab.gil), visit(lab.ana), visit(lab.davi)

    def call(visitor, method, route, word="", query="", **body):
        path = re.sub(r"\{\w+\}", str(word), route) + query
        response = visitor.get(path) if method == "GET" else visitor.post(path, **body)
        assert response.status == 200, (path, response.text)
        return keys.add(f"{method} /api/v1/{route}", response.json)

    for route in (
        *("session", "status", "top", "jobs", "fairshare", "fairshare/history", "reservations"),
        *("funding", "whoami", "grants", "alerts", "forecast", "shares", "shares/proposal"),
        *("rules", "audit"),
    ):
        call(ana if route != "audit" else gil, "GET", route)
    for route in ("whoami", "quota"):
        call(gil, "GET", route, query="?user=carla")
    for job in jobs:
        call(gil, "GET", "jobs/{id}/why", job)
    for job in jobs[:2]:
        call(ana, "GET", "jobs/{id}", job)
    call(ana, "GET", "fairshare/history/{name}", "vision")
    call(gil, "GET", "reservations/{id}", 1)
    for by in GROUPINGS:
        call(gil, "GET", "report", query=f"?by={by}&from=2040-05-01")
    call(gil, "GET", "report.csv")
    # Only a full page of jobs has the key "after".
    rows = (f"{job},ana,vision,{2222000000 + job},0,60,1\n" for job in range(2000, 12000))
    lab.root.write("long.csv", "job_id,user,account,submit,wait,runtime,cpus\n" + "".join(rows))
    lab.root.attempt("fatia import long.csv")
    assert "after" in call(gil, "GET", "report", query="?by=job")

    call(gil, "POST", "jobs/{id}/cancel", jobs[-1])
    call(gil, "POST", "reservations/{id}/approve", 1)
    call(ana, "POST", "reservations/{id}/renew", 1, end="2040-09-24")
    call(gil, "POST", "reservations/{id}/reject", 1, reason="busy")
    call(gil, "POST", "reservations/{id}/revoke", 1, reason="busy", notice="1d")
    asking = reserve(3, "2040-10-10", "2040-10-20")
    call(ana, "POST", "reservations/check", **asking)
    number = call(ana, "POST", "reservations", **asking)["id"]
    call(ana, "POST", "reservations/{id}/release", number)
    call(davi, "POST", "grants", qos="long", reason="thesis")
    call(gil, "POST", "grants/{user}/deny", "davi")
    call(gil, "POST", "grants/{user}/add", "davi", qos="long")
    call(gil, "POST", "grants/{user}/revoke", "davi")
    call(ana, "POST", "alerts/clear")
    call(ana, "POST", "logout")
    call(davi, "POST", "logout/all")
    keys.add("POST /api/v1/login", Visitor(lab.url).log_in("bruno").json)

    routes = list(list_routes(gil.read("openapi.json")))
    assert {route.partition(":")[0] for route in routes} == keys.paths.keys()
    keys.add("a refusal", ana.get("status").json)
    return routes, keys.lines(), gil.get("report.csv").text


def list_routes(description):
    for path, operations in sorted(description["paths"].items()):
        for method, operation in sorted(operations.items()):
            names = [f"{item['in']}.{item['name']}" for item in operation["parameters"]]
            for content in operation.get("requestBody", {}).get("content", {}).values():
                names += [f"body.{name}" for name in content["schema"]["properties"]]
            yield f"{method.upper()} {path}: {' '.join(sorted(names)) or '(no parameters)'}"


def list_headings(lab, served):
    commands = [
        *(f"report --by {by}" for by in GROUPINGS),
        *("share history", "audit", "shares list", "shares propose --year 2042"),
        *("shares adjust vision=60% --year 2042", "shares approve --year 2042"),
    ]
    texts = {f"{command} --csv": lab.gil.run(f"fatia {command} --csv") for command in commands}
    lab.root.run("fatia replay log.csv --policy first.yaml --jobs jobs.csv")
    texts["replay --jobs"] = lab.root.read("jobs.csv")
    texts["forecast --backtest"] = lab.root.attempt("fatia forecast --backtest log.csv").stdout
    texts["GET /api/v1/report.csv"] = served
    return [f"{source}: {text.splitlines()[0]}" for source, text in sorted(texts.items())]


def list_metrics(lab, token):
    text = Visitor(lab.url, Authorization=f"Bearer {token}").get("/metrics").text
    names = {re.sub(r'="[^"]*"| \S+$', "", line) for line in text.splitlines() if line[0] != "#"}
    types = {line.removeprefix("# ") for line in text.splitlines() if line.startswith("# TYPE")}
    return sorted(names | types)


def block_in_other_ways(lab, keys, policy):
    """Adds the blockers that need an emptier machine, another policy or a fault."""
    gil, ana, bruno = lab.gil, lab.ana, lab.bruno
    gil.run("scancel -t all")
    until(lambda: not lab.queue())
    keys.report(gil, "admin resume", "3")
    lab.advance(2 * DAY)
    bruno.start("-c40 -t 5-0")
    ana.start("--qos small -t 2-0")
    jobs = [
        bruno.submit("-G4 -c40"),
        bruno.submit("-G1 -t 6-0"),
        bruno.submit("-c20"),
        lab.hugo.submit("-G4 -c40"),
        ana.submit("--qos small -c2"),
        ana.submit("--qos small -t 3-0"),
    ]

    def explain():
        keys.report(gil, "status")
        for job in jobs:
            keys.report(gil, "why", job)

    explain()
    keys.report(ana, "when", "-G2 -c32 -t 1:00:00")
    lab.advance(DAY + HOUR)
    explain()
    strict = policy.replace("max_time: 3d", "max_time: 2d").replace(
        "promise_after: 1d", "backfill_depth: 0"
    )
    lab.reload(strict, "--force")
    explain()
    gil.run("scontrol update NodeName=gpu1 State=DRAIN Reason=repair")
    explain()
    lab.stop()
    set_nvml(lab, "init", MISMATCH)
    lab.restart()
    keys.report(gil, "status")


def list_commands(lab):
    return set(re.findall(r"^  (\S+(?: \S+)?)  ", lab.ana.run("fatia --help"), re.MULTILINE))


def test_the_keys_of_every_command_and_route(site, hook):
    policy = f"{POLICY}alerts: {{webhook: {{url: 'http://127.0.0.1:{hook.port}/'}}}}\n"
    lab = start_with_web(fit_gpus(site.go_to("2040-09-02 12:00"), 4), policy)
    keys = Keys()
    read_logs(lab, keys)
    decide(lab, keys)
    ended, running, others = run_jobs(lab, keys)
    jobs = [ended, running, *others]
    with lab.bruno.spawn(["cat"], stdin=subprocess.PIPE) as outsider:
        set_gpu(lab, 3, percent=50, mib=100, watts=90, pids=[outsider.pid])
        until(lambda: lab.gil.report("top")["gpus"][3]["outsiders"] or lab.advance(4))
        ask_everything(lab, keys, jobs)
        token = administer(lab, keys)
        metrics = list_metrics(lab, token)
        routes, api, served = call_routes(lab, jobs)
    block_in_other_ways(lab, keys, policy)
    assert {name.partition(" --")[0] for name in keys.paths} == list_commands(lab) - OTHER_COMMANDS

    webhook = Keys()
    for alert in until(lambda: list(hook.alerts)):
        webhook.add("POST", alert)
    assert_pinned(
        commands=keys.lines(),
        routes=routes,
        api=api,
        webhook=webhook.lines(),
        csv=list_headings(lab, served),
        metrics=metrics,
    )
