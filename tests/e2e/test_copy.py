"""glovebox cp."""

import os
import resource
import signal
import stat
import subprocess

import pytest
from harness import both_users
from lasting import Sandbox, refused

ODD_NAMES = ["a b", "line\nbreak", "日本語", "-x", "a:b", os.fsdecode(b"\xff\xfe"), "n" * 255]


@pytest.fixture
def box(glovebox, request):
    return Sandbox.create(glovebox, "box", *getattr(request, "param", []))


def survey(top):
    return {
        str(path.relative_to(top)): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in top.rglob("*")
    }


@both_users
def test_a_folder_comes_back_as_it_went(glovebox, box):
    for size, name in zip([0, 1, 65535, 65536, 65537, 131072, 20 << 20], ODD_NAMES, strict=True):
        glovebox.write(f"tree/{name}/{name}", os.urandom(size))
    glovebox.make_folder("tree/empty").chmod(0o750)
    glovebox.write("tree/secret", "s").chmod(0o400)
    glovebox.write("tree/program", "#!/bin/sh\necho ran\n").chmod(0o755)
    glovebox.cli("cp", "tree", "box:").ok()
    assert box.sh("tree/program; stat -c %a tree/secret tree/empty") == "ran\n400\n750"
    glovebox.cli("cp", "box:/home/user/tree", "back", umask=0).ok()
    assert survey(glovebox.folder / "back") == survey(glovebox.folder / "tree")


def test_targets_mean_what_they_do_for_cp(glovebox, box):
    glovebox.write("d/f", "text")
    glovebox.write("12:30", "noon")
    for source, target in (
        ("d", "new"),
        ("d/", "new"),
        ("d/.", "new/d/d"),
        ("d/f", "x/"),
        ("12:30", "new/a:b"),
    ):
        glovebox.cli("cp", source, f"box:{target}").ok()
    assert box.sh("find . -type f | sort").split() == [
        "./new/a:b",
        "./new/d/d/f",
        "./new/d/f",
        "./new/f",
        "./x/f",
    ]
    out = glovebox.make_folder("out")
    for source, target in (
        ("x", "out"),
        ("x/.", "out"),
        ("x", "out/y"),
        ("new/a:b", "out"),
        ("x/f", "out/c:d"),
    ):
        glovebox.cli("cp", f"box:{source}", target).ok()
    assert sorted(survey(out)) == ["a:b", "c:d", "f", "x", "x/f", "y", "y/f"]


def test_streams_and_devices(glovebox, box):
    data = os.urandom(300_000)
    glovebox.cli("cp", "-", "box:data", stdin=data).ok()
    for target in "-", "/dev/fd/1":
        assert glovebox.cli("cp", "box:data", target).stdout_bytes == data
    refused(glovebox.cli("cp", "box:.", "-"), "cannot read .: Is a directory")


def test_mistakes_are_named(glovebox, box):
    glovebox.write("d/f", "text")
    box.sh("echo x >file; mkfifo fifo")
    for arguments, words in [
        (["missing", "box:"], "cannot read missing: No such file"),
        (["box:missing", "."], "cannot read missing: No such file"),
        (["box:file", "missing/file"], "cannot write missing/file: No such file"),
        (["box:file", "missing/"], "cannot write missing/: Not a directory"),
        (["box:fifo", "."], "cannot read fifo: it is not a regular file"),
        (["box:.", "d/f"], "a link or a file is in its way"),
        (["d", "box:file"], "cannot make file: Not a directory"),
        (["d/f", "box:/etc"], "cannot write /etc/f: Permission denied"),
        (["d", "absent:"], "absent"),
        (["d", "e"], "write one as NAME:PATH"),
        (["box:file", "a:b"], "put ./ before"),
        (["d"], "needs a source and a target"),
        (["--max-files=x", "box:file", "."], "needs a size"),
    ]:
        refused(glovebox.cli("cp", *arguments), words)
    assert sorted(survey(glovebox.folder)) == ["d", "d/f"]


@pytest.mark.parametrize("box", [["--memory=32M"]], indirect=True)
def test_holes_stay_holes_and_a_full_sandbox_says_so(glovebox, box):
    with glovebox.write("sparse", "start").open("r+b") as file:
        os.pwrite(file.fileno(), b"middle", 30_000_001)
        file.truncate(48 << 20)
    glovebox.cli("cp", "sparse", "box:").ok()
    refused(glovebox.cli("cp", "-", "box:sparse", stdin=b"x" * (48 << 20)), "the sandbox is full at its 32M")
    refused(glovebox.cli("cp", "box:sparse", "back"), "raise it with --max-files")
    glovebox.cli("cp", "--max-files", "48M", "box:sparse", "back").ok()
    back = glovebox.folder / "back"
    assert back.read_bytes() == (glovebox.folder / "sparse").read_bytes()
    assert back.stat().st_blocks * 512 < 4 << 20


