"""A template's Python: it gets ready, waits in a snapshot, and becomes the command that adopts it.

    python importlib_bootstrap.py COMMAND_FILE KEYED_VARIABLES IMPORTS [SETUP.py]

The one frame beneath a script is this module's. Warnings and logging pass over a frame whose file has both
"importlib" and "_bootstrap" in its name, and that is the reason for the name.
"""

import sys

names_at_start = dict(globals())
modules_at_start = set(sys.modules)
path_at_start = sys.path[0 if getattr(sys.flags, "safe_path", False) else 1 :]
sys.path[:] = [__file__.rpartition("/")[0], *path_at_start]

from standby import command, finish, prepare  # noqa: E402

sys.path[:] = path_at_start
state = prepare.prepare(names_at_start, modules_at_start)
start = command.adopt(state)
if start:
    try:
        start()
    except BaseException as raised:
        failure = [raised]
    else:
        failure = []
    del start
    finish.finish(state, failure)
# Otherwise the interpreter goes on to its prompt.
