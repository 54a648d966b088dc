"""What runs inside the sandbox: the `glovebox_data` module, and the far end of variables and tools."""

from __future__ import annotations

import base64
import builtins
import contextlib
import io
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from . import parquet, values

# A larger value goes to or from a tool in a file.
LARGEST_INLINE = 1 << 16


def read(path: str) -> Any:
    """Gives the value in a .frame file."""
    with open(path, "rb") as file:
        return values.load(file, sys.maxsize, parquet=True)


def write(path: str, value: object) -> None:
    """Writes a .frame file."""
    with open(path, "wb") as file:
        values.dump(value, file)


def consume(path: str) -> Any:
    try:
        return read(path)
    finally:
        os.unlink(path)


def show_parquet() -> None:
    vars(builtins)["display"](parquet.is_available())


def set_variables(path: str) -> None:
    vars(sys.modules["__main__"]).update(consume(path))


def get_variable(name: str, path: str, wants_parquet: bool) -> None:
    namespace = vars(sys.modules["__main__"])
    if name not in namespace:
        raise NameError(f"name {name!r} is not defined")
    with open(path, "wb") as file:
        values.dump(
            namespace[name], file, wants_parquet and "pandas" in sys.modules and parquet.is_available()
        )


class FinalAnswerException(BaseException):
    """Ends the step. The host has the answer already, so catching this does not lose it."""


class Tools:
    """Stand-ins for an agent's tools. Each passes its arguments to one host function."""

    def __init__(self, function: str, path: str) -> None:
        self.function, self.path, self.turn = function, path, threading.Lock()
        self.defined: dict[str, Callable[..., Any]] = {}

    def define(self, descriptions: dict[str, str]) -> None:
        namespace = vars(sys.modules["__main__"])
        for name, stand_in in self.defined.items():
            if namespace.get(name) is stand_in:
                del namespace[name]
        self.defined = {name: self.stand_in(name, text) for name, text in descriptions.items()}
        namespace.update(self.defined)

    def stand_in(self, name: str, description: str) -> Callable[..., Any]:
        def tool(*arguments: object, **keywords: object) -> Any:
            return self.call(name, [arguments, keywords])

        tool.__name__ = tool.__qualname__ = name
        tool.__doc__ = description
        return tool

    def call(self, name: str, arguments: object) -> Any:
        packed = io.BytesIO()
        values.dump(arguments, packed)
        with self.turn:
            try:
                reply = getattr(vars(builtins)["host"], self.function)(name, self.send(packed))
                if reply is False:
                    raise FinalAnswerException
                return (
                    read(self.path)
                    if reply is None
                    else values.load(io.BytesIO(base64.b64decode(reply)), sys.maxsize)
                )
            finally:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(self.path)

    def send(self, packed: io.BytesIO) -> str | None:
        if packed.tell() <= LARGEST_INLINE:
            return base64.b64encode(packed.getvalue()).decode()
        with open(self.path, "wb") as file:
            file.write(packed.getbuffer())
        return None


tools: dict[str, Tools] = {}


def define_tools(function: str, path: str, descriptions: dict[str, str]) -> None:
    tools.setdefault(path, Tools(function, path)).define(descriptions)
