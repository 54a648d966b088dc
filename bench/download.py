"""Downloads 1 GB from a local server, natively and through the broker, and prints a table.

It runs as a process of its own, in a network namespace that holds nothing but that server."""

import contextlib
import os
import re
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from statistics import median

import measure
import runners
import tables
from runners import BenchmarkError

FETCH = Path(__file__).resolve().parent / "workloads/fetch.py"
SIZE, SLOW_SIZE, BLOCK = 10**9, 64 << 20, 10**6
NAME, PORTS = "download.test", {"http": 8080, "https": 8443}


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
        with contextlib.suppress(OSError), listener.accept()[0] as peer, peer.makefile("rb") as request:
            while request.readline().strip():
                pass
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % SIZE)
            for _ in range(SIZE // BLOCK):
                peer.sendall(block)


def start_servers(folder: str) -> str:
    """Gives the path of the certificate that clients must trust."""
    key, certificate = f"{folder}/key.pem", f"{folder}/certificate.pem"
    names = ["-subj", f"/CN={NAME}", "-addext", f"subjectAltName=DNS:{NAME},IP:127.0.0.1"]
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    subprocess.run([*make, *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    for scheme, port in PORTS.items():
        listener = socket.create_server(("127.0.0.1", port))
        served = tls.wrap_socket(listener, server_side=True) if scheme == "https" else listener
        threading.Thread(target=serve, args=[served], daemon=True).start()
    return certificate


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


def commands(python: str, scheme: str, certificate: str) -> dict[str, list[str]]:
    port, trust = PORTS[scheme], f"SSL_CERT_FILE={certificate}"
    options = [*runners.glovebox_options(python), f"--allow={NAME}:{port}", f"--resolve={NAME}=127.0.0.1"]
    options += ["--platform=trap", f"--mount={certificate}", f"--env={trust}"]
    return {
        "native": ["/usr/bin/env", trust, python, str(FETCH), f"{scheme}://127.0.0.1:{port}/"],
        "Glovebox trap": [str(runners.GLOVEBOX), "run", *options, str(FETCH), f"{scheme}://{NAME}:{port}/"],
    }


def compare(python: str, rounds: int, certificate: str) -> str:
    rows = [["Download of 1 GB", "Runner", "MB/s", "Least to most", "Share of native"]]
    for scheme in PORTS:
        ways = commands(python, scheme, certificate)
        turns = [[fetch(command, SIZE)[0] for command in ways.values()] for _ in range(rounds + 1)]
        speeds = dict(zip(ways, zip(*turns[1:], strict=True), strict=True))
        for title, taken in speeds.items():
            spread = f"{tables.figure(min(taken))} to {tables.figure(max(taken))}"
            share = median(taken) / median(speeds["native"])
            rows.append([scheme.upper(), title, tables.figure(median(taken)), spread, f"{share:.2f}"])
    slow = [*commands(python, "http", certificate)["Glovebox trap"], str(SLOW_SIZE)]
    broker, sentry, *_ = fetch(slow, SLOW_SIZE)[1]
    memory = f"With a slow reader, the broker's peak RSS is {broker} MB and the sentry's is {sentry} MB."
    return f"{tables.table(rows)}\n\n{memory}"


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory() as scratch:
            print(compare(sys.argv[1], int(sys.argv[2]), start_servers(scratch)))
    except (BenchmarkError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench: {error}")
