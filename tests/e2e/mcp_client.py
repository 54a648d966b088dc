"""`glovebox mcp`, driven line by line.

server = Server(glovebox, "--timeout", "5")
server.call("run_python", code="1").ok()             # the guest's text; also .notes, .images and .failed
number = server.start("run_command", command="sleep 9"); server.cancel(number)
server.finish()                                      # fails if a line is unread, or anything is left behind
"""

import base64
import io
import itertools
import json
import re

from harness import PYTHON

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
STATELESS = {VERSION_KEY: "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


class Result:
    def __init__(self, result):
        self.failed = result["isError"]
        texts = [block["text"] for block in result["content"] if block["type"] == "text"]
        self.notes = texts.pop() if texts and texts[-1].startswith("glovebox: ") else ""
        (self.text,) = texts or [""]
        images = (block for block in result["content"] if block["type"] == "image")
        self.images = [(each["mimeType"], base64.b64decode(each["data"], validate=True)) for each in images]
        self.handle = next(iter(re.findall(r'"sandbox": "([0-9a-f]{32})"', self.notes)), None)

    def ok(self):
        assert not self.failed, (self.text, self.notes)
        return self.text

    def refused(self, words):
        assert self.failed and words in self.notes, (self.text, self.notes)
        return self


class Server:
    def __init__(self, glovebox, *options, stateless=False, **keywords):
        self.glovebox = glovebox
        self.running = glovebox.start("mcp", "--python", PYTHON, "--timeout=100", *options, **keywords)
        self.input = io.BufferedWriter(self.running.process.stdin)
        self.output = io.BufferedReader(self.running.process.stdout)
        self.meta = {"_meta": STATELESS} if stateless else {}
        self.numbers = itertools.count(1)

    @property
    def sandboxes(self):
        return [folder.name for folder in self.glovebox.home.glob("sandboxes/*")]

    def write(self, line):
        self.input.write(line + b"\n")
        self.input.flush()

    def read(self):
        return json.loads(self.output.readline().decode())

    def send(self, method, **params):
        number = next(self.numbers)
        message = {"jsonrpc": "2.0", "id": number, "method": method, "params": self.meta | params}
        self.write(json.dumps(message).encode())
        return number

    def answer(self, number):
        answer = self.read()
        assert answer["id"] == number, answer
        return answer

    def ask(self, method, **params):
        return self.answer(self.send(method, **params))

    def start(self, tool, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def result(self, number):
        return Result(self.answer(number)["result"])

    def call(self, tool, **arguments):
        return self.result(self.start(tool, **arguments))

    def python(self, code, **arguments):
        return self.call("run_python", code=code, **arguments)

    def shell(self, command, **arguments):
        return self.call("run_command", command=command, **arguments)

    def cancel(self, number):
        message = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": number}}
        self.write(json.dumps(message).encode())

    def has_file(self, path):
        """It asks from outside, so it works while a tool runs."""
        names = [name for name in self.sandboxes if name.startswith("mcp-")]
        return any(self.glovebox.cli("cp", f"{name}:{path}", "-").status == 0 for name in names)

    def finish(self, status=0):
        self.input.close()
        assert self.output.read() == b""
        done = self.running.finish()
        assert (done.status, self.sandboxes) == (status, []), done.stderr
