"""What jobs use: fatia job, fatia top, seff, and the measured columns of sacct and sstat."""

import os
import pty
import sqlite3
import subprocess

import pytest
from cards import HANGS, UNSUPPORTED, pass_time, set_gpu, start_with_gpus
from lab import DAY, HOUR, MINUTE, read_until, until

MB = 1 << 20
LOAD = """import os, sys, time
seconds, memory, written = map(float, sys.argv[1:])
held = b'x' * int(memory * 2**20)
with open(f'data{os.getpid()}', 'wb') as file:
    for _ in range(int(written)):
        file.write(b'y' * 2**20)
    os.fsync(file.fileno())
while time.process_time() < seconds:
    pass
"""


def run(lab, options, script):
    lab.ana.write("load.py", LOAD)
    job = lab.ana.submit(f"--wait {options}", script)
    return job, lab.ana.report(f"job {job}")


def needs_a_disk(lab):
    if subprocess.check_output(["stat", "-fc%T", lab.folder], text=True).strip() == "tmpfs":
        pytest.skip("needs /tmp on a disk")


def test_a_known_load_is_measured(lab):
    needs_a_disk(lab)
    interpreter = run(lab, "", "python3 load.py 0 0 0")[1]["max_memory_bytes"]
    job, used = run(lab, "-c4 --mem=64G", "python3 load.py 3 300 40")
    assert used["cpu_seconds"] == pytest.approx(3, rel=0.1)
    assert used["max_memory_bytes"] - interpreter == pytest.approx(300 * MB, rel=0.1)
    assert used["written_bytes"] == pytest.approx(40 * MB, rel=0.1)
    assert used["gpus"] == []
    assert max(used["samples"]["memory_bytes"]["values"]) == pytest.approx(300 * MB, rel=0.1)

    advice = {item["resource"]: item for item in used["advice"]}
    assert advice["memory"]["option"] == "--mem=400M"
    assert advice["memory"]["saving"] == pytest.approx((16 - 400 / 4096) / 20)
    assert advice["cpus"]["option"] == "--cpus-per-task=1"
    assert "--mem=400M would have cost 80% less" in lab.ana.prose(f"fatia job {job}")

    seff = dict(line.split(": ") for line in lab.ana.run(f"seff {job}").splitlines())
    assert (seff["State"], seff["CPU Utilized"]) == ("COMPLETED (exit code 0)", "00:00:03")
    assert seff["Memory Efficiency"].endswith("% of 64.00 GB")
    fields = "maxdiskwrite,avecpu,maxrssnode,tresusageouttot,consumedenergy"
    row = lab.ana.run(f"sacct -nP -j {job}.batch -o {fields}").strip().split("|")
    assert float(row[0].rstrip("M")) == pytest.approx(40, rel=0.1)
    assert row[1:] == ["00:00:03", "gpu1", f"fs/disk={used['written_bytes']}", ""]


def test_totals_are_whole_for_a_job_shorter_than_a_sample(lab):
    needs_a_disk(lab)
    script = "dd if=/dev/zero of=data bs=30M count=1; dd if=data of=/dev/null bs=1M iflag=direct"
    used = run(lab, "", script)[1]
    assert used["written_bytes"] == pytest.approx(30 * MB, rel=0.1)
    assert used["read_bytes"] == pytest.approx(30 * MB, rel=0.1)
    assert used["max_memory_bytes"] == pytest.approx(31 * MB, rel=0.15)
    assert used["cpu_seconds"] > 0


def test_tasks_and_orphans_add_up(lab):
    script = "(python3 load.py 0.3 0 0 &); srun -n2 python3 load.py 1 100 0"
    used = run(lab, "-n2", script)[1]
    assert used["cpu_seconds"] == pytest.approx(2.4, abs=0.3)
    assert 200 * MB < used["max_memory_bytes"] < 280 * MB


def test_pages_that_workers_share_count_once(lab):
    lab.ana.write(
        "fork.py",
        "import os, time\nx = b'x' * (100 << 20)\nos.fork(), os.fork()\n"
        "print(flush=True)\ntime.sleep(1000)",
    )
    job = lab.ana.submit("--mem 2G -o ready", "python3 fork.py")
    until(lambda: lab.ana.await_line("ready") == "" and len(lab.ana.read("ready")) == 4)
    pass_time(lab, 10, job)
    assert 100 * MB < lab.ana.report(f"job {job}")["max_memory_bytes"] < 130 * MB


