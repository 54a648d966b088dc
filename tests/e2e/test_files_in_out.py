"""--in, --out and --mount."""

import os

import pytest
from harness import both_platforms, both_users


def tree(folder):
    """Maps each path beneath the folder to its bytes, or to None for a folder."""
    return {str(p.relative_to(folder)): None if p.is_dir() else p.read_bytes() for p in folder.rglob("*")}


def shell(glovebox, command, *options, **keywords):
    return glovebox.exec("sh", "-c", command, options=options, **keywords)


def test_run_copies_the_script_alone(glovebox):
    glovebox.write("neighbour.txt", "secret")
    assert glovebox.run("import os; print(os.getcwd(), os.listdir())").ok() == "/home/user ['script.py']\n"


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("app/data.txt", "./data.txt"),
        ("app/data.txt:deep/er/new name", "./deep/er/new name"),
        ("app/data.txt:into/", "./into/data.txt"),
        ("app", "./app/data.txt"),
        ("app/", "./app/data.txt"),
        ("app:.", "./data.txt"),
        ("12:30 数据.csv", "./12:30 数据.csv"),
        ("12:30 数据.csv:plain", "./plain"),
    ],
)
def test_an_input_lands_under_its_name(glovebox, option, expected):
    glovebox.write("app/data.txt", "x")
    glovebox.write("12:30 数据.csv", "x")
    assert shell(glovebox, "find . -type f", "--in", option).ok() == expected + "\n"


def test_a_script_may_come_with_its_folder(glovebox):
    glovebox.write("app/main.py", "import helper")
    glovebox.write("app/helper.py", "print('helped')")
    assert glovebox.cli("run", "--in", "app:.", "app/main.py").ok() == "helped\n"


def test_links_in_an_input_folder_stay_links(glovebox):
    canary = glovebox.write("canary", "secret")
    (glovebox.make_folder("app") / "link").symlink_to(canary)
    done = shell(glovebox, "readlink app/link; cat app/link", "--in", "app")
    assert (done.status, done.stdout) == (1, f"{canary}\n")


def test_an_input_may_be_a_pipe(glovebox):
    assert shell(glovebox, "wc -c <data", "--in", "/dev/stdin:data", stdin=b"x" * 300_000).ok() == "300000\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--in", "a/x", "--in", "b/x"], "both"),
        (["--in", "a/x:../x"], "outside"),
        (["--in", "big", "--memory", "16M"], "--memory"),
    ],
)
def test_an_input_that_cannot_be_placed_is_refused(glovebox, options, cause):
    glovebox.write("a/x", "a")
    glovebox.write("b/x", "b")
    glovebox.write("big", b"x" * (20 << 20))
    done = glovebox.exec("true", options=options)
    assert (done.status, done.stderr.count("\n")) == (125, 1)
    assert cause in done.stderr


@both_platforms
@both_users
def test_only_new_and_changed_files_come_out(glovebox):
    for name in ["same", "changed", "mapped", "removed"]:
        glovebox.write(f"in/{name}", "old")
    code = """
        import mmap, os
        open("in/same").read()
        open("in/changed", "w").write("new")
        mmap.mmap(os.open("in/mapped", os.O_RDWR), 3)[:] = b"map"
        os.remove("in/removed")
        for folder in ["empty", ".cache", "sub/__pycache__", "sub/.kept"]:
            os.makedirs(folder)
        for name in [".cache/x", "sub/__pycache__/x", ".dotfile", b"odd \\n\\xff:"]:
            open(name, "w").close()
        open("sub/large", "wb").write(bytes(range(256)) * 1000)
        os.chmod("sub/large", 0o4000)
        os.chmod("sub", 0)
    """
    glovebox.run(code, "--in", "in", "--out", "results/today").ok()
    out = glovebox.folder / "results/today"
    assert tree(out) == {
        **dict.fromkeys(["in", "empty", "sub", "sub/.kept"]),
        "in/changed": b"new",
        "in/mapped": b"map",
        ".dotfile": b"",
        os.fsdecode(b"odd \n\xff:"): b"",
        "sub/large": bytes(range(256)) * 1000,
    }
    assert not (out / "sub/large").stat().st_mode & 0o7111
    assert (glovebox.folder / "in/changed").read_text() == "old"


