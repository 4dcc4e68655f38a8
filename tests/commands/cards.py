"""A site with the stand-in for NVML, whose GPUs do what a test tells them."""

import os

from lab import LAB_POLICY, until

POLICY = LAB_POLICY.replace("gpus: 6", "gpus: 3")
UUIDS = ["GPU-a", "GPU-b", "GPU-c"]
HANGS, LOST, UNSUPPORTED = -1, 15, -1


def set_gpu(lab, index, percent=0, mib=0, watts=0, pids=(), result=0):
    folder = lab.folder / "gpus"
    folder.mkdir(exist_ok=True)
    (folder / "next").write_text(" ".join(map(str, [result, percent, mib, watts, *pids])))
    os.replace(folder / "next", folder / UUIDS[index])


def start_with_gpus(site, policy=POLICY):
    """NVML's order is not that of the device files."""
    for index in range(len(UUIDS)):
        set_gpu(site, index)
    environment = {
        "FAKE_GPUS": ";".join(f"{uuid}=NVIDIA L40S" for uuid in UUIDS),
        "FAKE_MINORS": "201",
        "FAKE_STATE": str(site.folder / "gpus"),
    }
    return site.start(policy, environment=environment)


def pass_time(lab, seconds, *jobs):
    """Moves the clock, and waits until the jobs and their GPUs have been looked at since."""

    def seen(job):
        report = lab.admin.report(f"job {job}")
        watched = [gpu["measured_seconds"] for gpu in report["gpus"]]
        return min([report["measured_seconds"] or 0, *watched])

    until(lambda: all(map(seen, jobs)) or lab.advance(1))
    before = {job: seen(job) for job in jobs}
    lab.advance(seconds)
    until(lambda: all(seen(job) >= was + seconds - 2 for job, was in before.items()))
