"""Runs untrusted Python on a kernel of its own. docs/python.md is the guide.

print(glovebox.run("print(6 * 7)").stdout)
"""

from typing import TYPE_CHECKING

from glovebox.batch import imap, map
from glovebox.data import read_frame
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

__all__ = [
    "CellTimeoutException",
    "Context",
    "Execution",
    "ExecutionError",
    "Logs",
    "OutputMessage",
    "Result",
    "AlreadyExistsException",
    "AsyncSandbox",
    "BatchException",
    "DamagedException",
    "DataException",
    "FileNotFoundException",
    "InvalidArgumentException",
    "Job",
    "NotEnoughSpaceException",
    "NotFoundException",
    "RunResult",
    "Sandbox",
    "SandboxException",
    "SandboxNotFoundException",
    "SandboxNotRunningException",
    "SandboxWarning",
    "ServiceBusyException",
    "TemplateException",
    "TemplateNotFoundException",
    "TimeoutException",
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
