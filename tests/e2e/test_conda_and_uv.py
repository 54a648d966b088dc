"""A real conda Python and a real uv, which ./dev test installs where it can."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PYTHON, WORKLOADS, both_platforms

CONDA = os.environ.get("GLOVEBOX_TEST_CONDA")
UV = shutil.which("uv")


@pytest.mark.skipif(not CONDA, reason="GLOVEBOX_TEST_CONDA names no conda prefix")
@both_platforms
def test_a_conda_python_starts_processes_as_it_does_natively(glovebox):
    python, script = Path(CONDA, "bin/python3"), WORKLOADS / "spawn.py"
    assert glovebox.run(script, python=python).ok() == glovebox.native(script, python=python).ok()


@pytest.mark.skipif(not UV, reason="uv is not on PATH")
def test_a_venv_that_uv_made_brings_its_packages(glovebox):
    venv = glovebox.folder / "venv"
    subprocess.run([UV, "venv", "--quiet", "--offline", "--no-cache", "--python", PYTHON, venv], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "greeting.py").write_text("WORD = 'hello'\n")
    done = glovebox.run("import greeting, sys; print(greeting.WORD, sys.prefix)", python=venv / "bin/python")
    assert done.ok() == f"hello {venv}\n"
