"""Starts `glovebox serve` on a free loopback port, and speaks plain HTTP to it.

server = serve("--memory", "256M")            # the `serve` fixture; `shared_server` lasts for a module
box = server.create(metadata={"a": "b"})      # the reply's JSON
server.call("POST", f"/sandboxes/{box['sandboxID']}/pause").status
server.guest(box, "GET", "/health")           # with the sandbox's headers and token
node_clients.run("script.mjs", env=server.client_environment)
server.stop(); server.start()                 # the same store, on a new port
"""

import http.client
import json
import signal
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import PYTHON, Glovebox

KEY = "e2b_" + "5eed" * 10
ENVD_PORT, INTERPRETER_PORT = 49983, 49999


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body.decode())

    def expect(self, status, *words):
        """Asserts the status, and words of the body. Gives the JSON, if there is any."""
        assert self.status == status, (self.status, self.body[:2000])
        for word in words:
            assert word in self.body.decode(), self.body[:2000]
        return self.json if self.headers["Content-Type"] == "application/json" else None


class Server:
    """`keywords` go to Glovebox.start. With `key=None` the server makes its own."""

    def __init__(self, glovebox, *options, key=KEY, **keywords):
        self.glovebox, self.options, self.given_key = glovebox, options, key
        self.keywords = {"time_cap": 600, "memory_cap": 8 << 30, **keywords}
        self.log_path = glovebox.scratch / f"server-{len(glovebox.started)}.log"
        self.start()

    def start(self, *more_options):
        platform = ["--platform", self.glovebox.platform] if self.glovebox.platform else []
        options = ["--listen", "127.0.0.1:0", "--python", PYTHON, "--max-sandboxes", "64", *platform]
        keywords = dict(self.keywords)
        env = {**({"GLOVEBOX_API_KEY": self.given_key} if self.given_key else {}), **keywords.pop("env", {})}
        with self.log_path.open("ab") as log:
            keywords.setdefault("stderr", log)
            self.running = self.glovebox.start(
                "serve", *options, *self.options, *more_options, env=env, lasting=True, **keywords
            )
        self.process = self.running.process
        lines = [self.process.stdout.readline().decode() for _ in range(3 if self.given_key else 4)]
        assert all(lines), self.log_path.read_text()
        printed = dict(line.removeprefix("export ").strip().split("=") for line in lines)
        self.url, self.key = printed["E2B_API_URL"], self.given_key or printed["E2B_API_KEY"]
        self.address = ("127.0.0.1", int(self.url.rpartition(":")[2]))
        self.client_environment = {**printed, "E2B_API_KEY": self.key, "E2B_DOMAIN": "localhost"}

    def stop(self, signal_number=signal.SIGTERM):
        """Gives the exit status."""
        self.process.send_signal(signal_number)
        return self.running.finish().status

    def close(self):
        if self.process.returncode is None:
            assert self.stop() == 0, self.log_path.read_text()[-4000:]

    @property
    def log(self):
        return [json.loads(line) for line in self.log_path.read_bytes().decode().split("\n")[:-1]]

    def open(self, method, path, body=None, headers=None):
        """Sends a request with just these headers, and gives its connection. A dict or list goes as JSON."""
        connection = http.client.HTTPConnection(*self.address, timeout=120)
        connection.request(
            method, path, json.dumps(body) if isinstance(body, dict | list) else body, headers or {}
        )
        return connection

    def request(self, method, path, body=None, headers=None):
        connection = self.open(method, path, body, headers)
        try:
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def call(self, method, path, body=None, headers=None):
        return self.request(method, path, body, {"X-API-Key": self.key, **(headers or {})})

    def create(self, **body):
        return self.call("POST", "/sandboxes", body).expect(201)

    def control(self, box, method, operation="", body=None):
        return self.call(method, f"/sandboxes/{box['sandboxID']}{operation}", body)

    def run(self, code, **body):
        return self.call("POST", "/v1/run", {"code": textwrap.dedent(code), **body})

    def shell(self, box, script):
        """The output of a script, run by the command line and so behind the server's back."""
        return (
            self.glovebox.cli("exec", "--sandbox", box["sandboxID"], "--", "/bin/sh", "-c", script)
            .ok()
            .strip()
        )

    def cell(self, box, code):
        """What a cell prints."""
        reply = self.guest(box, "POST", "/execute", {"code": code}, port=INTERPRETER_PORT)
        assert reply.status == 200, reply.body
        events = [json.loads(line) for line in reply.body.splitlines()]
        assert "error" not in [event["type"] for event in events], events
        return "".join(event["text"] for event in events if event["type"] == "stdout").strip()

    @property
    def metrics(self):
        lines = self.call("GET", "/metrics").body.decode().splitlines()
        return {name: float(value) for name, value in (line.split() for line in lines if line[0] != "#")}

    def guest(self, box, method, path, body=None, headers=None, port=ENVD_PORT):
        return self.request(method, path, body, {**guest_headers(box, port), **(headers or {})})


def guest_headers(box, port=ENVD_PORT):
    return {
        "E2b-Sandbox-Id": box["sandboxID"],
        "E2b-Sandbox-Port": str(port),
        "X-Access-Token": box["envdAccessToken"],
    }


@pytest.fixture
def serve(glovebox):
    """Starts a server with these options. Each must stop cleanly at the test's end."""
    servers = []

    def start(*options, **keywords):
        servers.append(Server(glovebox, *options, **keywords))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture(scope="module")
def shared_server(program, request):
    """One server for a module's tests, with the module's SERVER_OPTIONS if it has any."""
    with tempfile.TemporaryDirectory(prefix="glovebox-test-", dir="/tmp") as scratch:
        Path(scratch).chmod(0o755)
        driver = Glovebox(program, Path(scratch))
        try:
            server = Server(driver, *getattr(request.module, "SERVER_OPTIONS", ()))
            yield server
            server.close()
        finally:
            driver.close()
