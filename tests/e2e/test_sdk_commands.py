"""A sandbox's commands and terminals."""

import asyncio
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sdk import glovebox, start_python
from supervised import eventually


@pytest.fixture
def commands(shared_box):
    yield shared_box.commands
    assert eventually(lambda: not shared_box.commands.list())


def test_a_command_gives_its_output(commands):
    assert commands.run("echo $A $PWD", False, {"A": "b"}, "/tmp").stdout == "b /tmp\n"
    done = commands.run("echo $A $PWD; printf 'a\\377\\0' >&2; cat", envs={"A": "b"}, cwd="/tmp")
    assert (done.stdout, done.stderr, done.stderr_bytes) == ("b /tmp\n", "a\ufffd\0", b"a\xff\0")
    assert (done.exit_code, done.error, done.status) == (0, None, "exited")
    assert commands.run(["echo", "$A; b"]).stdout == "$A; b\n"
    assert commands.run("echo $PATH").stdout == commands.run(["printenv", "PATH"]).stdout


def test_a_failure_raises_with_the_result(commands):
    with pytest.raises(glovebox.CommandExitException, match="exited with 3: bad") as caught:
        commands.run("echo out; echo bad >&2; exit 3")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.exit_code, copy.stdout, copy.stderr) == (3, "out\n", "bad\n")
    assert commands.run(["missing"], check=False).exit_code == 127


def test_limits_raise_and_keep_the_output(commands):
    with pytest.raises(glovebox.TimeoutException) as caught:
        commands.run("sleep 99", timeout=0.1)
    assert caught.value.result.status == "wall_limit"
    with pytest.raises(glovebox.CommandExitException, match="output") as caught:
        commands.run("yes", max_output=100_000)
    assert (caught.value.status, caught.value.stdout) == ("output_limit", "y\n" * 50_000)


def test_callbacks_never_see_half_a_character(commands):
    seen = []
    handle = commands.run(r"printf 'a\303'; read; printf '\251\303'", True, stdin=True, on_stdout=seen.append)
    assert eventually(lambda: seen == ["a"])
    handle.send_stdin("\n")
    assert handle.wait().stdout == "".join(seen) == "aé\ufffd"


def test_a_callback_that_raises_kills_the_command(commands):
    with pytest.raises(ZeroDivisionError):
        commands.run("echo a; sleep 99", on_stdout=lambda text: 1 / 0)


def test_input_streams_to_a_command(commands):
    data = os.urandom(2 << 20)
    assert commands.run("cat", stdin=data).stdout_bytes == data
    handle = commands.run("cat", background=True, stdin=True)
    commands.send_stdin(handle.pid, data)
    commands.close_stdin(handle.pid)
    with pytest.raises(glovebox.InvalidArgumentException, match="stdin=True"):
        handle.send_stdin("a")
    assert handle.wait().stdout_bytes == data


def test_input_that_is_never_read_times_out(commands):
    handle = commands.run("sleep 99", background=True, stdin=True)
    with pytest.raises(glovebox.TimeoutException):
        handle.send_stdin(bytes(8 << 20), request_timeout=0.05)
    assert handle.kill()


def test_a_background_command_is_not_held_up_by_its_output(shared_box, commands):
    handle = commands.run("head -c 3000000 /dev/zero; touch finished", background=True)
    assert eventually(lambda: shared_box.files.exists("finished"))
    assert sum(len(stdout) for stdout, _, _ in handle) == 3_000_000


def test_a_background_command_is_listed_taken_up_and_killed(commands):
    first = commands.run("echo one; read; echo two; sleep 99", background=True, stdin=True)
    assert next(iter(first)) == ("one\n", None, None)
    [listed] = commands.list()
    assert (listed.pid, listed.args[-1], first.exit_code) == (
        first.pid,
        "echo one; read; echo two; sleep 99",
        None,
    )
    first.disconnect()

    second = commands.connect(first.pid)
    second.send_stdin("\n")
    assert next(iter(second)) == ("two\n", None, None)
    assert commands.kill(first.pid)
    assert second.wait(check=False).exit_code == 137
    assert (second.kill(), commands.kill(first.pid)) == (False, False)
    with pytest.raises(glovebox.NotFoundException):
        commands.connect(first.pid)


def test_a_terminal_has_a_size_and_takes_keys(shared_box):
    pty, screen = shared_box.pty, []
    terminal = pty.create(glovebox.PtySize(rows=24, cols=80))
    pty.resize(terminal.pid, glovebox.PtySize(rows=30, cols=100))
    pty.send_stdin(terminal.pid, b"echo $TERM $(stty size); exit\n")
    terminal.wait(on_pty=screen.append)
    assert b"xterm-256color 30 100\r\n" in b"".join(screen)


def test_threads_share_a_sandbox(shared_box):
    def work(number):
        shared_box.files.write(f"thread-{number}", str(number))
        return int(shared_box.commands.run(["cat", f"thread-{number}"]).stdout)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(32))) == list(range(32))


def test_ctrl_c_kills_the_command_and_spares_the_sandbox(shared_home, shared_box, commands):
    code = f"""
        box = glovebox.Sandbox.connect("{shared_box.sandbox_id}")
        try:
            box.commands.run("echo running; sleep 99", on_stdout=lambda text: print(text, end="", flush=True))
        except KeyboardInterrupt:
            print(box.commands.run("echo usable").stdout, end="", flush=True)
            input()
    """
    with start_python(shared_home, code) as caller:
        assert caller.stdout.readline() == "running\n"
        caller.send_signal(signal.SIGINT)
        assert caller.stdout.readline() == "usable\n"
        assert eventually(lambda: not commands.list())


def test_the_async_twin_runs_and_cancels_commands(shared_box, commands):
    async def main():
        box = await glovebox.AsyncSandbox.connect(shared_box.sandbox_id)
        lines = asyncio.Queue()
        flood = asyncio.ensure_future(box.commands.run("echo on; sleep 99", on_stdout=lines.put))
        assert await lines.get() == "on\n"
        handle = await box.commands.run("cat", background=True, stdin=True, on_stdout=lines.put)
        await handle.send_stdin("typed")
        assert await lines.get() == "typed"
        await handle.close_stdin()
        assert [piece async for piece in handle] == [("typed", None, None)]
        assert (await handle.wait()).exit_code == 0
        flood.cancel()
        with pytest.raises(asyncio.CancelledError):
            await flood

        terminal = await box.pty.create(glovebox.PtySize(24, 80), on_data=lines.put)
        assert isinstance(await lines.get(), bytes)
        assert await box.pty.kill(terminal.pid)

    asyncio.run(main())
    assert eventually(lambda: "glovebox" not in [thread.name for thread in threading.enumerate()])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"user": "root"}, "only user"),
        ({"memory": "1G"}, "give it to Sandbox.create"),
        ({"backgroud": True}, "try 'background'"),
        ({"on_stdout": []}, "a callback must be a function"),
    ],
)
def test_misuse_is_named(commands, keywords, message):
    with pytest.raises(glovebox.InvalidArgumentException, match=message):
        commands.run("true", **keywords)
