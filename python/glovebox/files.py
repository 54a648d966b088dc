"""A sandbox's `files`. A relative path starts at /home/user."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

from glovebox import transfer
from glovebox.data import Data, Source, companions, convert
from glovebox.driver import Steps, awaitable, block, blocking, drive, drive_async, returning
from glovebox.entries import (
    AsyncFileStream,
    BaseStream,
    EntryInfo,
    FileStream,
    FileType,
    WriteEntry,
    WriteInfo,
    describe,
)
from glovebox.errors import InvalidArgumentException, SandboxException
from glovebox.link import Link
from glovebox.options import PathName, check_user, whole_number, wrong_type
from glovebox.transfer import ENDED, ENTRY, STARTED, guest_path, start
from glovebox.watching import AsyncWatchHandle, BaseWatch, EventHandler, ExitHandler, WatchHandle

if TYPE_CHECKING:
    from typing_extensions import Unpack

MOST_BYTES = 2**63 - 1


class ReadOptions(TypedDict, total=False):
    user: str | None
    request_timeout: float | None
    max_bytes: int | None


class BaseFilesystem:
    _stream: type[BaseStream]
    _watch: type[BaseWatch]

    def __init__(self, link: Link) -> None:
        self._link = link

    def _read(
        self,
        path: PathName,
        format: str,
        user: str | None = None,
        request_timeout: float | None = None,
        max_bytes: int | None = None,
    ) -> Steps[Any]:
        if format == "dataframe":
            from glovebox.frames import from_sandbox

            return (
                yield from from_sandbox(self, path, max_bytes, user=user, request_timeout=request_timeout)
            )
        if format not in ("text", "bytes", "stream"):
            raise InvalidArgumentException(
                f"format must be 'text', 'bytes', 'stream' or 'dataframe', not {format!r}"
            )
        reading = yield from start(
            self._link, transfer.READ, path, user, request_timeout, max_bytes=_most(max_bytes)
        )
        if format == "stream":
            yield from reading.until(STARTED)
            return self._stream(reading)
        with reading:
            yield from reading.until(STARTED)
            contents = yield from reading.receive()
        return contents if format == "bytes" else contents.decode(errors="replace")

    def _write(
        self,
        path: PathName,
        data: Data | Any,
        user: str | None = None,
        request_timeout: float | None = None,
        *,
        mode: int | None = None,
    ) -> Steps[WriteInfo]:
        """Makes its parents, and puts the file in place once it is whole. A pathlib.Path is a file or a
        folder on the host."""
        check_user(user)
        target, kind = guest_path(path), FileType.FILE
        extra = companions(data, os.fsdecode(target))
        data = yield from convert(data, os.fsdecode(target))
        for companion, text in extra.items():
            yield from self._write(companion, text, user, request_timeout)
        if not isinstance(data, os.PathLike):
            yield from self._send(target, Source(data, "data"), request_timeout, mode)
        elif os.path.isdir(data):
            yield from self._upload(os.path.join(data, "."), os.fsdecode(target), request_timeout)
            kind = FileType.DIR
        else:
            with (yield from block(_open, data)) as file:
                if mode is None and os.fstat(file.fileno()).st_mode & stat.S_IXUSR:
                    mode = 0o755
                yield from self._send(target, Source(file, "data"), request_timeout, mode)
        name = os.fsdecode(os.path.normpath(target))
        return WriteInfo(os.path.basename(name), kind, name)

    def _send(self, path: bytes, source: Source, timeout: float | None, mode: int | None) -> Steps[None]:
        fields = (
            {}
            if mode is None
            else {"flags": transfer.SET_MODE, "mode": whole_number(mode, "mode", 0, 0o7777)}
        )
        with (yield from start(self._link, transfer.WRITE, path, None, timeout, **fields)) as writing:
            yield from writing.send(source)

    def _write_files(
        self,
        files: Iterable[WriteEntry] | Mapping[Any, Any],
        user: str | None = None,
        request_timeout: float | None = None,
    ) -> Steps[list[WriteInfo]]:
        """Takes a list of {"path", "data"}, or a dict of paths and contents."""
        try:
            pairs = (
                [*files.items()]
                if isinstance(files, Mapping)
                else [(each["path"], each["data"]) for each in files]
            )
        except (KeyError, TypeError):
            raise InvalidArgumentException('files must be a dict, or a list of {"path", "data"}') from None
        written = []
        for path, data in pairs:
            written.append((yield from self._write(path, data, user, request_timeout)))
        return written

    def _call(
        self, operation: int, path: PathName, user: str | None, timeout: float | None, **fields: Any
    ) -> Steps[list[EntryInfo]]:
        folder = os.path.normpath(guest_path(path)) if operation == transfer.LIST else b""
        entries = []
        with (yield from start(self._link, operation, path, user, timeout, **fields)) as running:
            while (event := (yield from running.next())) != ENDED:
                if event == ENTRY:
                    entries.append(describe(running.entry, folder))
        return entries

    def _list(
        self,
        path: PathName = ".",
        depth: int | None = 1,
        user: str | None = None,
        request_timeout: float | None = None,
    ) -> Steps[list[EntryInfo]]:
        """A folder's entries to `depth` levels, sorted by path."""
        levels = 1 if depth is None else whole_number(depth, "depth", 1, 2**32 - 1)
        entries = yield from self._call(transfer.LIST, path, user, request_timeout, depth=levels)
        return sorted(entries, key=lambda entry: entry.path)

    def _get_info(
        self, path: PathName, user: str | None = None, request_timeout: float | None = None
    ) -> Steps[EntryInfo]:
        """It describes a link itself."""
        return (yield from self._call(transfer.STAT, path, user, request_timeout))[0]

    def _exists(
        self, path: PathName, user: str | None = None, request_timeout: float | None = None
    ) -> Steps[bool]:
        return (yield from _unless(self._get_info(path, user, request_timeout), errno.ENOENT, errno.ENOTDIR))

    def _remove(
        self, path: PathName, user: str | None = None, request_timeout: float | None = None
    ) -> Steps[None]:
        """A file, or a folder with all that it holds. As in E2B, a missing one is no error."""
        removal = self._call(transfer.REMOVE, path, user, request_timeout, flags=transfer.RECURSIVE)
        yield from _unless(removal, errno.ENOENT)

    def _rename(
        self,
        old_path: PathName,
        new_path: PathName,
        user: str | None = None,
        request_timeout: float | None = None,
    ) -> Steps[EntryInfo]:
        target = guest_path(new_path, "new_path")
        yield from self._call(transfer.RENAME, old_path, user, request_timeout, new_path=target)
        return (yield from self._get_info(new_path, user, request_timeout))

    def _make_dir(
        self, path: PathName, user: str | None = None, request_timeout: float | None = None
    ) -> Steps[bool]:
        """And its parents. False if it was there."""
        return (
            yield from _unless(self._call(transfer.MAKE_FOLDER, path, user, request_timeout), errno.EEXIST)
        )

    def _watch_dir(
        self,
        path: PathName,
        on_event: EventHandler = None,
        on_exit: ExitHandler = None,
        user: str | None = None,
        request_timeout: float | None = None,
        timeout: float | None = None,
        recursive: bool = False,
    ) -> Steps[BaseWatch]:
        """Changes go to `on_event`, or else wait for the handle's `get_new_events`."""
        for handler in (on_event, on_exit):
            if handler is not None and not callable(handler):
                raise wrong_type("a callback", "a function", handler)
        flags = transfer.RECURSIVE if recursive else 0
        watching = yield from start(self._link, transfer.WATCH, path, user, timeout, flags=flags)
        yield from watching.until(STARTED)
        watch = self._watch(watching)
        if on_event:
            yield from watch._push(on_event, on_exit)
        return watch

    def _upload(
        self, host_path: PathName, path: PathName = ".", request_timeout: float | None = None
    ) -> Steps[dict[str, str]]:
        """Copies a file or a folder in, as `cp -r` would. Gives what was left out, with the reasons."""
        return (yield from transfer.copy(self._link, "copy_in", host_path, path, request_timeout))

    def _download(
        self,
        path: PathName,
        host_path: PathName = ".",
        request_timeout: float | None = None,
        *,
        max_bytes: int | None = None,
    ) -> Steps[dict[str, str]]:
        """Copies a file or a folder out, but no links or devices. Gives what was left out, and why."""
        return (
            yield from transfer.copy(
                self._link, "copy_out", host_path, path, request_timeout, _most(max_bytes)
            )
        )


