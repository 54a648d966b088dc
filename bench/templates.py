"""Runs from the `data` template against native Python, the memory of idle ones, and the time to wake."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import measure
import runners
from runners import GLOVEBOX, BenchmarkError, Job, Runner
from tables import figure, table

IDLE_SANDBOXES = 9
SHORT_RUNS_PER_ROUND = 10
MEGABYTE = 10**6
Row = list[str]

# A background process that has written to every page, as a long-lived Python would have.
HOLDER = """
import os, sys, time
held = bytearray(os.urandom(1000)) * (int(sys.argv[1]) * 1000)
if not os.fork():
    open("/tmp/holder", "w").write(str(os.getpid()))
    os.close(1), os.close(2)
    time.sleep(1e6)
while not os.path.exists("/tmp/holder") or not os.path.getsize("/tmp/holder"):
    time.sleep(0.01)
"""


def row(name: str, ours: float, other: float, unit: str, target: float) -> Row:
    ratio = ours / other
    verdict = "met" if ratio <= target else "missed"
    return [name, f"{figure(ours)} {unit}", f"{figure(other)} {unit}", f"{ratio:.2f}", f"{target:g}", verdict]


def take_turns(first: Callable[[], float], second: Callable[[], float], rounds: int) -> tuple[float, float]:
    """The median of each, after a round that is not counted."""
    taken: dict[Callable[[], float], list[float]] = {first: [], second: []}
    for turn in range(rounds + 1):
        for action in (first, second) if turn % 2 else (second, first):
            taken[action].append(action())
    return median(taken[first][1:]), median(taken[second][1:])


def from_template(python: str, *words: str) -> list[str]:
    return [str(GLOVEBOX), "run", f"--python={python}", "--template=data", *words]


def race(
    ours: Runner, native: Runner, job: Job, rounds: int, variables: dict[str, str]
) -> tuple[float, float]:
    expected = measure.sample(native, job, variables)

    def timed(runner: Runner) -> float:
        sample = measure.sample(runner, job, variables)
        if (sample.stdout, sample.files) != (expected.stdout, expected.files):
            raise BenchmarkError(f"{job.name} under {runner.title} gave other output than the native run")
        return sample.wall * 1e3

    return take_turns(lambda: timed(ours), lambda: timed(native), rounds)


def churn(python: str, rounds: int, job: Job, variables: dict[str, str]) -> Row:
    words = ["--in=customers.csv", "--out=results", str(job.program)]
    ours = Runner("template", "the template", lambda *_: from_template(python, *words), results="results")
    times = race(ours, runners.native(python), job, rounds, variables)
    return row("churn, against cold native", *times, "ms", 0.25)


def print_one(python: str, rounds: int, variables: dict[str, str]) -> Row:
    words = ["-c", "print(1)"]
    ours = Runner("template", "the template", lambda *_: from_template(python, *words))
    native = Runner("native", "native", lambda *_: [python, *words])
    times = race(ours, native, Job("print(1)", Path()), rounds * SHORT_RUNS_PER_ROUND, variables)
    return row("`print(1)`, against native", *times, "ms", 1)


@contextlib.contextmanager
def idle_sandbox(python: str, job: Job, variables: dict[str, str]) -> Iterator[None]:
    command, pipe = from_template(python, "--timeout=none", str(job.program)), subprocess.PIPE
    with subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe) as process:
        if not process.stdout or not process.stdout.readline():
            raise BenchmarkError("an idle sandbox did not start from the template")
        yield


def further_memory(python: str, job: Job, variables: dict[str, str]) -> Row:
    name, totals = "PSS of each further idle sandbox", []
    with contextlib.ExitStack() as sandboxes, measure.alarm(name):
        for count in (1, IDLE_SANDBOXES - 1):
            for _ in range(count):
                sandboxes.enter_context(idle_sandbox(python, job, variables))
            time.sleep(measure.SETTLE_SECONDS)
            totals.append(measure.pss([pid for generation in measure.generations() for pid in generation]))
    one, all_ = totals
    if one is None or all_ is None:
        return [name, "hidden", "", "", "12 MB", "needs root"]
    each = (all_ - one) / (IDLE_SANDBOXES - 1) / MEGABYTE
    return [name, f"{figure(each)} MB", "", "", "12 MB", "met" if each <= 12 else "missed"]


def waking(python: str, rounds: int, variables: dict[str, str]) -> Row:
    def glovebox(*words: str) -> float:
        start = time.perf_counter()
        done = subprocess.run([GLOVEBOX, *words], env=variables, input=b"", capture_output=True, check=False)
        if done.returncode:
            raise BenchmarkError(f"glovebox {words[0]} failed: {done.stderr.decode(errors='replace')}")
        return (time.perf_counter() - start) * 1e3

    def wake(name: str) -> float:
        glovebox("pause", name)
        return glovebox("exec", f"--sandbox={name}", "--", "sh", "-c", "read pid < /tmp/holder; kill -0 $pid")

    with contextlib.ExitStack() as sandboxes, measure.alarm("waking"):
        for name, megabytes in [("large", 1000), ("small", 100)]:
            glovebox("create", name, f"--python={python}", "--memory=2G")
            sandboxes.callback(glovebox, "rm", name)
            glovebox("run", f"--sandbox={name}", "-c", HOLDER, str(megabytes))
        times = take_turns(lambda: wake("large"), lambda: wake("small"), rounds)
    return row("Waking with 1 GB, against 100 MB", *times, "ms", 2)


def section(python: str, rounds: int, jobs: dict[str, Job], environment: dict[str, str]) -> str:
    print("bench: templates", file=sys.stderr)
    # On a disk, as a user's store is.
    with tempfile.TemporaryDirectory(prefix="glovebox-bench-", dir="/var/tmp") as store:
        variables = {**environment, "GLOVEBOX_HOME": store}
        build = subprocess.run(from_template(python, "-c", ""), env=variables, input=b"", check=False)
        if build.returncode:
            raise BenchmarkError("the data template could not be built")
        os.sync()
        rows = [
            ["Figure", "Glovebox", "The other", "Ratio", "At most", ""],
            churn(python, rounds, jobs["churn"], variables),
            print_one(python, rounds, variables),
            further_memory(python, jobs["idle"], variables),
            waking(python, rounds, variables),
        ]
    return table(rows)
