"""Descriptions of sandboxes and checkpoints, and listings of them."""

from __future__ import annotations

import enum
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

from glovebox.driver import Steps, block, drive_async
from glovebox.errors import SandboxException
from glovebox.library import call_json
from glovebox.options import whole_number, wrong_type


class SandboxState(str, enum.Enum):
    RUNNING = "running"
    PAUSED = "paused"


def _date(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, timezone.utc)


@dataclass
class SandboxInfo:
    """`details` has every key that the library gives."""

    sandbox_id: str
    template_id: str | None
    name: str
    metadata: dict[str, str]
    started_at: datetime
    end_at: datetime | None
    state: SandboxState
    cpu_count: int
    memory_mb: int
    details: dict[str, Any] = field(repr=False)

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> SandboxInfo:
        return cls(
            sandbox_id=row["name"],
            template_id=row["template"],
            name=row["name"],
            metadata=row["metadata"],
            started_at=_date(row["created"] or 0),
            end_at=row["expires"] and _date(row["expires"]),
            state=SandboxState.RUNNING if row["state"] == "awake" else SandboxState.PAUSED,
            cpu_count=row["cpus"],
            memory_mb=row["memory_limit_bytes"] >> 20,
            details=row,
        )


@dataclass
class CheckpointInfo:
    label: str
    saved_at: datetime
    size: int

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> CheckpointInfo:
        return cls(row["label"], _date(row["saved"] or 0), row["bytes"])


@dataclass
class SandboxQuery:
    metadata: Mapping[str, str] | None = None
    state: Sequence[SandboxState] | None = None

    def matches(self, info: SandboxInfo) -> bool:
        in_state = not self.state or info.state in self.state
        return in_state and (self.metadata or {}).items() <= info.metadata.items()


def find(query: SandboxQuery | None) -> Steps[list[SandboxInfo]]:
    if query is not None and not isinstance(query, SandboxQuery):
        raise wrong_type("query", "a SandboxQuery", query)
    found = map(SandboxInfo.from_json, (yield from block(call_json, "sandbox_list")))
    return [info for info in found if not query or query.matches(info)]


class SandboxPaginator(list[SandboxInfo]):
    """A list of them all, which can also be read in pages of `limit`, as in E2B."""

    def __init__(self, items: list[SandboxInfo], limit: int | None) -> None:
        super().__init__(items)
        self._limit = len(items) if limit is None else whole_number(limit, "limit", 1, 2**31)
        self._given = 0
        self.has_next = True

    def next_items(self) -> list[SandboxInfo]:
        if not self.has_next:
            raise SandboxException("there are no more pages")
        page = self[self._given : self._given + self._limit]
        self._given += len(page)
        self.has_next = self._given < len(self)
        return page


class AsyncSandboxPaginator:
    """Await it for the whole list, or await `next_items` for each page."""

    def __init__(self, query: SandboxQuery | None, limit: int | None) -> None:
        self._query, self._limit = query, limit
        self._pages: SandboxPaginator | None = None

    def __await__(self) -> Generator[Any, None, list[SandboxInfo]]:
        return drive_async(find(self._query)).__await__()

    @property
    def has_next(self) -> bool:
        return self._pages is None or self._pages.has_next

    async def next_items(self) -> list[SandboxInfo]:
        if self._pages is None:
            self._pages = SandboxPaginator(await self, self._limit)
        return self._pages.next_items()
