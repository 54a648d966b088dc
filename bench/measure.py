"""Times one whole run of a job, and looks at a sandbox that is doing nothing."""

import contextlib
import ctypes
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runners import BenchmarkError, Job, Runner

PR_SET_CHILD_SUBREAPER = 36
RUN_SECONDS = 900
SETTLE_SECONDS = 0.5
IDLE_SECONDS = 2.0


@dataclass(frozen=True)
class Sample:
    wall: float  # seconds
    cpu: float  # of every process that the run started
    stdout: bytes
    files: dict[str, bytes] | None  # None if the runner keeps them inside


@dataclass(frozen=True)
class Idle:
    cpu_share: float  # of one core
    pss: int | None  # bytes, of every process; None if the host hides some
    supervisors_pss: int | None  # of the command and its direct children alone


def adopt_orphans() -> None:
    """A process's CPU time is counted only by whoever reaps it."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def reap_orphans() -> None:
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def reaped_cpu() -> float:
    reap_orphans()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextlib.contextmanager
def workplace(job: Job, environment: dict[str, str]) -> Iterator[tuple[Path, dict[str, str]]]:
    with tempfile.TemporaryDirectory(prefix="glovebox-bench-", dir="/dev/shm") as name:
        home, temporary = Path(name, "home"), Path(name, "tmp")
        home.mkdir()
        temporary.mkdir()
        for path in job.inputs:
            shutil.copy(path, home)
        yield home, {**environment, "HOME": str(home), "TMPDIR": str(temporary)}


def new_files(job: Job, folder: Path) -> dict[str, bytes]:
    inputs = {path.name for path in job.inputs}
    return {
        path.name: path.read_bytes()
        for path in folder.glob("*")
        if path.is_file() and path.name not in inputs
    }


def sample(runner: Runner, job: Job, environment: dict[str, str], copies: int = 1) -> Sample:
    """The copies start together, and are timed until the last has ended."""
    what, pipe = f"{job.name} under {runner.title}", subprocess.PIPE
    with contextlib.ExitStack() as stack:
        places = [stack.enter_context(workplace(job, environment)) for _ in range(copies)]
        commands = [runner.command(job, home) for home, _ in places]
        cpu, start = reaped_cpu(), time.perf_counter()
        # With a timeout of its own, subprocess would poll for the end and blur short runs.
        with alarm(what):
            processes = []
            for command, (home, variables) in zip(commands, places, strict=True):
                process = subprocess.Popen(
                    command, cwd=home, env=variables, stdin=pipe, stdout=pipe, stderr=pipe
                )
                stack.callback(process.kill)
                processes.append(process)
            outputs = [process.communicate(b"") for process in processes]
            wall = time.perf_counter() - start
            cpu = reaped_cpu() - cpu
        samples = []
        for process, (stdout, stderr), (home, _) in zip(processes, outputs, places, strict=True):
            if process.returncode != 0:
                detail = stderr.decode(errors="replace").strip()[-2000:]
                raise BenchmarkError(f"{what} gave status {process.returncode}: {detail}")
            samples.append(
                Sample(wall, cpu, stdout, new_files(job, home / runner.results) if runner.results else None)
            )
    if any(other != samples[0] for other in samples):
        raise BenchmarkError(f"the copies of {what} gave different results")
    return samples[0]


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextlib.contextmanager
def alarm(what: str, seconds: int = RUN_SECONDS) -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise BenchmarkError(f"{what} did not end in {seconds} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


def generations() -> list[list[int]]:
    """This process's children, then theirs, and so on."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_bytes().rpartition(b")")[2].split()[1])
    found = [[os.getpid()]]
    while children := [pid for pid, parent in parents.items() if parent in found[-1]]:
        found.append(children)
    return found[1:]


def cpu_seconds(pids: list[int]) -> float:
    """Reads each process's CPU-time clock, whose id Linux derives from the pid."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def pss(pids: list[int]) -> int | None:
    try:
        lines = [line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()]
    except OSError:
        return None
    return sum(int(line.split()[1]) << 10 for line in lines if line.startswith("Pss:"))


def idle(runner: Runner, job: Job, environment: dict[str, str]) -> Idle:
    """`job` prints a line, then waits for the end of its input."""
    reap_orphans()
    pipe = subprocess.PIPE
    with (
        workplace(job, environment) as (home, variables),
        subprocess.Popen(
            runner.command(job, home), cwd=home, env=variables, stdin=pipe, stdout=pipe
        ) as process,
        alarm(f"{job.name} under {runner.title}"),
    ):
        if not process.stdout or not process.stdout.readline():
            raise BenchmarkError(f"{job.name} under {runner.title} did not start")
        time.sleep(SETTLE_SECONDS)
        family = generations()
        pids = [pid for generation in family for pid in generation]
        before = cpu_seconds(pids)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(pids) - before) / IDLE_SECONDS
        return Idle(share, pss(pids), pss([pid for generation in family[:2] for pid in generation]))
