"""Runs one program under one layer, and leaves no process behind.

A program calls `mark(NAME)` to print a line and wait for the lab's answer, so that the lab can look at it
from outside at a known point."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import measure
from runners import BenchmarkError

from compare.layers import Budget, Launch, Layer

AMPLE = Budget(cpu_seconds=60, memory=2 << 30)
CAP_SECONDS = 120
PRELUDE = """\
def mark(name):
    print("mark", name, flush=True)
    input()
"""


@dataclass(frozen=True)
class Installed:
    layer: Layer
    tool: Path


def descendants() -> set[int]:
    return {pid for generation in measure.generations() for pid in generation}


class Guest:
    def __init__(self, command: list[str], folder: Path, variables: dict[str, str]) -> None:
        self.others = descendants()
        self.output = ""
        self.errors = folder / "stderr"
        environment = {"PATH": os.defpath, "HOME": str(folder), "TMPDIR": str(folder), **variables}
        pipe = subprocess.PIPE
        with self.errors.open("wb") as errors:
            self.launched = time.perf_counter()
            self.process = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=errors, bufsize=0
            )

    def reaches(self, name: str) -> bool:
        """Reads up to that mark. False if the output ends first."""
        for line in self.process.stdout or ():
            if line == f"mark {name}\n".encode():
                return True
            self.output += line.decode(errors="replace")
        return False

    def expect(self, name: str) -> None:
        if not self.reaches(name):
            raise self.failure()

    def resume(self) -> None:
        assert self.process.stdin
        self.process.stdin.write(b"\n")

    def finish(self) -> None:
        self.resume()
        if self.process.wait() != 0:
            raise self.failure()

    def failure(self) -> BenchmarkError:
        status = self.process.wait()
        return BenchmarkError(f"status {status}: {self.errors.read_text(errors='replace').strip()[-500:]!r}")

    def pids(self) -> list[int]:
        return sorted(descendants() - self.others)

    def close(self) -> None:
        """The lab is a subreaper, so each process that the layer started ends up as its child."""
        with self.process:
            self.process.kill()
        while pids := self.pids():
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            for pid in pids:
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(pid, os.WNOHANG)


@contextlib.contextmanager
def start(
    under: Installed, source: str, budget: Budget = AMPLE, variables: dict[str, str] | None = None
) -> Iterator[Guest]:
    with tempfile.TemporaryDirectory(prefix="glovebox-compare-", dir="/dev/shm") as name:
        program = Path(name, "program.py")
        program.write_text(PRELUDE + source)
        program.chmod(0o644)
        command = [str(word) for word in under.layer.command(Launch(under.tool, program, budget))]
        with (
            contextlib.closing(Guest(command, Path(name), variables or {})) as guest,
            measure.alarm("the program", CAP_SECONDS),
        ):
            yield guest
