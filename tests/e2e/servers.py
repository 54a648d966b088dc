"""The `internet` fixture: servers that record what reaches them, in the namespaces of namespaces.py.

done = internet.run(code, "--allow", "site.test")       # as glovebox.run, in `near`, with --dns set
done = internet.exec("curl", URL, options=[...])        # likewise; internet.start(code, ...) does not wait
internet.names["site.test"] = [PRIVATE]                 # unlisted names under .test lead to PUBLIC
internet.pages["/path"] = b"body"                       # or a function of the Page; on ports 80 and 443
internet.serve(9000, function_of_a_socket)              # raw TCP; port ECHO echoes, and PROXY takes CONNECT
internet.queries, internet.connections, internet.requests, internet.tunnels

HTTPS is valid for CERTIFIED under the CA in the file `internet.ca`, which the guest trusts. The servers are
threads of the test's own process. A script can import guests/reach.py."""

import contextlib
import hashlib
import select
import socket
import ssl
import struct
import subprocess
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from namespaces import PUBLIC

ECHO, PROXY = 7000, 3128
CERTIFIED = ["site.test", "*.site.test", "other.test", "index.test", "api.test"]
TRUST_VARIABLES = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT"]
TYPE_FAMILIES = {1: socket.AF_INET, 28: socket.AF_INET6}
NXDOMAIN = 3
REACH = Path(__file__).with_name("guests") / "reach.py"


