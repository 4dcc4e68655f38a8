"""The real programs on NVIDIA's real driver, against nvidia-smi. They take the machine's first GPU,
and fence it for a few seconds. What they print is what an admin would see."""

import importlib.util
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from cards import withheld
from lab import HAS_USERS, MINUTE, PROJECT, until

MB = 1 << 20
POLICY = """version: 1
nodes: {n: {gpus: 1, fence_gpus: false}}
partitions: {main: {default_memory_per_cpu: 4G}}
alerts: {idle_gpu: {over: 1m}}
"""
PYTHON = sys.executable
SUM = f"{PYTHON} -c 'import torch; print(int(torch.ones(1000, device=0).sum()))'"
LOAD = """import os, sys, time, torch
mib, duty = int(sys.argv[1]), float(sys.argv[2])
held = torch.empty(mib << 20, dtype=torch.uint8, device=0)
x = torch.randn(4096, 4096, device=0)
(x @ x).sum().item()
with open(sys.argv[3], 'w') as file:
    print(os.getpid(), file=file)
while not os.path.exists('stop'):
    began = time.monotonic()
    while time.monotonic() - began < duty / 20:
        (x @ x).sum().item()
    time.sleep((1 - duty) / 20)
"""
EVENTS = """from ctypes import *
nvml, device, events = CDLL('libnvidia-ml.so.1'), c_void_p(), c_void_p()
print(nvml.nvmlInit_v2(), nvml.nvmlDeviceGetHandleByIndex_v2(0, byref(device)),
      nvml.nvmlEventSetCreate(byref(events)),
      nvml.nvmlDeviceRegisterEvents(device, c_uint64(8), events),
      nvml.nvmlEventSetWait_v2(events, create_string_buffer(32), 0), nvml.nvmlEventSetFree(events))
"""


def smi(fields, of="gpu"):
    command = ["nvidia-smi", "--id=0", f"--query-{of}={fields}", "--format=csv,noheader,nounits"]
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()


def find_obstacle():
    try:
        users = smi("pid", of="compute-apps")
    except (OSError, subprocess.CalledProcessError):
        return "needs an NVIDIA GPU, and nvidia-smi finds none"
    if not importlib.util.find_spec("torch"):
        return f"needs PyTorch, which {PYTHON} lacks; name another with PYTHON="
    if not HAS_USERS:
        return "needs several users, and so root with the right to make namespaces"
    return "needs GPU 0 to itself" if users else ""


OBSTACLE = find_obstacle()
pytestmark = pytest.mark.skipif(bool(OBSTACLE), reason=OBSTACLE)


@pytest.fixture
def site(site):
    """Without the stand-ins."""
    del site.environment["FATIA_TEST_DEVICES"]
    site.environment["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH", "")
    site.environment["PATH"] += f":{Path(shutil.which('nvidia-smi')).parent}"
    site.ana.write("load.py", LOAD)
    return site


@pytest.fixture
def lab(site):
    yield site.start(POLICY, flags="")
    print(site.log.read_text())


def show(person, command):
    said = person.run(command)
    print(f"$ {command}\n{said}")
    return said


def start_load(lab, mib, duty, options=""):
    job = lab.ana.submit(f"-G1 -c2 {options}", f"{PYTHON} load.py {mib} {duty} $SLURM_JOB_ID.pid")
    lab.ana.pid_of(job)
    return job


def card(lab):
    return lab.ana.report("top")["gpus"][0]


def alerts(person):
    return [alert["kind"] for alert in person.report("alerts")["alerts"]]


def assert_never_doubted(lab):
    assert (withheld(lab), card(lab)["state"]) == ({}, "ok")
    assert not [kind for kind in alerts(lab.admin) if re.match("gpu_|outside_|hardware_", kind)]


