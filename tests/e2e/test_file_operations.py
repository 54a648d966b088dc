"""libglovebox's operations on the files of a lasting sandbox."""

import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from file_library import (
    FOLLOW,
    LIST,
    MAKE_FOLDER,
    READ,
    RECURSIVE,
    REMOVE,
    RENAME,
    SET_MODE,
    STARTED,
    STAT,
    WATCH,
    WRITE,
    Files,
)
from harness import BUILD
from lasting import Sandbox

LARGE = os.urandom(1 << 16) * 64 + b"end"


@pytest.fixture
def box(glovebox, request):
    return Sandbox.create(glovebox, "box", *getattr(request, "param", []))


@pytest.fixture
def files(glovebox, box, monkeypatch):
    monkeypatch.setenv("GLOVEBOX_HOME", str(glovebox.home))
    return Files(BUILD / "libglovebox.so", box.name)


def failure(function, *arguments, **keywords):
    with pytest.raises(OSError) as caught:
        function(*arguments, **keywords)
    return errno.errorcode[caught.value.errno]


def test_contents_and_names_are_bytes(files, box):
    contents = {b"a b\n": b"", "日本/語".encode(): b"\0" * 65536, b"\xff\xfe/x/y": LARGE}
    for name, data in contents.items():
        files.write(name, data)
        assert files.read(b"/home/user/" + name) == data
    assert files.names(depth=9) == sorted([*contents, "日本".encode(), b"\xff\xfe", b"\xff\xfe/x"])
    assert box.sh("stat -c '%U %a %s' */x/y") == f"user 644 {len(LARGE)}"


def test_stat_and_list_describe_files_and_links(files, box):
    box.sh("mkdir -p a/b/c a/shut; chmod 0 a/shut; echo hi >a/f; touch -d @5.25 a/f; ln -s a/f link")
    [link], [file] = files.call(STAT, "link"), files.call(STAT, "link", flags=FOLLOW)
    assert (link.path, link.target, stat.S_ISLNK(link.mode)) == (b"/home/user/link", b"a/f", True)
    assert (file.path, file.size, file.mode, file.uid) == (b"/home/user/a/f", 3, 0o100644, 1000)
    assert (file.seconds, file.nanoseconds) == (5, 250_000_000)
    assert files.names() == [b"a", b"link"]
    listed = {entry.path: entry.error for entry in files.call(LIST, "a", depth=2)}
    assert listed == {b"b": 0, b"b/c": 0, b"f": 0, b"shut": errno.EACCES}
    box.sh("mkdir many; cd many; touch $(seq 5000)")
    assert files.names("many") == sorted(b"%d" % number for number in range(1, 5001))
    assert failure(files.names, "many", max_bytes=1000) == "EFBIG"


def test_folders_are_made_renamed_and_removed(files, box):
    files.call(MAKE_FOLDER, "a/b", flags=SET_MODE, mode=0o700)
    assert files.call(STAT, "a/b")[0].mode == 0o40700
    assert failure(files.call, MAKE_FOLDER, "a/b") == "EEXIST"
    files.call(RENAME, "a", new_path=b"x/y")
    assert failure(files.call, RENAME, "a", new_path=b"never/made") == "ENOENT"
    assert files.names(depth=5) == [b"x", b"x/y", b"x/y/b"]
    box.sh("echo kept >/tmp/kept; ln -s /tmp x/link")
    assert failure(files.call, REMOVE, "x") == "ENOTEMPTY"
    files.call(REMOVE, "x", flags=RECURSIVE)
    assert (files.names(), files.read("/tmp/kept")) == ([], b"kept\n")


def test_what_the_guests_user_cannot_do_fails_and_nothing_hangs(files, box):
    box.sh("mkfifo fifo; echo x >locked; chmod 0 locked; ln -s loop loop")
    for path, reading, writing in [
        ("fifo", "EINVAL", "EINVAL"),
        ("/dev/zero", "EINVAL", "EINVAL"),
        ("/dev/ptmx", "EINVAL", "EINVAL"),
        ("/tmp", "EISDIR", "EISDIR"),
        ("locked", "EACCES", "EACCES"),
        ("locked/x", "ENOTDIR", "ENOTDIR"),
        ("loop", "ELOOP", "ELOOP"),
        ("/etc/missing", "ENOENT", "EACCES"),
        ("", "ENOENT", "ENOENT"),
        ("x" * 5000, "ENAMETOOLONG", "ENAMETOOLONG"),
    ]:
        assert (failure(files.read, path), failure(files.write, path, LARGE)) == (reading, writing), path
    assert failure(files.call, REMOVE, "/etc", flags=RECURSIVE) == "EACCES"
    assert failure(files.call, REMOVE, "..", flags=RECURSIVE) == "EINVAL"


