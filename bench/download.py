"""Downloads 1 GB from a local server, natively and through the broker, and prints a table.

It runs as a process of its own, in a network namespace that holds nothing but that server."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import threading
from pathlib import Path
from statistics import median

import measure
import runners
import tables
from runners import BenchmarkError

FETCH = Path(__file__).resolve().parent / "workloads/fetch.py"
SIZE, SLOW_SIZE, BLOCK = 10**9, 64 << 20, 10**6
NAME, PORT = "download.test", 8080


def in_a_namespace(python: str, rounds: int) -> str:
    """The table, or why there is none."""
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() != 0 else [])]
    if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode != 0:
        return "download: this host allows no network namespace."
    print("bench: download", file=sys.stderr)
    setup = ["sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', "sh"]
    command = [*unshare, *setup, sys.executable, __file__, python, str(rounds)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise BenchmarkError("download failed")
    return done.stdout.strip()


def serve(listener: socket.socket) -> None:
    block = os.urandom(BLOCK)
    while True:
        with listener.accept()[0] as peer, peer.makefile("rb") as request, contextlib.suppress(OSError):
            while request.readline().strip():
                pass
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % SIZE)
            for _ in range(SIZE // BLOCK):
                peer.sendall(block)


def peak_megabytes(pid: int) -> str:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return f"{int(found[1]) * 1024 / 1e6:.1f}" if found else "hidden"


def fetch(command: list[str], least: int) -> tuple[float, list[str]]:
    """Gives MB a second, and the peak memory of the command and of its children."""
    pipe, bare = subprocess.PIPE, {"PATH": os.defpath}  # with no proxy settings
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=bare) as process, measure.alarm("download"):
        words = process.stdout.readline().split() if process.stdout else []
        if not words or int(words[0]) < least:
            raise BenchmarkError(f"{command[0]} did not download {least} bytes")
        peaks = [peak_megabytes(pid) for generation in measure.generations()[:2] for pid in generation]
    return int(words[0]) / float(words[1]) / 1e6, peaks


def compare(python: str, rounds: int) -> str:
    listener = socket.create_server(("127.0.0.1", PORT))
    threading.Thread(target=serve, args=[listener], daemon=True).start()
    options = [*runners.glovebox_options(python), f"--allow={NAME}:{PORT}", f"--resolve={NAME}=127.0.0.1"]
    native = [python, str(FETCH), f"http://127.0.0.1:{PORT}/"]
    inside = [str(runners.GLOVEBOX), "run", "--platform=trap", *options, str(FETCH), f"http://{NAME}:{PORT}/"]
    turns = [[fetch(command, SIZE)[0] for command in (native, inside)] for _ in range(rounds + 1)]
    speeds = dict(zip(["native", "Glovebox trap"], zip(*turns[1:], strict=True), strict=True))
    rows = [["Download of 1 GB", "MB/s", "Least to most", "Share of native"]]
    for title, taken in speeds.items():
        spread = f"{tables.figure(min(taken))} to {tables.figure(max(taken))}"
        share = median(taken) / median(speeds["native"])
        rows.append([title, tables.figure(median(taken)), spread, f"{share:.2f}"])
    broker, sentry, *_ = fetch([*inside, str(SLOW_SIZE)], SLOW_SIZE)[1]
    memory = f"With a slow reader, the broker's peak RSS is {broker} MB and the sentry's is {sentry} MB."
    return f"{tables.table(rows)}\n\n{memory}"


if __name__ == "__main__":
    try:
        print(compare(sys.argv[1], int(sys.argv[2])))
    except (BenchmarkError, OSError) as error:
        sys.exit(f"bench: {error}")
