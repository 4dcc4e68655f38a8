"""The readers of job logs, through `fatia analyze` and `fatia replay`."""

import csv
import gzip
import io
import json
import random
import re
from datetime import datetime

import pytest
from lab import HOUR, PROJECT, moment, shared

SACCT = (PROJECT / "tests/logs/sacct.txt").read_text()
ROWS = [line.split("|") for line in SACCT.splitlines()]
ISO = re.compile(r"\d{4}-\d\d-\d\dT[\d:]{8}")


@pytest.fixture
def ana(site):
    return site.ana


def analyze(person, content, options=""):
    stdin = content.encode() if isinstance(content, str) else content
    return json.loads(person.run(f"fatia analyze - --json {options}", stdin))


def findings(report):
    return [report[key] for key in ("jobs", "waits", "time_limits", "demand", "features")]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def respell(text, pattern):
    return ISO.sub(lambda found: datetime.fromisoformat(found[0]).strftime(pattern), text)


def fixed_width(rows):
    widths = [max(len(row[i]) for row in rows) for i in range(len(rows[0]))]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join(" ".join(map(str.rjust, line, widths)) + " \n" for line in lines)


def test_steps_arrays_requeues_and_unfinished_jobs_are_understood(ana):
    report = analyze(ana, SACCT)
    counts = ["rows_read", "steps", "rows_skipped", "jobs", "jobs_never_started", "jobs_running"]
    assert [report[key] for key in counts] == [10, 1, 0, 13, 6, 1]
    assert report["jobs_studied"] == 6
    waits = {row["name"]: (row["jobs"], row["mean_seconds"]) for row in report["waits"]["by_user"]}
    assert waits == {"ana": (1, 0), "bruno": (2, HOUR), "carla": (2, 3900), "elisa": (2, 600)}
    assert {row["name"]: row["jobs"] for row in report["waits"]["by_gpus"]} == {
        "0": 3,
        "1": 3,
        "2": 1,
    }
    peak = report["demand"]["peaks"][0]
    assert (peak["running"], peak["queued"], peak["time"]) == (
        2,
        2,
        moment("2026-03-02 09:30", "UTC"),
    )
    assert report["time_limits"]["jobs_at_limit"] == 1


