"""What the caller may send into a sandbox: as a file, or as standard input."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from typing import IO, Any, Union

from glovebox.driver import Steps, block, drive
from glovebox.errors import InvalidArgumentException
from glovebox.options import wrong_type

CHUNK_BYTES = 1 << 20
MAX_BYTES = 1 << 30  # for a value from a guest, as a file and once decoded

# A str is always contents, and a host file or folder is always a pathlib.Path.
Data = Union[str, bytes, bytearray, memoryview, "os.PathLike[str]", IO[Any], Iterable[bytes]]


def convert(data: object, name: str) -> Steps[object]:
    """Whatever is to become the file `name` passes through here first. Richer types turn into Data."""
    if not is_frame(data):
        return data
    from glovebox.frames import to_file

    return (yield from block(to_file, data, name))


def is_frame(data: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, (pandas.DataFrame, pandas.Series))


def companions(data: object, name: str) -> dict[str, str]:
    """The files that must go into the working folder with this one."""
    if not (is_frame(data) and name.lower().endswith(".frame")):
        return {}
    from glovebox.frames import READER_NAME, reader_source

    return {READER_NAME: reader_source()}


def read_frame(source: bytes | os.PathLike[str], *, max_bytes: int = MAX_BYTES) -> Any:
    """The DataFrame in a guest's .frame, Parquet or CSV file, such as one of a run's `files`."""
    from glovebox.frames import read

    return drive(read(source, max_bytes))


def in_memory(data: object, what: str) -> memoryview | None:
    """The bytes of text or of a buffer, and None for anything else."""
    if isinstance(data, str):
        try:
            return memoryview(data.encode(errors="surrogateescape"))
        except UnicodeEncodeError as error:
            raise InvalidArgumentException(f"{what} is not valid text: {error.reason}") from None
    if not isinstance(data, (bytes, bytearray, memoryview)):
        return None
    view = memoryview(data)
    return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())


class Source:
    """Gives text, bytes, a file object or an iterator of chunks, piece by piece."""

    def __init__(self, data: object, what: str) -> None:
        self._data: Any = data
        self._what = what
        self._whole = in_memory(data, what)
        self._streams = self._whole is None
        if self._streams and not hasattr(data, "read") and not isinstance(data, Iterator):
            raise wrong_type(what, "str, bytes, a pathlib.Path, a file object or an iterator of bytes", data)

    def next(self) -> Steps[memoryview | None]:
        """None at the end."""
        if not self._streams:
            whole, self._whole = self._whole, None
            return whole
        return (yield from block(self.read))

    def read(self) -> memoryview | None:
        """The same, for a thread that may block."""
        if not self._streams:
            whole, self._whole = self._whole, None
            return whole
        if hasattr(self._data, "read"):
            chunk = self._data.read(CHUNK_BYTES) or None
        else:
            chunk = next(self._data, None)
        view = in_memory(chunk, self._what)
        if view is None and chunk is not None:
            raise wrong_type(f"each piece of {self._what}", "str or bytes", chunk)
        return view
