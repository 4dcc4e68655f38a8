#!/usr/bin/env python3
"""How long `fatia when ID` and sbatch take behind 10,000 waiting jobs, beside a queue of one."""

import json
import random
import statistics
import subprocess
import time

from daemon import BUILD, serving

FATIA, SBATCH = str(BUILD / "bin/fatia"), str(BUILD / "slurm-commands/sbatch")
POLICY = "version: 1\nnodes: {box: {cpus: 32, memory: 256G, gpus: 4}}\n"
WAITING, SAMPLES = 10000, 100
dice = random.Random(1)


def submit() -> str:
    """One of 180 kinds of job."""
    size = [f"-G{dice.randint(1, 3)}", f"-c{dice.randint(1, 6)}", f"-t{60 * dice.randint(2, 11)}"]
    command = [SBATCH, "--parsable", "-o/dev/null", *size, "--wrap", "sleep 3600"]
    return subprocess.check_output(command, text=True).strip()


def ask(job: str) -> dict[str, int]:
    return json.loads(subprocess.check_output([FATIA, "when", job, "--json"]))["forecast"]


def measure() -> dict[str, list[float]]:
    """Each question follows a submission, so that it never finds the outlook fresh."""
    times: dict[str, list[float]] = {"sbatch": [], "fatia when": []}
    for _ in range(SAMPLES):
        began = time.monotonic()
        job = submit()
        submitted = time.monotonic()
        ask(job)
        times["fatia when"].append(1000 * (time.monotonic() - submitted))
        times["sbatch"].append(1000 * (submitted - began))
        subprocess.run([BUILD / "slurm-commands/scancel", job], check=True)
    return times


def compare() -> None:
    subprocess.run([SBATCH, "-Q", "-o/dev/null", "-G4", "-t60", "--wrap", "sleep 3600"], check=True)
    short = measure()
    last = [submit() for _ in range(WAITING)][-1]
    began = time.monotonic()
    while ask(last)["first_guess"]:
        time.sleep(0.1)
    print(f"the last job had its own forecast after {time.monotonic() - began:.1f} s")
    for name, times in measure().items():
        before, after = statistics.median(short[name]), statistics.median(times)
        print(
            f"{name}: median {before:.1f} ms alone, {after:.1f} ms behind {WAITING} "
            f"(ratio {after / before:.1f}; slowest {max(times):.1f} ms)"
        )


def main() -> None:
    with serving(POLICY):
        compare()


if __name__ == "__main__":
    main()
