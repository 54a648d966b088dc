"""The isolation layers, and how each is configured. To add one, add an entry to LAYERS."""

import json
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import gvisor
from runners import GLOVEBOX

PYTHON = "/usr/bin/python3"
HOSTS = Path(__file__).resolve().parent / "hosts"
SYSTEM_FOLDERS = [name for name in ("/usr", "/bin", "/lib", "/lib64") if os.path.exists(name)]

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Budget:
    cpu_seconds: int
    memory: int  # bytes


@dataclass(frozen=True)
class Launch:
    tool: Path  # what Layer.find gave
    program: Path  # Python source, in a new folder that the layer may write to
    budget: Budget  # for a layer that has limits of its own


@dataclass(frozen=True)
class Layer:
    title: str
    find: Callable[[Path], Path | str | None]  # given the cache; None if it is not installed
    command: Callable[[Launch], Command]


def first(folder: Path, pattern: str) -> Path | None:
    return min(folder.glob(pattern), default=None)


def bubblewrap(launch: Launch) -> Command:
    walls = ["--unshare-all", "--die-with-parent", "--new-session", "--clearenv", "--cap-drop", "ALL"]
    shown = [word for path in [*SYSTEM_FOLDERS, str(launch.program)] for word in ("--ro-bind", path, path)]
    private = ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    return [launch.tool, *walls, *private, *shown, PYTHON, launch.program]


def runsc(launch: Launch) -> Command:
    """A container, since `runsc do` is meant for trials and shows the guest all of the host's files."""
    bundle = launch.program.parent
    (bundle / "root").mkdir()
    shown = {**{name: name for name in SYSTEM_FOLDERS}, "/program.py": str(launch.program)}
    # gVisor starts its CPU timer for a limit that is set inside, but not for one in the specification.
    limits = ["/usr/bin/prlimit", f"--cpu={launch.budget.cpu_seconds}", f"--as={launch.budget.memory}"]
    specification = {
        "ociVersion": "1.0.0",
        "root": {"path": "root", "readonly": True},
        "process": {
            "args": [*limits, PYTHON, "/program.py"],
            "cwd": "/tmp",
            "user": {"uid": 1000, "gid": 1000},
            "noNewPrivileges": True,
        },
        "mounts": [
            {"destination": "/proc", "type": "proc", "source": "proc"},
            {"destination": "/tmp", "type": "tmpfs", "source": "tmpfs"},
            *(
                {"destination": inside, "type": "bind", "source": outside, "options": ["rbind", "ro"]}
                for inside, outside in shown.items()
            ),
        ],
        "linux": {"namespaces": [{"type": kind} for kind in ("pid", "network", "ipc", "uts", "mount")]},
    }
    (bundle / "config.json").write_text(json.dumps(specification))
    name = f"compare-{os.urandom(6).hex()}"
    return [launch.tool, *gvisor.options(bundle / "state"), "run", f"--bundle={bundle}", name]


def glovebox(platform: str) -> Layer:
    def command(launch: Launch) -> Command:
        limits = [f"--cpu-time={launch.budget.cpu_seconds}", f"--memory={launch.budget.memory >> 20}M"]
        return [launch.tool, "run", f"--python={PYTHON}", f"--platform={platform}", *limits, launch.program]

    return Layer(f"Glovebox {platform}", lambda cache: shutil.which(GLOVEBOX), command)


LAYERS = {
    "exec": Layer("`exec()`", lambda cache: PYTHON, lambda run: [run.tool, HOSTS / "plain.py", run.program]),
    "restrictedpython": Layer(
        "RestrictedPython",
        lambda cache: first(cache, "restrictedpython/lib/python3*/site-packages/RestrictedPython"),
        lambda run: [PYTHON, HOSTS / "restricted.py", run.tool.parent, run.program],
    ),
    "pyodide": Layer(
        "Pyodide",
        lambda cache: shutil.which("node") and first(cache, "pyodide/node_modules/pyodide"),
        lambda run: [shutil.which("node") or "node", HOSTS / "pyodide.cjs", run.tool, run.program],
    ),
    "bubblewrap": Layer("bubblewrap", lambda cache: shutil.which("bwrap"), bubblewrap),
    "gvisor": Layer("gVisor", lambda cache: gvisor.find_or_fetch(cache / "gvisor"), runsc),
    "trap": glovebox("trap"),
    "ptrace": glovebox("ptrace"),
}
