"""Downloads a URL and discards it. Prints the bytes and the seconds, then waits for the end of its input.

With a second argument, it reads at about 30 MB a second and stops after that many bytes."""

import sys
import time
import urllib.request

url, *limit = sys.argv[1:]
buffer, total = bytearray(1 << 15 if limit else 1 << 20), 0
start = time.perf_counter()
with urllib.request.urlopen(url) as reply:
    while size := reply.readinto(buffer):
        total += size
        if limit:
            time.sleep(0.001)
            if total >= int(limit[0]):
                break
    print(total, time.perf_counter() - start, flush=True)
    sys.stdin.read()
