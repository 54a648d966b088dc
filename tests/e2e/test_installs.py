"""pip and uv install a wheel with no flags, on each kind of Python, and the host's copy stays as it was."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from interpreters import lay_out, make_wheel

CONDA = os.environ.get("GLOVEBOX_TEST_CONDA")
UV = shutil.which("uv")

INSTALL = """
    import importlib, importlib.util, subprocess, sys
    name, *installer = sys.argv[1:]
    assert not importlib.util.find_spec(name)
    subprocess.run([*installer, "install", f"{name}-1.0-py3-none-any.whl"], stdout=sys.stderr, check=True)
    module = importlib.import_module(name)
    module.main()
    subprocess.run(name, check=True)
    print(module.__file__)
"""


def choose_python(kind, home):
    """The real thing where ./dev test installs one, and otherwise its layout."""
    if kind == "conda" and CONDA:
        return Path(CONDA, "bin/python3"), Path(CONDA).resolve()
    if kind == "uv venv" and UV:
        base, _ = lay_out("uv", home)
        subprocess.run([UV, "venv", "-q", "--offline", "--no-cache", "-p", base, home / "venv"], check=True)
        return home / "venv/bin/python", home / "venv"
    return lay_out(kind, home)


@pytest.mark.parametrize("installer", ["pip", "uv pip"])
@pytest.mark.parametrize("kind", ["system", "venv", "conda", "uv", "uv venv", "pyenv"])
def test_a_wheel_installs_and_imports_in_one_process(glovebox, kind, installer):
    python, prefix = choose_python(kind, glovebox.make_folder("home"))
    options = ["--in", make_wheel(glovebox.folder, "greeting"), "--timeout", "100"]
    if installer != "pip":
        if not UV:
            pytest.skip("uv is not on PATH")
        options += ["--mount", f"{Path(UV).resolve()}:/usr/local/bin/uv"]
    done = glovebox.run(INSTALL, *options, args=["greeting", *installer.split()], python=python)
    imported_in, script_in, module = (Path(line).resolve() for line in done.ok().splitlines())
    assert imported_in == script_in == prefix
    assert module.is_relative_to(prefix) and not module.exists()
    assert done.report["denied"] == []