def test_what_stays_behind_is_reported(glovebox, box):
    box.sh(
        "mkdir d; cd d; echo x >kept; chmod 6755 kept; ln -s /etc link; mkfifo \"$(printf 'fi\\033fo')\";"
        "echo x >locked; chmod 0 locked; truncate -s 2M large"
    )
    done = glovebox.cli("cp", "--max-files=1M", "box:d", ".", umask=0o027)
    assert done.status == 1
    assert sorted(done.stderr.splitlines()) == [
        "glovebox: left out d/fi\\x1bfo, which is not a regular file or a folder",
        "glovebox: left out d/large, which is over the size limit; raise it with --max-files",
        "glovebox: left out d/link, which is not a regular file or a folder",
        "glovebox: left out d/locked, which could not be read",
    ]
    assert survey(glovebox.folder / "d") == {"kept": (stat.S_IFREG | 0o750, b"x\n")}

    (glovebox.folder / "d/link").symlink_to("kept")
    os.mkfifo(glovebox.folder / "d/fifo")
    done = glovebox.cli("cp", "d", "box:again")
    assert (done.status, done.stderr.count("left out")) == (1, 1)
    assert box.sh("ls again; readlink again/link") == "kept\nlink\nkept"


def test_nothing_is_written_through_a_link(glovebox, box):
    canary = glovebox.write("outside/file", "canary")
    out = glovebox.make_folder("out")
    (out / "folder").symlink_to(canary.parent)
    (out / "file").symlink_to(canary)
    box.sh("mkdir folder; echo guest | tee file folder/file")
    refused(glovebox.cli("cp", "box:file", "out/file"), "it is a link")
    refused(glovebox.cli("cp", "box:folder", "out"), "a link or a file is in its way")
    refused(glovebox.cli("cp", "box:.", "out"), "a link or a file is in the way")
    assert (os.listdir(canary.parent), canary.read_text()) == (["file"], "canary")
    assert (out / "file").read_text() == "guest\n"


def test_a_host_file_is_replaced_only_by_a_whole_one(glovebox, box):
    glovebox.write("file", "old")
    glovebox.cli("cp", "-", "box:file", stdin=b"x" * (4 << 20)).ok()

    def limit_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    refused(glovebox.cli("cp", "box:file", ".", preexec_fn=limit_size), "cannot write ./file: File too large")
    assert [(path.name, path.read_text()) for path in glovebox.folder.iterdir()] == [("file", "old")]


def test_a_full_host_disk_is_named(glovebox, box):
    unshare = ["unshare", "--mount", *(["--map-current-user", "--keep-caps"] if os.geteuid() else [])]
    mount = "mount -t tmpfs -o size=1m none disk"
    glovebox.make_folder("disk")
    if subprocess.run(
        [*unshare, *mount.split()], cwd=glovebox.folder, capture_output=True, check=False
    ).returncode:
        pytest.skip("needs a mount namespace")
    box.sh("yes | head -c 4M >large; echo new >small")
    steps = f'{mount}; echo old >disk/large; "$@"; echo $?; ls -A disk; cat disk/*'
    done = glovebox.cli("cp", "box:.", "disk", launcher=[*unshare, "sh", "-c", steps, "sh"])
    assert done.stdout.split() == ["125", "large", "small", "old", "new"]
    assert "cannot write disk/large: No space left on device" in done.stderr


def test_an_interrupted_copy_leaves_nothing(glovebox, box):
    box.sh("truncate -s 1T endless")
    running = glovebox.start("cp", "--max-files=1T", "box:endless", ".")
    while not os.listdir(glovebox.folder):
        assert running.process.poll() is None
    running.process.send_signal(signal.SIGINT)
    assert (running.finish().status, os.listdir(glovebox.folder)) == (-signal.SIGINT, [])


def test_a_guest_may_change_the_tree_meanwhile(glovebox, box):
    box.sh("mkdir d; echo steady >d/steady; truncate -s 3M whole")
    churn = "while :; do mkdir -p d/a/b; cp whole d/a/b/f; mv d/a d/c; : >d/c/b/f; rm -r d/c; done"
    with box.background(churn):
        for turn in range(15):
            done = glovebox.cli("cp", "box:d", f"copy{turn}")
            assert done.status == 0 or (done.status, "shrank" in done.stderr) == (1, True), done.stderr
            assert (glovebox.folder / f"copy{turn}/steady").read_text() == "steady\n"
    assert {path.name for path in glovebox.folder.rglob("*") if path.is_file()} <= {"steady", "f"}
