"""The lines of docs/security.md. Those below are proved by tests in other files.

test_running      a job runs as its submitter, with their groups and no descriptor of ours;
                  another user cannot read its script; root's jobs need a flag
test_reports      only the owner or an admin changes a job; a name cannot drive the terminal
test_alerts       an inbox is its owner's
test_arrays       only an admin drains, or extends a running job
test_policy       only admins reload; an ordinary user's daemon is their own
test_confinement  TMPDIR is private; a job opens only its own GPUs; the fence
test_crashes      the launcher links neither SQLite nor YAML
test_web_access   logins, PAM, root's password, TLS, other sites and scripts in pages
test_unix_users   a job is a name's and a uid's; locked, expired and deleted users
test_command_lines  a command line is its owner's
test_admin_changes  an owner is told of an admin's change, and cannot undo it
test_web_api      rights are the daemon's; no script is served; the token for metrics
"""

import os
import pwd
import signal
import socket
import stat
import struct
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from lab import HAS_USERS, HOUR, LAB_POLICY, TIMEOUT, until
from visitors import password_of, start_with_web, visit
from wire import (
    Clients,
    acting_as,
    ask,
    command_frame,
    filter_of,
    frame,
    receive,
    refusal,
    request_of,
    text,
)

pytestmark = pytest.mark.skipif(
    not HAS_USERS, reason="needs several users, and so root with the right to make namespaces"
)
SECOND = 10**6


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


def family_of(lab):
    """The status of the daemon and of each of its descendants, by name."""
    pids, statuses = [lab.daemon.pid], []
    for pid in pids:
        with suppress(FileNotFoundError, ProcessLookupError):  # a short-lived child has ended
            pids += children_of(pid)
            statuses.append(status_of(pid))
    return {status["Name"][0]: status for status in statuses}


def precious(lab):
    """A file that only root may read or write."""
    lab.root.write("precious", "root's own\n")
    (lab.root.home / "precious").chmod(0o600)
    return lab.root.home / "precious"


def test_only_the_launcher_and_the_monitors_are_root(site):
    lab = start_with_web(site)
    lab.ana.submit("", "exec srun sleep 1000")
    until(lambda: "sleep" in family_of(lab))
    family = family_of(lab)
    ana, web = lab.ana.uid, getattr(lab, "fatia-web").uid
    assert {name: set(map(int, status["Uid"])) for name, status in family.items()} == {
        "fatiad": {lab.fatia.uid},
        "fatia-launcher": {0},
        "fatia-monitor": {0},
        "fatia-web": {web},
        "srun": {ana},
        "fatia-step": {ana},
        "sleep": {ana},
    }
    unprivileged = [status for status in family.values() if status["Uid"][0] != "0"]
    assert {int(status["CapPrm"][0], 16) for status in unprivileged} == {0}
    assert not any("0" in status["Gid"] + status["Groups"] for status in unprivileged)
    assert family["fatia-web"]["NoNewPrivs"] == ["1"]
    assert "libpam." not in lab.root.run(f"ldd {lab.programs}/bin/fatia-launcher")
    for program in (lab.programs / "bin").iterdir():
        assert not program.stat().st_mode & (stat.S_ISUID | stat.S_ISGID)


def test_a_request_cannot_say_who_sent_it(lab):
    command = "sbatch --hold -J mark --wrap 'id -un >/dev/null'"
    body = request_of(lab.ana, command)[8:]
    start = struct.pack("=I", 0) + text(None) * 3 + text("mark")  # kind, account, ..., name
    assert body.startswith(start)
    assert text("ana") not in body
    assert struct.pack("=I", lab.ana.uid) not in body
    claim = struct.pack("=II", lab.gil.uid, 0) + text("gil")
    assert refusal(ask(lab.bruno, frame("SUBMIT", claim + body))) is not None
    assert refusal(ask(lab.bruno, frame("SUBMIT", body + claim))) is None
    assert lab.history(1, "user,uid,gid") == f"bruno|{lab.bruno.uid}|{lab.bruno.gid}"


@pytest.mark.parametrize("kind", [2, 99])
def test_a_request_drains_only_a_node_or_a_partition(lab, kind):
    body = request_of(lab.gil, "scontrol update NodeName=gpu1 State=DRAIN Reason=fan")[8:]
    assert body.startswith(struct.pack("=I", 0) + text("gpu1"))
    request = frame("DRAIN", struct.pack("=I", kind) + body[4:])
    assert "only a node" in refusal(ask(lab.gil, request))
    assert lab.ana.output("", "echo ran") == "ran\n"


