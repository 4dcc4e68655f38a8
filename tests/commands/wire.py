"""The protocol's frames, for tests that need a client to misbehave or to come in hundreds.

Where it can, a test takes a request down from the real command, and sends that again."""

import os
import re
import select
import signal
import socket
import struct
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lab import PROJECT, TIMEOUT, until

HEADER = struct.Struct("=IHH")
SOURCE = (PROJECT / "src/protocol/message.h").read_text()
VERSION = int(re.search(r"PROTOCOL_VERSION (\d+)", SOURCE)[1])


def read_kinds():
    kinds, number = {}, -1
    for name, value in re.findall(r"^    MESSAGE_(\w+)(?: = (\w+))?,", SOURCE, re.MULTILINE):
        value = value.removeprefix("MESSAGE_")
        kinds[name] = number = kinds.get(value) or int(value or number + 1)
    return kinds


KINDS = read_kinds()


def text(value):
    """A string field, which may be absent."""
    if value is None:
        return b"\xff" * 4
    value = os.fsencode(value)
    return struct.pack("=I", len(value)) + value


def frame(kind, body=b""):
    return HEADER.pack(len(body), VERSION, KINDS[kind]) + body


def command_frame(name, padding=b""):
    """A command without arguments or options. The daemon ignores what follows it."""
    return frame("COMMAND", text(name) + text(None) * 2 + padding)


def filter_of(person, job):
    """The body of a request about one job."""
    return request_of(person, f"scontrol write batch_script {job} -")[HEADER.size :]


def with_text(request, old, new):
    """The same request, with another value in a string field."""
    assert text(old) in request
    body = request[HEADER.size :].replace(text(old), text(new))
    return HEADER.pack(len(body), *HEADER.unpack_from(request)[1:]) + body


def receive(connection):
    def exactly(size):
        data = bytearray()
        while len(data) < size:
            data += (more := connection.recv(size - len(data)))
            assert more, "the connection closed"
        return bytes(data)

    head = exactly(HEADER.size)
    return head + exactly(HEADER.unpack(head)[0])


def refusal(reply):
    """The words of an error, or None."""
    is_error = HEADER.unpack_from(reply)[2] == KINDS["ERROR"]
    return reply[HEADER.size + 8 :].decode() if is_error else None


def request_of(person, command):
    """The first request that a command sends."""
    path = person.lab.folder / "listener"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.settimeout(TIMEOUT)
        listener.bind(str(path))
        path.chmod(0o666)
        listener.listen()
        client = person.spawn(
            ["bash", "-c", command], {"FATIA_SOCKET": str(path)}, stderr=subprocess.DEVNULL
        )
        with listener.accept()[0] as connection:
            request = receive(connection)
    path.unlink()
    client.wait(TIMEOUT)
    return request


@contextmanager
def acting_as(uid):
    """With the group of the same number, as the users of with-users have."""
    user, group = os.geteuid(), os.getegid()
    os.setegid(group if uid == user else uid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(user)
        os.setegid(group)


class Clients(ExitStack):
    """Connections that stay open until this closes."""

    def __init__(self, lab):
        super().__init__()
        self.lab = lab

    def connect(self, uid, request=b"", path="fatia.sock", kind=socket.SOCK_STREAM):
        connection = self.enter_context(socket.socket(socket.AF_UNIX, kind))
        with acting_as(uid):
            connection.connect(str(self.lab.state / path))
        connection.settimeout(TIMEOUT)
        if request:
            connection.sendall(request)
        return connection

    def visit(self, uid, job):
        """As srun does, up to the monitor's greeting."""
        guest = self.connect(uid, path=f"spool/{job}.0/srun", kind=socket.SOCK_SEQPACKET)
        assert guest.recv(1 << 16)
        return guest


def ask(person, request):
    with Clients(person.lab) as clients:
        return receive(clients.connect(person.uid, request))


def answered(connections):
    poll = select.poll()
    for connection in connections:
        poll.register(connection, select.POLLIN)
    ready = {descriptor for descriptor, _ in poll.poll(0)}
    return [connection for connection in connections if connection.fileno() in ready]


@contextmanager
def paused(pid):
    """So that what is sent meanwhile arrives all at once."""
    os.kill(pid, signal.SIGSTOP)
    try:
        until(lambda: ") T " in Path(f"/proc/{pid}/stat").read_text())
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def lingering_socket(clients):
    """A socket whose last close waits an hour for bytes that nobody reads."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        sender = socket.create_connection(server.getsockname())
        clients.enter_context(server.accept()[0])
    sender.setblocking(False)
    while select.select([], [sender], [], 0)[1]:
        sender.send(bytes(1 << 20))
    sender.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3600))
    return sender
