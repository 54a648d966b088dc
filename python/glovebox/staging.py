"""A private folder on the host, through which a run's files go in and come out."""

from __future__ import annotations

import contextlib
import fcntl
import functools
import os
import re
import time
from collections.abc import Mapping
from typing import Any

from glovebox.data import Source, companions, convert
from glovebox.driver import Steps, block
from glovebox.errors import InvalidArgumentException, SandboxException
from glovebox.library import encode

# A folder is locked while it is in use. A new one may not be locked yet, so it is spared for a while.
NAME, SPARED_SECONDS = r"glovebox-run-[0-9a-f]{32}", 60


def _guest_name(name: object) -> bytes:
    path = os.path.normpath(encode(name, "a name in files"))
    if path.startswith(b"/home/user/"):
        path = path[len(b"/home/user/") :]
    if not name or path.split(b"/")[0] in (b"", b".."):
        raise InvalidArgumentException(
            f"a name in files must lie in the working folder, and {name!r} does not"
        )
    return path


def _remove_tree(folder: bytes) -> None:
    try:
        os.rmdir(folder)
    except OSError:
        import shutil

        with contextlib.suppress(RecursionError):
            shutil.rmtree(folder, ignore_errors=True)


def _remove_if_abandoned(folder: bytes) -> None:
    fd = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        status = os.fstat(fd)
        if status.st_uid == os.geteuid() and time.time() - status.st_mtime > SPARED_SECONDS:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _remove_tree(folder)
    finally:
        os.close(fd)


@functools.cache
def _sweep(parent: str) -> None:
    """Once in a process, removes what killed callers have left."""
    with contextlib.suppress(OSError):
        for name in filter(re.compile(NAME).fullmatch, os.listdir(parent)):
            with contextlib.suppress(OSError):
                _remove_if_abandoned(os.fsencode(os.path.join(parent, name)))


class Stage:
    def __init__(self) -> None:
        import tempfile

        try:
            parent = os.path.abspath(tempfile.gettempdir())
            _sweep(parent)
            self._folder = os.fsencode(os.path.join(parent, f"glovebox-run-{os.urandom(16).hex()}"))
            os.mkdir(self._folder, 0o700)
            self._lock = os.open(self._folder, os.O_DIRECTORY)
        except OSError as error:
            raise SandboxException(f"cannot make a folder for the run's files: {error}") from None
        with contextlib.suppress(OSError):  # where folders cannot be locked, none is swept
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def path(self, name: str | bytes) -> bytes:
        return os.path.join(self._folder, os.fsencode(name))

    def write(self, name: str, data: bytes) -> bytes:
        self._store(self.path(name), Source(data, name), name)
        return self.path(name)

    def add_files(self, files: Mapping[Any, Any]) -> Steps[list[bytes]]:
        """Gives the values for the option "in". Files that are on the host already are not copied."""
        pairs = []
        staged = False
        extra: dict[Any, Any] = {}
        for name, value in files.items():
            extra.update(companions(value, os.fsdecode(_guest_name(name))))
        for name, value in {**extra, **files}.items():
            guest, what = _guest_name(name), f"files[{name!r}]"
            data = yield from convert(value, os.fsdecode(guest))
            if not isinstance(data, os.PathLike):
                yield from block(self._store, self.path(b"in/" + guest), Source(data, what), what)
                staged = True
                continue
            host = os.path.abspath(encode(data, what))
            if not os.path.exists(host):
                raise InvalidArgumentException(f"{what}: there is no {os.fsdecode(host)} on the host")
            if b":" in guest:
                raise InvalidArgumentException(f"{what}: the name for a host path must not hold a colon")
            pairs.append(host + b":" + guest)
        return [*pairs, self.path("in") + b":."] if staged else pairs

    def _store(self, path: bytes, source: Source, what: str) -> None:
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "xb") as file:
                os.fchmod(file.fileno(), 0o644)
                while (chunk := source.read()) is not None:
                    file.write(chunk)
        except (FileExistsError, NotADirectoryError):
            raise InvalidArgumentException(f"{what} clashes with another name in files") from None
        except OSError as error:
            raise SandboxException(f"cannot stage {what}: {error}") from error

    def collect(self, name: str) -> dict[str, bytes]:
        """Takes the files out. A guest chose their depth, so this does not recurse, and paths start here."""
        files = {}
        if not os.path.isdir(self.path(name)):
            return {}
        root = os.open(self.path(name), os.O_DIRECTORY)
        try:
            folders = ["."]
            for folder in folders:
                for entry, is_folder in _entries(root, folder):
                    path = entry if folder == "." else f"{folder}/{entry}"
                    if is_folder:
                        folders.append(path)
                        continue
                    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=root), "rb", 0) as file:
                        files[path] = file.readall()
                    os.unlink(path, dir_fd=root)
            for folder in reversed(folders[1:]):
                os.rmdir(folder, dir_fd=root)
        finally:
            os.close(root)
        os.rmdir(self.path(name))
        return dict(sorted(files.items()))

    def remove(self) -> None:
        try:
            _remove_tree(self._folder)
        finally:
            os.close(self._lock)


def _entries(root: int, folder: str) -> list[tuple[str, bool]]:
    fd = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=root)
    try:
        with os.scandir(fd) as entries:
            return [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
    finally:
        os.close(fd)
