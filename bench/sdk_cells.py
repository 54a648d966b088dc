"""A trivial cell, and a new sandbox's first cell against starting native Python.

Its rows belong to the `sdk` section, which has put the package on the path and chosen a store."""

import subprocess
import time
from statistics import median

import glovebox
import runners
from runners import BenchmarkError
from tables import figure
from templates import SHORT_RUNS_PER_ROUND, Row, row, take_turns

CELLS_PER_ROUND, RESTS_PER_ROUND = 200, 5
REST_SECONDS = 0.15  # after which the cores are asleep and their caches cold


def milliseconds_for_a_cell(box: glovebox.Sandbox) -> float:
    start = time.perf_counter()
    text = box.run_code("1 + 1").text
    elapsed = time.perf_counter() - start
    if text != "2":
        raise BenchmarkError(f"a trivial cell gave {text!r}")
    return elapsed * 1e3


def trivial_cells(python: str, rounds: int) -> list[Row]:
    with glovebox.Sandbox.create("data", python=python) as box:
        milliseconds_for_a_cell(box)
        in_a_row = median(milliseconds_for_a_cell(box) for _ in range(rounds * CELLS_PER_ROUND))
        rested = []
        for _ in range(rounds * RESTS_PER_ROUND):
            time.sleep(REST_SECONDS)
            rested.append(milliseconds_for_a_cell(box))
    return [
        [name, f"{figure(taken)} ms", "", "", "1 ms", "met" if taken <= 1 else "missed"]
        for name, taken in [("A trivial cell", in_a_row), ("A trivial cell, after a rest", median(rested))]
    ]


def first_cell(python: str, rounds: int) -> Row:
    variables = runners.guest_environment(python)

    def ours() -> float:
        start = time.perf_counter()
        with glovebox.Sandbox.create("data", python=python) as box:
            return (time.perf_counter() - start) * 1e3 + milliseconds_for_a_cell(box)

    def native() -> float:
        start = time.perf_counter()
        subprocess.run([python, "-c", "1 + 1"], env=variables, check=True)
        return (time.perf_counter() - start) * 1e3

    times = take_turns(ours, native, rounds * SHORT_RUNS_PER_ROUND)
    return row("A `data` sandbox and its first cell, against starting native Python", *times, "ms", 1)


def rows(python: str, rounds: int) -> list[Row]:
    return [*trivial_cells(python, rounds), first_cell(python, rounds)]
