"""A sandbox's `commands` and `pty`."""

from __future__ import annotations

import builtins
import os
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Union, overload

from glovebox.command import PROGRAM
from glovebox.data import Data, Source
from glovebox.driver import Steps, awaitable, block, blocking, drive, drive_async, returning
from glovebox.errors import InvalidArgumentException, NotFoundException
from glovebox.handles import (
    AsyncCommandHandle,
    BaseHandle,
    BytesHandler,
    CommandHandle,
    CommandResult,
    TextHandler,
    conclude,
    input_bytes,
    send_signal,
)
from glovebox.library import encode
from glovebox.link import Link
from glovebox.options import (
    CommandOptions,
    Options,
    PathName,
    Time,
    check_user,
    seconds,
    whole_number,
    wrong_type,
)
from glovebox.process import Process, Reader

if TYPE_CHECKING:
    from typing_extensions import Unpack

CommandLine = Union[str, Sequence[PathName]]
CONTEXT_LABEL = "context:"


class StartOptions(CommandOptions, total=False):
    envs: Mapping[str, str] | None
    cwd: PathName | None
    timeout: Time
    user: str | None
    request_timeout: float | None


class CommandRunOptions(StartOptions, total=False):
    on_stdout: TextHandler
    on_stderr: TextHandler
    stdin: bool | Data | None
    check: bool


@dataclass
class PtySize:
    rows: int
    cols: int


@dataclass
class ProcessInfo:
    pid: int
    tag: str | None
    cmd: str
    args: list[str]
    pty: bool


def _shell() -> str:
    """The guest's /bin is the host's."""
    return "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"


