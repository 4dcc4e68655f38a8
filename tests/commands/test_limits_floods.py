"""What one user may have at once, and that the others are served meanwhile.

test_web_access.py has the dashboard's clients that send nothing, and its failed logins."""

import select
import socket
import struct
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest
from lab import HAS_USERS, HOUR, MINUTE, TIMEOUT, until
from visitors import Visitor, start_with_web, visit
from wire import (
    HEADER,
    KINDS,
    VERSION,
    Clients,
    answered,
    ask,
    command_frame,
    filter_of,
    frame,
    lingering_socket,
    paused,
    receive,
    refusal,
    request_of,
    text,
)

MIB = 1 << 20
STATUS = command_frame("status")


@pytest.fixture
def clients(lab):
    with Clients(lab) as made:
        yield made


def is_served(person):
    return person.output("", "echo ran") == "ran\n"


def test_silent_connections_are_capped_and_then_dropped(lab, clients):
    halves = [b"", STATUS[:3], command_frame("status", b"whole")[:-2]]
    silent = [clients.connect(lab.ana.uid, halves[i % 3]) for i in range(256)]
    assert "too many connections (you may have 256)" in lab.ana.refused("squeue")
    assert is_served(lab.bruno)
    assert not answered(silent)
    until(lambda: len(answered(silent)) == 256 or lab.advance(MINUTE))
    assert is_served(lab.ana)


def test_uids_without_a_name_share_one_allowance(lab, clients):
    other = lab.bruno
    nameless = [clients.connect(63000 + i) for i in range(257)]
    (refused,) = until(lambda: answered(nameless))  # the one whose lookup ends last
    assert is_served(other)
    assert answered(nameless) == [refused]
    assert "too many connections" in refusal(receive(refused))


def test_waits_leave_connections_to_cancel_what_they_wait_for(lab, clients):
    job = lab.ana.submit("--hold")
    wait = frame("AWAIT", filter_of(lab.ana, job))
    waits = [clients.connect(lab.ana.uid, wait) for _ in range(199)]
    assert refusal(ask(lab.ana, STATUS)) is None
    assert not answered(waits)
    more = [clients.connect(lab.ana.uid, wait) for _ in range(30)]
    assert "too many of your commands are waiting" in refusal(receive(more[-1]))
    lab.ana.run(f"scancel {job}")
    assert {refusal(receive(connection)) for connection in waits} == {None}


def test_large_requests_at_once_are_capped(lab, clients):
    announcement = HEADER.pack(8 * MIB, VERSION, KINDS["SUBMIT"])
    begun = [clients.connect(lab.ana.uid, announcement) for _ in range(8)]
    assert is_served(lab.ana)
    assert not answered(begun)
    large = "(echo '#!/bin/sh'; yes '#' | head -c 100000) | sbatch --hold"
    assert "over 64 MiB; send fewer at once" in lab.ana.refused(large)
    lab.bruno.run(large)
    begun[0].close()
    lab.ana.run(large)


def test_a_second_request_ends_the_connection(lab, clients):
    connection = clients.connect(lab.ana.uid, STATUS)
    assert refusal(receive(connection)) is None
    connection.sendall(STATUS)
    assert "one request" in refusal(receive(connection))
    assert connection.recv(1) == b""


def test_unread_replies_hold_up_only_their_own_user(lab, clients):
    other = lab.bruno
    lab.ana.write("job.sh", "#!/bin/sh\n".ljust(4 * MIB, "#"))
    lab.ana.run("sbatch --hold job.sh")
    request = request_of(lab.ana, "scontrol write batch_script 1 -")
    asked = [clients.connect(lab.ana.uid, request) for _ in range(18)]
    until(lambda: len(answered(asked)) >= 16)
    assert is_served(other)
    assert answered(asked) == asked[:16]
    asked[0].close()
    assert len(receive(asked[16])) > 4 * MIB
    until(lambda: answered(asked[17:]) or lab.advance(MINUTE))


@pytest.mark.parametrize(
    "command",
    ["scontrol show job $(seq -s, 5000)", "fatia report", "sbatch --test-only --wrap true"],
    ids=["the loop", "reports", "forecasts"],
)
def test_one_users_queue_of_slow_requests_does_not_go_first(lab, clients, command):
    request = request_of(lab.bruno, command)
    with select.epoll() as replies:  # it lists them in the order that they came
        with paused(lab.daemon.pid):
            sent = [clients.connect(lab.ana.uid, request) for _ in range(40)]
            sent.append(clients.connect(lab.bruno.uid, request))
            for connection in sent:
                replies.register(connection, select.EPOLLIN)
        until(lambda: answered(sent[-1:]))
        order = [descriptor for descriptor, _ in replies.poll(0)]
    assert order.index(sent[-1].fileno()) < 10
    assert refusal(receive(sent[-1])) is None
    assert refusal(receive(sent[2])) is None


def test_where_descriptors_are_few_some_are_left_for_the_next_user(lab, clients):
    floods = [lab.bruno, lab.carla, lab.davi]
    lab.stop()
    lab.arguments = ["prlimit", "--nofile=200", *lab.arguments]
    lab.restart()
    for person, most in zip(floods, (50, 25, 12), strict=True):
        for _ in range(100):
            clients.connect(person.uid)
        assert f"you may have {most}" in person.refused("squeue")
    assert is_served(lab.ana)


