"""The short cuts that a long queue or a long history takes change no answer."""

import socket

from lab import TIMEOUT

POLICY = "version: 1\nnodes: {box: {cpus: 8, memory: 16G, gpus: 1}}\n"


def test_a_pass_that_is_put_off_loses_and_delays_nothing(site):
    lab, ana = site.start(POLICY), site.ana
    ana.start("-G1 -t 600")
    ana.run("for minutes in $(seq 101); do sbatch -Q -G1 -t $minutes --wrap true; done")

    waiting = ana.submit("-G1 -t 200")
    lab.crash_and_restart()
    assert lab.queue("%r")[waiting] == "Priority"

    lab.admin.run(f"scontrol hold $(seq -s, 2 {waiting - 1})")
    assert lab.queue("%r")[waiting] == "Resources"
    lab.admin.run(f"scontrol release $(seq -s, 2 {waiting - 1})")

    # No question comes to call for the pass.
    ana.submit("-t 1 --begin now+1", "echo late >late")
    assert ana.await_line("late") == "late"
    ana.submit("-t 1", "echo now >now")
    assert ana.await_line("now") == "now"


def import_history(lab, count):
    """Runs of which each seven end in the same second."""
    users = "root", "nobody", "root"
    rows = [
        f"{1000 + n}|{users[n % 3]}|1700000000|1700001000|{1700002000 + n // 7}|COMPLETED|1"
        for n in range(count)
    ]
    lab.admin.write("log", "\n".join(["JobID|User|Submit|Start|End|State|NCPUS", *rows]))
    lab.admin.run("fatia import log 2>&1")


def relay(listener, lab):
    """Passes one request to the daemon, and its reply back."""
    with listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as daemon:
        daemon.connect(lab.environment["FATIA_SOCKET"])
        for source, sink in (client, daemon), (daemon, client):
            header = source.recv(8, socket.MSG_WAITALL)
            length = int.from_bytes(header[:4], "little")
            sink.sendall(header + source.recv(length, socket.MSG_WAITALL))


def test_a_long_history_comes_whole_though_jobs_end_between_its_pages(site):
    lab = site.start(POLICY)
    import_history(lab, 250)
    job = lab.ana.submit("--hold -a 1-3", "true")
    command = "sacct -anXP -S 2020-01-01 -o jobid,state"
    history = [f"{1000 + n}|COMPLETED" for n in range(250)]
    assert lab.admin.run(command).split() == [f"{job}_[1-3]|PENDING", *history]
    assert len(lab.admin.run(f"{command} -u root").split()) == 167

    with socket.create_server(str(lab.folder / "relay"), family=socket.AF_UNIX) as listener:
        listener.settimeout(TIMEOUT)
        sacct = lab.admin.begin(f"env FATIA_SOCKET={lab.folder}/relay {command}")
        for request in "the time", "page 1", "page 2", "page 3":
            relay(listener, lab)
            if request == "page 1":
                lab.ana.run(f"scontrol release {job}")
                lab.await_end(job)
        listed = sacct.communicate(timeout=TIMEOUT)[0].decode().split()
    assert listed == [f"{job}_[1-3]|PENDING", *history]
