"""The floods of bench/floods/, and how each must end. The tests use this table too."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20
OVERDRAW = 4  # a flood stops by itself at this many times the limit
STOPPED = "memory_limit"


@dataclass(frozen=True)
class Flood:
    name: str
    endings: tuple[str, ...]  # an errno that the guest prints, or the report's status
    small: bool = False  # it takes a call for every few hundred bytes, so it gets a lower limit
    options: tuple[str, ...] = ()


MANY_TASKS = ("--pids=4096",)
# What is sampled can cross the limit before a call is refused.
EITHER = ("ENOMEM", STOPPED)

FLOODS = [
    Flood("fork-bomb", ("EAGAIN",), options=("--pids=64",)),
    Flood("fork-bomb", ("EAGAIN", *EITHER), options=MANY_TASKS),
    Flood("thread-bomb", ("EAGAIN",), options=("--pids=64",)),
    Flood("thread-bomb", ("EAGAIN", STOPPED), options=MANY_TASKS),
    Flood("pages", (STOPPED,)),
    Flood("pages-in-many", (STOPPED,)),
    Flood("copies-after-fork", (STOPPED,)),
    Flood("shared-pages", EITHER),
    Flood("private-file-pages", EITHER),
    Flood("memfd-pages", (STOPPED,)),
    Flood("file-pages", (STOPPED,)),
    Flood("scattered-memfd-pages", ("ENOSPC", STOPPED)),
    Flood("segments", ("ENOSPC", *EITHER)),
    Flood("page-tables", (STOPPED,)),
    Flood("mappings", EITHER),
    Flood("moved-mappings", EITHER),
    Flood("inherited-mappings", EITHER),
    Flood("file-data", ("ENOSPC",)),
    Flood("allocated-files", ("ENOSPC",)),
    Flood("inodes", ("ENOSPC",), small=True),
    Flood("long-names", ("ENOSPC",)),
    Flood("xattrs", ("ENOSPC",)),
    Flood("fragments", (STOPPED,)),
    Flood("copy-up", ("ENOSPC",)),
    Flood("host-lookups", ("ENOMEM", "ENOSPC")),
    Flood("host-misses", ("unstopped",), small=True),  # only a few are remembered
    Flood("inotify-events", ("ENOSPC",)),
    Flood("locks", ("ENOLCK", "ENOSPC", "ENOMEM"), small=True),
    Flood("pipes", ("ENOMEM",)),
    Flood("unix-sockets", ("ENOMEM", "ENOBUFS")),
    Flood("tcp-sockets", ("ENOMEM", "ENOBUFS")),
    Flood("udp-sockets", ("ENOMEM", "ENOBUFS")),
    Flood("descriptors-in-flight", ("ENOMEM", "ENOBUFS")),
    Flood("descriptor-tables", EITHER),
    Flood("epoll-entries", ("ENOMEM",), small=True),
    Flood("ptys", ("ENOMEM", "ENOSPC"), small=True),
    Flood("timers", ("EAGAIN", "ENOMEM"), small=True),
    Flood("queued-signals", ("EAGAIN",), small=True),
    Flood("output", ("output_limit",), options=("--max-output=32K",)),
]


def title(flood: Flood) -> str:
    return " ".join([flood.name, *flood.options])


def make_venv(python: str, folder: Path, size: int) -> tuple[Path, Path]:
    """An interpreter, and a sparse host file that its guests may write, since packages install there."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    large = next(folder.glob("lib/*/site-packages")) / "large"
    with large.open("wb") as file:
        file.truncate(size)
    return folder / "bin" / "python", large
