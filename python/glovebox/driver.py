"""Each operation is written once, as a generator of steps, and driven either by a thread or by an event loop.

    def _size(self) -> Steps[int]:              size = blocking(_size)      # in Sandbox
        yield Wait(fd)                          size = awaitable(_size)     # in AsyncSandbox
        return (yield from block(os.stat, path)).st_size

Ctrl-C and cancellation are raised at a `yield`, and the generator may take more steps to clean up. A bare
`yield` gives an event loop's other tasks a turn, which a loop that may never wait must do."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import select
import threading
import time
from collections.abc import Coroutine, Generator
from typing import TYPE_CHECKING, Any, Callable, Optional, TypeVar

from glovebox.errors import InvalidArgumentException

if TYPE_CHECKING:
    import asyncio

    from typing_extensions import ParamSpec

    P = ParamSpec("P")

T = TypeVar("T")
LONGEST_POLL_MS = 2**31 - 1


class Step:
    def take(self) -> Any:
        raise NotImplementedError

    async def take_async(self) -> Any:
        raise NotImplementedError


Steps = Generator[Optional[Step], Any, T]


class Wait(Step):
    """Until one of the descriptors is readable, or for `timeout` seconds. One task at a time for each."""

    def __init__(self, *fds: int, timeout: float | None = None) -> None:
        self.fds, self.timeout = fds, timeout

    def take(self) -> None:
        poller = select.poll()
        for fd in self.fds:
            poller.register(fd, select.POLLIN)
        limit = self.timeout
        poller.poll(None if limit is None else math.ceil(min(max(limit, 0) * 1000, LONGEST_POLL_MS)))

    async def take_async(self) -> None:
        import asyncio

        loop = asyncio.get_running_loop()
        ready = loop.create_future()

        def wake() -> None:
            if not ready.done():
                ready.set_result(None)

        timer = None if self.timeout is None else loop.call_later(self.timeout, wake)
        try:
            for fd in self.fds:
                loop.add_reader(fd, wake)
            await ready
        finally:
            for fd in self.fds:
                loop.remove_reader(fd)
            if timer:
                timer.cancel()


class Block(Step):
    """A brief call that blocks. Cancellation waits for it, so that nothing is freed while it is in use."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self.function = function

    def take(self) -> Any:
        return self.function()

    async def take_async(self) -> Any:
        import asyncio

        future = asyncio.get_running_loop().run_in_executor(None, self.function)
        cancelled = None
        while not future.done():
            try:
                await asyncio.wait([future])
            except asyncio.CancelledError as error:
                cancelled = error
        if cancelled:
            future.exception()
            raise cancelled
        return future.result()


class Call(Step):
    """One of the user's callbacks. An event loop awaits what it returns, if that can be awaited."""

    def __init__(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> None:
        self.function = functools.partial(function, *arguments, **keywords)

    def take(self) -> Any:
        result = self.function()
        if isinstance(result, Coroutine):
            result.close()
            raise InvalidArgumentException("an async callback needs AsyncSandbox")
        return result

    async def take_async(self) -> Any:
        result = self.function()
        return await result if hasattr(result, "__await__") else result


_tasks: set[asyncio.Future[None]] = set()  # a loop holds its tasks only weakly


class Spawn(Step):
    """Drives other steps meanwhile, in a thread or a task. They must catch their own exceptions."""

    def __init__(self, steps: Steps[None]) -> None:
        self.steps = steps

    def take(self) -> None:
        threading.Thread(target=drive, args=(self.steps,), name="glovebox", daemon=True).start()

    async def take_async(self) -> None:
        import asyncio

        task = asyncio.ensure_future(drive_async(self.steps))
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)


def drive(steps: Steps[T]) -> T:
    resume: Callable[[Any], Step | None] = steps.send
    value: Any = None
    try:
        while True:
            step = resume(value)
            try:
                resume, value = steps.send, step and step.take()
            except BaseException as error:
                resume, value = steps.throw, error
    except StopIteration as stop:
        return stop.value  # type: ignore[no-any-return]
    finally:
        # A cycle through an exception would keep its sandbox until the next collection.
        value = step = None


