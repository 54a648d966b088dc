"""A command from a template prints, writes and ends as it does from a cold start."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import PYTHON, Glovebox
from standby_cases import CASES, IMPORTS
from test_terminal import terminal  # noqa: F401

CONDA = os.environ.get("GLOVEBOX_TEST_CONDA")

# Only the standby has this handler, so the file tells whether a cold interpreter took over.
SETUP = "import atexit; atexit.register(lambda: open('/home/user/warm', 'w').close())"

# Where the newest Python differs most from the system's.
NEWER = ["script", "string", "traceback of a string", "ending", "syntax error in input", "output that fails"]


@pytest.fixture(scope="module")
def store(program):
    with tempfile.TemporaryDirectory(prefix="glovebox-test-", dir="/tmp") as scratch:
        builder = Glovebox(program, Path(scratch))
        variables = {"GLOVEBOX_HOME": f"{scratch}/store"}
        options = ["--python", PYTHON, "--import", IMPORTS, "--setup", builder.write("setup.py", SETUP)]
        builder.cli("template", "build", "plain", *options, env=variables).ok()
        yield variables


def observe(glovebox, store, case, python, *options):
    out = glovebox.folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    options = [
        *options,
        "--in",
        "app:.",
        "--out",
        out,
        *(f"--env={key}={text}" for key, text in case.env.items()),
    ]
    done = glovebox.exec("python3", *case.words, options=options, python=python, stdin=case.stdin, env=store)
    errors = [line for line in done.stderr.splitlines() if not line.startswith("glovebox: ")]
    files = {path.name: path.read_bytes() for path in out.iterdir()}
    return {
        "status": done.status,
        "signal": done.report["signal"],
        "out": done.stdout,
        "err": errors,
        **files,
    }


def compare(glovebox, store, case, python):
    for name, content in case.all_files().items():
        glovebox.write(f"app/{name}", content)
    cold = observe(glovebox, store, case, python)
    warm = observe(glovebox, store, case, python, "--template", "plain")
    assert warm == (cold | {"warm": b""} if case.warm else cold)


@pytest.mark.parametrize("name", CASES)
def test_a_command_behaves_as_in_a_cold_run(glovebox, store, name):
    compare(glovebox, store, CASES[name], PYTHON)


@pytest.mark.skipif(not CONDA, reason="needs a conda Python")
@pytest.mark.parametrize("name", NEWER)
def test_a_command_behaves_as_in_a_cold_run_of_another_python(glovebox, store, name):
    compare(glovebox, store, CASES[name], f"{CONDA}/bin/python3")


def test_a_warning_passes_over_the_standbys_frame(glovebox, store):
    code = "import warnings; warnings.warn('from above', stacklevel=2)"
    assert glovebox.run(code, "--template", "plain", env=store).stderr == glovebox.run(code).stderr != ""


def test_a_module_on_a_mounted_pythonpath_imports_and_can_shadow(glovebox, store):
    glovebox.write("lib/mine.py", "print('mine')")
    options = ["--template", "plain", "--mount", "lib:/opt/lib", "--env", "PYTHONPATH=/opt/lib"]
    code = "import sys; print('csv' in sys.modules); import mine, csv"
    assert glovebox.run(code, *options, env=store).ok() == "True\nmine\n"
    glovebox.write("lib/csv.py", "print('my csv')")
    done = glovebox.run(code, *options, env=store)
    assert (done.ok(), done.stderr) == ("False\nmine\nmy csv\n", "")


def test_the_prompt_is_the_interpreters_own(glovebox, store, terminal):  # noqa: F811
    launcher = ["/usr/bin/env", f"GLOVEBOX_HOME={store['GLOVEBOX_HOME']}", glovebox.program]
    terminal.start_on_host(*launcher, "run", "--template", "plain")
    assert 'Type "help"' in terminal.expect(">>> ")
    terminal.type("import os, sys; 'csv' in sys.modules, sys.argv, os.system('printenv PYTHONINSPECT')\n")
    terminal.expect(r"\(True, \[''\], 256\)\s+>>> ")
    assert "File" in terminal.ask("1 / 0\n", r"ZeroDivisionError.*\s+>>> ")
    terminal.type("exit(4)\n")
    assert terminal.finish().status == 4
