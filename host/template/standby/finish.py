"""Ends the process as the interpreter would, but leaves the template's own objects alone: taking pandas
apart lasts far longer than most scripts do."""

from __future__ import annotations

import _thread
import atexit
import contextlib
import gc
import io
import os
import signal
import sys
import traceback
from typing import Any, NoReturn

from standby.state import State

WRITERS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
FLUSH_FAILED = 120
VERSION = sys.version_info[:2]


def complain(text: str) -> None:
    with contextlib.suppress(Exception):
        sys.stderr.write(text)


def report_ignored(where: str, error: BaseException) -> None:
    frames = error.__traceback__ and error.__traceback__.tb_next
    complain(
        "".join([f"Exception ignored {where}\n", *traceback.format_exception(type(error), error, frames)])
    )


def exit_status(request: SystemExit) -> int:
    code = request.code
    if code is None:
        return 0
    if isinstance(code, int):
        return code & 255 if -sys.maxsize - 1 <= code <= sys.maxsize else 255
    with contextlib.suppress(Exception):
        complain(str(code))
    complain("\n")
    return 1


def drop_own_frame(error: BaseException) -> tuple[type[BaseException], BaseException, Any]:
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
    return type(error), error, error.__traceback__


def report_uncaught(error: BaseException) -> int:
    if isinstance(error, SystemExit):
        return exit_status(error)
    details = sys.last_type, sys.last_value, sys.last_traceback = drop_own_frame(error)
    if sys.version_info >= (3, 12):
        sys.last_exc = error
    if not hasattr(sys, "excepthook"):
        complain("sys.excepthook is missing\n")
        sys.__excepthook__(*details)
        return 1
    try:
        sys.excepthook(*details)
    except SystemExit as request:
        return exit_status(request)
    except BaseException as second:
        complain("Error in sys.excepthook:\n")
        sys.__excepthook__(*drop_own_frame(second))
        complain("\nOriginal exception was:\n")
        sys.__excepthook__(*details)
    return 1


def join_threads() -> None:
    threading: Any = sys.modules.get("threading")
    try:
        if threading:
            threading._shutdown()
    except BaseException as error:
        report_ignored(f"in: {threading!r}", error)


def flush_standard_streams(report: bool = False) -> bool:
    flushed = True
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name, None)
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except Exception as error:
            flushed = False
            if report and name == "stdout":
                when = "while" if VERSION >= (3, 14) else "on"
                report_ignored(
                    f"{when} flushing sys.stdout:" if VERSION >= (3, 13) else f"in: {stream!r}", error
                )
    return flushed


def writable_files(objects: list[Any]) -> list[io.IOBase]:
    files: list[io.IOBase] = []
    for each in objects:
        if issubclass(type(each), WRITERS):
            with contextlib.suppress(Exception):
                files += [each] if each.writable() else []
    return files


def flush_files(files: list[io.IOBase]) -> None:
    for file in files:
        with contextlib.suppress(Exception):
            file.flush()


def flush_everything(state: State) -> None:
    flush_files(state.files)
    if state.flush_c_streams:
        state.flush_c_streams()


def release_modules(state: State) -> None:
    added = []
    for name in reversed(sys.modules):
        if name == state.last_module:
            break
        added.append(name)
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        sys.__dict__.pop(name, None)
    sys.stdin, sys.stdout, sys.stderr = sys.__stdin__, sys.__stdout__, sys.__stderr__
    for name in ["__main__", "__mp_main__", *[name for name in reversed(added) if name not in state.modules]]:
        sys.modules.pop(name, None)


def finalise_objects(state: State) -> None:
    # Besides collecting, this puts each file ahead of its buffer, so that they are closed in that order.
    gc.collect()
    release_modules(state)
    gc.collect()
    # What is left is held by a daemon thread, or by the template's objects, which a cold Python would free.
    survivors = [each for each in gc.get_objects() if hasattr(type(each), "__del__")]
    flush_files(writable_files(survivors))
    if _thread._count():
        return
    for each in survivors:
        if not gc.is_finalized(each):
            with contextlib.suppress(Exception):
                each.__del__()


def finish(state: State, failure: list[BaseException]) -> NoReturn:
    """`failure` has the only reference to what the script raised, if it did."""
    interrupted = bool(failure) and type(failure[0]) is KeyboardInterrupt
    flush_standard_streams()
    status = report_uncaught(failure.pop()) if failure else 0
    join_threads()
    atexit._run_exitfuncs()
    if not flush_standard_streams(report=True):
        status = FLUSH_FAILED
    finalise_objects(state)
    flush_everything(state)
    if interrupted:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.kill(os.getpid(), signal.SIGINT)
        status = 128 + signal.SIGINT
    if not state.flush_c_streams:
        sys.exit(status)
    os._exit(status)