async def drive_async(steps: Steps[T]) -> T:
    import asyncio

    resume: Callable[[Any], Step | None] = steps.send
    value: Any = None
    try:
        while True:
            step = resume(value)
            try:
                resume, value = steps.send, await (step.take_async() if step else asyncio.sleep(0))
            except GeneratorExit:
                steps.close()
                raise
            except BaseException as error:
                resume, value = steps.throw, error
    except StopIteration as stop:
        return stop.value  # type: ignore[no-any-return]
    finally:
        value = step = None


def blocking(operation: Callable[P, Steps[T]]) -> Callable[P, T]:
    @functools.wraps(operation)
    def method(*arguments: P.args, **keywords: P.kwargs) -> T:
        return drive(operation(*arguments, **keywords))

    return method


def awaitable(operation: Callable[P, Steps[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(operation)
    async def method(*arguments: P.args, **keywords: P.kwargs) -> T:
        return await drive_async(operation(*arguments, **keywords))

    return method


def returning(kind: type[T], operation: Callable[P, Steps[Any]]) -> Callable[P, Steps[T]]:
    """Tells a type checker which of two twins an operation gives."""
    return operation


def block(function: Callable[..., T], *arguments: Any) -> Steps[T]:
    result: T = yield Block(functools.partial(function, *arguments))
    return result


def block_long(function: Callable[..., T], *arguments: Any) -> Steps[T]:
    """For a call that may take long. An interruption leaves it to finish unheeded in its thread, so its
    arguments must free themselves when dropped."""
    results: list[T] = []
    failures: list[BaseException] = []
    done = Bell()

    def work() -> None:
        try:
            results.append(function(*arguments))
        except BaseException as error:
            failures.append(error)
        done.ring()

    # An interpreter that is exiting starts no threads, as when `kill` is called from atexit or __del__.
    if threading.main_thread().is_alive():
        threading.Thread(target=work, name="glovebox", daemon=True).start()
    else:
        work()
    while not results and not failures:
        yield Wait(done.fd)
    if failures:
        raise failures.pop()
    return results.pop()


class Bell:
    """A descriptor that any thread can make readable. It closes only when dropped, so ringing is safe."""

    _ends: tuple[int, ...] = ()

    def __init__(self) -> None:
        self._ends = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        self.fd = self._ends[0]

    def ring(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.write(self._ends[1], b"!")

    def clear(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.read(self.fd, 1 << 16)

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        for end in self._ends:
            close(end)


class Changes:
    """A condition variable for threads and tasks alike."""

    def __init__(self) -> None:
        self._bells: set[Bell] = set()

    def notify(self) -> None:
        for bell in self._bells.copy():
            bell.ring()

    def until(self, condition: Callable[[], object], timeout: float | None = None) -> Steps[bool]:
        """False if time ran out."""
        if condition():
            return True
        deadline = None if timeout is None else time.monotonic() + timeout
        bell = Bell()
        try:
            self._bells.add(bell)
            while not condition():
                left = None if deadline is None else deadline - time.monotonic()
                if left is not None and left <= 0:
                    return False
                yield Wait(bell.fd, timeout=left)
                bell.clear()
            return True
        finally:
            self._bells.discard(bell)


class Lock:
    """For threads and tasks alike: `with (yield from lock.acquire()): ...`"""

    def __init__(self) -> None:
        self._lock, self._changes = threading.Lock(), Changes()

    def acquire(self) -> Steps[Lock]:
        yield from self._changes.until(self.try_acquire)
        return self

    def try_acquire(self) -> bool:
        return self._lock.acquire(blocking=False)

    def release(self) -> None:
        self._lock.release()
        self._changes.notify()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        self.release()
