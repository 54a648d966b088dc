"""run_code as a notebook: results, output, errors, magics and contexts."""

import asyncio
import base64
import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import glovebox
import pytest
from glovebox import AsyncSandbox, InvalidArgumentException, NotFoundException, Sandbox
from interpreters import make_wheel
from sdk import environment


@pytest.fixture
def run(shared_box):
    return shared_box.run_code


def test_variables_last_and_the_final_expression_is_the_result(run):
    first = run("x = 6\nprint('a')\nimport sys; print('b', file=sys.stderr)")
    assert (first.logs, first.results, first.error) == (glovebox.Logs(["a\n"], ["b\n"]), [], None)
    second = run("x * 7")
    assert (second.text, second.execution_count) == ("42", first.execution_count + 1)
    assert json.loads(second.to_json())["results"] == [{"text": "42"}]
    assert [run(code).text for code in ("_ + 1", "x;", "None", "'é'", "", "__name__")] == [
        "43", None, None, "é", None, "__main__"
    ]  # fmt: skip


def test_a_traceback_has_only_the_users_lines(run):
    run("def fail():\n    raise KeyError('k')")
    seen = []
    cell = run("print('before')\nfail()", on_error=seen.append)
    assert (cell.status, cell.logs.stdout, seen) == ("error", ["before\n"], [cell.error])
    assert (cell.error.name, cell.error.value) == ("KeyError", "'k'")
    assert "raise KeyError('k')" in cell.error.traceback
    assert cell.error.traceback.count("File ") == cell.error.traceback.count('File "<cell ') == 2
    assert run("def (").error.name == "SyntaxError"
    assert (run("exit(3)").error.name, run("fail.__name__").text) == ("SystemExit", "fail")


def test_await_works_at_the_top_and_so_does_asyncio_run(run):
    assert run("import asyncio\nx = await asyncio.sleep(0, 5)\nawait asyncio.sleep(0, x + 1)").text == "6"
    assert run("asyncio.run(asyncio.sleep(0, 7))").text == "7"
    assert run("await asyncio.sleep(0, 8)").text == "8"


def test_values_offer_their_formats(run):
    seen = []
    cell = run(
        "class Rich:\n"
        "    def __repr__(self): return 'rich'\n"
        "    def _repr_html_(self): return '<b>' * 5000\n"
        "    def _repr_png_(self): return b'\\x89PNG'\n"
        "    def _repr_json_(self): return {'a': [1]}\n"
        "    def _repr_mimebundle_(self, **_): return {'x/y': {'z': 1}}\n"
        "display(1); Rich()",
        on_result=seen.append,
    )
    shown, main = seen
    assert (cell.results, shown.text, shown.is_main_result, cell.text) == (seen, "1", False, "rich")
    assert (main.html, base64.b64decode(main.png), main.json) == ("<b>" * 5000, b"\x89PNG", {"a": [1]})
    assert (main.formats(), main["x/y"]) == (["text", "html", "png", "json", "x/y"], {"z": 1})


def test_output_streams_and_a_split_character_arrives_whole(run, shared_box):
    """The host function returns only after the first piece has been passed on."""
    seen = []
    shared_box.host_function(lambda: len(seen), name="pieces")
    cell = run(
        "import os; os.write(1, b'a\\xc3'); n = pieces(); os.write(1, b'\\xa9\\r\\n'); n",
        on_stdout=seen.append,
    )
    assert (cell.text, cell.logs.stdout) == ("1", ["aé\r\n"])
    assert [(str(message), message.error) for message in seen] == [("a", False), ("é\r\n", False)]


def test_shell_lines_and_magics(run):
    assert run("word = 'hi'\nif True:\n    !echo {word} $HOME").logs.stdout == ["hi /home/user\n"]
    assert run("lines = !printf 'a\\nb'\nlines").text == "['a', 'b']"
    assert run("'''\n!not a command'''").text == "\\n!not a command"
    assert run("%%writefile made.py\nvalue = 3").error is None
    assert run("import made; made.value").text == "3"
    assert run("echo $((1 + 2))", language="bash").logs.stdout == ["3\n"]
    assert run("%nothing").error.value == "%nothing is not supported here"


def test_envs_are_for_one_cell(run):
    assert run("import os; os.environ['KEY']", envs={"KEY": "a=b"}).text == "a=b"
    assert run("os.environ.get('KEY')").text is None


def test_a_package_can_be_imported_as_soon_as_it_is_installed(run, shared_box, tmp_path):
    wheel = Path(make_wheel(tmp_path, "fresh"))
    assert run("import fresh").error.name == "ModuleNotFoundError"
    run(f"open({wheel.name!r}, 'wb').write({wheel.read_bytes()!r})")
    cell = run(f"%pip install --no-index {wheel.name}\nimport fresh\nfresh.__name__", timeout=120)
    assert cell.text == "fresh", cell


