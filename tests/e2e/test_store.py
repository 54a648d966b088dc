"""Nothing in the store is lost to a kill, a full disk, damage, a changed host or a race."""

import os
import shutil
import signal
import stat
import subprocess
import tarfile

import pytest
from harness import NOBODY, PYTHON, ROOT
from lasting import Sandbox, gone, listing, refused

LOST = "later changes were lost"

each_save = pytest.mark.parametrize(
    "verb", [["checkpoint", "good"], ["pause"], ["fork", "copy"]], ids=lambda verb: verb[0]
)


def flip(path, offset):
    """Replaces the file, which may have other names."""
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.unlink()
    path.write_bytes(data)


@pytest.mark.parametrize("victim", ["keeper", "sentry"])
def test_after_a_kill_it_wakes_from_the_last_good_state_and_says_so_once(glovebox, victim):
    box = Sandbox.create(glovebox)
    box.sh("echo saved > file")
    box.do("checkpoint", "good")
    box.sh("echo unsaved > file")
    box.end(victim)
    assert box.info["state"] == "interrupted"
    done = box.shell("cat file")
    assert done.ok() == "saved\n" and LOST in done.stderr
    assert box.sh("cat file") == "saved"


@each_save
def test_a_save_that_comes_too_late_says_so(glovebox, verb):
    box = Sandbox.create(glovebox)
    box.end()
    refused(box.attempt(*verb), LOST)
    box.do(*verb)
    assert LOST in box.shell("true").stderr


def test_a_sandbox_that_was_never_saved_wakes_empty(glovebox):
    box = Sandbox.create(glovebox)
    box.sh("echo unsaved > file")
    box.end()
    done = box.shell("ls")
    assert done.ok() == "" and "before it was ever saved" in done.stderr


def test_a_kill_at_any_moment_of_a_checkpoint_leaves_a_whole_one(glovebox):
    box = Sandbox.create(glovebox)
    box.sh("head -c 12M /dev/urandom > big; echo 0 > round; md5sum big round > sums")
    box.do("checkpoint", "latest")
    saved = 0
    for number, written in enumerate([0, 1, 4 << 20, 8 << 20, 12 << 20], 1):
        box.sh(f"echo {number} > round; md5sum big round > sums")
        awake = box.info
        saving = box.start("checkpoint", "latest")
        while saving.process.poll() is None and draft_size(box) < written:
            pass
        os.kill(awake["keeper_pid"], signal.SIGKILL)
        succeeded = saving.finish().status == 0
        assert gone(awake)
        assert box.do("verify") == "state: sound\ncheckpoint latest: sound\n"
        done = box.shell("md5sum --quiet -c sums && cat round")
        assert int(done.ok()) in (saved, number)
        assert int(done.stdout) == number or (LOST in done.stderr and not succeeded), done.stderr
        saved = int(done.stdout)
        assert not box.drafts


def draft_size(box):
    try:
        return max((draft.stat().st_size for draft in box.drafts), default=-1)
    except FileNotFoundError:
        return -1


def test_stale_drafts_are_swept(glovebox):
    box = Sandbox.create(glovebox)
    box.do("pause")
    (box.folder / ".draft-1").write_text("half")
    (box.folder.parent / ".draft-2" / "checkpoints").mkdir(parents=True)
    box.sh("true")
    assert list(listing(glovebox)) == ["box"]
    assert not box.drafts and list(box.folder.parent.iterdir()) == [box.folder]


@each_save
def test_after_a_failed_save_the_sandbox_goes_on(glovebox, verb):
    box = Sandbox.create(glovebox)
    box.start_counter()
    box.do("checkpoint", "good")
    state = (box.folder / "state").read_bytes()
    subprocess.run(
        ["prlimit", f"--pid={box.info['keeper_pid']}", f"--fsize={len(state) + 99999}"], check=True
    )
    box.sh("head -c 4M /dev/urandom > big")
    refused(box.attempt(*verb), "cannot save sandbox box", "File too large")
    assert (box.folder / "state").read_bytes() == (box.folder / "checkpoints/good").read_bytes() == state
    assert not box.drafts and list(listing(glovebox)) == ["box"]
    assert (box.count(), box.sh("wc -c < big; rm big")) == (1, str(4 << 20))
    box.do(*verb)
    assert box.count() == 2


