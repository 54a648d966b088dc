"""Cells that misbehave or are stopped, and contexts across pauses, forks and deaths."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from glovebox import (
    CellTimeoutException,
    Sandbox,
    SandboxNotFoundException,
    SandboxWarning,
    TimeoutException,
)
from sdk import environment
from supervised import eventually

# As a hostile cell would, it finds the runner's own connection.
WIRE = "import gc, os; wire = next(o for o in gc.get_objects() if type(o).__name__ == 'Wire')\n"


@pytest.fixture
def run(shared_box):
    shared_box.run_code("import os, signal, subprocess, sys, threading, time; kept = 7")
    return shared_box.run_code


def assert_lost(run, cell, status, words):
    assert (cell.status, cell.variables_lost, cell.error.name) == (status, True, "ContextLost")
    assert words in cell.error.value and "variables are lost" in cell.error.value
    after = run("'kept' in globals()")
    assert (after.text, after.notices) == ("False", [])


@pytest.mark.parametrize(
    "code", ["while True: pass", "time.sleep(60)", "!sleep 60", "while True: print(); time.sleep(.001)"]
)
def test_a_cell_that_times_out_keeps_its_variables(run, code):
    with pytest.raises(TimeoutException, match="variables are kept") as raised:
        run(code, timeout=0.1, on_stdout=lambda _: time.sleep(0.01))
    assert not raised.value.execution.variables_lost
    assert run("kept").text == "7"


def test_one_that_will_not_stop_is_killed(run):
    run("open('file', 'w').write('a'); signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])")
    with pytest.raises(CellTimeoutException, match="did not stop") as raised:
        run("print('so far'); time.sleep(60)", timeout=0.05)
    assert raised.value.execution.logs.stdout == ["so far\n"]
    assert_lost(run, raised.value.execution, "timeout", "files are kept")
    assert run("open('file').read()").text == "a"


def test_an_interrupt_at_any_moment_harms_nothing(run):
    for step in range(1, 100):
        try:
            assert run("display('x' * 20000); kept", timeout=step * 2e-5).text == "7"
        except CellTimeoutException as error:
            assert not error.execution.variables_lost
    run("threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start(); time.sleep(0)")
    while run("threading.active_count()").text != "1":
        time.sleep(0.02)
    assert run("kept").text == "7"


def test_output_may_be_any_bytes(run):
    cell = run(r"os.write(1, b'a\0\xff\0\xffglo-b\xe2\x82'); '\ud800\0'")
    assert (cell.logs.stdout, cell.text) == (["a\0\ufffd\0\ufffdglo-b\ufffd"], r"\ud800\x00")
    assert run(r"raise OSError('\ud800\0')").error.value == "?\0"


@pytest.mark.parametrize(
    "code", ["while True: print('x' * 999)", "!yes", "while True: display(1)", "'x' * 10**6"]
)
def test_endless_output_is_cut_at_the_limit(run, code):
    cell = run(code, max_output=20_000)
    assert (cell.status, cell.error.name) == ("output_limit", "OutputLimit")
    assert len("".join(cell.logs.stdout)) + len(cell.results) <= 20_000
    assert run("kept").text == "7"


def test_a_result_counts_for_what_it_takes_when_parsed(run):
    run("class Shown:\n    _repr_json_ = lambda self: value")
    assert run("value = ['{},' * 10_000]; Shown()", max_output=100_000).results[0].json == ["{}," * 10_000]
    cell = run("value = [{}] * 10_000; Shown()", max_output=100_000)
    assert (cell.status, cell.results) == ("output_limit", [])
    assert len(run("Shown()", max_output=1_000_000).results[0].json) == 10_000


@pytest.mark.parametrize(
    ("code", "status", "words"),
    [
        ("os._exit(3)", "died", "status 3"),
        ("import ctypes; ctypes.string_at(0)", "died", "SIGSEGV"),
        ("os.closerange(0, 1024)", "died", "status 1"),
        (WIRE + "wire.write(b'R', b'{\"is_main_result\": 1}'); time.sleep(60)", "died", "malformed"),
        (WIRE + "wire.write(b'?', b'\\xff'); time.sleep(60)", "died", "malformed"),
        ("while True: pass", "cpu_limit", "CPU time limit; raise it with cpu_time="),
    ],
)
def test_the_death_of_a_context_is_an_error(run, code, status, words):
    cell = run(f"print('last words')\n{code}", cpu_time=0.3 if status == "cpu_limit" else None)
    assert cell.logs.stdout == ["last words\n"]
    assert_lost(run, cell, status, words)


def test_a_forged_ending_affects_only_its_own_cell(run):
    assert run(WIRE + "wire.send(b'E', {'interrupts': 9}); print('late'); 1").status == "ok"
    cell = run("kept")
    assert (cell.text, cell.logs.stdout) == ("7", [])


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (b"R", b'{"is_main_result": true, "json": 01}'),
        (b"C", b'{"call": 1., "name": "f", "args": [], "kwargs": {}}'),
        (b"X", b'{"name": "\\uZZZZ", "value": "", "traceback": ""}'),
    ],
)
def test_a_forgery_that_is_nearly_json_ends_its_context(run, kind, message):
    cell = run(WIRE + f"wire.write({kind!r}, {message!r}); time.sleep(60)")
    assert_lost(run, cell, "died", "malformed")


def test_there_is_no_input(run):
    assert "no standard input" in run("input()").error.value
    assert run("sys.stdin.read(), subprocess.check_output('cat')").text == "('', b'')"


@pytest.mark.parametrize(
    "code",
    ["sys.stdout.close()", "os.close(1); os.close(2)", "os.closerange(3, 256)", "sys.stdout.detach()",
     "os.set_blocking(1, False); 'x' * 10**6", "os.fork() and os.wait()", "import json; json.loads = None",
     "threading.Thread(target=time.sleep, args=[0.2]).start()",
     "class Bad(Exception):\n    __str__ = __repr__ = None\nraise Bad",
     "def deep(): deep()\ndeep()"],
)  # fmt: skip
def test_the_next_cell_is_unharmed(run, code):
    assert not run(code).variables_lost
    cell = run("print(1); print(2, file=sys.stderr); kept")
    run("os.set_blocking(1, True)")  # or the children of later tests would meet EAGAIN
    assert (cell.text, cell.logs.stdout, cell.logs.stderr) == ("7", ["1\n"], ["2\n"])


def test_results_do_not_depend_on_sys_stdout(run):
    assert run("import io; old, sys.stdout = sys.stdout, io.StringIO(); print(1); 2").text == "2"
    assert run("held, sys.stdout = sys.stdout, old; held.getvalue()").text == "1\\n"


def test_a_large_result_survives_other_writers(run):
    cell = run("p = subprocess.Popen('seq 100000', shell=True); display('x' * 10**6); p.wait()")
    assert cell.results[0].text == "x" * 10**6
    assert cell.logs.stdout[0].split() == [str(n + 1) for n in range(100_000)]


def test_a_full_sandbox_still_answers(shared_home):
    with Sandbox.create(memory="64M") as box:
        cell = box.run_code(
            "with open('big', 'wb') as f:\n    for _ in range(100): f.write(bytes([1]) * 2**20)"
        )
        assert "No space" in cell.error.value or cell.status == "memory_limit", cell
        assert box.run_code("import os; os.remove('big'); 1").text == "1"
        cell = box.run_code("held = [bytes([1]) * 2**20 for _ in range(100)]")
        assert cell.error.name == "MemoryError" or cell.status == "memory_limit", cell


def test_a_restart_ends_a_running_cell(run, shared_box):
    restart = threading.Thread(target=shared_box.restart_code_context)
    cell = run("print(); time.sleep(60)", on_stdout=lambda _: restart.start())
    restart.join()
    assert_lost(run, cell, "died", "restarted")


def test_a_failing_callback_stops_the_cell(run):
    with pytest.raises(ZeroDivisionError):
        run("print(); time.sleep(60)", on_stdout=lambda _: 1 / 0)
    assert run("kept").text == "7"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_caller_that_is_interrupted_or_killed_leaves_the_context_whole(
    run, shared_box, shared_home, number
):
    cell = "print()\nwhile not os.path.exists('go'): time.sleep(0.01)"
    code = (
        "import glovebox, signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"glovebox.Sandbox.connect({shared_box.sandbox_id!r}).run_code({cell!r}, on_stdout=print)"
    )
    words = [sys.executable, "-u", "-c", code]
    with subprocess.Popen(words, env=environment(shared_home), stdout=-1, stderr=-1) as caller:
        caller.stdout.readline()
        caller.send_signal(number)
        assert (b"KeyboardInterrupt" in caller.stderr.read()) == (number == signal.SIGINT)
    if number == signal.SIGKILL:
        shared_box.files.write("go", "")
    assert run("kept").text == "7"


@pytest.mark.parametrize("held", [True, False])
def test_a_death_between_cells_is_told_once(run, shared_box, held):
    pid = run("os.getpid()").text
    if not held:
        shared_box._link.release()
    shared_box.commands.run(f"sleep 0.1; kill -9 {pid}; while kill -0 {pid}; do sleep 0.01; done")
    with pytest.warns(SandboxWarning, match="started afresh.*SIGKILL"):
        cell = run("'kept' in globals()")
    assert (cell.text, len(cell.notices), run("1").notices) == ("False", 1, [])


def test_a_context_at_rest_keeps_nobody_out_and_holds_no_output_up(run, shared_box):
    chatter = "lambda: (print('x' * 2_000_000), open('said', 'w').close())"
    run(f"import threading; threading.Timer(0.05, {chatter}).start()")
    assert eventually(lambda: shared_box.files.exists("said"))
    other = Sandbox.connect(shared_box.sandbox_id)
    for count, box in enumerate([other, shared_box] * 20, 8):
        assert box.run_code("kept += 1; kept", request_timeout=0.001).text == str(count)


def test_two_handles_that_race_for_a_context_run_each_cell_once(run, shared_box):
    boxes = [shared_box, Sandbox.connect(shared_box.sandbox_id)]
    with ThreadPoolExecutor() as pool:
        counts = pool.map(lambda box: [box.run_code("kept += 1; kept").text for _ in range(200)], boxes)
        assert sorted(int(count) for each in counts for count in each) == list(range(8, 408))


def test_only_the_latest_contexts_stay_connected(run, shared_box, monkeypatch):
    monkeypatch.setattr("glovebox.cells_context.MOST_CONNECTED", 1)
    run("1")
    before = len(os.listdir("/proc/self/fd"))
    run("1", context="second")
    assert len(os.listdir("/proc/self/fd")) <= before + 2
    shared_box.remove_code_context("second")
    assert run("kept").text == "7"


@pytest.mark.parametrize("limit", ["50ms", ".05s", timedelta(milliseconds=50)])
def test_a_cells_time_limit_is_written_as_any_other(run, limit):
    with pytest.raises(TimeoutException, match=r"0\.05s time limit"):
        run("time.sleep(60)", timeout=limit)


def test_variables_outlast_sleep_and_come_back_with_a_checkpoint(shared_home):
    with Sandbox.create(idle=0.2) as box:
        box.run_code("x = 1")
        box.checkpoint("one")
        box.run_code("x = 2")
        assert eventually(lambda: box._link.call_json("sandbox_inspect")["state"] == "asleep")
        assert box.run_code("x").text == "2"
        box.restore("one")
        cell = box.run_code("x")
        assert (cell.text, cell.notices) == ("1", [])
    with pytest.raises(SandboxNotFoundException):
        box.run_code("x")


def test_a_cell_that_is_paused_goes_on_unattended(run, shared_box):
    cell = run(
        "print()\nwhile not os.path.exists('on'): time.sleep(0.01)\ndone = 1",
        on_stdout=lambda _: shared_box.pause(),
    )
    assert (cell.status, cell.variables_lost) == ("paused", False)
    shared_box.files.write("on", "")
    assert run("done").text == "1"


def test_a_fork_has_the_variables_and_functions_but_its_own_random_numbers(run, shared_box):
    shared_box.host_function(lambda: 1, name="one")
    run("import random")
    with shared_box.fork() as twin:
        assert twin.run_code("kept += one(); kept").text == "8"
        assert twin.run_code("random.random()").text != run("random.random()").text
    assert run("kept").text == "7"


def test_the_keepers_notices_reach_the_cell(shared_home):
    with Sandbox.create() as box:
        box.run_code("x = 1")
        os.kill(box._link.call_json("sandbox_inspect")["keeper_pid"], signal.SIGKILL)
        eventually(lambda: box._link.call_json("sandbox_inspect")["state"] == "interrupted")
        with pytest.warns(SandboxWarning):
            cell = box.run_code("'x' in globals()")
        assert cell.text == "False"
        assert "changes were lost" in cell.notices[0] and "started afresh" in cell.notices[-1]


def test_a_wake_with_the_files_alone_is_told(shared_home, tmp_path):
    (tmp_path / "mapped").write_text("old")
    with Sandbox.create(mount=f"{tmp_path}:/data") as box:
        box.run_code(
            "import mmap; f = open('/data/mapped'); x = mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ)"
        )
        box.run_code("open('file', 'w').write('kept'); x[0]")
        box.pause()
        (tmp_path / "mapped").write_text("changed")
        with pytest.warns(SandboxWarning):
            cell = box.run_code("'x' in globals(), open('file').read()")
        assert cell.text == "(False, 'kept')"
        assert "but not its processes" in cell.notices[0] and "started afresh" in cell.notices[1]
