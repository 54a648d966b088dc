"""Changes in a folder, from `files.watch_dir`."""

from __future__ import annotations

import enum
import os
import time
from dataclasses import dataclass
from typing import Callable, Optional

from glovebox.driver import Bell, Call, Lock, Spawn, Steps, Wait, awaitable, blocking
from glovebox.errors import InvalidArgumentException, SandboxException
from glovebox.options import seconds
from glovebox.transfer import ENTRY, Transfer

EVENTS_IN_A_CALL = 10_000


class FilesystemEventType(str, enum.Enum):
    CHMOD = "chmod"
    CREATE = "create"
    REMOVE = "remove"
    RENAME = "rename"
    WRITE = "write"
    OVERFLOW = "overflow"  # changes came faster than they were taken, and some were lost


_Type = FilesystemEventType
# By enum glovebox_change. As in E2B, a move is a RENAME of the old name and a CREATE of the new.
_TYPES = dict(
    enumerate(
        (_Type.CREATE, _Type.WRITE, _Type.REMOVE, _Type.RENAME, _Type.CREATE, _Type.CHMOD, _Type.OVERFLOW), 1
    )
)


@dataclass
class FilesystemEvent:
    name: str  # from the watched folder
    type: FilesystemEventType


EventHandler = Optional[Callable[[FilesystemEvent], object]]
ExitHandler = Optional[Callable[[Optional[Exception]], object]]


class BaseWatch:
    def __init__(self, transfer: Transfer) -> None:
        self._transfer = transfer
        self._stopped = self._pushes = False
        self._bell, self._lock = Bell(), Lock()

    def _take(self, timeout: float | None) -> Steps[list[FilesystemEvent]]:
        deadline = None if timeout is None else time.monotonic() + timeout
        events: list[FilesystemEvent] = []
        with (yield from self._lock.acquire()):
            while not self._stopped and len(events) < EVENTS_IN_A_CALL:
                try:
                    event = self._transfer.poll()
                except SandboxException:
                    if events:  # the failure repeats
                        break
                    raise
                if event == ENTRY:
                    entry = self._transfer.entry
                    events.append(FilesystemEvent(os.fsdecode(entry.path or b""), _TYPES[entry.change]))
                    continue
                left = None if deadline is None else deadline - time.monotonic()
                if events or (left is not None and left <= 0):
                    break
                yield Wait(self._transfer.fd, self._bell.fd, timeout=left)
        return events

    def _push(self, on_event: Callable[[FilesystemEvent], object], on_exit: ExitHandler) -> Steps[None]:
        def serve() -> Steps[None]:
            failure = None
            try:
                while not self._stopped:
                    for event in (yield from self._take(None)):
                        yield Call(on_event, event)
                    yield None
            except Exception as error:
                failure = error
            finally:
                self._transfer.free()
            if on_exit:
                yield Call(on_exit, failure)
            elif failure and not isinstance(failure, SandboxException):
                raise failure

        self._pushes = True
        self._transfer.link = None  # or the watch would keep a dropped sandbox for ever
        yield Spawn(serve())

    def _get_new_events(self, timeout: float = 0) -> Steps[list[FilesystemEvent]]:
        """Those since the last call. It waits up to `timeout` seconds for the first."""
        if self._stopped:
            raise SandboxException("the watch is stopped")
        if self._pushes:
            raise InvalidArgumentException("this watch gives its events to on_event")
        return (yield from self._take(seconds(timeout, "timeout") if timeout != 0 else 0))

    def _stop(self) -> Steps[None]:
        self._stopped = True
        self._bell.ring()
        with (yield from self._lock.acquire()):
            if not self._pushes:
                self._transfer.free()
                self._transfer.link = None


class WatchHandle(BaseWatch):
    get_new_events = blocking(BaseWatch._get_new_events)
    stop = blocking(BaseWatch._stop)

    def __enter__(self) -> WatchHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


class AsyncWatchHandle(BaseWatch):
    get_new_events = awaitable(BaseWatch._get_new_events)
    stop = awaitable(BaseWatch._stop)

    async def __aenter__(self) -> AsyncWatchHandle:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.stop()
