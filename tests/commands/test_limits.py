"""The sizes of docs/limits.md, each at its edge and past it. Floods are in test_limits_floods.py.

test_web_access.py has the size of an HTTP request. FATIA_TEST_LONG=1 adds the slow tests."""

import os
import struct

import pytest
from lab import LAB_POLICY
from wire import (
    HEADER,
    KINDS,
    VERSION,
    Clients,
    ask,
    command_frame,
    frame,
    receive,
    refusal,
    request_of,
    text,
    with_text,
)

MIB = 1 << 20
is_long = pytest.mark.skipif(
    "FATIA_TEST_LONG" not in os.environ, reason="the largest limits are run by 'make test-limits'"
)


def test_a_script_of_4_mib(lab):
    script = "#!/bin/sh\necho ran; exit\n".ljust(4 * MIB, "#")
    lab.ana.write("largest", script)
    lab.ana.write("over", script + "#")
    lab.ana.run("sbatch --wait largest")
    assert lab.ana.read("slurm-1.out") == "ran\n"
    assert "over is over the limit of 4 MiB" in lab.ana.refused("sbatch over")


def test_an_environment_that_is_accepted_can_be_run(lab):
    def submit(variables):
        lab.ana.write("variables", "\0".join(variables))
        return lab.ana.attempt("sbatch --wait --export-file=variables --wrap 'echo ${#V0}'")

    assert submit(["V0=".ljust(131071, "x")]).returncode == 0
    assert lab.ana.read("slurm-1.out") == "131068\n"
    assert "begins 'V0' is over 131071 bytes" in submit(["V0=".ljust(131072, "x")]).stderr

    # Each counts with its end and its pointer. sbatch adds a few short ones.
    full = [f"V{i}=".ljust(100000 - 9, "x") for i in range(20)]
    assert submit([*full[:-1], full[-1][:-400]]).returncode == 0
    assert "over 2000000 bytes; choose fewer" in submit(full).stderr


def test_a_request_of_8_mib(lab):
    space = 8 * MIB + HEADER.size - len(command_frame("status"))
    assert refusal(ask(lab.ana, command_frame("status", b"x" * space))) is None
    header = HEADER.pack(8 * MIB + 1, VERSION, KINDS["COMMAND"])
    assert "over the limit of 8 MiB" in refusal(ask(lab.ana, header))
    assert refusal(ask(lab.ana, command_frame("status", bytes(299000) + b"x" * 2000))) is None
    assert "over 300000 arguments" in refusal(ask(lab.ana, command_frame("status", bytes(300001))))


def words(word, count, separator=","):
    return f"$(yes {word} | head -{count} | paste -sd'{separator}')"


def letters(count):
    return f"$(head -c {count} /dev/zero | tr '\\0' x)"


def test_lengths_and_counts(lab):
    lab.ana.submit("--hold")
    submit = "sbatch --hold --wrap true"
    for command, edge, complaint in [
        (lambda n: f"{submit} -J {letters(n)}", 1024, "name is over 1024 bytes"),
        (lambda n: f"{submit} --comment {letters(n)}", 4095, "comment is over 4095 bytes"),
        (lambda n: f"{submit} --array 0-{n}", 1000000, "numbers up to 1000000"),
        (lambda n: f"{submit} -d afterok:{words(1, n, ':')}", 10000, "10000"),
        (lambda n: f"squeue -n {words('a', n)}", 1000, "at most 1000 names"),
        (lambda n: f"scontrol update job=1 {words('Nice=1', n, ' ')}", 100, "100 settings"),
        (lambda n: f"fatia audit --about {letters(n - len('about='))}", 4096, "4096 bytes"),
    ]:
        assert lab.ana.attempt(command(edge)).returncode == 0, complaint
        past = lab.ana.attempt(command(edge + 1))
        assert past.returncode != 0
        assert complaint in past.stderr


