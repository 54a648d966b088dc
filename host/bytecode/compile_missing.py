"""Runs in a sandbox: writes a whole __pycache__ for each folder whose own is missing or out of date.

The arguments are the last cache, and the folders to search. Nothing that is found there is run."""

from __future__ import annotations

import contextlib
import os
import py_compile
import sys
import warnings
from importlib.util import MAGIC_NUMBER, cache_from_source

SKIPPED = {"__pycache__", "site-packages", "dist-packages", "test", "tests"}


def name_in_cache(folder: str) -> str:
    """As host/broker/view.h says."""
    digest = 0xCBF29CE484222325
    for byte in os.fsencode(folder):
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return f"{digest:016x}"


def read_if_current(compiled: str, source: str, size: int = -1) -> bytes:
    with contextlib.suppress(OSError), open(compiled, "rb") as file:
        status, content = os.stat(source), file.read(size)
        dates = b"".join(
            (int(part) % 2**32).to_bytes(4, "little") for part in (status.st_mtime, status.st_size)
        )
        by_hash = content[4:8] != bytes(4)
        if content[:4] == MAGIC_NUMBER and (by_hash or content[8:16] == dates):
            return content
    return b""


def fill(folder: str, names: list[str], old_cache: str) -> None:
    modules = {os.path.join(folder, name) for name in names if name.endswith(".py")}
    own_name = name_in_cache(folder)
    # What the last cache has hides the host's own, so it is carried over.
    if not modules or (
        not os.path.isdir(os.path.join(old_cache, own_name))
        and all(read_if_current(cache_from_source(source), source, 16) for source in modules)
    ):
        return
    os.mkdir(own_name)
    for source in modules:
        compiled = cache_from_source(source)
        target = os.path.join(own_name, os.path.basename(compiled))
        if content := read_if_current(compiled, source):
            with open(target, "wb") as file:
                file.write(content)
        elif os.access(source, os.R_OK):
            with contextlib.suppress(py_compile.PyCompileError):
                py_compile.compile(source, target, doraise=True)


def main(old_cache: str, *tops: str) -> None:
    warnings.simplefilter("ignore")
    for top in {os.path.realpath(top) for top in tops}:
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in inner if name.isidentifier() and name not in SKIPPED]
            fill(folder, names, old_cache)


main(*sys.argv[1:])
