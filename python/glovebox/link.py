"""This process's hold on a lasting sandbox. A Sandbox shares one with its files, commands and handles, and
when the last of them is dropped, the library removes the sandbox or puts it to sleep."""

from __future__ import annotations

import contextlib
import ctypes
import os
import weakref
from typing import Any, Callable

from glovebox.errors import SandboxNotFoundException
from glovebox.library import call, call_json, encode
from glovebox.process import Process

REMOVES, PAUSES = 1, 2

_links: weakref.WeakValueDictionary[int, Link] = weakref.WeakValueDictionary()


class Link:
    _owner = ctypes.c_int(-1)

    def __init__(self, name: object) -> None:
        self._name = encode(name, "a sandbox's name")
        self.id = self._name.decode(errors="replace")
        self._owner = ctypes.c_int(-1)
        self._ended: str | None = None
        self._joining = False
        self.creator = os.getpid()
        self.processes: dict[int, Process] = {}  # by pid
        # Each runs before a pause, a restore or the end. None may refer to the Link or its Sandbox.
        self.on_release: list[Callable[[], None]] = []
        _links[id(self)] = self

    @property
    def name(self) -> bytes:
        """For the library's functions. It raises once the sandbox is killed or closed."""
        self.check_open()
        return self._name

    @property
    def is_open(self) -> bool:
        return not self._ended

    def check_open(self) -> None:
        if self._ended:
            raise SandboxNotFoundException(f"the sandbox {self.id} was {self._ended}")

    def check_exists(self) -> None:
        """To tell why an operation broke off. Reading the policy waits for a removal that is under way."""
        self.call_json("sandbox_policy")

    def call(self, function: str, *arguments: object) -> int:
        return call(function, self.name, *arguments)

    def call_json(self, function: str) -> Any:
        return call_json(function, self.name)

    def join(self, function: str, *arguments: object) -> None:
        """Calls a function whose last argument but the error receives an owner's descriptor."""
        previous = self._owner.value
        self._joining = True
        try:
            call(function, *arguments, ctypes.byref(self._owner))
        finally:
            self._joining = False
            if previous not in (-1, self._owner.value):
                os.close(previous)

    def reconnect(self) -> None:
        """Becomes an owner of the kind that the sandbox has. One that has none, and that something else keeps
        awake, is left to that."""
        self._ended = None
        info = self.call_json("sandbox_inspect")
        if info["ownership"] == "removes":
            self.join("sandbox_own", self._name, REMOVES)
        elif info["ownership"] or info["state"] != "awake":
            self.join("sandbox_own", self._name, PAUSES)

    def pause(self) -> None:
        self.release()
        self.call("sandbox_keep")
        paused = list(self.processes.values())
        self.call("sandbox_pause")
        for process in paused:
            process.leaving = True

    def remove(self) -> None:
        """It works after `close` too. After a kill, the name may be another sandbox's."""
        if self._ended == "killed":
            self.check_open()
        try:
            call("sandbox_remove", self._name)
        except SandboxNotFoundException:
            self.end("killed")
            raise
        self.end("killed")

    def close(self) -> None:
        """As dropping it, but waits until the sandbox is asleep or gone."""
        if not self.is_open:
            return
        owned = self._owner.value >= 0
        self.end("closed")
        with contextlib.suppress(SandboxNotFoundException):
            if owned and not call_json("sandbox_inspect", self._name)["owned"]:
                call("sandbox_pause", self._name)

    def release(self) -> None:
        for function in self.on_release:
            function()

    def end(self, how: str) -> None:
        self._ended = how
        self.release()
        for process in list(self.processes.values()):
            process.let_go()
        self._disown()

    def _disown(self, close: Callable[[int], None] = os.close) -> None:
        fd, self._owner.value = self._owner.value, -1
        if fd >= 0:
            close(fd)

    __del__ = _disown


def _disown_in_child() -> None:
    links = list(_links.values())
    for link in links:
        link._disown()
        link.processes = {}
    if not any(link._joining for link in links):
        return
    # Another thread was in the library, which had not yet handed its descriptor over.
    for fd in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/self/fd/{fd}").endswith(("/owner-removes", "/owner-pauses", "/.owner")):
                os.close(int(fd))


os.register_at_fork(after_in_child=_disown_in_child)
