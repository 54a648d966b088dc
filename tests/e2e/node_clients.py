"""Runs the scripts in tests/e2e/node/ against the npm clients that `./dev test` installs into its cache.

A script is an ES module, and imports the clients and its neighbours in the usual way. Each function skips
the test if Node.js or the clients are missing.
"""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parent / "node"
CACHES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("GLOVEBOX_DEV_CACHE") or CACHES / "glovebox-dev").absolute()
CLIENTS = CACHE / "node-clients"
OLDEST_NODE = (22, 19)


@functools.cache
def find_node():
    for node in (shutil.which("node", path=CACHE / "node/bin"), shutil.which("node")):
        if node:
            version = subprocess.run([node, "--version"], capture_output=True, text=True, check=True).stdout
            if tuple(map(int, version.lstrip("v").split(".")[:2])) >= OLDEST_NODE:
                return node
    return None


@functools.cache
def staged_scripts():
    """Node.js looks for packages beside a script, so the scripts run from a copy that has a link to them."""
    folder = Path(tempfile.mkdtemp(prefix="glovebox-node-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    shutil.copytree(SCRIPTS, folder, dirs_exist_ok=True)
    (folder / "node_modules").symlink_to(CLIENTS / "node_modules")
    return folder


def command(script, *arguments):
    """The words that run a script, for a test that starts it by itself."""
    if not find_node():
        pytest.skip("needs Node.js 22.19 or later, which ./dev test installs if micromamba is on PATH")
    installed = CLIENTS / ".complete"
    if not installed.exists() or installed.read_bytes() != (SCRIPTS / "package.json").read_bytes():
        pytest.skip("needs the npm clients in tests/e2e/node/package.json, which ./dev test installs")
    return [find_node(), str(staged_scripts() / script), *map(str, arguments)]


def run(script, *arguments, env=None, cwd=None, timeout=120):
    """Gives the script's standard output, and fails the test unless it exits with 0.

    It has only PATH and `env`, so no proxy, key or address of the developer's reaches a client.
    """
    done = subprocess.run(
        command(script, *arguments),
        env={"PATH": "/usr/bin:/bin", **(env or {})},
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert done.returncode == 0, f"{script} ended with {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done.stdout
