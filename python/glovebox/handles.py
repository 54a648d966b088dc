"""What a command gives back: its result, or a handle while it runs in the background."""

from __future__ import annotations

import signal
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from typing import Any, Callable, Optional

from glovebox.command import STDERR, STDOUT
from glovebox.data import in_memory
from glovebox.driver import Steps, awaitable, block, blocking, drive, drive_async
from glovebox.errors import NotFoundException, SandboxException, SandboxNotFoundException, TimeoutException
from glovebox.link import Link
from glovebox.options import seconds, whole_number, wrong_type
from glovebox.process import Process, Reader

TextHandler = Optional[Callable[[str], object]]
BytesHandler = Optional[Callable[[bytes], object]]
Piece = tuple[Optional[str], Optional[str], Optional[bytes]]  # one of standard output, error and a terminal's


@dataclass(eq=False)
class CommandResult:
    """`error` is what Glovebox has to say, such as which limit ended it."""

    stderr: str
    stdout: str
    exit_code: int
    error: str | None = None
    stdout_bytes: bytes = field(default=b"", repr=False)
    stderr_bytes: bytes = field(default=b"", repr=False)
    report: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def status(self) -> str:
        return str(self.report["status"])


class CommandExitException(SandboxException, CommandResult):
    """The command's exit status was not 0. It is the result too."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        CommandResult.__init__(self, *arguments, **keywords)

    def __str__(self) -> str:
        return f"the command exited with {self.exit_code}: {self.error or self.stderr[-2000:]}".rstrip(": \n")

    def __repr__(self) -> str:
        return f"CommandExitException({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.stderr, self.stdout, self.exit_code), vars(self)


class CommandTimeoutException(TimeoutException):
    """The command was killed at its time limit. `result` has what it wrote."""

    result: CommandResult


def conclude(link: Link, process: Process, check: bool) -> Steps[CommandResult]:
    if not process.outcome:
        yield from block(link.check_exists)
        process.check_attached()
        raise SandboxException("the command has not ended")
    status, report, message = process.outcome
    if report["status"] == "error" and status not in (126, 127):
        yield from block(link.check_exists)
        raise SandboxException(report["error"])
    stdout, stderr = bytes(process.output[STDOUT]), bytes(process.output[STDERR])
    texts = stderr.decode(errors="replace"), stdout.decode(errors="replace")
    result = CommandResult(*texts, status, message.strip() or None, stdout, stderr, report)
    if check and result.status in ("wall_limit", "cpu_limit"):
        raise _timed_out(result)
    if check and status:
        raise CommandExitException(**vars(result))
    return result


def _timed_out(result: CommandResult) -> CommandTimeoutException:
    exception = CommandTimeoutException(result.error)
    exception.result = result
    return exception


def input_bytes(data: object) -> memoryview:
    view = in_memory(data, "data")
    if view is None:
        raise wrong_type("data", "str or bytes", data)
    return view if view.readonly else memoryview(view.tobytes())


def send_signal(link: Link, command_id: int, number: int) -> Steps[bool]:
    try:
        yield from block(link.call, "sandbox_signal", command_id, whole_number(number, "a signal", 1, 31))
    except SandboxNotFoundException:
        raise
    except NotFoundException:
        return False
    return True


class BaseHandle:
    def __init__(self, link: Link, process: Process, listener: Reader | None) -> None:
        self._link, self._process, self._listener = link, process, listener
        self._reader = Reader()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} pid={self.pid} exit_code={self.exit_code}>"

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def stdout(self) -> str:
        """So far."""
        return self._process.output[STDOUT].decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self._process.output[STDERR].decode(errors="replace")

    @property
    def exit_code(self) -> int | None:
        """None while it runs."""
        return self._process.outcome[0] if self._process.outcome else None

    @property
    def error(self) -> str | None:
        return self._process.outcome[2].strip() or None if self._process.outcome else None

    def _resume(self) -> Steps[None]:
        if not self._process.outcome:
            self._link.check_open()
        yield from self._process.resume()

    def _wait(
        self,
        on_pty: BytesHandler = None,
        on_stdout: TextHandler = None,
        on_stderr: TextHandler = None,
        *,
        check: bool = True,
    ) -> Steps[CommandResult]:
        """Waits for the end. The callbacks get the output that this handle has not yet given. If the wait is
        interrupted, the command runs on."""
        process, listener = self._process, self._listener
        self._reader.listen(on_pty if process.pty else on_stdout, on_stderr)
        yield from self._resume()
        yield from self._reader.follow(process)
        if listener:
            yield from process.changes.until(lambda: not (listener and listener.following))
            if listener.failure:
                raise listener.failure
        return (yield from conclude(self._link, process, check))

    def _next_piece(self) -> Steps[Piece | None]:
        process, reader = self._process, self._reader
        while True:
            yield None
            yield from process.changes.until(lambda: reader.is_behind(process) or not process.attached)
            last = not process.attached
            output: Any = reader.take(process, STDOUT)
            if output:
                return (None, None, output) if process.pty else (output, None, None)
            if errors := reader.take(process, STDERR):
                return None, str(errors), None
            if last:
                process.check_attached()
                return None

    def _send_signal(self, number: int) -> Steps[bool]:
        """Signals its process group. False if it has ended."""
        return not self._process.outcome and (yield from send_signal(self._link, self._process.id, number))

    def _kill(self) -> Steps[bool]:
        """Kills it and all its descendants. False if it has ended."""
        return (yield from self._send_signal(signal.SIGKILL))

    def _send_stdin(self, data: str | bytes, request_timeout: float | None = None) -> Steps[None]:
        """Waits until there is room for all of it."""
        self._link.check_open()
        yield from self._process.send(input_bytes(data), seconds(request_timeout, "request_timeout"))

    def _close_stdin(self, request_timeout: float | None = None) -> Steps[None]:
        self._link.check_open()
        yield from self._process.send(None, seconds(request_timeout, "request_timeout"))

    def _disconnect(self) -> Steps[None]:
        """Stops taking its output. It runs on, and `commands.connect` takes it up again."""
        if self._listener and self._listener in self._process.listeners:
            self._process.listeners.remove(self._listener)
        yield from self._process.disconnect()


class CommandHandle(BaseHandle):
    """A command in the background. Iterating gives (stdout, stderr, pty), of which one is not None."""

    wait = blocking(BaseHandle._wait)
    kill = blocking(BaseHandle._kill)
    send_signal = blocking(BaseHandle._send_signal)
    send_stdin = blocking(BaseHandle._send_stdin)
    close_stdin = blocking(BaseHandle._close_stdin)
    disconnect = blocking(BaseHandle._disconnect)

    def __iter__(self) -> Iterator[Piece]:
        drive(self._resume())
        while piece := drive(self._next_piece()):
            yield piece


class AsyncCommandHandle(BaseHandle):
    """CommandHandle's twin."""

    wait = awaitable(BaseHandle._wait)
    kill = awaitable(BaseHandle._kill)
    send_signal = awaitable(BaseHandle._send_signal)
    send_stdin = awaitable(BaseHandle._send_stdin)
    close_stdin = awaitable(BaseHandle._close_stdin)
    disconnect = awaitable(BaseHandle._disconnect)

    async def __aiter__(self) -> AsyncIterator[Piece]:
        await drive_async(self._resume())
        while piece := await drive_async(self._next_piece()):
            yield piece
