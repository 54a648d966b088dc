"""Gathers one cell's events into an Execution, and passes them to the callbacks."""

from __future__ import annotations

import codecs
import io
import json
import math
import time
import warnings
from collections.abc import Mapping
from typing import Any, Callable, Optional

from glovebox import functions
from glovebox.cells_context import CALL, ENDED, ERROR, RESULT, STDERR, STDOUT, Connection, Request
from glovebox.driver import Call, Steps
from glovebox.errors import SandboxWarning
from glovebox.library import call, in_keywords
from glovebox.results import CellTimeoutException, Execution, ExecutionError, OutputMessage, Result

Callback = Optional[Callable[[Any], Any]]


def _finite_or_none(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


_decoder = json.JSONDecoder(parse_float=_finite_or_none)


def _parse(message: bytes) -> Any:
    """The library has checked that it is JSON, and its shape."""
    return _decoder.raw_decode(message.decode())[0]


class Stream:
    def __init__(self, callback: Callback, is_error: bool) -> None:
        self.callback, self.is_error = callback, is_error
        self.text = io.StringIO(newline="")
        self.unfinished = b""  # the start of a character

    def add(self, data: bytes, final: bool = False) -> Steps[None]:
        data = self.unfinished + data
        text, used = codecs.utf_8_decode(data, "replace", final)
        self.unfinished = data[used:]
        self.text.write(text)
        if text and self.callback:
            yield Call(self.callback, OutputMessage(text, time.time_ns(), self.is_error))


class Cell:
    def __init__(
        self,
        connection: Connection,
        host_functions: Mapping[str, functions.Function],
        callbacks: Mapping[int, Callback],
    ) -> None:
        self.connection, self.functions, self.callbacks = connection, host_functions, callbacks
        self.execution = Execution()
        self.streams: dict[int, Stream] = {}

    def run(self, request: Request, patience: float) -> Steps[Execution]:
        connection = self.connection
        with (yield from connection.take_turn()):
            try:
                deadline, ending = time.monotonic() + patience, None
                while not ending or ending["status"] == "busy":
                    yield from connection.start(request, deadline)
                    ending = yield from self._follow()
            except GeneratorExit:
                connection.let_go()
                raise
            except BaseException:
                yield from connection.stop()
                raise
            if ending["variables_lost"] or ending["status"] == "paused":
                connection.let_go()
            self._conclude(ending)
        for event, stream in self.streams.items():
            yield from stream.add(b"", final=True)
            (self.execution.logs.stdout if event == STDOUT else self.execution.logs.stderr).append(
                stream.text.getvalue()
            )
        for notice in self.execution.notices:
            warnings.warn(notice, SandboxWarning, stacklevel=5)
        if ending["status"] == "timeout":
            raise CellTimeoutException(ending["message"], self.execution)
        return self.execution

    def _follow(self) -> Steps[dict[str, Any]]:
        while True:
            event, data = self.connection.next()
            if event == ENDED:
                return {"variables_lost": True, **_parse(data)}
            if event:
                yield from self._take(event, data)
            yield None if event else self.connection.wait

    def _take(self, event: int, data: bytes) -> Steps[None]:
        callback = self.callbacks.get(event)
        if event in (STDOUT, STDERR):
            if event not in self.streams:
                self.streams[event] = Stream(callback, event == STDERR)
            yield from self.streams[event].add(data)
        elif event == CALL:
            answer = yield from functions.answer(self.functions, _parse(data))
            call("context_answer", self.connection, answer)
        elif event == RESULT:
            self.execution.results.append(result := Result(**_parse(data)))
            if callback:
                yield Call(callback, result)
        elif event == ERROR:
            self.execution.error = error = ExecutionError(**_parse(data))
            if error.name == "ContextLost":
                error.value = in_keywords(error.value)
            if callback:
                yield Call(callback, self.execution.error)

    def _conclude(self, ending: dict[str, Any]) -> None:
        execution, connection = self.execution, self.connection
        execution.status, execution.variables_lost = ending["status"], ending["variables_lost"]
        execution.execution_count = ending.get("execution_count") or None
        execution.notices = ending.get("notices", [])
        cause = ending.get("earlier_loss")
        if cause or (ending.get("fresh") and connection.has_variables):
            notice = f"the context {connection.name.decode()} started afresh, without its earlier variables"
            execution.notices.append(f"{notice}: {in_keywords(cause)}" if cause else notice)
        connection.has_variables = not execution.variables_lost
