"""One of the library's contexts, and whose turn it is."""

from __future__ import annotations

import contextvars
import ctypes
import time
import weakref
from ctypes import c_char_p, c_double, c_size_t, c_uint64, c_void_p
from typing import Callable

from glovebox.driver import Lock, Steps, Wait, block
from glovebox.errors import InvalidArgumentException, ServiceBusyException
from glovebox.library import Handle, call, lib

NOTHING, STDOUT, STDERR, RESULT, CALL, ERROR, ENDED = range(7)

# Other processes try a busy context again every RETRY seconds, so a long streak of cells leaves them a gap.
LONGEST_STREAK, GAP, RETRY = 1.0, 0.01, 0.004

# Staying connected makes the next cell quicker, and takes descriptors. The latest used are last.
MOST_CONNECTED = 32
_connected: dict[int, Callable[[], Connection | None]] = {}

# The turns that the present thread or task is inside, as in a callback or a host function.
_turns: contextvars.ContextVar[tuple[object, ...]] = contextvars.ContextVar("glovebox_turns", default=())


class Request(ctypes.Structure):
    _fields_ = (
        ("code", c_char_p), ("size", c_size_t), ("timeout", c_double), ("cpu_time", c_double),
        ("max_output", c_uint64), ("environment", ctypes.POINTER(c_char_p)),
        ("functions", ctypes.POINTER(c_char_p)),
    )  # fmt: skip


class Connection(Handle):
    """`with (yield from connection.take_turn()):` comes before all else."""

    def __init__(self, sandbox: bytes, name: bytes, folder: bytes | None) -> None:
        super().__init__("context")
        call("context_open", sandbox, name, folder, self.out)
        self.name, self.folder = name, folder
        self.has_variables = False  # as far as the caller has been told
        self.wait = Wait(lib().glovebox_context_fd(self))
        self._data, self._size = c_void_p(), c_size_t()
        self._lock = Lock()
        self._turn: object = None
        self._streak_began = self._last_used = 0.0

    def take_turn(self) -> Steps[Connection]:
        if self._turn in _turns.get():
            raise InvalidArgumentException(
                "a callback or a host function cannot use the context of the cell that called it; use another"
            )
        yield from self._lock.acquire()
        return self

    def __enter__(self) -> None:
        self._turn = object()
        _turns.set((*_turns.get(), self._turn))

    def __exit__(self, *exception: object) -> None:
        try:
            _turns.set(tuple(turn for turn in _turns.get() if turn is not self._turn))
            self._turn, self._last_used = None, time.monotonic()
        finally:
            self._lock.release()

    def start(self, request: Request, deadline: float) -> Steps[None]:
        now = time.monotonic()
        if now - self._last_used > GAP:
            self._streak_began = now
        elif now - self._streak_began > LONGEST_STREAK:
            self._streak_began = now
            yield Wait(timeout=GAP)
        while True:
            try:
                if lib().glovebox_context_is_ready(self):
                    call("context_run", self, ctypes.byref(request))
                else:
                    yield from block(call, "context_run", self, ctypes.byref(request))
                return self._note_connected()
            except ServiceBusyException:
                if time.monotonic() >= deadline:
                    raise
            yield Wait(timeout=RETRY)

    def next(self) -> tuple[int, bytes]:
        event = lib().glovebox_context_next(self, 0, ctypes.byref(self._data), ctypes.byref(self._size))
        return event, ctypes.string_at(self._data, self._size.value) if event else b""

    def stop(self) -> Steps[None]:
        """Interrupts the cell, if one runs, and waits for its end. A second interruption abandons it."""
        try:
            lib().glovebox_context_interrupt(self)
            while (event := self.next()[0]) != ENDED:
                yield None if event else self.wait
        finally:
            self.let_go()

    def let_go(self) -> None:
        lib().glovebox_context_release(self)

    def let_go_if_idle(self) -> None:
        """This one needs no turn."""
        if self.usable and self._lock.try_acquire():
            with self._lock:
                self.let_go()

    def _note_connected(self) -> None:
        _connected.pop(id(self), None)
        _connected[id(self)] = weakref.ref(self)
        if len(_connected) > MOST_CONNECTED:
            for key in list(_connected)[:-MOST_CONNECTED]:
                if oldest := _connected.pop(key, lambda: None)():
                    oldest.let_go_if_idle()
