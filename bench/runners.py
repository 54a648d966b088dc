"""The ways of running a program that the benchmark compares.

Each run gets a new working folder on a tmpfs, which is also its home, as a sandbox's would be."""

import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import gvisor

NAMES = ["native", "bubblewrap", "gvisor", "trap", "ptrace"]
GLOVEBOX = Path(__file__).resolve().parents[1] / "build" / "glovebox"


class BenchmarkError(Exception):
    """A run failed or gave the wrong output, so its time would mean nothing."""


@dataclass(frozen=True)
class Job:
    name: str
    program: Path  # a Python script, or else an executable
    inputs: tuple[Path, ...] = ()

    @property
    def is_script(self) -> bool:
        return self.program.suffix == ".py"


@dataclass(frozen=True)
class Runner:
    name: str
    title: str
    command: Callable[[Job, Path], list[str]]  # given the working folder, which holds the inputs
    results: str | None = "."  # where under that folder a job's files end up, if they leave the sandbox


def glovebox_options(python: str) -> list[str]:
    """Every core, as the other runners have, and limits that no workload reaches."""
    cores = len(os.sched_getaffinity(0))
    return [f"--python={python}", f"--cpus={cores}", "--memory=4G", "--timeout=600", "--pids=4096"]


def guest_environment(python: str) -> dict[str, str]:
    command = [str(GLOVEBOX), "exec", *glovebox_options(python), "--", "/usr/bin/env", "-0"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchmarkError(f"glovebox does not run here: {done.stderr.strip()}")
    return dict(entry.split("=", 1) for entry in done.stdout.split("\0") if entry)


def direct(python: str, job: Job) -> list[str]:
    return [python, str(job.program)] if job.is_script else [str(job.program)]


def native(python: str) -> Runner:
    return Runner("native", "native", lambda job, folder: direct(python, job))


def bubblewrap(python: str) -> Runner | None:
    if not (bwrap := shutil.which("bwrap") or ""):
        return None

    def command(job: Job, folder: Path) -> list[str]:
        walls = ["--unshare-all", "--die-with-parent", "--new-session", "--ro-bind", "/", "/"]
        mounts = ["--proc", "/proc", "--dev", "/dev", "--bind", str(folder.parent), str(folder.parent)]
        return [bwrap, *walls, *mounts, "--chdir", str(folder), *direct(python, job)]

    return Runner("bubblewrap", "bubblewrap", command)


def systrap(python: str, cache: Path) -> Runner | None:
    if not (runsc := gvisor.find_or_fetch(cache / "gvisor")):
        return None

    def command(job: Job, folder: Path) -> list[str]:
        options = gvisor.options(folder.parent / "runsc")
        # gVisor's own /dev/shm hides the working folder. The inputs also lie beside the program, and writes
        # there go to an overlay in memory.
        inside = ["/usr/bin/env", "HOME=/dev/shm", "TMPDIR=/dev/shm", *direct(python, job)]
        return [str(runsc), *options, "do", "-quiet", f"-cwd={job.program.parent}", *inside]

    return Runner("gvisor", "gVisor systrap", command, results=None)


def glovebox(python: str, platform: str) -> Runner:
    def command(job: Job, folder: Path) -> list[str]:
        options = [*glovebox_options(python), f"--platform={platform}", "--out=results"]
        options += [f"--in={path.name}" for path in job.inputs]
        if job.is_script:
            return [str(GLOVEBOX), "run", *options, str(job.program)]
        return [
            str(GLOVEBOX),
            "exec",
            *options,
            f"--mount={job.program}:/bench/program",
            "--",
            "/bench/program",
        ]

    return Runner(platform, f"Glovebox {platform}", command, results="results")


def create(name: str, python: str, cache: Path) -> Runner | None:
    """None if it is not installed."""
    if name == "native":
        return native(python)
    if name == "bubblewrap":
        return bubblewrap(python)
    return systrap(python, cache) if name == "gvisor" else glovebox(python, name)
