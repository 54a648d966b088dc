"""Host functions."""

import asyncio
import threading

import pytest
from glovebox import AsyncSandbox, CellTimeoutException, InvalidArgumentException, NotFoundException
from test_sdk_cells_failures import WIRE


@pytest.fixture
def run(shared_box):
    shared_box.host_function(lambda *arguments, **keywords: [arguments, keywords], name="echo")
    return shared_box.run_code


def test_a_function_takes_and_gives_json_values(run, shared_box):
    @shared_box.host_function
    def add(a, b=0):
        return a + b

    @shared_box.host_function(name="later")
    async def wait(value):
        return await asyncio.sleep(0, value)

    assert add(1) == 1
    assert run("add(1, b=2), host.add('é', '\\0'), later(None)").text == "(3, 'é\\x00', None)"
    assert run("big = {'a': ['x' * 10**6, 2**64, 0.1]}; echo(k=big) == [[], {'k': big}]").text == "True"
    shared_box.remove_host_function("add")
    assert (run("add").error.name, run("host.add").error.name) == ("NameError", "AttributeError")
    with pytest.raises(NotFoundException):
        shared_box.remove_host_function("add")


@pytest.mark.parametrize(
    "value", ["b''", "float('nan')", "10**70", "[0] * 600_000", "eval('[' * 150 + ']' * 150)"]
)
def test_other_values_are_refused_inside(run, value):
    cell = run(f"echo({value})")
    assert (cell.error.name, cell.variables_lost) == ("TypeError", False)


def test_an_exception_crosses_as_its_type_and_message_alone(run, shared_box):
    @shared_box.host_function
    def fail():
        raise PermissionError("no") from ValueError("secret")

    shared_box.host_function(object, name="unfit")
    cell = run("try: fail()\nexcept host.Error as error: print(vars(error)); raise")
    assert cell.logs.stdout == ["{'name': 'PermissionError', 'value': 'no'}\n"]
    assert "secret" not in cell.error.traceback and __file__ not in cell.error.traceback
    assert "must return a JSON value" in run("unfit()").error.value


@pytest.mark.parametrize("name", ["eval", "__class__", "echo.__globals__", "get", ""])
def test_a_forged_call_reaches_only_registered_names(run, name):
    cell = run(f"host._call({name!r}, ['1'], {{}})")
    assert cell.error.value == f"NameError: no host function is called {name!r}"


@pytest.mark.heavy
def test_answers_that_are_never_read_do_not_pile_up(run, shared_box):
    shared_box.host_function(lambda: "x" * 10**7, name="large")
    call = {"call": 1, "name": "large", "args": [], "kwargs": {}}
    cell = run(WIRE + f"for _ in range(12): wire.send(b'C', {call})\nimport time; time.sleep(60)")
    assert cell.variables_lost


@pytest.mark.parametrize("name", ["<lambda>", "a b", "class", "_hidden", "host", 1])
def test_a_bad_name_is_refused(shared_box, name):
    with pytest.raises(InvalidArgumentException):
        shared_box.host_function(print, name=name)


def test_a_function_may_use_the_sandbox_but_not_its_callers_context(run, shared_box):
    shared_box.host_function(lambda path: shared_box.files.read(path).upper(), name="shout")
    shared_box.host_function(lambda context: run("1 + 1", context=context).text, name="nested")
    assert (
        run("with open('note', 'w') as f: f.write('hi')\nshout('note'), nested('other')").text
        == "('HI', '2')"
    )
    assert "cannot use the context" in run("nested('default')").error.value


def test_threads_may_call_and_child_processes_may_not(run):
    cell = run(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "[each[0][0] for each in ThreadPoolExecutor(4).map(echo, range(50))]"
    )
    assert cell.text == str(list(range(50)))
    cell = run("import os\nos.waitstatus_to_exitcode(os.wait()[1]) if os.fork() else echo()")
    assert cell.text == "1"


def test_a_slow_function_costs_the_cell_its_time_and_not_its_variables(run, shared_box):
    shared_box.host_function(lambda: threading.Event().wait(0.2), name="slow")
    with pytest.raises(CellTimeoutException, match="variables are kept"):
        run("while True: slow()", timeout=0.1)
    assert run("echo(1)").text == "[[1], {}]"


def test_neither_kind_blocks_the_event_loop(shared_home):
    async def main():
        loop = asyncio.get_running_loop()
        async with await AsyncSandbox.create() as box:

            @box.host_function
            async def read(path):
                return await box.files.read(path)

            @box.host_function
            def blocking():
                return asyncio.run_coroutine_threadsafe(asyncio.sleep(0, 2), loop).result(30)

            await box.files.write("note", "1")
            assert (await box.run_code("read('note'), blocking()")).text == "('1', 2)"

    asyncio.run(main())
