"""Sandbox and AsyncSandbox, which drive the operations in control.py."""

from __future__ import annotations

import functools
import types
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Callable, Protocol, TypeVar, overload

from glovebox import creating
from glovebox.cells import AsyncCells, SyncCells
from glovebox.commands import AsyncCommands, AsyncPty, Commands, Pty
from glovebox.control import BaseSandbox
from glovebox.driver import awaitable, blocking, drive, drive_async
from glovebox.files import AsyncFilesystem, Filesystem
from glovebox.info import AsyncSandboxPaginator, SandboxPaginator, SandboxQuery, find
from glovebox.link import Link
from glovebox.options import CreateOptions, Time
from glovebox.variables import AsyncVariables, SyncVariables

if TYPE_CHECKING:
    import builtins

    from typing_extensions import Concatenate, ParamSpec, Self, Unpack

    P = ParamSpec("P")
    T = TypeVar("T", covariant=True)

    class Either(Protocol[P, T]):
        @overload
        def __get__(self, sandbox: None, kind: Any) -> Callable[Concatenate[str, P], T]: ...
        @overload
        def __get__(self, sandbox: BaseSandbox, kind: Any) -> Callable[P, T]: ...


class _ById:
    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, sandbox: object, kind: Any) -> Any:
        if sandbox is not None:
            return types.MethodType(self._method, sandbox)

        @functools.wraps(self._method)
        def for_id(sandbox_id: object, *arguments: object, **keywords: object) -> Any:
            target = sandbox_id if isinstance(sandbox_id, kind) else kind(Link(sandbox_id))
            return self._method(target, *arguments, **keywords)

        return for_id


def by_id(method: Callable[Concatenate[Any, P], T]) -> Either[P, T]:
    """As in E2B, `box.kill()` is also `Sandbox.kill(sandbox_id)`."""
    return _ById(method)


class Sandbox(BaseSandbox, SyncCells, SyncVariables):
    """A lasting sandbox. Threads may share it. docs/python.md says how long it lasts."""

    files: Filesystem

    def _attach_parts(self) -> None:
        self.files = Filesystem(self._link)
        self.commands = Commands(self._link)
        self.pty = Pty(self._link)

    @classmethod
    def create(
        cls,
        template: str | None = None,
        timeout: Time = None,
        metadata: Mapping[str, str] | None = None,
        envs: Mapping[str, str] | None = None,
        *,
        name: str | None = None,
        keep: bool | None = None,
        **options: Unpack[CreateOptions],
    ) -> Self:
        """`timeout` is its lifetime, and `command_timeout` the limit for each command or cell. When it is
        dropped it is removed, unless it has a `name`, a `timeout` or `keep`: then it sleeps."""
        return cls(drive(creating.create(template, timeout, metadata, envs, name, keep, options)), keep)

    @by_id
    def connect(self, /, timeout: float | None = None, **options: object) -> Sandbox:
        """Takes up a sandbox by its name or id, and wakes it. `timeout` can only lengthen its life."""
        return drive(self._connect(timeout, options))

    @staticmethod
    def list(query: SandboxQuery | None = None, limit: int | None = None) -> SandboxPaginator:
        """Every sandbox in the store, awake or asleep."""
        return SandboxPaginator(drive(find(query)), limit)

    @overload
    def fork(
        self, name: str | None = None, *, timeout: float | None = None, keep: bool | None = None
    ) -> Self: ...
    @overload
    def fork(
        self, *, count: int, timeout: float | None = None, keep: bool | None = None
    ) -> builtins.list[Self]: ...
    def fork(
        self,
        name: str | None = None,
        *,
        count: int | None = None,
        timeout: float | None = None,
        keep: bool | None = None,
    ) -> Any:
        """A running copy with the same files, processes and variables; with `count`, a list of them."""
        return drive(self._fork(name, timeout, keep, count))

    kill = by_id(blocking(BaseSandbox._kill))
    get_info = by_id(blocking(BaseSandbox._get_info))
    set_timeout = by_id(blocking(BaseSandbox._set_timeout))
    pause = by_id(blocking(BaseSandbox._pause))
    update_network = by_id(blocking(BaseSandbox._update_network))
    close = blocking(BaseSandbox._close)
    is_running = blocking(BaseSandbox._is_running)
    checkpoint = blocking(BaseSandbox._checkpoint)
    restore = blocking(BaseSandbox._restore)
    list_checkpoints = blocking(BaseSandbox._list_checkpoints)
    remove_checkpoint = blocking(BaseSandbox._remove_checkpoint)
    get_network = blocking(BaseSandbox._get_network)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        drive(self._exit())


class AsyncSandbox(BaseSandbox, AsyncCells, AsyncVariables):
    """Sandbox's twin for asyncio. It never blocks the loop, and cancelling a command or a cell stops it."""

    files: AsyncFilesystem

    def _attach_parts(self) -> None:
        self.files = AsyncFilesystem(self._link)
        self.commands = AsyncCommands(self._link)
        self.pty = AsyncPty(self._link)

    @classmethod
    async def create(
        cls,
        template: str | None = None,
        timeout: Time = None,
        metadata: Mapping[str, str] | None = None,
        envs: Mapping[str, str] | None = None,
        *,
        name: str | None = None,
        keep: bool | None = None,
        **options: Unpack[CreateOptions],
    ) -> Self:
        return cls(
            await drive_async(creating.create(template, timeout, metadata, envs, name, keep, options)), keep
        )

    @by_id
    async def connect(self, /, timeout: float | None = None, **options: object) -> AsyncSandbox:
        return await drive_async(self._connect(timeout, options))

    @staticmethod
    def list(query: SandboxQuery | None = None, limit: int | None = None) -> AsyncSandboxPaginator:
        return AsyncSandboxPaginator(query, limit)

    @overload
    async def fork(
        self, name: str | None = None, *, timeout: float | None = None, keep: bool | None = None
    ) -> Self: ...
    @overload
    async def fork(
        self, *, count: int, timeout: float | None = None, keep: bool | None = None
    ) -> builtins.list[Self]: ...
    async def fork(
        self,
        name: str | None = None,
        *,
        count: int | None = None,
        timeout: float | None = None,
        keep: bool | None = None,
    ) -> Any:
        return await drive_async(self._fork(name, timeout, keep, count))

    kill = by_id(awaitable(BaseSandbox._kill))
    get_info = by_id(awaitable(BaseSandbox._get_info))
    set_timeout = by_id(awaitable(BaseSandbox._set_timeout))
    pause = by_id(awaitable(BaseSandbox._pause))
    update_network = by_id(awaitable(BaseSandbox._update_network))
    close = awaitable(BaseSandbox._close)
    is_running = awaitable(BaseSandbox._is_running)
    checkpoint = awaitable(BaseSandbox._checkpoint)
    restore = awaitable(BaseSandbox._restore)
    list_checkpoints = awaitable(BaseSandbox._list_checkpoints)
    remove_checkpoint = awaitable(BaseSandbox._remove_checkpoint)
    get_network = awaitable(BaseSandbox._get_network)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await drive_async(self._exit())
