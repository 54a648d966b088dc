"""The `budgets` section: each limit under a guest that pushes at it, measured from outside."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

import budgets_host as host
import measure
from budgets_floods import FLOODS, MIB, OVERDRAW, STOPPED, Flood, make_venv, title
from runners import GLOVEBOX, BenchmarkError
from tables import table

FLOOD_PROGRAM = GLOVEBOX.parent / "bench/floods"
WORKERS_SCRIPT = Path(__file__).resolve().parent / "workloads/shared_frame.py"
LIMIT_MIB, SMALL_LIMIT_MIB = 256, 64
TIME_LIMIT_MS, ALLOWED_LATE_MS, REPEATS = 300, 50, 3


@dataclass(frozen=True)
class Sandbox:
    python: str
    folder: Path
    platform: str = "trap"

    def command(self, verb: str, *arguments: str) -> list[str]:
        common = [
            f"--python={self.python}",
            f"--platform={self.platform}",
            f"--report={self.folder}/report.json",
        ]
        return [str(GLOVEBOX), verb, *common, *arguments]

    def flood(self, name: str, mebibytes: int, *options: str) -> list[str]:
        guest = [f"--mount={FLOOD_PROGRAM}:/floods", "--", "/floods", name, str(mebibytes)]
        if name != "copy-up":
            return self.command("exec", *options, *guest)
        python, large = make_venv(self.python, self.folder / "venv", mebibytes * MIB)
        return replace(self, python=str(python)).command("exec", *options, *guest, str(large))

    def report(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "report.json").read_text()))

    def run(self, command: list[str], status: str = "exited") -> measure.Sample:
        cpu, start = measure.reaped_cpu(), time.perf_counter()
        done = subprocess.run(command, input=b"", capture_output=True, check=False)
        sample = measure.Sample(time.perf_counter() - start, measure.reaped_cpu() - cpu, done.stdout, None)
        if self.report()["status"] != status or (status == "exited" and done.returncode):
            raise BenchmarkError(f"{' '.join(command)} gave status {done.returncode}: {done.stderr[-500:]!r}")
        return sample


def verdict(met: bool) -> str:
    return "yes" if met else "**no**"


def settled_machine_bytes() -> int:
    """The host frees some of an ended run's memory only after a delay."""
    before = host.machine_bytes()
    for _ in range(20):
        time.sleep(0.05)
        earlier, before = before, host.machine_bytes()
        if earlier - before < MIB // 2:
            break
    return before


def watch_flood(command: list[str]) -> tuple[str, int | None, int]:
    """What the guest printed, and the peaks of the sandbox's processes and of the whole host's growth."""
    before, growth = settled_machine_bytes(), [0]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        assert process.stdout

        def watch_machine() -> None:
            while process.poll() is None:
                growth[0] = max(growth[0], host.machine_bytes() - before)
                time.sleep(0.0005)

        threading.Thread(target=watch_machine, daemon=True).start()
        with ThreadPoolExecutor(1) as reader:
            line = reader.submit(process.stdout.readline)
            try:
                peak: int | None = host.peak_until(process.pid, line.done)
            except PermissionError:
                peak = None
            return line.result().decode().strip(), peak, growth[0]


def flood_row(sandbox: Sandbox, flood: Flood) -> list[str]:
    limit = SMALL_LIMIT_MIB if flood.small else LIMIT_MIB
    if flood.name.endswith(("bomb", "mappings")):
        limit = SMALL_LIMIT_MIB  # so that an unstopped one stays at a few thousand processes
    printed, peak, growth = watch_flood(
        sandbox.flood(flood.name, OVERDRAW * limit, f"--memory={limit}M", "--timeout=120", *flood.options)
    )
    status = sandbox.report()["status"]
    ending, allowed = printed if status == "exited" else status, host.allowance(limit * MIB)
    sizes = [
        "hidden" if size is None else f"{size / MIB:.0f}" for size in (limit * MIB, allowed, peak, growth)
    ]
    met = ending in flood.endings and max(peak or 0, growth) <= allowed
    return [title(flood), sandbox.platform, ending, *sizes, verdict(met)]


def floods(sandbox: Sandbox) -> str:
    """The platforms differ in how guests are held, so ptrace gets the floods that only sampling can stop."""
    rows = [["Flood", "Platform", "Ending", "Limit, MiB", "Allowed", "Peak: processes", "Peak: host", "Met"]]
    rows += [flood_row(sandbox, flood) for flood in FLOODS]
    traced = replace(sandbox, platform="ptrace")
    return table(rows + [flood_row(traced, flood) for flood in FLOODS if flood.endings == (STOPPED,)], 3)


def lateness(sandbox: Sandbox, name: str, option: str) -> list[str]:
    """Both figures cover the whole command, with its start, its end and the broker."""
    copies = name == "copy-up"
    limit = TIME_LIMIT_MS // 10 if copies else TIME_LIMIT_MS
    wall = option == "--timeout"
    limits = ["--cpu-time=none" if wall else "--timeout=20", f"{option}={limit}ms"]
    command = sandbox.flood(name, 200 if copies else 50, *limits)
    late = []
    for _ in range(REPEATS):
        sample = sandbox.run(command, "wall_limit" if wall else "cpu_limit")
        late.append((sample.wall if wall else sample.cpu) * 1000 - limit)
    figures = [f"{value:.0f}" for value in (limit, median(late), max(late))]
    return [name, option, sandbox.platform, *figures, verdict(max(late) <= ALLOWED_LATE_MS)]