def test_what_was_not_measured_is_unknown(lab):
    waiting = lab.ana.submit("--hold")
    pretend = run(lab, "-G1", "true")[1]["gpus"][0]
    lost = lab.ana.start()
    monitor = subprocess.check_output(["grep", "PPid", f"/proc/{lab.ana.pid_of(lost)}/status"])
    os.kill(int(monitor.split()[1]), 9)
    assert lab.await_end(lost, "state") == "NODE_FAIL"
    for job in (waiting, lost):
        used = lab.ana.report(f"job {job}")
        assert {used[key] for key in ("cpu_seconds", "max_memory_bytes", "read_bytes")} == {None}
    assert {pretend[key] for key in ("utilisation", "max_memory_bytes", "energy_joules")} == {None}
    assert "CPU Efficiency: unknown" in lab.ana.run(f"seff {lost}")
    assert "has not started" in lab.ana.run(f"fatia job {waiting}")
    assert "there is no job 99" in lab.ana.refused("fatia job 99")
    assert lab.ana.refused("seff 99", 2) == "Job not found.\n"


def test_each_job_is_credited_with_its_own_gpu(site):
    lab = start_with_gpus(site)
    for index, percent in enumerate([90, 0, 40]):
        set_gpu(lab, index, percent, mib=1000 * (index + 1), watts=100 * (index + 1))
    one, two = lab.ana.start("-G1"), lab.bruno.start("-G2")
    pass_time(lab, HOUR, one, two)
    busy = {job["id"]: job["use"]["gpu_utilisation"] for job in lab.ana.report("top")["jobs"]}
    assert busy == {one: 0.9, two: 0.2}
    lab.crash_and_restart()
    until(lambda: all(gpu["memory_bytes"] for gpu in lab.ana.report("top")["gpus"]))
    pass_time(lab, HOUR, one, two)
    lab.cancel(one, two)

    gpus = [gpu for job in (one, two) for gpu in lab.ana.report(f"job {job}")["gpus"]]
    assert [gpu["uuid"] for gpu in gpus] == ["GPU-a", "GPU-b", "GPU-c"]
    assert [gpu["utilisation"] for gpu in gpus] == pytest.approx([0.9, 0, 0.4])
    assert [gpu["max_memory_bytes"] / MB for gpu in gpus] == [1000, 2000, 3000]
    assert [gpu["energy_joules"] / 7200 for gpu in gpus] == pytest.approx([100, 200, 300], 0.01)
    assert "--gpus=1 would have cost" in lab.ana.prose(f"fatia job {two}")
    assert float(lab.history(two, "consumedenergyraw")) == pytest.approx(500 * 7200, 0.01)
    assert "gres/gpuutil=40" in lab.ana.run(f"sacct -P -j {two} -o tresusageintot")
    total = lab.ana.report("report")["total"]
    assert total["gpu_energy_kwh"] == pytest.approx(1.2, 0.01)
    assert total["gpu_efficiency"] == pytest.approx(1.3 / 3, 0.01)


@pytest.mark.parametrize(("mib", "options"), [(0, ["--gpus=0"]), (4500, [])])
def test_only_a_job_with_nothing_on_its_gpu_is_told_to_do_without(site, mib, options):
    lab = start_with_gpus(site)
    set_gpu(lab, 0, 2, mib=mib)
    job = lab.ana.start("-G1")
    pass_time(lab, HOUR, job)
    advice = lab.ana.report(f"job {job}")["advice"]
    assert [item["option"] for item in advice if item["resource"] == "gpus"] == options


def test_a_short_jobs_energy_is_read_at_its_edges(site):
    lab = start_with_gpus(site)
    set_gpu(lab, 0, 50, watts=200)
    job = lab.ana.submit("--wait -G1", "sleep 0.4")
    joules = until(lambda: lab.ana.report(f"job {job}")["gpus"][0]["energy_joules"])
    assert 60 < joules < 200 * (lab.ana.report(f"job {job}")["elapsed_seconds"] + 1)


def test_a_very_short_job_does_not_get_the_last_jobs_utilisation(site):
    lab = start_with_gpus(site)
    set_gpu(lab, 0, 90, watts=200)
    job = lab.ana.submit("--wait -G1", "sleep 0.2")
    report = until(lambda: (r := lab.ana.report(f"job {job}"))["gpus"][0]["energy_joules"] and r)
    if report["elapsed_seconds"] >= 1:
        pytest.skip("the machine is too busy to run a job within a second")
    assert report["gpus"][0]["utilisation"] is None


def test_unsupported_utilisation_is_unknown(site):
    lab = start_with_gpus(site)
    set_gpu(lab, 0, UNSUPPORTED, mib=500)
    job = lab.ana.start("-G1")
    for hours in (1, 2):
        lab.advance(HOUR + MINUTE)
        until(lambda: (lab.ana.report(f"job {job}")["measured_seconds"] or 0) > hours * HOUR)  # noqa: B023
    report = until(lambda: (r := lab.ana.report(f"job {job}"))["gpus"][0]["max_memory_bytes"] and r)
    assert report["gpus"][0]["utilisation"] is None
    assert "gpus" not in [item["resource"] for item in report["advice"]]
    assert lab.ana.report("alerts")["alerts"] == []


