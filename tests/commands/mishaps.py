"""What can befall a lab: a full disk, a folder that hangs, a step of the clock, a reboot."""

import ctypes
import os
import resource
import signal
import struct
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import processes
import pytest
from lab import HAS_USERS, is_alive, until

libc = ctypes.CDLL(None, use_errno=True)
MNT_FORCE, MNT_DETACH = 1, 2


@contextmanager
def mounted(folder, kind, options):
    """Only in the mount namespace of with-users."""
    folder.mkdir(exist_ok=True)
    if not HAS_USERS:
        pytest.skip("needs root, to mount a filesystem in a namespace")
    if libc.mount(b"fatia-test", bytes(folder), kind.encode(), 0, options.encode()):
        pytest.skip(f"cannot mount {kind}: {os.strerror(ctypes.get_errno())}")
    try:
        yield folder
    finally:
        libc.umount2(bytes(folder), MNT_FORCE | MNT_DETACH)


def fill(folder):
    """Takes all the space that is left. A job that ends meanwhile frees some, so it tries again."""
    for _ in range(100):
        with (folder / "filler").open("ab", buffering=0) as filler, suppress(OSError):
            while True:
                filler.write(bytes(1 << 16))
        if os.statvfs(folder).f_bavail == 0:
            return
    pytest.fail("the disk does not stay full")


def free(folder):
    """Undoes fill."""
    (folder / "filler").unlink(missing_ok=True)


@contextmanager
def small_disk(site, size="8m", options=""):
    """Puts the state folder of a lab that has not started on a disk of its own, so that
    fill(lab.state) and free(lab.state) turn a full disk on and off. It closes the lab."""
    with mounted(site.state, "tmpfs", f"size={size},mode=755{options}"):
        yield site
        free(site.state)
        site.close()
        site.daemon = None


def block_writes(lab, is_blocked=True):
    """Fails every write of the running daemon, as a quota or a full copy-on-write disk can."""
    most = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    limit = 1 if is_blocked else most if most >= 0 else "unlimited"
    (lab.fatia if HAS_USERS else lab.ana).run(f"prlimit --pid {lab.daemon.pid} --fsize={limit}:")


class DeadServer:
    """A FUSE server. One that is deaf takes no request, and SIGKILL ends the wait, as on NFS. Any
    other takes requests and answers none, and then nothing ends the wait."""

    def __init__(self):
        try:
            self.device = os.open("/dev/fuse", os.O_RDWR)
        except OSError as error:
            pytest.skip(f"needs FUSE: {error}")
        self.options = f"fd={self.device},rootmode=40000,user_id=0,group_id=0,allow_other"
        self.has_taken = threading.Event()

    def take_one_request(self):
        (unique,) = struct.unpack_from("8xQ", os.read(self.device, 1 << 20))
        version = struct.pack("II", 7, 31).ljust(64, b"\0")
        os.write(self.device, struct.pack("IiQ", 16 + len(version), 0, unique) + version)

        def take():
            with suppress(OSError):
                os.read(self.device, 1 << 20)
                self.has_taken.set()

        threading.Thread(target=take, daemon=True).start()


@contextmanager
def hanging(folder):
    server = DeadServer()
    try:
        with mounted(folder, "fuse", server.options):
            yield server
    finally:
        os.close(server.device)


def add_to_link(lab, suffix, seconds):
    link, draft = Path(f"{lab.clock}{suffix}"), lab.folder / "draft"
    draft.symlink_to(str(seconds + int(os.readlink(link) if link.is_symlink() else 0)))
    draft.replace(link)


def step_clock(lab, seconds):
    """Sets the date, as the lab sees it, with no time passing."""
    add_to_link(lab, ".step", seconds)
    lab.clock.open("r+").truncate(lab.clock.stat().st_size)  # stands for the kernel's notice


def cut_power(lab):
    """Every process dies, and none sees another do so."""
    launcher, monitors = processes.launcher_of(lab), list(processes.monitors(lab))
    for pid in [lab.daemon.pid, launcher, *monitors]:
        os.kill(pid, signal.SIGSTOP)
    for pid in [lab.daemon.pid, launcher, *monitors]:
        processes.kill(pid)
    lab.daemon.wait()
    until(lambda: not any(map(is_alive, [launcher, *monitors])))


def boot(lab):
    """The lab's machine comes up now."""
    uptime = float(Path("/proc/uptime").read_text().split()[0]) + lab.clock.stat().st_size
    Path(f"{lab.clock}.boot").unlink(missing_ok=True)
    add_to_link(lab, ".boot", int(uptime))
