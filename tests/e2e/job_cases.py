"""What test_jobs.py needs the library for. Run as `job_cases.py LIBRARY CASE`, with a sandbox named box."""

import ctypes
import json
import sys
import time
from ctypes import byref, c_char_p, c_double, c_size_t, c_uint64, c_void_p

STDOUT, STDERR, ENDED, DETACHED = 2, 3, 5, 6
BACKLOG = 128 << 10
CASES = {}
library = None


def case(function):
    CASES[function.__name__] = function
    return function


def call(name, *arguments):
    error = ctypes.create_string_buffer(2048)
    result = getattr(library, f"glovebox_{name}")(*arguments, error)
    assert result == 0, (name, result, error.raw[8:].partition(b"\0")[0])


class Command:
    def __init__(self, script=None, *, take=0, **options):
        self.handle, self.output = c_void_p(), b""
        if script is None:
            call("command_attach", b"box", c_uint64(0), b"job", take, byref(self.handle))
            return
        settings = c_void_p(library.glovebox_options_new())
        for name, value in {"sandbox": "box", **options}.items():
            call("options_set", settings, name.replace("_", "-").encode(), value and value.encode())
        arguments = (c_char_p * 4)(b"bash", b"-c", script.encode(), None)
        call("command_start", settings, 0, arguments, byref(self.handle))

    def until(self, wanted=None):
        """Reads up to this output, or else to the last event."""
        data, size = c_void_p(), c_size_t()
        while wanted is None or wanted not in self.output:
            event = library.glovebox_command_next(self.handle, -1, byref(data), byref(size))
            if event in (STDOUT, STDERR):
                self.output += ctypes.string_at(data, size.value)
            elif event in (ENDED, DETACHED):
                assert wanted is None, self.output
                return event
        return None

    def write(self, data):
        assert library.glovebox_command_write(self.handle, data, c_size_t(len(data))) == len(data)

    def finish(self):
        assert self.until() == ENDED
        return json.loads(library.glovebox_command_report(self.handle))

    def detach(self):
        call("command_detach", self.handle)
        assert self.until() == DETACHED


def kept(script, **options):
    command = Command(script, keep=None, label="job", **options)
    command.until(b"ready")
    return command


def run(script):
    assert Command(script).finish()["exit_code"] == 0


@case
def keeps_its_latest_output_and_its_outcome_over_a_pause():
    run("mkfifo go done")
    kept("echo ready; read x < go; seq 200000; echo > done; exit 7").detach()
    run("echo > go; cat done")
    call("sandbox_pause", b"box")
    command = Command()
    assert command.finish()["exit_code"] == 7
    assert BACKLOG // 2 < len(command.output) <= BACKLOG
    assert b"".join(b"%d\n" % number for number in range(1, 200001)).endswith(command.output)


@case
def goes_to_the_client_that_takes_it():
    first = kept("echo ready; read line; echo got $line")
    second = Command(take=1)
    second.write(b"this\n")
    assert second.finish()["exit_code"] == 0
    assert (first.until(), second.output) == (DETACHED, b"got this\n")


@case
def has_a_pty_that_lasts_over_a_pause():
    command = kept("stty size; echo ready; read line; stty size; echo got $line; sleep 60", pty="24x80")
    assert command.output.startswith(b"24 80\r\n")
    call("sandbox_pause", b"box")
    assert command.until() == DETACHED
    command = Command()
    call("command_resize", command.handle, 30, 100)
    command.write(b"wrong\x15right\r")
    command.until(b"30 100\r\ngot right\r\n")
    command.write(b"\x03")
    assert command.finish()["signal"] == 2


@case
def loses_none_of_a_ptys_output():
    command = Command("seq 100000", pty="24x80")
    time.sleep(0.2)  # lets the window fill
    assert command.finish()["exit_code"] == 0
    assert command.output == b"".join(b"%d\r\n" % number for number in range(1, 100001))


@case
def has_new_limits_for_each_cell():
    command = kept("echo ready; while read size; do printf %${size}s; echo end$size; done", max_output="1000")
    for size in 700, 701, 702, 1001:
        call("command_rearm", command.handle, c_double(60), c_double(60), c_uint64(1000))
        command.write(b"%d\n" % size)
        if size < 1000:
            command.until(b"end%d\n" % size)
    assert command.finish()["status"] == "output_limit"


@case
def keeps_its_time_limit_over_a_pause():
    command = kept("echo ready; sleep 60")
    call("command_rearm", command.handle, c_double(1), c_double(60), c_uint64(1000))
    command.detach()
    call("sandbox_pause", b"box")
    assert Command().finish()["status"] == "wall_limit"


if __name__ == "__main__":
    library = ctypes.CDLL(sys.argv[1])
    library.glovebox_options_new.restype = c_void_p
    library.glovebox_command_report.restype = c_char_p
    library.glovebox_command_write.restype = c_size_t
    CASES[sys.argv[2]]()
