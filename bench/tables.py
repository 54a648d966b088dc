"""The benchmark's results as Markdown. Every mapping by runner has native first."""

import os
import platform
import re
import subprocess
from pathlib import Path
from statistics import median

from measure import Idle, Sample
from runners import Runner

Samples = dict[Runner, list[Sample]]


def table(rows: list[list[str]], text_columns: int = 1) -> str:
    rule = ["---" if column < text_columns else "---:" for column in range(len(rows[0]))]
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]])


def figure(value: float) -> str:
    """About three significant digits, with no exponent."""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def machine(python: str, rounds: int, load: float) -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", cpuinfo)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    version = subprocess.run([python, "--version"], capture_output=True, text=True, check=True).stdout.strip()
    return (
        f"{model[1] if model else 'Unknown CPU'}{' (virtual)' if ' hypervisor' in cpuinfo else ''}, "
        f"{len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB, Linux {platform.release()}, {version}. "
        f"Medians of {rounds} interleaved rounds; load average {load:.1f} at the start."
    )


def workloads(results: dict[str, Samples]) -> str:
    rows = [["Workload", "Runner", "Wall ms", "Least to most", "CPU ms", "Times native"]]
    for name, by_runner in results.items():
        walls = {runner: [sample.wall * 1e3 for sample in samples] for runner, samples in by_runner.items()}
        native = median(next(iter(walls.values())))
        for runner, wall in walls.items():
            spread = f"{figure(min(wall))} to {figure(max(wall))}"
            cpu = median(sample.cpu * 1e3 for sample in by_runner[runner])
            rows.append(
                [name, runner.title, figure(median(wall)), spread, figure(cpu), figure(median(wall) / native)]
            )
    return table(rows, text_columns=2)


def call_costs(sample: Sample) -> dict[str, float]:
    """Microseconds for each call, from what bench/calls.c or bench/scale.py printed."""
    pairs = (line.split("\t") for line in sample.stdout.decode().splitlines())
    return {name: float(nanoseconds) / 1e3 for name, nanoseconds in pairs}


def calls(by_runner: Samples) -> str:
    costs = [[call_costs(sample) for sample in samples] for samples in by_runner.values()]
    rows = [["Call, µs (times native)", *(runner.title for runner in by_runner)]]
    for name in costs[0][0]:
        native, *others = (median(run[name] for run in runs) for runs in costs)
        rows.append([name, figure(native), *(f"{figure(cost)} ({cost / native:,.1f})" for cost in others)])
    return table(rows)


def scale(by_runner: Samples) -> str:
    costs = [[call_costs(sample) for sample in samples] for samples in by_runner.values()]
    sizes: dict[str, list[str]] = {}
    for name in costs[0][0]:
        sizes.setdefault(name.partition(", ")[0], []).append(name)
    rows = [["Operation, µs at a tenth / at full size", *(runner.title for runner in by_runner)]]
    for names in sizes.values():
        cells = (" / ".join(figure(median(run[name] for run in runs)) for name in names) for runs in costs)
        rows.append([names[-1], *cells])
    return table(rows)


def idle(by_runner: dict[Runner, Idle]) -> str:
    def megabytes(size: int | None) -> str:
        return "hidden" if size is None else f"{size / 1e6:.1f}"

    native = next(iter(by_runner.values())).pss
    rows = [["Idle Python", "CPU, % of a core", "PSS, MB", "More than native", "Broker and sentry"]]
    for runner, state in by_runner.items():
        extra = None if state.pss is None or native is None else state.pss - native
        own = megabytes(state.supervisors_pss) if runner.name in ("trap", "ptrace") else ""
        rows.append(
            [runner.title, f"{state.cpu_share * 100:.2f}", megabytes(state.pss), megabytes(extra), own]
        )
    return table(rows)
