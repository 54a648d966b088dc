"""glovebox.map: many programs, each in a sandbox of its own. docs/batches.md is the guide."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Generator, Iterable, Mapping, Sized
from typing import TYPE_CHECKING, Any, Protocol, Union

from glovebox.errors import BatchException, InvalidArgumentException
from glovebox.options import RunOptions, wrong_type
from glovebox.running import Job, RunResult

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from glovebox.batch_progress import Progress

Program = Union[Job, str, bytes, "os.PathLike[str]"]

UNSHAREABLE = ("stdin", "args", "out", "report", "trace", "publish", "sandbox")
HELD_RESULTS = 256  # how far imap runs ahead of a slow job
REDRAW_SECONDS = 0.5


class Workers(Protocol):
    """Where jobs run. A job's failure of any kind is its result."""

    capacity: int  # how many unfinished jobs keep it busy

    def submit(self, index: int, job: Job) -> None: ...

    def collect(self, timeout: float) -> list[tuple[int, RunResult]]: ...

    def close(self) -> None: ...


def _check(jobs: object, concurrency: object, cluster: object, options: Mapping[str, object]) -> None:
    if isinstance(jobs, (str, bytes, Mapping)) or not isinstance(jobs, Iterable):
        raise wrong_type("jobs", "a list or an iterator of programs", jobs)
    if concurrency is not None and (type(concurrency) is not int or concurrency < 1):
        raise InvalidArgumentException(f"concurrency must be a whole number, 1 or more, not {concurrency!r}")
    if cluster is not None and not (isinstance(cluster, str) and cluster):
        raise InvalidArgumentException(f"cluster must be 'auto' or a Ray address, not {cluster!r}")
    for keyword in UNSHAREABLE:
        if options.get(keyword) is not None:
            raise InvalidArgumentException(f"jobs cannot share {keyword}; give each Job its own")


def _open(shared: Job, concurrency: int | None, cluster: str | None) -> Workers:
    if cluster is None:
        from glovebox.batch_local import Threads

        return Threads(shared, concurrency)
    from glovebox.cluster import Cluster

    return Cluster(shared, concurrency, cluster)


def _in_order(
    jobs: Iterable[Program], workers: Workers, bar: Progress, held: float
) -> Generator[RunResult, None, None]:
    """If the inputs raise, the jobs before that finish first."""
    from glovebox.batch_local import failed

    inputs = iter(jobs)
    ready: dict[int, RunResult] = {}
    taken = given = 0
    exhausted, failure = False, None
    while True:
        while not exhausted and taken - given - len(ready) < workers.capacity and len(ready) < held:
            try:
                program = next(inputs)
            except Exception as error:
                exhausted, failure = True, None if isinstance(error, StopIteration) else error
                break
            try:
                workers.submit(taken, program if isinstance(program, Job) else Job(program))
            except Exception as error:
                ready[taken] = failed(error)
                bar.update([ready[taken]])
            taken += 1
            if given in ready:
                break
        if given in ready:
            yield ready.pop(given)
            given += 1
        elif given < taken:
            finished = dict(workers.collect(REDRAW_SECONDS))
            ready.update(finished)
            bar.update(finished.values())
        elif failure:
            raise failure
        else:
            return


def _batch(
    jobs: Iterable[Program],
    held: float,
    concurrency: int | None,
    progress: bool | None,
    cluster: str | None,
    **options: Any,
) -> Generator[RunResult, None, None]:
    """Checks the arguments at once, and starts at the first `next`."""
    from glovebox.batch_progress import Progress

    _check(jobs, concurrency, cluster, options)
    shared = Job("", **options)

    def results() -> Generator[RunResult, None, None]:
        with contextlib.ExitStack() as stack:
            workers = stack.enter_context(contextlib.closing(_open(shared, concurrency, cluster)))
            bar = Progress(len(jobs) if isinstance(jobs, Sized) else None, progress)
            stack.callback(bar.close)
            yield from _in_order(jobs, workers, bar, held)

    return results()


def imap(
    jobs: Iterable[Program],
    *,
    concurrency: int | None = None,
    progress: bool | None = None,
    cluster: str | None = None,
    files: Mapping[Any, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Generator[RunResult, None, None]:
    """`map`, giving each result as soon as those before it are given. Closing it ends the jobs that run."""
    return _batch(jobs, HELD_RESULTS, concurrency, progress, cluster, files=files, **options)


def map(
    jobs: Iterable[Program],
    *,
    concurrency: int | None = None,
    progress: bool | None = None,
    cluster: str | None = None,
    files: Mapping[Any, Any] | None = None,
    **options: Unpack[RunOptions],
) -> list[RunResult]:
    """Runs each program in a sandbox of its own, and gives one result for each, in order.

    `files` and `options` apply to every job, unless the job has its own. A job that Glovebox cannot run has
    the status "error". `cluster` is the address of a Ray cluster, or "auto"."""
    results: list[RunResult] = []
    with contextlib.closing(
        _batch(jobs, math.inf, concurrency, progress, cluster, files=files, **options)
    ) as stream:
        try:
            for result in stream:
                results.append(result)
        except Exception as error:
            if not results:
                raise
            raise BatchException(f"the batch ended after {len(results)} jobs: {error!r}", results) from error
    return results
