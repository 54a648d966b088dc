"""Ways for a guest to try the network. Each test's script imports these."""

import errno
import socket
import struct

ECHO = 7000


def outcome(action, *arguments):
    """The name of the error, or ok."""
    try:
        action(*arguments)
    except socket.gaierror:
        return "gaierror"
    except OSError as error:
        return errno.errorcode.get(error.errno, type(error).__name__)
    return "ok"


def dial(host, port=ECHO):
    return socket.create_connection((host, port))


def read_all(client):
    """Up to an end or a reset."""
    received = bytearray()
    outcome(lambda: [received.extend(data) for data in iter(lambda: client.recv(1 << 16), b"")])
    return bytes(received)


def exchange(host, port=ECHO, data=b"ping"):
    """Sends, half-closes, and gives all that comes back."""
    with dial(host, port) as client:
        outcome(client.sendall, data)
        outcome(client.shutdown, socket.SHUT_WR)
        return read_all(client)


def attempt(host, port=ECHO):
    return outcome(exchange, host, port)


def question(name, kind=1):
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
    return struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + labels + struct.pack("!BHH", 0, kind, 1)
