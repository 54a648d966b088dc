"""What the standby works out before the snapshot, for use after it."""

from __future__ import annotations

import io
from collections.abc import Callable


class State:
    command_file: str
    keyed: list[str]  # variables that are read once; a final * matches any ending
    environment: dict[bytes, bytes]  # as the standby was started with it
    shadowable: set[str]  # top-level modules that a cold Python would have looked for
    extra_folders: list[str]  # on sys.path, but outside the installation
    absent: list[str]  # files that would have been read by now, had they been there
    has_matplotlib: bool
    refreshers: list[Callable[[], object]]
    files: list[io.IOBase]  # left open for writing by an import or the set-up
    flush_c_streams: Callable[[], object] | None  # None without ctypes
    last_module: str  # in sys.modules: the script's own come after it
    modules: set[str]
