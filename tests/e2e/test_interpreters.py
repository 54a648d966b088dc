"""Finding each kind of Python, and showing it without the home folder around it."""

from pathlib import Path

import pytest
from harness import PYTHON
from interpreters import KINDS, REAL, lay_out, make_pyenv, make_venv

SHOW_PREFIX = "import sys; print(sys.prefix)"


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
        for folder in [scripts, sysconfig.get_path("purelib")]:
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
