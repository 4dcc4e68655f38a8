"""Fatia's commands against recordings of Slurm's. docs/slurm.md explains each difference."""

import re
import time
from datetime import datetime, timezone
from pathlib import Path

import pytest
from lab import DAY, MINUTE, needs_ana_unprivileged, until

UTC = timezone.utc
RECORDED = datetime(2026, 12, 25, 17, 28, 4, tzinfo=UTC)
RECORDINGS = Path(__file__).parents[1] / "slurm-recordings"
UNCAPPED = """
version: 1
cluster: lab
nodes: {gpu1: {cpus: 96, memory: 384G, gpus: 4, gpu_type: l40s}}
partitions:
  l40s: {default: true, default_time: 4h}
accounts: {silva: {}, souza: {}}
users:
  ana: {account: silva}
"""
CAPPED = (
    UNCAPPED.replace(
        "default_time: 4h}", "default_time: 4h, max_time: 7d}\n  debug: {gpus: false, max_time: 4h}"
    )
    + """qos:
  normal: {default: true, max_time: 2d, per_user: {cpus: 96, memory: 192G, gpus: 2}}
  long: {max_time: 7d, per_user: {gpus: 1}}
  interactive: {max_time: 4h, per_user: {cpus: 8, memory: 32G}}
"""
)

# What Fatia does instead: an exit status, or fields of `scontrol show job`.
DIFFERENCES = {
    "--time=-5": 255,
    "--time=99999999999": 255,
    "--array=0-1001": "ArrayTaskId=0-1001",
    "--array=1001": "ArrayTaskId=1001",
    "--array=1-10%x": 1,
    "--array=%2": 1,
    "--begin=now+1h": "StartTime=2026-12-25T18:28",
    "--begin=now+5min": "StartTime=2026-12-25T17:33",
    "--begin=2027-02-30": 255,
    "--gpus=6": 1,
    "--gpus-per-node=2 -N 2": 1,
    "--gpus=2 --gres=gpu:1": 1,
    "--gpus=1 --cpus-per-gpu=4": "TRES=cpu=4,mem=4G,node=1,billing=37,gres/gpu=1",
    "--mem-per-gpu=4G --gres=gpu:2": "TRES=cpu=1,mem=8G,node=1,billing=67,gres/gpu=2",
    "--gres=gpu": "TresPerNode=gres:gpu:1",
    "--gres=gpu:l40s": "TresPerNode=gres:gpu:l40s:1",
    "--gpus=l40s": "TresPerJob=gres:gpu:l40s:1",
    "--gres=gpu:1,gpu:2": "TresPerNode=gres:gpu:2",
    "--gres=gpu:0": "TRES=cpu=1,mem=1G,node=1,billing=1",
    "--gpus=0": "TRES=cpu=1,mem=1G,node=1,billing=1",
    r"#!/bin/bash\n#SBATCH -J a\r\ntrue\n": "JobName=a",
    r"#!/bin/bash\n#SBATCH -J a\n# note\r\ntrue\n": "JobName=a",
    r"#!/bin/bash\r\n#SBATCH -J a\r\ntrue\r\n": "JobName=a",
    r"\ufeff#!/bin/bash\n#SBATCH -J a\n": "JobName=a",
}


def fields(text):
    return dict(re.findall(r"(\S+?)=(.*?)(?=\s+\S+=|\s*$)", text, re.MULTILINE))


def try_spelling(ana, table, spelling):
    if table == "directives":
        ana.write("s.sh", spelling.encode().decode("unicode_escape"))
        result = ana.attempt("sbatch --parsable --hold s.sh")
    else:
        result = ana.attempt(f"sbatch --parsable --hold --wrap true {spelling}")
    if result.returncode:
        assert result.stderr.startswith("sbatch: ")
        return result.returncode
    return fields(ana.run(f"scontrol show job {result.stdout}").replace(str(ana.home), "/home/ana"))


