"""What a layer costs in time and memory."""

import ctypes
import time
from dataclasses import dataclass, field

import measure

from compare import guest, workloads

SYS_KCMP, KCMP_VM = 312, 1


@dataclass
class Cost:
    seconds: dict[str, float] = field(default_factory=dict)  # by step
    memory: int | None = None  # bytes, at the first line; None if the host hides it


def memory(pids: list[int]) -> int | None:
    """PSS, with an address space that several processes share counted once."""
    libc = ctypes.CDLL(None)
    distinct: list[int] = []
    for pid in pids:
        if all(libc.syscall(SYS_KCMP, pid, other, KCMP_VM, 0, 0) != 0 for other in distinct):
            distinct.append(pid)
    return measure.pss(distinct)


def sample(under: guest.Installed) -> Cost:
    cost = Cost()
    with guest.start(under, workloads.SOURCE) as running:
        since = running.launched
        for step in workloads.steps(running):
            cost.seconds[step] = time.perf_counter() - since
            if step == "start":
                cost.memory = memory(running.pids())
            since = time.perf_counter()
    return cost