def test_another_user_cannot_signal_a_job(lab):
    job = lab.ana.start("", "echo $PPID >monitor; trap 'echo >signalled' USR1; sleep 1000 & wait")
    monitor = lab.ana.await_line("monitor")
    for command in (
        f"scancel {job}",
        f"scancel --full --signal USR1 {job}",
        f"scancel --signal USR1 {job}.batch",
        f"scontrol requeue {job}",
        f"scontrol update job={job} TimeLimit=1",
        f"kill -USR1 {lab.ana.pid_of(job)}",
    ):
        assert lab.bruno.attempt(command).returncode != 0, command
    lab.bruno.attempt("scancel --user ana; scancel --state running")
    assert "not permitted" in lab.ana.refused(f"kill -STOP {monitor}")
    assert lab.running() == {job}
    assert not (lab.ana.home / "signalled").exists()


def test_hanging_up_cancels_only_ones_own_wait(lab):
    lab.ana.start("-G2")
    waiting = lab.ana.begin("salloc -G1 true")
    until(lambda: 2 in lab.queue())
    with Clients(lab) as clients:
        clients.connect(lab.bruno.uid, frame("AWAIT_START", filter_of(lab.bruno, 2)))
        lab.queue()
    assert lab.queue()[2] == "PD"
    waiting.kill()
    waiting.communicate()
    until(lambda: 2 not in lab.queue())


def test_nobody_else_attaches_to_a_job_or_orders_its_monitor(lab):
    job = lab.ana.start()
    with Clients(lab) as clients:
        for person in (lab.bruno, lab.gil, lab.fatia, getattr(lab, "fatia-web")):
            with pytest.raises(PermissionError):
                clients.visit(person.uid, job)
        for person in (lab.ana, lab.gil):
            with pytest.raises(PermissionError):
                clients.connect(person.uid, path=f"spool/{job}.0/control")
    assert "permission denied" in lab.gil.refused(f"srun --jobid {job} true")
    assert lab.root.run(f"srun --jobid {job} --chdir / id -un") == "ana\n"


def test_a_script_and_an_environment_are_private(lab):
    lab.ana.write(
        "job.sh", "#!/bin/sh\n# private\necho $$ >1.pid; touch $TMPDIR/private; sleep 1000"
    )
    lab.ana.run("TOKEN=private sbatch --export=ALL,GIVEN=private job.sh")
    pid = lab.ana.pid_of(1)
    for command in ("squeue -O all", "scontrol -dd show job", "sacct -aP -o all", "fatia job 1"):
        assert "private" not in lab.bruno.attempt(command).stdout
    listing = ask(lab.bruno, request_of(lab.bruno, "scontrol show job 1"))
    assert b"job.sh" in listing
    assert b"private" not in listing
    assert b"TOKEN" not in ask(lab.gil, request_of(lab.gil, "scontrol write batch_script 1 -"))
    for person in (lab.bruno, lab.gil, getattr(lab, "fatia-web")):
        search = f"grep -rlsa -D skip private {lab.state} /proc/{pid}/environ"
        assert person.attempt(search).stdout == ""
    assert "fatia.db" in lab.fatia.attempt(search).stdout


def test_a_persons_terms_are_for_those_who_answer_for_them(lab):
    for reader in (lab.carla, lab.bruno, lab.gil):
        assert reader.report("whoami carla")["user"] == "carla"
    for command in ("whoami carla", "quota carla"):
        assert "only carla, those responsible for them" in lab.ana.refused(f"fatia {command}")


