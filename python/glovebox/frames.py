"""DataFrames as files, and the host's guard around what portable/ encodes and decodes."""

from __future__ import annotations

import contextlib
import io
import os
import sys
import tempfile
import weakref
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

from glovebox.data import CHUNK_BYTES, MAX_BYTES, is_frame
from glovebox.driver import Steps, block
from glovebox.errors import DataException, InvalidArgumentException, NotEnoughSpaceException, SandboxException
from glovebox.options import PathName, wrong_type
from glovebox.portable import bundle, container, parquet, values

if TYPE_CHECKING:
    from glovebox.files import BaseFilesystem

# The module that goes into the working folder with a .frame file, for the guest to read it with.
READER_NAME = "glovebox_data.py"

# A sandbox reads Parquet and CSV, since they can unpack to any size and Parquet's metadata can run code.
CONVERTER = """
import sys, pandas, glovebox_data
frame = pandas.read_parquet("input") if sys.argv[1] == "parquet" else pandas.read_csv("input")
glovebox_data.write("output", frame)
"""
CONVERTER_MEMORY = 512 << 20
CONVERTER_SECONDS = 300


def check_size(max_bytes: object) -> None:
    if type(max_bytes) is not int or max_bytes <= 0:
        raise InvalidArgumentException(f"max_bytes must be a number of bytes above 0, not {max_bytes!r}")


@contextlib.contextmanager
def _staging(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SandboxException(f"{what}: the host's temporary folder failed: {error}") from error


def dump(value: object, file: IO[bytes], what: str, use_parquet: bool = False) -> None:
    try:
        with _staging(what):
            values.dump(value, file, use_parquet)
            file.seek(0)
    except container.Unsupported as error:
        raise InvalidArgumentException(f"{what}: {error}") from None


def load(file: IO[bytes], what: str, max_bytes: int, use_parquet: bool = False) -> Any:
    try:
        return values.load(file, max_bytes, use_parquet)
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


def fetch(files: BaseFilesystem, path: PathName, what: str, max_bytes: int, **options: Any) -> Steps[Spool]:
    """Streams a guest's file to the host's disk, so that only the decoded value takes memory."""
    spool = Spool()
    try:
        stream = yield from files._read(path, "stream", max_bytes=max_bytes, **options)
    except NotEnoughSpaceException:
        raise NotEnoughSpaceException(f"{what} is larger than {max_bytes} bytes; raise max_bytes") from None
    with stream._transfer, _staging(what):
        while chunk := (yield from stream._next()):
            yield from block(spool.file.write, chunk)
        spool.file.seek(0)
    return spool


def from_sandbox(files: BaseFilesystem, path: PathName, max_bytes: int | None, **options: Any) -> Steps[Any]:
    max_bytes = MAX_BYTES if max_bytes is None else max_bytes
    spool = yield from fetch(files, path, str(path), max_bytes, **options)
    return (yield from from_file(spool.file, str(path), max_bytes))


def from_file(file: IO[bytes], what: str, max_bytes: int) -> Steps[Any]:
    start = file.read(len(container.MAGIC))
    if start != container.MAGIC:
        file.seek(0)
        form = "parquet" if start.startswith(b"PAR1") else "CSV"
        file = io.BytesIO((yield from _convert(file, form, what, max_bytes)))
    frame = yield from block(load, file, what, max_bytes)
    if not is_frame(frame):
        raise DataException(f"{what} holds a {type(frame).__name__}, not a DataFrame")
    return frame


def _convert(source: IO[bytes], form: str, what: str, max_bytes: int) -> Steps[bytes]:
    from glovebox.running import Job, perform

    job = Job(
        CONVERTER,
        files={"input": source, READER_NAME: reader_source()},
        args=[form],
        python=sys.executable,
        memory=CONVERTER_MEMORY + 4 * max_bytes,
        max_files=max_bytes,
        timeout=CONVERTER_SECONDS,
    )
    done = yield from perform(job)
    cause = done.message or done.stderr.strip().rpartition("\n")[2]
    if done.ok and "output" in done.files:
        return done.files["output"]
    if done.ok or done.status == "memory_limit" or "MemoryError" in cause:
        raise NotEnoughSpaceException(f"{what} would take more than {max_bytes} bytes; raise max_bytes")
    if form == "parquet" and not parquet.is_available():
        cause = "this Python lacks pyarrow"
    raise DataException(f"{what} cannot be read as {form}: {cause:.300}")


def read(source: object, max_bytes: int) -> Steps[Any]:
    check_size(max_bytes)
    if isinstance(source, (bytes, bytearray)):
        return (yield from from_file(io.BytesIO(source), "the file", max_bytes))
    if not isinstance(source, os.PathLike):
        raise wrong_type("source", "bytes or a pathlib.Path", source)
    try:
        with open(source, "rb") as file:
            return (yield from from_file(file, os.fspath(source), max_bytes))
    except OSError as error:
        raise InvalidArgumentException(
            f"cannot read {os.fspath(source)} on the host: {error.strerror}"
        ) from None
