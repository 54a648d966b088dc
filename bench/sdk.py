"""The Python package's figures: cells, batches, and files beside the host's own tmpfs."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import TypeVar
from unittest import mock

import runners
from runners import BenchmarkError
from tables import figure, table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

import glovebox
import sdk_batches
import sdk_cells

T = TypeVar("T")
MEGABYTES, TARGET = 250, 500


def timed(speeds: list[float], action: Callable[[], T]) -> T:
    start = time.perf_counter()
    result = action()
    speeds.append(MEGABYTES / (time.perf_counter() - start))
    return result


def one_round(box: glovebox.Sandbox, path: Path, data: bytes, speeds: dict[str, list[float]]) -> None:
    def move(name: str, action: Callable[[], T]) -> T:
        return timed(speeds.setdefault(name, []), action)

    move("`Path.write_bytes`", lambda: path.write_bytes(data))
    right = [move("`Path.read_bytes`", path.read_bytes) == data]
    move("`files.write`, from bytes", lambda: box.files.write("large", data))
    right.append(move("`files.read`, as bytes", lambda: box.files.read("large", "bytes")) == data)
    box.files.remove("large")
    move("`files.write`, from a path", lambda: box.files.write("large", path))
    streamed = move("`files.read`, as a stream", lambda: sum(map(len, box.files.read("large", "stream"))))
    path.unlink()
    move("`files.download`", lambda: box.files.download("large", path))
    if not all(right) or streamed != len(data) or path.read_bytes() != data:
        raise BenchmarkError("a file changed on its way")
    path.unlink()
    box.files.remove("large")


def files(python: str, rounds: int) -> str:
    data = os.urandom(1_000_000) * MEGABYTES
    speeds: dict[str, list[float]] = {}
    with glovebox.Sandbox.create(python=python) as box, tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        for _ in range(rounds + 1):
            one_round(box, Path(folder, "large"), data, speeds)
    rows = [[f"A file of {MEGABYTES} MB", "MB/s", "Least to most", "At least", ""]]
    for name, (_, *taken) in speeds.items():
        verdict = [str(TARGET), "met" if median(taken) >= TARGET else "missed"]
        spread = f"{figure(min(taken))} to {figure(max(taken))}"
        rows.append([name, figure(median(taken)), spread, *(verdict if "files." in name else ["", ""])])
    return table(rows)


def section(python: str, rounds: int) -> str:
    print("bench: sdk", file=sys.stderr)
    # On a disk, as a user's store is.
    with (
        tempfile.TemporaryDirectory(prefix="glovebox-bench-", dir="/var/tmp") as store,
        mock.patch.dict(os.environ, GLOVEBOX_HOME=store, GLOVEBOX_BUILD=str(runners.GLOVEBOX.parent)),
    ):
        try:
            rows = [["Figure", "Glovebox", "The other", "Ratio", "At most", ""]]
            rows += sdk_cells.rows(python, rounds) + sdk_batches.rows(python, rounds)
            return f"{table(rows)}\n\n{files(python, rounds)}"
        except glovebox.SandboxException as error:
            raise BenchmarkError(str(error)) from error
