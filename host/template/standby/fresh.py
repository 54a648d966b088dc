"""Renews what each process is meant to have for itself: above all, its randomness."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import sys
import time
from collections.abc import Callable
from typing import Any

TWISTER_BYTES = 624 * 4


def forget_cached_choices() -> None:
    """Each of these is made again on first use."""
    for module, name in (("tempfile", "_name_sequence"), ("tempfile", "tempdir"), ("uuid", "_node")):
        if module in sys.modules:
            setattr(sys.modules[module], name, None)


def fill_with_noise(memory: memoryview) -> None:
    memory[:] = os.urandom(len(memory))


def numpy_refresher(random: Any, ctypes: Any) -> Callable[[], object]:
    """Seeding touches some hundred pages, and overwriting the Mersenne Twister's key only two."""
    random.seed()
    generator = random.mtrand._rand._bit_generator
    if not ctypes or type(generator).__name__ != "MT19937":
        return functools.partial(random.seed)
    key = memoryview((ctypes.c_char * TWISTER_BYTES).from_address(generator.ctypes.state_address)).cast("B")
    if key != generator.state["state"]["key"].tobytes():
        return functools.partial(random.seed)
    return functools.partial(fill_with_noise, key)


def refresh_openssl(ssl: Any) -> None:
    ssl.RAND_add(os.urandom(48), 48.0)


def refresh_multiprocessing(process: Any) -> None:
    process.current_process().authkey = os.urandom(32)
    process.ORIGINAL_DIR = os.getcwd()


def refresh_logging(logging: Any) -> None:
    logging._startTime = time.time_ns() if isinstance(logging._startTime, int) else time.time()


def prepare(ctypes: Any, built_in: bool) -> list[Callable[[], object]]:
    """Gives what to call after each restore."""
    forget_cached_choices()
    if "_hashlib" in sys.modules and not built_in:
        # OpenSSL is loaded, so an unknown library may have seeded it. Only this module can reach it.
        with contextlib.suppress(ImportError):
            importlib.import_module("_ssl")
    refreshers: list[Callable[[], object]] = []
    if "random" in sys.modules:
        refreshers.append(sys.modules["random"].seed)
    if "numpy.random" in sys.modules:
        refreshers.append(numpy_refresher(sys.modules["numpy.random"], ctypes))
    for name, refresh in (
        ("_ssl", refresh_openssl),
        ("multiprocessing.process", refresh_multiprocessing),
        ("logging", refresh_logging),
    ):
        if name in sys.modules:
            refreshers.append(functools.partial(refresh, sys.modules[name]))
    # A first call does the most work.
    for refresher in refreshers:
        refresher()
    return refreshers
