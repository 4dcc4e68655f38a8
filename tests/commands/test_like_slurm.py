"""Fatia's commands against recordings of Slurm's. docs/slurm.md explains each difference."""

import re
from pathlib import Path

import pytest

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


@pytest.mark.parametrize("table", ["time", "mem", "gpus", "directives"])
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


def test_refusals_have_slurms_status_and_words(site):
    ana = site.start(CAPPED).ana
    other_features = r"-d |--array|--deadline|--signal|--test-only|dos\.sh|^sbatch -p debug --wrap"
    never_runs = ("--exclusive -w gpu1", "-H -p debug --gres")
    own_words = (
        "-w cpu1",
        "-C ",
        "--reservation",
        "-N 0",
        "-L ",
        "--time-min",
        "nul.sh",
        "sbatch .",
    )
    own_words += ("--mem-per-cpu", "nosuch.sh", "plain.sh", "/bin/true", "sbatch -t 8-0")
    wrong = {}
    for command, _, errors, status in transcript("refusals", r"(.*; )?sbatch"):
        if re.search(other_features, command):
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
    of_that_lab = r"SLURM_(CONF|WORKING_CLUSTER|TASK_PID|SUBMIT_HOST|JOB_?ID|JOB_[UG]ID|JOB_USER)="
    for command, out, _, _ in transcript(
        "environment", r"FOO=1 sbatch(?!.*(-N 2|--array|--export))"
    ):
        got = ana.run(command).replace(str(ana.home), "/home/ana").splitlines()
        expected = [line.replace("gpu2", "gpu1") for line in out if not re.match(of_that_lab, line)]
        assert set(expected) - set(got) == set()
        extra = {line.partition("=")[0] for line in got} - {line.partition("=")[0] for line in out}
        assert extra <= {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}
