"""All that happens before the snapshot."""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import importlib.util
import os
import runpy
import site
import sys
import traceback
import types
import warnings
from typing import Any

from standby import finish, fresh, warm
from standby.state import State

FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
BUILT_IN_IMPORTS = {"numpy?", "pandas?", "matplotlib.pyplot?"}

# What must outlive the functions that made it.
kept: list[object] = []


def new_main(names: dict[str, Any]) -> types.ModuleType:
    main = types.ModuleType("__main__")
    main.__dict__["__loader__"] = sys.modules["builtins"].__loader__
    if "__annotations__" in names:
        main.__dict__.update(__annotations__={})
    main.__dict__["__builtins__"] = names["__builtins__"]
    return main


def import_all(names: list[str]) -> None:
    """A name that ends in ? is passed over if its package is not installed."""
    for name in names:
        if not name.endswith("?") or importlib.util.find_spec(name.rstrip("?").partition(".")[0]):
            importlib.import_module(name.rstrip("?"))


def run_setup(path: str) -> None:
    try:
        kept.append(runpy.run_path(path, run_name="__main__"))
    except SystemExit as request:
        if request.code not in (None, 0):
            raise


def load(imports: list[str], setup: list[str]) -> None:
    try:
        import_all(imports)
        warm.warm()
        for path in setup:
            run_setup(path)
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals["__name__"].startswith(("standby", "runpy", "importlib")):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)


def load_runner() -> None:
    """So that a first cell need not compile it. See host/cells/bundle.S."""
    with open(os.path.join(FOLDER, "runner"), "rb") as bundle:
        first, *parts = bundle.read().split(b"\0")
    exec(first, {"parts": parts})
    sys.modules["_glovebox_runner.cells"].rehearse()


def remove_own_files() -> None:
    for folder, _, names in os.walk(FOLDER, topdown=False):
        for name in names:
            os.unlink(os.path.join(folder, name))
        os.rmdir(folder)
    for name in [name for name in sys.modules if name.partition(".")[0] == "standby"]:
        kept.append(sys.modules.pop(name))
    # A folder that is missing now may come with a run.
    for path, finder in list(sys.path_importer_cache.items()):
        if finder is None or path.startswith(FOLDER):
            del sys.path_importer_cache[path]


def note_surroundings(state: State, modules_at_start: set[str]) -> None:
    loaded = {name.partition(".")[0] for name in sys.modules}
    state.shadowable = loaded - modules_at_start - set(sys.builtin_module_names)
    named = [path for path in os.environ.get("PYTHONPATH", "").split(":") if path]
    state.extra_folders = [os.path.abspath(path) for path in named]
    wanted = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    state.has_matplotlib = "matplotlib" in sys.modules
    if state.has_matplotlib:
        settings = sys.modules["matplotlib"].get_configdir()
        wanted += [f"{settings}/matplotlibrc", f"{settings}/stylelib", os.environ.get("MATPLOTLIBRC", "")]
    state.absent = [path for path in wanted if path and not os.path.exists(path)]


def import_ctypes() -> Any:
    with contextlib.suppress(ImportError):
        return importlib.import_module("ctypes")
    return None


def freeze(ctypes: Any, main: types.ModuleType) -> None:
    """Hides all but __main__ from the collector, which would otherwise write to every page."""
    gc.collect()
    gc.freeze()
    if ctypes:
        for thawed in (main, main.__dict__):
            ctypes.pythonapi.PyObject_GC_UnTrack(ctypes.py_object(thawed))
            ctypes.pythonapi.PyObject_GC_Track(ctypes.py_object(thawed))


def prepare(names_at_start: dict[str, Any], modules_at_start: set[str]) -> State:
    state = State()
    state.command_file, keyed, imports, *setup = sys.argv[1:]
    state.keyed = keyed.split(",")
    state.environment = dict(os.environb)
    kept.append(sys.modules["__main__"])
    main = sys.modules["__main__"] = new_main(names_at_start)
    sys.argv[:] = [""]
    ctypes = import_ctypes()
    state.flush_c_streams = ctypes and functools.partial(ctypes.CDLL(None).fflush, None)

    modules = [name.strip() for name in imports.split(",") if name.strip()]
    load(modules, setup)
    if "__mp_main__" in sys.modules:
        sys.modules["__mp_main__"] = main
    # A warning that has been shown once here is to be shown again in a run.
    with warnings.catch_warnings():
        compile("", "", "exec")
    load_runner()
    state.refreshers = fresh.prepare(ctypes, built_in=not setup and set(modules) <= BUILT_IN_IMPORTS)
    remove_own_files()
    note_surroundings(state, modules_at_start)
    gc.collect()
    state.files = finish.writable_files(gc.get_objects())
    finish.flush_everything(state)
    state.modules = set(sys.modules)
    state.last_module = next(reversed(sys.modules))
    freeze(ctypes, main)
    return state
