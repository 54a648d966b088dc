"""A command under an outer cap on time and memory, which covers every process that descends from it.

Descendants are told by a random value of RLIMIT_LOCKS. Linux ignores that limit, but keeps it over fork,
exec, setsid, reparenting and a change of user or namespace."""

import contextlib
import os
import secrets
import signal
import subprocess
import threading
import time
from pathlib import Path

GIB = 1 << 30
WATCH_SECONDS = 0.1
GRACE_SECONDS = 10


def read_proc(pid, name):
    """Empty if the process has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def status_field(pid, name):
    """The first word of a field of /proc/PID/status, or None."""
    lines = read_proc(pid, "status").splitlines()
    return next((line.split()[1] for line in lines if line.startswith(f"{name}:")), None)


def is_alive(pid):
    """A zombie leader's other threads may still run."""
    return status_field(pid, "State") not in (None, "Z", "X") or int(status_field(pid, "Threads") or 0) > 1


def eventually(condition):
    """Whether it comes true within the grace period."""
    deadline = time.monotonic() + GRACE_SECONDS
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return met


class Supervised:
    """A `lasting` command may leave processes, which stay under the caps until `close`."""

    def __init__(self, command, time_cap=120, memory_cap=4 * GIB, lasting=False, **keywords):
        self.lasting = lasting
        self.mark = str(GIB + secrets.randbelow(1 << 60))
        self.breach = None
        self.closed = threading.Event()
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(
            ["prlimit", f"--locks={self.mark}", "--core=0", "--", *command],
            # Unbuffered, so that a readline takes nothing that communicate should see.
            **{**pipes, "bufsize": 0, "start_new_session": True, **keywords},
        )
        self.watcher = threading.Thread(target=self.watch, args=(time_cap, memory_cap), daemon=True)
        self.watcher.start()

    def pids(self):
        """The live host processes of the run, the command's own among them."""
        everyone = (int(name) for name in os.listdir("/proc") if name.isdigit())
        return [pid for pid in everyone if self.mark in read_proc(pid, "limits") and is_alive(pid)]

    def descendants(self, generation):
        """The command's children for 1, theirs for 2."""
        found = [self.process.pid]
        for _ in range(generation):
            found = [pid for pid in self.pids() if int(status_field(pid, "PPid") or 0) in found]
        return found

    def memory(self):
        fields = ("RssAnon", "RssShmem", "VmPTE")
        return sum(int(status_field(pid, field) or 0) << 10 for pid in self.pids() for field in fields)

    def watch(self, time_cap, memory_cap):
        deadline = time.monotonic() + time_cap
        while not self.breach and not self.closed.wait(WATCH_SECONDS):
            if time.monotonic() > deadline:
                self.breach = f"the run outlasted the test's cap of {time_cap} s"
            elif self.memory() > memory_cap:
                self.breach = f"the run outgrew the test's cap of {memory_cap >> 20} MiB"
        if self.breach:
            self.kill()

    def kill(self):
        def none_to_kill():
            for pid in (pids := self.pids()):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not pids

        self.process.kill()
        eventually(none_to_kill)

    def leftovers(self):
        gone = eventually(lambda: not self.pids())
        return [] if gone else [read_proc(pid, "stat")[:60] for pid in self.pids()]

    def communicate(self, stdin=None):
        """Standard output and error. Output that was read from the pipes beforehand is not repeated."""
        for name in ("stdin", "stdout", "stderr"):
            if (stream := getattr(self.process, name)) and stream.closed:
                setattr(self.process, name, None)
        lasts = False
        try:
            stdout, stderr = (data or b"" for data in self.process.communicate(stdin))
            lasts = self.lasting and self.pids()
            left = [] if lasts else self.leftovers()
        finally:
            if not lasts:
                self.close()
        assert not self.breach, f"{self.breach}\n{stdout[-2000:]!r}\n{stderr[-2000:]!r}"
        assert not left, f"the run left processes behind: {left}"
        return stdout, stderr

    def close(self):
        if self.closed.is_set():
            return
        self.closed.set()
        self.watcher.join()
        self.kill()
        with contextlib.suppress(BrokenPipeError), self.process:
            pass
