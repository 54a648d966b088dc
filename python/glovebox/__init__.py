"""Runs untrusted Python on a kernel of its own. docs/python.md is the guide.

print(glovebox.run("print(6 * 7)").stdout)
"""

from typing import TYPE_CHECKING

from glovebox.batch import imap, map
from glovebox.commands import ProcessInfo, PtySize
from glovebox.data import read_frame
from glovebox.entries import AsyncFileStream, EntryInfo, FileStream, FileType, WriteEntry, WriteInfo
from glovebox.errors import (
    AlreadyExistsException,
    BatchException,
    DamagedException,
    DataException,
    FileNotFoundException,
    InvalidArgumentException,
    NotEnoughSpaceException,
    NotFoundException,
    SandboxException,
    SandboxNotFoundException,
    SandboxNotRunningException,
    SandboxWarning,
    ServiceBusyException,
    TemplateException,
    TemplateNotFoundException,
    TimeoutException,
)
from glovebox.handles import (
    AsyncCommandHandle,
    CommandExitException,
    CommandHandle,
    CommandResult,
    CommandTimeoutException,
)
from glovebox.info import (
    AsyncSandboxPaginator,
    CheckpointInfo,
    SandboxInfo,
    SandboxPaginator,
    SandboxQuery,
    SandboxState,
)
from glovebox.network import ALL_TRAFFIC
from glovebox.results import (
    CellTimeoutException,
    Context,
    Execution,
    ExecutionError,
    Logs,
    OutputMessage,
    Result,
)
from glovebox.running import Job, RunResult, run, run_async
from glovebox.sandbox import AsyncSandbox, Sandbox
from glovebox.watching import AsyncWatchHandle, FilesystemEvent, FilesystemEventType, WatchHandle

__all__ = [
    "ALL_TRAFFIC",
    "AlreadyExistsException",
    "AsyncCommandHandle",
    "AsyncFileStream",
    "AsyncSandbox",
    "AsyncSandboxPaginator",
    "AsyncWatchHandle",
    "BatchException",
    "CellTimeoutException",
    "CheckpointInfo",
    "CommandExitException",
    "CommandHandle",
    "CommandResult",
    "CommandTimeoutException",
    "Context",
    "DamagedException",
    "DataException",
    "EntryInfo",
    "Execution",
    "ExecutionError",
    "FileNotFoundException",
    "FileStream",
    "FileType",
    "FilesystemEvent",
    "FilesystemEventType",
    "InvalidArgumentException",
    "Job",
    "Logs",
    "NotEnoughSpaceException",
    "NotFoundException",
    "OutputMessage",
    "ProcessInfo",
    "PtySize",
    "Result",
    "RunResult",
    "Sandbox",
    "SandboxException",
    "SandboxInfo",
    "SandboxNotFoundException",
    "SandboxNotRunningException",
    "SandboxPaginator",
    "SandboxQuery",
    "SandboxState",
    "SandboxWarning",
    "ServiceBusyException",
    "TemplateException",
    "TemplateNotFoundException",
    "TimeoutException",
    "WatchHandle",
    "WriteEntry",
    "WriteInfo",
    "imap",
    "map",
    "read_frame",
    "run",
    "run_async",
]

__version__: str

if not TYPE_CHECKING:  # to a type checker, this would make every name valid

    def __getattr__(name: str) -> str:
        """The version is the library's, which is loaded only when it is needed."""
        if name != "__version__":
            raise AttributeError(f"module 'glovebox' has no attribute {name!r}")
        from glovebox.library import lib

        return str(lib().glovebox_version().decode())