@pytest.mark.parametrize("table", ["time", "mem", "gpus", "directives", "array"])
def test_spellings(site, table):
    ana = site.start(UNCAPPED).ana
    wrong = {}
    for row in (RECORDINGS / f"spellings/{table}.tsv").read_text().splitlines()[1:]:
        spelling, _, status, recorded, _ = row.split("\t")
        expected = DIFFERENCES.get(spelling, int(status) or recorded)
        got = try_spelling(ana, table, spelling)
        if isinstance(expected, str) and isinstance(got, dict):
            expected = fields(expected)
            got = {name: got.get(name) for name in expected}
        if got != expected:
            wrong[spelling] = (got, expected)
    assert wrong == {}


def test_spellings_of_begin(site):
    """The recording was made at 17:28 UTC, so the clock moves on to the next such time."""
    site.advance(int((RECORDED.timestamp() - time.time()) % DAY))
    ana = site.start(UNCAPPED).ana
    days_later = datetime.fromtimestamp(ana.report("status")["now"], UTC).date() - RECORDED.date()
    wrong = {}
    for row in (RECORDINGS / "spellings/begin.tsv").read_text().splitlines()[1:]:
        spelling, _, status, recorded, _ = row.split("\t")
        expected = DIFFERENCES.get(spelling, int(status) or recorded)
        # Its dates are to stay in the future.
        got = try_spelling(ana, "begin", re.sub(r"(?<=20[/.])27|(?<=20)27", "59", spelling))
        if isinstance(expected, str) and isinstance(got, dict):
            expected, got = fields(expected)["StartTime"], got["StartTime"]
            if "27" in spelling:
                expected = expected.replace("2027", "2059")
            elif expected != "Unknown":
                off = datetime.fromisoformat(got) - datetime.fromisoformat(expected) - days_later
                got = expected if abs(off.total_seconds()) < MINUTE else got
        if got != expected:
            wrong[spelling] = (got, expected)
    assert wrong == {}


def transcript(name, pattern):
    """ana's commands that match, each with its stdout lines, stderr lines and exit status."""
    text = (RECORDINGS / f"commands/{name}.txt").read_text()
    found = [
        (
            command,
            re.findall(r"^out\|(.*)", body, re.M),
            re.findall(r"^err\|(.*)", body, re.M),
            int(status),
        )
        for command, body, status in re.findall(
            r"^ana\$ (.*)\n((?:\w+\|.*\n)*)exit (\d+)", text, re.M
        )
        if re.match(pattern, command)
    ]
    assert found
    return found


@needs_ana_unprivileged
def test_refusals_have_slurms_status_and_words(site):
    ana = site.start(CAPPED).ana
    accepted_here = r"--array=0-1001|dos\.sh|^sbatch -p debug --wrap"
    never_runs = ("--exclusive -w gpu1", "-H -p debug --gres", "afterok:99999", "--deadline")
    own_words = (
        "-w cpu1",
        "-C ",
        "-N 0",
        "-L ",
        "--time-min",
        "nul.sh",
        "sbatch .",
    )
    own_words += ("--mem-per-cpu", "nosuch.sh", "plain.sh", "/bin/true", "sbatch -t 8-0")
    wrong = {}
    for command, _, errors, status in transcript("refusals", r"(.*; )?sbatch"):
        if re.search(accepted_here, command):
            continue
        result = ana.attempt(command)
        expected = 1 if any(part in command for part in never_runs) else status
        words = [] if any(part in command for part in own_words) else errors[-1:]
        if result.returncode != expected or any(w.rstrip(".") not in result.stderr for w in words):
            wrong[command] = result
    assert wrong == {}


