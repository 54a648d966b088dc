"""Checks that each named source file includes only its own folder and the folders below it, and that
the Python package imports no more than it may."""

import ast
import re
import sys
from pathlib import Path

# From the bottom up. The broker is outside the jail, so it shares only base/ with the sentry.
STACK = ["base", "platform", "fs", "net", "loader", "sentry"]
ALLOWED = {folder: set(STACK[: height + 1]) for height, folder in enumerate(STACK)}
ALLOWED["host"] = {"base", "host"}
# The command line is a client of the library like any other, apart from helpers for text.
CLIENT = "host/cli/"
FOR_CLIENT = (CLIENT, "host/library/glovebox.h", "host/text/", "base/macros.h", "base/scope.h")
MCP = "host/mcp/"
FOR_MCP = (MCP, *FOR_CLIENT, "base/clock.h", "base/outcome.h", "base/panic.h", "base/utf8.h")
SERVER = "host/server/"
FOR_SERVER = (SERVER, *FOR_MCP[1:], "base/list.h")
FOLDERS = {*ALLOWED, "python", "tests", "bench"}
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<([^>]+)>)')
# The package has no required dependency, and reaches the rest of the project only through libglovebox.
PACKAGE = "python/glovebox/"
EXTRAS = {"cluster": {"ray"}, "frames": {"numpy", "pandas", "pyarrow"}, "smolagents": {"smolagents"}}


def import_faults(path, text):
    """Functions and `if TYPE_CHECKING` may import what is optional, and so may the modules of an extra."""
    tree = ast.parse(text)
    always = {*sys.stdlib_module_names, "glovebox", *EXTRAS.get(Path(path).stem.partition("_")[0], ())}
    for node in ast.walk(tree):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in (
            ["glovebox" if node.level else node.module] if isinstance(node, ast.ImportFrom) else names
        ):
            top = name.partition(".")[0]
            if top not in always and (top in FOLDERS or node in tree.body):
                yield f"{path}:{node.lineno}: {PACKAGE} may not require {name}"


def faults(path, text):
    if path.endswith(".py"):
        yield from import_faults(path, text) if path.startswith(PACKAGE) else ()
        return
    folder = Path(path).parts[0]
    for number, line in enumerate(text.splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        included = Path(match[1] or match[2])
        if ".." in included.parts:
            yield f"{path}:{number}: name {included} from the repository's root"
        # The C library has a net/ of its own.
        elif (match[1] or included.exists()) and included.parts[0] in FOLDERS - ALLOWED.get(folder, FOLDERS):
            yield f"{path}:{number}: {folder}/ may not include {included}"
        elif match[1] and path.startswith(SERVER) and not match[1].startswith(FOR_SERVER):
            yield f"{path}:{number}: {SERVER} may use only glovebox.h, not {included}"
        elif match[1] and path.startswith(CLIENT) and not match[1].startswith(FOR_CLIENT):
            yield f"{path}:{number}: {CLIENT} may use only glovebox.h, not {included}"
        elif match[1] and path.startswith(MCP) and not match[1].startswith(FOR_MCP):
            yield f"{path}:{number}: {MCP} may use only glovebox.h, not {included}"


if __name__ == "__main__":
    found = [fault for path in sys.argv[1:] for fault in faults(path, Path(path).read_text())]
    sys.exit("\n".join(found) or None)
