"""What a cell gives back. The names and shapes are those of E2B's Code Interpreter."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from glovebox.errors import TimeoutException

FORMATS = ("text", "html", "markdown", "svg", "png", "jpeg", "pdf", "latex", "json", "javascript")


class Record:  # noqa: PLW1641 (it is mutable)
    """Compares and prints by its attributes. Importing dataclasses takes longer than starting a sandbox."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in vars(self).items())})"


class Context(Record):
    """A Python with variables of its own. `cwd` is the folder in which it started."""

    def __init__(self, context_id: str, language: str, cwd: str) -> None:
        self.id, self.language, self.cwd = context_id, language, cwd


class OutputMessage(Record):
    """A piece of output, which need not be a whole line. `timestamp` is in nanoseconds since 1970."""

    def __init__(self, line: str, timestamp: int, error: bool = False) -> None:
        self.line, self.timestamp, self.error = line, timestamp, error

    def __str__(self) -> str:
        return self.line


class Logs(Record):
    def __init__(self, stdout: list[str] | None = None, stderr: list[str] | None = None) -> None:
        self.stdout, self.stderr = stdout or [], stderr or []

    def to_json(self) -> str:
        return json.dumps(vars(self))


class ExecutionError(Record):
    """An exception in a cell, or else the loss of its context. It is data, and is never raised."""

    def __init__(self, name: str, value: str, traceback: str) -> None:
        self.name, self.value, self.traceback = name, value, traceback

    def to_json(self) -> str:
        return json.dumps(vars(self))


class Result(Record):
    """A value or a figure, in each format that it has. `png`, `jpeg` and `pdf` are in base64.

    It has no _repr_html_ or the like, so that a notebook on the host never runs a guest's scripts."""

    text: str | None = None
    html: str | None = None
    markdown: str | None = None
    svg: str | None = None
    png: str | None = None
    jpeg: str | None = None
    pdf: str | None = None
    latex: str | None = None
    json: Any = None
    javascript: str | None = None
    extra: dict[str, Any] | None = None  # other media types
    data = chart = None  # E2B's own extractions

    def __init__(
        self, is_main_result: bool = False, extra: dict[str, Any] | None = None, **formats: Any
    ) -> None:
        self.is_main_result, self.extra = is_main_result, extra
        for name in FORMATS:
            setattr(self, name, formats.get(name))

    def formats(self) -> Iterable[str]:
        return [*(name for name in FORMATS if getattr(self, name) is not None), *(self.extra or ())]

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name) if name in FORMATS else (self.extra or {})[name]

    def __repr__(self) -> str:
        return f"Result({self.text or 'Formats: ' + ', '.join(self.formats())})"


class Execution(Record):
    def __init__(
        self,
        results: list[Result] | None = None,
        logs: Logs | None = None,
        error: ExecutionError | None = None,
        execution_count: int | None = None,
    ) -> None:
        self.results, self.logs = results or [], logs or Logs()
        self.error, self.execution_count = error, execution_count
        self.status = "error" if error else "ok"
        self.variables_lost = False  # by this cell
        self.notices: list[str] = []  # what was lost before it

    @property
    def text(self) -> str | None:
        """Of the cell's last expression."""
        return next((result.text for result in self.results if result.is_main_result), None)

    def to_json(self) -> str:
        """As in E2B, the logs and the error are themselves JSON text."""
        results = [{name: result[name] for name in result.formats()} for result in self.results]
        error = self.error.to_json() if self.error else None
        return json.dumps({"results": results, "logs": self.logs.to_json(), "error": error})


class CellTimeoutException(TimeoutException):
    """`execution` has the output so far, and says whether the variables were lost."""

    def __init__(self, message: str, execution: Execution | None = None) -> None:
        super().__init__(message)
        self.execution = execution or Execution()
