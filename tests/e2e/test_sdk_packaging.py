"""The distribution, installed away from the checkout. Only the heavy tests compile anything."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
from harness import BUILD, PYTHON, ROOT, both_users

VERSION = re.search(r"project\(glovebox VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
USE = """
import glovebox
print(glovebox.__version__, glovebox.run("print(6 * 7)").stdout, end="")
with glovebox.Sandbox.create() as box:
    print(glovebox.run("print('lasting')", sandbox=box.sandbox_id).stdout, end="")
"""


def output_of(*command, **keywords):
    done = subprocess.run(command, text=True, capture_output=True, check=False, timeout=1800, **keywords)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def place():
    """Every user can read it."""
    with tempfile.TemporaryDirectory(prefix="glovebox-packaging-", dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def layout(place):
    """What a wheel holds, from the programs that are built already."""
    prefix = place / "layout"
    output_of("cmake", "--install", BUILD, "--component", "wheel", "--prefix", prefix)
    shutil.copytree(ROOT / "python/glovebox", prefix / "glovebox", dirs_exist_ok=True)
    return prefix


def check_installation(glovebox, command, python, **env):
    assert command.read_bytes()[:4] == b"\x7fELF"
    glovebox.program = command
    assert glovebox.cli("run", "-c", "print(1)").ok() == "1\n"
    assert glovebox.native(USE, python=python, env=env, lasting=True).ok() == f"{VERSION} 42\nlasting\n"


@both_users
def test_the_wheels_layout_works_away_from_the_checkout(glovebox, layout):
    check_installation(glovebox, layout / "bin/glovebox", PYTHON, PYTHONPATH=str(layout))


def need_absent_library(path, name):
    """Gives the library's name in a program a last letter that no host has."""
    content = path.read_bytes()
    assert name.encode() + b"\0" in content
    path.write_bytes(content.replace(name.encode() + b"\0", name[:-1].encode() + b"X\0"))


@pytest.mark.parametrize(
    ("file", "library", "package"),
    [
        ("libglovebox.so.0", "libcares.so.2", "libc-ares2"),
        ("glovebox-sentry", "libunwind.so.8", "libunwind8"),
    ],
)
def test_a_missing_library_names_its_package_at_run_time(glovebox, layout, file, library, package):
    copy = shutil.copytree(layout / "glovebox", glovebox.folder / "glovebox")
    need_absent_library(copy / "lib" / file, library)
    done = glovebox.native("import glovebox; glovebox.run('pass')")
    assert done.status == 1
    assert package in done.stderr.splitlines()[-1]


def test_missing_libraries_name_their_packages_at_build_time(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(a NONE)\ninclude({ROOT}/install/libraries.cmake)"
    )
    (tmp_path / "libcjson.pc").write_text("Name: a\nDescription: a\nVersion: 1\n")
    environment = {"PATH": os.environ["PATH"], "PKG_CONFIG_LIBDIR": str(tmp_path)}
    command = ["cmake", "-GNinja", "-S", tmp_path, "-B", tmp_path / "build"]
    done = subprocess.run(command, env=environment, text=True, capture_output=True, check=False)
    assert done.returncode == 1
    wanted = "libc-ares-dev libcurl4-openssl-dev libmicrohttpd-dev libseccomp-dev libunwind-dev"
    wanted += " libxxhash-dev zlib1g-dev"
    assert f"apt-get install {wanted}\n" in done.stderr


@pytest.fixture(scope="module")
def builder():
    if not (prefix := os.environ.get("GLOVEBOX_TEST_PACKAGING")):
        pytest.skip("needs scikit-build-core")
    return Path(prefix)


@pytest.fixture(scope="module")
def offline(builder, place):
    """pip's options to take the build requirements from a folder, as wheels made of the installed files."""
    folder = place / "requirements"
    folder.mkdir()
    for name in ("scikit_build_core", "packaging", "pathspec"):
        (info,) = {path.resolve() for path in builder.glob(f"lib/python3*/site-packages/{name}-*.dist-info")}
        with zipfile.ZipFile(folder / f"{info.stem}-py3-none-any.whl", "w") as wheel:
            for path in [*info.iterdir(), *(info.parent / name).rglob("*")]:
                if path.is_file() and path.suffix != ".pyc" and path.name != "direct_url.json":
                    wheel.write(path, path.relative_to(info.parent))
    return ["--no-index", "--no-cache-dir", "--find-links", folder]


def make_venv(folder, *wanted):
    output_of(PYTHON, "-m", "venv", "--without-pip", folder)
    output_of(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", *wanted)
    return folder


@pytest.fixture(scope="module")
def sdist(builder, place):
    code = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
    output_of(builder / "bin/python", "-c", code, place, cwd=ROOT)
    return place / f"glovebox_sandbox-{VERSION}.tar.gz"


@pytest.fixture(scope="module")
def wheel(builder, sdist, place, offline):
    """One version of Python builds it, and another installs it."""
    output_of(builder / "bin/python", "-m", "pip", "wheel", *offline, "--wheel-dir", place, sdist)
    return place / f"glovebox_sandbox-{VERSION}-py3-none-linux_x86_64.whl"


@pytest.fixture(scope="module")
def from_wheel(place, wheel):
    return make_venv(place / "from-wheel", "--no-index", wheel)


@pytest.fixture(scope="module")
def from_git(place, offline):
    if not (ROOT / ".git").exists():
        pytest.skip("needs the repository")
    return make_venv(place / "from-git", *offline, f"git+file://{ROOT}")


@pytest.mark.heavy
def test_the_sdist_has_nothing_that_was_built(sdist):
    with tarfile.open(sdist) as archive:
        names = [name.partition("/")[2] for name in archive.getnames()]
    assert "sentry/main.c" in names
    assert [name for name in names if name.startswith(("build", ".git/"))] == []


@pytest.mark.heavy
def test_the_wheel_has_types_and_extras_and_requires_nothing(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assert "glovebox/py.typed" in archive.namelist()
        metadata = archive.read(f"glovebox_sandbox-{VERSION}.dist-info/METADATA").decode()
    extras = ["pandas", "ray", "smolagents"]
    assert re.findall(r"^Provides-Extra: (.*)", metadata, re.MULTILINE) == extras
    assert all("extra ==" in line for line in re.findall(r"^Requires-Dist: .*", metadata, re.MULTILINE))


@pytest.mark.heavy
def test_the_installed_programs_bring_their_own_cjson(from_wheel):
    programs = [from_wheel / "bin/glovebox", *from_wheel.glob("lib*/**/glovebox-keeper")]
    for program in [*programs, *from_wheel.glob("lib/**/libglovebox.so.0")]:
        assert f"libcjson.so.1 => {from_wheel}/" in output_of("ldd", program)


@pytest.mark.heavy
@both_users
@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_pip_installs_a_working_sdk_and_command(glovebox, request, source):
    venv = request.getfixturevalue(source)
    check_installation(glovebox, venv / "bin/glovebox", venv / "bin/python")
