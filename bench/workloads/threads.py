"""Threads handing work to each other: futexes and the GIL."""

import queue
import threading

requests: queue.Queue[int | None] = queue.Queue()
replies: queue.Queue[int] = queue.Queue()


def serve() -> None:
    while (item := requests.get()) is not None:
        replies.put(item * 2)


threading.Thread(target=serve).start()
total = 0
for number in range(5000):
    requests.put(number)
    total += replies.get()
requests.put(None)
print(total)
