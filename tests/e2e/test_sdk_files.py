"""A sandbox's files."""

import array
import asyncio
import errno
import io
import os
import queue
import tracemalloc

import pytest
from sdk import glovebox

Type = glovebox.FilesystemEventType


@pytest.fixture
def files(shared_box):
    return shared_box.files


def test_every_form_of_data_is_written(files, tmp_path):
    (tmp_path / "tool").write_bytes(b"ab")
    (tmp_path / "tool").chmod(0o755)
    forms = ["ab", b"ab", bytearray(b"ab"), memoryview(b"a-b")[::2], memoryview(array.array("H", [0x6261]))]
    forms += [io.BytesIO(b"ab"), io.StringIO("ab"), iter([b"a", b"", "b"]), tmp_path / "tool"]
    written = files.write_files([{"path": f"forms/{n}", "data": data} for n, data in enumerate(forms)])
    assert written[0] == glovebox.WriteInfo("0", glovebox.FileType.FILE, "/home/user/forms/0")
    assert [files.read(each.path) for each in written] == ["ab"] * len(forms)
    assert files.get_info(written[-1].path).permissions == "-rwxr-xr-x"

    files.write_files({"~/empty": "", "odd": b"\xff\0"})
    assert (files.read("empty"), files.read("odd"), files.read("odd", "bytes")) == ("", "\ufffd\0", b"\xff\0")


def test_a_large_file_moves_without_copies(files):
    data = os.urandom(1 << 20) * 24
    tracemalloc.start()
    try:
        files.write("large", data)
        done = 0
        for chunk in files.read("large", format="stream"):
            assert data.startswith(chunk, done)
            done += len(chunk)
        assert done == len(data) > 8 * tracemalloc.get_traced_memory()[1]
        assert files.read("large", format="bytes") == data
        assert tracemalloc.get_traced_memory()[1] < 1.2 * len(data)
    finally:
        tracemalloc.stop()
    with files.read("large", format="stream") as stream:
        assert data.startswith(next(stream))
    assert list(stream) == []


def test_a_write_that_fails_changes_nothing(files):
    def breaks():
        yield b"new"
        raise ZeroDivisionError

    files.write("kept", "old")
    with pytest.raises(ZeroDivisionError):
        files.write("kept", breaks())
    assert files.read("kept") == "old"


def test_folders_are_made_listed_renamed_and_removed(shared_box, files):
    assert (files.make_dir("top/inner"), files.make_dir("top")) == (True, False)
    files.write("top/inner/file", "abc", mode=0o600)
    shared_box.commands.run("ln -s inner top/link; touch -d @99999999999999 top/inner")
    assert [(each.name, each.type, each.symlink_target) for each in files.list("top")] == [
        ("inner", "dir", None),
        ("link", "symlink", "inner"),
    ]
    assert files.list("top", depth=2)[1].path == "/home/user/top/inner/file"
    moved = files.rename("top/inner/file", "top/other/name")
    assert (moved.path, moved.size, moved.mode, moved.owner) == (
        "/home/user/top/other/name",
        3,
        0o600,
        "user",
    )
    assert (files.exists("top/other/name"), files.exists("top/other/name/below")) == (True, False)
    files.remove("top")
    files.remove("top")
    assert not files.exists("top")


def test_folders_go_in_and_out(shared_box, files, tmp_path):
    (tmp_path / "app/inner").mkdir(parents=True)
    (tmp_path / "app/inner/file").write_text("text")
    assert files.upload(tmp_path / "app") == {}
    assert files.write("deep/copy", tmp_path / "app").type == "dir"
    assert files.read("app/inner/file") == files.read("deep/copy/inner/file") == "text"
    shared_box.commands.run("ln -s /etc/passwd app/link")
    with pytest.warns(glovebox.SandboxWarning, match="link"):
        assert list(files.download("app", tmp_path / "back").values()) == ["not_regular"]
    assert sorted(path.name for path in (tmp_path / "back").rglob("*")) == ["file", "inner"]


def test_failures_are_typed(shared_box, files, tmp_path):
    shared_box.commands.run("truncate -s 1T sparse; mkfifo fifo")
    for attempt, kind, number in [
        (lambda: files.read("missing"), glovebox.FileNotFoundException, errno.ENOENT),
        (lambda: files.read("missing", "stream"), glovebox.FileNotFoundException, errno.ENOENT),
        (lambda: files.list("missing"), glovebox.FileNotFoundException, errno.ENOENT),
        (lambda: files.download("missing", tmp_path), glovebox.FileNotFoundException, errno.ENOENT),
        (lambda: files.read("/tmp"), glovebox.InvalidArgumentException, errno.EISDIR),
        (lambda: files.read("fifo"), glovebox.SandboxException, errno.EINVAL),
        (lambda: files.read("sparse"), glovebox.NotEnoughSpaceException, errno.EFBIG),
        (lambda: files.read("a\0b"), glovebox.InvalidArgumentException, None),
        (lambda: files.read("a", "json"), glovebox.InvalidArgumentException, None),
        (lambda: files.write("a", {"b": 1}), glovebox.InvalidArgumentException, None),
        (lambda: files.write("a", tmp_path / "missing"), glovebox.InvalidArgumentException, None),
        (lambda: files.remove(""), glovebox.InvalidArgumentException, None),
    ]:
        with pytest.raises(kind) as caught:
            attempt()
        assert caught.value.errno == number


def test_a_watch_is_polled_or_calls_back(shared_box, files):
    files.make_dir("watched/inner")
    pushed, ends = queue.Queue(), queue.Queue()
    with (
        files.watch_dir("watched") as polled,
        files.watch_dir("watched", pushed.put, ends.put, recursive=True),
    ):
        assert polled.get_new_events() == []
        shared_box.commands.run("mkdir watched/inner/deep")
        assert pushed.get(timeout=10) == glovebox.FilesystemEvent("inner/deep", Type.CREATE)
        files.write("watched/file", "a")
        events = []
        while glovebox.FilesystemEvent("file", Type.WRITE) not in events:
            events += (new := polled.get_new_events(timeout=10))
            assert new, events
        assert {event.name for event in events} == {"file"}
    assert ends.get(timeout=10) is None
    with pytest.raises(glovebox.SandboxException, match="stopped"):
        polled.get_new_events()


def test_the_async_twin_moves_and_watches_files(shared_box):
    async def main():
        files = (await glovebox.AsyncSandbox.connect(shared_box.sandbox_id)).files
        await files.make_dir("async")
        events = asyncio.Queue()
        async with await files.watch_dir("async", events.put):
            data = os.urandom(3 << 20)
            await asyncio.gather(files.write("async/a", data), files.write("async/b", io.BytesIO(data)))
            assert (await events.get()).name in "ab"
        assert b"".join([chunk async for chunk in await files.read("async/a", format="stream")]) == data
        assert await files.read("async/b", format="bytes") == data

    asyncio.run(main())