def test_all_of_proc_can_be_tried(files, box):
    with box.background("exec sleep 100"):
        entries = files.call(LIST, "/proc", depth=9)
        for entry in entries:
            try:
                files.read(b"/proc/" + entry.path)
            except OSError as error:
                assert errno.errorcode[error.errno] in (
                    "EISDIR",
                    "EINVAL",
                    "EPERM",
                    "EACCES",
                    "ENOENT",
                    "ESRCH",
                )
    assert any(entry.path.endswith(b"/status") for entry in entries)
    assert files.read("/proc/meminfo").startswith(b"MemTotal:")
    assert failure(files.read, "/proc/thread-self/status") == "ENOENT"


def test_a_write_shows_only_once_it_is_whole(files, box):
    box.sh("echo old >file; chmod 750 file; ln -s file link")
    with files.start(WRITE, "file") as abandoned:
        abandoned.write(LARGE)
        assert box.sh("cat file; ls -A") == "old\nfile\nlink"
    with files.start(WRITE, "link") as transfer:
        assert files.read("file") == b"old\n"
        transfer.write(LARGE)
        transfer.commit()
    assert (files.read("file"), files.call(STAT, "file")[0].mode) == (LARGE, 0o100750)


@pytest.mark.parametrize("box", [["--memory=32M"]], indirect=True)
def test_a_full_sandbox_says_so_and_can_be_cleared(files, box):
    files.write("file", b"old")
    with pytest.raises(OSError, match="cannot write file: the sandbox is full at its 32M memory limit"):
        files.write("file", LARGE * 10)
    box.sh("mkdir junk; cat /dev/zero >junk/large 2>/dev/null || true")
    assert failure(files.write, "other", LARGE) == "ENOSPC"
    assert (files.read("file"), files.names()) == (b"old", [b"file", b"junk"])
    files.call(REMOVE, "junk", flags=RECURSIVE)
    files.write("other", LARGE)


@pytest.mark.parametrize("box", [["--pids=1"]], indirect=True)
def test_no_task_is_needed(files, box):
    with box.background("while :; do :; done"):
        files.write("file", LARGE)
        assert files.read("file") == LARGE


def test_a_file_that_shrinks_is_an_error_and_one_that_is_removed_is_not(files, box):
    files.write("a", LARGE)
    files.write("b", LARGE)
    with files.start(READ, "a") as shrunk, files.start(READ, "b") as removed:
        assert shrunk.next()[1].size == removed.next()[1].size == len(LARGE)
        box.sh(": >a; rm b")
        assert failure(shrunk.rest) == "ESTALE"
        assert removed.rest() == LARGE


def test_a_checkpoint_leaves_transfers_going_and_a_pause_ends_them(glovebox, files, box):
    files.write("file", LARGE)
    with files.start(READ, "file") as reading, files.start(WRITE, "new") as writing:
        writing.write(LARGE)
        glovebox.cli("checkpoint", box.name, "midway").ok()
        writing.commit()
        assert reading.rest() == files.read("new") == LARGE
    with files.start(READ, "file") as reading, files.start(WRITE, "file") as writing:
        writing.write(LARGE[::-1])
        glovebox.cli("pause", box.name).ok()
        for finish in reading.rest, writing.commit:
            with pytest.raises(OSError, match="paused"):
                finish()
    assert files.read("file") == LARGE
    glovebox.cli("restore", box.name, "midway").ok()
    assert files.names() == [b"file"]


def test_a_watch_reports_changes_until_its_folder_goes(files, box):
    files.call(MAKE_FOLDER, "top")
    with files.start(WATCH, "top", flags=RECURSIVE) as deep, files.start(WATCH, "top") as shallow:
        assert deep.next()[0] == shallow.next()[0] == STARTED
        box.sh("cd top; mkdir -p a/b; echo x >a/b/f; mv a c; chmod 600 c/b/f; mv c ..; rm ../c/b/f")
        files.write("top/end", b"x")
        moves = ["moved away a", "moved here c"]
        last = ["moved away c", "created end", "written end"]
        inner = ["created a/b", "created a/b/f", "written a/b/f"]
        assert deep.changes_until(last[-1]) == ["created a", *inner, *moves, "attributes c/b/f", *last]
        assert shallow.changes_until(last[-1]) == ["created a", *moves, *last]
        files.call(REMOVE, "top", flags=RECURSIVE)
        assert deep.changes_until("removed end") == ["removed end"]
        assert failure(deep.next) == "ENOENT"


def test_a_watch_that_falls_behind_says_so_and_goes_on(files, box):
    with files.start(WATCH, ".") as watch:
        watch.next()
        box.sh("seq -f %0200.0f 8000 | xargs touch")
        assert len(watch.changes_until("lost")) > 1000
        files.write("later", b"")
        assert watch.changes_until("created later") == ["created later"]


def test_a_deadline_wakes_an_event_loop(files):
    with files.start(WATCH, ".", timeout=0.05) as watch:
        assert failure(watch.rest) == "ETIMEDOUT"


def test_threads_never_see_half_a_file(files):
    versions = [bytes([number]) * 200_000 for number in range(8)]

    def churn(version):
        for _ in range(20):
            files.write("shared/file", version)
            assert files.read("shared/file") in versions

    with ThreadPoolExecutor(len(versions)) as pool:
        list(pool.map(churn, versions))
