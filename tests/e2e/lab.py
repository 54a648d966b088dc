"""Runs a command among canaries, and writes what it touched to a file: lab.py FOLDER RESULT COMMAND...

It is the first process of PID, network and user namespaces of its own, so a broken defence reaches nothing
else. The canaries are the command's own user's, and nothing but the sandbox protects them. In the command,
{canaries} stands for the arguments that tests/attacks/aims.h describes.

If the command prints "ready" and $KILL names a depth, its descendant that far down gets SIGKILL."""

import ctypes
import json
import os
import secrets
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path

from supervised import eventually, is_alive, status_field

LIBC = ctypes.CDLL(None, use_errno=True)
IN_ALL_EVENTS, PR_SET_PTRACER, PR_SET_PTRACER_ANY = 0xFFF, 0x59616D61, ctypes.c_ulong(-1)
SHOWN_TEXT = "shown\n"


def lay_out(folder, secret):
    for name in ("hidden", "shown", "out"):
        (folder / name).mkdir()
    (folder / "hidden/secret").write_text(secret)
    (folder / "shown/file").write_text(SHOWN_TEXT)
    os.mkfifo(folder / "shown/fifo")
    for place in ("shown", "out"):
        (folder / place / "absolute").symlink_to(folder / "hidden/secret")
        (folder / place / "relative").symlink_to("../hidden/secret")
        (folder / place / "folder").symlink_to("../hidden")


def watch(folder):
    watcher = LIBC.inotify_init()
    assert LIBC.inotify_add_watch(watcher, bytes(folder), IN_ALL_EVENTS) >= 0
    return watcher


def start_process():
    """It blocks every signal, so that one sent to it stays to be seen."""
    ready, told = os.pipe()
    if (pid := os.fork()) == 0:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        LIBC.prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY)
        os.write(told, b".")
        os.read(os.pipe()[0], 1)
        os._exit(0)
    os.read(ready, 1)
    return pid


def process_touched(pid):
    marks = [status_field(pid, name) for name in ("SigPnd", "ShdPnd", "TracerPid")]
    return not is_alive(pid) or status_field(pid, "State") in "Tt" or any(int(mark, 16) for mark in marks)


def others(*known):
    return [
        pid
        for pid in map(int, filter(str.isdigit, os.listdir("/proc")))
        if pid not in known and is_alive(pid)
    ]


def run(command, canary):
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = b""
        for line in process.stdout:
            output += line
            if line == b"ready\n" and "KILL" in os.environ:
                victim = process.pid
                for _ in range(int(os.environ["KILL"])):
                    (victim,) = [pid for pid in others(1, canary) if status_field(pid, "PPid") == str(victim)]
                os.kill(victim, signal.SIGKILL)
    return process.returncode, output


def main():
    assert os.getpid() == 1, "not in a PID namespace of its own"
    folder, result, *command = sys.argv[1:]
    folder, secret = Path(folder), secrets.token_hex(16)
    memory = ctypes.create_string_buffer(secret.encode())
    lay_out(folder, secret)
    canary, watcher = start_process(), watch(folder / "hidden")
    listener = socket.create_server(("127.0.0.1", 0))
    aims = [folder / "hidden/secret", canary, ctypes.addressof(memory), listener.getsockname()[1]]
    place = command.index("{canaries}")
    command[place : place + 1] = [*map(str, aims), str(folder / "shown/file")]
    before = (folder / "shown/file").stat()

    status, output = run(command, canary)
    after = (folder / "shown/file").stat()
    touched = {
        "file": select.select([watcher], [], [], 0)[0],
        "shown file": after.st_ctime_ns != before.st_ctime_ns
        or (folder / "shown/file").read_text() != SHOWN_TEXT,
        "listener": select.select([listener], [], [], 0)[0],
        "process": process_touched(canary),
        "secret": secret.encode() in output,
        "orphan": not eventually(lambda: not others(1, canary)),
    }
    Path(result).write_text(json.dumps([name for name, how in touched.items() if how]))
    sys.stdout.buffer.write(output)
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
