"""The JSON API and the metrics say and allow what the commands do."""

import re

import pytest
from lab import ANA, HOUR, example, needs_ana_unprivileged
from visitors import Visitor, start_with_web, visit

ASKING = {
    "group": "vision",
    "for": ["vision", "davi"],
    "node": "gpu1",
    "gpus": 3,
    "purpose": "CVPR",
}
AUTUMN = {"start": "2040-09-15", "end": "2040-10-31"}


@pytest.fixture
def lab(site):
    return start_with_web(site)


def keys_of(value):
    if isinstance(value, list):
        return [keys_of(item) for item in value[:1]]
    return {key: keys_of(item) for key, item in value.items()} if isinstance(value, dict) else None


def test_routes_have_the_keys_of_the_commands(lab):
    ended = lab.ana.submit("--wait", "true")
    waiting = lab.ana.submit("--hold")
    visitor = visit(lab.ana)
    for route, command in {
        "status": "status",
        "top": "top",
        "jobs": "jobs",
        "jobs?state=ended": "jobs --state ended",
        f"jobs/{ended}": f"job {ended}",
        f"jobs/{waiting}/why": f"why {waiting}",
        "fairshare": "share",
        "fairshare/history/vision": "share history vision",
        "reservations": "reservation list",
        "funding": "reservation funding",
        "whoami": "whoami",
        "grants": "grant list",
        "alerts": "alerts",
        "audit": "audit",
        "report?by=user": "report --by user",
        "report?by=job": "report --by job",
        "forecast": "forecast --accuracy",
        "shares": "shares list",
        "shares/proposal": "shares propose --dry-run",
    }.items():
        assert keys_of(visitor.read(route)) == keys_of(lab.ana.report(command)), route
    assert visitor.read("rules")["sections"] == lab.ana.report("policy show")["sections"]


def test_jobs_come_in_their_turn_a_page_at_a_time(lab):
    held = lab.ana.submit("--hold")
    running, *waiting = lab.ana.submit("--gpus=2", count=3)
    visitor = visit(lab.ana)
    pages = [visitor.read(f"jobs?limit=3&offset={offset}") for offset in (0, 3)]
    assert [[job["id"] for job in page["jobs"]] for page in pages] == [[running, *waiting], [held]]
    assert [(page["running"], page["waiting"], page["has_more"]) for page in pages] == [
        (1, 3, True),
        (1, 3, False),
    ]
    assert visitor.read("jobs?user=no-one")["jobs"] == []


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("jobs?state=asleep", 400, "running, waiting or ended"),
        ("jobs?limit=0", 400, "limit"),
        ("jobs?colour=red", 400, "no option 'colour' here; choose from: user, state, limit"),
        ("jobs/99/why", 404, "there is no job 99"),
        ("reservations/99", 404, "99"),
        ("fairshare/history/visoin", 404, "vision"),
        ("report?from=someday", 400, "someday"),
        ("report?after=5", 400, "only a report by job has pages"),
        ("alerts?all=perhaps", 400, "true or false"),
        ("nothing", 404, "openapi.json"),
    ],
)
def test_a_mistake_is_named(lab, path, status, words):
    response = visit(lab.ana).get(path)
    assert response.status == status
    assert words in response.json["error"]


def test_a_wait_is_worded_in_the_language_asked_for_with_its_ids_marked(lab):
    parent = lab.ana.submit("--hold --job-name='{label:job}é'")
    child = lab.ana.submit(f"-d afterok:{parent}")
    ana = visit(lab.ana)
    for language, text, reason in [
        ("en", "It waits for job %d ({label:job}é) to complete.", "Depends on another job"),
        ("pt-BR", "Espera o job %d ({label:job}é) ser concluído.", "Depende de outro job"),
        ("it", "Attende che il job %d ({label:job}é) sia completato.", "Dipende da un altro job"),
    ]:
        why = ana.get(f"jobs/{child}/why?language={language}").json
        link = {"kind": "job", "start": text.index("%d"), "end": text.index("%d") + 1}
        assert why["sentences"]["causes"] == [{"text": text % parent, "links": [link]}]
        assert ana.get(f"jobs?language={language}").json["jobs"][0]["reason_text"] == reason
    for path in ("jobs", f"jobs/{child}/why"):
        assert "en, pt-BR or it" in ana.get(f"{path}?language=xx").text


def test_a_switch_can_be_off(lab):
    lab.ana.run("fatia alerts test && fatia alerts clear")
    ana = visit(lab.ana)
    counts = [len(ana.read(f"alerts?all{value}")["alerts"]) for value in ("", "=true", "=false")]
    assert counts == [1, 1, 0]


def test_nobody_is_served_a_script_an_environment_or_output(lab):
    lab.bruno.run("TOKEN=secret sbatch --wait --wrap 'echo secret; echo $TOKEN >&2'")
    lab.bruno.run("TOKEN=secret sbatch --hold --wrap 'echo secret'")
    for visitor in (visit(lab.ana), visit(lab.gil)):
        routes = [
            path
            for path, methods in visitor.read("openapi.json")["paths"].items()
            if "get" in methods
        ]
        paths = {route.replace("{id}", job) for route in routes for job in "12"}
        for path in (*paths, "jobs?state=ended", "report?by=job", "report.csv?by=job"):
            assert "secret" not in visitor.get(path).text, path