FORMATS = {
    "gzipped": gzip.compress(SACCT.encode()),
    "parsable with a last delimiter": SACCT.replace("\n", "|\n"),
    "a snowman": SACCT.replace("|", "☃"),
    "a long delimiter": SACCT.replace("|", "^|^"),
    "unquoted commas": SACCT.replace("|", ","),
    "fixed width": fixed_width(ROWS),
    "csv": as_csv(ROWS),
    "all quoted, with tabs": as_csv(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "carriage returns": SACCT.replace("\n", "\r"),
    "a German spreadsheet": "\ufeffJobs by user and account;;\r\n;;\r\n"
    + respell(as_csv(ROWS, delimiter=";"), "%d.%m.%Y %H:%M")
    + ";;;\r\n",
    "an American spreadsheet": respell(as_csv(ROWS), "%-m/%-d/%y %-I:%M:%S %p"),
    "a British spreadsheet": respell(as_csv(ROWS), "%d/%m/%Y %H:%M"),
    "months by name": respell(SACCT, "%d-%b-%Y %H:%M:%S"),
    "seconds since 1970": ISO.sub(lambda found: str(int(moment(found[0], "UTC"))), SACCT),
    "offsets": ISO.sub(
        lambda f: datetime.fromisoformat(f[0] + "+00:00").astimezone().isoformat(), SACCT
    ),
    "two dumps that overlap": SACCT + SACCT,
    "an earlier dump first": SACCT.splitlines()[0]
    + "\n102_1|sweep|bruno|robotics|l40s|2026-03-02T09:30:00"
    + "|Unknown|Unknown|00:00:00|02:00:00|PENDING||/\n"
    + SACCT,
    "an earlier dump with the whole array waiting": SACCT
    + "102_[1-2]|sweep|bruno|robotics|l40s|2026-03-02T09:30:00"
    + "|Unknown|Unknown|00:00:00|02:00:00|PENDING||/\n"
    + SACCT.splitlines()[-1].replace("1-5%2", "2-4"),
    "a step's id saved as a number": SACCT.replace("101.batch|", "101|"),
    "a step's id cut short": fixed_width(ROWS).replace("101.batch", "     101+"),
    "a comment, and a name like one": "".join(
        ",".join([row[1].replace("train", "# 1"), row[0], *row[2:-2]]) + f',"{row[-2]}"\n# so,\n'
        for row in ROWS
    ),
    "a date in a name": respell(as_csv(ROWS), "%d/%m/%Y %H:%M").replace("sweep", "12/25/2026 1"),
    "bars in names and folders": SACCT.replace("|train|", "|a|b||c|").replace(
        "/home/carla", "/x|y"
    ),
    "a line break in a name": SACCT.replace("|train|", "|tr\nain|"),
    "quotes in names": SACCT.replace("|train|", '|"train|').replace("|oops|", '|o"ps"|'),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_way_of_saving_a_dump_gives_the_same(ana, name):
    assert findings(analyze(ana, FORMATS[name])) == findings(analyze(ana, SACCT))


def test_a_dump_without_a_header_needs_its_columns(ana):
    header, _, body = SACCT.partition("\n")
    columns = "--columns " + header.replace("|", ",").replace("JobName", "JobName%30")
    for content in (body, body.replace("\n", "|\n").replace("|", "☃"), SACCT):
        assert findings(analyze(ana, content, columns)) == findings(analyze(ana, SACCT))
    ana.write("log", body)
    assert "give --columns" in ana.refused("fatia analyze log")
    assert "check --columns" in ana.refused("fatia analyze log --columns JobID,Submit,Start")


def test_a_row_that_could_be_read_two_ways_is_reported_with_its_line(ana):
    header = "JobID|JobName|User|Comment|Submit|Start|End\n"
    times = "2026-03-02T09:00:00|2026-03-02T09:10:00|2026-03-02T10:00:00\n"
    log = header + f"1|a|ana||{times}2|a|b|ana||{times}\n3|a|ana\n4|a|ana||soon|None|None\n"
    report = analyze(ana, log)
    assert report["jobs"] == 1
    assert [(skip["lines"], skip["reason"].split(",")[0]) for skip in report["skipped"]] == [
        ([3], "it has too many cells"),
        ([5], "it has too few cells"),
        ([6], "its Submit cannot be read"),
    ]
    assert 'Skipped line 6, as its Submit cannot be read ("soon")' in ana.run(
        "fatia analyze -", log.encode()
    )


def test_dates_that_could_be_read_two_ways_are_refused(ana):
    ana.write("log", "id,submit,start,end\n1,01/02/2026 10:00,01/03/2026 10:00,01/03/2026 11:00\n")
    assert "line 2: '01/02/2026 10:00' could have the day or the month" in ana.refused(
        "fatia analyze log"
    )
    for order, days in (("dmy", 28), ("mdy", 1)):
        assert (
            ana.report(f"analyze log --date-order {order}")["waits"]["max_seconds"]
            == days * 24 * HOUR
        )
    ana.write("log", "id,submit,start,end\n1,46083.375,46083.4,46083.5\n")
    assert "a spreadsheet's number for a date" in ana.refused("fatia analyze log")


def test_dates_in_two_spellings_are_refused(ana):
    first = "id,submit,start,end\n1,13/02/2026 10:00,13/02/2026 10:00,13/02/2026 11:00\n"
    ana.write("log", first + "2,02/14/2026 10:00,02/14/2026 10:00,02/14/2026 11:00\n")
    assert "has the month first, unlike a date in line 2" in ana.refused("fatia analyze log")
    ana.write("log", first + "2,46083,46083.4,46083.5\n")
    assert "line 3: '46083' looks like a spreadsheet's" in ana.refused("fatia analyze log")


def test_elapsed_outlives_lost_seconds_and_leaves_out_suspension(ana):
    log = (
        "JobID,Submit,Start,End,Elapsed,Timelimit,State\n"
        "1,2026-03-02 09:00,2026-03-02 09:00,2026-03-02 09:00,0:00:30,1:00,CANCELLED\n"
        "2,2026-03-02 09:00,2026-03-02 09:00,2026-03-02 19:00,1:00:00,2:00:00,COMPLETED\n"
    )
    report = analyze(ana, log)
    assert (report["jobs_never_started"], report["time_limits"]["mean_fraction"]) == (0, 0.5)
    assert all(words in str(report["notes"]) for words in ("no seconds", "minutes and seconds"))


def test_a_task_counts_once_and_a_requeued_job_waits_anew(ana):
    at = "2026-03-02T09:00:00"
    log = (
        f"JobID|Submit|Start|End|State\n7_[1-9]|{at}|None|None|PENDING\n"
        f"8|{at}|{at}|2026-03-02T10:00:00|REQUEUED\n8|{at}|None|None|PENDING\n"
        f"7_1|{at}|{at}|2026-03-02T10:00:00|COMPLETED\n7_[5-9]|{at}|None|{at}|CANCELLED\n"
    )
    for content in (log, log + log):
        report = analyze(ana, content)
        assert (report["jobs"], report["jobs_never_started"]) == (11, 9)


def test_a_report_never_overwrites_what_it_reads(ana):
    ana.write("log", SACCT)
    ana.write("site.yaml", "version: 1")
    for options in (
        "--jobs ./log",
        "--html log",
        "--policy site.yaml --jobs site.yaml",
        "--jobs a --html a",
    ):
        assert "would overwrite" in ana.refused(f"fatia replay log {options}", 2)
    assert "name of a file" in ana.refused("fatia analyze log --html -", 2)
    assert ana.read("log") == SACCT


def test_times_are_read_in_the_policys_zone_across_a_change_of_clocks(ana):
    ana.write("rome.yaml", "version: 1\ntimezone: Europe/Rome\n")
    log = (
        "JobID|Submit|Start|End\n"
        "1|2026-03-29T01:30:00|2026-03-29T03:30:00|2026-03-29T04:00:00\n"
        "2|2026-10-25T02:40:00|2026-10-25T02:10:00|2026-10-25T04:00:00\n"
    )
    report = analyze(ana, log, "--policy rome.yaml")
    assert report["first_submit_time"] == moment("2026-03-29 01:30")
    assert [(row["name"], row["max_seconds"]) for row in report["waits"]["by_hour"]] == [
        ("01", HOUR),
        ("02", 1800),
    ]
    log = "JobID|Submit|Start|End|Elapsed\n"
    log += "1|2026-10-25T01:10:00|2026-10-25T02:10:00|2026-10-25T04:10:00|02:00:00\n"
    assert analyze(ana, log, "--policy rome.yaml")["waits"]["max_seconds"] == 2 * HOUR
    ana.write("rome.yaml", "version: 1\ntimezone: Europe/Roma\n")
    ana.write("log", log)
    assert "rome.yaml has errors" in ana.refused("fatia analyze log --policy rome.yaml")


def test_a_csv_with_other_names_and_bare_numbers(ana):
    log = "Job ID,Owner,Arrival Time,Wait,Run Time (s),{},Cores\n"
    log += "1,ana,0,5,3000,60,2\n2,ana,9,0,1800,60,4\n"
    for name, used in (("Time Limit", 2 / 3), ("time_limit_min", 2 / 3), ("time_limit_s", 40)):
        assert analyze(ana, log.format(name))["time_limits"]["mean_fraction"] == pytest.approx(used)
    assert "read as minutes" in analyze(ana, log.format("Time Limit"))["notes"][0]


def test_what_a_spreadsheet_may_have_changed_is_told(ana):
    log = "id;user;submit;wait;runtime\n1;ana;0;5;9\n2;Ana;0;5;0.125\n3;ana;0;1.500;9\n"
    log += "Total;;;10;27\n"
    report = analyze(ana, log)
    assert report["jobs"] == 2
    assert [skip["lines"] for skip in report["skipped"]] == [[4], [5]]
    assert "fraction or thousands" in report["skipped"][0]["reason"]
    assert "The users 'ana' and 'Ana' look alike, but count as two." in report["notes"]


def test_swf_rows_that_are_wrong_are_reported(ana):
    good = "1 0 5 10 2 1.5 -1 -1 60 -1 1 7 3 -1 -1 -1 -1 -1\n"
    log = (
        "; MaxProcs: 4\n"
        + good
        + "2 3 4\n"
        + good.replace(" 0 5", " -1 5")
        + good.replace("5 10", "-1 -1")
    )
    report = analyze(ana, log)
    assert (report["jobs"], report["jobs_never_started"], report["machine_cpus"]) == (2, 1, 4)
    assert [skip["lines"] for skip in report["skipped"]] == [[3], [4]]


def test_what_is_no_log_is_named(ana):
    for content, words in (
        (b"", "it is empty"),
        (SACCT.encode("utf-16"), "UTF-8"),
        (gzip.compress(SACCT.encode())[:-20], "cut short"),
        (b"x" * (2 << 20), "over the limit"),
        (b"JobID|User\n1|ana\n", "none of its columns is a time"),
        (b"JobID|Submit\n1|then\n", "at line 2, its Submit cannot be read"),
    ):
        ana.write("log", content)
        assert words in ana.refused("fatia analyze log")
    assert "No such file" in ana.refused("fatia replay nowhere")


def test_damaged_logs_never_crash_it(ana):
    rng = random.Random(1)
    pieces = [
        "|",
        '"',
        "\n",
        ",",
        ":",
        "-",
        "_[",
        "9" * 25,
        "gpu:",
        "=",
        " ",
        "T",
        ".",
        "\udcff",
        "",
    ]
    for number, dump in enumerate([SACCT, FORMATS["csv"], FORMATS["fixed width"]] * 8):
        text = list(dump)
        for _ in range(30):
            text[rng.randrange(120, len(text))] = rng.choice(pieces)
        ana.write("log", "".join(text).encode(errors="surrogateescape"))
        result = ana.attempt(f"fatia {('analyze', 'replay')[number % 2]} log --html page.html")
        assert result.returncode in (0, 1), result


def test_correlations_match_the_reference(ana):
    reference = json.loads(shared("traces/correlations.json").read_text())["logs"]["kth-sp2.swf.gz"]
    report = analyze(ana, shared("traces/kth-sp2.swf.gz").read_bytes())
    assert report["jobs_studied"] == reference["jobs"]
    for name, values in reference["features"].items():
        for key in ("pearson", "spearman", "kendall_tau_b"):
            assert report["features"][name][key] == pytest.approx(values[key], abs=1e-6)


def test_real_dumps_are_read_whole(ana):
    notes = shared("traces/README.md").read_text()
    for name, jobs in {
        "xdmod": 11704,
        "gpu-steps": 100,
        "oom": 483,
        "arrays": 9730,
        "all-columns": 1,
    }.items():
        listed = re.search(rf"^- `sacct-{name}`: ([^.]*)\.", notes, re.M)
        columns = "--columns " + "".join(listed[1].split()) if listed else ""
        report = analyze(ana, shared(f"traces/sacct-{name}.txt.gz").read_bytes(), columns)
        assert (report["jobs"], report["rows_skipped"]) == (jobs, 0)