@pytest.mark.parametrize(
    "keywords",
    [{"code": b"1"}, {"code": "'\ud800'"}, {"language": "r"}, {"timeout": -1}, {"timeout": "soon"},
     {"envs": ["A=b"]}, {"envs": {"A=": "b"}}, {"context": "a/b"}, {"context": 1},
     {"on_stdout": 1}, {"max_output": 0}],
    ids=ascii,
)  # fmt: skip
def test_a_bad_argument_is_refused(run, keywords):
    with pytest.raises(InvalidArgumentException):
        run(**{"code": "1", **keywords})
    assert run("1").text == "1"


def test_contexts_are_apart_and_can_be_listed_restarted_and_removed(run, shared_box):
    context = shared_box.create_code_context(cwd="/tmp")
    run("own = 1", context=context)
    assert run("own").error.name == "NameError"
    assert [(each.id, each.cwd) for each in shared_box.list_code_contexts()] == [
        ("default", "/home/user"), (context.id, "/tmp")
    ]  # fmt: skip
    shared_box.restart_code_context(context.id)
    cell = run("import os; os.getcwd(), 'own' in globals()", context=context.id)
    assert (cell.text, cell.execution_count, cell.notices) == ("('/tmp', False)", 1, [])
    shared_box.remove_code_context(context)
    for use in (lambda: run("1", context=context), lambda: shared_box.remove_code_context(context)):
        with pytest.raises(NotFoundException):
            use()
    with pytest.raises(InvalidArgumentException, match="/missing"):
        shared_box.create_code_context(cwd="/missing")
    assert [each.id for each in shared_box.list_code_contexts()] == ["default"]


def test_threads_take_turns(run):
    run("count = 0")
    seen = []

    def work():
        seen.extend(int(run("count += 1; count").text) for _ in range(25))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(seen) == list(range(1, 101))


def test_another_process_gets_its_turn_from_one_that_never_rests(run, shared_box, shared_home):
    code = f"import glovebox; glovebox.Sandbox.connect({shared_box.sandbox_id!r}).run_code('visited = True')"
    run("visited = False")
    with subprocess.Popen([sys.executable, "-c", code], env=environment(shared_home)) as other:
        while other.poll() is None:
            run("1")
    assert run("visited").text == "True"


def test_async_cells_await_their_callbacks_and_can_be_cancelled(shared_home):
    async def main():
        async with await AsyncSandbox.create() as box:
            started = asyncio.Event()

            async def on_stdout(_message):
                await asyncio.sleep(0)
                started.set()

            cell = asyncio.ensure_future(
                box.run_code("import time; x = 1; print(); time.sleep(60)", on_stdout=on_stdout)
            )
            await started.wait()
            queued = asyncio.gather(*(box.run_code(f"x + {n}") for n in range(3)))
            cell.cancel()
            assert [each.text for each in await queued] == ["1", "2", "3"]
            assert cell.cancelled()

    asyncio.run(main())


@pytest.mark.heavy
@pytest.mark.parametrize("template", [None, "data"])
def test_figures_and_frames(shared_home, template):
    with Sandbox.create(template, command_timeout=120) as box:
        box.run_code("import pandas as pd; df = pd.DataFrame({'mrr': [1, 2]})")
        cell = box.run_code("df.mrr.plot(); df.describe()")
        assert base64.b64decode(cell.results[0].png).startswith(b"\x89PNG")
        assert "mean" in cell.text and "<table" in cell.results[1].html
        shown = box.run_code("import matplotlib.pyplot as plt\nfor _ in 'ab': plt.plot([1]); plt.show()")
        assert [bool(result.png) for result in shown.results] == [True, True]
        assert len(box.run_code("plt.plot([1]); plt.gcf()").results) == 1


def other_pythons():
    """Whichever this machine has, on PATH or from pyenv."""
    for minor in range(9, 15):
        found = [
            *Path.home().glob(f".pyenv/versions/3.{minor}.*/bin/python3"),
            shutil.which(f"python3.{minor}"),
        ]
        yield from [str(path) for path in found if path and "shims" not in str(path)][:1]


@pytest.mark.heavy
@pytest.mark.parametrize("template", [None, "plain"])
@pytest.mark.parametrize("python", list(other_pythons()))
def test_each_python_runs_cells(shared_home, python, template):
    with Sandbox.create(template, python=python) as box:
        box.host_function(lambda x: [x], name="wrap")
        cell = box.run_code("import asyncio\nfor n in [1]:\n    !echo $n\nwrap(await asyncio.sleep(0, 2))")
        assert (cell.text, cell.logs) == ("[2]", glovebox.Logs(["1\n"])), cell
        assert "    1 / 0\n" in box.run_code("1 / 0").error.traceback
        assert "def (" in box.run_code("def (").error.traceback
        with pytest.raises(glovebox.CellTimeoutException):
            box.run_code("await asyncio.sleep(60)", timeout=0.1)
        assert box.run_code("await asyncio.sleep(0, n)").text == "1"