def test_permissions_are_the_daemons(lab):
    job = lab.bruno.submit("--hold")
    ana = visit(lab.ana)
    assert ana.post(f"jobs/{job}/cancel").status == 403
    assert ana.post("grants/ana/add", qos="normal").status == 403
    assert ana.get("alerts?user=bruno").status == 403
    assert job in lab.queue()
    assert visit(lab.gil).post(f"jobs/{job}/cancel").status == 200
    assert lab.await_end(job, "state").startswith("CANCELLED")


@needs_ana_unprivileged
def test_a_check_files_nothing_and_each_is_told_what_they_may_do(site):
    lab = start_with_web(site.go_to("2040-09-01 10:00"), example("university"))
    carla = visit(lab.carla)
    refused = carla.post("reservations/check", **ASKING, start="2040-09-15", end="2040-09-16")
    assert (refused.status, "14 days" in refused.json["error"]) == (409, True)
    ambiguous = carla.post("reservations/check", **(ASKING | {"gpus": "1.000"}), **AUTUMN)
    assert "takes a whole number" in ambiguous.json["error"]
    checked = carla.post("reservations/check", **ASKING, **AUTUMN).json
    assert checked["missing_approvals"] == ["vision", "robotics", "admin"]
    assert carla.read("reservations")["reservations"] == []

    assert carla.post("reservations", **ASKING, **AUTUMN).json["users"] == ["davi"]
    assert carla.read("reservations/1")["you_may"] == ["release"]
    assert visit(lab.bruno).read("reservations/1")["you_may"] == ["approve", "reject"]
    assert visit(lab.elisa).read("reservations/1")["you_may"] == []
    assert carla.post("reservations/1/approve").status == 403


def test_a_download_is_the_commands_csv(lab):
    lab.ana.submit("--wait --job-name='=1+1'", "true")
    response = visit(lab.ana).get("report.csv?by=job")
    assert response.headers["Content-Disposition"] == 'attachment; filename="use-by-job.csv"'
    assert response.text == lab.ana.run("fatia report --by job --csv")
    assert "'=1+1" in response.text


def test_a_download_has_pages_that_are_long_empty_and_short(lab):
    users = ["bruno"] * 10_000 + ["carla"] * 10_000 + ["bruno"] * 3
    lines = ["JobID|User|Submit|Start|End|State|AllocTRES"]
    for number, user in enumerate(users, 1000):
        time = 1_700_000_000 + number
        lines.append(f"{number}|{user}|{time}|{time}|{time + 60}|COMPLETED|cpu=1")
    lab.admin.write("log", "\n".join(lines))
    lab.admin.run("fatia import log")
    text = visit(lab.ana).get("report.csv?by=job&user=bruno&from=2023-01-01").text
    assert len(text.splitlines()) == 1 + 10_003
    assert text == lab.ana.run("fatia report --by job --user bruno --from 2023-01-01 --csv")


def test_only_who_asks_for_it_gets_an_old_answer(lab):
    visitor = visit(lab.ana)
    assert visitor.get("report", {"Cache-Control": "max-stale"}).json["rows"] == []
    lab.ana.submit("--wait", "true")
    assert visitor.get("report", {"Cache-Control": "max-stale"}).json["rows"] == []
    assert visitor.read("report")["total"]["jobs"] == 1


@pytest.mark.parametrize("have_ended", [False, True])
def test_a_heavy_user_is_told_when_their_factor_recovers(lab, have_ended):
    jobs = [lab.ana.start("--gpus=2 --time=2-0"), lab.bruno.start("--gpus=1 --time=2-0")]
    lab.advance(10 * HOUR)
    if have_ended:
        lab.cancel(*jobs)
    report = visit(lab.ana).read("fairshare")
    (recovery,) = report["recovery"]
    factors = [point["factor"] for point in recovery["points"]]
    assert factors == sorted(factors)
    assert factors[0] == pytest.approx(lab.share("ana")["factor"], abs=1e-3)
    # Her use must fall from about twice bruno's to half of it, which is a third of all.
    assert (recovery["time"] - report["now"]) / report["half_life_seconds"] == pytest.approx(
        2, abs=0.1
    )


def test_metrics_need_their_own_token_which_opens_nothing_else(lab):
    lab.ana.start("--gpus=2")
    old, token = (lab.admin.run("fatia admin metrics-token").strip() for _ in range(2))
    scraper = Visitor(lab.url, Authorization=f"Bearer {token}")
    lines = scraper.get("/metrics").text.splitlines()
    assert {
        'fatia_node_allocated_gpus{name="gpu1"} 2',
        f'fatia_user_gpus{{user="{ANA}"}} 2',
    } <= set(lines)
    assert all(
        re.fullmatch(r'# (HELP|TYPE) fatia_\w+ .+|fatia_\w+\{(\w+="[^"]*",?)+\} [-+.e\d]+', line)
        for line in lines
    )
    assert scraper.get("jobs").status == 401
    assert Visitor(lab.url, Authorization=f"Bearer {old}").get("/metrics").status == 401
    assert visit(lab.ana).get("/metrics").status == 401


def test_an_old_status_has_the_readers_own_alerts(lab):
    lab.bruno.run("fatia alerts test")
    old = {"Cache-Control": "max-stale"}
    assert [visit(each).get("status", old).json["alerts"] for each in (lab.bruno, lab.ana)] == [
        1,
        0,
    ]