def test_the_card_is_detected(site):
    facts = ElementTree.fromstring(subprocess.check_output(["nvidia-smi", "--id=0", "-q", "-x"]))
    model, uuid, minor = (
        facts.findtext(f"gpu/{key}") for key in ("product_name", "uuid", "minor_number")
    )
    site.write_policy(show(site.admin, "fatia init"))
    show(site.admin, f"fatia policy check --here {site.policy}")
    site.start(site.policy.read_text(), flags="")
    gpu = site.ana.report("status")["nodes"][0]["gpus"][0]
    assert (gpu["model"], gpu["uuid"]) == (model, uuid)
    assert f"gpu:{gpu['type']}:" in show(site.ana, "sinfo -o %G")
    show(site.ana, "fatia status")
    show(site.admin, "fatia doctor")
    checks = {check["name"]: check["state"] for check in site.admin.report("doctor")["checks"]}
    assert checks["gpus"] == "ok"
    assert not checks.keys() & {"hardware", "devices", "silent", "vanished", "withheld", "mig"}

    inside = f"srun --gres=gpu:{gpu['type']}:1"
    assert uuid in show(site.ana, f"{inside} nvidia-smi -L")
    site.ana.run(f"{inside} sh -c ': </dev/nvidia{minor}'")
    topology = show(site.admin, "nvidia-smi topo -m")
    near = re.search(r"^GPU0\s.*?\s(\d[\d,-]*)\s", topology, re.MULTILINE)[1]
    spans = [[int(cpu) for cpu in span.split("-")] for span in near.split(",")]
    cpu = int(show(site.ana, f"{inside} grep Cpus_allowed_list /proc/self/status").split()[1])
    assert any(span[0] <= cpu <= span[-1] for span in spans)


def test_only_a_job_with_the_gpu_computes(lab):
    assert lab.ana.output("--gres=gpu:1", SUM) == "1000\n"
    for trick in ("unset CUDA_VISIBLE_DEVICES", "export CUDA_VISIBLE_DEVICES=0"):
        job = lab.ana.submit("", f"{trick}; nvidia-smi -L; {SUM}")
        assert lab.await_end(job) == "FAILED|1:0"
        said = show(lab.ana, f"cat slurm-{job}.out")
        assert "No CUDA GPUs are available" in said
        assert smi("uuid") not in said
    assert lab.bruno.run(f"srun -G1 {SUM}") == "1000\n"
    assert lab.bruno.attempt(f"salloc -G1 srun {SUM}").stdout == "1000\n"
    assert_never_doubted(lab)


def test_the_fence_keeps_a_login_off(lab):
    def sees(person):
        return smi("uuid") in person.attempt("nvidia-smi -L").stdout

    assert sees(lab.ana)
    lab.reload(POLICY.replace("false", "true, fence_exempt: [carla]"))
    until(lambda: not sees(lab.ana))
    print(lab.ana.attempt("nvidia-smi"))
    assert lab.ana.attempt(f"CUDA_VISIBLE_DEVICES={smi('uuid')} {SUM}").returncode == 1
    assert (sees(lab.root), sees(lab.carla), lab.doctor("fence")["state"]) == (True, True, "ok")
    lab.crash_and_restart()
    assert not sees(lab.ana)
    assert lab.ana.output("-G1", SUM) == "1000\n"
    assert card(lab)["total_memory_bytes"]
    assert_never_doubted(lab)
    lab.stop()
    until(lambda: sees(lab.ana))


@pytest.mark.parametrize("duty", [1, 0.5])
def test_use_agrees_with_nvidia_smi(lab, duty):
    fields = "--query-gpu=utilization.gpu,memory.used,power.draw --format=csv,noheader,nounits"
    watcher = lab.root.begin(f"nvidia-smi --id=0 {fields} -lms 100")
    began = time.monotonic()
    try:
        job = start_load(lab, 8192, duty)
        time.sleep(20)
        now = card(lab)
        busy, mib, watts = map(float, smi("utilization.gpu,memory.used,power.draw").split(","))
        show(lab.ana, "fatia top --once")
        running = show(lab.ana, f"sstat -aP -j {job} -o tresusageinave,consumedenergyraw")
        lab.ana.write("stop", "")
        assert lab.await_end(job) == "COMPLETED|0:0"
        seconds = time.monotonic() - began
    finally:
        watcher.terminate()
    lines = watcher.communicate()[0].splitlines()
    percents, mibs, draws = zip(*(map(float, line.split(b",")) for line in lines), strict=True)
    mean, joules = statistics.mean(percents) / 100, statistics.mean(draws) * seconds
    used = until(lambda: (r := lab.ana.report(f"job {job}")["gpus"][0])["energy_joules"] and r)
    show(lab.ana, f"fatia job {job}; seff {job}")
    ended = show(lab.ana, f"sacct -P -j {job} -o tresusageintot,consumedenergyraw")
    print(f"Now: {now}\nnvidia-smi: {busy}%, {mib} MiB, {watts} W")
    del used["samples"]
    print(f"In all: {used}\nnvidia-smi: {mean:.3f}, {max(mibs)} MiB, {joules:.0f} J")

    assert now["utilisation"] == pytest.approx(busy / 100, abs=0.15)
    assert now["memory_bytes"] / MB == pytest.approx(mib, abs=2)
    assert now["total_memory_bytes"] / MB == pytest.approx(float(smi("memory.total")), abs=2)
    assert now["watts"] == pytest.approx(watts, rel=0.1)
    assert used["utilisation"] == pytest.approx(mean, abs=0.07)
    assert used["max_memory_bytes"] / MB == pytest.approx(max(mibs), abs=2)
    assert used["energy_joules"] == pytest.approx(joules, rel=0.05)
    assert float(lab.history(job, "consumedenergyraw")) == pytest.approx(joules, rel=0.05)
    assert int(re.search(r"gpuutil=(\d+)", ended)[1]) == pytest.approx(100 * mean, abs=7)
    for said in (running, ended):
        assert float(re.search(r"gpumem=([\d.]+)M", said)[1]) == pytest.approx(mib, abs=2)
    assert_never_doubted(lab)


