"""A running command's input, output and outcome. One thread or task pumps it, and any other may use it."""

from __future__ import annotations

import codecs
import contextlib
import os
import threading
from typing import Any, Callable

from glovebox.command import DETACHED, ENDED, NOTHING, STARTED, STDERR, STDOUT, WRITABLE, Command
from glovebox.data import Source
from glovebox.driver import Call, Changes, Lock, Spawn, Steps, Wait, block
from glovebox.errors import (
    InvalidArgumentException,
    SandboxException,
    SandboxNotRunningException,
    TimeoutException,
)
from glovebox.library import call, lib
from glovebox.options import wrong_type

Handler = Callable[[Any], object]

LEAVING_SECONDS = 2  # bounded, as another thread may have attached again meanwhile


class Reader:
    """One listener's place in the output. A terminal's is bytes, and any other is text."""

    def __init__(self, on_stdout: Handler | None = None, on_stderr: Handler | None = None) -> None:
        self.listen(on_stdout, on_stderr)
        self.following = False
        self.failure: Exception | None = None
        self._read = {STDOUT: 0, STDERR: 0}
        self._decoders = {stream: codecs.getincrementaldecoder("utf-8")("replace") for stream in self._read}

    def listen(self, on_stdout: Handler | None, on_stderr: Handler | None) -> None:
        self.handlers = {STDOUT: on_stdout, STDERR: on_stderr}
        for handler in self.handlers.values():
            if handler is not None and not callable(handler):
                raise wrong_type("a callback", "a function", handler)

    def is_behind(self, process: Process) -> bool:
        return any(len(process.output[stream]) > count for stream, count in self._read.items())

    def take(self, process: Process, stream: int) -> str | bytes:
        with process.mutex:
            data = process.output[stream][self._read[stream] :]
            self._read[stream] += len(data)
            return bytes(data) if process.pty else self._decoders[stream].decode(data, bool(process.outcome))

    def deliver(self, process: Process) -> Steps[None]:
        for stream, handler in self.handlers.items():
            if (piece := self.take(process, stream)) and handler:
                yield Call(handler, piece)

    def follow(self, process: Process) -> Steps[None]:
        """Until the command ends or is detached."""
        while True:
            yield from process.changes.until(lambda: self.is_behind(process) or not process.attached)
            last = not process.attached
            yield from self.deliver(process)
            if last:
                return
            yield None


