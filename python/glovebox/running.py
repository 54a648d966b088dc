"""glovebox.run: one program in a clean sandbox."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from glovebox.command import SCRIPT, SOURCE, STDERR, STDOUT
from glovebox.data import Data, Source
from glovebox.driver import Steps, block, drive, drive_async
from glovebox.errors import (
    InvalidArgumentException,
    SandboxException,
    SandboxNotRunningException,
    TemplateNotFoundException,
)
from glovebox.library import encode
from glovebox.network import policy_json
from glovebox.options import Options, PathName, RunOptions, wrong_type
from glovebox.process import Process
from glovebox.staging import Stage

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(repr=False)
class RunResult:
    """How a run went. `exit_code` is the command line's exit status, and `message` names a limit."""

    stdout_bytes: bytes
    stderr_bytes: bytes
    exit_code: int
    report: dict[str, Any]
    files: dict[str, bytes] = field(default_factory=dict)
    message: str = ""

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")

    @property
    def status(self) -> str:
        return str(self.report["status"])

    @property
    def ok(self) -> bool:
        return self.status == "exited" and self.exit_code == 0

    def __repr__(self) -> str:
        stdout, stderr = (
            data[:200].decode(errors="replace") + "..." * (len(data) > 200)
            for data in (self.stdout_bytes, self.stderr_bytes)
        )
        return (
            f"RunResult(status={self.status!r}, exit_code={self.exit_code}, stdout={stdout!r}, "
            f"stderr={stderr!r}, files={list(self.files)!r})"
        )


class Job:
    """One run, with the arguments of `run`. `code` is Python source, or a pathlib.Path to a script."""

    def __init__(
        self,
        code: str | bytes | os.PathLike[str],
        *,
        files: Mapping[Any, Any] | None = None,
        stdin: Data | None = None,
        args: Sequence[PathName] = (),
        **options: Unpack[RunOptions],
    ) -> None:
        if files is not None and not isinstance(files, Mapping):
            raise wrong_type("files", "a dict of names and contents", files)
        if not isinstance(args, (list, tuple)):
            raise wrong_type("args", "a list", args)
        self.code, self.files, self.stdin, self.args = code, dict(files or {}), stdin, list(args)
        self.options: dict[str, Any] = dict(options)
        self._arguments()
        settings = dict(self.options)
        if isinstance(settings.get("policy"), Mapping):
            policy_json(settings.pop("policy"))
        Options(_scope(options), settings).free()

    def _arguments(self) -> list[bytes]:
        return [encode(self.code, "code"), *(encode(each, "each of args") for each in self.args)]

    def __repr__(self) -> str:
        return f"Job({self.code!r:.80})"


def _scope(options: Mapping[str, object]) -> str:
    return "one_shot" if options.get("sandbox") is None else "command"


def _converse(process: Process, source: Source | None) -> Steps[RunResult]:
    process.attached = True
    if not source:
        process.queue(None)
    yield from process.pump(source)
    if not process.outcome:
        raise SandboxNotRunningException("the sandbox was paused while the program ran")
    status, report, message = process.outcome
    stdout, stderr = bytes(process.output[STDOUT]), bytes(process.output[STDERR])
    return RunResult(stdout, stderr, status, report, message=message.strip())


def _failure(cause: str) -> SandboxException:
    return (TemplateNotFoundException if cause.startswith("there is no template") else SandboxException)(
        cause
    )


def perform(job: Job, defaults: Mapping[str, Any] | None = None) -> Steps[RunResult]:
    """The job's own options win over `defaults`."""
    keywords = {**(defaults or {}), **job.options}
    with contextlib.ExitStack() as stack:
        stage = Stage()
        stack.callback(stage.remove)
        if isinstance(keywords.get("policy"), Mapping):
            keywords["policy"] = stage.write("policy.json", policy_json(keywords["policy"]))
        source = None
        if isinstance(job.stdin, os.PathLike):
            keywords["stdin"] = job.stdin
        elif job.stdin is not None:
            source = Source(job.stdin, "stdin")
        collects = keywords.get("out") is None
        if collects:
            keywords["out"] = stage.path("out")
        options = Options(_scope(keywords), keywords)
        for pair in (yield from stage.add_files(job.files)):
            options.set("in", pair)

        process = Process()
        stack.callback(process.command.free)
        kind = SCRIPT if isinstance(job.code, os.PathLike) else SOURCE
        yield from block(process.command.start, options, kind, job._arguments())
        result = yield from _converse(process, source)
        if result.status == "error":
            raise _failure(result.report["error"])
        if collects:
            result.files = yield from block(stage.collect, "out")
    return result


def run(
    code: str | bytes | os.PathLike[str] | Job,
    *,
    files: Mapping[Any, Any] | None = None,
    stdin: Data | None = None,
    args: Sequence[PathName] = (),
    **options: Unpack[RunOptions],
) -> RunResult:
    """Runs Python source, or the script at a pathlib.Path, in a clean sandbox. A failure of the program's, or
    a limit, is in the result; an exception means that Glovebox failed or was misused."""
    return drive(_run(code, files, stdin, args, options))


async def run_async(
    code: str | bytes | os.PathLike[str] | Job,
    *,
    files: Mapping[Any, Any] | None = None,
    stdin: Data | None = None,
    args: Sequence[PathName] = (),
    **options: Unpack[RunOptions],
) -> RunResult:
    """`run`, for an event loop. Cancelling it ends the sandbox."""
    return await drive_async(_run(code, files, stdin, args, options))


def _run(code: Any, files: Any, stdin: Any, args: Any, options: Mapping[str, Any]) -> Steps[RunResult]:
    if not isinstance(code, Job):
        return perform(Job(code, files=files, stdin=stdin, args=args), options)
    if files or stdin is not None or args:
        raise InvalidArgumentException("a Job has its own files, stdin and args")
    return perform(code, options)
