"""A private fatiad on pretend hardware, for a benchmark."""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"


@contextlib.contextmanager
def serving(policy: str) -> Iterator[int]:
    """Gives its pid, with the commands on PATH and a scratch folder as the current one."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        os.chdir(folder)
        os.environ["FATIA_SOCKET"] = f"{folder}/state/fatia.sock"
        os.environ["PATH"] = f"{BUILD}/bin:{BUILD}/slurm-commands:{os.environ['PATH']}"
        Path("policy.yaml").write_text(policy)
        fatiad = ["fatiad", "--state=state", "--policy=policy.yaml", "--pretend-hardware"]
        if os.getuid() == 0:
            fatiad += ["--user=nobody", "--allow-root-jobs"]
        with subprocess.Popen(fatiad, stderr=subprocess.PIPE, text=True) as daemon:
            try:
                if not any("listening on" in line for line in daemon.stderr or []):
                    raise SystemExit("fatiad did not start")
                yield daemon.pid
            finally:
                empty_queue()
                daemon.terminate()


def empty_queue() -> None:
    subprocess.run(["scancel", "-t", "all"], check=False)
    while subprocess.check_output(["squeue", "-h"]):
        time.sleep(0.1)