def _most(max_bytes: int | None) -> int:
    return 0 if max_bytes is None else whole_number(max_bytes, "max_bytes", 1, MOST_BYTES)


def _open(path: os.PathLike[str]) -> Any:
    try:
        return open(path, "rb", 0)
    except OSError as error:
        raise InvalidArgumentException(
            f"cannot read {os.fspath(path)} on the host: {error.strerror}"
        ) from None


def _unless(steps: Steps[Any], *expected: int) -> Steps[bool]:
    try:
        yield from steps
    except SandboxException as error:
        if error.errno not in expected:
            raise
        return False
    return True


class Filesystem(BaseFilesystem):
    _stream, _watch = FileStream, WatchHandle

    @overload
    def read(
        self, path: PathName, format: Literal["text"] = "text", **options: Unpack[ReadOptions]
    ) -> str: ...
    @overload
    def read(self, path: PathName, format: Literal["bytes"], **options: Unpack[ReadOptions]) -> bytearray: ...
    @overload
    def read(
        self, path: PathName, format: Literal["stream"], **options: Unpack[ReadOptions]
    ) -> FileStream: ...
    @overload
    def read(self, path: PathName, format: Literal["dataframe"], **options: Unpack[ReadOptions]) -> Any: ...
    def read(self, path: PathName, format: str = "text", **options: Any) -> Any:
        """In text, bytes that are not UTF-8 become U+FFFD."""
        return drive(self._read(path, format, **options))

    write = blocking(BaseFilesystem._write)
    write_files = blocking(BaseFilesystem._write_files)
    list = blocking(BaseFilesystem._list)
    get_info = blocking(BaseFilesystem._get_info)
    exists = blocking(BaseFilesystem._exists)
    remove = blocking(BaseFilesystem._remove)
    rename = blocking(BaseFilesystem._rename)
    make_dir = blocking(BaseFilesystem._make_dir)
    watch_dir = blocking(returning(WatchHandle, BaseFilesystem._watch_dir))
    upload = blocking(BaseFilesystem._upload)
    download = blocking(BaseFilesystem._download)


