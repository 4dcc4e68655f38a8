"""fatia report, fatia share history and fatia policy show."""

import csv
import io
import json
import random
import re
from datetime import datetime, timedelta

import pytest
from lab import DAY, HOUR, LAB_POLICY, PROJECT, example, until

ZONE = "America/Sao_Paulo"
ADDITIVE = ["jobs", "reserved_gpu_hours", "reserved_cpu_hours", "charge"]


def load(lab, runs):
    """Each run is (user, submit, hours waited, hours run, GPUs)."""
    lines = ["JobID|User|Submit|Start|End|State|AllocTRES"]
    for number, (user, submit, wait, length, gpus) in enumerate(runs, 1000):
        times = [submit + timedelta(hours=hours) for hours in (0, wait, wait + length)]
        texts = "|".join(time.strftime("%FT%T") for time in times)
        lines.append(f"{number}|{user}|{texts}|COMPLETED|cpu=2,mem=8G,gres/gpu={gpus}")
    lab.admin.write("log", "\n".join(lines))
    lab.admin.run(f"fatia import log --timezone {ZONE}")


@pytest.fixture
def lab(site):
    return site.go_to("2041-01-01 00:00", ZONE).start()


def test_a_run_is_split_at_a_periods_edge(lab):
    load(lab, [("bruno", datetime(2040, 1, 31, 18), 2, 10, 1)])
    january, february = lab.ana.report("report --by month --to 2040-02-29")["rows"]
    assert [january[key] for key in ["month", *ADDITIVE]] == ["2040-01", 1, 4, 8, 4 * 36]
    assert [february[key] for key in ["month", *ADDITIVE]] == ["2040-02", 0, 6, 12, 6 * 36]
    assert (january["median_wait_seconds"], february["median_wait_seconds"]) == (7200, None)
    assert {january[key] for key in ("used_cpu_hours", "gpu_efficiency", "gpu_energy_kwh")} == {
        None
    }
    (job,) = lab.ana.report("report --by job --from 2040-02-01")["rows"]
    assert (job["job"], job["account"], job["reserved_gpu_hours"]) == ("1000", "robotics", 6)


