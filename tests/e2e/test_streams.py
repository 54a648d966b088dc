"""Standard input, output and error."""

import os
import random
import signal
import subprocess

import pytest
from harness import both_platforms

FLOOD = ["head", "-c", "32M", "/dev/zero"]


@both_platforms
def test_bytes_pass_through_unchanged(glovebox):
    data = random.Random(1).randbytes(3_000_000)
    done = glovebox.exec("cat", stdin=data)
    assert (done.status, done.stdout_bytes == data) == (0, True)


def test_the_streams_are_pipes_that_can_be_polled_and_opened_again(glovebox):
    code = """
        import os, select, stat
        print([stat.S_ISFIFO(os.fstat(fd).st_mode) and not os.isatty(fd) for fd in range(3)])
        print(select.select([], [1], [])[1], select.select([0], [], [])[0])
        with open("/dev/stdout", "w") as out:
            out.write(open("/dev/stdin").read())
    """
    assert glovebox.run(code, stdin="in").ok() == "[True, True, True]\n[1] [0]\nin"


def test_output_and_error_keep_their_order(glovebox):
    code = "import os\nfor i in range(20000): os.write(1 + i % 2, b'%d,' % i)"
    done = glovebox.run(code, launcher=["sh", "-c", 'exec "$@" 2>&1', "sh"])
    assert done.ok() == "".join(f"{i}," for i in range(20000))


def test_a_conversation_needs_no_flush(glovebox):
    running = glovebox.start(*glovebox.run_arguments("for _ in range(3): print(input().upper())"))
    for word in [b"a\n", b"b\n", b"c\n"]:
        os.write(running.process.stdin.fileno(), word)
        assert running.process.stdout.readline() == word.upper()
    running.finish().ok()


def test_input_that_the_guest_never_asks_for_is_left_for_the_next_command(glovebox):
    done = glovebox.run("print('first')", launcher=["sh", "-c", '"$@"; cat', "sh"], stdin="untouched")
    assert done.ok() == "first\nuntouched"


def test_stdin_may_be_a_file_while_the_script_is_piped(glovebox):
    glovebox.write("input.txt", "from the file")
    assert glovebox.cli("run", "--stdin", "input.txt", "-", stdin="print(input())").ok() == "from the file\n"


def test_closed_standard_streams_are_harmless(glovebox):
    done = glovebox.run(
        "import sys; print(sys.stdin.read())", launcher=["sh", "-c", '"$@" <&- >&- 2>&-', "sh"]
    )
    assert (done.status, done.report["status"]) == (0, "exited")


def test_output_stops_exactly_at_its_limit(glovebox):
    done = glovebox.run("import sys; print('a' * 999); sys.stderr.write('b' * 999)", "--max-output", "1K")
    assert (done.status, done.report["status"], done.stdout) == (124, "output_limit", "a" * 999 + "\n")
    assert done.stderr.startswith(
        "b" * 24 + "\nglovebox: stopped at the 1K output limit; raise it with --max-output;"
    )
    assert glovebox.run("print('a' * 1023)", "--max-output", "1K").status == 0


@both_platforms
def test_a_closed_reader_gives_sigpipe(glovebox):
    done = glovebox.exec(*FLOOD, launcher=["sh", "-c", '"$@" | head -c 1', "sh"])
    assert (done.report["status"], done.report["signal"]) == ("signaled", signal.SIGPIPE)


def test_a_full_device_is_reported(glovebox):
    done = glovebox.run("print(1)", launcher=["sh", "-c", '"$@" >/dev/full', "sh"])
    assert done.status == 125
    assert done.stderr.endswith("glovebox: cannot write standard output: No space left on device\n")


@pytest.fixture
def unread_pipe():
    ends = os.pipe()
    yield ends
    for end in ends:
        os.close(end)


def test_a_stalled_reader_does_not_defeat_the_timeout(glovebox, unread_pipe):
    options = ["--timeout", "300ms"]
    done = glovebox.exec(*FLOOD, options=options, stdout=unread_pipe[1], stderr=subprocess.STDOUT)
    assert (done.status, done.report["status"]) == (124, "wall_limit")


def test_a_stalled_reader_does_not_defeat_an_interrupt(glovebox, unread_pipe):
    arguments = glovebox.exec_arguments(*FLOOD, options=["--timeout", "none"])
    running = glovebox.start(*arguments, stdout=unread_pipe[1])
    assert os.read(unread_pipe[0], 1) == b"\0"
    running.process.send_signal(signal.SIGINT)
    assert running.finish().status == 130
