#!/usr/bin/env python3
"""How long an idle queue takes to start a command, beside starting it with no queue at all."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
SAMPLES = 100
REST = 0.05  # seconds between samples, so that each finds the machine idle
STAMP = "date +%s.%N >stamp"


def milliseconds_to_start(command: list[str]) -> float:
    time.sleep(REST)
    began = time.time()
    subprocess.run(command, check=True)
    return (float(Path("stamp").read_text()) - began) * 1000


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        os.chdir(folder)
        os.environ["FATIA_SOCKET"] = f"{folder}/state/fatia.sock"
        Path("policy.yaml").write_text("version: 1\n")
        fatiad = [str(BUILD / "bin/fatiad"), "--state=state", "--policy=policy.yaml"]
        if os.getuid() == 0:
            fatiad += ["--user=nobody", "--allow-root-jobs"]
        commands = {
            "sh -c": ["/bin/sh", "-c", STAMP],
            "sbatch": [str(BUILD / "slurm-commands/sbatch"), "-Q", "--wait", "--wrap", STAMP],
        }
        with subprocess.Popen(fatiad, stderr=subprocess.PIPE, text=True) as daemon:
            try:
                if not any("listening on" in line for line in daemon.stderr or []):
                    raise SystemExit("fatiad did not start")
                pairs = [
                    list(map(milliseconds_to_start, commands.values())) for _ in range(SAMPLES)
                ]
            finally:
                daemon.terminate()

    direct, queued = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"medians of {SAMPLES}: sh -c {direct:.1f} ms, sbatch {queued:.1f} ms")
    print(f"ratio {queued / direct:.1f}")


if __name__ == "__main__":
    main()
