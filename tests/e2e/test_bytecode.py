"""Packages installed without .pyc files are compiled once, for every later sandbox."""

import subprocess
import sys

import pytest
from harness import PYTHON, both_users
from supervised import eventually

MODULES = 20
AUTO = {"GLOVEBOX_BYTECODE": ""}

# Prints the sum of the modules' values, and how many of them had to be compiled.
IMPORT_ALL = f"""
    import importlib, sys
    compiled = []
    sys.addaudithook(lambda event, details: event == "compile" and compiled.append(str(details[1])))
    total = sum(importlib.import_module(f"bare.inner.m{{n}}").value for n in range({MODULES}))
    print(total, sum("/bare/" in name for name in compiled))
"""
SLOW, FAST = f"{sum(range(MODULES))} {MODULES + 2}\n", f"{sum(range(MODULES))} 0\n"


class Venv:
    def __init__(self, glovebox):
        self.glovebox, self.folder = glovebox, glovebox.scratch / "venv"
        subprocess.run([PYTHON, "-m", "venv", "--without-pip", self.folder], check=True)
        self.python = self.folder / "bin/python"
        self.packages = self.folder / f"lib/python3.{sys.version_info.minor}/site-packages"
        for name in ["__init__", "inner/__init__"]:
            self.write(f"bare/{name}.py", "")
        for number in range(MODULES):
            self.write(f"bare/inner/m{number}.py", f"value = {number}\n")

    def write(self, name, text):
        self.glovebox.write(self.packages / name, text)

    def compile(self):
        assert self.glovebox.cli("bytecode", self.python).ok() == ""

    def run(self, code=IMPORT_ALL, *options, **keywords):
        return self.glovebox.run(code, *options, python=self.python, **keywords).ok()

    def caches(self):
        return list(self.glovebox.home.glob("bytecode/[!.]*"))


@pytest.fixture
def venv(glovebox):
    return Venv(glovebox)


@both_users
def test_a_cache_spares_each_run_the_compiling_and_leaves_the_venv_alone(venv):
    assert (venv.run(), venv.caches()) == (SLOW, [])
    venv.compile()
    assert venv.run() == FAST
    assert venv.run(env={"GLOVEBOX_BYTECODE": "off"}) == SLOW
    assert not list(venv.folder.rglob("*.pyc"))


def test_the_first_slow_run_starts_a_build_and_so_does_an_install(venv):
    assert venv.run("print(1)", env=AUTO) == "1\n"
    assert not venv.caches()
    assert venv.run(env=AUTO, lasting=True) == SLOW
    assert eventually(lambda: venv.run() == FAST)
    (cache,) = venv.caches()
    first = (cache / "stamp").read_text()

    venv.write("bare-2.0.dist-info/METADATA", "")
    for number in range(MODULES):
        venv.write(f"bare/inner/m{number}.py", f"value = 2 * {number}\n")
    assert venv.run(env=AUTO, lasting=True) == f"{2 * sum(range(MODULES))} {MODULES}\n"
    assert eventually(lambda: venv.run() == f"{2 * sum(range(MODULES))} 0\n")
    assert (cache / "stamp").read_text() != first


def test_a_build_runs_no_code_of_the_packages(venv):
    spoil = "import os; os._exit(3)\n"
    for name in ["spoil.pth", "sitecustomize.py", "py_compile.py", "bare/spoil.py"]:
        venv.write(name, spoil)
    venv.write("bare/inner/broken.py", "def (\n")
    (venv.packages / "bare/inner/dangling.py").symlink_to("nowhere")
    venv.compile()
    for name in ["spoil.pth", "sitecustomize.py"]:
        (venv.packages / name).unlink()
    assert venv.run() == FAST


def test_a_guest_changes_only_its_own_copy(venv):
    venv.compile()
    code = """
        import bare.inner.m1 as module, os, shutil
        folder = os.path.dirname(module.__file__)
        print(os.listdir(folder).count("__pycache__"), len(os.listdir(folder + "/__pycache__")))
        open(module.__cached__, "r+b").write(b"junk")
        shutil.rmtree(folder)
    """
    assert venv.run(code) == f"1 {MODULES + 1}\n"
    assert venv.run() == FAST


def test_a_mount_over_a_package_shows_none_of_its_bytecode(venv):
    venv.compile()
    other = venv.glovebox.write("other/m0.py", "").parent
    place = venv.packages / "bare/inner"
    assert venv.run(f"import os; print(os.listdir('{place}'))", f"--mount={other}:{place}") == "['m0.py']\n"


def test_a_lasting_sandbox_uses_the_cache_and_outlives_it(venv):
    glovebox, relative = venv.glovebox, {"GLOVEBOX_HOME": "../home"}
    venv.compile()
    glovebox.cli("create", "box", "--python", venv.python, env=relative).ok()
    script = glovebox.script(IMPORT_ALL)
    assert glovebox.cli("run", "--sandbox=box", script).ok() == FAST
    glovebox.cli("pause", "box").ok()
    subprocess.run(["rm", "-r", *venv.caches()], check=True)
    assert glovebox.cli("run", "--sandbox=box", script).ok() == SLOW


def test_a_cache_that_others_can_write_is_not_used(venv):
    venv.compile()
    venv.caches()[0].chmod(0o777)
    assert venv.run() == SLOW


def test_the_cache_of_a_removed_interpreter_goes_at_the_next_build(venv):
    venv.compile()
    (old,) = venv.caches()
    venv.folder.rename(venv.folder.with_name("moved"))
    venv.python = venv.folder.with_name("moved") / "bin/python"
    venv.compile()
    assert len(venv.caches()) == 1 and not old.exists()


def test_mistakes_are_named(glovebox):
    done = glovebox.cli("bytecode", "/no/such/python")
    assert done.status != 0 and "/no/such/python" in done.stderr
    done = glovebox.run("print(1)", env={"GLOVEBOX_BYTECODE": "yes"})
    assert done.status == 125 and "GLOVEBOX_BYTECODE is 'yes'; it takes auto, manual or off" in done.stderr
