"""DataFrames as files, and the host's guard around what portable/ encodes and decodes."""

from __future__ import annotations

import io
import os
import sys
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from glovebox.data import CHUNK_BYTES
from glovebox.driver import Steps, block
from glovebox.errors import DataException, InvalidArgumentException, NotEnoughSpaceException, SandboxException
from glovebox.options import wrong_type
from glovebox.portable import bundle, container, parquet, values

# The module that goes into the working folder with a .frame file, for the guest to read it with.
READER_NAME = "glovebox_data.py"

# Parquet and CSV can be made to unpack to any size, and Parquet's metadata to run code, so a sandbox reads them.
CONVERTER = """
import sys, pandas, glovebox_data
frame = pandas.read_parquet("input") if sys.argv[1] == "parquet" else pandas.read_csv("input")
glovebox_data.write("output", frame)
"""
CONVERTER_MEMORY = 512 << 20
CONVERTER_SECONDS = 300


def check_size(max_size: object) -> None:
    if type(max_size) is not int or max_size <= 0:
        raise InvalidArgumentException(f"max_size must be a number of bytes above 0, not {max_size!r}")


def dump(value: object, file: IO[bytes], what: str, use_parquet: bool = False) -> None:
    try:
        values.dump(value, file, use_parquet)
    except container.Unsupported as error:
        raise InvalidArgumentException(f"{what}: {error}") from None
    except OSError as error:
        raise SandboxException(f"cannot stage {what}: {error}") from error
    file.seek(0)


def load(file: IO[bytes], what: str, max_size: int, use_parquet: bool = False) -> Any:
    try:
        return values.load(file, max_size, use_parquet)
    except container.TooLarge as error:
        raise NotEnoughSpaceException(f"{what} is too large: {error}") from None
    except ImportError as error:
        raise DataException(f"{what} needs {error.name}, which this Python lacks") from None
    except Exception as error:  # whatever pandas or NumPy makes of a guest's nonsense
        raise DataException(f"{what} cannot be decoded: {type(error).__name__}: {error!s:.300}") from None


def reader_source() -> str:
    return bundle.build()[1]


class Spool(Iterator[bytes]):
    """A temporary file on the host that gives its contents in pieces, and closes when dropped."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def __next__(self) -> bytes:
        if chunk := self.file.read(CHUNK_BYTES):
            return chunk
        raise StopIteration


def pack(value: object, what: str, use_parquet: bool = False) -> Spool:
    spool = Spool()
    dump(value, spool.file, what, use_parquet)
    return spool


def to_file(frame: Any, name: str) -> Spool:
    """The name's suffix chooses the form."""
    suffix = os.path.splitext(name)[1].lower()
    if suffix == ".frame":
        return pack(frame, name)
    spool = Spool()
    _write_foreign(frame.to_frame() if frame.ndim == 1 else frame, spool.file, name, suffix)
    spool.file.seek(0)
    return spool


def _write_foreign(frame: Any, file: IO[bytes], name: str, suffix: str) -> None:
    if suffix not in (".csv", ".parquet"):
        raise InvalidArgumentException(f"a DataFrame's file must end in .frame, .parquet or .csv: {name!r}")
    try:
        if suffix == ".parquet":
            frame.to_parquet(file)
        else:
            only_counts = frame.index.names == [None] and frame.index.dtype.kind in "iu"
            frame.to_csv(file, index=not only_counts, mode="wb")
    except ImportError:
        raise InvalidArgumentException(f"writing {name} needs pyarrow; a .frame file does not") from None
    except (ValueError, TypeError, NotImplementedError) as error:
        raise InvalidArgumentException(f"cannot write {name}: {error}; try a .frame file") from None


def from_file(source: bytes | Path, what: str, max_size: int) -> Steps[Any]:
    with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
        start = file.read(len(container.MAGIC))
        if start == container.MAGIC:
            frame = yield from block(load, file, what, max_size)
        else:
            converted = yield from _convert(
                source, "parquet" if start[:4] == b"PAR1" else "CSV", what, max_size
            )
            frame = yield from block(load, io.BytesIO(converted), what, max_size)
    if not values.is_frame(frame):
        raise DataException(f"{what} holds a {type(frame).__name__}, not a DataFrame")
    return frame


def _convert(source: bytes | Path, form: str, what: str, max_size: int) -> Steps[bytes]:
    from glovebox.running import Job, perform

    job = Job(
        CONVERTER,
        files={"input": source, READER_NAME: reader_source()},
        args=[form],
        python=sys.executable,
        memory=CONVERTER_MEMORY + 4 * max_size,
        max_files=max_size,
        timeout=CONVERTER_SECONDS,
    )
    done = yield from perform(job)
    cause = done.message or done.stderr.strip().rpartition("\n")[2]
    if done.ok and "output" in done.files:
        return done.files["output"]
    if done.ok or done.status == "memory_limit" or "MemoryError" in cause:
        raise NotEnoughSpaceException(f"{what} would take more than {max_size} bytes; raise max_size")
    if form == "parquet" and not parquet.is_available():
        cause = "this Python lacks pyarrow"
    raise DataException(f"{what} cannot be read as {form}: {cause:.300}")


def read(source: object, max_size: int) -> Steps[Any]:
    check_size(max_size)
    if isinstance(source, bytes):
        return from_file(source, "the file", max_size)
    if not isinstance(source, os.PathLike):
        raise wrong_type("source", "bytes or a pathlib.Path", source)
    if not os.path.isfile(source):
        raise InvalidArgumentException(f"there is no file {os.fspath(source)} on the host")
    return from_file(Path(source), os.fspath(source), max_size)
