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

# The most that `trap` should take, as times native.
TARGETS = {
    "hello": 1.5,
    "churn": 1.15,
    "plot": 1.15,
    "cold": 1.15,
    "compute": 1.05,
    "alloc": 1.1,
    "files": 1.2,
}
TARGETS |= {"spawn": 3, "threads": 1.3, "echo": 3}
TARGETS |= {"getpid": 1, "stat": 1, "mmap, touch, munmap": 5, "fork, wait": 6}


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


def ratios(by_runner: Samples, runner: Runner) -> list[float]:
    """Each round's time over the native time in the same round."""
    native = next(iter(by_runner.values()))
    return [ours.wall / theirs.wall for ours, theirs in zip(by_runner[runner], native, strict=True)]


def verdict(name: str, ratio: float) -> str:
    if name not in TARGETS:
        return ""
    return f"{TARGETS[name]:g}" + ("" if round(ratio, 2) <= TARGETS[name] else ", **missed**")


def middle_half(values: list[float]) -> str:
    ordered, quarter = sorted(values), len(values) // 4
    return f"{ordered[quarter]:.2f} to {ordered[~quarter]:.2f}"


def workloads(results: dict[str, Samples]) -> str:
    """The last columns are for `trap`, or else for the last runner."""
    rows: list[list[str]] = []
    for name, by_runner in results.items():
        native, *peers = by_runner
        ours = next((runner for runner in peers if runner.name == "trap"), [native, *peers][-1])
        spread = ratios(by_runner, ours)
        row = {"Workload": name, "Native, ms": figure(median(each.wall for each in by_runner[native]) * 1e3)}
        row |= {runner.title: figure(median(ratios(by_runner, runner))) for runner in peers}
        row[f"`{ours.name}`, middle half"] = middle_half(spread)
        row[f"`{ours.name}`, CPU ms"] = figure(median(each.cpu for each in by_runner[ours]) * 1e3)
        row["Target"] = verdict(name, median(spread)) if ours.name == "trap" else ""
        rows = [*(rows or [list(row)]), list(row.values())]
    return table(rows)


def wall_and_cpu(title: str, results: dict[str, Samples]) -> str:
    """The spread is the last runner's."""
    titles = [runner.title for runner in next(iter(results.values()))]
    rows = [[f"{title}: wall / CPU ms (times native)", *titles, "Middle half"]]
    for name, by_runner in results.items():
        rows.append([name])
        for runner, samples in by_runner.items():
            wall, cpu = median(each.wall for each in samples), median(each.cpu for each in samples)
            ratio = "" if runner.name == "native" else f" ({figure(median(ratios(by_runner, runner)))})"
            rows[-1].append(f"{figure(wall * 1e3)} / {figure(cpu * 1e3)}{ratio}")
        rows[-1].append(middle_half(ratios(by_runner, list(by_runner)[-1])))
    return table(rows)


def call_costs(sample: Sample) -> dict[str, float]:
    """Microseconds for each call, from what bench/calls.c or bench/scale.py printed."""
    pairs = (line.split("\t") for line in sample.stdout.decode().splitlines())
    return {name: float(nanoseconds) / 1e3 for name, nanoseconds in pairs}


def calls(by_runner: Samples) -> str:
    costs = [[call_costs(sample) for sample in samples] for samples in by_runner.values()]
    rows = [["Call, µs (times native)", *(runner.title for runner in by_runner), "Target"]]
    for name in costs[0][0]:
        medians = {
            runner.name: median(run[name] for run in runs)
            for runner, runs in zip(by_runner, costs, strict=True)
        }
        native, *others = medians.values()
        target = verdict(name, medians["trap"] / native) if "trap" in medians else ""
        rows.append(
            [name, figure(native), *(f"{figure(cost)} ({cost / native:,.1f})" for cost in others), target]
        )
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
