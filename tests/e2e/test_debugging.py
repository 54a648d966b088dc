"""Where a run stopped, --trace, --summary, and the escaping of the guest's text in each."""

import json
import os
import random
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from harness import PYTHON, both_platforms

CONDA = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "glovebox-dev/conda/bin/python3"
PYTHONS = [PYTHON, str(CONDA), *os.environ.get("GLOVEBOX_TEST_PYTHONS", "").split()]
NASTY = "\x1b[2J\n\x7f\x9b\u202e\u200f"


def lines(stack):
    return [(Path(frame["file"]).name, frame["line"], frame["function"]) for frame in stack["python"]]


def symbols(stack):
    return [frame["symbol"] for frame in stack["native"]]


def assert_inert(data):
    assert data.decode().replace("\n", "").isprintable()


@pytest.mark.parametrize("python", PYTHONS)
def test_a_crash_in_a_thread_without_the_gil_gives_its_python_lines(glovebox, python):
    if not Path(python).exists():
        pytest.skip("not installed")
    code = "import ctypes, threading\ndef größe():\n" + "    x = 1\n" * 200 + "\n" * 300
    code += "    ctypes.CDLL(None).strlen(8)\n    x = 2\nthreading.Thread(target=größe).start()\n"
    done = glovebox.run(code + "threading.Event().wait()", python=python)
    (stack,) = done.report["stacks"]
    assert done.status == 128 + signal.SIGSEGV
    assert lines(stack)[0] == ("script.py", 503, "größe")
    assert [name for _, _, name in lines(stack)[1:]] == ["run", "_bootstrap_inner", "_bootstrap"]
    assert "ffi_call" in symbols(stack)
    assert f"died of SIGSEGV; in thread {stack['tid']}; at script.py:503 in größe; native: " in done.stderr


@both_platforms
@pytest.mark.parametrize(
    ("work", "options", "status"),
    [
        ("while True: pass", ["--cpu-time", "0.4"], "cpu_limit"),
        ("b'x' * (50 << 20) + b'y' * (50 << 20)", ["--memory", "64M"], "memory_limit"),
        ("print('x' * 5000)", ["--max-output", "1K"], "output_limit"),
        ("time.sleep(60)", ["--timeout", "1.5"], "wall_limit"),
    ],
)
def test_a_limit_gives_the_line_in_one_message(glovebox, work, options, status):
    done = glovebox.run(f"import time\ndef work():\n    {work}\nwork()\n", *options)
    (stack,) = done.report["stacks"]
    assert done.report["status"] == status
    assert lines(stack) == [("script.py", 3, "work"), ("script.py", 4, "<module>")]
    assert "Py_BytesMain" in symbols(stack)
    assert re.fullmatch(f"glovebox: .* {options[0]}; at script.py:3 in work; native: .*\n", done.stderr)


@both_platforms
def test_a_busy_child_is_shown_with_the_line_that_waits_for_it(glovebox):
    code = "import subprocess\nsubprocess.run(['sh', '-c', 'while :; do :; done'])"
    done = glovebox.run(code, "--cpu-time", "0.6")
    child, script = done.report["stacks"]
    assert (child["name"], child["python"]) == ("sh", [])
    assert "__libc_start_main" in symbols(child)
    assert lines(script)[-1] == ("script.py", 2, "<module>")
    assert done.stderr.endswith("; the script was at script.py:2 in <module>\n")


@both_platforms
def test_a_running_thread_is_stopped_for_a_signal_from_elsewhere(glovebox):
    code = "import resource\nresource.setrlimit(resource.RLIMIT_CPU, (1, 9))\nwhile True: pass"
    done = glovebox.run(code)
    assert "Py_BytesMain" in symbols(done.report["stacks"][0])
    assert "died of SIGXCPU; at script.py:3 in <module>" in done.stderr


def test_a_handler_on_an_alternate_stack_leads_back_to_the_fault(glovebox):
    done = glovebox.run("import ctypes, faulthandler\nfaulthandler.enable()\nctypes.string_at(8)")
    assert {"ffi_call", "Py_BytesMain"} <= set(symbols(done.report["stacks"][0]))
    assert ", called from script.py:3 in <module>" in done.stderr


