"""Two network namespaces joined by a veth pair, with no route anywhere else.

Glovebox runs in `near`. `far` stands for the internet: its addresses look ordinary and are not the broker's
own. Every address below exists only in there. A socket stays in the namespace where it was made, so the
tests' own process can serve and dial in either."""

import os
import socket
import subprocess
import sys
import threading

OWN, PUBLIC, OTHER, PRIVATE = "44.0.0.1", "44.0.0.2", "44.0.0.3", "10.0.0.2"
OWN6, PUBLIC6, PRIVATE6 = "2a00:44::1", "2a00:44::2", "fd00::2"
NEAR_ADDRESSES = [f"{OWN}/24", "10.0.0.1/24", f"{OWN6}/64 nodad", "fd00::1/64 nodad"]
FAR_ADDRESSES = [
    f"{PUBLIC}/24",
    f"{OTHER}/24",
    f"{PRIVATE}/24",
    f"{PUBLIC6}/64 nodad",
    f"{PRIVATE6}/64 nodad",
]

HOLDER = """
import socket
parent = socket.socket(fileno=0)
parent.send(b"ready")
while request := parent.recv(2):
    with socket.socket(*request) as made:
        socket.send_fds(parent, [b"made"], [made.fileno()])
"""


class Unavailable(Exception):
    """The host does not let the tests make these namespaces."""


class Namespace:
    """It lasts as long as its holder process, which ends when the channel closes."""

    def __init__(self, unshare):
        self.lock = threading.Lock()
        self.channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.holder = subprocess.Popen([*unshare, sys.executable, "-Sc", HOLDER], stdin=theirs)
        if not self.channel.recv(8):
            self.close()
            raise Unavailable("needs network namespaces")
        assert os.readlink(f"/proc/{self.holder.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        user = ["--user", "--preserve-credentials"] if os.geteuid() != 0 else []
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--net", *user]

    def socket(self, family=socket.AF_INET, kind=socket.SOCK_STREAM):
        with self.lock:
            self.channel.send(bytes([family, kind]))
            made = socket.socket(fileno=socket.recv_fds(self.channel, 8, 1)[1][0])
        made.set_inheritable(False)
        return made

    def connect(self, address, port):
        client = self.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
        client.settimeout(30)
        try:
            client.connect((address, port))
        except OSError:
            client.close()
            raise
        return client

    def ip(self, *lines):
        environment = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}
        command = [*self.enter, "ip", "-batch", "-"]
        subprocess.run(command, input="\n".join(lines), text=True, env=environment, check=True)

    def configure(self, addresses):
        self.ip("link set lo up", *(f"address add {one} dev wire" for one in addresses), "link set wire up")

    def close(self):
        self.channel.close()
        self.holder.wait()


def make_namespaces():
    """Gives near and far."""
    near = Namespace(["unshare", "--net", *(["--map-root-user"] if os.geteuid() != 0 else [])])
    far = Namespace([*near.enter, "unshare", "--net"])
    try:
        near.ip(f"link add wire type veth peer name wire netns {far.holder.pid}")
    except subprocess.CalledProcessError:
        near.close()
        far.close()
        raise Unavailable("needs veth devices") from None
    near.configure(NEAR_ADDRESSES)
    far.configure(FAR_ADDRESSES)
    return near, far