class AsyncFilesystem(BaseFilesystem):
    _stream, _watch = AsyncFileStream, AsyncWatchHandle

    @overload
    async def read(
        self, path: PathName, format: Literal["text"] = "text", **options: Unpack[ReadOptions]
    ) -> str: ...
    @overload
    async def read(
        self, path: PathName, format: Literal["bytes"], **options: Unpack[ReadOptions]
    ) -> bytearray: ...
    @overload
    async def read(
        self, path: PathName, format: Literal["stream"], **options: Unpack[ReadOptions]
    ) -> AsyncFileStream: ...
    @overload
    async def read(
        self, path: PathName, format: Literal["dataframe"], **options: Unpack[ReadOptions]
    ) -> Any: ...
    async def read(self, path: PathName, format: str = "text", **options: Any) -> Any:
        return await drive_async(self._read(path, format, **options))

    write = awaitable(BaseFilesystem._write)
    write_files = awaitable(BaseFilesystem._write_files)
    list = awaitable(BaseFilesystem._list)
    get_info = awaitable(BaseFilesystem._get_info)
    exists = awaitable(BaseFilesystem._exists)
    remove = awaitable(BaseFilesystem._remove)
    rename = awaitable(BaseFilesystem._rename)
    make_dir = awaitable(BaseFilesystem._make_dir)
    watch_dir = awaitable(returning(AsyncWatchHandle, BaseFilesystem._watch_dir))
    upload = awaitable(BaseFilesystem._upload)
    download = awaitable(BaseFilesystem._download)
