"""Users of a directory such as LDAP, which is slow, hangs or fails."""

import select
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cards import set_gpu, start_with_gpus
from directory import FAULTS, PROJECT_GID, users_in_directory
from lab import HOUR, LAB_POLICY, MINUTE, TIMEOUT, until
from post import MailServer
from visitors import Visitor, start_with_web, visit

CHECK = 31  # seconds from one check of the waiting jobs' owners to the next
OPEN_POLICY = "version: 1\nnodes: {box: {cpus: 8, memory: 16G}}\nadmins: [gil]\n"
FAILURES = ("fail", "absent")

# Connects as each uid of a range, as someone with subordinate uids can, and stays connected.
CONNECT = """
import os, socket, sys
clients = []
for uid in range(int(sys.argv[1]), int(sys.argv[2])):
    for _ in range(int(sys.argv[3])):
        os.seteuid(uid)
        clients.append(socket.socket(socket.AF_UNIX))
        clients[-1].connect(os.environ["FATIA_SOCKET"])
        os.seteuid(0)
print("connected", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def directory(site):
    with users_in_directory(site) as made:
        yield made


def connect(lab, first_uid, uids, each):
    argv = ["/usr/bin/python3", "-c", CONNECT, *map(str, (first_uid, first_uid + uids, each))]
    process = lab.root.spawn(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"connected\n"
    return process


def finish(process):
    output = process.communicate(timeout=TIMEOUT)[0].decode()
    assert process.returncode == 0, output
    return output


def await_empty_queue(lab):
    until(lambda: not lab.queue() or lab.advance(CHECK))


def test_one_users_hung_lookup_delays_nobody_else(site, directory):
    lab = site.start()
    directory.break_down("hang", "ana")
    waiting = lab.ana.begin("sinfo -h")
    until(lambda: directory.hung() - {str(waiting.pid)})
    with connect(lab, lab.ana.uid, 1, 300):
        assert lab.bruno.output("", "id -un") == "bruno\n"
        assert len(directory.hung() - {str(waiting.pid)}) == 1
    assert waiting.poll() is None
    directory.recover()
    until(lambda: lab.ana.attempt("sinfo").returncode == 0)
    waiting.communicate(timeout=TIMEOUT)


def test_many_hung_lookups_use_up_nothing(site, directory):
    lab = site.start()
    for uid in range(70000, 70200):
        directory.set_user("slow", uid)
    threads = Path(f"/proc/{lab.daemon.pid}/task")
    before = len(list(threads.iterdir()))
    directory.break_down("hang", "slow")
    with connect(lab, 70000, 200, 1):
        until(lambda: len(directory.hung()) >= 32)
        assert "up" in lab.bruno.run("sinfo -h")
        until(lambda: len(directory.hung()) <= 32, timeout=5)
        assert len(list(threads.iterdir())) == before
    assert lab.stop() == 0
    until(lambda: not directory.hung())


@pytest.mark.parametrize("fault", FAULTS)
def test_a_user_keeps_their_name_in_an_outage(site, directory, fault):
    lab = site.start()
    job = lab.ana.submit("--hold", "echo only-for-ana")
    lab.advance(MINUTE)
    directory.break_down(fault)
    assert "only-for-ana" in lab.ana.run(f"scontrol write batch_script {job} -")
    lab.ana.run("scancel --me")
    assert lab.queue() == {}


@pytest.mark.parametrize("fault", FAILURES)
def test_jobs_are_taken_and_listed_in_an_outage(site, directory, fault):
    lab = site.start()
    lab.ana.run("sinfo")
    lab.advance(MINUTE)
    directory.break_down(fault)
    job = lab.ana.submit("", "id -un")
    until(lambda: lab.queue("%r") == {job: "InvalidUser"})
    assert lab.ana.run("squeue -h --me -o %i") == f"{job}\n"
    lab.advance(2 * HOUR)
    assert "no name for uid" in lab.ana.refused("sbatch --wrap true")
    directory.recover()
    await_empty_queue(lab)
    assert lab.ana.read(f"slurm-{job}.out") == "ana\n"


def test_a_uid_that_is_given_to_someone_else_gets_the_new_name(site, directory):
    lab = site.start()
    job = lab.ana.start()
    directory.set_user("nuno", lab.ana.uid)
    lab.advance(2)
    until(lambda: lab.ana.attempt(f"scontrol update JobId={job} Name=mine").returncode == 1)
    assert "permission denied" in lab.ana.refused(f"srun --jobid {job} true")


@pytest.mark.parametrize("fault", FAULTS)
def test_an_array_waits_out_an_outage_while_others_run(site, directory, fault):
    lab = site.start()
    job = lab.ana.submit("--hold -a 1-10 -o out.%a", "id -G")
    directory.break_down(fault, "ana")
    lab.gil.run(f"scontrol release {job}")
    assert lab.bruno.output("", "echo ran") == "ran\n"
    assert not list(lab.ana.home.glob("out.*"))
    directory.recover()
    await_empty_queue(lab)
    assert lab.admin.run(f"sacct -nXPD -j {job} -o state") == "COMPLETED\n" * 10
    assert all(str(PROJECT_GID) in lab.ana.read(f"out.{task}").split() for task in range(1, 11))


@pytest.mark.parametrize("after", range(5))
def test_an_outage_at_any_moment_of_a_start_costs_no_job_and_no_group(site, directory, after):
    lab = site.start()
    job = lab.ana.submit("--hold -o out", "id -G")
    directory.break_down("absent", "ana", after)
    lab.gil.run(f"scontrol release {job}")
    until(lambda: lab.queue("%r") in ({}, {job: "InvalidUser"}))
    directory.recover()
    await_empty_queue(lab)
    assert lab.history(job) == "COMPLETED|0:0"
    assert str(PROJECT_GID) in lab.ana.read("out").split()


def test_jobs_start_in_their_old_order_after_an_outage(site, directory):
    lab = site.start(OPEN_POLICY)
    blocker = lab.gil.start("--exclusive")
    people = [lab.carla, lab.ana, lab.bruno]
    jobs = [person.submit("--exclusive") for person in people]
    directory.break_down("absent")
    lab.cancel(blocker)
    until(lambda: set(lab.queue("%r").values()) == {"InvalidUser"})
    directory.recover()
    lab.advance(CHECK)
    assert until(lab.running) == {jobs[0]}


def test_a_hung_owner_does_not_keep_other_owners_jobs_waiting(site, directory):
    lab = site.start()
    jobs = [person.submit("--hold", "true") for person in (lab.ana, lab.bruno, lab.carla)]
    directory.break_down("absent")
    lab.gil.run("scontrol release {} {} {}".format(*jobs))
    until(lambda: set(lab.queue("%r").values()) == {"InvalidUser"})
    directory.break_down("hang", "bruno")
    lab.advance(CHECK)
    until(lambda: lab.queue("%r") == {jobs[1]: "InvalidUser"}, timeout=15)


def test_srun_waits_out_an_outage(site, directory):
    lab = site.start()
    lab.ana.run("sinfo")
    directory.break_down("absent")
    srun = lab.ana.begin("srun -Q echo ran")
    until(lambda: list(lab.queue("%r").values()) == ["InvalidUser"])
    directory.recover()
    lab.advance(CHECK)
    assert finish(srun) == "ran\n"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_running_job_starts_steps_and_is_cleared_up_in_an_outage(site, directory, fault):
    lab = site.start()
    script = "touch $TMPDIR/file; echo $TMPDIR >tmp; until [ -e go ]; do sleep 0.01; done"
    job = lab.ana.start("-o out", f"{script}; srun grep Groups /proc/self/status")
    directory.break_down(fault)
    lab.ana.write("go", "")
    assert lab.await_end(job) == "COMPLETED|0:0"
    assert str(PROJECT_GID) in lab.ana.read("out").split()
    until(lambda: not Path(lab.ana.await_line("tmp")).exists())


@pytest.mark.parametrize(("fault", "words"), [("hang", "hang"), ("fail", "no longer knows ana")])
def test_the_doctor_tells_of_an_outage(site, directory, fault, words):
    lab = site.start()
    lab.ana.run("squeue")
    assert not lab.doctor("directory")
    directory.break_down(fault)
    lab.advance(2)
    until(lambda: lab.ana.run("squeue") and lab.doctor("directory"))
    assert words in lab.doctor("directory")["finding"]
    directory.recover()
    lab.advance(2)
    until(lambda: lab.ana.run("squeue") and not lab.doctor("directory"))


def test_the_daemon_starts_while_the_directory_hangs(site, directory):
    directory.break_down("hang")
    lab = site.start()
    assert lab.queue() == {}
    assert lab.admin.report("doctor")["checks"]


@pytest.mark.parametrize(
    "command",
    ["logout bruno", "whoami bruno", "quota bruno", "import log.csv"],
)
def test_a_name_in_a_command_is_looked_up_apart(site, directory, command):
    lab = site.start(OPEN_POLICY)
    lab.gil.write(
        "log.csv",
        "JobID|User|Submit|Start|End|State|NCPUS\n"
        "7|bruno|2020-01-01T10:00:00|2020-01-01T10:00:00|2020-01-01T11:00:00|COMPLETED|1\n",
    )
    directory.break_down("hang", "bruno")
    waiting = lab.gil.begin(f"fatia {command}")
    until(directory.hung)
    assert lab.carla.output("", "echo ran") == "ran\n"
    assert waiting.poll() is None
    directory.recover()
    finish(waiting)
    if "import" in command:
        assert lab.admin.run("sacct -anXP -S 2019-12-31 -u bruno -o uid") == f"{lab.bruno.uid}\n"
    assert "no user 'nemo'" in lab.gil.refused("fatia whoami nemo")


def test_an_outsider_on_a_gpu_is_named_apart(site, directory):
    lab = start_with_gpus(site)
    with lab.bruno.spawn(["cat"], stdin=subprocess.PIPE) as outsider:
        directory.break_down("hang", "bruno")
        set_gpu(lab, 0, 50, 100, pids=[outsider.pid])
        until(lambda: directory.hung() or lab.advance(5))
        assert lab.ana.output("", "echo ran") == "ran\n"
        directory.recover()
        until(lambda: "bruno's process" in lab.gil.prose("fatia alerts") or lab.advance(5))


@pytest.mark.parametrize("fault", FAILURES)
def test_a_long_outage_ends_no_login(site, directory, fault):
    lab = start_with_web(site)
    visitor = visit(lab.ana)
    directory.break_down(fault)
    lab.advance(MINUTE)
    assert visitor.get("session").status == 503
    lab.advance(HOUR)
    assert visitor.get("session").status == 401
    directory.recover()
    lab.advance(MINUTE)
    assert visitor.read("session")["user"] == "ana"


def test_a_login_outlives_an_outage_in_which_pam_refuses_everyone(site, directory):
    lab = start_with_web(site)
    visitor, passwords = visit(lab.ana), lab.folder / "pam/passwords"
    saved = passwords.read_text()
    passwords.write_text(saved.replace(":fatia", ":sshd"))
    lab.advance(MINUTE)
    assert visitor.get("session").status == 401
    passwords.write_text(saved)
    lab.advance(MINUTE)
    assert visitor.read("session")["user"] == "ana"


def test_a_hung_login_delays_no_other_login(site, directory):
    lab = start_with_web(site)
    ana, bruno = visit(lab.ana), visit(lab.bruno)
    directory.break_down("hang", "ana")
    lab.advance(MINUTE)
    request = ana.connect()
    request.request("GET", "/api/v1/session", headers=ana.headers)
    until(directory.hung)
    with ThreadPoolExecutor() as pool:
        by_password = pool.submit(Visitor(lab.url).log_in, "ana")
        until(lambda: len(directory.hung()) == 2)
        assert bruno.read("session")["user"] == "bruno"
        assert Visitor(lab.url).log_in("bruno").status == 200
        assert not select.select([request.sock], [], [], 0)[0]
        directory.recover()
        assert by_password.result().status == request.getresponse().status == 200


@pytest.mark.parametrize(
    ("name", "address"), [("LAB\\ana", "ana@example.org"), ("ana@lab.example", "ana@lab.example")]
)
def test_a_name_with_a_domain_runs_jobs_and_gets_mail(site, directory, name, address):
    directory.set_user(name, site.ana.uid)
    server = MailServer()
    server.start()
    try:
        mail = f"{{url: 'smtp://127.0.0.1:{server.port}', domain: example.org}}"
        lab = site.start(LAB_POLICY.replace(" ana:", f" {name}:") + f"alerts: {{mail: {mail}}}\n")
        job = lab.ana.submit("--wait --mail-type END -o %u.out", "id -un")
        assert lab.ana.read(f"{name}.out") == f"{name}\n"
        assert lab.ana.run(f"sacct -nXP -u '{name}' -o jobid,user") == f"{job}|{name}\n"
        until(lambda: server.subjects(address))
        lab.ana.submit("--mail-type END --mail-user 'LAB\\bia'", "true")
        until(lambda: server.subjects("bia@example.org"))
    finally:
        server.stop()


def test_the_doctor_sees_an_outage_that_began_before_any_check(site):
    with users_in_directory(site) as directory:
        lab = site.start()
        lab.ana.submit("--hold")
        directory.break_down("fail")
        until(lambda: lab.doctor("directory") or lab.advance(31))
        assert "continuing with" in lab.admin.attempt("scancel -u ana").stderr
        assert lab.queue() == {}


def test_a_long_import_asks_about_each_name_once(site):
    rows = [
        f"{job}|past{job % 200}|{job + 10**9}|{job + 10**9}|{job + 10**9 + 5}|COMPLETED|cpu=1\n"
        for job in range(1, 30000)
    ]
    site.admin.write("log", "JobID|User|Submit|Start|End|State|AllocTRES\n" + "".join(rows))
    with users_in_directory(site) as directory:
        lab = site.start()
        before = directory.calls()
        lab.admin.run("fatia import log 2>&1")
        assert 200 <= directory.calls() - before < 400
