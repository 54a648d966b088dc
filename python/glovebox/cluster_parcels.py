"""Carries what a job names on the driver's disk to a node: host files, and a template's recipe."""

from __future__ import annotations

import copy
import hashlib
import os
import stat
import tempfile
from pathlib import Path
from typing import Any

from glovebox.batch_local import settled, settled_files
from glovebox.errors import InvalidArgumentException, TemplateNotFoundException
from glovebox.library import call_json
from glovebox.options import ALIASES, table, words
from glovebox.running import Job

READ_OPTIONS = ("policy", "connectors")
LOCAL_OPTIONS = ("out", "report", "trace", "publish", "sandbox")
RECIPE_FILES = ("recipe.json", "setup.py", "requirements.txt")


class Parcel:
    """A file or a folder, with its modes and times. Links within a folder stay links."""

    def __init__(self, path: Any) -> None:
        top = Path(os.fsdecode(path))
        self.name = os.path.basename(os.path.abspath(top)) or "root"
        self.entries: list[tuple[Path, os.stat_result, bytes]] = []
        try:
            paths = [top]
            for each in paths:
                status, content = os.stat(each, follow_symlinks=each is top), b""
                if stat.S_ISDIR(status.st_mode):
                    paths += each.iterdir()
                elif stat.S_ISLNK(status.st_mode):
                    content = os.readlink(bytes(each))
                elif stat.S_ISREG(status.st_mode) or each is top:
                    content = each.read_bytes()
                else:
                    raise InvalidArgumentException(f"cannot send {each}: it is no file, folder or link")
                self.entries.append((each.relative_to(top), status, content))
        except OSError as error:
            raise InvalidArgumentException(f"cannot read {error.filename}: {error.strerror}") from None

    def unpack(self, folder: str) -> Path:
        top = Path(tempfile.mkdtemp(dir=folder), self.name)
        for name, status, content in self.entries:
            if stat.S_ISDIR(status.st_mode):
                (top / name).mkdir()
            elif stat.S_ISLNK(status.st_mode):
                os.symlink(content, top / name)
            else:
                (top / name).write_bytes(content)
        for name, status, _ in reversed(self.entries):
            if not stat.S_ISLNK(status.st_mode):
                owner = stat.S_IRWXU if stat.S_ISDIR(status.st_mode) else stat.S_IRUSR
                (top / name).chmod(status.st_mode & 0o777 | owner)
                os.utime(top / name, ns=(status.st_atime_ns, status.st_mtime_ns))
        return top


def _templates() -> dict[str, Path]:
    return {row["name"]: Path(row["folder"]) for row in call_json("template_list")}


class Recipe:
    """A node keeps it under a name that its contents decide, and builds it when it is first used there."""

    def __init__(self, name: str) -> None:
        folder = _templates().get(name)
        if not folder:
            raise TemplateNotFoundException(
                f"there is no template {name}; make it with glovebox template build"
            )
        self.files = {file: (folder / file).read_bytes() for file in RECIPE_FILES if (folder / file).exists()}
        digest = hashlib.sha256(repr(self.files).encode()).hexdigest()
        self.name = f"{name[:40]}-{digest[:16]}" if self.files else name

    def unpack(self, _: str) -> str:
        if not self.files or self.name in (templates := _templates()):
            return self.name
        store = next(iter(templates.values())).parent
        # Drafts among the templates would be swept away by a build.
        with tempfile.TemporaryDirectory(dir=store.parent, prefix=".recipe-") as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir(0o700)
            for file, content in self.files.items():
                (draft / file).write_bytes(content)
            try:
                draft.rename(store / self.name)
            except OSError:
                if not (store / self.name).is_dir():  # else another worker was first
                    raise
        return self.name


class Input:
    """One value of the option "in"."""

    def __init__(self, word: bytes) -> None:
        whole = os.path.lexists(word) or b":" not in word
        path, name = (word, os.path.basename(os.path.normpath(word))) if whole else word.rsplit(b":", 1)
        self.parcel, self.name = Parcel(path), b"." if whole and name in (b"", b"..") else name

    def unpack(self, folder: str) -> bytes:
        return bytes(self.parcel.unpack(folder)) + b":" + self.name


def _parcel(value: Any) -> Any:
    return Parcel(value) if isinstance(value, os.PathLike) else value


def _packed_option(keyword: str, value: Any) -> Any:
    if value is None:
        return None
    if keyword in LOCAL_OPTIONS:
        raise InvalidArgumentException(
            f"{keyword} does not apply on a cluster; use the result's files and report"
        )
    if keyword in READ_OPTIONS and isinstance(value, (str, bytes, os.PathLike)):
        return Parcel(value)
    if ALIASES.get(keyword, keyword) == "in":
        return [Input(word) for word in words(keyword, table()["in"]["value"], value)]
    return Recipe(os.fsdecode(value)) if keyword == "template" else value


def packed(job: Job) -> Job:
    """A copy that needs nothing of this machine's, and that only `unpacked` can use."""
    result = copy.copy(job)
    result.code = _parcel(job.code)
    result.stdin = None if job.stdin is None else _parcel(settled(job.stdin, "stdin"))
    result.files = {name: _parcel(data) for name, data in settled_files(job).items()}
    result.options = {keyword: _packed_option(keyword, value) for keyword, value in job.options.items()}
    return result


def unpacked(job: Job, folder: str) -> Job:
    def restored(value: Any) -> Any:
        if isinstance(value, list):
            return [restored(each) for each in value]
        return value.unpack(folder) if isinstance(value, (Parcel, Recipe, Input)) else value

    result = copy.copy(job)
    result.code, result.stdin = restored(job.code), restored(job.stdin)
    result.files = {name: restored(data) for name, data in job.files.items()}
    result.options = {keyword: restored(value) for keyword, value in job.options.items()}
    return result
