"""Speaks to one sandbox of a test's server in plain HTTP, for what E2B's clients would never send."""

import base64
import json
import struct
import time

from serving import INTERPRETER_PORT, guest_headers

PLAIN, STREAM = {"Content-Type": "application/json"}, {"Content-Type": "application/connect+json"}
BYTES = {"Content-Type": "application/octet-stream"}
FILES, PROCESS = "/filesystem.Filesystem/", "/process.Process/"
FIND_WIRE = "import gc, time; wire = next(o for o in gc.get_objects() if type(o).__name__ == 'Wire')"


def envelope(message, flags=0):
    data = message if isinstance(message, bytes) else json.dumps(message).encode()
    return struct.pack(">BI", flags, len(data)) + data


def until(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


class Stream:
    """Iterating gives the messages that are left. The last envelope's goes to `ending`."""

    def __init__(self, connection):
        self.connection, self.response, self.ending = connection, connection.getresponse(), None
        assert self.response.status == 200, self.response.read()

    def __iter__(self):
        return self

    def __next__(self):
        flags, size = struct.unpack(">BI", self.response.read(5))
        message = json.loads(self.response.read(size).decode())
        if not flags:
            return message.get("event", message)
        assert (flags, self.response.read()) == (2, b"")
        self.ending = message
        self.close()
        raise StopIteration

    def close(self):
        self.response.close()
        self.connection.close()

    def error(self):
        list(self)
        return self.ending["error"]

    def outcome(self):
        """The standard output, and the end event."""
        events = list(self)
        assert self.ending == {}, self.ending
        return b"".join(base64.b64decode(e.get("data", {}).get("stdout", "")) for e in events), events[-1][
            "end"
        ]


class Box:
    def __init__(self, server):
        self.server, self.box = server, server.create()

    def request(self, method, path, body=None, headers=None):
        return self.server.guest(self.box, method, path, body, headers)

    def open(self, method, path, body=None, headers=None):
        return self.server.open(method, path, body, {**guest_headers(self.box), **(headers or {})})

    def call(self, path, /, **message):
        return self.request("POST", path, message, PLAIN)

    def stream(self, path, message, headers=None):
        return Stream(self.open("POST", path, envelope(message), {**STREAM, **(headers or {})}))

    def start(self, script, headers=None, **more):
        return self.stream(
            PROCESS + "Start", {"process": {"cmd": "sh", "args": ["-c", script]}, **more}, headers
        )

    def run(self, script):
        output, end = self.start(script).outcome()
        assert end["exitCode"] == 0, end
        return output

    def names(self):
        return [entry["name"] for entry in self.call(FILES + "ListDir").expect(200)["entries"]]

    def interpreter(self, method, path, body=None):
        return self.server.guest(self.box, method, path, body, port=INTERPRETER_PORT)

    def execute(self, code):
        reply = self.interpreter("POST", "/execute", {"code": code})
        assert reply.status == 200, reply.body
        return [json.loads(line) for line in reply.body.decode("ascii").splitlines()]
