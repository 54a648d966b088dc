"""Calls to the functions that the caller has registered. They run outside the sandbox."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import Any

from .wire import CALL, Wire


class HostError(Exception):
    """A host function raised an exception, whose class is `name`."""

    def __init__(self, name: str, value: str) -> None:
        super().__init__(f"{name}: {value}")
        self.name, self.value = name, value


class Host:
    """The `host` of a cell: host.name(...) calls one."""

    Error = HostError

    def __init__(self, wire: Wire, namespace: dict[str, Any]) -> None:
        self._wire, self._namespace = wire, namespace
        self._functions: dict[str, Callable[..., Any]] = {}
        self._turn = threading.Lock()
        self._calls = 0
        self._open = False

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in self._functions:
            raise AttributeError(f"no host function is called {name!r}; there are {sorted(self._functions)}")
        return self._functions[name]

    def __dir__(self) -> list[str]:
        return sorted(self._functions)

    def _begin(self, names: list[str]) -> None:
        """Each is a variable too, until a cell takes the name for something else."""
        for name in self._functions.keys() - names:
            if self._namespace.get(name) is self._functions.pop(name):
                del self._namespace[name]
        for name in set(names) - self._functions.keys():
            self._namespace[name] = self._functions[name] = self._proxy(name)
        self._open = True

    def _end(self) -> None:
        """Waits for another thread's call, since the runner is about to read the same input."""
        self._open = False
        with self._turn:
            pass

    def _proxy(self, name: str) -> Callable[..., Any]:
        def call(*arguments: object, **keywords: object) -> Any:
            return self._call(name, arguments, keywords)

        call.__name__ = call.__qualname__ = name
        return call

    def _call(self, name: str, arguments: object, keywords: object) -> Any:
        if os.getpid() != self._wire.pid:
            raise RuntimeError(f"{name} is a host function, which a child process cannot call")
        with self._turn:
            if not self._open:
                raise RuntimeError(f"{name} is a host function, which can be called only while a cell runs")
            self._calls += 1
            try:
                self._wire.send(
                    CALL, {"call": self._calls, "name": name, "args": arguments, "kwargs": keywords}
                )
            except (TypeError, ValueError, RecursionError) as error:
                raise TypeError(f"the host function {name} takes only JSON values: {error}") from None
            answer = self._wire.receive_answer(self._calls)
        if "error" in answer:
            raise HostError(answer["error"]["name"], answer["error"]["value"])
        return answer["value"]
