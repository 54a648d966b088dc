"""Fixtures for the Python package, which these tests use in their own process.

`home` is a store for one test, and `box` a sandbox in it. `shared_home` and `shared_box` last for a file, and
are quicker; a test takes one pair or the other. Each store checks at its end that no process is left."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest
from harness import BUILD, PYTHON, ROOT
from supervised import eventually, is_alive, read_proc

PACKAGES = ROOT / "python"
sys.path.insert(0, str(PACKAGES))

import glovebox  # noqa: E402


def processes(home):
    """Glovebox's live keepers and brokers for a store, which have its path in their environment."""
    everyone = (int(name) for name in os.listdir("/proc") if name.isdigit())
    ours = (pid for pid in everyone if read_proc(pid, "comm").startswith("glovebox"))
    return [pid for pid in ours if f"GLOVEBOX_HOME={home}\0" in read_proc(pid, "environ") and is_alive(pid)]


def environment(home):
    """For another Python that is to use the package."""
    variables = {"GLOVEBOX_HOME": home, "GLOVEBOX_BUILD": BUILD, "PYTHONPATH": PACKAGES}
    return {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", **{key: str(path) for key, path in variables.items()}}


@contextlib.contextmanager
def start_python(home, code, launcher=()):
    """Another user of the package, with text pipes. It is killed at the end of the block."""
    preamble = "import glovebox, os, signal, sys, threading\n"
    preamble += "signal.alarm(100); signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    command = [*launcher, PYTHON, "-c", preamble + textwrap.dedent(code)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment(home), **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def python(home, code, launcher=()):
    with start_python(home, code, launcher) as process:
        return process.stdout.read()


@contextlib.contextmanager
def store():
    with (
        tempfile.TemporaryDirectory(prefix="glovebox-test-", dir="/tmp") as scratch,
        pytest.MonkeyPatch.context() as patch,
    ):
        path = Path(scratch) / "home"
        patch.setenv("GLOVEBOX_HOME", str(path))
        patch.setenv("PATH", f"{Path(PYTHON).parent}:{os.environ['PATH']}")
        yield path
        for folder in path.glob("sandboxes/[!.]*"):
            with contextlib.suppress(glovebox.SandboxNotFoundException):
                glovebox.library.call("sandbox_remove", folder.name.encode())
        eventually(lambda: not processes(path))
        for pid in (left := processes(path)):
            os.kill(pid, signal.SIGKILL)
        assert not left, "processes were left behind"


@pytest.fixture
def home():
    with store() as path:
        yield path


@pytest.fixture(scope="module")
def shared_home():
    with store() as path:
        yield path


@pytest.fixture
def box(home):
    with glovebox.Sandbox.create() as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def shared_box(shared_home):
    with glovebox.Sandbox.create() as sandbox:
        yield sandbox
