"""Everyday programs print what they print natively, under the default limits on memory and tasks."""

import os
from pathlib import Path

import pytest
from harness import PYTHON

PROGRAMS = Path(__file__).parent / "guests/programs"
RUNNERS = {".py": ["python3"], ".sh": ["bash", "-euo", "pipefail"], ".js": ["node"]}

# Calls that libraries try, and do without.
PROBES = {"io_uring_setup", "pkey_alloc"}


def compare(glovebox, name, python=PYTHON):
    script = glovebox.script(PROGRAMS / name)
    command = [*RUNNERS[Path(name).suffix], script]
    done = glovebox.exec(*command, options=["--in", script, "--timeout", "100"], python=python)
    native = glovebox.start_on_host(command, env={"PATH": f"{Path(python).parent}:/usr/bin:/bin"}).finish()
    assert (done.ok(), done.stderr) == (native.ok(), native.stderr)
    assert done.stdout
    assert {row["syscall"] for row in done.report["unsupported"]} <= PROBES
    assert (done.report["denied"], done.report["refused_allocations"]) == ([], 0)


@pytest.mark.parametrize("platform", ["trap", pytest.param("ptrace", marks=pytest.mark.heavy)])
@pytest.mark.parametrize(
    "name",
    [
        "compiler.sh",
        "documents.py",
        "git.sh",
        pytest.param("java.sh", marks=pytest.mark.heavy),
        "node.js",
        "pipelines.sh",
        pytest.param("python_tools.sh", marks=pytest.mark.heavy),
        "science.py",
        "shared_state.py",
        "sqlite_writers.py",
        "standard_library.py",
    ],
)
def test_a_program_prints_what_it_does_natively(glovebox, name):
    compare(glovebox, name)


@pytest.mark.heavy
@pytest.mark.skipif("GLOVEBOX_TEST_DATAFRAMES" not in os.environ, reason="needs conda-forge's packages")
@pytest.mark.parametrize("name", ["dataframes.py", "shared_state.py", "sqlite_writers.py"])
def test_a_current_python_prints_what_it_does_natively(glovebox, name):
    compare(glovebox, name, Path(os.environ["GLOVEBOX_TEST_DATAFRAMES"], "bin/python3"))


def test_scikit_learn_fits_in_a_few_tasks(glovebox):
    code = "from sklearn.cluster import KMeans; print(KMeans(1, n_init=1).fit([[1], [3]]).cluster_centers_)"
    assert glovebox.run(code, "--pids", "8", "--timeout", "100").ok() == "[[2.]]\n"


def test_files_and_folders_move_between_all_the_writable_folders(glovebox):
    code = """
        import itertools, os
        os.mkdir("folder")
        open("file", "w").close()
        for first, second in itertools.permutations([".", "/tmp", "/var/tmp", "/dev/shm"], 2):
            for name in ["file", "folder"]:
                for old, new in itertools.pairwise([".", first, second, "."]):
                    os.rename(f"{old}/{name}", f"{new}/{name}")
        print(sorted(os.listdir()))
    """
    assert glovebox.run(code).ok() == "['file', 'folder', 'script.py']\n"
