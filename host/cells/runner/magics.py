"""IPython's commonest additions to Python: !command, %pip, %cd, %env, %time, %%bash and %%writefile."""

from __future__ import annotations

import ast
import os
import re
import sys
import time
from typing import Any

# The name in builtins that a rewritten line calls.
ENTRY = "_glovebox_magic"
LINE = r"(\s*(?:[\w.,\s]+?=\s*)?)([!%])(.*)"


class UsageError(Exception):
    pass


def rewrite(line: str) -> str | None:
    found = re.fullmatch(LINE, line)
    if not found:
        return None
    start, sign, rest = found.groups()
    name, _, argument = (f"sx {rest}" if "=" in start else f"system {rest}").partition(" ")
    if sign == "%":
        name, _, argument = rest.partition(" ")
    return f"{start}{ENTRY}({name!r}, {argument.strip()!r})"


def parse(code: str, filename: str) -> ast.Module:
    """A line is a magic only if Python objects to it, so strings and continued lines are never touched."""
    if code.lstrip().startswith("%%"):
        head, _, body = code.lstrip().partition("\n")
        name, _, argument = head[2:].strip().partition(" ")
        code = f"{ENTRY}({'cell_' + name!r}, {argument.strip()!r}, {body!r})"
    while True:
        try:
            return ast.parse(code, filename)
        except SyntaxError as error:
            lines, index = code.split("\n"), (error.lineno or 0) - 1
            if not 0 <= index < len(lines):
                raise
            line, end = lines[index], index + 1
            while line.endswith("\\") and end < len(lines):
                line, end = f"{line[:-1]} {lines[end]}", end + 1
            rewritten = rewrite(line)
            if rewritten is None:
                raise
            lines[index:end] = [rewritten, *[""] * (end - index - 1)]
            code = "\n".join(lines)


class Magics:
    def __init__(self, namespace: dict[str, Any], run: Any) -> None:
        self.namespace, self.run = namespace, run

    def __call__(self, name: str, *arguments: str) -> object:
        method = getattr(self, f"magic_{name}", None)
        if method is None:
            spelling = f"%%{name[len('cell_') :]}" if name.startswith("cell_") else f"%{name}"
            raise UsageError(f"{spelling} is not supported here")
        return method(*arguments)

    def expand(self, command: str) -> str:
        """{name} and $name stand for the cell's variables. Any other is left to the shell."""

        def value(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            return str(self.namespace[name]) if name in self.namespace else found[0]

        return re.sub(r"(?<!\$)\{(\w+)\}|\$(\w+)", value, command)

    def shell(self, command: str, *arguments: str, capture: bool = False) -> Any:
        import importlib
        import subprocess

        pipe = subprocess.PIPE if capture else None
        words = ["/bin/bash", "-c", command, *arguments]
        done = subprocess.run(words, stdout=pipe, text=True, errors="replace", check=False)
        self.namespace["_exit_code"] = done.returncode
        importlib.invalidate_caches()  # it may have installed a package
        return done

    def magic_system(self, command: str) -> None:
        self.shell(self.expand(command))

    def magic_sx(self, command: str) -> object:
        return self.shell(self.expand(command), capture=True).stdout.splitlines()

    def magic_pip(self, arguments: str) -> None:
        """A version's < or > is not a redirection."""
        import shlex

        status = self.shell('exec pip "$@"', "pip", *shlex.split(self.expand(arguments))).returncode
        if status:
            raise UsageError(f"pip ended with status {status}")

    def magic_cd(self, folder: str) -> None:
        os.chdir(os.path.expanduser(self.expand(folder).strip("'\"") or "~"))
        print(os.getcwd())

    def magic_pwd(self, _: str) -> str:
        return os.getcwd()

    def magic_env(self, argument: str) -> object:
        key, *value = re.split(r"\s*=\s*|\s+", self.expand(argument), maxsplit=1)
        if value:
            os.environ[key] = value[0]
            return None
        return os.environ[key] if key else dict(os.environ)

    def magic_matplotlib(self, _: str) -> None:
        """Figures are always inline."""

    def magic_time(self, code: str) -> object:
        wall, cpu = time.perf_counter(), time.process_time()
        value = self.run(code)
        print(f"CPU time: {time.process_time() - cpu:.3f} s\nWall time: {time.perf_counter() - wall:.3f} s")
        return value

    def magic_cell_time(self, _: str, body: str) -> object:
        return self.magic_time(body)

    def magic_cell_bash(self, _: str, body: str) -> None:
        sys.stdout.flush()
        status = self.shell(body).returncode
        if status:
            raise UsageError(f"the script ended with status {status}")

    magic_cell_sh = magic_cell_bash

    def magic_cell_writefile(self, argument: str, body: str) -> None:
        appends = argument.startswith("-a ")
        path = os.path.expanduser(argument[3 * appends :].strip())
        with open(path, "a" if appends else "w", encoding="utf-8") as file:
            file.write(body)
