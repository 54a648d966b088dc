"""Makes the runner's modules from their sources, so that it needs no file in the sandbox.

It is the first part of host/cells/bundle.S. The others are its `parts`: names and sources in turn."""

import sys
import types

PACKAGE = "_glovebox_runner"


def load(parts: list[bytes]) -> None:
    package = sys.modules[PACKAGE] = types.ModuleType(PACKAGE)
    package.__path__ = []
    # The user's own json.py, say, is not for the runner.
    path = sys.path[:]
    sys.path[:] = filter(None, path)
    while parts:
        name, source = parts.pop(0).decode(), parts.pop(0)
        module = sys.modules[f"{PACKAGE}.{name}"] = types.ModuleType(f"{PACKAGE}.{name}")
        module.__package__, module.__file__ = PACKAGE, f"<runner>/{name}.py"
        setattr(package, name, module)
        exec(compile(source, module.__file__, "exec"), vars(module))
    sys.path[:] = path


load(globals()["parts"])