CRASHER = r"""
#include <stdio.h>
#include <stdlib.h>
static unsigned long junk[4096];
void inner(char how) {
    if (how == 'a') abort();
    if (how == 'o') inner(how);
    if (how == 'n') ((void (*)(void))0)();
    for (int i = 0; i < 4096; i++)
        junk[i] = i % 3 ? (unsigned long)inner + rand() % 512 : (unsigned long)junk;
    if (how == 'g') __asm__ volatile("mov %0, %%rsp; mov %0, %%rbp; ud2" : : "r"(junk));
    if (how == 'z') __asm__ volatile("xor %esp, %esp; xor %ebp, %ebp; ud2");
    /* The frame's address is an expression that jumps to itself. */
    __asm__ volatile(".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff; ud2");
}
void outer(char how) { inner(how); }
int main(int count, char **words) {
    FILE *file = fopen("kept", "w");
    fputs("whole", file);
    fclose(file);
    outer(words[1][0]);
}
"""


def crash(glovebox, program, how, number):
    done = glovebox.exec(program, how, options=["--out", "out"])
    kept = glovebox.folder / "out/kept"
    assert (done.status, done.report["status"], kept.read_text()) == (128 + number, "signaled", "whole")
    kept.unlink()
    return done.report["stacks"][0]


@both_platforms
def test_native_stacks_are_right_or_end_early(glovebox):
    program = glovebox.compile(CRASHER, "-O0", "-g")
    stack = crash(glovebox, program, "abort", signal.SIGABRT)
    at = symbols(stack).index("abort")
    assert symbols(stack)[at : at + 4] == ["abort", "inner", "outer", "main"]
    frame = stack["native"][at + 2]
    found = subprocess.check_output(["addr2line", "-fe", frame["file"], frame["offset"]], text=True)
    assert found.startswith("outer\n")

    assert symbols(crash(glovebox, program, "overflow", signal.SIGSEGV)) == ["inner"] * 64
    assert symbols(crash(glovebox, program, "null", signal.SIGSEGV))[:3] == [None, "inner", "outer"]
    for how in ["garbage", "zero", "loop"]:
        assert symbols(crash(glovebox, program, how, signal.SIGILL))[0] == "inner"


