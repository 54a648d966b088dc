"""E2B's unmodified npm clients against `glovebox serve`. The scenarios are in node/e2b/."""

import json
import shutil
import subprocess
from pathlib import Path

import node_clients
from harness import PYTHON

WORKLOADS = Path(__file__).resolve().parents[2] / "bench" / "workloads"


def play(server, folder, *words):
    """One Node.js plays a whole file of scenarios, since it is slow to start."""
    printed = node_clients.run("e2b/run.mjs", *words, env=server.client_environment, cwd=folder, timeout=300)
    faults = json.loads(printed)
    assert faults
    assert not any(faults.values()), "\n".join(f"{name}: {fault}" for name, fault in faults.items() if fault)


def test_files_and_watches(serve, tmp_path):
    play(serve("--memory", "64M", "--max-files", "1G"), tmp_path, "files")


def test_commands_and_ptys(serve, tmp_path):
    play(serve(), tmp_path, "commands")


def test_cells_and_the_life_of_a_sandbox(serve, tmp_path):
    subprocess.run([PYTHON, WORKLOADS / "make_customers.py", "customers.csv"], cwd=tmp_path, check=True)
    job = shutil.copy(WORKLOADS / "churn.py", tmp_path)
    (tmp_path / "printed").write_bytes(subprocess.check_output([PYTHON, "-Xutf8", job], cwd=tmp_path))
    play(serve("--memory", "512M"), tmp_path, "cells")


def test_commands_and_contexts_outlast_a_restart(serve, tmp_path):
    server = serve()
    play(server, tmp_path, "restart", "before")
    assert server.stop() == 0
    server.start()
    play(server, tmp_path, "restart", "after")
