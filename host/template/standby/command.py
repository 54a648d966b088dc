"""Takes on a command, as the interpreter's own start would have. Whatever is out of the ordinary, errors
included, is left to a cold interpreter, which is right by definition."""

from __future__ import annotations

import functools
import importlib.machinery
import io
import linecache
import os
import runpy
import sys
import textwrap
import tokenize
import types
from collections.abc import Callable
from typing import Any

from standby.state import State

ENCODING, ERRORS = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
MODULE_ENDINGS = tuple(importlib.machinery.all_suffixes())
SAFE_PATH = getattr(sys.flags, "safe_path", False)
VERSION = sys.version_info[:2]
NOT_CACHED = {"__cached__": None} if VERSION < (3, 15) else {}


class NeedsColdStart(Exception):
    pass


def read_to_end(fd: int) -> bytes:
    pieces = []
    while piece := os.read(fd, 1 << 16):
        pieces.append(piece)
    return b"".join(pieces)


def read_file(path: str) -> bytes:
    fd = os.open(path, os.O_RDONLY)
    try:
        return read_to_end(fd)
    finally:
        os.close(fd)


def is_keyed(name: str, patterns: list[str]) -> bool:
    return any(name.startswith(each[:-1]) if each.endswith("*") else name == each for each in patterns)


def take_environment(state: State, environment: dict[bytes, bytes]) -> None:
    """Applies only the differences, so that what an import has set stays set."""
    if environment == state.environment:
        return
    for name in {**state.environment, **environment}:
        value = environment.get(name)
        if value == state.environment.get(name):
            continue
        if not name or is_keyed(os.fsdecode(name), state.keyed):
            raise NeedsColdStart
        if value is None:
            os.environb.pop(name, None)
        else:
            os.environb[name] = value


def take_streams() -> None:
    """The objects stay, since imported modules hold them. Only a terminal changes how they buffer."""
    for stream in (sys.__stdin__, sys.__stdout__):
        if stream and not stream.write_through:
            stream.reconfigure(line_buffering=stream.isatty())


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []


def check_shadows(state: State, folder: str) -> None:
    for name in names_in(folder):
        module = name.partition(".")[0]
        if module in state.shadowable or module in ("sitecustomize", "usercustomize"):
            package = name == module and os.path.exists(f"{folder}/{name}/__init__.py")
            if package or name[len(module) :] in MODULE_ENDINGS:
                raise NeedsColdStart


def take_path(state: State, first: str) -> None:
    for folder in state.extra_folders:
        check_shadows(state, folder)
    if not SAFE_PATH:
        check_shadows(state, first or ".")
        sys.path.insert(0, first)
    for path in state.absent:
        if os.access(path, os.F_OK):
            raise NeedsColdStart
    if state.has_matplotlib and os.access("matplotlibrc", os.F_OK):
        raise NeedsColdStart


def compile_quietly(source: str | bytes, name: str) -> types.CodeType:
    """Holds back the compiler's warnings until it is sure that no cold start will repeat them."""
    if isinstance(source, bytes) and not source.isascii():
        # The interpreter refuses a file with bad bytes even in a comment, and compile() does not.
        source.decode(tokenize.detect_encoding(io.BytesIO(source).readline)[0])
    stderr, held = sys.stderr, io.StringIO()
    sys.stderr = held
    try:
        code: types.CodeType = compile(source, name, "exec", dont_inherit=True)
    finally:
        sys.stderr = stderr
    if held.tell():
        stderr.write(held.getvalue())
    return code


def load_script(state: State, name: str, main: dict[str, Any]) -> types.CodeType:
    here = os.getcwd()
    path = name if name.startswith("/") else f"{here}/{name}"
    plain = "/" not in name and not os.path.islink(name)
    if name.endswith(".pyc") or not os.path.isfile(name):
        raise NeedsColdStart
    take_path(state, here if plain else os.path.dirname(os.path.realpath(name)))
    code = compile_quietly(read_file(name), path)
    main.update(__loader__=importlib.machinery.SourceFileLoader("__main__", path), __file__=path)
    main.update(NOT_CACHED)
    return code


def put_back_input(source: bytes) -> None:
    path = f"/tmp/stdin-{os.urandom(8).hex()}"
    with open(path, "x+b") as copy:
        os.unlink(path)
        copy.write(source)
        copy.seek(0)
        os.dup2(copy.fileno(), 0)


def load_input(state: State, main: dict[str, Any]) -> types.CodeType:
    take_path(state, "")
    source = read_to_end(0)
    try:
        code = compile_quietly(source, "<stdin>")
    except Exception:
        put_back_input(source)
        raise
    main.update(__file__="<stdin>", **NOT_CACHED)
    return code


def load_string(state: State, source: str) -> types.CodeType:
    take_path(state, "")
    source += "\n"
    if VERSION >= (3, 14):
        source = textwrap.dedent(source)
    code = compile_quietly(source, "<string>")
    register = getattr(linecache, "_register_code", None)
    if register:
        register(code if hasattr(linecache, "_interactive_cache") else "<string>", source, "<string>")
    return code


def ask_for_prompt(state: State) -> None:
    """The interpreter looks at PYTHONINSPECT once more when its script returns."""
    if os.environ.get("PYTHONSTARTUP"):
        raise NeedsColdStart
    take_path(state, "")
    usual_hook = getattr(sys, "__interactivehook__", lambda: None)

    def hook() -> None:
        os.unsetenv("PYTHONINSPECT")
        usual_hook()

    vars(sys)["__interactivehook__"] = hook
    os.putenv("PYTHONINSPECT", "1")
    print(f"Python {sys.version} on {sys.platform}", file=sys.stderr)
    print('Type "help", "copyright", "credits" or "license" for more information.', file=sys.stderr)


def load(state: State, words: list[str]) -> Callable[[], object] | None:
    main = sys.modules["__main__"].__dict__
    first, *rest = words or [""]
    option = first[:2]
    if option in ("-c", "-m"):
        value = first[2:] or rest.pop(0)
        sys.argv[:] = [option, *rest]
        if option == "-c":
            return functools.partial(exec, load_string(state, value), main)
        take_path(state, os.getcwd())
        return functools.partial(runpy._run_module_as_main, value)  # type: ignore[attr-defined]
    sys.argv[:] = [first, *rest]
    if words and first != "-":
        if first.startswith("-"):
            raise NeedsColdStart
        return functools.partial(exec, load_script(state, first, main), main)
    if os.isatty(0):
        ask_for_prompt(state)
        return None
    return functools.partial(exec, load_input(state, main), main)


def adopt(state: State) -> Callable[[], object] | None:
    """Waits for a command, and gives what runs it with no frame between, or None for the prompt."""
    count, *strings, _ = read_file(state.command_file).split(b"\0")
    arguments = strings[: int(count)]
    environment = {name: value for name, _, value in [each.partition(b"=") for each in strings[int(count) :]]}
    try:
        if sys.flags.inspect:
            raise NeedsColdStart
        take_environment(state, environment)
        take_streams()
        for refresh in state.refreshers:
            refresh()
        words = [word.decode(ENCODING, ERRORS) for word in arguments]
        if VERSION >= (3, 10):
            sys.orig_argv[:] = words
        return load(state, words[1:])
    except Exception:
        os.execve(sys.executable, arguments, environment)
