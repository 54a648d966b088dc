"""Sandbox and AsyncSandbox. Each operation is a generator in their base, which they drive in their own ways."""

from __future__ import annotations

import os
from typing import Any, TypeVar

from glovebox.cells import AsyncCells, Cells, SyncCells
from glovebox.driver import Steps, awaitable, block, block_long, blocking
from glovebox.errors import SandboxNotFoundException
from glovebox.library import call
from glovebox.link import REMOVES, Link
from glovebox.options import Options

S = TypeVar("S", bound="BaseSandbox")


class BaseSandbox(Cells):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._link = link

    @property
    def sandbox_id(self) -> str:
        return self._link.id

    @classmethod
    def _create(cls: type[S], template: str | None = None, **options: Any) -> Steps[S]:
        link = Link(f"sb-{os.urandom(10).hex()}")
        settings = Options("create", {"template": template, **options})
        yield from block_long(link.join, "sandbox_create", link.name, settings, REMOVES)
        return cls(link)

    def _kill(self) -> Steps[bool]:
        try:
            yield from block(call, "sandbox_remove", self._link.name)
        except SandboxNotFoundException:
            return False
        finally:
            self._link.end("killed")
        return True


class Sandbox(BaseSandbox, SyncCells):
    kill = blocking(BaseSandbox._kill)

    @classmethod
    def create(cls, template: str | None = None, **options: Any) -> Sandbox:
        return blocking(cls._create)(template, **options)

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()


class AsyncSandbox(BaseSandbox, AsyncCells):
    kill = awaitable(BaseSandbox._kill)

    @classmethod
    async def create(cls, template: str | None = None, **options: Any) -> AsyncSandbox:
        return await awaitable(cls._create)(template, **options)

    async def __aenter__(self) -> AsyncSandbox:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.kill()
