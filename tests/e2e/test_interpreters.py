"""Finding each kind of Python, and showing it without the home folder around it.

Each kind is laid out in a made-up home folder from the system's own interpreter."""

import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PYTHON

REAL = Path(PYTHON).resolve()
KINDS = ["system", "venv", "copied venv", "conda", "uv", "uv venv", "pyenv"]
SHOW_PREFIX = "import sys; print(sys.prefix)"


def install(prefix):
    """A separate installation, whose standard library is links to the system's."""
    library = prefix / "lib" / REAL.name
    (library / "site-packages").mkdir(parents=True)
    for entry in (Path("/usr/lib") / REAL.name).iterdir():
        if entry.name not in ["EXTERNALLY-MANAGED", "site-packages"]:
            (library / entry.name).symlink_to(entry)
    (library / "EXTERNALLY-MANAGED").write_text("[externally-managed]\n")
    (prefix / "bin").mkdir()
    shutil.copy(REAL, prefix / "bin")
    (prefix / "bin/python3").symlink_to(REAL.name)
    return prefix / "bin/python3"


def make_venv(base, folder, *flags):
    subprocess.run([base, "-m", "venv", "--without-pip", *flags, folder], check=True)
    return folder / "bin/python"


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


@pytest.mark.parametrize("kind", KINDS)
def test_the_guest_gets_the_interpreter_and_nothing_around_it(glovebox, kind):
    home = glovebox.make_folder("home")
    python, prefix = lay_out(kind, home)
    places = [home, home / ".local/share", home / ".pyenv", home / "conda", home / "my project's"]
    canaries = [glovebox.write(place / "canary", "secret") for place in places]
    code = f"""
        import os, subprocess, sys, sysconfig
        print(sys.prefix)
        for name in ["python", "python3"]:
            subprocess.run([name, "-c", {SHOW_PREFIX!r}], check=True)
        print([path for path in sys.argv[1:] if os.path.lexists(path)])
        print(os.path.exists(sysconfig.get_path("stdlib") + "/EXTERNALLY-MANAGED"))
        scripts = "/usr/local/bin" if sys.prefix == "/usr" else sys.prefix + "/bin"
        packages = sysconfig.get_path("purelib")
        if not os.path.isdir(packages):
            packages = sysconfig.get_path("stdlib") + "/site-packages"
        for folder in [scripts, packages]:
            open(folder + "/added_by_the_guest.py", "w").close()
            print(folder + "/added_by_the_guest.py")
    """
    lines = glovebox.run(code, python=python, args=canaries).ok().splitlines()
    assert [Path(line).resolve() for line in lines[:3]] == [prefix] * 3
    assert lines[3:5] == ["[]", "False"]
    assert [Path(line).exists() for line in lines[5:]] == [False, False]


def test_pip_means_the_chosen_interpreter(glovebox):
    python = make_venv(PYTHON, glovebox.folder / "venv")
    glovebox.write(f"venv/lib/{REAL.name}/site-packages/pip/__main__.py", SHOW_PREFIX)
    assert glovebox.exec("pip", python=python).ok() == f"{glovebox.folder}/venv\n"


def test_pyenv_versions_are_chosen_as_pyenv_chooses_them(glovebox):
    root = glovebox.folder / ".pyenv"
    path = f"{make_pyenv(root, '3.1.4', '3.2.9', '3.2.10').parent}:/usr/bin:/bin"

    def run(**env):
        return glovebox.cli(
            "run", "-c", SHOW_PREFIX, env={"PATH": path, **env}, cwd=glovebox.make_folder("a/b")
        )

    assert run().ok() == f"{root}/versions/3.1.4\n"
    glovebox.write("a/.python-version", "# pinned\r\n3.2\r\n")
    assert run().ok() == f"{root}/versions/3.2.10\n"
    assert run(PYENV_VERSION="3.2.9:3.1.4").ok() == f"{root}/versions/3.2.9\n"
    assert run(PYENV_VERSION="system").ok() == "/usr\n"
    for version in ["3.9", "../" * 20 + "usr"]:
        done = run(PYENV_VERSION=version)
        assert done.status == 127
        assert version in done.stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("project.pth", "{}\n"),
        ("__editable___project_finder.py", "import sys\nMAPPING = {{'project': '{}'}}\n"),
    ],
)
def test_an_editable_install_is_left_out_with_a_warning(glovebox, name, text):
    python = make_venv(PYTHON, glovebox.folder / "venv")
    project = glovebox.write("project/module.py", "").parent
    glovebox.write(f"venv/lib/{REAL.name}/site-packages/{name}", text.format(project))
    done = glovebox.exec("test", "-e", project, python=python)
    assert done.status == 1
    assert done.stderr.endswith(f"--mount {project}\n")
    done = glovebox.exec("test", "-e", project, python=python, options=["--mount", project])
    assert (done.status, done.stderr) == (0, "")


def test_only_run_needs_a_python(glovebox):
    launcher = ["env", f"PATH={glovebox.folder}"]
    assert glovebox.cli("exec", "--", "echo", "hello", launcher=launcher).ok() == "hello\n"
    done = glovebox.cli("run", "-c", "pass", launcher=launcher)
    assert done.status == 127
    assert "--python" in done.stderr
