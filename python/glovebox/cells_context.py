"""One of the library's contexts, and how long this process holds it."""

from __future__ import annotations

import contextvars
import ctypes
import threading
import time
from ctypes import c_char_p, c_double, c_size_t, c_uint64, c_void_p

from glovebox.driver import Lock, Steps, Wait, block
from glovebox.errors import InvalidArgumentException, ServiceBusyException
from glovebox.library import Handle, call, lib

NOTHING, STDOUT, STDERR, RESULT, CALL, ERROR, ENDED = range(7)

# Holding a context makes the next cell quicker, but keeps the sandbox awake and other processes out. They try
# again every RETRY seconds, so a long hold ends with a gap in which one of them can get in.
LINGER, LONGEST_HOLD, GAP, RETRY = 0.05, 1.0, 0.01, 0.004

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
        self._held_since: float | None = None
        self._last_used = 0.0
        self._watched = False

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
            if not self._watched:
                self.let_go()
        finally:
            self._lock.release()

    def start(self, request: Request, patience: float) -> Steps[None]:
        if self._held_since and time.monotonic() - self._held_since > LONGEST_HOLD:
            self.let_go()
            yield Wait(timeout=GAP)
        deadline = time.monotonic() + patience
        while True:
            try:
                if self._held_since:
                    call("context_run", self, ctypes.byref(request))
                else:
                    yield from block(call, "context_run", self, ctypes.byref(request))
                    self._hold()
                return
            except ServiceBusyException:
                self.let_go()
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
        self._held_since = None
        lib().glovebox_context_release(self)

    def let_go_if_idle(self) -> None:
        """This one needs no turn."""
        if self.usable and self._lock.try_acquire():
            with self._lock:
                self.let_go()

    def _hold(self) -> None:
        self._held_since = time.monotonic()
        if self._watched:
            return
        try:
            threading.Thread(target=self._watch, name="glovebox", daemon=True).start()
            self._watched = True
        except RuntimeError:  # as when Python is exiting; then each turn ends by letting go
            pass

    def _watch(self) -> None:
        while True:
            time.sleep(LINGER)
            if time.monotonic() - self._last_used >= LINGER and self._lock.try_acquire():
                with self._lock:
                    self._watched = False
                    return self.let_go()
