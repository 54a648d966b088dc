"""One server with many live sandboxes and busy clients, then with guests that use all that they may."""

import base64
import http.client
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from runners import BenchmarkError
from server_client import Box, Client, Server, serving
from tables import figure, table

SANDBOXES, CLIENTS, SECONDS = 200, 32, 60
FLOODERS, FLOOD_SECONDS, HEALTH_TARGET_MS = 8, 15, 100
MEMORY_MIB, FLAT_MB = 256, 2
PRELUDE = "import pandas as pd; frame = pd.DataFrame({'n': range(1000)}); print(len(frame))"

# Each stops by itself, the second at four times the limit.
SPIN = """
import os, time
end = time.monotonic() + 3
children = []
for _ in range(8):
    children.append(os.fork())
    if not children[-1]:
        while time.monotonic() < end:
            pass
        os._exit(0)
print(all(os.waitpid(child, 0)[1] == 0 for child in children))
"""
FILL = f"kept = [b'x' * 2**20 for _ in range({4 * MEMORY_MIB})]; print('unlimited')"


def furnish(server: Server) -> Box:
    client = Client(server)
    box = client.call("POST", "/sandboxes", {"templateID": "data", "timeout": 3600})
    if (said := client.cell(box, PRELUDE)) != "1000":
        raise BenchmarkError(f"a new sandbox said {said!r}")
    return box


def visit(client: Client, box: Box, number: int) -> bool:
    """Five requests, with each answer checked."""
    data = str(number).encode() * 4000
    client.guest(box, "POST", "/files?path=data", data, "octet-stream")
    return (
        client.guest(box, "GET", "/files?path=data") == data
        and client.cell(box, f"print(frame.n.sum() + {number})") == str(499500 + number)
        and base64.b64encode(b"%d\n" % number) in client.command(box, f"echo {number}")
        and client.call("GET", f"/sandboxes/{box['sandboxID']}")["state"] == "running"
    )


def work(server: Server, boxes: list[Box], end: float) -> tuple[list[float], list[str]]:
    client, times, errors = Client(server), [], []
    while (start := time.monotonic()) < end:
        try:
            if not visit(client, random.choice(boxes), random.randrange(10**9)):
                errors.append("a wrong answer")
        except (BenchmarkError, OSError, http.client.HTTPException) as error:
            errors.append(str(error))
            client = Client(server)
        times.append((time.monotonic() - start) * 1e3)
    return times, errors


def spread(times: list[float]) -> str:
    ordered = sorted(times)
    return " / ".join(
        figure(each) for each in (median(ordered), ordered[len(ordered) * 99 // 100], ordered[-1])
    )


def judged(text: str, met: bool) -> str:
    return text if met else f"{text} (missed)"


def load(server: Server, boxes: list[Box]) -> list[list[str]]:
    end, memory = time.monotonic() + SECONDS, []
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(work, server, boxes[index::CLIENTS], end) for index in range(CLIENTS)]
        while time.monotonic() < end:
            memory.append(server.own_memory() / 1e6)
            time.sleep(0.25)
    times = [each for client in clients for each in client.result()[0]]
    if errors := [each for client in clients for each in client.result()[1]]:
        raise BenchmarkError(f"{len(errors)} of {len(times)} visits failed; the first: {errors[0]}")
    if (awake := server.awake()) != SANDBOXES:
        raise BenchmarkError(f"{awake} sandboxes are awake, not {SANDBOXES}")
    sixth = len(memory) // 6
    early, late = median(memory[sixth : 2 * sixth]), median(memory[-sixth:])
    return [
        [
            f"Requests from {CLIENTS} clients in {SECONDS} s, and errors",
            f"{5 * len(times):,} and {len(errors)}",
            "No error",
        ],
        ["A visit of five requests, ms: median / 99% / most", spread(times), ""],
        [
            "The server's RSS, MB: at 10 to 20 s / in the last 10 s / most",
            judged(" / ".join(map(figure, (early, late, max(memory)))), late - early < FLAT_MB),
            f"Grows by under {FLAT_MB}",
        ],
    ]


def flood(server: Server, box: Box, code: str, end: float) -> list[str]:
    client, endings = Client(server), []
    while time.monotonic() < end:
        endings.append(client.cell(box, code))
    return endings


def health(server: Server, boxes: list[Box]) -> list[list[str]]:
    end, times = time.monotonic() + FLOOD_SECONDS, []
    with ThreadPoolExecutor(FLOODERS) as pool:
        floods = [
            pool.submit(flood, server, box, (SPIN, FILL)[index % 2], end)
            for index, box in enumerate(boxes[:FLOODERS])
        ]
        while (start := time.monotonic()) < end:
            Client(server).call("GET", "/health")
            times.append((time.monotonic() - start) * 1e3)
            time.sleep(0.02)
    endings = Counter(ending for each in floods for ending in each.result())
    stopped = endings["ContextLost"] + endings["MemoryError"]
    if not stopped or not endings["True"] or stopped + endings["True"] != endings.total():
        raise BenchmarkError(f"the floods ended as {dict(endings)}")
    return [
        [
            f"Floods in {FLOODERS} sandboxes: of CPU / stopped at the memory limit",
            f"{endings['True']} / {stopped}",
            "",
        ],
        [
            "Health on a new connection meanwhile, ms: median / 99% / most",
            judged(spread(times), max(times) < HEALTH_TARGET_MS),
            str(HEALTH_TARGET_MS),
        ],
    ]


def section(python: str) -> str:
    print("bench: server", file=sys.stderr)
    with serving(
        f"--python={python}", f"--memory={MEMORY_MIB}M", f"--max-sandboxes={SANDBOXES}", "--timeout=2m"
    ) as server:
        boxes = [furnish(server)]
        start = time.monotonic()
        with ThreadPoolExecutor(4) as pool:
            boxes += pool.map(furnish, [server] * (SANDBOXES - 1))
        rows = [
            [f"Making {SANDBOXES - 1} more, each with a first cell, s", figure(time.monotonic() - start), ""]
        ]
        rows += load(server, boxes) + health(server, boxes)
        # Stopping would save each one, which takes gigabytes of disk.
        client = Client(server)
        for box in boxes:
            client.call("DELETE", f"/sandboxes/{box['sandboxID']}")
    return table([[f"One server with {SANDBOXES} live `data` sandboxes", "Result", "Target"], *rows])