@pytest.mark.parametrize(
    ("name", "pattern", "lines"),
    [
        ("cluster", r"sinfo(?! --version| -l| -N)|squeue$", 1),
        ("cluster", r"(sinfo|squeue) .*-l", slice(1, 2)),
        ("squeue-reasons", r"squeue( --start| --me| -t R .*)?$|sprio -l$", 1),
        ("sacct", r"sacct( -[PXb]| -a -X -P .*| -j 2 -o .*)?$", 1),
        ("sacct", r"sacct -j 26 -l -P", 1),
        ("squeue-reasons", r"squeue -s$|sinfo -R", 1),
        ("cluster", r"sacctmgr show", 1),
        ("sshare", r"sshare(?! -n)", 1),
    ],
)
def test_headings(site, name, pattern, lines):
    ana = site.start(CAPPED + "fairshare: {algorithm: fair_tree}\n").ana
    ana.submit("-G2", count=2)
    lines = slice(lines) if isinstance(lines, int) else lines
    for command, out, _, _ in transcript(name, pattern):
        assert ana.run(command).splitlines()[lines] == out[lines], command


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("squeue-reasons", r"squeue -(j (999|x)|u nosuch|p nosuch|t bogus)|sprio -j 2"),
        ("sacct", r"sacct -(j 99999|j x|o bogus|S bogus)"),
    ],
)
def test_queries_that_find_nothing(site, name, pattern):
    ana = site.start(CAPPED).ana
    for command, out, errors, status in transcript(name, pattern):
        result = ana.attempt(command)
        got = (result.returncode, result.stdout.splitlines(), bool(result.stderr))
        assert got == (status, out, bool(errors)), command


def test_a_job_gets_slurms_variables(site):
    ana = site.start(CAPPED).ana
    of_that_lab = (
        r"(SLURM_(CONF|WORKING_CLUSTER|TASK_PID|SUBMIT_HOST|JOB_[UG]ID|JOB_USER|\w*JOB_?ID|\w+_PORT"
        r"|GET_USER_ENV)|TMPDIR|CUDA_HOME)="
    )
    for command, out, _, _ in transcript("environment", r"(?!.*-N 2)"):
        got = ana.attempt(command).stdout.replace(str(ana.home), "/home/ana").splitlines()
        expected = [line.replace("gpu2", "gpu1") for line in out if not re.match(of_that_lab, line)]
        assert set(expected) - set(got) == set(), command
        extra = {line.partition("=")[0] for line in got} - {line.partition("=")[0] for line in out}
        assert "sbatch" not in command or extra <= {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}


def anonymous(lines):
    """Without ids, times and node names."""
    return [re.sub(r"\d[-\d:T]{18}|(?<=(job|Job|ion) )\d+|gpu\d", "_", line) for line in lines]


def test_srun_and_salloc_transcript(site):
    ana = site.start(CAPPED).ana
    of_slurms_parts = r"slurmstepd|srun: Force Terminated|salloc: Job allocation .* revoked"
    for command, out, errors, status in transcript(
        "salloc-srun", r"(echo|srun|salloc) (?!-N 2|-p debug)|srun$"
    ):
        result = ana.attempt(command)
        assert (result.returncode, result.stdout.splitlines()) == (status, out), command
        expected = anonymous(line for line in errors if not re.match(of_slurms_parts, line))
        assert [
            line for line in anonymous(result.stderr.splitlines()) if line in expected
        ] == expected


def test_sbatch_transcript(site):
    """Its ids are Slurm's until --test-only, which takes none here, and arrays."""
    ana = site.start(CAPPED).ana
    [(_, script, _, _)] = transcript("sbatch", r"cat job\.sh")
    ana.write("job.sh", "\n".join(script) + "\n")
    for command, out, errors, status in transcript(
        "sbatch", r"(sbatch (?!--parsable -|--parsable --|.*nosuch)|cat|j=)"
    ):
        if command.startswith("cat slurm"):
            site.await_end(1)
        result = ana.attempt(command)
        assert result.returncode == status, command
        assert anonymous(result.stdout.splitlines()) == anonymous(out), command
        assert anonymous(result.stderr.splitlines()) == anonymous(errors), command
    logs = {path.name for path in ana.home.glob("[ap]*.out")}
    assert logs == {
        f"pat-{ana.name}-12-00012-gpu1-12-4294967294-%.out",
        "arr-13-13-7-007.out",
        "arr-14-13-4-004.out",
    }


