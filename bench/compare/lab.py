"""Takes every measurement of the chosen layers, with the controls that make a verdict mean something."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from runners import BenchmarkError

from compare import costs, probes, syscalls
from compare.guest import Installed
from compare.layers import LAYERS

CONTROL = "exec"
NOT_INSTALLED = "not installed"
Value = TypeVar("Value")


@dataclass
class Result:
    title: str
    absent: str | None = None  # why nothing was measured
    verdicts: dict[str, str] = field(default_factory=dict)  # by probe
    syscalls: dict[str, dict[str, int]] | str = probes.ERROR  # by step and name, or why not
    rounds: list[costs.Cost] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def take(self, measurement: Callable[[Installed], Value], under: Installed) -> Value | None:
        try:
            return measurement(under)
        except (BenchmarkError, OSError) as error:
            self.errors.append(f"{measurement.__name__}: {error}")
            print(f"compare: {self.title}: {self.errors[-1]}", file=sys.stderr)
            return None


def probe(result: Result, under: Installed) -> None:
    result.verdicts = result.take(probes.reach, under) or dict.fromkeys(probes.ROUTES, probes.ERROR)
    result.verdicts["cpu"] = result.take(probes.runaway_cpu, under) or probes.ERROR
    result.verdicts["memory"] = result.take(probes.runaway_memory, under) or probes.ERROR


def discard_broken_probes(results: dict[str, Result]) -> None:
    """A probe that fails with nothing in its way says nothing about the layers that it fails under."""
    through = (probes.REACHED, probes.RAN_ON)
    broken = [name for name in probes.NAMES if results[CONTROL].verdicts.get(name) not in through]
    for result in results.values():
        for name in broken:
            if result.verdicts.get(name) in (probes.BLOCKED, probes.STOPPED):
                result.verdicts[name] = probes.ERROR


def compare(names: list[str], rounds: int, cache: Path) -> dict[str, Result]:
    results = {name: Result(LAYERS[name].title) for name in [CONTROL, *names]}
    obstacle = syscalls.obstacle()
    working = []
    for name, result in results.items():
        if not (tool := LAYERS[name].find(cache)):
            result.absent = NOT_INSTALLED
            continue
        print(f"compare: {name}", file=sys.stderr)
        under = Installed(LAYERS[name], Path(tool))
        if not result.take(costs.sample, under):  # the benign control, which also warms the host's caches
            result.absent = probes.ERROR
            continue
        probe(result, under)
        result.syscalls = obstacle or result.take(syscalls.count, under) or probes.ERROR
        working.append((result, under))
    discard_broken_probes(results)

    for turn in range(rounds if working else 0):
        first = turn % len(working)
        for result, under in working[first:] + working[:first]:
            if cost := result.take(costs.sample, under):
                result.rounds.append(cost)
    return results
