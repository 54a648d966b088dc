"""glovebox.run, and its keywords."""

import asyncio
import io
import json
import os
import re
import signal
import tempfile
from pathlib import Path

import pytest
from harness import ROOT
from sdk import glovebox, processes, python, start_python
from supervised import eventually

pytestmark = pytest.mark.usefixtures("shared_home")


def test_files_go_in_in_every_form_and_changes_come_out(tmp_path):
    (tmp_path / "tree/inner").mkdir(parents=True)
    (tmp_path / "tree/inner/leaf").write_text("leaf")
    (tmp_path / "one").write_text("one")
    files = {
        "text": "é",
        "a:b/bytes": b"\xff\0",
        "/home/user/object": io.BytesIO(b"object"),
        "renamed": tmp_path / "one",
        "folder": tmp_path / "tree",
        "empty": b"",
    }
    code = """import os, sys
names = ["text", "a:b/bytes", "object", "renamed", "folder/inner/leaf", "empty"]
os.mkdir("new")
open("new/all", "wb").write(b"|".join(open(name, "rb").read() for name in names))
open("text", "a").write("!")
os.symlink("/etc/passwd", "link")
print(sys.argv[1:], input(), os.environ["A"])
"""
    done = glovebox.run(code, files=files, stdin="typed", args=["-x", "y z"], env={"A": "b=c"}, memory="256M")
    assert (done.stdout, done.stderr, done.exit_code, done.ok) == ("['-x', 'y z'] typed b=c\n", "", 0, True)
    assert done.files == {"new/all": b"\xc3\xa9|\xff\0|object|one|leaf|", "text": "é!".encode()}


def test_a_failure_or_a_limit_is_a_result():
    failed = glovebox.run("import os; os.write(1, b'a\\xff\\0'); input()")
    assert (failed.stdout, failed.stdout_bytes, failed.exit_code) == ("a\ufffd\0", b"a\xff\0", 1)
    assert "EOFError" in failed.stderr

    slow = glovebox.run("while True: pass", timeout=0.2, cpu_time=None)
    assert (slow.status, slow.exit_code, slow.report["status"]) == ("wall_limit", 124, "wall_limit")
    assert "raise it with timeout=" in slow.message

    endless = glovebox.run("while True: print('x' * 999)", max_output=100_000)
    assert (endless.status, len(endless.stdout)) == ("output_limit", 100_000)
    assert "raise it with max_output=" in endless.message


def test_a_guest_cannot_make_run_raise_with_its_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    code = """import os
open(b"\\xff", "w").write("odd")
os.chmod(b"\\xff", 0o400)
open("huge", "w").truncate(1 << 40)
for _ in range(50):
    os.mkdir("d" * 99); os.chdir("d" * 99)
open("deep", "w").close()
"""
    done = glovebox.run(code)
    assert (done.exit_code, done.files) == (0, {"\udcff": b"odd"})
    assert "max_files" in [left["reason"] for left in done.report["files_left"]]
    assert not list(tmp_path.iterdir())


def test_large_input_and_output_flow_together():
    data = os.urandom(3 << 20)
    code = "import os\nwhile data := os.read(0, 65536): os.write(1, data)"
    assert glovebox.run(code, stdin=data).stdout_bytes == data
    assert glovebox.run("print(input())", stdin=iter(lambda: b"endless\n" * 999, None)).stdout == "endless\n"


def test_paths_serve_as_the_script_the_input_and_the_outputs(tmp_path):
    (tmp_path / "job.py").write_text("open('copy', 'w').write(input() + open('extra').read())")
    (tmp_path / "extra").write_text("line")
    paths = {"stdin": tmp_path / "extra", "in_": tmp_path / "extra", "out": tmp_path / "out"}
    done = glovebox.run(tmp_path / "job.py", report=tmp_path / "report", policy={"rules": []}, **paths)
    assert (done.files, (tmp_path / "out/copy").read_text()) == ({}, "lineline")
    assert json.loads((tmp_path / "report").read_text()) == done.report


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"memroy": "1G"}, "unknown keyword 'memroy'; try 'memory'"),
        ({"memory": "lots"}, "^memory .*lots"),
        ({"timeout": [1]}, "timeout must be a number or a str, not list"),
        ({"cpus": True}, "cpus must be"),
        ({"lifetime": 5}, "give it to Sandbox.create"),
        ({"env": {"A": 1}}, r"env\['A'\] must be a str, not int"),
        ({"env": {"A=B": "c"}}, "must not be empty or hold '='"),
        ({"args": "word"}, "args must be a list"),
        ({"args": ["a\0"]}, "NUL"),
        ({"stdin": 7}, "stdin must be str, bytes"),
        ({"files": ["a"]}, "files must be a dict"),
        ({"files": {"../a": ""}}, "working folder"),
        ({"files": {"a": "", "a/b": ""}}, "clashes"),
        ({"files": {"a": Path("/no/such/file")}}, "there is no /no/such/file"),
    ],
)
def test_misuse_is_named(keywords, message):
    with pytest.raises(glovebox.InvalidArgumentException, match=message):
        glovebox.run("", **keywords)


def test_gloveboxs_own_failures_raise():
    with pytest.raises(glovebox.TemplateNotFoundException):
        glovebox.run("", template="missing")
    with pytest.raises(glovebox.SandboxException, match="/no/python"):
        glovebox.run("", python="/no/python")


def test_every_option_has_a_typed_keyword():
    options = glovebox.options
    typed = {*options.RunOptions.__annotations__, *options.CreateOptions.__annotations__, "stdin"}
    assert options.table().keys() <= {options.ALIASES.get(name, name) for name in typed}


def test_cancelling_ends_the_sandbox(shared_home):
    async def main():
        task = asyncio.ensure_future(glovebox.run_async("while True: pass"))
        assert (await glovebox.run_async("print(1)")).stdout == "1\n"
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert eventually(lambda: not processes(shared_home))


def test_ctrl_c_ends_the_sandbox(shared_home):
    code = """
        def announce():
            print("running", flush=True)
            yield b""
        try:
            glovebox.run("while True: pass", stdin=announce(), timeout=100)
        except KeyboardInterrupt:
            print("interrupted", flush=True)
            input()
    """
    with start_python(shared_home, code) as caller:
        assert caller.stdout.readline() == "running\n"
        caller.send_signal(signal.SIGINT)
        assert caller.stdout.readline() == "interrupted\n"
        assert eventually(lambda: not processes(shared_home))


def test_only_a_killed_callers_folder_is_swept(shared_home, tmp_path):
    prelude = f"import tempfile; tempfile.tempdir = {str(tmp_path)!r}\n"
    waiting = "glovebox.run('', files={'a': iter(lambda: input('staging\\n').encode(), None)})"

    def left_after_a_run():
        for folder in tmp_path.iterdir():
            os.utime(folder, (0, 0))
        assert python(shared_home, prelude + "print(glovebox.run('').ok)") == "True\n"
        return sorted(tmp_path.iterdir())

    (bystander := tmp_path / "glovebox-run-results").mkdir()
    with start_python(shared_home, prelude + waiting) as caller:
        assert caller.stdout.readline() == "staging\n"
        assert len(left_after_a_run()) == 2
    assert left_after_a_run() == [bystander]


def test_importing_loads_nothing_heavy(shared_home):
    assert python(shared_home, "print({'asyncio', 'pandas', 'ray'} & sys.modules.keys())") == "set()\n"


def test_the_quick_start_works(shared_home):
    code = "".join(re.findall("```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S))
    assert python(shared_home, code).split() == ["exited", "b'HELLO'", "6", "3", "numbers.txt", "1", "2", "3"]