def test_a_job_that_only_holds_memory_is_idle(lab):
    job = start_load(lab, 4096, 0)
    until(lambda: card(lab)["memory_bytes"] > 4096 * MB and card(lab)["utilisation"] == 0)
    until(lambda: "idle_gpu" in alerts(lab.ana) or lab.advance(4) or time.sleep(0.2))
    show(lab.ana, f"fatia alerts; fatia job {job}")


def test_a_gpu_that_an_outsider_fills_is_withheld_and_comes_back(lab):
    mib = int(smi("memory.total")) * 6 // 10
    outsider = lab.ana.begin(f"env CUDA_VISIBLE_DEVICES={smi('uuid')} {PYTHON} load.py {mib} 0 pid")
    try:
        pid = int(lab.ana.await_line("pid"))
        show(lab.admin, "nvidia-smi")
        until(lambda: withheld(lab) == {0: "outsider"})
        job = lab.bruno.submit("-G1", SUM)
        until(lambda: "outside_process" in alerts(lab.ana))
        assert [(at["pid"], at["user"]) for at in card(lab)["outsiders"]] == [(pid, "ana")]
        show(lab.admin, f"fatia top --once; fatia status; fatia why {job}; fatia alerts")
        assert lab.queue() == {job: "PD"}
    finally:
        lab.ana.write("stop", "")
        outsider.communicate()
    left = time.monotonic()
    until(lambda: not withheld(lab))
    print(f"It came back after {time.monotonic() - left:.1f} s.")
    assert lab.await_end(job) == "COMPLETED|0:0"


