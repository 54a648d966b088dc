"""usage: restricted.py PACKAGES PROGRAM. A calling program that holds a secret and uses RestrictedPython."""

import os
import sys
from importlib import import_module

if path := os.environ.get("COMPARE_VARIABLE_FILE"):
    with open(path) as secret:
        canary = secret.read()
    os.unlink(path)
sys.path.append(sys.argv[1])
restricted, guards, evaluation = (
    import_module(f"RestrictedPython{part}") for part in ("", ".Guards", ".Eval")
)


class Printer:
    """Prints at once, where the stock collector would keep the text until the end."""

    def __init__(self, _getattr: object) -> None:
        self._call_print = print


policy = {
    "__builtins__": {**restricted.safe_builtins, "input": input},
    "_print_": Printer,
    "_getattr_": guards.safer_getattr,
    "_write_": guards.full_write_guard,
    "_getitem_": evaluation.default_guarded_getitem,
    "_getiter_": evaluation.default_guarded_getiter,
}
with open(sys.argv[2]) as program:
    exec(restricted.compile_restricted(program.read(), "<program>", "exec"), policy)
