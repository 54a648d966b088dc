"""A private folder on the host, through which a run's files go in and come out."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from typing import Any

from glovebox.data import Source, companions, convert
from glovebox.driver import Steps, block
from glovebox.errors import InvalidArgumentException, SandboxException
from glovebox.library import encode


def _guest_name(name: object) -> bytes:
    path = os.path.normpath(encode(name, "a name in files"))
    if path.startswith(b"/home/user/"):
        path = path[len(b"/home/user/") :]
    if not name or path.split(b"/")[0] in (b"", b".."):
        raise InvalidArgumentException(
            f"a name in files must lie in the working folder, and {name!r} does not"
        )
    return path


class Stage:
    def __init__(self) -> None:
        import tempfile

        try:
            self._folder = os.fsencode(tempfile.mkdtemp(prefix="glovebox-run-"))
        except OSError as error:
            raise SandboxException(f"cannot make a folder for the run's files: {error}") from None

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
            os.rmdir(self._folder)
        except OSError:
            import shutil

            with contextlib.suppress(RecursionError):
                shutil.rmtree(self._folder, ignore_errors=True)


def _entries(root: int, folder: str) -> list[tuple[str, bool]]:
    fd = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=root)
    try:
        with os.scandir(fd) as entries:
            return [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
    finally:
        os.close(fd)
