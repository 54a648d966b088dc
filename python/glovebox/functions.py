"""Host functions: the caller's own, which a cell calls with JSON values."""

from __future__ import annotations

import contextvars
import functools
import json
import keyword
from collections.abc import Awaitable, Mapping
from typing import Any, Callable

from glovebox.driver import Step, Steps
from glovebox.errors import InvalidArgumentException

Function = Callable[..., Any]
MAX_ANSWER_BYTES = 60_000_000


def name_for(function: object, name: object) -> str:
    if not callable(function):
        raise InvalidArgumentException(f"a host function must be callable, unlike {type(function).__name__}")
    name = getattr(function, "__name__", "") if name is None else name
    if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
        raise InvalidArgumentException(
            f"{name!r} is not a Python name; give the host function one with name="
        )
    if name.startswith("_") or name in ("host", "Error"):
        raise InvalidArgumentException(f"{name!r} is reserved; give the host function another with name=")
    return name


def _finish(pending: Awaitable[Any]) -> Any:
    """For Sandbox, whose caller may be inside a running loop, as in a notebook."""
    import asyncio
    import concurrent.futures

    async def wait() -> Any:
        return await pending

    if asyncio._get_running_loop() is None:
        return asyncio.run(wait())
    context = contextvars.copy_context()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: context.run(asyncio.run, wait())).result()


class Invoke(Step):
    """Either kind of function, for either kind of sandbox."""

    def __init__(self, function: functools.partial[Any]) -> None:
        self.function = function

    def take(self) -> Any:
        result = self.function()
        return _finish(result) if isinstance(result, Awaitable) else result

    async def take_async(self) -> Any:
        import asyncio
        import inspect

        direct = inspect.iscoroutinefunction(self.function)
        result = self.function() if direct else await asyncio.to_thread(self._call_in_thread)
        return await result if isinstance(result, Awaitable) else result

    def _call_in_thread(self) -> Any:
        try:
            return self.function()
        except StopIteration as error:  # which no future can hold
            raise RuntimeError("the host function raised StopIteration") from error


def _as_answer(number: object, name: str, value: object) -> str:
    try:
        text = json.dumps({"answer": number, "value": value}, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise TypeError(f"the host function {name} must return a JSON value: {error}") from None
    if len(text) > MAX_ANSWER_BYTES:
        raise ValueError(f"the host function {name} returned more than {MAX_ANSWER_BYTES} bytes")
    return text


def answer(functions: Mapping[str, Function], call: Mapping[str, Any]) -> Steps[bytes]:
    """The library has checked the message's shape. Its contents are the guest's to forge."""
    number, name = call["call"], call["name"]
    try:
        if name not in functions:
            raise NameError(f"no host function is called {name[:100]!r}")
        value = yield Invoke(functools.partial(functions[name], *call["args"], **call["kwargs"]))
        return _as_answer(number, name, value).encode()
    except Exception as error:
        failure = {"name": type(error).__name__, "value": str(error)[: MAX_ANSWER_BYTES // 12]}
        return json.dumps({"answer": number, "error": failure}).encode()
