"""Runs a command beside canary servers, and writes the names of those that it reached to a file.

unshare -rn python3 canaries.py FILE COMMAND...

The addresses exist only in that fresh network namespace, which has no way out."""

import fcntl
import json
import select
import socket
import struct
import subprocess
import sys
from pathlib import Path

IPV4, IPV6, PORT = "192.0.2.1", "2001:db8::1", 8080
SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP, IP_FREEBIND = 0x8914, 0x8916, 1, 15


def add_addresses():
    assert [name for _, name in socket.if_nameindex() if is_up(name)] == [], (
        "not in a fresh network namespace"
    )
    with socket.socket() as ipv4, socket.socket(socket.AF_INET6) as ipv6:
        fcntl.ioctl(ipv4, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        fcntl.ioctl(
            ipv4, SIOCSIFADDR, struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(IPV4))
        )
        fcntl.ioctl(ipv6, SIOCSIFADDR, struct.pack("16sIi", socket.inet_pton(socket.AF_INET6, IPV6), 128, 1))


def is_up(name):
    siocgifflags = 0x8913
    with socket.socket() as probe:
        return fcntl.ioctl(probe, siocgifflags, struct.pack("40s", name.encode()))[16] & IFF_UP


def canary(kind, address, port):
    server = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
    server.setsockopt(socket.SOL_IP, IP_FREEBIND, 1)  # a new IPv6 address takes a moment to settle
    server.bind((address, port))
    if kind == socket.SOCK_STREAM:
        server.listen()
    return server


def main():
    add_addresses()
    servers = {
        canary(socket.SOCK_STREAM, IPV4, PORT): "tcp4",
        canary(socket.SOCK_STREAM, IPV6, PORT): "tcp6",
        canary(socket.SOCK_STREAM, "127.0.0.1", PORT): "loopback",
        canary(socket.SOCK_DGRAM, IPV4, PORT): "udp4",
        canary(socket.SOCK_DGRAM, IPV6, PORT): "udp6",
        canary(socket.SOCK_DGRAM, "0.0.0.0", 53): "dns",
    }
    status = subprocess.run(sys.argv[2:], check=False).returncode
    reached = select.select(list(servers), [], [], 0)[0]
    Path(sys.argv[1]).write_text(json.dumps(sorted(servers[server] for server in reached)))
    return status


if __name__ == "__main__":
    sys.exit(main())
