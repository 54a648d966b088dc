"""The runner's talk with the host.

In: lines of JSON on standard input. One is a cell, or the answer to a call:

    {"cell": ID, "sandbox": NAME, "code": TEXT, "env": {KEY: VALUE}, "functions": [NAME]}
    {"answer": NUMBER, "value": ANY}   or   {"answer": NUMBER, "error": {"name": TEXT, "value": TEXT}}

Out: frames on standard output, in order with what the cell prints. A frame is small enough to be written
atomically: MARK, the cell's ID of 16 characters, a letter, four hexadecimal digits of size, and that many
bytes. A message is JSON in ASCII, in any number of MORE frames and then one with its own letter. The cell can
forge all of it."""

from __future__ import annotations

import fcntl
import json
import os
import threading
from typing import Any

MARK = b"\0\xffglove\xfe"
PIECE = 4000
MORE, BEGIN, RESULT, CALL, ERROR, END = b"+", b"B", b"R", b"C", b"X", b"E"

# Within what the host accepts, which kills a runner that goes beyond.
MAX_BYTES, MAX_VALUES, MAX_DEPTH, MAX_DIGITS = 60_000_000, 500_000, 100, 60
GROUPS: Any = (list, tuple, type({}.values()))

# Above the numbers that a cell's own files get, and that it may close or replace.
FIRST_PRIVATE_FD = 900

# Held from the start, since a cell may replace what the json module has.
decode, to_text = json.JSONDecoder().raw_decode, json.JSONEncoder(allow_nan=False).encode


def move_aside(fd: int) -> int:
    return fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, FIRST_PRIVATE_FD)


def check_structure(message: object) -> None:
    level, values = [message], 0
    for _ in range(MAX_DEPTH):
        values += len(level)
        if values > MAX_VALUES:
            raise ValueError(f"it has more than {MAX_VALUES} values")
        if any(isinstance(value, int) and abs(value) >= 10**MAX_DIGITS for value in level):
            raise ValueError(f"it has a number of more than {MAX_DIGITS} digits")
        groups = (value.values() if isinstance(value, dict) else value for value in level)
        level = [value for group in groups if isinstance(group, GROUPS) for value in group]
        if not level:
            return
    raise ValueError(f"it is nested more than {MAX_DEPTH} deep")


def encode(message: object) -> bytes:
    """A lone surrogate is no text, and some parsers refuse it."""
    text = to_text(message)
    if "\\ud" in text:
        whole = json.dumps(message, ensure_ascii=False).encode(errors="replace")
        text = json.dumps(json.loads(whole))
    if len(text) > MAX_BYTES:
        raise ValueError(f"it takes more than {MAX_BYTES} bytes")
    if len(text) > MAX_DIGITS:
        check_structure(message)
    return text.encode()


class Wire:
    def __init__(self) -> None:
        self.input, self.output = move_aside(0), move_aside(1)
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        self.pid = os.getpid()
        self.cell = b""
        self.unread = bytearray()
        self.next_cell: dict[str, Any] | None = None
        self.unfinished = False
        self.sending = threading.RLock()

    def receive(self) -> dict[str, Any] | None:
        """None at the end of the input. A line that a client left unfinished is skipped."""
        searched = 0
        while True:
            end = self.unread.find(b"\n", searched)
            if end < 0:
                searched = len(self.unread)
                data = os.read(self.input, 1 << 16)
                if not data:
                    return None
                self.unread += data
                continue
            line, searched = self.unread[:end], 0
            del self.unread[: end + 1]
            if line:
                try:
                    return dict(decode(line.decode())[0])
                except ValueError:
                    continue

    def receive_cell(self) -> dict[str, Any] | None:
        while not self.next_cell:
            message = self.receive()
            if message is None:
                return None
            self.next_cell = message if "cell" in message else None
        cell, self.next_cell = self.next_cell, None
        return cell

    def receive_answer(self, number: int) -> dict[str, Any]:
        """A new cell means that the client who was asked has gone."""
        while not self.next_cell and (message := self.receive()) is not None:
            if message.get("answer") == number:
                return message
            self.next_cell = message if "cell" in message else None
        raise ConnectionError("the caller has gone, and its host functions with it")

    def send(self, kind: bytes, message: object) -> None:
        self.send_bytes(kind, encode(message))

    def send_bytes(self, kind: bytes, data: bytes) -> None:
        last = (len(data) - 1) // PIECE * PIECE
        with self.sending:
            # An interrupt may have cut the last message short, and an empty MORE frame takes that back.
            if self.unfinished:
                self.write(MORE, b"")
            self.unfinished = True
            for start in range(0, last, PIECE):
                self.write(MORE, data[start : start + PIECE])
            self.write(kind, data[last:])
            self.unfinished = False

    def write(self, kind: bytes, data: bytes) -> None:
        frame = b"%s%s%s%04x%s" % (MARK, self.cell, kind, len(data), data)
        try:
            os.write(self.output, frame)
        except BlockingIOError:
            os.set_blocking(self.output, True)
            os.write(self.output, frame)