def test_a_full_disk_loses_nothing(glovebox):
    enter = ["unshare", "--mount", *["--map-current-user", "--keep-caps"] * (os.geteuid() != 0)]
    if subprocess.run([*enter, "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs a mount namespace")
    script = f"""
        mkdir $GLOVEBOX_HOME; mount -t tmpfs -o size=2M,mode=700 none $GLOVEBOX_HOME
        PATH={glovebox.program.parent}:$PATH
        inside() {{ glovebox exec --sandbox box -- sh -c "$1"; }}
        glovebox create box; inside 'echo old > file'; glovebox checkpoint box good
        inside 'echo new > file; head -c 4M /dev/urandom > big'
        glovebox pause box; echo $?; inside 'cat file'
        glovebox restore box good; inside 'cat file'; glovebox rm box
    """
    done = glovebox.start_on_host([*enter, "sh", "-c", script]).finish()
    assert done.ok().split() == ["125", "new", "old"]
    assert "No space left on device" in done.stderr


@pytest.mark.parametrize("damage", ["truncated", "empty", "header", "records", "trailer"])
def test_a_damaged_state_is_refused_and_left_as_it_is(glovebox, damage):
    box = Sandbox.create(glovebox)
    box.sh("echo good > file")
    box.do("checkpoint", "good")
    box.do("pause")
    state = box.folder / "state"
    if damage in ("truncated", "empty"):
        os.truncate(state, 0 if damage == "empty" else state.stat().st_size - 100)
    else:
        flip(state, {"header": 0, "records": -140, "trailer": -1}[damage])
    damaged = state.read_bytes()
    refused(box.shell("true"), "cannot wake sandbox box", "glovebox verify box")
    findings = refused(box.attempt("verify"), "1 damaged file").stdout.splitlines()
    assert findings[0].startswith("state: ") and findings[0] != "state: sound"
    assert findings[1:] == ["checkpoint good: sound"]
    assert state.read_bytes() == damaged
    box.do("restore", "good")
    assert box.sh("cat file") == "good"


def test_a_damaged_state_does_not_replace_a_checkpoint(glovebox):
    box = Sandbox.create(glovebox)
    box.sh("echo saved > file")
    box.do("pause")
    box.do("checkpoint", "good")
    flip(box.folder / "state", -1)
    refused(box.attempt("checkpoint", "good"), "cannot keep a checkpoint", "damaged")
    box.do("restore", "good")
    assert box.sh("cat file") == "saved"


def test_verify_names_a_damaged_page_and_restore_refuses_it(glovebox):
    box = Sandbox.create(glovebox)
    box.sh("head -c 1M /dev/urandom > big")
    box.do("checkpoint", "spoilt")
    box.sh("echo later > file")
    flip(box.folder / "checkpoints/spoilt", (512 << 10) + 77)
    findings = refused(box.attempt("verify")).stdout.splitlines()
    assert findings[0] == "state: sound"
    assert findings[1].startswith("checkpoint spoilt: ") and str(512 << 10) in findings[1]
    refused(box.attempt("restore", "spoilt"), "damaged")
    assert box.sh("cat file") == "later"


@pytest.mark.parametrize(("text", "cause"), [('{"vers', "damaged"), ('{"version": 99}', "later version")])
def test_unreadable_settings_spoil_only_their_own_sandbox(glovebox, text, cause):
    box = Sandbox.create(glovebox)
    box.fork("other")
    box.do("pause")
    (box.folder / "settings.json").write_text(text)
    refused(box.shell("true"), "settings.json", cause)
    assert [info["state"] for info in listing(glovebox).values()] == ["damaged", "asleep"]
    assert cause in refused(box.attempt("verify")).stdout
    box.do("rm")


@pytest.mark.parametrize("change", ["replaced", "gone"])
def test_the_files_come_back_when_the_processes_cannot(glovebox, change):
    tools = glovebox.make_folder("tools")
    shutil.copy("/bin/sleep", tools)
    box = Sandbox.create(glovebox, "box", "--mount", "tools:/tools")
    box.sh("echo kept > file; /tools/sleep 1000 & until grep -q sleep /proc/$!/comm; do :; done")
    box.do("pause")
    old = (box.folder / "state").read_bytes()
    shutil.rmtree(tools)
    if change == "replaced":
        shutil.copy("/bin/cat", glovebox.make_folder("tools") / "sleep")
    done = box.shell("cat file; cat /proc/[0-9]*/comm")
    assert done.ok().split()[0] == "kept" and "sleep" not in done.stdout
    assert "files back but not its processes" in done.stderr
    assert ("without --mount" in done.stderr) == (change == "gone")
    box.do("pause")
    (label,) = box.labels
    assert label in done.stderr and (box.folder / "checkpoints" / label).read_bytes() == old


def test_the_files_come_back_when_the_interpreter_has_gone(glovebox):
    venv = glovebox.folder / "venv"
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", venv], check=True)
    box = Sandbox.create(glovebox, python=venv / "bin/python")
    packages = box.sh("python -c 'import site; print(site.getsitepackages()[0])'")
    box.sh(f"echo kept > file; echo installed > {packages}/module.py")
    box.do("pause")
    shutil.rmtree(venv)
    done = box.shell(f"cat file {packages}/module.py; python -Sc 'print(1)'")
    assert done.ok().split() == ["kept", "installed", "1"] and "has gone" in done.stderr


def race(*started):
    return [running.finish() for running in started]


def test_one_of_several_creates_wins(glovebox):
    results = race(*(glovebox.start("create", "box", "--env", f"N={number}") for number in range(5)))
    (winner,) = [number for number, done in enumerate(results) if done.status == 0]
    assert sum("already a sandbox named box" in done.stderr for done in results) == 4
    box = Sandbox(glovebox)
    assert box.sh("echo $N") == str(winner)
    assert list(box.folder.parent.iterdir()) == [box.folder]


def test_wakes_that_race_each_other_and_sleep_lose_no_write(glovebox):
    box = Sandbox.create(glovebox, "box", "--idle", "10ms")
    for _ in range(4):
        for done in race(*(box.start_shell("echo line >> log") for _ in range(3))):
            assert (done.status, done.stderr) == (0, ""), done.stderr
    assert box.sh("wc -l < log") == "12"


def test_a_command_that_races_a_pause_succeeds_or_says_why_not(glovebox):
    box = Sandbox.create(glovebox)
    for number in range(4):
        command, pause = race(box.start_shell(f"echo written > {number}"), box.start("pause"))
        pause.ok()
        assert "was paused" in command.stderr if command.status else box.sh(f"cat {number}") == "written"


def test_a_wake_that_races_a_removal_leaves_nothing(glovebox):
    for _ in range(4):
        box = Sandbox.create(glovebox)
        box.do("pause")
        before, removal, after = race(box.start_shell("true"), box.start("rm"), box.start_shell("true"))
        removal.ok()
        assert {before.status, after.status} <= {0, 125}
        assert not list(box.folder.parent.iterdir())


def test_a_pause_that_races_a_restore_does_not_undo_it(glovebox):
    box = Sandbox.create(glovebox)
    box.sh("echo old > file")
    box.do("checkpoint", "old")
    for _ in range(4):
        box.sh("echo new > file")
        for done in race(box.start("pause"), box.start("restore", "old"), box.start("pause")):
            done.ok()
        assert box.sh("cat file") == "old"


def test_bad_names_and_labels_are_refused(glovebox):
    box = Sandbox.create(glovebox, "a" * 64)
    for name in "..", "../box", "a/b", ".hidden", "a b", "a:b", "é", "a" * 65:
        refused(glovebox.cli("create", name), "cannot name a sandbox")
        refused(glovebox.cli("rm", name), "cannot name a sandbox")
        refused(box.attempt("fork", name), "cannot name a sandbox")
        refused(box.attempt("checkpoint", name), "cannot name a checkpoint")
    refused(box.attempt("fork", box.name), "already a sandbox")
    assert list(box.folder.parent.iterdir()) == [box.folder]


@pytest.mark.parametrize("option", ["--mount=missing", "--allow=10.0.0.1", "--dns=name", "--python=missing"])
def test_a_create_that_fails_leaves_nothing(glovebox, option):
    refused(glovebox.cli("create", "box", option), option.partition("=")[2])
    assert not list(glovebox.home.glob("sandboxes/*"))


def test_a_home_may_be_deep_and_is_private(glovebox):
    glovebox.home = glovebox.scratch.joinpath(*["long name " * 20] * 4)
    box = Sandbox.create(glovebox, umask=0)
    box.do("checkpoint", "first")
    assert box.sh("echo reached") == "reached"
    assert not [path for path in [glovebox.home, *glovebox.home.rglob("*")] if path.stat().st_mode & 0o077]


def test_a_home_that_is_open_to_others_is_closed_or_refused(glovebox):
    home = glovebox.make_folder(glovebox.home)
    glovebox.cli("template", "rm", "plain").ok()
    home.chmod(0o777)
    glovebox.cli("ls").ok()
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    (home / "unrelated").touch()
    home.chmod(0o777)
    refused(glovebox.cli("ls"), "open to other users")
    assert stat.S_IMODE(home.stat().st_mode) == 0o777
    refused(glovebox.cli("ls", env={"GLOVEBOX_HOME": str(home / "unrelated")}), "Not a directory")
    if os.geteuid() == 0:
        os.chown(home, NOBODY, NOBODY)
        refused(glovebox.cli("ls"), "belongs to another user")


@pytest.mark.parametrize("sample", sorted(ROOT.glob("tests/samples/*.tar.xz")), ids=lambda path: path.name)
def test_a_sample_of_each_format_still_wakes(glovebox, sample):
    with tarfile.open(sample) as archive:
        archive.extractall(glovebox.home)
    box = Sandbox(glovebox, "sample")
    assert box.do("verify") == "state: sound\ncheckpoint first: sound\n"
    done = box.shell(
        "cat link folder/twin; stat -c '%a %h %Y' notes; wc -c < sparse; tail -c 4 sparse; cat /tmp/later"
    )
    assert done.ok().splitlines() == [
        "some notes",
        "some notes",
        "640 2 1000000000",
        "1048580",
        "end",
        "later",
    ]
    # Its process is bound to the kind of CPU that it ran on.
    if "not its processes" not in done.stderr:
        assert box.sh("echo > ask; cat answer") == "2"
    box.do("restore", "first")
    assert box.shell("cat notes; ls /tmp").ok() == "some notes\n"