def test_every_grouping_and_every_cut_adds_up(lab):
    dice = random.Random(7)
    runs = [
        (
            dice.choice(["bruno", "carla", "elisa"]),
            datetime(2040, 1, 1) + timedelta(hours=dice.randrange(7000)),
            dice.randrange(50),
            dice.choice([0, 1, 24, 1000]),
            dice.randrange(3),
        )
        for _ in range(2500)
    ]
    load(lab, runs)
    expected = [len(runs), sum(r[3] * r[4] for r in runs), sum(r[3] * 2 for r in runs)]
    expected.append(32 * expected[1] + 2 * expected[2])

    def sums(rows):
        return [sum(float(row[key]) for row in rows) for key in ADDITIVE]

    for by in ("job", "user", "account", "qos", "month"):
        report = lab.ana.report(f"report --by {by}")
        table = list(csv.DictReader(io.StringIO(lab.ana.run(f"fatia report --by {by} --csv"))))
        assert sums(report["rows"]) == sums([report["total"]]) == pytest.approx(expected)
        assert sums(table) == pytest.approx(expected)
    halves = [
        lab.ana.report(f"report {cut}")["total"] for cut in ("--to 2040-06-14", "--from 2040-06-15")
    ]
    assert sums(halves) == pytest.approx(expected)
    waits = sorted(run[2] * HOUR for run in runs if run[0] != "elisa")
    total = lab.ana.report("report --account robotics")["total"]
    assert total["median_wait_seconds"] == waits[(len(waits) - 1) // 2]
    assert total["mean_wait_seconds"] == pytest.approx(sum(waits) / len(waits))


def test_demand_is_projected_with_a_range(lab):
    dice = random.Random(1)
    days = [datetime(2040, 1, 1) + timedelta(days=day) for day in range(365)]
    load(
        lab,
        [("bruno", at, 0, 6 + day / 30 + dice.uniform(-3, 3), 4) for day, at in enumerate(days)],
    )
    gpus = lab.ana.report("report --by month --to 2040-12-30")["capacity"]["gpus"]
    assert gpus["capacity"] == 6
    assert gpus["months"][0]["demand"] == pytest.approx(6.5 / 6, 0.15)
    assert [month["month"] for month in gpus["projection"]] == [f"2041-0{n}" for n in range(1, 7)]
    for ahead, month in enumerate(gpus["projection"]):
        truth = (6 + (381 + 30.3 * ahead) / 30) / 6
        assert month["low"] < truth < month["high"] < month["low"] + 0.6
    assert "Demand against 6 GPUs" in lab.ana.run("fatia report")
    assert "needs four weeks" in lab.ana.run("fatia report --from 2040-12-20")


def test_demand_counts_a_job_that_starts_after_the_period(lab):
    load(lab, [("bruno", datetime(2040, 1, 31), 48, 24, 2)])
    report = lab.ana.report("report --to 2040-01-31")
    assert report["rows"] == []
    assert report["capacity"]["gpus"]["months"] == [
        {"month": "2040-01", "demand": 2, "reserved": 0}
    ]


def test_a_running_job_counts_so_far_and_names_stay_text(lab):
    job = lab.ana.start(r"-G1 -J $'=1+1\n\e[2J'")
    until(lambda: lab.ana.report(f"job {job}")["measured_seconds"] or lab.advance(1))
    lab.advance(2 * HOUR)
    until(lambda: lab.ana.report("report")["total"]["cpu_efficiency"] is not None)
    (row,) = csv.DictReader(io.StringIO(lab.ana.run("fatia report --by job --csv")))
    assert (row["job"], row["name"], row["state"]) == (str(job), "'=1+1??[2J", "RUNNING")
    assert float(row["reserved_gpu_hours"]) == pytest.approx(2, 0.01)
    assert (row["used_gpu_hours"], row["end_time"]) == ("", "")


def test_mistakes_are_named(lab):
    assert lab.ana.run("fatia report") == "No matching job ran in that period.\n"
    assert lab.ana.report("report --by month --from 2099-01-01")["rows"] == []
    assert "did you mean 'month'" in lab.ana.refused("fatia report --by months", 2)
    assert "swap them" in lab.ana.refused("fatia report --from 2040-02-01 --to 2040-01-01", 2)
    assert "year first" in lab.ana.refused("fatia report --from 01/02/2040", 2)
    assert "did you mean 'bruno'" in lab.ana.refused("fatia share history bruna")


def test_factors_are_recorded_and_thinned(lab):
    def points(options=""):
        report = lab.ana.report(f"share history vision {options}")
        return report["associations"][0]["points"]

    lab.ana.start("-G1 -t 2-0")
    for _ in range(6):
        lab.advance(HOUR)
        points()
    recorded = points()
    assert [round(point["usage_hours"] / 33.5) for point in recorded] == [0, 1, 2, 3, 4, 5, 6, 6]
    assert (recorded[0]["factor"], recorded[-1]["factor"]) == pytest.approx((1, 0.125))
    assert recorded[-1]["share"] == lab.share("vision")["share"]
    assert "vision / " in lab.ana.run("fatia share history")
    assert lab.ana.run("fatia share history --csv").startswith("time,account,user,factor,share,")
    lab.crash_and_restart()
    assert points("--to 2041-01-01")[:7] == recorded[:7]
    lab.advance(20 * DAY)
    assert points("--from 2041-01-01 --to 2041-01-01") == recorded[:1]


def test_the_rules_are_told_from_the_policy_in_force(lab):
    secret = 'alerts: {mail: {url: "smtps://me:secret@127.0.0.1:1"}, stalled: {over: 90m}}\n'
    text = lab.ana.prose("fatia policy show")
    for words in ["a GPU 32", "half as much after 7 days", "| normal | 2 days | 96 CPUs", "33.33%"]:
        assert words in text
    lab.reload(LAB_POLICY.replace("gpu: 32", "gpu: 10") + "priority: {order: fifo}\n" + secret)
    text = lab.ana.prose("fatia policy show")
    for words in ["a GPU 10", "order that they were submitted", "nothing for 90 minutes"]:
        assert words in text
    assert "secret" not in text
    assert "fair-share factor" not in text


@pytest.mark.parametrize("name", [path.stem for path in (PROJECT / "examples").glob("*.yaml")])
def test_a_file_is_told_without_a_daemon(site, name):
    site.ana.write("policy.yaml", example(name))
    titles = [part["title"] for part in site.ana.report("policy show policy.yaml")["sections"]]
    assert ("Reservations" in titles) == ("funding:" in example(name))
    assert "(null)" not in site.ana.run("fatia policy show policy.yaml")


@pytest.mark.parametrize("language", ["pt-BR", "IT"])
@pytest.mark.parametrize("name", [path.stem for path in (PROJECT / "examples").glob("*.yaml")])
def test_the_rules_are_told_in_other_languages(site, name, language):
    site.ana.write("policy.yaml", example(name))
    english = site.ana.report("policy show policy.yaml")
    other = site.ana.report(f"policy show policy.yaml --language {language}")
    for ours, theirs in zip(english["sections"], other["sections"], strict=True):
        assert ours["title"] != theirs["title"]
        assert not set(ours["paragraphs"]) & set(theirs["paragraphs"])
    assert not re.search(r"\b(the|of|and|is|days?|hours?|with)\b", json.dumps(other))
    assert "en, pt-BR or it" in site.ana.refused(
        "fatia policy show policy.yaml --language items", 2
    )
