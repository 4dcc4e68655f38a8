"""fatiad following a Slurm that tells little, refuses large questions, or hangs."""

import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor

from lab import DAY, until
from post import OUTLETS
from visitors import await_url, visit, with_web

PLAIN = "PartitionName=all Nodes=ALL Default=YES\nDefMemPerCPU=100\n"


def stand_in(lab, command, script):
    """The daemon runs this script before each call of one of Slurm's commands."""
    folder = lab.folder / "stand-ins"
    folder.mkdir(exist_ok=True)
    folder.chmod(0o777)
    (folder / command).write_text(f'#!/bin/bash\ncd {folder}\n{script}\n/usr/bin/{command} "$@"\n')
    (folder / command).chmod(0o755)
    lab.daemon_environment = {"PATH": f"{folder}:{lab.environment['PATH']}"}
    return folder


def test_gpus_are_counted_where_slurm_does_not_record_them(site):
    conf = PLAIN + "PartitionName=whole Nodes=gpu2 OverSubscribe=EXCLUSIVE\n"
    lab = site.boot(conf=conf + "AccountingStorageTRES=\n")
    lab.follow(lab.exported())
    assert "AccountingStorageTRES" in lab.doctor("gpu accounting")["fix"]

    def taken_in_fatia():
        nodes = lab.ana.report("status")["nodes"]
        return {node["name"]: sum(bool(gpu["job"]) for gpu in node["gpus"]) for node in nodes}

    def taken_in_slurm():
        lines = lab.admin.run("sinfo -hN -p all -O nodelist,gresused:60").splitlines()
        return {line.split()[0]: sum(map(int, re.findall(r"l40s:(\d)", line))) for line in lines}

    counts = {}
    for requests in (
        {"-G1": 1, "-N2 --gres=gpu:l40s:1": 2, "-n2 --gpus-per-task=1 -w gpu1": 2, "-c1": 0},
        {"--exclusive -G1 -w gpu1": 4, "--gres=gpu": 1, "-n2 --ntasks-per-gpu=2": 1},
        {"-p whole -G1": None, "--sockets-per-node=1 --gpus-per-socket=3": 3},
        {"-N2 -G6": 6},
    ):
        jobs = {lab.ana.submit(options): gpus for options, gpus in requests.items()}
        until(lambda jobs=jobs: lab.running() == set(jobs))
        until(lambda jobs=jobs: {job["id"] for job in running_in(lab)} == set(jobs))
        assert taken_in_fatia() == taken_in_slurm()
        counts |= {job: gpus for job, gpus in jobs.items() if gpus is not None}
        waiting = lab.ana.submit("--hold -N2 --gpus-per-node=2")
        assert lab.ana.report(f"why {waiting}")["job"]["gpus"] == 4
        lab.cancel(waiting, *jobs)

    until(lambda: not running_in(lab))
    lab.crash_and_restart()  # it reads the latest runs again
    ended = {job["id"]: job["gpus"] for job in lab.ana.report("jobs --state ended")["jobs"]}
    assert {job: ended[job] for job in counts} == counts


def running_in(lab):
    return lab.ana.report("jobs --state running")["jobs"]


# It refuses a period of over 5 hours, and any period after the one that the file `outage` names.
LIMITED_SACCT = """
[[ $* =~ --starttime\\ ([^ ]+)\\ --endtime\\ ([^ ]+) ]]
from=$(date -ud "${BASH_REMATCH[1]}" +%s) until=$(date -ud "${BASH_REMATCH[2]}" +%s)
echo "$from" >>calls
if ((until - from > 5 * 3600)); then echo 'sacct: error: too large' >&2; exit 1; fi
if [[ -e outage ]] && ((until > $(<outage))); then echo 'sacct: error: no answer' >&2; exit 1; fi
"""


def test_history_is_read_in_windows_that_sacct_can_answer(site):
    lab = site.boot(conf=PLAIN + "MinJobAge=2\n")
    jobs = lab.ana.submit("", "true", count=3)
    until(lambda: not lab.admin.run("squeue -h -t all"))
    for job, days in zip(jobs, (3.5, 2.5, 0.5), strict=True):
        times = ("submit", "eligible", "start", "end")
        earlier = ", ".join(f"time_{name} = time_{name} - {days * DAY:.0f}" for name in times)
        lab.cluster.run(
            f"mariadb --no-defaults --socket={lab.cluster.folder}/db.socket slurm_acct_db",
            f"UPDATE lab_job_table SET {earlier} WHERE id_job = {job};",
        )

    def reported():
        return sorted(job["id"] for job in lab.ana.report("jobs --state ended")["jobs"])

    folder = stand_in(lab, "sacct", LIMITED_SACCT)
    outage = int(time.time()) - 2 * DAY
    (folder / "outage").write_text(str(outage))
    policy = lab.exported() + "\nslurm:\n" * ("\nslurm:\n" not in lab.exported())
    lab.follow(policy.replace("\nslurm:\n", "\nslurm:\n  history: 4d\n"))
    until(lambda: "accounts do not answer" in lab.findings_named("slurm")[0][1])
    assert reported() == jobs[:2]

    lab.stop()
    (folder / "outage").unlink()
    (folder / "calls").unlink()
    lab.restart()
    until(lambda: reported() == jobs)
    assert min(map(int, (folder / "calls").read_text().split())) > outage - 5 * 3600
    assert lab.findings_named("slurm")[0][0] == "ok"


def test_nothing_waits_for_a_cancel_or_for_mail_that_hangs(site):
    lab = site.boot(conf=PLAIN)
    folder = stand_in(lab, "scancel", "touch began; until [ -e go ]; do sleep 0.05; done")
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
        port = silent.getsockname()[1]
        await_url(lab.follow(with_web(lab.exported() + OUTLETS.format(port, port))))
        lab.ana.run("fatia alerts test")
        silent.settimeout(30)
        with silent.accept()[0], silent.accept()[0]:
            job = lab.ana.start()
            until(lambda: lab.ana.report("status")["running"] == 1, timeout=10)
            assert lab.ana.report("report --by job")["rows"]

            cancel = pool.submit(visit(lab.admin).post, f"jobs/{job}/cancel")
            until((folder / "began").exists)
            lab.bruno.start()
            until(lambda: lab.ana.report("status")["running"] == 2, timeout=10)
            assert not cancel.done()
            assert "job cancel" not in lab.admin.run("fatia audit")
            (folder / "go").touch()
            assert cancel.result().status == 200
        assert "job cancel" in lab.admin.run("fatia audit")
        until(lambda: lab.ana.report(f"why {job}")["job"]["state"] == "CANCELLED")

        stand_in(lab, "scancel", "echo 'scancel: error: Socket timed out' >&2; exit 1")
        refusal = visit(lab.bruno).post(f"jobs/{job + 1}/cancel")
        assert "Slurm has not confirmed the cancel" in refusal.json["error"]