def test_damaged_tables_leave_the_outcome_and_the_files(glovebox):
    program = glovebox.compile(CRASHER, "-O0")
    whole = program.read_bytes()
    headers = subprocess.check_output(["readelf", "-SW", program], text=True)
    found = re.findall(r"\.(?:eh_frame|eh_frame_hdr|symtab) +\w+ +\w+ (\w+) (\w+)", headers)
    parts = [(int(start, 16), int(size, 16)) for start, size in found]
    (sections,) = struct.unpack_from("<Q", whole, 40)
    assert len(parts) == 3
    for seed in range(20):
        chance, damaged = random.Random(seed), bytearray(whole)
        for start, size in [*parts, (sections, len(whole) - sections)]:
            for _ in range(size // 24):
                damaged[start + chance.randrange(size)] = chance.randrange(256)
        program.write_bytes(damaged)
        assert "abort" in symbols(crash(glovebox, program, "abort", signal.SIGABRT))


def test_a_crash_of_the_sentry_prints_its_stack(glovebox):
    running = glovebox.start(*glovebox.exec_arguments("sh", "-c", "echo ready; sleep 20"))
    running.process.stdout.readline()
    pid = running.process.pid
    (sentry,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    os.kill(int(sentry), signal.SIGSEGV)
    done = running.finish()
    offsets = re.fullmatch(r"glovebox: internal error: the sentry got SIGSEGV; stack: (.*)\n", done.stderr)[1]
    names = subprocess.check_output(
        ["addr2line", "-fe", f"{glovebox.program}-sentry", *offsets.split()], text=True
    )
    assert done.status == 125
    assert {"kernel_run", "fiber_begin"} & set(names.split())


def test_the_guests_names_are_escaped_in_the_message_and_the_report(glovebox):
    code = f"""
        import ctypes, os
        ctypes.CDLL(None).prctl(15, {NASTY.encode()!r})
        os.symlink("x", {NASTY + chr(0xDCFF)!r})
        def crash(): os.abort()
        code = crash.__code__.replace(co_name={NASTY + chr(0)!r})
        crash.__code__ = code.replace(co_filename={NASTY + chr(0xDCFF)!r})
        crash()
    """
    running = glovebox.start(*glovebox.run_arguments(code, "--out", "out"))
    done = running.finish()
    (stack,) = done.report["stacks"]
    assert (stack["name"], done.report["files_left"][0]["path"]) == (NASTY, NASTY + "\\xff")
    assert lines(stack)[0] == (NASTY + "\\xff", 4, NASTY + "\\x00")
    assert done.stderr.count("\n") == 1
    assert "at \\x1b[2J\\x0a" in done.stderr
    assert_inert(done.stderr_bytes)
    assert_inert(running.report_path.read_bytes())


def test_a_message_starts_its_own_line_in_a_shared_pipe(glovebox):
    arguments = glovebox.exec_arguments("printf", "abcdef", options=["--max-output", "3"])
    done = glovebox.cli(*arguments, launcher=["sh", "-c", 'exec "$@" 2>&1', "sh"])
    assert done.stdout.startswith("abc\nglovebox: stopped at")


def test_the_trace_decodes_arguments_and_stays_json(glovebox):
    code = f"""
        import os, socket, time
        os.access({NASTY.encode() + bytes([255, 34, 92])!r}, os.R_OK | os.X_OK)
        os.access(b"\\1" * 3000, os.F_OK)
        os.write(os.open("/dev/null", os.O_WRONLY | os.O_APPEND), b"a\\0b")
        socket.socket().bind(("127.0.0.1", 8000))
        os.execv("/bin/sh", ["sh", "-c", "sleep 30 | head -c 2000 /dev/zero"])
    """
    glovebox.run(code, "--trace", "trace", "--max-output", "1K")
    data = (glovebox.folder / "trace").read_bytes()
    assert_inert(data)
    calls = [json.loads(line) for line in data.splitlines()]
    seen = [(call["syscall"], *call["args"], call.get("error")) for call in calls]
    assert ("access", NASTY + '\\xff"\\', "R_OK|X_OK", "ENOENT") in seen
    assert ("access", "\1" * 1024 + "...", "F_OK", "ENAMETOOLONG") in seen
    assert ("openat", "AT_FDCWD", "/dev/null", "O_WRONLY|O_APPEND|O_CLOEXEC", "0", None) in seen
    assert ("write", 3, "a\0b", 3, None) in seen
    assert ("bind", 4, "127.0.0.1:8000", 16, None) in seen
    assert ["sh", "-c", "sleep 30 | head -c 2000 /dev/zero"] in [
        call[2] for call in seen if call[0] == "execve"
    ]


@both_platforms
def test_the_summary_counts_calls_errors_and_blocked_time(glovebox):
    code = "import os, time\nfor i in range(50): os.getsid(0)\ntime.sleep(0.1)\nos.rmdir('missing')"
    done = glovebox.run(code, "--summary")
    rows = {row["syscall"]: row for row in done.report["summary"]}
    assert [(rows[name]["count"], rows[name]["errors"]) for name in ["getsid", "rmdir"]] == [(50, 0), (1, 1)]
    assert rows["getsid"]["blocked_us"] == 0 < rows["clock_nanosleep"]["blocked_us"]
    assert sum(row["count"] for row in rows.values()) == done.report["syscalls"]
    assert re.search(r"^getsid +50 +0 ", done.stderr, re.MULTILINE)


def test_a_call_that_never_returned_is_in_the_trace_and_the_summary(glovebox):
    done = glovebox.exec("sleep", "30", options=["--timeout", "0.7", "--summary", "--trace", "trace"])
    last = json.loads((glovebox.folder / "trace").read_text().splitlines()[-1])
    assert (last["syscall"], last["args"][2], last["result"]) == (
        "clock_nanosleep",
        {"sec": 30, "nsec": 0},
        None,
    )
    assert max(done.report["summary"], key=lambda row: row["blocked_us"])["syscall"] == "clock_nanosleep"
