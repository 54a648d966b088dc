"""A batch's progress, as one line on standard error."""

from __future__ import annotations

import contextlib
import math
import os
import sys
import time
from collections.abc import Iterable

from glovebox.running import RunResult

BAR_COLUMNS = 30
LEAST_SECONDS = 0.1  # between two drawings


def _clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


def _columns() -> int:
    """0 if standard error is no terminal."""
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except (AttributeError, OSError, ValueError):
        return 0


class Progress:
    def __init__(self, total: int | None, wanted: bool | None) -> None:
        self._total = total
        self._shown = bool(_columns()) if wanted is None else wanted
        self._done = self._failed = self._length = 0
        self._started, self._drawn = time.monotonic(), -math.inf
        self.update([])

    def update(self, results: Iterable[RunResult]) -> None:
        for result in results:
            self._done += 1
            self._failed += not result.ok
        if time.monotonic() - self._drawn >= LEAST_SECONDS:
            self._draw("")

    def close(self) -> None:
        self._draw("\n")

    def _line(self, columns: int) -> str:
        elapsed = max(time.monotonic() - self._started, 1e-9)
        parts = [f"{self._done}/{self._total}" if self._total else f"{self._done} done"]
        if self._failed:
            parts.append(f"{self._failed} failed")
        parts += [f"{self._done / elapsed:.1f}/s", _clock(elapsed)]
        if self._total and 0 < self._done < self._total:
            parts.append(f"{_clock(elapsed * (self._total / self._done - 1))} left")
        text = ", ".join(parts)
        width = min(BAR_COLUMNS, columns - len(text) - len("[] "))
        if self._total and width > 0:
            text = f"[{'#' * min(width, width * self._done // self._total):<{width}}] {text}"
        return text.ljust(self._length)[:columns]

    def _draw(self, end: str) -> None:
        self._drawn = time.monotonic()
        if not self._shown:
            return
        line = self._line((_columns() or 80) - 1)  # some terminals wrap at the last column
        self._length = len(line.rstrip())
        with contextlib.suppress(AttributeError, OSError, ValueError):
            sys.stderr.write(f"\r{line}{end}")
            sys.stderr.flush()
