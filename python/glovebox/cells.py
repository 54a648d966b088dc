"""The methods of a sandbox that concern cells, contexts and host functions."""

from __future__ import annotations

import contextlib
import math
import os
import posixpath
import re
from collections.abc import Mapping
from typing import Any, Callable, TypeVar, overload

from glovebox import functions
from glovebox.cells_context import ERROR, RESULT, STDERR, STDOUT, Connection, Request
from glovebox.cells_run import Cell
from glovebox.driver import Steps, awaitable, block, blocking
from glovebox.errors import InvalidArgumentException, NotFoundException, SandboxNotFoundException
from glovebox.library import NO_LIMIT, encode, string_array
from glovebox.link import Link
from glovebox.options import PathName, Time, seconds, words, wrong_type
from glovebox.results import Context, Execution, ExecutionError, OutputMessage, Result

F = TypeVar("F", bound=functions.Function)

DEFAULT, LABEL, HOME = "default", "context:", "/home/user"
PATIENCE = 300.0  # for a context that another process is using


def _limit(value: object, what: str) -> float:
    return 0 if value is None else seconds(value, what) or NO_LIMIT


def _output_limit(value: object) -> int:
    if value is not None and (not isinstance(value, int) or isinstance(value, bool) or value < 1):
        raise InvalidArgumentException(f"max_output must be a number of bytes above 0, not {value!r}")
    return min(value or 0, 2**64 - 1)


def _source(code: object, language: object) -> bytes:
    if not isinstance(code, str):
        raise wrong_type("code", "a str", code)
    if language not in (None, "python", "bash"):
        raise InvalidArgumentException(f"language must be 'python' or 'bash', not {language!r}")
    return (f"%%bash\n{code}" if language == "bash" else code).encode(errors="surrogatepass")


class Connections(dict[str, Connection]):
    def __init__(self) -> None:
        self.pid = os.getpid()

    def let_go(self) -> None:
        for connection in list(self.values()):
            connection.let_go_if_idle()


