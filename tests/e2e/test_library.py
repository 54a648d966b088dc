"""The installed tree, moved away from where it was installed, and C programs that are built against it."""

import json
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, PYTHON, ROOT

SCENARIOS = Path(__file__).with_name("clients") / "scenarios.c"
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(example C)
find_package(glovebox 0.1 REQUIRED)
add_executable(example example.c)
target_link_libraries(example glovebox::glovebox)
"""


def output_of(*command, **keywords):
    done = subprocess.run(command, text=True, capture_output=True, check=False, timeout=100, **keywords)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix():
    with tempfile.TemporaryDirectory(prefix="glovebox-install-", dir="/tmp") as folder:
        output_of("cmake", "--install", BUILD, "--prefix", f"{folder}/first")
        yield Path(folder, "first").rename(Path(folder, "moved"))


@pytest.fixture(scope="module")
def library(prefix):
    (path,) = prefix.glob("**/libglovebox.so.0")
    return path


@pytest.fixture(scope="module")
def scenarios(prefix, library):
    environment = {"PATH": "/usr/bin:/bin", "PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
    flags = output_of("pkg-config", "--cflags", "--libs", "glovebox", env=environment).split()
    program = prefix.parent / "scenarios"
    output_of(
        "cc", "-Wall", "-Werror", "-pthread", "-o", program, SCENARIOS, *flags, f"-Wl,-rpath,{library.parent}"
    )
    return program


def play(glovebox, *command):
    assert glovebox.start_on_host(command, lasting=True).finish().ok() == "passed\n"


@pytest.mark.parametrize("name", ["endings", "threads", "polling", "misuse", "settings"])
def test_a_program_drives_sandboxes_of_its_own(glovebox, scenarios, name):
    play(glovebox, scenarios, name)


@pytest.mark.parametrize("name", ["endings", "threads", "polling", "kept", "pty"])
def test_a_program_drives_commands_in_a_lasting_sandbox(glovebox, scenarios, name):
    glovebox.cli("create", "box").ok()
    play(glovebox, scenarios, name, "box")


def test_a_killed_caller_leaves_nothing(glovebox, scenarios):
    running = glovebox.start_on_host([scenarios, "wait"])
    assert running.process.stdout.readline() == b"ready\n"
    assert len(running.pids()) >= 7
    running.process.kill()
    assert running.finish().status == -signal.SIGKILL
    assert json.loads(glovebox.cli("ls", "--json").ok()) == []


def test_the_guides_example_builds_with_find_package_and_runs(glovebox, prefix):
    guide = (ROOT / "docs/library.md").read_text()
    glovebox.write("example.c", re.search(r"```c\n(.*?)```", guide, re.DOTALL)[1])
    glovebox.write("CMakeLists.txt", PROJECT)
    output_of("cmake", "-S.", "-Bbuild", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=glovebox.folder)
    output_of("ninja", "-Cbuild", cwd=glovebox.folder)
    assert glovebox.start_on_host([glovebox.folder / "build/example"]).finish().ok() == "42\n"


def test_the_library_exports_the_headers_functions_and_no_more(prefix, library):
    declared = set(re.findall(r"\b(glovebox_\w+)\(", (prefix / "include/glovebox.h").read_text()))
    assert set(output_of("nm", "-D", "--defined-only", "--format=just-symbols", library).split()) == declared
    dynamic = output_of("readelf", "--dynamic", library)
    assert "soname: [libglovebox.so.0]" in dynamic
    assert "curl" not in dynamic


def test_ctypes_can_run_a_command_in_a_program_that_ignores_sigchld(glovebox, library):
    code = f"""
        from ctypes import CDLL, byref, c_char_p, c_void_p
        import signal
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        library, command = CDLL({str(library)!r}), c_void_p()
        assert not library.glovebox_command_start(None, 3, (c_char_p * 2)(b"exit(3)"), byref(command), None)
        while library.glovebox_command_next(command, -1, None, None) < 5:
            pass
        print(library.glovebox_command_exit_status(command))
        """
    assert glovebox.native(code).ok() == "3\n"


def test_the_installed_command_finds_its_helpers_even_through_a_link(glovebox, prefix):
    glovebox.program = glovebox.folder / "link"
    glovebox.program.symlink_to(prefix / "bin/glovebox")
    assert glovebox.cli("run", "--python", PYTHON, "-c", "print(1)").ok() == "1\n"
    glovebox.cli("create", "box").ok()
    assert glovebox.cli("exec", "--sandbox", "box", "echo", "2").ok() == "2\n"


def test_the_man_page_has_every_command_and_option(glovebox, prefix):
    page = output_of(
        "groff", "-man", "-Tascii", "-P-cbou", "-ww", "-rLL=200n", prefix / "share/man/man1/glovebox.1"
    )
    names = re.findall(r"^  (\S+)", glovebox.cli("--help").ok(), re.MULTILINE)
    assert {"fork", "--memory", "--idle"} <= set(names)
    assert [name for name in names if not re.search(rf"^ +(glovebox )?{name}\b", page, re.MULTILINE)] == []


# Each sources its script, and prints what it offers for the line in $LINE.
COMPLETERS = {
    "bash-completion/completions/glovebox": [
        *["bash", "--norc", "-c"],
        'source "$SCRIPT"; read -ra COMP_WORDS <<<"$LINE"; [[ $LINE == *" " ]] && COMP_WORDS+=("");'
        'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _glovebox; printf "%s\\n" "${COMPREPLY[@]}"',
    ],
    "zsh/site-functions/_glovebox": [
        *["zsh", "-fc"],
        'compdef() { :; }; compadd() { shift; print -l -- ${(M)@:#$words[-1]*}; }; source "$SCRIPT";'
        'words=("${(@s: :)LINE}"); CURRENT=$#words; _glovebox',
    ],
    "fish/vendor_completions.d/glovebox.fish": [
        "fish",
        "-Nc",
        'source "$SCRIPT"; complete -C "$LINE" | cut -f1',
    ],
}


@pytest.mark.parametrize("script", COMPLETERS, ids=["bash", "zsh", "fish"])
def test_a_shell_completes_commands_options_and_names(glovebox, prefix, script):
    def offers(line):
        environment = {
            "SCRIPT": str(prefix / "share" / script),
            "LINE": line,
            "PATH": f"{prefix}/bin:/usr/bin:/bin",
        }
        return glovebox.start_on_host(COMPLETERS[script], env=environment).finish().ok().split()

    glovebox.cli("create", "box").ok()
    assert offers("glovebox chec") == ["checkpoint", "checkpoints"]
    assert offers("glovebox run --mem") == ["--memory"]
    assert offers("glovebox create new --lif") == ["--lifetime"]
    assert offers("glovebox run --lif") == []
    assert offers("glovebox pause ") == offers("glovebox exec --sandbox b") == ["box"]
