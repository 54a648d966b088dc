"""The binding to libglovebox. host/library/glovebox.h describes each function and structure.

`lib().glovebox_NAME(...)` is the bare function. `call("NAME", ...)` adds the error argument and raises."""

from __future__ import annotations

import ctypes
import errno
import functools
import json
import os
import re
import warnings
from collections.abc import Iterable
from ctypes import c_char_p, c_double, c_int, c_int64, c_size_t, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Any

from glovebox import errors

FILE_NAME = "libglovebox.so.0"
NO_LIMIT = -1.0
FAILED, INVALID, NOT_FOUND, EXISTS, BUSY, DAMAGED, PAUSED = range(-1, -8, -1)

_TYPES: dict[str, Any] = {
    "-": None, "i": c_int, "p": c_void_p, "s": c_char_p, "d": c_double, "z": c_size_t,
    "h": c_uint16, "q": c_int64, "Q": c_uint64,
}  # fmt: skip

# The result's type, and then the arguments'.
_SIGNATURES = {
    "version": "s", "free": "-p", "describe_options": "p",
    "options_new": "p", "options_free": "-p", "options_set": "ipssp", "options_on_progress": "-ppp",
    "command_start": "ipippp", "command_attach": "isQsipp", "command_detach": "ipp", "command_free": "-p",
    "command_disown": "-p",
    "command_fd": "ip", "command_next": "ipipp", "command_write": "zppz", "command_close_input": "-p",
    "command_signal": "ipip", "command_resize": "iphhp", "command_pid": "ip", "command_id": "Qp",
    "command_exit_status": "ip", "command_report": "sp", "command_message": "sp",
    "sandbox_create": "ispipp", "sandbox_fork": "issipp", "sandbox_own": "isipp", "sandbox_remove": "isp",
    "sandbox_keep": "isp",
    "sandbox_pause": "isp", "sandbox_checkpoint": "issp", "sandbox_restore": "issp",
    "sandbox_remove_checkpoint": "issp", "sandbox_set_lifetime": "isdp", "sandbox_policy": "ispp",
    "sandbox_set_policy": "issp", "sandbox_list": "ipp", "sandbox_inspect": "ispp",
    "sandbox_checkpoints": "ispp", "sandbox_commands": "ispp", "sandbox_signal": "isQip",
    "template_build": "isssspp", "template_remove": "isp", "template_list": "ipp",
    "transfer_start": "isppp", "transfer_free": "-p", "transfer_fd": "ip", "transfer_next": "ipippp",
    "transfer_entry": "pp", "transfer_write": "qpipzp", "transfer_close_input": "-p",
    "copy_in": "ispp", "copy_out": "ispp",
    "context_open": "issspp", "context_free": "-p", "context_run": "ippp", "context_release": "-p",
    "context_fd": "ip", "context_next": "ipipp", "context_answer": "ipsp", "context_interrupt": "-p",
    "context_end": "issp", "context_is_ready": "ip",
}  # fmt: skip

_BY_CODE: dict[int, type[errors.SandboxException]] = {
    INVALID: errors.InvalidArgumentException,
    NOT_FOUND: errors.NotFoundException,
    EXISTS: errors.AlreadyExistsException,
    BUSY: errors.ServiceBusyException,
    DAMAGED: errors.DamagedException,
    PAUSED: errors.SandboxNotRunningException,
}
_BY_ERRNO: dict[int, type[errors.SandboxException]] = {
    errno.ENOENT: errors.FileNotFoundException,
    errno.ENOSPC: errors.NotEnoughSpaceException,
    errno.EFBIG: errors.NotEnoughSpaceException,
    errno.ETIMEDOUT: errors.TimeoutException,
    errno.EISDIR: errors.InvalidArgumentException,
    errno.ENOTDIR: errors.InvalidArgumentException,
}


def in_keywords(message: str) -> str:
    """The library's advice names flags. Only its own phrases change, since a message may quote a guest."""
    message = re.sub(r"allow it with --allow (\S+)", r'allow it with allow="\1"', message)
    return re.sub(
        r"(raise it with|with more) --([a-z-]+)",
        lambda found: f"{found[1]} {found[2].replace('-', '_')}=",
        message,
    )


