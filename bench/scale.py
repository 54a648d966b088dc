"""The cost of one operation among many objects, at a tenth of full size and at full size.

Prints one line for each: its name and size, a tab, and nanoseconds for one go. Every result is checked."""

import mmap
import os
import resource
import select
import time
from collections.abc import Callable

ONE = (1).to_bytes(8, "little")


def each(name: str, count: int, operation: Callable[[int], object]) -> None:
    start = time.perf_counter_ns()
    for index in range(count):
        operation(index)
    print(f"{name}, {count:,}\t{(time.perf_counter_ns() - start) / count:.0f}")


def files(count: int) -> None:
    os.mkdir("many")
    each("create in one folder", count, lambda index: os.mknod(f"many/{index}"))
    each("stat in one folder", count, lambda index: os.stat(f"many/{index}"))
    with os.scandir("many") as entries:
        each("list one folder", count, lambda _: next(entries))
        assert next(entries, None) is None
    each("unlink in one folder", count, lambda index: os.unlink(f"many/{index}"))
    os.rmdir("many")


def descriptors(count: int) -> None:
    counters: list[int] = []
    eventfd: Callable[[int], int] = vars(os)["eventfd"]  # Debian 12's mypy does not know it
    with select.epoll() as watched:

        def wake(index: int) -> None:
            os.write(counters[index], ONE)
            assert watched.poll(0, 8) == [(counters[index], select.EPOLLIN)]
            assert os.read(counters[index], len(ONE)) == ONE

        each("open an eventfd", count, lambda _: counters.append(eventfd(0)))
        each("add to an epoll set", count, lambda index: watched.register(counters[index], select.EPOLLIN))
        each("wake an epoll set", count, wake)
        each("close in an epoll set", count, lambda index: os.close(counters[index]))


def mappings(count: int) -> None:
    """Neighbours differ in protection, so that they do not merge."""
    pages: list[mmap.mmap] = []

    def add(index: int) -> None:
        protection = mmap.PROT_READ | index % 2 * mmap.PROT_WRITE
        pages.append(mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, protection))

    each("mmap", count, add)
    assert not any(page[0] for page in pages)
    each("munmap", count, lambda index: pages[index].close())


_, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))
for exercise, size in (files, 100_000), (descriptors, 10_000), (mappings, 30_000):
    exercise(size // 10)
    exercise(size)
