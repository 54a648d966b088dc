"""Lays out each kind of Python in a made-up home folder, from the system's own interpreter."""

import shutil
import subprocess
import zipfile
from pathlib import Path

from harness import PYTHON

REAL = Path(PYTHON).resolve()
KINDS = ["system", "venv", "copied venv", "conda", "uv", "uv venv", "pyenv"]

# Debian's Python keeps packages in folders of its own naming, and the other kinds do not.
UPSTREAM_FOLDERS = """
import site, sysconfig
sysconfig._INSTALL_SCHEMES["posix_local"] = sysconfig._INSTALL_SCHEMES["posix_prefix"]
site.addsitedir(sysconfig.get_path("purelib"))
"""


def install(prefix):
    """A separate installation, whose standard library is links to the system's."""
    library = prefix / "lib" / REAL.name
    (library / "site-packages").mkdir(parents=True)
    for entry in (Path("/usr/lib") / REAL.name).iterdir():
        if entry.name not in ["EXTERNALLY-MANAGED", "site-packages", "sitecustomize.py"]:
            (library / entry.name).symlink_to(entry)
    (library / "EXTERNALLY-MANAGED").write_text("[externally-managed]\n")
    (library / "sitecustomize.py").write_text(UPSTREAM_FOLDERS)
    (library / "site-packages/pip").symlink_to("/usr/lib/python3/dist-packages/pip")
    (prefix / "bin").mkdir()
    shutil.copy(REAL, prefix / "bin")
    (prefix / "bin/python3").symlink_to(REAL.name)
    return prefix / "bin/python3"


def make_venv(base, folder, *flags):
    subprocess.run([base, "-m", "venv", "--without-pip", *flags, folder], check=True)
    return folder / "bin/python"


def make_wheel(folder, name):
    about = f"{name}-1.0.dist-info"
    files = {
        f"{name}.py": "import sys\ndef main(): print(sys.prefix)\n",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{about}/RECORD"])
    with zipfile.ZipFile(folder / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return wheel.filename


def make_pyenv(root, *versions):
    for version in versions:
        install(root / "versions" / version)
    (root / "version").write_text(versions[0] + "\n")
    shim = root / "shims/python3"
    shim.parent.mkdir()
    shim.write_text(f'#!/usr/bin/env bash\nexport PYENV_ROOT="{root}"\nexit 99\n')
    shim.chmod(0o755)
    return shim


def lay_out(kind, home):
    """Gives the interpreter and its prefix."""
    venv = home / "my project's/.venv"
    if kind == "system":
        return PYTHON, Path("/usr")
    if kind in ["venv", "copied venv"]:
        return make_venv(PYTHON, venv, *(["--copies"] if kind == "copied venv" else [])), venv
    if kind == "conda":
        (home / "conda/conda-meta").mkdir(parents=True)
        return install(home / "conda"), home / "conda"
    if kind == "pyenv":
        return make_pyenv(home / ".pyenv", "3.1.4"), home / ".pyenv/versions/3.1.4"
    managed = home / ".local/share/uv/python/cpython-3.1.4"
    install(managed)
    (managed.parent / "cpython-3.1").symlink_to(managed)
    command = home / ".local/bin/python3"
    command.parent.mkdir()
    command.symlink_to(managed.parent / "cpython-3.1/bin/python3")
    return (command, managed) if kind == "uv" else (make_venv(command.readlink(), venv), venv)