class Error(ctypes.Structure):
    _fields_ = (("code", c_int), ("number", c_int), ("message", ctypes.c_char * 2040))

    def exception(self) -> errors.SandboxException:
        message = in_keywords(self.message.decode(errors="replace"))
        if self.number == errno.EFBIG:
            message = message.replace("with max_files=", "with max_bytes=")
        kind = _BY_CODE.get(self.code, errors.SandboxException)
        kind = _BY_ERRNO.get(self.number, kind)
        if message.startswith("there is no sandbox"):
            kind = errors.SandboxNotFoundException
        elif message.startswith("there is no template"):
            kind = errors.TemplateNotFoundException
        exception = kind(message)
        exception.errno = self.number or None
        return exception


class FileRequest(ctypes.Structure):
    _fields_ = (
        ("operation", c_int), ("flags", c_uint32), ("path", c_char_p), ("new_path", c_char_p),
        ("mode", c_uint32), ("depth", c_uint32), ("max_bytes", c_uint64), ("timeout", c_double),
    )  # fmt: skip


class Entry(ctypes.Structure):
    _fields_ = (
        ("path", c_char_p), ("target", c_char_p), ("size", c_uint64), ("modified_seconds", c_int64),
        ("modified_nanoseconds", c_uint32), ("mode", c_uint32), ("uid", c_uint32), ("gid", c_uint32),
        ("change", c_int), ("error", c_int),
    )  # fmt: skip


def library_path() -> str:
    """In the installed package, or else in the build folder of the checkout that holds this file."""
    package = os.path.dirname(os.path.realpath(__file__))
    checkout = os.path.dirname(os.path.dirname(package))
    folders = [os.path.join(package, "lib")]
    if os.path.exists(os.path.join(checkout, "CMakeLists.txt")):
        folders.append(os.environ.get("GLOVEBOX_BUILD") or os.path.join(checkout, "build"))
    for folder in folders:
        if os.path.exists(path := os.path.join(folder, FILE_NAME)):
            return path
    raise errors.SandboxException(f"{FILE_NAME} is not in {folders[-1]}; in a checkout, run ./dev build")


@functools.cache
def lib() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(library_path())
    except OSError as error:
        advice = "on Debian or Ubuntu it needs the packages libc-ares2 and libcjson1"
        raise errors.SandboxException(f"cannot load {FILE_NAME}: {error}; {advice}") from None
    for name, signature in _SIGNATURES.items():
        function = getattr(loaded, f"glovebox_{name}")
        function.restype, *argument_types = (_TYPES[letter] for letter in signature)
        function.argtypes = argument_types
    return loaded


def call(name: str, *arguments: object) -> int:
    error = Error()
    result: int = getattr(lib(), f"glovebox_{name}")(*arguments, ctypes.byref(error))
    if result < 0:
        raise error.exception()
    if error.message and not error.code:
        warnings.warn(error.message.decode(errors="replace"), errors.SandboxWarning, stacklevel=2)
    return result


def take_json(address: int | None) -> Any:
    if not address:
        raise MemoryError
    try:
        return json.loads(ctypes.string_at(address))
    finally:
        lib().glovebox_free(address)


def call_json(name: str, *arguments: object) -> Any:
    """For the functions whose last argument but the error receives JSON."""
    text = c_void_p()
    call(name, *arguments, ctypes.byref(text))
    return take_json(text.value)


def encode(value: object, what: str) -> bytes:
    """Text or a path as a C string. `what` names the argument in an error."""
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str):
        try:
            value = value.encode(errors="surrogateescape")
        except UnicodeEncodeError as error:
            raise errors.InvalidArgumentException(f"{what} is not valid text: {error.reason}") from None
    if not isinstance(value, bytes):
        raise errors.InvalidArgumentException(f"{what} must be a str, not {type(value).__name__}")
    if b"\0" in value:
        raise errors.InvalidArgumentException(f"{what} must not hold a NUL character")
    return value


def string_array(items: Iterable[bytes]) -> ctypes.Array[c_char_p]:
    """It ends with NULL."""
    strings = [*items, None]
    return (c_char_p * len(strings))(*strings)


class Handle:
    """Owns one of the library's handles, which ctypes takes it for. The library writes straight into `out`,
    so that an interruption cannot lose it. A forked child leaves its parent's handles alone."""

    def __init__(self, kind: str) -> None:
        self._as_parameter_ = c_void_p()
        self.out = ctypes.byref(self._as_parameter_)
        self._pid = os.getpid()
        self._free = getattr(lib(), f"glovebox_{kind}_free")

    @property
    def usable(self) -> bool:
        return bool(self._as_parameter_) and self._pid == os.getpid()

    def free(self) -> None:
        if self.usable:
            address, self._as_parameter_.value = self._as_parameter_.value, None
            self._free(address)

    __del__ = free
