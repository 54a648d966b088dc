"""glovebox on a terminal. Each test makes a pty, and waits for output rather than for time."""

import os
import re
import select
import shlex
import signal
import termios

import pytest
from harness import PYTHON, both_platforms, both_users
from supervised import eventually, status_field

PATIENCE = 30
SHELL = ["bash", "--norc"]


class Terminal:
    def __init__(self, glovebox):
        self.glovebox = glovebox
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.master, (24, 200))
        self.modes = termios.tcgetattr(self.slave)
        self.unread = ""

    def start_on_host(self, *command, **keywords):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.slave)
        # The launcher leads a session already, so it can take the terminal as its controlling one.
        take = f"import fcntl, os, sys; fcntl.ioctl(2, {termios.TIOCSCTTY}, 0)"
        take += "; os.execvp(sys.argv[1], sys.argv[1:])"
        self.running = self.glovebox.start_on_host(
            [PYTHON, "-Sc", take, *command], env={"TERM": "dumb", "PS1": "outer> "}, **streams | keywords
        )

    def start(self, arguments, **keywords):
        self.start_on_host(self.glovebox.program, *arguments, **keywords)

    def command(self, arguments):
        return shlex.join(map(str, [self.glovebox.program, *arguments]))

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, pattern):
        """Gives the output up to the end of the match."""
        while not (match := re.search(pattern, self.unread)):
            assert select.select([self.master], [], [], PATIENCE)[0], f"no {pattern!r} in {self.unread!r}"
            self.unread += os.read(self.master, 4096).decode(errors="replace")
        seen, self.unread = self.unread[: match.end()], self.unread[match.end() :]
        return seen

    def ask(self, text, pattern):
        self.type(text)
        return self.expect(pattern)

    def finish(self):
        done = self.running.finish()
        assert termios.tcgetattr(self.slave) == self.modes
        return done


@pytest.fixture
def terminal(glovebox):
    made = Terminal(glovebox)
    yield made
    os.close(made.master)
    os.close(made.slave)


def shell_arguments(glovebox):
    return glovebox.exec_arguments(*SHELL, options=["--env", "PS1=inner> "])


@both_platforms
@both_users
def test_a_shell_has_job_control(glovebox, terminal):
    terminal.start(shell_arguments(glovebox))
    assert "job control" not in terminal.expect("inner> ")
    terminal.ask("tty; echo $TERM\r", "/dev/pts/0\r\ndumb\r\ninner> ")
    terminal.ask("sed 's/^/got /'\r", "got /'\r\n")
    assert eventually(lambda: termios.tcgetattr(terminal.slave) == terminal.modes)
    terminal.ask("onx\x7fe\r", "got one\r\n")
    terminal.ask("\x1a", "(?s)Stopped.*inner> ")
    terminal.ask("fg\r", "got /'\r\n")
    terminal.ask("two\r", "got two\r\n")
    terminal.ask("\x03", "inner> ")
    terminal.ask("exit $?\r", "exit\r\n")
    assert terminal.finish().status == 130


@pytest.mark.skipif(
    not os.path.exists("/usr/lib/python3.11/test/test_pty.py"), reason="needs CPython's suite"
)
def test_cpythons_terminal_tests_pass(glovebox, terminal):
    terminal.start(glovebox.exec_arguments("python3", "-m", "test", "test_pty", "test_openpty", "test_ioctl"))
    assert "All 3 tests OK" in terminal.expect("Total duration")
    assert terminal.finish().status == 0


def test_keys_at_a_shell_spare_the_script_that_started_it(glovebox, terminal):
    terminal.start_on_host(
        "sh", "-c", terminal.command(shell_arguments(glovebox)) + "; read x; echo after $x"
    )
    terminal.expect("inner> ")
    terminal.ask("sh -c 'echo $((6*7)); exec sleep 100'\r", "42\r\n")
    terminal.ask("\x03", "inner> ")
    terminal.ask("exit\r", "exit\r\nexit\r\n")
    terminal.ask("all\r", "after all")
    assert terminal.finish().status == 0


@pytest.mark.parametrize("arguments", [["run", "--python", PYTHON], ["exec", "--", "python3"]])
def test_the_python_prompt_survives_ctrl_c_and_ends_at_ctrl_d(terminal, arguments):
    terminal.start(arguments)
    terminal.expect(">>> ")
    terminal.ask("print(6 * 7); sum(0 for _ in iter(int, 1))\r", "42\r\n")
    terminal.ask("\x03", "KeyboardInterrupt\r\n>>> ")
    # Python exits as interrupted if its last statement was.
    terminal.ask("6 * 9\r", "54\r\n>>> ")
    terminal.type("\x04")
    assert terminal.finish().status == 0


