"""A private fatiad on pretend hardware, for a benchmark."""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"


class Daemon:
    def start(self) -> None:
        fatiad = ["fatiad", "--state=state", "--policy=policy.yaml", "--pretend-hardware"]
        if os.getuid() == 0:
            fatiad += ["--user=nobody", "--web-user=nobody", "--allow-root-jobs"]
        self.process = subprocess.Popen(fatiad, stderr=subprocess.PIPE, text=True)
        if not any("listening on" in line for line in self.process.stderr or []):
            raise SystemExit("fatiad did not start")

    def stop(self) -> None:
        self.process.terminate()
        self.process.communicate()

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()


@contextlib.contextmanager
def serving(policy: str) -> Iterator[Daemon]:
    """With the commands on PATH, and a scratch folder as the current one."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        os.chdir(folder)
        os.environ["FATIA_SOCKET"] = f"{folder}/state/fatia.sock"
        os.environ["PATH"] = f"{BUILD}/bin:{BUILD}/slurm-commands:{os.environ['PATH']}"
        Path("policy.yaml").write_text(policy)
        daemon = Daemon()
        daemon.start()
        try:
            yield daemon
        finally:
            empty_queue()
            daemon.stop()


def empty_queue() -> None:
    subprocess.run(["scancel", "-t", "all"], check=False)
    while subprocess.check_output(["squeue", "-h"]):
        time.sleep(0.1)
