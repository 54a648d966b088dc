"""A server on loopback with a store of its own, and a client that keeps its connection to it."""

import contextlib
import http.client
import json
import os
import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import runners
from runners import BenchmarkError

Box = dict[str, Any]


@dataclass
class Server:
    pid: int
    port: int
    key: str
    home: Path

    def own_memory(self) -> int:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def awake(self) -> int:
        """By the command line's count, which does not rest on the server's."""
        command = [str(runners.GLOVEBOX), "ls", "--json"]
        listed = subprocess.run(
            command, env={"GLOVEBOX_HOME": str(self.home)}, capture_output=True, check=True
        )
        return sum(item["state"] == "awake" for item in json.loads(listed.stdout))


@contextlib.contextmanager
def serving(*options: str) -> Iterator[Server]:
    key = secrets.token_hex(20)
    with tempfile.TemporaryDirectory(prefix="glovebox-bench-", dir="/var/tmp") as folder:
        home, log_path = Path(folder, "home"), Path(folder, "log")
        environment = {"PATH": "/usr/bin:/bin", "GLOVEBOX_HOME": str(home), "GLOVEBOX_API_KEY": key}
        command = [str(runners.GLOVEBOX), "serve", "--listen=127.0.0.1:0", *options]
        with (
            log_path.open("wb") as log,
            subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log) as process,
        ):
            try:
                if not (line := process.stdout and process.stdout.readline()):
                    raise BenchmarkError(f"the server did not start: {log_path.read_text()}")
                yield Server(process.pid, int(line.rpartition(b":")[2]), key, home)
            finally:
                process.terminate()
        if process.returncode:
            raise BenchmarkError(
                f"the server ended with {process.returncode}: {log_path.read_text()[-1000:]}"
            )


class Client:
    """Any reply but a success raises BenchmarkError."""

    def __init__(self, server: Server) -> None:
        self.key = server.key
        self.connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=300)

    def request(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> bytes:
        self.connection.request(method, path, body, headers)
        response = self.connection.getresponse()
        data = response.read()
        if response.status >= 300:
            raise BenchmarkError(f"{method} {path} gave {response.status}: {data[:300]!r}")
        return data

    def call(self, method: str, path: str, body: Box | None = None) -> Box:
        data = self.request(
            method, path, json.dumps(body).encode() if body else None, {"X-API-Key": self.key}
        )
        return dict(json.loads(data)) if data else {}

    def guest(self, box: Box, method: str, path: str, body: bytes | None = None, kind: str = "json") -> bytes:
        headers = {
            "E2b-Sandbox-Id": box["sandboxID"],
            "E2b-Sandbox-Port": "49999" if path == "/execute" else "49983",
            "X-Access-Token": box["envdAccessToken"],
            "Content-Type": f"application/{kind}",
        }
        return self.request(method, path, body, headers)

    def cell(self, box: Box, code: str) -> str:
        """What it printed, or the name of its error."""
        lines = self.guest(box, "POST", "/execute", json.dumps({"code": code}).encode()).splitlines()
        events = [json.loads(line) for line in lines]
        return "".join(
            event.get("name") or event["text"] for event in events if event["type"] in ("stdout", "error")
        ).strip()

    def command(self, box: Box, script: str) -> bytes:
        """The stream of its events."""
        message = json.dumps({"process": {"cmd": "/bin/bash", "args": ["-c", script]}}).encode()
        return self.guest(
            box, "POST", "/process.Process/Start", len(message).to_bytes(5, "big") + message, "connect+json"
        )
