"""glovebox.map and glovebox.imap on one machine."""

import io
import itertools
import os
import pty
import re
import signal
import threading
import time

import glovebox as sdk
import pytest
from glovebox import Job
from harness import ROOT
from sdk import environment, processes
from supervised import eventually

WARM = "import inspect; print(len(inspect.stack()) > 1)"  # a template leaves a frame beneath the script's


def outputs(results):
    return [result.stdout.strip() for result in results]


def test_results_come_in_order_whatever_becomes_of_each_job(shared_home, tmp_path):
    script = tmp_path / "script.py"
    script.write_text("print(__file__)")
    results = sdk.map(
        [
            "import time; time.sleep(0.2); print('slow')",
            Job("import sys; print(input(), *sys.argv[1:])", stdin="in", args=["arg"]),
            Job("while True: pass", cpu_time=0.1),
            "import os; os.abort()",
            Job("pass", files={"a": tmp_path / "missing"}),
            None,
            Job("pass", template="missing"),
            script,
            b"exit(3)",
        ]
    )
    statuses = ["exited", "exited", "cpu_limit", "signaled", "error", "error", "error", "exited", "exited"]
    assert [result.status for result in results] == statuses
    assert [result.exit_code for result in results] == [0, 0, 124, 134, 125, 125, 125, 0, 3]
    assert outputs(results[:2]) == ["slow", "in arg"]
    assert "missing" in results[4].message and "NoneType" in results[5].message
    assert results[7].stdout.endswith("script.py\n")
    assert sdk.map([]) == []


def test_jobs_share_files_and_options_but_no_state(shared_home):
    code = "import os; print(open('a').read(), os.getenv('A'), os.getenv('B'), os.listdir()); open('b', 'w')"
    jobs = [code, Job(code, files={"a": "own"}, envs={"B": "3"}), code]
    results = sdk.map(jobs, files={"a": io.StringIO("shared")}, env={"A": "1", "B": "2"}, concurrency=1)
    assert [line.split()[:3] for line in outputs(results)] == [
        ["shared", "1", "2"],
        ["own", "1", "3"],
        ["shared", "1", "2"],
    ]
    assert all("'b'" not in result.stdout and result.files == {"b": b""} for result in results)


def test_the_default_template_is_built_once_and_silently(home):
    results = sdk.map([WARM] * 3 + [Job(WARM, template=None)])
    assert outputs(results) == ["True", "True", "True", "False"]
    assert [(result.stderr, result.message) for result in results] == [("", "")] * 4
    (snapshot,) = home.glob("templates/*/*/snapshot")
    built = snapshot.stat().st_ino
    first, second = sdk.map(["import random; print(random.random())"] * 2)
    assert first.stdout != second.stdout and snapshot.stat().st_ino == built


def test_without_a_usable_store_jobs_start_cold(home):
    home.write_text("not a folder")
    assert outputs(sdk.map([WARM])) == ["False"]


@pytest.mark.parametrize("concurrency", [1, 3])
def test_the_bound_is_reached_and_not_passed(shared_home, concurrency):
    together, lock, running, most = threading.Barrier(concurrency), threading.Lock(), [], []

    def held_input():
        with lock:
            running.append(None)
            most.append(len(running))
        together.wait(60)
        time.sleep(0.05)
        running.pop()
        yield b""

    results = sdk.map(
        [Job("input", stdin=held_input()) for _ in range(2 * concurrency)], concurrency=concurrency
    )
    assert all(result.ok for result in results) and max(most) == concurrency


def test_endless_inputs_are_taken_lazily_and_closing_ends_the_jobs(shared_home):
    numbers = itertools.count()
    jobs = ("print('first')" if number == 0 else "import time; time.sleep(600)" for number in numbers)
    stream = sdk.imap(jobs, concurrency=2, timeout=None)
    assert next(stream).stdout == "first\n"
    assert next(numbers) <= 5
    assert eventually(lambda: processes(shared_home))
    stream.close()
    assert processes(shared_home) == []


def test_inputs_that_raise_lose_no_result(shared_home):
    with pytest.raises(sdk.BatchException) as caught:
        sdk.map(f"print({6 // number})" for number in (3, 2, 0, 1))
    assert outputs(caught.value.results) == ["2", "3"]
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("jobs", "keywords", "cause"),
    [
        ("print(1)", {}, "jobs must be a list"),
        (Job("pass"), {}, "jobs must be a list"),
        (["pass"], {"concurrency": 0}, "concurrency"),
        (["pass"], {"memroy": "1G"}, "try 'memory'"),
        (["pass"], {"out": "results"}, "cannot share out"),
        (["pass"], {"template": "missing"}, "no template missing"),
        (["pass"], {"python": "/no/python"}, "/no/python"),
        (["pass"], {"cluster": True}, "cluster must be"),
    ],
)
def test_a_mistake_in_what_all_share_is_raised(shared_home, jobs, keywords, cause):
    with pytest.raises(sdk.SandboxException, match=cause):
        sdk.map(jobs, **keywords)


def test_the_bar_is_drawn_on_a_terminal_alone(shared_home, monkeypatch, capsys):
    sdk.map(["pass"])
    assert capsys.readouterr().err == ""
    master, slave = pty.openpty()
    with open(master, "rb", 0) as screen, open(slave, "w") as terminal, monkeypatch.context() as patch:
        patch.setattr("sys.stderr", terminal)
        sdk.map(["pass"] * 3, progress=False)
        sdk.map(["pass", "exit(1)"])
        lines = screen.readline().decode().split("\r")
    assert " 0/2" in lines[1]
    assert lines[-2].startswith(f"[{'#' * 30}] 2/2, 1 failed")


def test_ctrl_c_leaves_no_process_thread_or_file(glovebox, shared_home):
    code = """
        import glovebox, threading
        def announce():
            print("running", flush=True)
            yield b""
        try:
            sleeper = "import time; time.sleep(600)"
            glovebox.map((glovebox.Job(sleeper, stdin=announce()) for _ in range(99)), timeout=None)
        except KeyboardInterrupt:
            print("threads:", threading.active_count())
        """
    temporary = glovebox.make_folder("temporary")
    command = ["python3", glovebox.script(code)]
    running = glovebox.start_on_host(command, env={**environment(shared_home), "TMPDIR": str(temporary)})
    assert running.process.stdout.readline().startswith(b"running")
    os.killpg(running.process.pid, signal.SIGINT)
    assert running.finish().ok().endswith("threads: 1\n")
    assert list(temporary.iterdir()) == []


def test_ctrl_c_while_a_thread_is_starting_leaves_none(glovebox, shared_home):
    code = """
        import glovebox, signal, threading, time
        def start_late(thread, bootstrap=threading.Thread._bootstrap):
            if thread.name == "glovebox-map":
                time.sleep(0.05)
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                time.sleep(0.05)
            bootstrap(thread)
        threading.Thread._bootstrap = start_late
        try:
            glovebox.map(["pass"])
        except KeyboardInterrupt:
            print("threads:", threading.active_count())
        """
    running = glovebox.start_on_host(["python3", glovebox.script(code)], env=environment(shared_home))
    assert running.finish().ok() == "threads: 1\n"


def test_the_guides_examples_run(shared_home, capsys):
    exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/batches.md").read_text(), re.DOTALL)), {})
    assert capsys.readouterr().out == "0\n1\n2\n"