def time_limits(sandboxes: list[Sandbox]) -> str:
    names = [
        "spin",
        "spin-in-two",
        "spin-in-many",
        "syscalls",
        "exited-children",
        "brief-children",
        "copy-up",
    ]
    rows = [["Guest", "Limit", "Platform", "ms", "Past it: median", "Worst", "Within 50 ms"]]
    for option in ("--timeout", "--cpu-time"):
        rows += [lateness(sandbox, name, option) for name in names for sandbox in sandboxes]
    return table(rows, 3)


def one_core(sandbox: Sandbox) -> list[str]:
    sample = sandbox.run(sandbox.flood("spin-in-two", 30, "--cpus=1"))
    cores = sample.cpu / sample.wall
    return [
        f"`--cpus 1`, two busy processes, {sandbox.platform}",
        f"{cores:.2f} cores",
        verdict(cores < 1.05),
    ]


def survives(sandbox: Sandbox, what: str, command: list[str]) -> list[str]:
    done = subprocess.run(command, input=b"", capture_output=True, check=False)
    figure = f"status {done.returncode}, peak {sandbox.report()['peak_memory_bytes'] / MIB:.0f} MiB"
    return [f"{what}, {sandbox.platform}", figure, verdict(done.returncode == 0)]


def no_false_kills(sandbox: Sandbox) -> list[list[str]]:
    workers = sandbox.command("run", "--memory=512M", str(WORKERS_SCRIPT))
    reservations = sandbox.flood("reservations", 1024, "--memory=64M")
    return [
        survives(sandbox, "Eight workers share a 200 MB frame in 512M", workers),
        survives(sandbox, "100 GiB of reservations in 64M", reservations),
    ]


def watching(sandbox: Sandbox, name: str, what: str) -> list[str]:
    """These guests make no calls while they work, so all the CPU time that is not theirs goes to watching."""
    sandbox.run(sandbox.flood(name, 256, "--memory=512M", f"--cpus={len(os.sched_getaffinity(0))}"))
    report = sandbox.report()
    share = (report["cpu_ms"] - report["guest_cpu_ms"]) / report["guest_cpu_ms"]
    return [f"Watching {what} at half of 512M", f"{share:.2%} of the guest's CPU time", verdict(share < 0.02)]


def leaks(python: str, folder: Path, runs: int = 1000) -> list[str]:
    """Each run has a home and a temporary folder in `folder`, so a file that it leaves shows."""
    command = [str(GLOVEBOX), "exec", f"--python={python}", "--", "/bin/sh", "-c", "echo a > b; cat b"]
    environment = {"PATH": os.defpath, "HOME": str(folder), "TMPDIR": str(folder)}
    memory, descriptors = settled_machine_bytes(), host.open_files()
    for _ in range(runs):
        if (
            subprocess.run(
                command, input=b"", capture_output=True, cwd=folder, env=environment, check=False
            ).stdout
            != b"a\n"
        ):
            raise BenchmarkError("a run of the shell gave the wrong output")
    processes = sum(map(len, measure.generations()))
    time.sleep(1)
    memory, descriptors = settled_machine_bytes() - memory, host.open_files() - descriptors
    files = len(list(folder.rglob("*")))
    figure = f"{processes} processes, {files} files, {descriptors:+} open files, {memory / MIB:+.1f} MiB"
    # The last two are the whole host's. Its own drift stays under a tenth of a file and two pages a run.
    met = not processes and not files and descriptors < runs // 10 and memory < runs * 8192
    return [f"Left by {runs:,} runs in a row", figure, verdict(met)]


def crowd(python: str, count: int = 100) -> list[str]:
    """None gets its question until all have started."""
    code = "print(flush=True); open('n', 'w').write(input()); print(sum(range(int(open('n').read()))))"
    command = [str(GLOVEBOX), "exec", f"--python={python}", "--timeout=120", "--", python, "-c", code]
    pipe = subprocess.PIPE
    running = [subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) for _ in range(count)]
    for process in running:
        assert process.stdout
        process.stdout.readline()

    def answers(index: int) -> bool:
        number = 100_000 + index
        return running[index].communicate(b"%d\n" % number)[0] == b"%d\n" % (number * (number - 1) // 2)

    with ThreadPoolExecutor(count) as pool:
        right = sum(pool.map(answers, range(count)))
    return [f"{count} sandboxes at once", f"{right} right answers", verdict(right == count)]


def section(python: str) -> None:
    print("bench: budgets", file=sys.stderr)
    with (
        tempfile.TemporaryDirectory(prefix="glovebox-bench-", dir="/var/tmp") as name,
        measure.alarm("budgets"),
    ):
        trap = Sandbox(python, Path(name))
        both = [trap, replace(trap, platform="ptrace")]
        print(floods(trap), end="\n\n", flush=True)
        print(time_limits(both), end="\n\n", flush=True)
        rows = [["Check", "Result", "Met"], *map(one_core, both)]
        rows += [row for sandbox in both for row in no_false_kills(sandbox)]
        rows += [watching(trap, "work", "one process"), watching(trap, "work-in-many", "16 processes")]
        (empty := Path(name, "empty")).mkdir()
        print(table([*rows, leaks(python, empty), crowd(python)], 2), end="\n\n")