def test_two_million_tasks_can_be_named_at_once(lab):
    lab.ana.submit("--hold --array 1-3")
    named = "1_[1-1000000] 1_[1-1000000]"
    assert "name at most 2000000 tasks" in lab.ana.attempt(f"scancel {named} 1_1").stderr
    assert lab.queue()
    lab.ana.run(f"scancel {named}")
    assert not lab.queue()


def test_the_limits_of_a_policy(site):
    def check(policy):
        site.ana.write("p.yaml", policy)
        return site.ana.attempt("fatia policy check p.yaml")

    largest = LAB_POLICY.ljust(4 * MIB, "#")
    assert check(largest).returncode == 0
    assert "over the limit of 4 MiB" in check(largest + "#").stderr
    assert "nested" not in check(f"version: 1\nadmins: {'[' * 15}{']' * 15}").stderr
    assert "nested more than 16" in check(f"version: 1\nadmins: {'[' * 16}{']' * 16}").stderr

    def with_aliases(count):
        return LAB_POLICY.replace("[gil]", f"[&a gil{', *a' * (count - 1)}]")

    def with_gpus(*counts):
        types = ", ".join(f"t{i}: {count}" for i, count in enumerate(counts))
        return f"version: 1\nnodes: {{n: {{cpus: 64, memory: 64G, gpus: {{{types}}}}}}}\n"

    assert "anchors" not in check(with_aliases(2000)).stderr
    assert "more than 2000 anchors and aliases" in check(with_aliases(2001)).stderr
    assert check(with_gpus(59, 1, 1, 1, 1, 1)).returncode == 0
    assert "use 64 at most" in check(with_gpus(60, 5)).stderr
    assert "use 6 at most" in check(with_gpus(*[1] * 7)).stderr


def test_too_many_tasks_in_a_step(lab):
    assert "a step may have at most 8192 tasks" in lab.ana.refused("srun --overcommit -n 8193 true")


@is_long
def test_the_most_tasks_in_a_step(lab):
    lab.ana.run("srun --overcommit --mem 64G -n 8192 -i none -o none true")


@is_long
def test_the_most_steps_in_a_job(lab):
    job = lab.ana.start()
    step = frame("ASK_STEP", text("shell") + struct.pack("=qqq???", 1, 1, 0, False, True, True))
    for _ in range(40000 - 1):
        with Clients(lab) as clients:
            guest = clients.visit(lab.ana.uid, job)
            guest.send(step)
            assert refusal(guest.recv(1024)) is None
    assert lab.ana.run(f"srun --jobid {job} echo last") == "last\n"
    assert "Step limit reached" in lab.ana.refused(f"srun --jobid {job} true")


def submit_many(person, count, request_for):
    for first in range(0, count, 100):
        with Clients(person.lab) as clients:
            numbers = range(first, min(first + 100, count))
            for sent in [clients.connect(person.uid, request_for(n)) for n in numbers]:
                assert refusal(receive(sent)) is None


@pytest.fixture
def crowded(lab):
    """Its jobs never start, so there are none to end."""
    yield lab
    assert lab.stop() == 0
    lab.daemon = None


@is_long
def test_the_most_jobs_of_one_user(crowded):
    request = request_of(crowded.ana, "sbatch --hold --export=NONE --wrap true")
    submit_many(crowded.ana, 250000, lambda _: request)
    assert "250000" in crowded.ana.refused("sbatch --hold --wrap true")
    crowded.ana.run("scancel 1; sbatch --hold --wrap true")
    assert crowded.bruno.output("", "echo ran") == "ran\n"


@is_long
def test_a_list_of_over_1_gib(crowded):
    template = request_of(
        crowded.ana, "sbatch --hold --comment /tmp/x -o /tmp/x -e /tmp/x --export=NONE --wrap true"
    )
    count = (1 << 30) // (3 * 4095) + 1
    submit_many(crowded.ana, count, lambda n: with_text(template, "/tmp/x", f"/{n:04094}"))
    assert "ask for fewer" in crowded.ana.refused("scontrol show job")
    assert "JobId=7 " in crowded.ana.run("scontrol show job 7")
