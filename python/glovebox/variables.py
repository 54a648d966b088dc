"""The methods of a sandbox that set and get a context's variables. Values go through files in its /tmp."""

from __future__ import annotations

import contextlib
import keyword
import os
from collections.abc import Mapping
from typing import Any

from glovebox.cells import Cells
from glovebox.data import MAX_BYTES, is_frame
from glovebox.driver import Steps, awaitable, block, blocking
from glovebox.errors import (
    DataException,
    InvalidArgumentException,
    NotEnoughSpaceException,
    NotFoundException,
    SandboxException,
)
from glovebox.files import BaseFilesystem
from glovebox.options import wrong_type
from glovebox.results import Context, Execution

FAILURES: dict[str, type[SandboxException]] = {
    "NameError": NotFoundException,
    "MemoryError": NotEnoughSpaceException,
    "OSError": NotEnoughSpaceException,
}


def scratch_path() -> str:
    return f"/tmp/.glovebox-{os.urandom(8).hex()}"


def python_name(name: object) -> str:
    import unicodedata

    if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
        raise InvalidArgumentException(f"{name!r} is not a Python name")
    return unicodedata.normalize("NFKC", name)  # as the compiler does


def _holds_frame(value: object, depth: int = 2) -> bool:
    if depth and isinstance(value, (dict, list, tuple)):
        items = value.values() if isinstance(value, dict) else value
        return any(_holds_frame(item, depth - 1) for item in items)
    return is_frame(value)


class Variables(Cells):
    files: BaseFilesystem

    def _call_guest(
        self, what: str, call: str, context: Context | str | None, timeout: float | None
    ) -> Steps[Execution]:
        """Makes a call in portable/guest.py, which goes in when a context turns out to lack it."""
        from glovebox.portable import bundle

        package, source = bundle.build()
        code = f"__import__('sys').modules[{package!r}].guest.{call}"
        cell = yield from self._run_code(code, "python", context, timeout=timeout)
        if cell.error and (cell.error.name, cell.error.value) == ("KeyError", repr(package)):
            code = f"__import__('builtins').exec({source!r}, {{}})\n{code}"
            cell = yield from self._run_code(code, "python", context, timeout=timeout)
        if cell.error:
            raise FAILURES.get(cell.error.name, DataException)(f"{what}: {cell.error.value:.500}")
        return cell

    def _discard(self, path: str) -> Steps[None]:
        with contextlib.suppress(SandboxException):
            yield from self.files._remove(path)

    def _set_variables(
        self,
        variables: Mapping[str, object],
        *,
        context: Context | str | None = None,
        timeout: float | None = None,
        parquet: bool = True,
    ) -> Steps[None]:
        """Gives a context a copy of each value: of all of them, or of none. docs/data.md lists the types."""
        from glovebox import frames
        from glovebox.portable.parquet import is_available

        if not isinstance(variables, Mapping):
            raise wrong_type("variables", "a dict", variables)
        named = {python_name(name): value for name, value in variables.items()}
        what, path = f"cannot set {', '.join(named):.200}", scratch_path()
        if parquet := parquet and _holds_frame(named) and (yield from block(is_available)):
            cell = yield from self._call_guest(what, "show_parquet()", context, timeout)
            parquet = any(result.text == "True" for result in cell.results)
        contents = yield from block(frames.pack, named, what, parquet)
        try:
            yield from self.files._write(path, contents)
            yield from self._call_guest(what, f"set_variables({path!r})", context, timeout)
        except GeneratorExit:
            raise
        except BaseException:
            yield from self._discard(path)
            raise

    def _set_variable(
        self,
        name: str,
        value: object,
        *,
        context: Context | str | None = None,
        timeout: float | None = None,
        parquet: bool = True,
    ) -> Steps[None]:
        """The same, for one."""
        return self._set_variables(
            {python_name(name): value}, context=context, timeout=timeout, parquet=parquet
        )

    def _get_variable(
        self,
        name: str,
        *,
        context: Context | str | None = None,
        timeout: float | None = None,
        parquet: bool = True,
        max_bytes: int = MAX_BYTES,
    ) -> Steps[Any]:
        """A copy of a context's variable. `max_bytes` bounds it on the way and once decoded."""
        from glovebox import frames
        from glovebox.portable.parquet import is_available

        frames.check_size(max_bytes)
        parquet = bool(parquet and (yield from block(is_available)))
        path = scratch_path()
        call = f"get_variable({python_name(name)!r}, {path!r}, {parquet})"
        try:
            yield from self._call_guest(f"cannot get {name}", call, context, timeout)
            spool = yield from frames.fetch(self.files, path, f"the variable {name}", max_bytes)
        except GeneratorExit:
            raise
        except BaseException:
            yield from self._discard(path)
            raise
        yield from self._discard(path)
        return (yield from block(frames.load, spool.file, f"the variable {name}", max_bytes, parquet))


class SyncVariables(Variables):
    set_variable = blocking(Variables._set_variable)
    set_variables = blocking(Variables._set_variables)
    get_variable = blocking(Variables._get_variable)


class AsyncVariables(Variables):
    set_variable = awaitable(Variables._set_variable)
    set_variables = awaitable(Variables._set_variables)
    get_variable = awaitable(Variables._get_variable)
