"""Puts right, between cells, what would otherwise spoil every later one."""

from __future__ import annotations

import contextlib
import importlib
import io
import os
import select
import sys
from typing import Any

from .wire import move_aside

# The signal module wraps this one in enums, which cost tens of microseconds and dozens of pages.
signal = importlib.import_module("_signal")

STREAMS = {1: "stdout", 2: "stderr"}


def flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except Exception:
            continue


def reseed() -> None:
    for name in ("random", "numpy.random"):
        if name in sys.modules:
            sys.modules[name].seed()
    if "_ssl" in sys.modules:
        sys.modules["_ssl"].RAND_add(os.urandom(48), 48.0)


def is_closed(stream: Any) -> bool:
    try:
        return bool(getattr(stream, "closed", False))
    except Exception:  # as when it is detached
        return True


class Upkeep:
    def __init__(self, output: int, on_interrupt: Any) -> None:
        self.originals = {1: output, 2: move_aside(2)}
        self.streams = select.poll()
        for fd in STREAMS:
            self.streams.register(fd, 0)
        self.on_interrupt = on_interrupt
        self.sandbox = ""
        signal.signal(signal.SIGINT, on_interrupt)

    def before_cell(self, sandbox: str) -> None:
        """Under a new name this is a fork, which is not to draw its parent's numbers."""
        if self.sandbox not in ("", sandbox):
            with contextlib.suppress(Exception):
                reseed()
        self.sandbox = sandbox

    def after_cell(self) -> None:
        """A stream that a cell has redirected stays so. One that it has closed comes back."""
        flush_streams()
        if signal.getsignal(signal.SIGINT) is not self.on_interrupt:
            signal.signal(signal.SIGINT, self.on_interrupt)
        for fd, events in self.streams.poll(0):
            if events & select.POLLNVAL:
                os.dup2(self.originals[fd], fd)
        for fd, name in STREAMS.items():
            if is_closed(getattr(sys, name, None)):
                file = io.FileIO(fd, "w", closefd=False)
                setattr(sys, name, io.TextIOWrapper(file, "utf-8", "backslashreplace", write_through=True))
