"""What `files` gives back: descriptions of files, and streams of their contents."""

from __future__ import annotations

import ctypes
import datetime
import enum
import os
import stat
from dataclasses import dataclass
from typing import TypedDict

from glovebox.data import Data
from glovebox.driver import Lock, Steps, drive, drive_async
from glovebox.library import Entry
from glovebox.options import PathName
from glovebox.transfer import DATA, Transfer

_OWNERS = {0: "root", 1000: "user"}
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)


class FileType(str, enum.Enum):
    FILE = "file"
    DIR = "dir"
    SYMLINK = "symlink"


_TYPES = {stat.S_IFREG: FileType.FILE, stat.S_IFDIR: FileType.DIR, stat.S_IFLNK: FileType.SYMLINK}


class WriteEntry(TypedDict):
    path: PathName
    data: Data


@dataclass
class WriteInfo:
    name: str
    type: FileType | None  # None for a FIFO, a socket or a device
    path: str


@dataclass
class EntryInfo(WriteInfo):
    size: int
    mode: int
    permissions: str
    owner: str
    group: str
    modified_time: datetime.datetime
    symlink_target: str | None = None


def _date(entry: Entry) -> datetime.datetime:
    try:
        return _EPOCH + datetime.timedelta(0, entry.modified_seconds, entry.modified_nanoseconds // 1000)
    except OverflowError:  # a guest may set any date
        nearest = datetime.datetime.max if entry.modified_seconds > 0 else datetime.datetime.min
        return nearest.replace(tzinfo=datetime.timezone.utc)


def describe(entry: Entry, folder: bytes = b"") -> EntryInfo:
    path = os.fsdecode(os.path.join(folder, entry.path))
    return EntryInfo(
        name=os.path.basename(path),
        type=_TYPES.get(stat.S_IFMT(entry.mode)),
        path=path,
        size=entry.size,
        mode=stat.S_IMODE(entry.mode),
        permissions=stat.filemode(entry.mode & 0xFFFF),
        owner=_OWNERS.get(entry.uid, str(entry.uid)),
        group=_OWNERS.get(entry.gid, str(entry.gid)),
        modified_time=_date(entry),
        symlink_target=os.fsdecode(entry.target) if entry.target else None,
    )


class BaseStream:
    def __init__(self, transfer: Transfer) -> None:
        self._transfer, self._lock = transfer, Lock()
        self._ended = False
        self.size: int = transfer.entry.size

    def _next(self) -> Steps[bytes]:
        with (yield from self._lock.acquire()):
            if not self._ended and (yield from self._transfer.next()) == DATA:
                return ctypes.string_at(self._transfer.data, self._transfer.size.value)
        yield from self._close()
        return b""

    def _close(self) -> Steps[None]:
        with (yield from self._lock.acquire()):
            self._ended = True
            self._transfer.free()
            self._transfer.link = None


class FileStream(BaseStream):
    """A file's bytes, piece by piece. To stop early, close it or drop it."""

    def __iter__(self) -> FileStream:
        return self

    def __next__(self) -> bytes:
        if chunk := drive(self._next()):
            return chunk
        raise StopIteration

    def close(self) -> None:
        drive(self._close())

    def __enter__(self) -> FileStream:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncFileStream(BaseStream):
    def __aiter__(self) -> AsyncFileStream:
        return self

    async def __anext__(self) -> bytes:
        if chunk := await drive_async(self._next()):
            return chunk
        raise StopAsyncIteration

    async def aclose(self) -> None:
        await drive_async(self._close())

    async def __aenter__(self) -> AsyncFileStream:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()
