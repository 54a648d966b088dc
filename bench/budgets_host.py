"""What a sandbox costs the host in memory, read from the host's /proc and never from Glovebox."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

# Everything but the cache of host files, which the host can drop.
MACHINE_FIELDS = (b"AnonPages:", b"Shmem:", b"PageTables:", b"KernelStack:", b"Slab:")


def field_sum(path: str, labels: Iterable[bytes]) -> int:
    try:
        with open(path, "rb", buffering=0) as file:
            words = file.read(8192).split()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return sum(int(words[words.index(label) + 1]) << 10 for label in labels if label in words)


def machine_bytes() -> int:
    return field_sum("/proc/meminfo", MACHINE_FIELDS)


def children(pid: int) -> list[int]:
    try:
        return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        return []


def memfd_bytes(pid: int) -> int:
    """Counted by file, so that pages which nobody maps are included."""
    total = 0
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for entry in os.scandir(f"/proc/{pid}/fd"):
            with contextlib.suppress(FileNotFoundError):
                total += entry.stat().st_blocks * 512 if os.readlink(entry).startswith("/memfd:") else 0
    return total


def sandbox_bytes(broker: int) -> int:
    """Raises PermissionError where the host hides the sandbox's processes from its user."""
    sentries = children(broker)
    pids = [broker, *sentries, *(guest for sentry in sentries for guest in children(sentry))]
    pages = sum(field_sum(f"/proc/{pid}/smaps_rollup", [b"Pss_Anon:"]) for pid in pids)
    tables = sum(field_sum(f"/proc/{pid}/status", [b"VmPTE:"]) for pid in pids)
    # Guests share the sentry's descriptors.
    return pages + tables + sum(memfd_bytes(sentry) for sentry in sentries)


def peak_until(broker: int, done: Callable[[], bool]) -> int:
    """It ends with one more reading, of what a refused guest holds."""
    peak = 0
    while not done():
        peak = max(peak, sandbox_bytes(broker))
        time.sleep(0.002)
    return max(peak, sandbox_bytes(broker))


def open_files() -> int:
    return int(Path("/proc/sys/fs/file-nr").read_text().split()[0])


def allowance(limit: int) -> int:
    return limit + limit // 10 + 16_000_000
