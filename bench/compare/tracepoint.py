"""Records the syscalls that the host carries out for the lab's children, without ptrace.

It samples the raw_syscalls:sys_enter tracepoint through perf. Linux passes that point after ptrace and
seccomp have had their say, so a call that either one diverts is not recorded."""

import contextlib
import ctypes
import functools
import mmap
import os
import struct
import subprocess
import threading
from collections import Counter

from runners import BenchmarkError

TRACEFS = "/sys/kernel/tracing"
ID_FILE = f"{TRACEFS}/events/raw_syscalls/sys_enter/id"
SYS_PERF_EVENT_OPEN, PERF_TYPE_TRACEPOINT, PERF_FLAG_FD_CLOEXEC = 298, 2, 8
PERF_SAMPLE_RAW, PERF_RECORD_SAMPLE = 1 << 10, 9
DISABLED, INHERIT, ENABLE_ON_EXEC = 1 << 0, 1 << 1, 1 << 12
HEAD, TAIL = 1024 // 8, 1032 // 8  # words of perf_event_mmap_page
NUMBER_OFFSET = 20  # past the record's header, the sample's size and the fields common to all tracepoints
RING_BYTES = 8 << 20
DRAIN_SECONDS = 0.02


@functools.cache
def tracepoint_id() -> int:
    """Where tracefs is not mounted, root mounts it in a namespace that lasts for this one read."""
    mounted = ["unshare", "--mount", "sh", "-c", f"mount -t tracefs none {TRACEFS} && cat {ID_FILE}"]
    for command in (["cat", ID_FILE], mounted):
        if found := subprocess.run(command, capture_output=True, check=False).stdout:
            return int(found)
    raise BenchmarkError("needs root" if os.geteuid() != 0 else "no syscall tracepoint")


def open_event(cpu: int) -> int:
    """It stays off in the lab itself. Each child inherits a copy, which its first exec turns on."""
    flags = DISABLED | INHERIT | ENABLE_ON_EXEC
    attributes = struct.pack(
        "IIQQQ8xQ16x", PERF_TYPE_TRACEPOINT, 64, tracepoint_id(), 1, PERF_SAMPLE_RAW, flags
    )
    arguments = map(ctypes.c_long, (0, cpu, -1, PERF_FLAG_FD_CLOEXEC))
    event: int = ctypes.CDLL(None, use_errno=True).syscall(SYS_PERF_EVENT_OPEN, attributes, *arguments)
    if event < 0:
        raise BenchmarkError(f"perf_event_open: {os.strerror(ctypes.get_errno())}")
    return event


def drain(ring: mmap.mmap, calls: Counter[int]) -> None:
    with memoryview(ring).cast("Q") as words:
        head, tail = words[HEAD], words[TAIL]
        start, size = mmap.PAGESIZE + tail % RING_BYTES, head - tail
        records = ring[start : start + size]
        records += ring[mmap.PAGESIZE : mmap.PAGESIZE + size - len(records)]
        words[TAIL] = head
    offset = 0
    while offset < size:
        kind, length = struct.unpack_from("I2xH", records, offset)
        if kind == PERF_RECORD_SAMPLE:
            calls[struct.unpack_from("q", records, offset + NUMBER_OFFSET)[0]] += 1
        offset += length


class Recorder(contextlib.ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.calls: Counter[int] = Counter()
        self.rings: dict[int, mmap.mmap] = {}
        self.lock, self.closing = threading.Lock(), threading.Event()
        with contextlib.ExitStack() as opened:
            for cpu in os.sched_getaffinity(0):
                event = open_event(cpu)
                opened.callback(os.close, event)
                self.rings[event] = opened.enter_context(mmap.mmap(event, mmap.PAGESIZE + RING_BYTES))
            self.push(opened.pop_all())
        drainer = threading.Thread(target=self.keep_draining, daemon=True)
        drainer.start()
        self.callback(drainer.join)
        self.callback(self.closing.set)

    def keep_draining(self) -> None:
        while not self.closing.wait(DRAIN_SECONDS):
            self.read()

    def read(self) -> Counter[int]:
        """The calls so far, by number."""
        with self.lock:
            for ring in self.rings.values():
                drain(ring, self.calls)
            return self.calls.copy()

    def read_all(self) -> Counter[int]:
        """Once the children have ended. The kernel's own total shows whether any record was lost."""
        total = sum(struct.unpack("Q", os.read(event, 8))[0] for event in self.rings)
        calls = self.read()
        if calls.total() < total:
            raise BenchmarkError(f"perf lost {total - calls.total()} of {total} records")
        return calls