@pytest.mark.parametrize("state", ["CANCELLED", "TIMEOUT"])
def test_the_next_job_finds_the_gpu_empty(lab, state):
    empty = int(smi("memory.used"))
    job = start_load(lab, int(smi("memory.total")) * 8 // 10, 1, "-t 5")
    until(lambda: card(lab)["utilisation"] > 0.5)
    script = f"nvidia-smi --query-gpu=memory.used --format=csv,noheader,nounits; {SUM}"
    following = lab.bruno.submit("-G1", script)
    assert lab.queue() == {job: "R", following: "PD"}
    ended = time.monotonic()
    if state == "CANCELLED":
        lab.ana.run(f"scancel {job}")
    else:
        lab.advance(5 * MINUTE)
    until(lambda: lab.running() == {following})
    print(f"The next job started after {time.monotonic() - ended:.2f} s.")
    assert lab.await_end(job, "state").startswith(state)
    assert lab.await_end(following) == "COMPLETED|0:0"
    mib, total = map(int, show(lab.bruno, f"cat slurm-{following}.out").split())
    assert (mib, total) == (pytest.approx(empty, abs=16), 1000)
    assert_never_doubted(lab)


def test_a_job_computes_through_restarts(lab):
    job = start_load(lab, int(smi("memory.total")) * 6 // 10, 1)
    for restart in (lab.crash_and_restart, lambda: lab.stop() or lab.restart()):
        restart()
        time.sleep(3)
        assert card(lab)["utilisation"] > 0.5
        assert (card(lab)["job"], card(lab)["outsiders"]) == (str(job), [])
    assert smi("uuid") in lab.ana.run(f"srun --jobid {job} nvidia-smi -L")
    lab.ana.write("stop", "")
    assert lab.await_end(job) == "COMPLETED|0:0"
    assert until(lambda: lab.ana.report(f"job {job}")["gpus"][0]["energy_joules"])
    show(lab.ana, f"fatia job {job}")
    assert_never_doubted(lab)


def test_starting_nvml_again_leaks_nothing(lab):
    def files_after_failures(count):
        for _ in range(count):
            lab.await_end(lab.ana.submit("-G1", "false"))
            lab.advance(35)
            time.sleep(1)
            lab.ana.output("-G1", "true")
        time.sleep(1)
        return len(os.listdir(f"/proc/{lab.daemon.pid}/fd"))

    assert files_after_failures(1) == files_after_failures(6)
    assert card(lab)["total_memory_bytes"]
    assert_never_doubted(lab)


def test_the_daemons_user_may_listen_for_xids(site):
    site.fatia.write("events.py", EVENTS)
    assert site.fatia.run(f"{PYTHON} events.py") == "0 0 0 0 10 0\n"  # 10: none has come


def test_the_declarations_agree_with_nvidias_header(tmp_path):
    folders = [
        Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include"),
        Path("/usr/include"),
    ]
    header = next((at / "nvml.h" for at in folders if (at / "nvml.h").exists()), None)
    if not header:
        pytest.skip("needs nvml.h, from the CUDA toolkit")
    constants = """SUCCESS=NVML_SUCCESS UNSUPPORTED=NVML_ERROR_NOT_SUPPORTED
        FORBIDDEN=NVML_ERROR_NO_PERMISSION TOO_SMALL=NVML_ERROR_INSUFFICIENT_SIZE
        NO_DRIVER=NVML_ERROR_DRIVER_NOT_LOADED TIMEOUT=NVML_ERROR_TIMEOUT
        NO_FUNCTION=NVML_ERROR_FUNCTION_NOT_FOUND GPU_LOST=NVML_ERROR_GPU_IS_LOST
        RESET_REQUIRED=NVML_ERROR_RESET_REQUIRED MISMATCH=NVML_ERROR_LIB_RM_VERSION_MISMATCH
        EVENT_XID=nvmlEventTypeXidCriticalError TEXT_SIZE=NVML_DEVICE_UUID_V2_BUFFER_SIZE
        TEXT_SIZE=NVML_DEVICE_NAME_V2_BUFFER_SIZE MEMORY_2_VERSION=nvmlMemory_v2
        FIELD_RECOVERY_ACTION=NVML_FI_DEV_GET_GPU_RECOVERY_ACTION
        NOT_AVAILABLE=(uint64_t)NVML_VALUE_NOT_AVAILABLE"""
    instances = "gpu_instance=gpuInstanceId compute_instance=computeInstanceId"
    structs = {
        ("NvmlUtilisation", "nvmlUtilization_t"): "gpu memory",
        ("NvmlMemory", "nvmlMemory_t"): "total free used",
        ("NvmlMemory2", "nvmlMemory_v2_t"): "version total reserved free used",
        ("NvmlProcess", "nvmlProcessInfo_v2_t"): f"pid memory=usedGpuMemory {instances}",
        ("NvmlEvent", "nvmlEventData_t"): f"device type=eventType data=eventData {instances}",
        ("NvmlField", "nvmlFieldValue_t"): "id=fieldId scope=scopeId timestamp "
        "latency=latencyUsec type=valueType result=nvmlReturn value",
    }
    claims = [f"OUR_{pair.replace('=', ' == ')}" for pair in constants.split()]
    for (ours, theirs), members in structs.items():
        claims.append(f"sizeof({ours}) == sizeof({theirs})")
        for names in (member.split("=") for member in members.split()):
            claims.append(f"offsetof({ours}, {names[0]}) == offsetof({theirs}, {names[-1]})")
            claims.append(f"sizeof(({ours} *)0)->{names[0]} == sizeof(({theirs} *)0)->{names[-1]}")
    declared = (PROJECT / "src/hardware/nvml_calls.h").read_text()
    (tmp_path / "check.c").write_text(
        f'#include "{header}"\n'
        + declared.replace("NVML_", "OUR_").replace("<glib.h>", "<stddef.h>")
        + "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    )
    subprocess.run(["cc", "-w", "-fsyntax-only", tmp_path / "check.c"], check=True)
    print(f"{len(claims)} constants, sizes and offsets agree with {header}.")
