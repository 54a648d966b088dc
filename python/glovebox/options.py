"""Turns keywords into the library's options, by its own table of them."""

from __future__ import annotations

import functools
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict, Union

from glovebox.errors import InvalidArgumentException
from glovebox.library import Handle, call, encode, lib, take_json

PathName = Union[str, "os.PathLike[str]"]
Size = Union[int, str]  # bytes, or as "512M"
Time = Union[float, str, None]  # seconds, or as "5m"; None is no limit
Several = Union[PathName, Sequence[PathName], Mapping[Any, Any]]

ALIASES = {"envs": "env", "in_": "in"}
# Those that the callers take for themselves, to suggest after a misspelling.
OWN_KEYWORDS = {
    "one_shot": ("files", "args"),
    "create": ("name", "keep", "metadata", "network", "command_timeout"),
    "command": ("background", "on_stdout", "on_stderr", "check"),
}


class LimitOptions(TypedDict, total=False):
    cpu_time: Time
    max_output: Size
    max_files: Size
    in_: Several
    env: Mapping[str, str] | Sequence[str]


class ReportOptions(TypedDict, total=False):
    out: PathName
    report: PathName
    trace: PathName
    summary: bool


class MachineOptions(LimitOptions, total=False):
    python: PathName
    mount: Several
    cwd: PathName
    memory: Size
    cpus: int
    pids: int
    allow: str | Sequence[str]
    policy: PathName | Mapping[str, Any]
    resolve: str | Sequence[str] | Mapping[str, str]
    dns: str
    proxy: str
    connectors: PathName
    publish: int | str | Sequence[int | str] | Mapping[int, int]
    max_connections: int
    max_sent: Size
    platform: str


class CreateOptions(MachineOptions, total=False):
    command_timeout: Time
    network: Mapping[str, Any] | None
    allow_internet_access: bool
    api_key: str | None
    request_timeout: float | None
    lifetime: Time
    idle: Time


class CommandOptions(LimitOptions, ReportOptions, total=False):
    pass


class RunOptions(MachineOptions, ReportOptions, total=False):
    template: str | None
    sandbox: str
    timeout: Time
    envs: Mapping[str, str]


@functools.cache
def table() -> dict[str, dict[str, Any]]:
    return {row["name"].replace("-", "_"): row for row in take_json(lib().glovebox_describe_options())}


def wrong_type(what: str, wanted: str, value: object) -> InvalidArgumentException:
    return InvalidArgumentException(f"{what} must be {wanted}, not {type(value).__name__}")


def unknown(what: str, name: str, known: Iterable[str]) -> InvalidArgumentException:
    import difflib

    close = difflib.get_close_matches(name, list(known), 1)
    return InvalidArgumentException(f"unknown {what} {name!r}" + (f"; try {close[0]!r}" if close else ""))


def seconds(value: object, what: str) -> float | None:
    """A time as the options take it. As in E2B, 0 is no limit, which this gives as None."""
    if value is None or value == "none":
        return None
    if hasattr(value, "total_seconds"):
        value = value.total_seconds()
    elif isinstance(value, str) and (time := re.fullmatch(r"(\d+\.?\d*|\.\d+)(h|m|min|s|ms|)", value)):
        value = float(time[1]) * {"h": 3600, "m": 60, "min": 60, "ms": 0.001}.get(time[2], 1)
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        raise wrong_type(what, "a number of seconds, or a time such as '500ms'", value)
    if not value >= 0:
        raise InvalidArgumentException(f"{what} must be 0 or more seconds, not {value}")
    return float(value) if 0 < value < math.inf else None


def whole_number(value: Any, what: str, least: int, most: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise wrong_type(what, "an int", value)
    if not least <= value <= most:
        raise InvalidArgumentException(f"{what} must be from {least} to {most}, not {value}")
    return int(value)


def check_user(user: object) -> None:
    if user not in (None, "user"):
        raise InvalidArgumentException(f"a sandbox's only user is 'user', not {user!r}")


def _word(keyword: str, shape: str, value: Any) -> bytes:
    if shape == "TIME" and (value is None or value == math.inf):
        return b"none"
    if shape in ("TIME", "SIZE", "N", "[HOST:]GUEST") and not isinstance(value, str):
        if shape == "TIME" and hasattr(value, "total_seconds"):
            value = value.total_seconds()
        if isinstance(value, bool) or not hasattr(value, "__float__"):
            raise wrong_type(keyword, "a number or a str", value)
        return f"{float(value):.9f}".rstrip("0").rstrip(".").encode()
    return encode(value, keyword)


def _pair(keyword: str, shape: str, key: object, value: object) -> bytes:
    left, right = _word(f"a key of {keyword}", shape, key), _word(f"{keyword}[{key!r}]", shape, value)
    if "=" not in shape:
        return left + b":" + right
    if b"=" in left or not left:
        raise InvalidArgumentException(f"a key of {keyword} must not be empty or hold '=', as {key!r} does")
    return left + b"=" + right


def words(keyword: str, shape: str, value: object) -> list[bytes]:
    """For an option that repeats: one value, several, or a mapping of pairs."""
    if isinstance(value, Mapping) and shape != "RULE":
        return [_pair(keyword, shape, *pair) for pair in value.items()]
    several = value if isinstance(value, (list, tuple, set, frozenset)) else [value]
    return [_word(keyword, shape, each) for each in several]


class Options(Handle):
    """`scope` is "one_shot", "create" or "command". None leaves an option unset, but lifts a time limit."""

    def __init__(self, scope: str, keywords: Mapping[str, object]) -> None:
        super().__init__("options")
        self._as_parameter_.value = lib().glovebox_options_new()
        if not self.usable:
            raise MemoryError
        self._scope = scope
        for keyword, value in keywords.items():
            self.add(keyword, value, keyword)

    def set(self, name: str, value: bytes | None = None) -> None:
        call("options_set", self, name.encode(), value)

    def add(self, option: str, value: object, keyword: str) -> None:
        """An error speaks of `keyword`."""
        scope, row = self._scope, table().get(ALIASES.get(option, option))
        if not row:
            known = [name for name, each in table().items() if each[scope]]
            raise unknown("keyword", keyword, [*known, *ALIASES, *OWN_KEYWORDS[scope]])
        name, shape = row["name"], row["value"]
        if value is None and shape != "TIME":
            return
        if not row[scope]:
            place = "Sandbox.create" if row["create"] else "a run or a command"
            raise InvalidArgumentException(f"{keyword} does not apply here; give it to {place}")
        if not shape:
            if not isinstance(value, bool):
                raise wrong_type(keyword, "True or False", value)
            if value:
                self.set(name)
            return
        for word in words(keyword, shape, value) if row["repeats"] else [_word(keyword, shape, value)]:
            try:
                self.set(name, word)
            except InvalidArgumentException as error:
                raise InvalidArgumentException(str(error).replace(f"--{name}", keyword, 1)) from None