class Process:
    """It does not refer to its sandbox's Link, so that a pump never keeps a dropped sandbox alive."""

    def __init__(self, sandbox: bytes = b"", known: dict[int, Process] | None = None) -> None:
        self.sandbox, self._known = sandbox, {} if known is None else known
        self.command = Command()
        self.id = self.pid = 0
        self.pty = self.attached = self.input_closed = False
        self.output = {STDOUT: bytearray(), STDERR: bytearray()}
        self.outcome: tuple[int, dict[str, Any], str] | None = None
        self.failure: Exception | None = None
        self.listeners: list[Reader] = []
        self.changes = Changes()
        self.mutex = threading.RLock()  # never held across a wait
        self._attaching = Lock()
        self._unsent = memoryview(b"")
        self._calling = False
        self.leaving = False  # it has been detached, which the pump may not have heard yet
        self._host_pid = os.getpid()

    def pump(self, source: Source | None = None, reader: Reader | None = None) -> Steps[None]:
        """Until the command ends or is detached. Then, or if this is interrupted, it frees the command."""
        try:
            while (event := self._next()) not in (ENDED, DETACHED):
                if reader and event in (STDOUT, STDERR):
                    self._calling = True
                    self.changes.notify()
                    yield from reader.deliver(self)
                    self._calling = False
                if source and not self._unsent:
                    chunk = yield from source.next()
                    source = None if chunk is None else source
                    self.queue(chunk)
                    event = WRITABLE
                yield Wait(self.command.fd) if event == NOTHING else None
        except GeneratorExit:
            raise
        except BaseException as error:
            self.failure = error if isinstance(error, Exception) and not reader else None
            yield from block(self._free)
            raise
        finally:
            self._free()
        if reader:
            yield from reader.deliver(self)

    def _free(self) -> None:
        with self.mutex:
            self.command.free()
            self.attached = False
        self.changes.notify()

    def _next(self) -> int:
        with self.mutex:
            event, data = self.command.next()
            if data:
                self.output[event] += data
            elif event == STARTED:
                self.id = lib().glovebox_command_id(self.command)
                self.pid = lib().glovebox_command_pid(self.command)
                self._known[self.pid] = self
            elif event == WRITABLE:
                self._flush()
            elif event == ENDED:
                self.outcome = self.command.outcome()
                self.forget()
        if event != NOTHING:
            self.changes.notify()
        return event

    def forget(self) -> None:
        if self._known.get(self.pid) is self:
            self._known.pop(self.pid, None)

    def _flush(self) -> None:
        if self._unsent:
            self._unsent = self.command.write(self._unsent)
        if not self._unsent:
            self._unsent = memoryview(b"")
            if self.input_closed:
                self.command.close_input()
                self.input_closed = not self.pty  # a terminal has only been sent Ctrl-D

    def queue(self, data: memoryview | None) -> None:
        """None closes the input, after what is queued."""
        with self.mutex:
            if data is None:
                self.input_closed = True
            else:
                self._unsent = memoryview(b"".join((self._unsent, data))) if self._unsent else data
            if self.attached:
                self._flush()

    def send(self, data: memoryview | None, timeout: float | None) -> Steps[None]:
        yield from self.resume()
        if data is not None and self.input_closed:
            raise InvalidArgumentException("the command's input is closed; start it with stdin=True")
        self.queue(data)
        if not (yield from self.changes.until(self._has_sent, timeout)):
            raise TimeoutException("the command is not reading its input; the rest stays queued")
        if self._unsent and not self.attached:
            self.check_attached()

    def _has_sent(self) -> bool:
        # A callback of the pump's own cannot wait for the pump.
        return not self._unsent or not self.attached or self._calling

    def control(self, function: str, *arguments: object) -> None:
        with self.mutex:
            if self.attached:
                call(function, self.command, *arguments)

    def let_go(self) -> None:
        """The command runs on unattended."""
        self.forget()
        self.leaving = True
        with contextlib.suppress(SandboxException):  # it has just ended
            self.control("command_detach")

    def disconnect(self) -> Steps[None]:
        self.let_go()
        yield from self.changes.until(lambda: not self.attached)

    def check_attached(self) -> None:
        if self.failure:
            raise self.failure
        if not self.attached and not self.outcome:
            raise SandboxNotRunningException(
                f"command {self.pid} is out of reach: its sandbox was paused, or another client took it"
            )

    def start_pump(self, source: Source | None = None) -> Steps[None]:
        def quietly() -> Steps[None]:
            with contextlib.suppress(Exception):  # it is kept in `failure`
                yield from self.pump(source)

        self.attached = True
        yield Spawn(quietly())
        yield from self.changes.until(lambda: self.pid or not self.attached)

    def resume(self) -> Steps[None]:
        """Attaches if need be, which wakes the sandbox, and sets the listeners going."""
        if self._host_pid != os.getpid():
            raise SandboxException("this handle is the parent process's; use commands.connect")
        with (yield from self._attaching.acquire()):
            if self.leaving:
                yield from self.changes.until(lambda: not self.attached or self._calling, LEAVING_SECONDS)
                self.leaving = False
            if not self.attached and not self.outcome:
                command = Command()
                yield from block(call, "command_attach", self.sandbox, self.id, None, 1, command.out)
                self.command, self.failure, self._unsent = command, None, memoryview(b"")
                yield from self.start_pump()
            for listener in self.listeners:
                if not listener.following and not listener.failure:
                    listener.following = True
                    yield Spawn(self._serve(listener))

    def _serve(self, listener: Reader) -> Steps[None]:
        try:
            yield from listener.follow(self)
        except Exception as error:
            listener.failure = error
        finally:
            listener.following = False
            self.changes.notify()