def test_an_idle_prompt_never_wakes(terminal):
    terminal.start(["run", "--python", PYTHON])
    terminal.expect(">>> ")

    def switches():
        return [status_field(pid, "voluntary_ctxt_switches") for pid in terminal.running.pids()]

    def quiet():
        before = switches()
        select.select([], [], [], 0.3)
        return switches() == before and {
            status_field(pid, "State") for pid in terminal.running.pids()
        } <= set("St")

    assert eventually(quiet)


def test_resizing_reaches_the_guest(glovebox, terminal):
    code = """
        import os, signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
        print(*os.get_terminal_size())
        signal.sigwait([signal.SIGWINCH])
        print(*os.get_terminal_size())
    """
    terminal.start(glovebox.run_arguments(code))
    terminal.expect("200 24\r\n")
    termios.tcsetwinsize(terminal.master, (50, 132))
    terminal.expect("132 50\r\n")
    assert terminal.finish().status == 0


def test_only_streams_that_are_terminals_become_one(glovebox, terminal):
    code = "import os; print([os.isatty(fd) for fd in range(3)], repr(open('/dev/tty').read()))"
    with open(os.devnull) as nothing:
        terminal.start(glovebox.run_arguments(code), stdin=nothing, stdout=-1)
    assert terminal.finish().ok() == "[False, False, True] ''\n"


def test_a_password_is_not_echoed(glovebox, terminal):
    terminal.start(glovebox.run_arguments("import getpass; print(len(getpass.getpass()), input('name? '))"))
    terminal.expect("Password: ")
    assert terminal.ask("secret\r", r"name\? ") == "\r\nname? "
    assert terminal.ask("me\r", "6 me\r\n") == "me\r\n6 me\r\n"
    assert terminal.finish().status == 0


def test_type_ahead_stays_for_the_caller(glovebox, terminal):
    terminal.type("for the shell\r")
    code = "import select; p = select.poll(); p.register(0, 0); p.poll(50); print('done')"
    terminal.start(glovebox.run_arguments(code))
    terminal.expect("done\r\n")
    assert terminal.finish().status == 0
    os.set_blocking(terminal.slave, False)
    assert os.read(terminal.slave, 100) == b"for the shell\n"


STUBBORN = """
    import signal, sys, tty
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tty.setraw(0)
    print("raw", end="")
    while sys.stdin.read(1) != "m":
        pass
    print("x" * 2000, end="")
"""


@pytest.mark.parametrize("ending", ["\x03", signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1])
def test_a_script_in_raw_mode_can_be_ended_and_the_terminal_is_restored(glovebox, terminal, ending):
    terminal.start(glovebox.run_arguments(STUBBORN))
    terminal.expect("raw")
    assert not termios.tcgetattr(terminal.slave)[3] & termios.ICANON
    if ending == "\x03":
        terminal.type(ending)
    else:
        terminal.running.process.send_signal(ending)
    assert terminal.finish().status == 128 + (signal.SIGINT if ending == "\x03" else ending)


def test_a_limit_is_announced_on_a_clean_line(glovebox, terminal):
    terminal.start(glovebox.run_arguments(STUBBORN, "--max-output", "1K"))
    terminal.expect("raw")
    terminal.ask("m", "x\r\nglovebox: stopped at the 1K output limit.*\r\n")
    assert terminal.finish().status == 124


def test_a_background_run_leaves_the_terminal_alone(glovebox, terminal):
    terminal.start_on_host(*SHELL)
    terminal.expect("outer> ")
    command = terminal.command(glovebox.run_arguments("import tty; tty.setraw(0); print(6 * 7)"))
    terminal.ask(f"{command} & wait $!; echo status $?\r", "(?s)42\r\n.*status 0\r\n")


def test_ctrl_z_suspends_a_script_and_fg_brings_its_modes_back(glovebox, terminal):
    terminal.start_on_host(*SHELL)
    terminal.expect("outer> ")
    terminal.ask(terminal.command(glovebox.run_arguments(STUBBORN)) + "\r", "\nraw")
    terminal.ask("\x1a", "(?s)Stopped.*outer> ")
    terminal.ask("fg\r", "script.py\r\n")
    terminal.ask("m", "x{2000}outer> ")