def renumber(lines):
    """A task starts at once here, and takes the id that Slurm gave to the last job."""
    return [re.sub("^33", "34", line) for line in lines]


def test_dependency_transcript(site):
    ana = site.start(CAPPED).ana
    ana.submit("--hold", count=19)
    site.cancel(*range(1, 20))
    for command, out, _, _ in transcript("sbatch", r"sbatch --parsable -(?!-parsable)"):
        held_open = re.sub(r"sleep \d", "until [ -e go ]; do sleep 0.01; done", command)
        assert ana.run(held_open).splitlines() == renumber(out)
    (query, before, _, _), (_, after, _, _) = transcript("sbatch", "squeue")
    site.await_end(24)
    waiting = {line for line in before if "|Dependency|" in line}
    assert waiting <= set(ana.run(query).splitlines())
    ana.write("go", "")
    until(lambda: set(ana.run(query).splitlines()) == set(renumber(after)))
    [(query, history, _, _)] = transcript("sbatch", "sacct")
    assert set(renumber(history[-11:])) <= set(ana.run(query).splitlines())


def test_scancel_transcript(site):
    ana = site.start(CAPPED + "unknown_users: own_account\n").ana
    site.bruno.submit("--hold", count=17)
    ana.submit("--wait", "true")
    for command, _, errors, status in transcript("scancel", r"scancel( 6| -v| 99999| x| 18|$)"):
        result = ana.attempt(command)
        assert (result.returncode, result.stderr.splitlines()) == (status, errors), command


def test_sacct_transcript(site):
    ana = site.start(CAPPED).ana
    ana.submit("--hold", count=25)
    for command, _, _, _ in transcript("sacct", r"sbatch --parsable -J"):
        site.await_end(ana.run(command).strip())
    for command, out, _, _ in transcript("sacct", r"sacct (-j (26|26\.1|27)|-e)$"):
        assert ana.run(command).splitlines() == out, command
    assert site.history(26, "derivedexitcode") == "1:0"


@needs_ana_unprivileged
def test_scontrol_show_job_transcript(site):
    ana = site.start(CAPPED).ana
    ana.submit("--hold")
    ana.submit("-J run --gres=gpu:2 -c 4 --mem=10G -t 60")
    of_that_run = r".*Time|UserId|GroupId|Priority|LastSchedEval|Scheduler|AllocNode:Sid"
    for command, out, _, _ in transcript("scontrol-job", r"scontrol (-d )?show job 2$"):
        got = fields(ana.run(command).replace(str(ana.home), "/home/ana"))
        for name, value in fields("\n".join(out).replace("gpu2", "gpu1")).items():
            assert re.fullmatch(of_that_run, name) or got[name] == value, name
    for command, _, errors, status in transcript(
        "scontrol-job", r"scontrol (update job=2 |show job 9)"
    ):
        result = ana.attempt(command)
        assert (result.returncode, result.stderr.splitlines()[:1]) == (status, errors), command


def test_cluster_transcript(site):
    ana = site.start(CAPPED).ana
    for command, out, _, status in transcript(
        "cluster", r"scontrol show (\w+ nosuch|reserv|hostn)"
    ):
        result = ana.attempt(command)
        assert (result.returncode, result.stdout.splitlines()) == (status, out), command
    [(command, out, _, _)] = transcript("cluster", r"scontrol show node gpu1")
    got, recorded = fields(ana.run(command)), fields("\n".join(out))
    for name in ("CPUAlloc", "CPUTot", "Gres", "RealMemory", "AllocMem", "State", "CfgTRES"):
        assert got[name] == recorded[name]
    [(command, out, _, _)] = transcript("cluster", r"scontrol show partition$")
    assert ana.run(command).splitlines()[:5] == out[:5]
    [(command, out, _, _)] = transcript("cluster", r"sacctmgr -n -P")
    assert ana.run(command.replace("ana", ana.name)).splitlines() == out