def test_no_command_shows_a_webhooks_secret(site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/hooks/secret"
        lab = site.start(f"{LAB_POLICY}alerts: {{webhook: {{url: '{url}'}}}}\n")
        lab.ana.run("fatia alerts test")
        until(lambda: lab.doctor("webhook")["state"] != "ok")
        for command in ("doctor", "policy show", "audit", "alerts", "status"):
            assert "secret" not in str(lab.ana.report(command))
        assert b"secret" not in ask(lab.ana, command_frame("config"))


def test_nobody_but_root_changes_the_state_folder(lab):
    job = lab.ana.start()
    for person in (lab.ana, lab.fatia):
        for place in ("", "spool", f"spool/{job}.0"):
            with acting_as(person.uid), pytest.raises(PermissionError):
                (lab.state / place / "outcome").symlink_to("/nonexistent")


def test_an_admin_cannot_choose_anothers_files(lab):
    job = lab.ana.submit("--hold -o %x.log")
    for setting in ("StdOut=.profile", "StdErr=.profile", "StdIn=key", "WorkDir=/tmp", "Name=b"):
        assert "only ana or root" in lab.gil.refused(f"scontrol update job={job} {setting}")
    lab.gil.run(f"scontrol update job={job} TimeLimit=5 Comment=shorter")
    lab.ana.run(f"scontrol update job={job} StdOut=other")
    lab.root.run(f"scontrol update job={job} StdOut=third")


@pytest.mark.parametrize("option", ["-o link", "-e link", "-i link", "-o folder/new", "-D folder"])
def test_a_link_in_place_of_a_jobs_file_is_followed_as_its_user(lab, option):
    target = precious(lab)
    lab.ana.run("touch link; mkdir folder")
    job = lab.ana.submit(f"--hold {option}", "cat")
    lab.ana.run(f"rm -r link folder; ln -s {target} link; ln -s {target.parent} folder")
    lab.ana.run(f"scontrol release {job}")
    assert lab.await_end(job) == "FAILED|0:53"
    assert (list(target.parent.iterdir()), target.read_text()) == ([target], "root's own\n")


def test_so_is_one_in_place_of_its_log_or_its_tmpdir_when_it_ends(lab):
    target = precious(lab)
    swap = f"rm log; ln -s {target} log; rmdir $TMPDIR; ln -s {target.parent} $TMPDIR"
    job = lab.ana.submit("-t 10 -o log", f"{swap}; echo $TMPDIR >swapped; sleep 1000")
    link = Path(lab.ana.await_line("swapped"))
    lab.advance(HOUR)
    assert lab.await_end(job, "state") == "TIMEOUT"
    assert (target.read_text(), link.is_symlink()) == ("root's own\n", False)


def test_root_hands_over_no_folder_but_the_one_that_it_made(site):
    scratch = site.folder / "scratch"
    (scratch / "thesis").mkdir(parents=True)
    os.chown(scratch / "thesis", site.bruno.uid, site.bruno.gid)
    library = site.folder / "swap.so"
    source = Path(__file__).with_name("swap_folder.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    site.daemon_environment = {
        "LD_PRELOAD": str(library),
        "FATIA_TEST_SWAP": str(scratch / "thesis"),
        "ASAN_OPTIONS": site.environment["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
    }
    site.start(f"{LAB_POLICY}tmp_dir: {scratch}\n").ana.submit()
    until(lambda: "cannot create a TMPDIR" in site.log.read_text())
    assert [path.stat().st_uid for path in scratch.glob("fatia-*")] == [site.bruno.uid]


def test_a_link_in_the_state_folder_is_not_followed(site):
    target = precious(site)
    for name, leads_to in (("lock", target), ("db", target.parent), ("spool", target.parent)):
        state = site.folder / name
        state.mkdir()
        (state / name).symlink_to(leads_to)
        assert "cannot create" in site.root.refused(f"fatiad --state {state}")
    os.chown(state, site.ana.uid, site.ana.gid)
    assert "must belong to root" in site.root.refused(f"fatiad --state {state}")
    assert (target.parent.stat().st_uid, stat.S_IMODE(target.parent.stat().st_mode)) == (0, 0o700)


def test_a_user_cannot_keep_an_ended_job_by_stopping_its_cleaner(lab):
    script = "cd $TMPDIR; mkdir -m 0 $(seq 600); echo $PPID >~/monitor; read line <~/gate"
    lab.ana.run("mkfifo gate")
    job = lab.ana.submit("", f"echo $$ >~/$SLURM_JOB_ID.pid; {script}")
    monitor, shell = int(lab.ana.await_line("monitor")), lab.ana.pid_of(job)
    lab.ana.run("echo >gate")
    (cleaner,) = until(lambda: set(children_of(monitor)) - {shell})
    (finder,) = until(lambda: children_of(cleaner))  # slow, with so many folders to unlock
    until(lambda: status_of(finder)["Name"] == ["find"])
    os.kill(finder, signal.SIGSTOP)

    def has_ended():
        os.kill(cleaner, signal.SIGSTOP)
        time.sleep(0.2)
        os.kill(cleaner, signal.SIGCONT)
        return not lab.queue()

    try:
        until(has_ended)
    finally:
        os.kill(finder, signal.SIGKILL)
    until(lambda: not Path(f"/proc/{monitor}").exists())


@contextmanager
def own_launcher(site):
    """A launcher on an empty spool, with the test in the daemon's place."""
    spool = site.state / "spool"
    spool.mkdir(parents=True)
    (ours, theirs), (helpers, its_helpers) = socket.socketpair(), socket.socketpair()
    places = f"3<&0 4<{spool} 5</dev/null 6<&1 </dev/null >/dev/null"
    command = f"exec fatia-launcher {site.fatia.uid} fatia-web {places}"
    with theirs, its_helpers:
        launcher = site.root.spawn(["bash", "-c", command], stdin=theirs, stdout=its_helpers)
    with ours, helpers:
        ours.settimeout(TIMEOUT)
        yield ours
    assert launcher.wait(TIMEOUT) == 0


def launch(site, uid, gid, log, timezone=None):
    """Run 1.0 of a batch job with a limit of an hour; see src/protocol/launch.c."""
    numbers = struct.pack(
        "=qqIIIqqIIqqqq", 1, 0, 0, uid, gid, HOUR * SECOND, 0, 0, 0, 0, 1, 2**30, 0
    )
    script = site.state / "spool/1.0/script"
    texts = ["0", None, None, "node", timezone, "/tmp", script, "/", "/dev/null", log, log, None]
    return numbers + b"".join(map(text, [*texts, pwd.getpwuid(uid).pw_name]))


def payload(script):
    return text(script) + text(None) * 3 + struct.pack("=II", 0o22, 0) + text(None) + bytes(12)


def test_the_launcher_gives_the_daemon_neither_root_nor_a_group_nor_a_file(site):
    log, zone = site.ana.home / "log", site.root.home / "zone"
    os.mkfifo(zone)  # whoever opens it hangs
    script = payload("#!/bin/sh\nid -G; exec sleep 1000")
    with own_launcher(site) as launcher, Clients(site) as clients:
        launcher.sendall(frame("START_JOB", launch(site, 0, 0, log) + script))
        assert b"without --allow-root-jobs" in receive(launcher)
        launcher.sendall(frame("START_JOB", launch(site, site.ana.uid, 0, log, zone) + script))
        receive(launcher)
        assert site.ana.await_line("log") == site.ana.run("id -G").strip()
        cancel = frame("MONITOR_COMMAND", struct.pack("=IqIIq", 1, 0, 0, 0, 0))
        clients.connect(site.fatia.uid, cancel, "spool/1.0/control")
        until((site.state / "spool/1.0/outcome").exists)


def test_a_sweep_writes_to_no_log(site):
    target, run = precious(site), site.state / "spool/1.0"
    events = site.folder / "cgroup.events"  # which keeps the sweep going
    events.write_text("populated 1\n")
    with own_launcher(site) as launcher, Clients(site) as clients:
        run.mkdir()
        (run / "cgroup").symlink_to(site.folder)
        launcher.sendall(frame("CLEAN_UP_JOB", launch(site, 0, 0, target)))
        receive(launcher)
        notice = frame("NOTICE", text("a line"))
        control = clients.connect(site.fatia.uid, notice, "spool/1.0/control")
        control.shutdown(socket.SHUT_WR)
        assert control.recv(1) == b""
        events.write_text("populated 0\n")
        until((run / "outcome").exists)
    assert target.read_text() == "root's own\n"


def test_the_dashboards_process_has_no_rights_but_to_ask_about_passwords(site):
    lab = start_with_web(site)
    web, job = getattr(lab, "fatia-web"), lab.ana.submit("--hold")
    assert "permission denied" in web.refused(f"scancel {job}", 210)
    log_in = frame("LOG_IN", text("ana") + text(password_of("ana")) + text("here") + text(None))
    assert "only the dashboard takes passwords" in refusal(ask(lab.bruno, log_in))
    assert b"token" in ask(web, log_in)


def test_a_token_runs_nothing_begets_no_token_and_is_not_stored(site):
    lab = start_with_web(site)
    token = visit(lab.ana).headers["Cookie"].partition("=")[2]
    lab.ana.submit("--hold")
    for command in ("sbatch --wrap true", "scontrol write batch_script 1 -", "fatia login"):
        request = request_of(lab.ana, command)
        bearer = text(token) + struct.pack("=?I", False, struct.unpack_from("=H", request, 6)[0])
        reply = ask(lab.bruno, frame("WITH_TOKEN", bearer + request[8:]))
        assert "with this token" in refusal(reply)
    assert not any(token.encode() in path.read_bytes() for path in (lab.state / "db").iterdir())
