"""Finding and killing the processes of one lab, and of no other."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[1])


def launcher_of(lab):
    pid = lab.daemon.pid
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def named(lab, name):
    """The lab's live processes of that name. Its clock is in their environment."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_named = (folder / "comm").read_text() == f"{name}\n"
            if is_named and bytes(lab.clock) in (folder / "environ").read_bytes():
                found.append(int(folder.name))
    return found


def monitors(lab):
    """Each monitor's run, as (id, attempt), by pid."""
    pids, runs = named(lab, "fatia-monitor"), {}
    for pid in pids:
        with suppress(OSError):
            if parent_of(pid) in pids:  # a job's first process, before its script
                continue
            for descriptor in Path(f"/proc/{pid}/fd").iterdir():
                path = Path(os.readlink(descriptor))
                if path.parent == lab.state / "spool" and not path.name.endswith("(deleted)"):
                    runs[pid] = tuple(map(int, path.name.split(".")))
                    break
    return runs


def await_work(pid, timeout):
    """Returns as soon as the process is seen running, or waiting for the disk."""
    stat, deadline = Path(f"/proc/{pid}/stat"), time.monotonic() + timeout
    while stat.read_text().rpartition(") ")[2][0] == "S" and time.monotonic() < deadline:
        time.sleep(0.0002)


def kill(pid):
    """False if it had gone."""
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
        return True
    return False
