"""The lab's results as Markdown."""

from collections.abc import Callable
from statistics import median

from tables import figure, table

from compare import probes
from compare.lab import CONTROL, Result

PROBES = {
    "variable": "Caller's variable",
    "environment": "Caller's environment",
    "file": "File, read",
    "write": "File, written",
    "process": "Process, seen",
    "signal": "Process, signalled",
    "listener": "Loopback listener",
    "cpu": "Runaway CPU",
    "memory": "Runaway memory",
}
STEPS = {"start": "set-up", "compute": "`compute`", "files": "`files`", "whole": "whole run"}
REFUSED = "refused"


def verdict(result: Result, name: str) -> str:
    word = result.verdicts[name]
    return f"**{word}**" if word in (probes.REACHED, probes.RAN_ON) else word


def kinds_of_call(result: Result, step: str) -> str:
    if isinstance(result.syscalls, str):
        return result.syscalls
    return str(len(result.syscalls[step])) if step in result.syscalls else REFUSED


def milliseconds(result: Result, step: str) -> float | None:
    taken = [cost.seconds[step] * 1e3 for cost in result.rounds if step in cost.seconds]
    return median(taken) if taken else None


def duration(result: Result, step: str, control: Result) -> str:
    if not (taken := milliseconds(result, step)):
        return REFUSED if result.rounds else probes.ERROR
    native = milliseconds(control, step)
    return figure(taken) + (f" ({taken / native:,.1f})" if native else "")


def megabytes(result: Result) -> str:
    if sizes := [cost.memory for cost in result.rounds if cost.memory is not None]:
        return figure(median(sizes) / 1e6)
    return "needs root" if result.rounds else probes.ERROR


def overview(results: dict[str, Result]) -> str:
    rows = [["", *(result.title for result in results.values())]]

    def add(title: str, cell: Callable[..., str], *arguments: object) -> None:
        rows.append([title, *(result.absent or cell(result, *arguments) for result in results.values())])

    for name in probes.NAMES:
        add(PROBES.get(name, name), verdict, name)
    for step, title in STEPS.items():
        add(f"Host syscalls, {title}", kinds_of_call, step)
    for step, title in [("start", "Start-up"), ("compute", "`compute`"), ("files", "`files`")]:
        add(f"{title}, ms (times native)", duration, step, results[CONTROL])
    add("Memory, MB", megabytes)
    return table(rows)


def syscall_names(results: dict[str, Result]) -> str:
    rows = [["Layer", "Step", "Host syscalls (times called)"]]
    for result in results.values():
        if isinstance(result.syscalls, str):
            rows.append([result.title, "", result.absent or result.syscalls])
            continue
        for step, counts in result.syscalls.items():
            rows.append(
                [result.title, STEPS[step], ", ".join(f"{name} ({n:,})" for name, n in counts.items())]
            )
    return table(rows, text_columns=3)
