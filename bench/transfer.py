"""Moves files into and out of a lasting sandbox with `glovebox cp`, beside cp itself. All are in memory."""

import filecmp
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import runners
import tables
from runners import BenchmarkError

MEGABYTES, SMALL_FILES = 256, 2000
CASES = {
    "large": f"One file of {MEGABYTES} MB",
    "folder": f"{SMALL_FILES:,} files of 1 kB",
    "small": "One file of 1 kB",
}


def make_sources(folder: Path) -> None:
    (folder / "large").write_bytes(os.urandom(10**6) * MEGABYTES)
    (folder / "small").write_bytes(os.urandom(1000))
    for number in range(SMALL_FILES):
        path = folder / "folder" / str(number // 100) / str(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(1000))


def timed(folder: Path, *command: str | Path) -> float:
    environment = {"PATH": os.defpath, "GLOVEBOX_HOME": str(folder / "store")}
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, check=False)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise BenchmarkError(f"{' '.join(map(str, command))} gave status {done.returncode}")
    return seconds


def check_and_remove(source: Path, target: Path) -> None:
    for path in [source, *source.rglob("*")]:
        if path.is_file() and not filecmp.cmp(path, target / path.relative_to(source.parent), shallow=False):
            raise BenchmarkError(f"the copy of {path} differs")
    shutil.rmtree(target)


def one_round(folder: Path, name: str) -> list[float]:
    """Seconds for cp, for the copy in, and for the copy out."""
    target = folder / "target"
    target.mkdir()
    seconds = [timed(folder, "cp", "-r", name, target)]
    check_and_remove(folder / name, target)
    target.mkdir()
    seconds.append(timed(folder, runners.GLOVEBOX, "cp", name, "box:"))
    seconds.append(timed(folder, runners.GLOVEBOX, "cp", f"box:{name}", target))
    check_and_remove(folder / name, target)
    timed(folder, runners.GLOVEBOX, "exec", "--sandbox=box", "--", "rm", "-r", name)
    return seconds


def compare(folder: Path, rounds: int) -> str:
    rows = [["Copy", "Way", "ms", "Least to most", "MB/s"]]
    for name, title in CASES.items():
        turns = [one_round(folder, name) for _ in range(rounds + 1)][1:]
        for way, taken in zip(
            ["cp", "glovebox cp, in", "glovebox cp, out"], zip(*turns, strict=True), strict=True
        ):
            spread = f"{tables.figure(min(taken) * 1e3)} to {tables.figure(max(taken) * 1e3)}"
            speed = tables.figure(MEGABYTES / median(taken)) if name == "large" else ""
            rows.append([title, way, tables.figure(median(taken) * 1e3), spread, speed])
    return tables.table(rows, text_columns=2)


def section(python: str, rounds: int) -> str:
    print("bench: transfer", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="glovebox-bench-", dir="/dev/shm") as name:
        folder = Path(name)
        make_sources(folder)
        timed(folder, runners.GLOVEBOX, "create", "box", f"--python={python}")
        try:
            return compare(folder, rounds)
        finally:
            timed(folder, runners.GLOVEBOX, "rm", "box")