class Cells:
    _link: Link

    def __init__(self, link: Link) -> None:
        self._functions: dict[str, functions.Function] = {}
        self._connections = Connections()
        self._removed: set[str] = set()
        link.on_release.append(self._connections.let_go)

    def _connection(self, context: Context | str | None) -> Connection:
        sandbox = self._link.name
        if self._connections.pid != os.getpid():
            self._connections.clear()
            self._connections.pid = os.getpid()
        name = DEFAULT if context is None else context.id if isinstance(context, Context) else context
        if not isinstance(name, str):
            raise wrong_type("context", "a Context or its id", name)
        if name in self._removed:
            raise NotFoundException(f"the context {name} was removed")
        if name not in self._connections:
            folder = encode(context.cwd, "cwd") if isinstance(context, Context) else None
            self._connections.setdefault(name, Connection(sandbox, encode(name, "context"), folder))
        return self._connections[name]

    def _run_code(
        self,
        code: str,
        language: str | None = None,
        context: Context | str | None = None,
        on_stdout: Callable[[OutputMessage], Any] | None = None,
        on_stderr: Callable[[OutputMessage], Any] | None = None,
        on_result: Callable[[Result], Any] | None = None,
        on_error: Callable[[ExecutionError], Any] | None = None,
        envs: Mapping[str, str] | None = None,
        timeout: Time = None,
        request_timeout: float | None = None,
        *,
        cpu_time: Time = None,
        max_output: int | None = None,
    ) -> Steps[Execution]:
        """Runs a cell, as in a notebook. An exception in it is returned, and only a timeout is raised.

        The limits are by default the sandbox's own for a command, and a time of 0 is none."""
        source = _source(code, language or (context.language if isinstance(context, Context) else None))
        limits = _limit(timeout, "timeout"), _limit(cpu_time, "cpu_time"), _output_limit(max_output)
        request = Request(source, len(source), *limits)
        if envs is not None:
            if not isinstance(envs, Mapping):
                raise wrong_type("envs", "a mapping", envs)
            request.environment = string_array(words("envs", "KEY=VALUE", envs))
        if offered := self._functions.copy():
            request.functions = string_array(name.encode() for name in offered)
        callbacks = {STDOUT: on_stdout, STDERR: on_stderr, RESULT: on_result, ERROR: on_error}
        for callback in callbacks.values():
            if callback is not None and not callable(callback):
                raise wrong_type("a callback", "callable", callback)
        patience = PATIENCE if request_timeout is None else seconds(request_timeout, "request_timeout")
        return (
            yield from Cell(self._connection(context), offered, callbacks).run(request, patience or math.inf)
        )

    def _working_folder(self) -> Steps[str]:
        options = (yield from block(self._link.call_json, "sandbox_inspect"))["options"]
        folders = [word.partition("=")[2] for word in options if word.startswith("--cwd=")]
        return posixpath.join(HOME, folders[-1]) if folders else HOME

    def _start_context(self, context: Context | str) -> Steps[None]:
        execution = yield from self._run_code("", "python", context)
        if execution.error:
            cause = execution.error.value.partition("; the context's variables")[0]
            raise InvalidArgumentException(f"cannot start the context: {cause}")

    def _create_code_context(
        self, cwd: PathName | None = None, language: str | None = None, request_timeout: float | None = None
    ) -> Steps[Context]:
        """Starts another Python in the sandbox, with variables of its own."""
        _source("", language)
        folder = (
            posixpath.join(HOME, os.fsdecode(encode(cwd, "cwd")))
            if cwd
            else (yield from self._working_folder())
        )
        context = Context(f"{language or 'python'}-{os.urandom(8).hex()}", language or "python", folder)
        try:
            yield from self._start_context(context)
        except BaseException:
            self._connections.pop(context.id, None)
            raise
        return context

    def _list_code_contexts(self) -> Steps[list[Context]]:
        """The default one, and each other that has been made and not removed."""
        folders = {DEFAULT: ""}
        for command in (yield from block(self._link.call_json, "sandbox_commands")):
            if (command["label"] or "").startswith(LABEL) and command["state"] != "lingering":
                folders[command["label"][len(LABEL) :]] = "".join(command["arguments"][4:5])
        for name, connection in list(self._connections.items()):
            folders.setdefault(name, os.fsdecode(connection.folder or b""))
        usual = yield from self._working_folder()
        return [
            Context(name, "bash" if re.fullmatch("bash-[0-9a-f]{16}", name) else "python", folder or usual)
            for name, folder in folders.items()
        ]

    def _end_context(self, context: Context | str) -> Steps[Context]:
        name = context.id if isinstance(context, Context) else context
        found = next((each for each in (yield from self._list_code_contexts()) if each.id == name), None)
        if not found:
            raise NotFoundException(f"the sandbox {self._link.id} has no context {name!r}")
        try:
            yield from block(self._link.call, "context_end", name.encode())
        except NotFoundException as error:
            if isinstance(error, SandboxNotFoundException):
                raise
        with contextlib.suppress(KeyError):
            self._connections.pop(name).let_go_if_idle()
        return found

    def _restart_code_context(self, context: Context | str = DEFAULT) -> Steps[None]:
        """Drops its variables, and ends its processes and any cell that it is running."""
        yield from self._start_context((yield from self._end_context(context)))

    def _remove_code_context(self, context: Context | str) -> Steps[None]:
        """The same, for good. The default context starts again with its next cell."""
        ended = yield from self._end_context(context)
        self._removed |= {ended.id} - {DEFAULT}

    @overload
    def host_function(self, function: F, /, *, name: str | None = None) -> F: ...
    @overload
    def host_function(self, /, *, name: str | None = None) -> Callable[[F], F]: ...
    def host_function(self, function: Any = None, /, *, name: str | None = None) -> Any:
        """Lets later cells call a function, which runs in this process. It is also a decorator."""
        if function is None:
            return lambda decorated: self.host_function(decorated, name=name)
        self._functions[functions.name_for(function, name)] = function
        return function

    def remove_host_function(self, name: str) -> None:
        if self._functions.pop(name, None) is None:
            raise NotFoundException(f"no host function is called {name!r}")


class SyncCells(Cells):
    run_code = blocking(Cells._run_code)
    create_code_context = blocking(Cells._create_code_context)
    list_code_contexts = blocking(Cells._list_code_contexts)
    restart_code_context = blocking(Cells._restart_code_context)
    remove_code_context = blocking(Cells._remove_code_context)


class AsyncCells(Cells):
    run_code = awaitable(Cells._run_code)
    create_code_context = awaitable(Cells._create_code_context)
    list_code_contexts = awaitable(Cells._list_code_contexts)
    restart_code_context = awaitable(Cells._restart_code_context)
    remove_code_context = awaitable(Cells._remove_code_context)