def _by_name(values: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    """E2B's further arguments of `run`, in its order."""
    names = ("envs", "cwd", "on_stdout", "on_stderr", "stdin", "timeout")
    if len(values) > len(names):
        raise TypeError(f"run() takes at most {len(names) + 2} positional arguments")
    return dict(**dict(zip(names, values)), **keywords)


def _measure(size: PtySize) -> tuple[int, int]:
    if not isinstance(size, PtySize):
        raise wrong_type("size", "a PtySize", size)
    return whole_number(size.rows, "rows", 1, 0xFFFF), whole_number(size.cols, "cols", 1, 0xFFFF)


class Starter:
    _handle: type[BaseHandle]

    def __init__(self, link: Link) -> None:
        self._link = link

    def _options(self, keywords: dict[str, Any]) -> Options:
        check_user(keywords.pop("user", None))
        keywords.pop("request_timeout", None)
        if keywords.get("timeout") == 0:
            keywords["timeout"] = None
        if "sandbox" in keywords:
            raise InvalidArgumentException("sandbox does not apply here")
        return Options("command", {**keywords, "sandbox": self._link.name})

    def _start(self, options: Options, words: Sequence[PathName]) -> Steps[Process]:
        process = Process(self._link.name, self._link.processes)
        arguments = [encode(word, "cmd") for word in words]
        yield from block(process.command.start, options, PROGRAM, arguments)
        process.attached = True
        return process

    def _listen(self, process: Process, listener: Reader) -> Steps[BaseHandle]:
        listens = any(listener.handlers.values())
        if listens:
            process.listeners.append(listener)
        yield from process.resume()
        return self._handle(self._link, process, listener if listens else None)

    def _running(self) -> Steps[list[dict[str, Any]]]:
        rows = yield from block(self._link.call_json, "sandbox_commands")
        return [row for row in rows if not (row["label"] or "").startswith(CONTEXT_LABEL)]

    def _find(self, pid: int) -> Steps[Process]:
        self._link.check_open()
        known = self._link.processes
        if process := known.get(whole_number(pid, "pid", 0, 2**31)):
            return process
        for row in reversed((yield from self._running())):
            if row["pid"] == pid:
                process = Process(self._link.name, known)
                process.id, process.pid, process.pty = row["id"], pid, row["pty"]
                return known.setdefault(pid, process)
        raise NotFoundException(f"no command with the pid {pid} runs in the sandbox {self._link.id}")

    def _kill(self, pid: int, request_timeout: float | None = None) -> Steps[bool]:
        """Kills a command and all its descendants. False if there is none."""
        whole_number(pid, "pid", 0, 2**31)
        for row in (yield from self._running()):
            if row["pid"] == pid and row["state"] != "ended":
                return (yield from send_signal(self._link, row["id"], signal.SIGKILL))
        return False

    def _send_stdin(self, pid: int, data: str | bytes, request_timeout: float | None = None) -> Steps[None]:
        """Waits until there is room for all of it."""
        process = yield from self._find(pid)
        yield from process.send(input_bytes(data), seconds(request_timeout, "request_timeout"))


class BaseCommands(Starter):
    def _run(self, cmd: CommandLine, background: bool | None, keywords: dict[str, Any]) -> Steps[Any]:
        reader = Reader(keywords.pop("on_stdout", None), keywords.pop("on_stderr", None))
        stdin, check = keywords.pop("stdin", None), keywords.pop("check", True)
        source = None
        if isinstance(stdin, os.PathLike):
            keywords["stdin"] = stdin
        elif stdin is not None and not isinstance(stdin, bool):
            source = Source(stdin, "stdin")
        options = self._options(keywords)
        if background:
            options.set("keep")
        words = cmd if isinstance(cmd, (builtins.list, tuple)) else [_shell(), "-l", "-c", cmd]
        process = yield from self._start(options, words)
        if not source and stdin is not True:
            process.queue(None)
        if background:
            yield from process.start_pump(source)
            return (yield from self._listen(process, reader))
        try:
            yield from process.pump(source, reader if any(reader.handlers.values()) else None)
        finally:
            process.forget()
        return (yield from conclude(self._link, process, check))

    def _list(self, request_timeout: float | None = None) -> Steps[builtins.list[ProcessInfo]]:
        """The commands and terminals that are running."""
        return [
            ProcessInfo(row["pid"], row["label"] or None, *_split(row["arguments"]), row["pty"])
            for row in (yield from self._running())
            if row["state"] != "ended"
        ]

    def _connect(
        self,
        pid: int,
        timeout: float | None = None,
        request_timeout: float | None = None,
        on_stdout: TextHandler = None,
        on_stderr: TextHandler = None,
    ) -> Steps[BaseHandle]:
        """Takes up a command that any process started in the background. It keeps its own time limit."""
        listener = Reader(on_stdout, on_stderr)
        return (yield from self._listen((yield from self._find(pid)), listener))

    def _close_stdin(self, pid: int, request_timeout: float | None = None) -> Steps[None]:
        process = yield from self._find(pid)
        yield from process.send(None, seconds(request_timeout, "request_timeout"))


def _split(arguments: list[str]) -> tuple[str, list[str]]:
    return "".join(arguments[:1]), arguments[1:]


class Commands(BaseCommands):
    _handle = CommandHandle

    @overload
    def run(
        self,
        cmd: CommandLine,
        background: Literal[False] | None = None,
        *more: Any,
        **options: Unpack[CommandRunOptions],
    ) -> CommandResult: ...
    @overload
    def run(
        self, cmd: CommandLine, background: Literal[True], *more: Any, **options: Unpack[CommandRunOptions]
    ) -> CommandHandle: ...
    def run(self, cmd: CommandLine, background: bool | None = None, *more: Any, **options: Any) -> Any:
        """Runs a line of shell, or a list of words with no shell. Unless `check` is false, it raises
        CommandExitException for a status other than 0, and TimeoutException at a time limit."""
        return drive(self._run(cmd, background, _by_name(more, options)))

    list = blocking(BaseCommands._list)
    connect = blocking(returning(CommandHandle, BaseCommands._connect))
    kill = blocking(BaseCommands._kill)
    send_stdin = blocking(BaseCommands._send_stdin)
    close_stdin = blocking(BaseCommands._close_stdin)


class AsyncCommands(BaseCommands):
    _handle = AsyncCommandHandle

    @overload
    async def run(
        self,
        cmd: CommandLine,
        background: Literal[False] | None = None,
        *more: Any,
        **options: Unpack[CommandRunOptions],
    ) -> CommandResult: ...
    @overload
    async def run(
        self, cmd: CommandLine, background: Literal[True], *more: Any, **options: Unpack[CommandRunOptions]
    ) -> AsyncCommandHandle: ...
    async def run(self, cmd: CommandLine, background: bool | None = None, *more: Any, **options: Any) -> Any:
        """As Commands.run. Cancelling it kills the command."""
        return await drive_async(self._run(cmd, background, _by_name(more, options)))

    list = awaitable(BaseCommands._list)
    connect = awaitable(returning(AsyncCommandHandle, BaseCommands._connect))
    kill = awaitable(BaseCommands._kill)
    send_stdin = awaitable(BaseCommands._send_stdin)
    close_stdin = awaitable(BaseCommands._close_stdin)


class BasePty(Starter):
    def _create(
        self, size: PtySize, on_data: BytesHandler = None, **options: Unpack[StartOptions]
    ) -> Steps[BaseHandle]:
        """Starts an interactive shell on a terminal."""
        listener = Reader(on_data)
        settings = self._options({"env": {"TERM": "xterm-256color"}, **options})
        settings.set("keep")
        settings.set("pty", b"%dx%d" % _measure(size))
        process = yield from self._start(settings, [_shell(), "-i", "-l"])
        process.pty = True
        yield from process.start_pump()
        return (yield from self._listen(process, listener))

    def _connect(
        self,
        pid: int,
        on_data: BytesHandler = None,
        timeout: float | None = None,
        request_timeout: float | None = None,
    ) -> Steps[BaseHandle]:
        listener = Reader(on_data)
        return (yield from self._listen((yield from self._find(pid)), listener))

    def _resize(self, pid: int, size: PtySize, request_timeout: float | None = None) -> Steps[None]:
        process = yield from self._find(pid)
        yield from process.resume()
        process.control("command_resize", *_measure(size))


class Pty(BasePty):
    _handle = CommandHandle
    create = blocking(returning(CommandHandle, BasePty._create))
    connect = blocking(returning(CommandHandle, BasePty._connect))
    resize = blocking(BasePty._resize)
    send_stdin = blocking(BasePty._send_stdin)
    kill = blocking(BasePty._kill)


class AsyncPty(BasePty):
    _handle = AsyncCommandHandle
    create = awaitable(returning(AsyncCommandHandle, BasePty._create))
    connect = awaitable(returning(AsyncCommandHandle, BasePty._connect))
    resize = awaitable(BasePty._resize)
    send_stdin = awaitable(BasePty._send_stdin)
    kill = awaitable(BasePty._kill)