def test_a_hung_call_stalls_nothing_else(site):
    lab = start_with_gpus(site)
    set_gpu(lab, 0, result=HANGS)
    set_gpu(lab, 1, 70)
    hung, fine = lab.ana.start("-G1"), lab.ana.start("-G1")
    until(lambda: lab.doctor("silent"))
    until(lambda: lab.ana.report("top")["gpus"][1]["utilisation"])
    pass_time(lab, HOUR, fine)
    assert lab.ana.report(f"job {fine}")["gpus"][0]["utilisation"] == pytest.approx(0.7)
    assert lab.ana.report(f"job {hung}")["gpus"][0]["utilisation"] is None
    assert "gpu_silent" in [alert["kind"] for alert in lab.admin.report("alerts")["alerts"]]
    assert lab.ana.output("", "echo still works") == "still works\n"
    assert lab.stop() == 0


def test_samples_are_bounded_and_thinned_and_totals_stay(lab):
    job = lab.ana.start("-t 2-0")
    for _ in range(3):
        pass_time(lab, 12 * HOUR, job)
    lab.cancel(job)
    whole = lab.ana.report(f"job {job}")
    trace = whole["samples"]["memory_bytes"]
    assert 128 <= len(trace["values"]) <= 256
    assert len(trace["values"]) * trace["step_seconds"] == pytest.approx(36 * HOUR, 0.01)
    lab.advance(15 * DAY)
    until(lambda: len(lab.ana.report(f"job {job}")["samples"]["cpus"]["values"]) <= 32)
    lab.advance(90 * DAY)
    until(lambda: lab.ana.report(f"job {job}")["samples"]["cpus"] is None)
    assert lab.ana.report(f"job {job}")["cpu_seconds"] == whole["cpu_seconds"]
    lab.stop()
    with sqlite3.connect(f"file:{lab.state}/db/fatia.db?immutable=1", uri=True) as store:
        assert store.execute("SELECT count(*) FROM traces").fetchone() == (0,)


def test_a_job_that_ends_while_the_daemon_is_down_has_its_totals(lab):
    lab.ana.write("load.py", LOAD)
    job = lab.ana.start("", "until [ -e go ]; do sleep 0.05; done; python3 load.py 0.5 50 0")
    lab.stop()
    lab.ana.write("go", "")
    until(lambda: list(lab.state.glob("spool/*/outcome")))
    lab.restart()
    lab.await_end(job)
    used = lab.ana.report(f"job {job}")
    assert used["cpu_seconds"] == pytest.approx(0.55, abs=0.1)
    assert used["max_memory_bytes"] > 50 * MB


def test_top_is_live_and_keeps_a_name_as_text(lab):
    lab.ana.start(r"-J $'\e[31m=1+1\nx'")
    assert "?[31m=1+1?x" in lab.ana.run("fatia top")
    assert "\x1b" not in lab.ana.run("fatia job 1; fatia report --by job")
    keys, screen = pty.openpty()
    top = lab.ana.spawn(["fatia", "top"], stdin=screen, stdout=screen)
    read_until(keys, "1 job running")
    lab.ana.start("-J second")
    os.write(keys, b" ")
    assert "\x1b[31m" not in read_until(keys, "second")
    os.write(keys, b"q")
    read_until(keys, "\x1b[?1049l")
    assert top.wait() == 0
    os.close(keys)
    os.close(screen)


def test_energy_that_was_partly_missed_is_unknown(site):
    lab = start_with_gpus(site)
    set_gpu(lab, 0, 80, watts=300)
    job = lab.ana.start("-G1 -t 1")
    pass_time(lab, 50, job)
    lab.stop()
    lab.advance(MINUTE)
    until(lambda: list(lab.state.glob("spool/*/outcome")))
    lab.advance(MINUTE)
    lab.restart()
    lab.await_end(job)
    (gpu,) = lab.ana.report(f"job {job}")["gpus"]
    assert (gpu["utilisation"], gpu["energy_joules"]) == (pytest.approx(0.8), None)


def test_a_mapped_file_is_not_the_jobs_memory(lab):
    lab.ana.write(
        "map.py",
        "import mmap, sys, time\nfile = open('data', 'w+b')\nfile.truncate(300 << 20)\n"
        "data = mmap.mmap(file.fileno(), 0)\nsum(data[::4096])\n"
        "print(flush=True)\ntime.sleep(1000)",
    )
    job = lab.ana.submit("--mem 200M -o ready", "exec python3 map.py")
    lab.ana.await_line("ready")
    pass_time(lab, 10, job)
    lab.cancel(job)
    assert lab.ana.report(f"job {job}")["max_memory_bytes"] < 30 * MB


@pytest.mark.parametrize("command", ["sacct", "sstat"])
def test_a_list_of_fields_that_cannot_be_written_is_an_error(lab, command):
    assert "cannot write the output" in lab.ana.refused(f"{command} -e >/dev/full")