def make_certificates(folder):
    """Writes ca.pem, and gives a server's TLS context that it vouches for."""

    def make(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)

    make("ca", "-addext", "keyUsage=keyCertSign")
    names = "subjectAltName=" + ",".join(f"DNS:{name}" for name in CERTIFIED)
    make(
        "server",
        "-CA",
        "ca.pem",
        "-CAkey",
        "ca.key",
        "-addext",
        names,
        "-addext",
        "basicConstraints=CA:FALSE",
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return context


def echo(peer):
    while data := peer.recv(1 << 16):
        peer.sendall(data)


def pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes


class Page(BaseHTTPRequestHandler):
    """One HTTP connection. `server` is the Internet, and `body` is the current request's."""

    protocol_version = "HTTP/1.1"

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = bytearray()
        while size := int(self.rfile.readline() or b"0", 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return bytes(body)

    def answer(self):
        self.body = self.read_body()
        self.server.requests.append(Request(self.command, self.path, self.headers, self.body))
        page = self.server.pages.get(self.path.partition("?")[0])
        if callable(page):
            page(self)
        else:
            self.reply(page or b"", 404 if page is None else 200)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def do_CONNECT(self):
        if self.headers["Proxy-Authorization"] != self.server.proxy_authorization:
            self.reply(b"", 407)
            return
        self.server.tunnels.append(self.path)
        name, _, port = self.path.rpartition(":")
        try:
            upstream = self.server.far.connect(self.server.addresses(name)[0], int(port))
        except (OSError, IndexError):
            self.reply(b"", 502)
            return
        self.close_connection = True
        with upstream:
            self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            threading.Thread(target=pump, args=(self.connection, upstream), daemon=True).start()
            pump(upstream, self.connection)

    def reply(self, body, status=200, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Internet:
    def __init__(self, glovebox, near, far, ca, tls):
        self.glovebox, self.near, self.far, self.tls = glovebox, near, far, tls
        self.ca = glovebox.guests / "ca.pem"
        self.ca.write_bytes(ca.read_bytes())
        self.names, self.pages = {}, {"/": b"hello\n"}
        self.requests, self.tunnels, self.asked, self.accepted = [], [], [], []
        self.proxy_authorization = None  # the header that PROXY insists on
        self.lock, self.listeners, self.watchers = threading.Lock(), {}, []
        for namespace in near, far:  # those in `near` are canaries on the broker's own addresses
            self.listen(namespace, 53, socket.SOCK_DGRAM, self.answer_query)
            self.serve(80, self.http, namespace)
            self.serve(443, self.https, namespace)
            self.serve(ECHO, echo, namespace)
        self.serve(PROXY, self.http)

    def options(self, dns=PUBLIC):
        return ["--dns", dns, *(f"--env={name}={self.ca}" for name in TRUST_VARIABLES)]

    def start(self, code, *options, args=(), dns=PUBLIC, **keywords):
        self.glovebox.write("reach.py", REACH.read_bytes())
        arguments = self.glovebox.run_arguments(
            code, "--in=reach.py", *self.options(dns), *options, args=args
        )
        return self.glovebox.start(*arguments, launcher=self.near.enter, **keywords)

    def run(self, code, *options, stdin=None, **keywords):
        return self.start(code, *options, **keywords).finish(stdin)

    def exec(self, *command, options=(), **keywords):
        options = [*self.options(), *options]
        return self.glovebox.exec(*command, options=options, launcher=self.near.enter, **keywords)

    @property
    def queries(self):
        """The set of names that any resolver was asked about."""
        self.take_arrivals()
        return set(self.asked)

    @property
    def connections(self):
        """The address and port that each connection was made to."""
        self.take_arrivals()
        return list(self.accepted)

    def take_arrivals(self, listeners=None):
        """Once this returns, all that the kernel had queued is on record."""
        with self.lock:
            for listener in listeners or self.listeners:
                with contextlib.suppress(OSError):
                    while True:
                        self.listeners[listener](listener)

    def listen(self, namespace, port, kind, take_one):
        listener = namespace.socket(socket.AF_INET6, kind)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("::", port))
        listener.setblocking(False)
        if kind == socket.SOCK_STREAM:
            listener.listen(1024)
        with self.lock:
            self.listeners[listener] = take_one
        poller = select.poll()
        poller.register(listener, select.POLLIN)

        def watch():
            with listener:
                while not poller.poll()[0][1] & select.POLLHUP:
                    self.take_arrivals([listener])

        self.watchers.append(threading.Thread(target=watch, daemon=True))
        self.watchers[-1].start()

    def serve(self, port, handler, namespace=None):
        """Calls `handler` with each connection to this port, in a thread, and then closes it."""

        def handle(peer):
            with peer, contextlib.suppress(OSError):
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                handler(peer)

        def accept(listener):
            peer, _ = listener.accept()
            self.accepted.append((peer.getsockname()[0].removeprefix("::ffff:"), port))
            threading.Thread(target=handle, args=[peer], daemon=True).start()

        self.listen(namespace or self.far, port, socket.SOCK_STREAM, accept)

    def http(self, peer):
        Page(peer, ("", 0), self)

    def https(self, peer):
        with self.tls.wrap_socket(peer, server_side=True) as secure:
            self.http(secure)

    def addresses(self, name):
        return self.names.get(name, [PUBLIC] if name.endswith(".test") else [])

    def answer_query(self, listener):
        query, sender = listener.recvfrom(4096)
        labels, end = [], 12
        while size := query[end]:
            labels.append(query[end + 1 : end + 1 + size].decode().lower())
            end += 1 + size
        name, kind = ".".join(labels), int.from_bytes(query[end + 1 : end + 3])
        self.asked.append(name)
        records = []
        for address in self.addresses(name):
            if (family := socket.AF_INET6 if ":" in address else socket.AF_INET) == TYPE_FAMILIES.get(kind):
                packed = socket.inet_pton(family, address)
                records.append(struct.pack("!HHHIH", 0xC00C, kind, 1, 0, len(packed)) + packed)
        flags = 0x8180 | (0 if self.addresses(name) else NXDOMAIN)
        header = query[:2] + struct.pack("!5H", flags, 1, len(records), 0, 0)
        listener.sendto(header + query[12 : end + 5] + b"".join(records), sender)

    def publish_wheel(self, path):
        """Lists it in the package index at /simple/."""
        wheel, name = Path(path).read_bytes(), Path(path).name
        link = f'<!DOCTYPE html><a href="/files/{name}#sha256={hashlib.sha256(wheel).hexdigest()}">{name}</a>'
        self.pages[f"/files/{name}"] = wheel
        self.pages[f"/simple/{name.partition('-')[0]}/"] = lambda page: page.reply(
            link.encode(), headers={"Content-Type": "text/html"}
        )

    def close(self):
        for listener in self.listeners:
            with contextlib.suppress(OSError):  # an unconnected socket gives ENOTCONN, but wakes its poller
                listener.shutdown(socket.SHUT_RDWR)
        for watcher in self.watchers:
            watcher.join()