def test_without_descriptors_a_client_is_told_so(lab, clients):
    def set_limit(count):
        owner = lab.fatia if HAS_USERS else lab.ana
        owner.run(f"prlimit --pid {lab.daemon.pid} --nofile={count}:")

    assert lab.queue() == {}
    highest = max(int(path.name) for path in Path(f"/proc/{lab.daemon.pid}/fd").iterdir())
    set_limit(highest + 3)
    for _ in range(highest):
        clients.connect(lab.ana.uid)
    assert "run out of file descriptors" in lab.ana.refused("squeue")
    set_limit(highest + 1)
    assert "run out of file descriptors" in lab.ana.refused("squeue")
    set_limit(1024)
    assert is_served(lab.ana)


def test_the_daemon_takes_no_descriptor(lab, clients):
    connection = clients.connect(lab.ana.uid)
    try:
        connection.getsockopt(socket.SOL_SOCKET, 83)  # SO_PASSRIGHTS
    except OSError:
        pytest.skip("needs Linux 6.16")
    with pytest.raises(PermissionError):
        socket.send_fds(connection, [STATUS], [0])


def test_a_crowd_at_a_monitor_delays_no_limit(lab, clients):
    job = lab.ana.start("-t 10")
    for _ in range(900):
        clients.visit(lab.ana.uid, job)
    waiting = clients.connect(lab.ana.uid, path=f"spool/{job}.0/srun", kind=socket.SOCK_SEQPACKET)
    assert lab.running() == {job}
    assert not answered([waiting])
    lab.advance(HOUR)
    assert lab.await_end(job, "state") == "TIMEOUT"


def test_a_socket_that_is_slow_to_close_delays_no_limit(lab, clients):
    job = lab.ana.start("-t 10", "echo $PPID >monitor; sleep 1000")
    guest = clients.visit(lab.ana.uid, job)
    with paused(int(lab.ana.await_line("monitor"))), lingering_socket(clients) as slow:
        socket.send_fds(guest, [frame("DONE")], [slow.fileno()])
    assert guest.recv(1) == b""
    lab.advance(HOUR)
    assert lab.await_end(job, "state") == "TIMEOUT"


def test_one_login_has_only_a_part_of_the_dashboard(site):
    lab = start_with_web(site)
    ana, bruno = visit(lab.ana), visit(lab.bruno)
    token = ana.headers["Cookie"].partition("=")[2]
    bearer = text(token) + struct.pack("=?I", False, KINDS["COMMAND"])
    request = frame("WITH_TOKEN", bearer + STATUS[HEADER.size :])
    with Clients(lab) as clients:
        for _ in range(64):
            assert refusal(receive(clients.connect(lab.ana.uid, request))) is None
        assert ana.get("session").status == 429
        assert bruno.get("session").status == 200
    assert ana.get("session").status == 200


def test_browsers_that_read_nothing_keep_nobody_out(site):
    lab = start_with_web(site)
    visitor = visit(lab.ana)
    page = Visitor(lab.url).get("/api/v1/openapi.json").text
    requests = b"GET /api/v1/openapi.json HTTP/1.1\r\nHost: x\r\n\r\n" * (5 * MIB // len(page))
    with ExitStack() as stalled:
        for _ in range(210):
            connection = stalled.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 100)
            connection.settimeout(TIMEOUT)
            connection.connect((visitor.url.hostname, visitor.url.port))
            with suppress(ConnectionError):
                connection.sendall(requests)
                connection.recv(1, socket.MSG_PEEK)
        assert visitor.get("session").status == 200


def test_a_slow_answer_that_pages_share_does_not_hold_them_all(site):
    """The test plays a daemon that knows every session, and is stuck on the first status."""
    path, (control, its_control) = site.folder / "stuck.sock", socket.socketpair()
    with ExitStack() as stack:
        daemon = stack.enter_context(socket.create_server(str(path), family=socket.AF_UNIX))
        daemon.settimeout(TIMEOUT)
        path.chmod(0o666)
        with its_control:
            web = site.ana.spawn(["bash", "-c", "exec fatia-web 3<&0"], stdin=its_control)
        stack.callback(web.wait, TIMEOUT)
        setup = text(path) + text("127.0.0.1:0") + text(None) * 3 + b"\0"
        stack.enter_context(control).sendall(frame("DONE", setup))
        visitor = Visitor(receive(control)[HEADER.size + 4 :].decode())

        def open_page():
            page = stack.enter_context(closing(visitor.connect()))
            page.request("GET", "/api/v1/status", headers={"Cache-Control": "max-stale"})
            with daemon.accept()[0] as session:
                receive(session)
                session.sendall(frame("DONE", b'{"alerts": 0}'))
            return page, stack.enter_context(daemon.accept()[0])

        open_page()
        page, status = open_page()
        status.sendall(frame("DONE", b'{"own": true}'))
        assert page.getresponse().read() == b'{"own":true,"alerts":0}'
