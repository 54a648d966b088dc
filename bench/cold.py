"""The `cold` workload: churn from a venv that has no .pyc files, as uv leaves one."""

import shutil
import subprocess
from pathlib import Path

from runners import GLOVEBOX, BenchmarkError

# Prints the top-level files and folders that pandas loads from outside the standard library.
LIST_PACKAGES = """
import sys
before = set(sys.modules)
import pandas
for name in set(sys.modules) - before - sys.stdlib_module_names:
    module = sys.modules[name]
    if "." not in name and getattr(module, "__file__", None) and not name.startswith("_sysconfig"):
        print(module.__file__.removesuffix("/__init__.py"))
"""


def make_venv(python: str, folder: Path) -> str:
    """Gives its interpreter."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    found = subprocess.run([python, "-c", LIST_PACKAGES], capture_output=True, text=True, check=True)
    for source in map(Path, found.stdout.splitlines()):
        # A wheel keeps its shared libraries beside its package.
        for part in [source, *source.parent.glob(f"{source.name}.libs")]:
            if part.is_dir():
                shutil.copytree(
                    part, packages / part.name, ignore=shutil.ignore_patterns("__pycache__", "tests")
                )
            else:
                shutil.copy(part, packages)
    return str(folder / "bin/python")


def interpreters(python: str, folder: Path, environment: dict[str, str]) -> tuple[str, str]:
    """One for the native runs, the first of which leaves its bytecode there, and one for the sandboxes."""
    native, others = (make_venv(python, folder / name) for name in ("native-venv", "bare-venv"))
    if subprocess.run([GLOVEBOX, "bytecode", others], env=environment, check=False).returncode:
        raise BenchmarkError("the bytecode cache could not be built")
    return native, others
