"""A process's memory and clocks after a restore, and what that memory costs."""

import subprocess
from pathlib import Path

import pytest
from harness import both_platforms
from lasting import Sandbox

GUEST = Path(__file__).parent / "guests/restored_memory.c"

# Runs each line that is written to "ask", in one Python.
OBEY = """mkfifo ask; python -c '
import os
while True:
    exec(open("ask").read())
' >log 2>&1 &"""


def start_guest(glovebox):
    program = glovebox.compile(GUEST)
    box = Sandbox.create(glovebox, "box", "--mount", f"{program}:/guest")
    box.sh("{ /guest; echo $?; } >result 2>&1 & while [ ! -e ready ]; do sleep 0.01; done")
    return box


def verdict(box, **keywords):
    return box.sh("touch go; while ! grep -q '^[0-9]' result; do sleep 0.01; done; cat result", **keywords)


@both_platforms
@pytest.mark.parametrize("pauses", [1, 2])
def test_every_kind_of_mapping_behaves_as_before(glovebox, pauses):
    box = start_guest(glovebox)
    for _ in range(pauses):
        box.sh("true")
        box.do("pause")
    assert verdict(box) == "whole\n0"


@pytest.mark.parametrize("user", ["root"])
@pytest.mark.parametrize("seconds", [100_000, -30])
def test_the_clocks_go_on_when_the_hosts_have_jumped(glovebox, seconds):
    jumped = ["unshare", "--time", "--fork", f"--monotonic={seconds}", f"--boottime={seconds}"]
    if subprocess.run([*jumped, "true"], check=False, capture_output=True).returncode:
        pytest.skip("this host has no time namespaces")
    box = start_guest(glovebox)
    box.do("pause")
    assert verdict(box, launcher=jumped) == "whole\n0"


def obey(box, line):
    """Whether the Python is still there afterwards."""
    script = f"""rm -f done; echo '{line}; open("done", "w")' >ask
                 while [ ! -e done ] && pgrep -x python >/dev/null; do sleep 0.01; done; ls done"""
    return box.shell(script).status == 0


def test_restored_memory_counts_once_whether_or_not_it_is_written(glovebox):
    box = Sandbox.create(glovebox, "box", "--memory", "128M")
    box.sh(OBEY)
    assert obey(box, 'kept = bytearray(b"x") * 80_000_000')
    box.do("pause")
    assert obey(box, "kept[::4096] = bytes(len(range(0, len(kept), 4096)))")
    box.do("pause")
    assert not obey(box, 'more = bytearray(b"x") * 80_000_000')


def test_pages_that_processes_share_are_stored_once(glovebox):
    box = Sandbox.create(glovebox, "box", "--memory", "128M")
    box.sh(OBEY)
    forks = '[os.fork() or __import__("time").sleep(100) for _ in range(4)]'
    assert obey(box, f"kept = os.urandom(60_000_000); {forks}")
    box.do("pause")
    assert 60e6 < (box.folder / "state").stat().st_size < 100e6
    assert obey(box, "hash(kept)")
    assert box.sh("pgrep -cx python") == "5"
