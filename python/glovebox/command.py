"""One of the library's commands, with nothing that waits. Only one thread may use it at a time."""

from __future__ import annotations

import ctypes
import json
import os
import weakref
from collections.abc import Iterable
from typing import Any

from glovebox.buffers import Pinned
from glovebox.library import Handle, call, in_keywords, lib, string_array
from glovebox.options import Options

PROGRAM, SCRIPT, PYTHON, SOURCE = range(4)
NOTHING, STARTED, STDOUT, STDERR, WRITABLE, ENDED, DETACHED = range(7)

_commands: weakref.WeakValueDictionary[int, Command] = weakref.WeakValueDictionary()


class Command(Handle):
    def __init__(self) -> None:
        super().__init__("command")
        self._data, self._size = ctypes.c_void_p(), ctypes.c_size_t()
        _commands[id(self)] = self

    def start(self, options: Options, kind: int, arguments: Iterable[bytes]) -> None:
        call("command_start", options, kind, string_array(arguments), self.out)

    @property
    def fd(self) -> int:
        return int(lib().glovebox_command_fd(self))

    def next(self) -> tuple[int, bytes]:
        event = lib().glovebox_command_next(self, 0, ctypes.byref(self._data), ctypes.byref(self._size))
        return event, ctypes.string_at(self._data, self._size.value) if event in (STDOUT, STDERR) else b""

    def write(self, data: memoryview) -> memoryview:
        """Gives what there was no room for."""
        with Pinned(data) as address:
            return data[lib().glovebox_command_write(self, address, len(data)) :]

    def close_input(self) -> None:
        lib().glovebox_command_close_input(self)

    def outcome(self) -> tuple[int, dict[str, Any], str]:
        """After ENDED: the exit status, the report, and what Glovebox has to say."""
        report = json.loads(lib().glovebox_command_report(self))
        return lib().glovebox_command_exit_status(self), report, self.message

    @property
    def message(self) -> str:
        return in_keywords(lib().glovebox_command_message(self).decode(errors="replace"))


def _disown_in_child() -> None:
    for reference in _commands.valuerefs():
        if (command := reference()) and command._as_parameter_:
            lib().glovebox_command_disown(command)


os.register_at_fork(after_in_child=_disown_in_child)
