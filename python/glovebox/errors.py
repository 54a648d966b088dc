"""Everything that the package raises is a SandboxException. The names are E2B's wherever it has one."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence

    from glovebox.running import RunResult


class SandboxException(Exception):
    """Glovebox failed or was misused. `errno` is set when an operation on a file failed."""

    errno: int | None = None


class InvalidArgumentException(SandboxException, ValueError, TypeError):
    """An unknown keyword, a wrong type or a bad value."""


class TimeoutException(SandboxException):
    """A command or an operation ran out of time."""


class NotFoundException(SandboxException):
    """There is no such sandbox, checkpoint, template, command or file."""


class FileNotFoundException(NotFoundException):
    """There is no such file or folder in the sandbox."""


class SandboxNotFoundException(NotFoundException):
    """The sandbox was killed or closed, has expired, or never was."""


class TemplateException(SandboxException):
    """A template cannot be built or used."""


class TemplateNotFoundException(TemplateException, NotFoundException):
    """There is no such template."""


class SandboxNotRunningException(SandboxException):
    """The sandbox was paused during the call. The next use wakes it."""


class AlreadyExistsException(SandboxException):
    """The name is taken."""


class NotEnoughSpaceException(SandboxException):
    """The sandbox's memory is full, or a file is larger than `max_files`."""


class ServiceBusyException(SandboxException):
    """Another client has it, or there are too many at once. It may work later."""


class DamagedException(SandboxException):
    """What is stored does not pass its checks."""


class BatchException(SandboxException):
    """The inputs of `map` raised an exception, which is the cause. `results` are those of the jobs before."""

    def __init__(self, message: str, results: Sequence[RunResult] = ()) -> None:
        super().__init__(message)
        self.results = list(results)


class DataException(SandboxException):
    """A value or a DataFrame from the guest is malformed, or cannot be had."""


class SandboxWarning(UserWarning):
    """Something was left out of a copy, or a sandbox woke without its latest changes."""
