"""The programs of tests/syscalls pass in a sandbox that is saved and restored while they run."""

import shutil

import pytest
from harness import BUILD, PYTHON, ROOT, both_platforms

PROGRAMS = sorted(source.stem for source in ROOT.glob("tests/syscalls/*.c"))
DIRECTED = [name for name in PROGRAMS if name.startswith("saved_")]
REPRESENTATIVE = ["exec", "futex", "job_control", "signal_frames"]

# Restored pages are not resident until they are next touched, and those that were only reserved are holes.
COUNTING_PAGES = (
    "memory_figures_grow_with_use mincore_shows_touched_and_locked_pages fallocate_reserves_and_punches"
)

# One shell on the host makes all of a test's hundreds of calls, under one cap.
PRELUDE = """
inside() { "$GLOVEBOX" exec --sandbox box -- /bin/sh -c "$1"; }
inside "mkfifo /tmp/ready /tmp/go; { $BACKGROUND; } >/tmp/log 2>&1 &"
"""

AT_EACH_INTERLUDE = """
word=$(inside 'cat /tmp/ready')
while [ "$word" = interlude ]; do
    "$GLOVEBOX" pause box
    sed -i "$EDIT" "$GLOVEBOX_HOME/sandboxes/box/settings.json"
    word=$("$GLOVEBOX" exec --sandbox box --report report -- /bin/sh -c ': >/tmp/go; cat /tmp/ready')
    grep -Eo '"(trap|ptrace)"' report
done
echo "$word"
"""

OTHER_PLATFORM = "s/ptrace/trap/; t; s/trap/ptrace/"

OVER_AND_OVER = """
round=0 status=
while [ -z "$status" ]; do
    round=$((round + 1))
    "$GLOVEBOX" checkpoint box "round-$round"
    rm "$GLOVEBOX_HOME/sandboxes/box/checkpoints/round-$round"
    "$GLOVEBOX" pause box
    status=$(inside "[ $round != $ROUNDS ] || : >/tmp/enough; [ ! -e /tmp/status ] || cat /tmp/status")
done
echo "$status"
"""


def drive(glovebox, programs, background, script, **variables):
    """Starts `background` in a sandbox that has the programs in /tests, then runs `script` on the host.

    The script's last line of output is the programs' status. Gives the lines before that."""
    for name in programs:
        shutil.copy(BUILD / "tests" / "syscalls" / name, glovebox.guests)
    options = ["--platform", glovebox.platform, "--python", PYTHON, "--timeout", "300"]
    glovebox.cli("create", "box", *options, "--mount", f"{glovebox.guests}:/tests").ok()
    variables |= {"GLOVEBOX": str(glovebox.program), "BACKGROUND": background}
    command = ["sh", "-ec", PRELUDE + script]
    done = glovebox.start_on_host(command, env=variables, lasting=True, time_cap=300).finish()
    *lines, status = done.ok().splitlines()
    assert not done.stderr
    assert status == "0", glovebox.cli("exec", "--sandbox", "box", "--", "cat", "/tmp/log").stdout
    return lines


@pytest.mark.parametrize(
    ("platform", "switching"),
    [("trap", False), ("trap", True), pytest.param("ptrace", True, marks=pytest.mark.heavy)],
)
def test_blocked_calls_and_processes_go_on_after_a_restore(glovebox, switching):
    commands = " && ".join(f"INTERLUDES=1 /tests/{name}" for name in DIRECTED)
    background, edit = f"{commands}; echo $? >/tmp/ready", OTHER_PLATFORM if switching else ""
    platforms = drive(glovebox, DIRECTED, background, AT_EACH_INTERLUDE, EDIT=edit)
    assert len(platforms) > 30
    assert len(set(platforms)) == (2 if switching else 1)


def torture(glovebox, programs, least_rounds):
    """Repeats the programs until they have been through enough checkpoints and pauses."""
    commands = " && ".join(f"CK_EXCLUDE_TAGS='{COUNTING_PAGES}' /tests/{name}" for name in programs)
    loop = f"while {commands}; status=$?; [ $status = 0 -a ! -e /tmp/enough ]; do :; done"
    drive(glovebox, programs, f"{loop}; echo $status >/tmp/status", OVER_AND_OVER, ROUNDS=str(least_rounds))


@both_platforms
def test_syscall_tests_pass_among_checkpoints_and_pauses(glovebox):
    torture(glovebox, REPRESENTATIVE, least_rounds=10)


@pytest.mark.heavy
@both_platforms
@pytest.mark.parametrize("name", PROGRAMS)
def test_every_syscall_test_passes_among_checkpoints_and_pauses(glovebox, name):
    torture(glovebox, [name], least_rounds=25)
