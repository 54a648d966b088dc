"""What Sandbox and AsyncSandbox share. Each operation is a generator, which they drive in their own ways."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from glovebox import creating
from glovebox.cells import Cells
from glovebox.driver import Steps, block, block_long
from glovebox.errors import InvalidArgumentException, SandboxNotFoundException
from glovebox.info import CheckpointInfo, SandboxInfo, SandboxState
from glovebox.library import NO_LIMIT, encode
from glovebox.link import Link
from glovebox.network import build_policy
from glovebox.options import seconds, unknown, whole_number

S = TypeVar("S", bound="BaseSandbox")
MOST_FORKS = 1000


class BaseSandbox(Cells):
    def __init__(self, link: Link | None = None, keep: bool | None = None, **others: object) -> None:
        if others or not isinstance(link, Link):
            raise InvalidArgumentException(f"use {type(self).__name__}.create() or .connect()")
        super().__init__(link)
        self._link = link
        self._outlasts_with = creating.is_named(link) if keep is None else keep
        self._attach_parts()

    def _attach_parts(self) -> None:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.sandbox_id}>"

    def __reduce__(self) -> Any:
        raise InvalidArgumentException(
            "a sandbox cannot be pickled or copied; pass its sandbox_id to connect"
        )

    @property
    def sandbox_id(self) -> str:
        """Its name, if it was given one."""
        return self._link.id

    name = sandbox_id

    def _connect(self: S, timeout: float | None, options: Mapping[str, object]) -> Steps[S]:
        for keyword in options.keys() - creating.SERVICE_KEYWORDS:
            raise unknown("keyword", keyword, ["timeout"])
        lifetime = seconds(timeout, "timeout")
        yield from block_long(self._link.reconnect)
        if lifetime:
            end = (yield from self._get_info()).end_at
            if end and end.timestamp() < time.time() + lifetime:
                yield from self._set_timeout(lifetime)
        yield from creating.wake(self._link)
        return self

    def _kill(self, request_timeout: float | None = None) -> Steps[bool]:
        """Removes it, with its files and checkpoints. False if it had gone."""
        try:
            yield from block_long(self._link.remove)
        except SandboxNotFoundException:
            return False
        return True

    def _close(self) -> Steps[None]:
        """Lets go of it, as dropping it would, and waits until it is asleep or removed."""
        yield from block_long(self._link.close)

    def _exit(self) -> Steps[None]:
        if self._link.creator != os.getpid():
            return
        if self._outlasts_with:
            yield from self._close()
        elif self._link.is_open:
            yield from self._kill()

    def _get_info(self, request_timeout: float | None = None) -> Steps[SandboxInfo]:
        """It wakes nothing."""
        return SandboxInfo.from_json((yield from block(self._link.call_json, "sandbox_inspect")))

    def _is_running(self, request_timeout: float | None = None) -> Steps[bool]:
        """False while it sleeps, and once it has gone."""
        try:
            return (yield from self._get_info()).state == SandboxState.RUNNING
        except SandboxNotFoundException:
            return False

    def _set_timeout(self, timeout: float | None, request_timeout: float | None = None) -> Steps[None]:
        """It now lasts for this many seconds, even if it is dropped. None is until it is killed."""
        yield from block(self._link.call, "sandbox_set_lifetime", seconds(timeout, "timeout") or NO_LIMIT)
        yield from block(self._link.call, "sandbox_keep")

    def _pause(self, request_timeout: float | None = None) -> Steps[bool]:
        """Saves it to disk, where it stays even if dropped, until the next use. False if it was asleep."""
        running = yield from self._is_running()
        yield from block_long(self._link.pause)
        return running

    def _checkpoint(self, label: str | None = None) -> Steps[str]:
        """Keeps its files and processes as they are now, and gives the label."""
        label = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}" if label is None else label
        yield from block_long(self._link.call, "sandbox_checkpoint", encode(label, "label"))
        return label

    def _restore(self, label: str) -> Steps[None]:
        """Goes back to a checkpoint. Commands that are running now end."""
        self._link.release()
        yield from block_long(self._link.call, "sandbox_restore", encode(label, "label"))
        self._link.processes.clear()
        yield from creating.wake(self._link)

    def _list_checkpoints(self) -> Steps[list[CheckpointInfo]]:
        rows = yield from block(self._link.call_json, "sandbox_checkpoints")
        return [CheckpointInfo.from_json(row) for row in rows]

    def _remove_checkpoint(self, label: str) -> Steps[None]:
        yield from block(self._link.call, "sandbox_remove_checkpoint", encode(label, "label"))

    def _fork(
        self: S, name: str | None, timeout: float | None, keep: bool | None, count: int | None
    ) -> Steps[Any]:
        if count is not None and name is not None:
            raise InvalidArgumentException("several forks cannot have one name")
        total = 1 if count is None else whole_number(count, "count", 1, MOST_FORKS)
        # The rest are copies of the first while it sleeps, so that all are of one moment.
        links = [(yield from creating.fork(self._link, name, timeout, keep))]
        while len(links) < total:
            links.append((yield from creating.fork(links[0], None, timeout, keep)))
        for link in links:
            yield from creating.wake(link)
        forks = [type(self)(link, keep) for link in links]
        for fork in forks:
            fork._functions.update(self._functions)
        return forks[0] if count is None else forks

    def _update_network(
        self,
        network: Mapping[str, Any] | None = None,
        *,
        allow: str | Sequence[str] | None = None,
        deny: str | Sequence[str] | None = None,
        request_timeout: float | None = None,
    ) -> Steps[None]:
        """Replaces the rules, and cuts the connections that they forbid. With none, nothing is allowed."""
        yield from block(self._link.call, "sandbox_set_policy", build_policy(network, allow, deny))

    def _get_network(self) -> Steps[dict[str, Any]]:
        """The policy in force, with presets spelt out."""
        policy: dict[str, Any] = yield from block(self._link.call_json, "sandbox_policy")
        return policy
