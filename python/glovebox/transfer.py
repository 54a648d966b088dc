"""One of the library's operations on a sandbox's files, and copies of whole trees."""

from __future__ import annotations

import ctypes
import errno
import os
import warnings
from typing import Any

from glovebox.buffers import Pinned, allocate
from glovebox.data import CHUNK_BYTES, Source
from glovebox.driver import Steps, Wait, block, block_long
from glovebox.errors import InvalidArgumentException, SandboxException, SandboxWarning
from glovebox.library import Entry, Error, FileRequest, Handle, call, encode, lib
from glovebox.link import Link
from glovebox.options import check_user, seconds

READ, WRITE, STAT, LIST, MAKE_FOLDER, RENAME, REMOVE, WATCH = range(8)
RECURSIVE, FOLLOW, SET_MODE = 1, 2, 4
NOTHING, STARTED, DATA, ENTRY, WRITABLE, ENDED = range(6)
HOME = b"/home/user"
EVENTS_IN_A_TURN = 32
MOST_LEFT = 100


def guest_path(path: object, what: str = "path") -> bytes:
    """Absolute. `..` is left for the sandbox, which knows the links."""
    name = encode(path, what)
    if not name:
        raise InvalidArgumentException(f"{what} must not be empty")
    return HOME + name[1:] if name.split(b"/")[0] == b"~" else os.path.join(HOME, name)


class Transfer(Handle):
    """It holds the Link, so that a stream keeps its sandbox."""

    def __init__(self, link: Link) -> None:
        super().__init__("transfer")
        self.link: Link | None = link
        self.data, self.size, self._error = ctypes.c_void_p(), ctypes.c_size_t(), Error()
        self._results = ctypes.byref(self.data), ctypes.byref(self.size), ctypes.byref(self._error)
        self._events = 0

    def __enter__(self) -> Transfer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.free()

    @property
    def fd(self) -> int:
        fd: int = lib().glovebox_transfer_fd(self)
        if fd < 0:
            raise SandboxException("this process has too many open files")
        return fd

    @property
    def entry(self) -> Entry:
        """It lasts until the next event."""
        return Entry.from_address(lib().glovebox_transfer_entry(self))

    def poll(self) -> int:
        if not self.usable:
            raise SandboxException("this stream or watch is closed, or is the parent process's")
        event: int = lib().glovebox_transfer_next(self, 0, *self._results)
        if event < 0:
            raise self._error.exception()
        return event

    def next(self) -> Steps[int]:
        self._events += 1
        if self._events % EVENTS_IN_A_TURN == 0:
            yield None
        try:
            while (event := self.poll()) == NOTHING:
                yield Wait(self.fd)
        except SandboxException as error:
            if self.link and error.errno in (None, errno.ECONNRESET):
                yield from block(self.link.check_exists)
            raise
        return event

    def until(self, wanted: int) -> Steps[None]:
        while (yield from self.next()) not in (wanted, ENDED):
            pass

    def receive(self) -> Steps[bytearray]:
        """All of a READ that has STARTED."""
        contents = allocate(self.entry.size)
        done = 0
        with Pinned(memoryview(contents)) as address:
            while (yield from self.next()) == DATA:
                if done + self.size.value > len(contents):
                    raise SandboxException("the sandbox sent more than the file holds")
                ctypes.memmove(address + done, self.data, self.size.value)
                done += self.size.value
        del contents[done:]
        return contents

    def send(self, source: Source) -> Steps[None]:
        while (chunk := (yield from source.next())) is not None:
            with Pinned(chunk) as address:
                done = 0
                while done < len(chunk):
                    size = min(len(chunk) - done, CHUNK_BYTES)
                    taken = call("transfer_write", self, 0, address + done, size)
                    done += taken
                    if taken < size:
                        yield from self.until(WRITABLE)
                    yield None
        lib().glovebox_transfer_close_input(self)
        yield from self.until(ENDED)


def start(
    link: Link, operation: int, path: object, user: object = None, timeout: object = None, **fields: Any
) -> Steps[Transfer]:
    check_user(user)
    limit = seconds(timeout, "the timeout") or 0
    request = FileRequest(operation=operation, path=guest_path(path), timeout=limit, **fields)
    transfer = Transfer(link)
    yield from block(link.call, "transfer_start", ctypes.byref(request), transfer.out)
    return transfer


_Left = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p)


class _Copy(ctypes.Structure):
    _fields_ = (
        ("host_path", ctypes.c_char_p), ("guest_path", ctypes.c_char_p), ("max_bytes", ctypes.c_uint64),
        ("timeout", ctypes.c_double), ("cancelled", ctypes.POINTER(ctypes.c_int)), ("left", _Left),
        ("state", ctypes.c_void_p),
    )  # fmt: skip


def copy(
    link: Link, function: str, host: object, guest: object, timeout: object, max_bytes: int = 0
) -> Steps[dict[str, str]]:
    """Gives the reasons for the first of what was left out, by path."""
    left: dict[str, str] = {}

    def note(state: object, path: bytes, reason: bytes) -> None:
        if len(left) < MOST_LEFT:
            left[os.fsdecode(path)] = reason.decode()

    if not (host_path := encode(host, "the host's path")):
        raise InvalidArgumentException("the host's path must not be empty")
    cancelled = ctypes.c_int()
    limit = seconds(timeout, "request_timeout") or 0
    host_path = b"./-" if host_path == b"-" else host_path
    request = _Copy(host_path, guest_path(guest), max_bytes, limit, ctypes.pointer(cancelled), _Left(note))
    try:
        incomplete = yield from block_long(link.call, function, ctypes.byref(request))
    finally:
        cancelled.value = 1
    if incomplete:
        some = ", ".join(f"{path!r} ({left[path]})" for path in list(left)[:3])
        warnings.warn(f"the copy left some things out, such as {some}", SandboxWarning, stacklevel=2)
    return left
