"""Runs each cell in one lasting __main__."""

from __future__ import annotations

import ast
import builtins
import contextlib
import linecache
import os
import sys
import traceback
import types
from typing import Any

from . import magics
from .figures import Figures
from .formats import formats_of, is_figure
from .host import Host
from .upkeep import Upkeep, flush_streams
from .wire import BEGIN, END, ERROR, RESULT, Wire, decode, encode

CO_COROUTINE = 0x80
REHEARSALS = 100
OWN_FOLDER = os.path.dirname(__file__)


def refuse_input(prompt: object = "") -> str:
    raise EOFError("a cell has no standard input; pass the value in the code, or write it to a file")


def is_ours(filename: str) -> bool:
    return os.path.dirname(filename) == OWN_FOLDER


def describe(error: BaseException) -> dict[str, str]:
    """The traceback starts at the cell's own first line, and has none of ours."""
    first = error.__traceback__
    while first and not first.tb_frame.f_code.co_filename.startswith("<cell "):
        first = first.tb_next
    summary = traceback.TracebackException(type(error), error, first)
    pending = [summary]
    for part in pending:
        part.stack[:] = [frame for frame in part.stack if not is_ours(frame.filename)]
        pending += filter(
            None, [part.__cause__, part.__context__, *(getattr(part, "exceptions", None) or [])]
        )
    return {"name": type(error).__name__, "value": str(summary), "traceback": "".join(summary.format())}


class Runner:
    def __init__(self) -> None:
        self.wire = Wire()
        self.module = types.ModuleType("__main__")
        self.namespace = vars(self.module)
        self.host = Host(self.wire, self.namespace)
        self.figures = Figures(self.display)
        self.upkeep = Upkeep(self.wire.output, self.interrupt)
        self.count = self.sources = self.interrupts = 0
        self.loop: Any = None

        sys.modules["__main__"], sys.argv = self.module, [""]
        magic = magics.Magics(self.namespace, self.evaluate)
        vars(builtins).update(
            {"display": self.display, "host": self.host, "input": refuse_input, magics.ENTRY: magic}
        )

    def interrupt(self, _number: int, frame: types.FrameType | None) -> None:
        """Only a cell is interrupted, and never the work before and after it."""
        while frame and frame.f_code is not Runner.attempt.__code__:
            frame = frame.f_back
        if frame:
            self.interrupts += 1
            raise KeyboardInterrupt

    def display(self, *values: object, main: bool = False) -> None:
        """Makes each value one of the cell's results."""
        for value in values:
            formats = formats_of(value)
            formats["is_main_result"] = main
            try:
                self.wire.send(RESULT, formats)
            except ValueError as error:
                raise ValueError(f"the result cannot be shown: {error}") from None
            if is_figure(value):
                self.figures.forget(value)

    def wait_for(self, coroutine: Any) -> object:
        """The loop runs only meanwhile, so another cell may call asyncio.run."""
        import asyncio

        if self.loop is None or self.loop.is_closed():
            self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)
        task = self.loop.create_task(coroutine)
        try:
            return self.loop.run_until_complete(task)
        finally:
            if task.cancel():
                with contextlib.suppress(asyncio.CancelledError):
                    self.loop.run_until_complete(task)

    def evaluate(self, code: str) -> object:
        """Gives the value of a last line that is an expression, unless a semicolon ends it."""
        self.sources += 1
        filename = (
            f"<cell {self.count}>" if self.sources == 1 else f"<cell {self.count}, part {self.sources}>"
        )
        code = code.removeprefix("\ufeff").replace("\r\n", "\n")
        lines = [f"{line}\n" for line in code.split("\n")]
        linecache.cache[filename] = (len(code), None, lines, filename)
        body = magics.parse(code, filename).body

        parts: list[tuple[Any, str]] = []
        if body and isinstance(last := body[-1], ast.Expr):
            rest = lines[(last.end_lineno or 1) - 1].encode(errors="replace")[last.end_col_offset :]
            if not rest.lstrip().startswith(b";"):
                body, parts = body[:-1], [(ast.Expression(last.value), "eval")]
        if body:
            parts.insert(0, (ast.Module(body, []), "exec"))
        flags, value = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, None
        for program in [compile(tree, filename, mode, flags, dont_inherit=True) for tree, mode in parts]:
            value = eval(program, self.namespace)
            if program.co_flags & CO_COROUTINE:
                value = self.wait_for(value)
        return value

    def attempt(self, code: str) -> None:
        self.wire.send_bytes(BEGIN, b'{"execution_count":%d}' % self.count)
        value = self.evaluate(code)
        self.end_if_forked(0)
        if is_figure(value):
            self.figures.forget(value)
        self.figures.flush()
        if value is not None:
            self.namespace["_"] = value
            self.display(value, main=True)

    def end_if_forked(self, status: int) -> None:
        if os.getpid() != self.wire.pid:
            flush_streams()
            os._exit(status)

    def fail(self, error: BaseException) -> None:
        code = error.code if isinstance(error, SystemExit) else 1
        self.end_if_forked(code if isinstance(code, int) else int(code is not None))
        with contextlib.suppress(Exception):
            self.figures.flush()
        try:
            self.wire.send(ERROR, describe(error))
        except Exception:
            self.wire.send(ERROR, {"name": type(error).__name__, "value": "<unprintable>", "traceback": ""})

    def run(self, cell: dict[str, Any]) -> None:
        self.count += bool(cell["code"])
        self.sources = self.interrupts = 0
        self.wire.cell = cell["cell"].encode()
        self.upkeep.before_cell(cell["sandbox"])
        before = {key: os.environ.get(key) for key in cell.get("env", {})}
        self.host._begin(cell.get("functions", []))
        try:
            for key in before:
                os.environ[key] = cell["env"][key]
            self.attempt(cell["code"])
        except BaseException as error:
            self.fail(error)
        self.host._end()
        for key, value in before.items():
            os.environ.pop(key, None)
            os.environ.update({} if value is None else {key: value})
        self.upkeep.after_cell()
        self.wire.send_bytes(END, b'{"interrupts":%d}' % self.interrupts)


def rehearse() -> None:
    """For a template. Code's first few runs write to it and to caches, and after a restore each page that is
    written has to be copied."""
    for _ in range(REHEARSALS):
        body = magics.parse(decode('{"code": "1 + 1"}')[0]["code"], "").body
        compile(ast.Module(body, []), "", "exec")
        encode(formats_of(2))
        is_figure(None)
        flush_streams()


def main() -> None:
    runner = Runner()
    try:
        while cell := runner.wire.receive_cell():
            runner.run(cell)
    except OSError as error:
        with contextlib.suppress(OSError):
            os.write(2, f"a cell closed the descriptors that the runner needs: {error}\n".encode())
    finally:
        # A cell's threads would keep a runner alive that serves nobody.
        os._exit(1)
