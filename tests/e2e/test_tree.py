"""The file tree as a guest sees it."""

import os
from pathlib import Path

import pytest
from harness import both_platforms, both_users

RANDOM_CALLS = Path(__file__).parent / "guests" / "random_file_calls.py"
SCALE = Path(__file__).parents[2] / "bench" / "scale.py"


@both_platforms
@pytest.mark.parametrize("user", ["ordinary"])
def test_random_calls_give_what_tmpfs_gives(glovebox):
    seeds = ["0", os.environ.get("GLOVEBOX_TEST_SEEDS", "8")]
    expected = glovebox.native(RANDOM_CALLS, args=seeds).ok().splitlines()
    got = glovebox.run(RANDOM_CALLS, args=seeds).ok().splitlines()
    for index, (ours, theirs) in enumerate(zip(got, expected, strict=True)):
        assert ours == theirs, "\n".join(expected[max(0, index - 30) : index])


def test_many_files_descriptors_and_mappings_work(glovebox):
    """The program checks its own results. Its timings are the benchmark's business."""
    output = glovebox.run(SCALE, "--timeout", "none", time_cap=300).ok()
    done = {line.split("\t")[0] for line in output.splitlines()}
    assert done >= {"unlink in one folder, 100,000", "close in an epoll set, 10,000", "munmap, 30,000"}


@both_users
def test_a_mount_is_read_only_and_its_links_stay_inside(glovebox):
    canary = glovebox.write("canary", "secret")
    glovebox.write("data/private", "text").chmod(0o600)
    (glovebox.folder / "data/absolute").symlink_to(canary)
    (glovebox.folder / "data/relative").symlink_to("../canary")
    os.mkfifo(glovebox.folder / "data/fifo")
    code = """
        import os
        print(sorted(os.listdir("/data")), open("/data/private").read())
        for name, mode in ("absolute", "r"), ("relative", "r"), ("private", "w"), ("new", "w"):
            try:
                open("/data/" + name, mode)
            except OSError as error:
                print(type(error).__name__)
    """
    assert glovebox.run(code, "--mount", "data:/data").ok().splitlines() == [
        "['absolute', 'private', 'relative'] text",
        *["FileNotFoundError"] * 2,
        *["PermissionError"] * 2,
    ]


def test_no_change_to_a_mount_succeeds(glovebox):
    """The errors are those for files of another owner, which Python raises as PermissionError."""
    glovebox.write("data/file", "text")
    code = """
        import errno, fcntl, os
        os.chdir("/data")
        fcntl.flock(os.open("file", os.O_RDONLY), fcntl.LOCK_EX)
        for call, *arguments in [
            (os.mkdir, "new"), (os.unlink, "file"), (os.rename, "file", "new"), (os.truncate, "file", 0),
            (os.symlink, "file", "new"), (os.setxattr, "file", "user.a", b""), (os.chmod, "file", 0o600),
        ]:
            try:
                call(*arguments)
            except PermissionError as error:
                print(errno.errorcode[error.errno])
    """
    assert glovebox.run(code, "--mount", "data:/data").ok().split() == [*["EACCES"] * 6, "EPERM"]


def test_the_made_up_etc_is_understood(glovebox):
    code = """
        import datetime, grp, os, pwd, socket, time, zoneinfo
        user = pwd.getpwuid(os.getuid())
        print(user.pw_name, user.pw_dir, grp.getgrgid(os.getgid()).gr_name)
        print(socket.gethostbyname("localhost"), time.tzname)
        zone = zoneinfo.ZoneInfo.from_file(open("/etc/localtime", "rb"))
        print(datetime.datetime(2030, 7, 1, tzinfo=zone).strftime("%z %Z"))
    """
    assert glovebox.run(code).ok() == "user /home/user user\n127.0.0.1 ('UTC', 'UTC')\n+0000 UTC\n"


def test_standard_streams_open_by_name(glovebox):
    code = """
        text = open("/dev/stdin").read()
        for name in "/dev/stdout", "/dev/stderr":
            with open(name, "w") as stream:
                stream.write(text)
    """
    done = glovebox.run(code, stdin="text")
    assert (done.ok(), done.stderr) == ("text", "text")


def test_fchmodat2_takes_flags(glovebox):
    """It is not among the syscall tests because Linux has had it only since 6.6."""
    code = """
        import ctypes, errno, os
        libc = ctypes.CDLL(None, use_errno=True)
        fd = os.open("file", os.O_CREAT)
        os.symlink("file", "link")
        for start, path, flags in (fd, b"", 0x1000), (-100, b"link", 0x100), (-100, b"file", 1):
            print(libc.syscall(452, start, path, 0o600, flags) and errno.errorcode[ctypes.get_errno()])
        print(oct(os.stat("file").st_mode))
    """
    assert glovebox.run(code).ok().split() == ["0", "ENOTSUP", "EINVAL", "0o100600"]
