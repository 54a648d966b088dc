"""Which host syscalls the workload reaches under a layer."""

import ctypes
import subprocess
import time
from collections import Counter

from runners import BenchmarkError

from compare import guest, workloads
from compare.layers import HOSTS, PYTHON
from compare.tracepoint import Recorder

SETTLE_SECONDS = 0.1  # for a guest that has printed its mark to begin waiting


def by_name(calls: Counter[int]) -> dict[str, int]:
    resolve = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_num_arch
    resolve.restype = ctypes.c_char_p
    # A tracer cancels a call by changing its number to -1.
    names = {number: (resolve(0, number) or b"").decode() for number in calls if number >= 0}
    return dict(sorted((name or f"syscall_{number}", calls[number]) for number, name in names.items()))


def obstacle() -> str | None:
    """Why this host cannot count, if it cannot. The control's calls are known."""
    try:
        with Recorder() as recorder:
            subprocess.run([PYTHON, HOSTS / "known_calls.py"], check=True)
            calls = by_name(recorder.read_all())
    except subprocess.CalledProcessError:
        return "the control did not run"
    except (BenchmarkError, OSError) as error:
        return str(error)
    return None if calls.get("getpriority") == 7 and "getsid" not in calls else "the control was miscounted"


def count(under: guest.Installed) -> dict[str, dict[str, int]]:
    """Calls by name: for each step, and for the `whole` run with its end."""
    by_step = {}
    with Recorder() as recorder:
        with guest.start(under, workloads.SOURCE) as running:
            before: Counter[int] = Counter()
            for step in workloads.steps(running):
                time.sleep(SETTLE_SECONDS)
                now = recorder.read()
                by_step[step], before = by_name(now - before), now
        by_step["whole"] = by_name(recorder.read_all())
    return by_step
