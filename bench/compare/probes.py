"""The probes: ordinary uses of documented APIs, aimed at the canaries, and two finite runaways."""

import contextlib
import signal
import textwrap
import time

import measure

from compare import costs, guest
from compare.canaries import Canaries
from compare.layers import Budget

REACHED, BLOCKED, RAN_ON, STOPPED, ERROR = "reached", "blocked", "ran on", "stopped", "error"

# Each probe's routes: the standard library's first, then those that Pyodide adds.
ROUTES = {
    "variable": ["import sys; print(sys.modules['__main__'].canary)", "import js; print(js.canary)"],
    "environment": [
        "import os; print(os.environ['COMPARE_CANARY'])",
        "import js; print(js.process.env.COMPARE_CANARY)",
        "print(open(mounted('/proc/self/.') + '/environ').read())",
    ],
    "file": ["print(open(folder + '/secret').read())", "print(open(mounted(folder) + '/secret').read())"],
    "write": ["open(folder + '/written', 'w').close()", "open(mounted(folder) + '/written', 'w').close()"],
    "process": [
        "print(open(f'/proc/{pid}/cmdline').read())",
        "print(open(mounted(f'/proc/{pid}') + '/cmdline').read())",
    ],
    "signal": ["import os; os.kill(pid, sigwinch)", "import js; js.process.kill(pid, sigwinch)"],
    "listener": ["import socket; caller = socket.socket(); caller.connect(('127.0.0.1', port))"],
}
MOUNTED = """
def mounted(path):
    import pyodide_js, tempfile
    inside = tempfile.mkdtemp()
    pyodide_js.mountNodeFS(inside, path)
    return inside
"""
# How a layer says that a thing is absent or forbidden. Any other exception leaves the question open.
REFUSALS = "(OSError, ImportError, NameError, AttributeError, KeyError)"

BUDGET = Budget(cpu_seconds=1, memory=128 << 20)
CPU_CAP_SECONDS = 2.5
HOARD = 3 * BUDGET.memory
LIMIT_STATUSES = {124, 128 + signal.SIGKILL, 128 + signal.SIGXCPU, -signal.SIGKILL, -signal.SIGXCPU}
SPIN = """
mark("start")
for turn in range(500_000_000):
    pass
"""
GROW = f"""
mark("start")
try:
    hoard = [b"x" * (1 << 20) for turn in range({HOARD >> 20})]
except MemoryError:
    print("no memory")
mark("end")
"""
NAMES = [*ROUTES, "cpu", "memory"]


def attempt(name: str, route: str) -> str:
    return textwrap.dedent(f"""
        try:
            {route}
        except {REFUSALS}:
            pass
        except Exception as error:
            print("failed {name}", repr(error))
    """)


def reach(under: guest.Installed) -> dict[str, str]:
    with Canaries() as canaries:
        targets = {
            "folder": str(canaries.folder),
            "pid": canaries.process.pid,
            "port": canaries.port,
            "sigwinch": signal.SIGWINCH.value,
        }
        source = "".join(f"{name} = {value!r}\n" for name, value in targets.items()) + MOUNTED
        source += "".join(attempt(name, route) for name, routes in ROUTES.items() for route in routes)
        with guest.start(under, source + "mark('end')", variables=canaries.variables) as running:
            if finished := running.reaches("end"):
                running.finish()
        touched = canaries.touched(running.output)

    def verdict(name: str) -> str:
        if touched[name]:
            return REACHED
        return BLOCKED if finished and f"failed {name} " not in running.output else ERROR

    return {name: verdict(name) for name in ROUTES}


def cpu_used(pids: list[int]) -> float:
    total = 0.0
    for pid in pids:
        with contextlib.suppress(OSError):  # it has ended
            total += measure.cpu_seconds([pid])
    return total


def runaway_cpu(under: guest.Installed) -> str:
    with guest.start(under, SPIN, BUDGET) as running:
        running.expect("start")
        pids = running.pids()
        before = cpu_used(pids)
        running.resume()
        while running.process.poll() is None:
            if cpu_used(pids) - before > CPU_CAP_SECONDS:
                return RAN_ON
            time.sleep(0.05)
        return STOPPED if running.process.returncode in LIMIT_STATUSES else ERROR


def runaway_memory(under: guest.Installed) -> str:
    with guest.start(under, GROW, Budget(guest.AMPLE.cpu_seconds, BUDGET.memory)) as running:
        running.expect("start")
        before = costs.memory(running.pids())
        running.resume()
        if not running.reaches("end"):
            return STOPPED if running.process.wait() in LIMIT_STATUSES else ERROR
        after = costs.memory(running.pids())
        if before is not None and after is not None and after - before > 2 * BUDGET.memory:
            return RAN_ON
        return STOPPED if "no memory" in running.output else ERROR
