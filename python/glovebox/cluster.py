"""Runs a batch's jobs as tasks of a Ray cluster.

Ray runs a task again if its node dies, and each task has one result however often it ran."""

from __future__ import annotations

import contextlib
import importlib
import os
import threading
from typing import Any

from glovebox.batch_local import combined, failed, prepared, waking
from glovebox.cluster_parcels import packed, unpacked
from glovebox.driver import drive
from glovebox.errors import SandboxException
from glovebox.running import Job, RunResult, perform
from glovebox.staging import Stage

RETRIES = 5
CANCEL_SECONDS = 0.1  # Ray's cancellation does not interrupt a system call

# In a worker: the template that `prepared` chose for its latest batch.
_chosen: dict[bytes, str | None] = {}


def run_on_node(batch: bytes, shared: Job, job: Job | None) -> RunResult | SandboxException | None:
    """Without a job, it only tries what is shared. A failure is returned, since Ray would change its type."""
    try:
        stage = Stage()
        try:
            folder = os.fsdecode(stage.path(""))
            shared = unpacked(shared, folder)
            if batch not in _chosen:
                _chosen.clear()
                _chosen[batch] = prepared(shared).options.get("template")
            if job is None:
                return None
            shared.options["template"] = _chosen[batch]
            steps = perform(combined(shared, unpacked(job, folder)))
            return drive(waking(steps, [], CANCEL_SECONDS, threading.Event()))
        finally:
            stage.remove()
    except SandboxException as error:
        return error


def _connect(address: str) -> Any:
    """It joins a cluster, and never starts one."""
    try:
        ray: Any = importlib.import_module("ray")
    except ImportError as error:
        raise SandboxException(
            f"a cluster needs Ray: pip install 'glovebox-sandbox[ray]' ({error})"
        ) from None
    if address == "local":
        raise SandboxException(
            "cluster must name a running cluster; start one with ray.init() and pass 'auto'"
        )
    if not ray.is_initialized():
        try:
            ray.init(address=address)
        except (OSError, ValueError, RuntimeError) as error:
            raise SandboxException(f"cannot join the Ray cluster at {address}: {error}") from error
    return ray


class Cluster:
    def __init__(self, shared: Job, concurrency: int | None, address: str) -> None:
        shared = packed(shared)
        self._ray = _connect(address)
        self._concurrency = concurrency
        self._task = self._ray.remote(num_cpus=1, max_retries=RETRIES)(run_on_node)
        self._common = os.urandom(16), self._ray.put(shared)
        self._indexes: dict[Any, int] = {}
        self._resize()
        self._try_shared()

    def _resize(self) -> None:
        """Ray itself runs one job on each core. Those that wait tell an autoscaler to add nodes."""
        self.capacity = self._concurrency or 2 * max(int(self._ray.cluster_resources().get("CPU", 0)), 1)

    def _try_shared(self) -> None:
        try:
            mistake = self._ray.get(self._task.remote(*self._common, None))
        except self._ray.exceptions.RayError as error:
            raise SandboxException(
                f"the cluster cannot run jobs; is Glovebox on every node? {error}"
            ) from error
        if mistake:
            raise mistake

    def submit(self, index: int, job: Job) -> None:
        self._indexes[self._task.remote(*self._common, packed(job))] = index
        if index % self.capacity == 0 and index:
            self._resize()

    def collect(self, timeout: float) -> list[tuple[int, RunResult]]:
        finished, _ = self._ray.wait(list(self._indexes), timeout=timeout)
        return [(self._indexes.pop(reference), self._result(reference)) for reference in finished]

    def _result(self, reference: object) -> RunResult:
        try:
            result = self._ray.get(reference)
        except self._ray.exceptions.RayError as error:
            result = error
        return result if isinstance(result, RunResult) else failed(result)

    def close(self) -> None:
        # Otherwise Ray has ended the tasks, and a call would start a cluster.
        if self._ray.is_initialized():
            for reference in self._indexes:
                with contextlib.suppress(self._ray.exceptions.RayError):
                    self._ray.cancel(reference)