def test_links_and_fifos_stay_behind(glovebox):
    done = shell(glovebox, "ln -s /etc/passwd link; ln -s /usr folder; mkfifo fifo", "--out", "out")
    assert (done.status, tree(glovebox.folder / "out")) == (0, {})
    left = {(entry["path"], entry["reason"]) for entry in done.report["files_left"]}
    assert left == {(name, "not_regular") for name in ["link", "folder", "fifo"]}


def test_a_link_already_in_the_folder_leads_nowhere(glovebox):
    canary = glovebox.write("elsewhere/canary", "safe")
    (glovebox.make_folder("out") / "file").symlink_to(canary)
    (glovebox.folder / "out/folder").symlink_to(canary.parent)
    done = shell(glovebox, "echo x >file; mkdir folder; echo x >folder/canary", "--out", "out")
    assert (done.status, tree(canary.parent)) == (125, {"canary": b"safe"})
    assert "out/folder" in done.stderr
    assert (glovebox.folder / "out/file").read_text() == "x\n"


def test_max_files_goes_by_apparent_size(glovebox):
    done = shell(glovebox, "truncate -s 1T sparse; echo fits >small", "--out", "out", "--max-files", "1K")
    assert (done.status, tree(glovebox.folder / "out")) == (0, {"small": b"fits\n"})
    assert done.report["files_left"] == [{"path": "sparse", "bytes": 1 << 40, "reason": "max_files"}]
    assert "--max-files" in done.stderr


def test_files_come_out_after_a_limit(glovebox):
    done = shell(glovebox, "echo kept >file; yes", "--out", "out", "--max-output", "1K")
    assert (done.status, tree(glovebox.folder / "out")) == (124, {"file": b"kept\n"})


def test_files_come_out_when_memory_is_full(glovebox):
    command = "mkdir d; echo kept >d/file; exec head -c 64M /dev/zero >/tmp/filler"
    done = shell(glovebox, command, "--out", "out", "--memory", "32M")
    assert done.status != 0
    assert tree(glovebox.folder / "out") == {"d": None, "d/file": b"kept\n"}


def test_a_failed_write_is_reported_and_keeps_the_old_file(glovebox):
    glovebox.write("out/table", "good")
    launcher = ["prlimit", "--fsize=100000:unlimited"]
    done = shell(glovebox, "head -c 1M /dev/zero >table; echo x >small", "--out", "out", launcher=launcher)
    assert (done.status, done.report["status"]) == (125, "error")
    assert done.stderr == "glovebox: cannot write out/table: File too large\n"
    assert tree(glovebox.folder / "out") == {"table": b"good", "small": b"x\n"}


def test_a_mount_is_read_only_and_never_comes_out(glovebox):
    folder = glovebox.write("data/table", "rows\n").parent
    options = ["--mount", "data", "--mount", "data:in/here", "--mount", "data/table:/srv/one", "--out", "out"]
    done = shell(glovebox, f"cat {folder}/table in/here/table /srv/one; echo x >in/here/table", *options)
    assert (done.status, done.stdout) == (2, "rows\n" * 3)
    assert tree(folder) == {"table": b"rows\n"}
    assert tree(glovebox.folder / "out") == {}


def test_folders_too_deep_to_name_are_left_with_a_message(glovebox):
    code = "import os\nfor _ in range(20): os.mkdir('d' * 255); os.chdir('d' * 255)"
    done = glovebox.run(code, "--out", "out")
    assert (done.status, [entry["reason"] for entry in done.report["files_left"]]) == (0, ["path_too_long"])
    assert "too deep" in done.stderr
