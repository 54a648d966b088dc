"""Runs a batch's jobs on this machine.

Each has a thread, so that a slow producer or consumer never holds up a guest whose clock is running."""

from __future__ import annotations

import contextlib
import copy
import os
import queue
import threading
import time
from typing import Any

from glovebox.data import Source, convert
from glovebox.driver import Bell, Steps, Wait, drive
from glovebox.errors import SandboxException
from glovebox.options import ALIASES, table, words
from glovebox.running import Job, RunResult, perform

DEFAULT_TEMPLATE = "plain"
STATUS_FAILED = 125
START_SECONDS = 2


class Stopped(BaseException):
    """The batch is over."""


def failed(error: BaseException) -> RunResult:
    cause = str(error) if isinstance(error, SandboxException) else f"{type(error).__name__}: {error}"
    report = {"status": "error", "exit_code": STATUS_FAILED, "signal": None, "error": cause}
    return RunResult(b"", b"", STATUS_FAILED, report, message=f"glovebox: {cause}\n")


def settled(data: object, name: str) -> Any:
    """Bytes or a host path, which unlike a stream can be used again."""
    data = drive(convert(data, name))
    if isinstance(data, (bytes, os.PathLike)):
        return data
    return b"".join(bytes(chunk) for chunk in iter(Source(data, name).read, None))


def settled_files(job: Job) -> dict[Any, Any]:
    return {name: settled(data, str(name)) for name, data in job.files.items()}


def combined(shared: Job, job: Job) -> Job:
    """The job's own files, variables and options win."""
    whole = copy.copy(job)
    whole.files = {**shared.files, **job.files}
    whole.options = {**shared.options, **job.options}
    variables = [
        word
        for options in (shared.options, job.options)
        for keyword, value in options.items()
        if ALIASES.get(keyword, keyword) == "env" and value is not None
        for word in words(keyword, table()["env"]["value"], value)
    ]
    whole.options.update(env=variables, envs=None)
    if "template" not in job.options and job.options.get("sandbox") is not None:
        whole.options["template"] = None
    return whole


def prepared(shared: Job) -> Job:
    """Tries what the jobs share on an empty program, which builds the template or finds a mistake once."""
    if "template" not in shared.options:
        warm = combined(shared, Job("", template=DEFAULT_TEMPLATE))
        # The default is only a way to be quick: it cannot be built in a read-only store, for example.
        with contextlib.suppress(SandboxException):
            if drive(perform(warm)).ok:
                return warm
    if (result := drive(perform(shared))).status == "error":
        raise SandboxException(result.report["error"])
    return shared


def waking(
    steps: Steps[RunResult], fds: list[int], timeout: float | None, stop: threading.Event
) -> Steps[RunResult]:
    """Each wait also ends with `fds` or `timeout`. Once `stop` is set, the steps are abandoned."""
    with contextlib.closing(steps):
        try:
            step = next(steps)
            while not stop.is_set():
                if isinstance(step, Wait):
                    step = Wait(*step.fds, *fds, timeout=timeout if step.timeout is None else step.timeout)
                try:
                    value = yield step
                except Exception as error:
                    step = steps.throw(error)
                else:
                    step = steps.send(value)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
    raise Stopped


def join(thread: threading.Thread) -> None:
    """Ctrl-C may have cut its `start` short, before or after the thread came to exist."""
    deadline = time.monotonic() + START_SECONDS
    while not thread.is_alive() and thread in threading.enumerate() and time.monotonic() < deadline:
        time.sleep(0.001)
    if thread.is_alive() and thread is not threading.current_thread():
        thread.join()


class Threads:
    def __init__(self, shared: Job, concurrency: int | None) -> None:
        shared.files = settled_files(shared)
        self._shared = prepared(shared)
        self._most = concurrency or len(os.sched_getaffinity(0))
        self.capacity = 2 * self._most  # a thread finds its next job waiting
        self._jobs: queue.SimpleQueue[tuple[int, Job] | None] = queue.SimpleQueue()
        self._results: queue.SimpleQueue[tuple[int, RunResult]] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._stop, self._bell = threading.Event(), Bell()

    def submit(self, index: int, job: Job) -> None:
        if len(self._threads) < self._most:
            self._threads.append(threading.Thread(target=self._work, name="glovebox-map", daemon=True))
            self._threads[-1].start()
        self._jobs.put((index, job))

    def collect(self, timeout: float) -> list[tuple[int, RunResult]]:
        try:
            return [self._results.get(timeout=timeout)]
        except queue.Empty:
            return []

    def close(self) -> None:
        self._stop.set()
        self._bell.ring()
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            join(thread)

    def _work(self) -> None:
        for index, job in iter(self._jobs.get, None):
            try:
                steps = perform(combined(self._shared, job))
                result = drive(waking(steps, [self._bell.fd], None, self._stop))
            except Stopped:
                return
            except BaseException as error:
                result = failed(error)
            self._results.put((index, result))
