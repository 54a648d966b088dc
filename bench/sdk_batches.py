"""`glovebox.map` over trivial programs, against `subprocess.run` of native Python on the same cores.

Its rows belong to the `sdk` section, which has put the package on the path and chosen a store."""

import os
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import glovebox
import runners
from runners import BenchmarkError
from templates import Row, row, take_turns

PROGRAMS = [f"print({number})" for number in range(200)]


def milliseconds_each(run_all: Callable[[], list[bytes]]) -> float:
    start = time.perf_counter()
    outputs = run_all()
    elapsed = time.perf_counter() - start
    if outputs != [b"%d\n" % number for number in range(len(PROGRAMS))]:
        raise BenchmarkError("a batch gave wrong output")
    return elapsed * 1e3 / len(PROGRAMS)


def rows(python: str, rounds: int) -> list[Row]:
    cores = len(os.sched_getaffinity(0))
    variables = runners.guest_environment(python)

    def native_one(code: str) -> bytes:
        command = [python, "-c", code]
        return subprocess.run(command, env=variables, input=b"", capture_output=True, check=False).stdout

    def native() -> list[bytes]:
        with ThreadPoolExecutor(cores) as pool:
            return list(pool.map(native_one, PROGRAMS))

    def ours() -> list[bytes]:
        return [result.stdout_bytes for result in glovebox.map(PROGRAMS, python=python, progress=False)]

    times = take_turns(lambda: milliseconds_each(ours), lambda: milliseconds_each(native), rounds)
    return [row(f"`map` on {cores} cores, for each program, against `subprocess.run`", *times, "ms", 1)]
