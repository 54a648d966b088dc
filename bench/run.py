"""Compares Glovebox with native Python, bubblewrap and gVisor, and prints Markdown.

Runners take turns within each round, so that a drifting machine affects all alike. A first round warms
the host's caches and is not counted. Every run's output must match the native run's."""

import argparse
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import budgets
import chart
import cold
import download
import measure
import runners
import sdk
import server
import tables
import templates
import transfer
from runners import BenchmarkError, Job, Runner

BENCH = Path(__file__).resolve().parent
SCRIPTS = ["hello", "churn", "plot", "compute", "alloc", "files", "spawn", "threads", "echo"]
TIMED = [*SCRIPTS[:3], "cold", *SCRIPTS[3:]]
CROWD = 8
WORKLOADS = [
    *TIMED,
    "one-core",
    "crowd",
    "calls",
    "scale",
    "download",
    "transfer",
    "budgets",
    "templates",
    "sdk",
    "server",
    "idle",
]


def subset_of(known: list[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        chosen = text.split(",")
        if unknown := [name for name in chosen if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return [name for name in known if name in chosen]

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, metavar="N", help="default: 7")
    for option, known in [("--workloads", WORKLOADS), ("--runners", runners.NAMES)]:
        parser.add_argument(
            option, type=subset_of(known), default=known, metavar="A,B", help=", ".join(known)
        )
    parser.add_argument(
        "--python", default="/usr/bin/python3", metavar="PATH", help="default: /usr/bin/python3"
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the workloads into an SVG or a PNG")
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not (python := shutil.which(arguments.python)):
        parser.error(f"no interpreter at {arguments.python}")
    arguments.python = os.path.abspath(python)
    return arguments


def stage_jobs(folder: Path, python: str) -> dict[str, Job]:
    """Copies the programs to a folder that every runner can see, whichever user it becomes."""
    folder.chmod(0o755)
    customers = folder / "customers.csv"
    subprocess.run([python, BENCH / "workloads/make_customers.py", customers], check=True)
    programs = {name: BENCH / "workloads" / f"{name}.py" for name in SCRIPTS}
    programs |= {"calls": runners.GLOVEBOX.parent / "bench/calls", "idle": BENCH / "idle.py"}
    programs |= {"scale": BENCH / "scale.py", "cold": programs["churn"]}
    return {
        name: Job(name, Path(shutil.copy(path, folder)), (customers,) if name in ("churn", "cold") else ())
        for name, path in programs.items()
    }


def usable_runners(arguments: argparse.Namespace, hello: Job, environment: dict[str, str]) -> list[Runner]:
    """A peer that is missing or that this host forbids is named and left out. Glovebox must work."""
    usable = []
    for name in dict.fromkeys(["native", *arguments.runners]):
        if not (runner := runners.create(name, arguments.python, arguments.cache)):
            print(f"{name}: not installed.\n")
            continue
        try:
            measure.sample(runner, hello, environment)
            usable.append(runner)
        except (BenchmarkError, OSError) as error:
            if name not in ("bubblewrap", "gvisor"):
                raise
            print(f"{name}: does not run on this host.\n")
            print(f"bench: {error}", file=sys.stderr)
    return usable


def check_output(job: Job, runner: Runner, got: measure.Sample, native: measure.Sample) -> None:
    if job.name in ("calls", "scale"):
        same = tables.call_costs(got).keys() == tables.call_costs(native).keys()
    else:
        same = got.stdout == native.stdout
    if not same:
        raise BenchmarkError(f"{job.name} under {runner.title} printed {got.stdout!r}, not {native.stdout!r}")
    if got.files is not None and got.files != native.files:
        raise BenchmarkError(f"{job.name} under {runner.title} left other files than the native run")


def interleave(
    job: Job, peers: list[Runner], rounds: int, environment: dict[str, str], copies: int = 1
) -> tables.Samples:
    print(f"bench: {job.name}", file=sys.stderr)
    samples: tables.Samples = {runner: [] for runner in peers}
    for turn in range(rounds + 1):
        first = turn % len(peers)
        for runner in peers[first:] + peers[:first]:
            samples[runner].append(measure.sample(runner, job, environment, copies if turn else 1))
            check_output(job, runner, samples[runner][-1], samples[peers[0]][0])
    return {runner: taken[1:] for runner, taken in samples.items()}


def benchmark(arguments: argparse.Namespace, folder: Path) -> None:
    print(tables.machine(arguments.python, arguments.rounds, os.getloadavg()[0]), end="\n\n")
    environment = runners.guest_environment(arguments.python) | {"GLOVEBOX_HOME": str(folder / "store")}
    jobs = stage_jobs(folder, arguments.python)
    peers = usable_runners(arguments, jobs["hello"], environment)

    @functools.cache
    def cold_peers() -> list[Runner]:
        native, others = cold.interpreters(arguments.python, folder, environment)
        made = (runners.create(peer.name, others, arguments.cache) for peer in peers[1:])
        return [runners.native(native), *filter(None, made)]

    def samples(name: str, cores: int = 0, copies: int = 1) -> tables.Samples:
        """With few cores the rounds take long, so there are fewer runners, and mostly fewer rounds."""
        chosen = cold_peers() if name == "cold" else peers
        if not cores:
            return interleave(jobs[name], chosen, arguments.rounds, environment)
        chosen = [runner for runner in chosen if runner.name not in ("bubblewrap", "ptrace")]
        rounds = arguments.rounds if name in ("hello", "churn") else min(arguments.rounds, 3)
        with measure.on_cores(cores):
            return interleave(jobs[name], chosen, rounds, environment, copies)

    if timed := {name: samples(name) for name in arguments.workloads if name in TIMED}:
        print(tables.workloads(timed), end="\n\n")
        if arguments.chart:
            chart.draw(timed, arguments.chart)
    for section, title, cores, copies in [
        ("one-core", "One core", 1, 1),
        ("crowd", "Eight on two cores", 2, CROWD),
    ]:
        if section in arguments.workloads:
            results = {name: samples(name, cores, copies) for name in timed or TIMED}
            print(tables.wall_and_cpu(title, results), end="\n\n")
    if "calls" in arguments.workloads:
        print(tables.calls(samples("calls")), end="\n\n")
    if "scale" in arguments.workloads:
        print(tables.scale(samples("scale")), end="\n\n")
    if "download" in arguments.workloads:
        print(download.in_a_namespace(arguments.python, arguments.rounds), end="\n\n")
    if "transfer" in arguments.workloads:
        print(transfer.section(arguments.python, arguments.rounds), end="\n\n")
    if "budgets" in arguments.workloads:
        budgets.section(arguments.python)
    if "templates" in arguments.workloads:
        print(templates.section(arguments.python, arguments.rounds, jobs, environment), end="\n\n")
    if "sdk" in arguments.workloads:
        print(sdk.section(arguments.python, arguments.rounds), end="\n\n")
    if "server" in arguments.workloads:
        print(server.section(arguments.python), end="\n\n")
    if "idle" in arguments.workloads:
        # gVisor's processes share address spaces, so a sum of their PSS would overstate it.
        watched = [runner for runner in peers if runner.name != "gvisor"]
        print(tables.idle({runner: measure.idle(runner, jobs["idle"], environment) for runner in watched}))


def main() -> None:
    arguments = parse_arguments()
    measure.adopt_orphans()
    try:
        with tempfile.TemporaryDirectory(prefix="glovebox-bench-", dir="/var/tmp") as folder:
            benchmark(arguments, Path(folder))
    except (BenchmarkError, OSError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
