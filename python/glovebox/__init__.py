"""Runs untrusted Python on a kernel of its own. docs/python.md is the guide.

print(glovebox.run("print(6 * 7)").stdout)
"""

from glovebox.batch import imap, map
from glovebox.errors import (
    AlreadyExistsException,
    BatchException,
    DamagedException,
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
    "run",
    "run_async",
]
