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

UNOWNED, REMOVES, PAUSES = range(3)

_links: weakref.WeakValueDictionary[int, Link] = weakref.WeakValueDictionary()


class Link:
    _owner = ctypes.c_int(-1)

    def __init__(self, name: object) -> None:
        self._name = encode(name, "a sandbox's name")
        self.id = self._name.decode(errors="replace")
        self._owner = ctypes.c_int(-1)
        self._ended: str | None = None
        self._joining = False
        # Each runs before a pause, a restore or the end. None may refer to the Link or its Sandbox.
        self.on_release: list[Callable[[], None]] = []
        _links[id(self)] = self

    @property
    def name(self) -> bytes:
        """For the library's functions. It raises once the sandbox is killed or closed."""
        if self._ended:
            raise SandboxNotFoundException(f"the sandbox {self.id} was {self._ended}")
        return self._name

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

    def make_lasting(self) -> None:
        """From now on it sleeps when its owners have gone, where it would have been removed."""
        if self.call_json("sandbox_inspect")["owners"] != "remove":
            return
        self.call("sandbox_own", UNOWNED, None)
        for link in list(_links.values()):
            if link._name == self._name and link._owner.value >= 0:
                link.join("sandbox_own", self._name, PAUSES)

    def release(self) -> None:
        for function in self.on_release:
            function()

    def end(self, how: str) -> None:
        self._ended = self._ended or how
        self.release()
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
    if not any(link._joining for link in links):
        return
    # Another thread was in the library, which had not yet handed its descriptor over.
    for fd in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/self/fd/{fd}").endswith(("/owner-removes", "/owner-pauses", "/.owner")):
                os.close(int(fd))


os.register_at_fork(after_in_child=_disown_in_child)
