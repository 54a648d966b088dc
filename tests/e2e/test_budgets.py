"""Each limit: its status, its message, its report, and what survives it.

Every guest here stops by itself well within the harness's caps, in case the limit does not hold."""

import pytest
from harness import WORKLOADS, both_platforms
from supervised import eventually

pytestmark = both_platforms

MIB = 1 << 20
STATUSES = {"wall_limit": 124, "cpu_limit": 124, "output_limit": 124, "memory_limit": 137}
FLAGS = {
    "wall_limit": "--timeout",
    "cpu_limit": "--cpu-time",
    "output_limit": "--max-output",
    "memory_limit": "--memory",
}
PRELUDE = """
import mmap, os, signal, sys, threading, time

def spin():
    for _ in range(2_000_000_000):
        pass
"""


def run(glovebox, lines, *options):
    return glovebox.run(PRELUDE + "\n".join(lines), *options)


def assert_stopped(done, status, guest_stderr=""):
    assert (done.status, done.report["status"]) == (STATUSES[status], status), done.stderr[-2000:]
    assert done.stderr.startswith(guest_stderr)
    (message,) = done.stderr.removeprefix(guest_stderr).strip().splitlines()
    assert message.startswith("glovebox: ")
    assert FLAGS[status] in message


def test_the_timeout_stops_a_sleeper_and_keeps_its_unflushed_output_and_files(glovebox):
    lines = ["print('so far')", "open('partial.txt', 'w').write('kept')", "time.sleep(60)"]
    done = run(glovebox, lines, "--timeout", "2", "--out", "results")
    assert_stopped(done, "wall_limit")
    assert done.stdout == "so far\n"
    assert (glovebox.folder / "results/partial.txt").read_text() == "kept"
    assert 2000 <= done.report["wall_ms"] < 30_000
    assert done.report["cpu_ms"] < 1000


def test_the_timeout_ends_detached_stopped_and_deaf_descendants(glovebox):
    lines = [
        "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())",
        "for work in (spin, lambda: time.sleep(60), lambda: os.kill(os.getpid(), signal.SIGSTOP)):",
        "    if os.fork() == 0:",
        "        os.setsid()",
        "        if os.fork() == 0:",
        "            os.write(1, b'detached\\n')",
        "            work()",
        "        os._exit(0)",
        "time.sleep(60)",
    ]
    done = run(glovebox, lines, "--timeout", "2", "--cpu-time", "none")
    assert_stopped(done, "wall_limit")
    assert done.stdout == "detached\n" * 3


def test_the_timeout_holds_while_nobody_reads_the_output(glovebox):
    code = "import sys; sys.stdout.write('x' * 20_000_000); import time; time.sleep(60)"
    running = glovebox.start(*glovebox.run_arguments(code, "--timeout", "1"))
    assert running.process.stdout.read(1) == b"x"
    assert eventually(lambda: not running.descendants(generation=2))
    assert_stopped(running.finish(), "wall_limit")


def test_cpu_time_stops_a_loop_and_keeps_its_unflushed_output(glovebox):
    lines = ["print('out', end='')", "print('err', file=sys.stderr)", "spin()"]
    done = run(glovebox, lines, "--cpu-time", "700ms")
    assert_stopped(done, "cpu_limit", guest_stderr="err\n")
    assert done.stdout == "out"
    assert 690 <= done.report["cpu_ms"] < 2000


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param(["os.fork(); os.fork(); spin()"], id="processes"),
        pytest.param(["threading.Thread(target=spin).start(); time.sleep(60)"], id="a thread"),
        pytest.param(["for _ in range(30_000_000): os.stat('/')"], id="syscalls"),
        pytest.param(
            [
                "for _ in range(2000):",
                "    if os.fork() == 0:",
                "        os._exit(sum(range(500_000)) * 0)",
                "    os.wait()",
            ],
            id="short-lived children",
        ),
    ],
)
def test_cpu_time_counts_all_the_work(glovebox, lines):
    done = run(glovebox, lines, "--cpu-time", "500ms", "--timeout", "60")
    assert_stopped(done, "cpu_limit")
    assert 490 <= done.report["cpu_ms"] < 2000


def test_waiting_costs_no_cpu_time(glovebox):
    assert run(glovebox, ["time.sleep(1.2); print('woke')"], "--cpu-time", "1").ok() == "woke\n"


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param(["kept = [b'x' * 1_000_000 for _ in range(1000)]"], id="heap"),
        pytest.param(
            [
                "area = mmap.mmap(-1, 1 << 30, flags=mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE",
                "for offset in range(0, len(area), 4096): area[offset] = 1",
            ],
            id="a touched reservation",
        ),
        pytest.param(
            [
                "data = bytearray(b'x') * 60_000_000",
                "for _ in range(8):",
                "    if os.fork() == 0:",
                "        for offset in range(0, len(data), 4096): data[offset] = 1",
                "        break",
            ],
            id="copies after fork",
        ),
    ],
)
def test_memory_stops_steady_growth(glovebox, lines):
    done = run(glovebox, ["print('growing')", *lines, "time.sleep(20)"], "--memory", "128M")
    assert_stopped(done, "memory_limit")
    assert done.stdout.startswith("growing\n")
    assert 120 * MIB < done.report["peak_memory_bytes"] < 256 * MIB


def test_one_huge_allocation_raises_memory_error_and_the_script_goes_on(glovebox):
    lines = ["try: bytearray(1 << 30)", "except MemoryError: print(len(bytearray(1 << 20)))"]
    done = run(glovebox, lines, "--memory", "128M")
    assert done.ok() == f"{MIB}\n"
    assert done.report["refused_allocations"] >= 1


def test_reservations_are_free(glovebox):
    lines = [
        "closed = mmap.mmap(-1, 10 << 30, flags=mmap.MAP_PRIVATE, prot=0)",
        "lazy = mmap.mmap(-1, 1 << 30, flags=mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE",
        "lazy[-1] = 7",
        "print(lazy[-1])",
    ]
    done = run(glovebox, lines, "--memory", "64M")
    assert done.ok() == "7\n"
    assert done.report["refused_allocations"] == 0
    assert done.report["peak_memory_bytes"] < 64 * MIB


def test_freed_memory_and_pages_shared_after_fork_count_once(glovebox):
    lines = [
        "for _ in range(6): data = None; data = b'x' * 60_000_000",
        "for _ in range(6):",
        "    if os.fork() == 0:",
        "        time.sleep(0.3); os._exit(0)",
        "print([os.wait()[1] for _ in range(6)])",
    ]
    assert run(glovebox, lines, "--memory", "128M").ok() == "[0, 0, 0, 0, 0, 0]\n"


def test_files_count_as_memory(glovebox):
    lines = [
        "with open('/tmp/big', 'wb', buffering=0) as file:",
        "    try:",
        "        for _ in range(500): file.write(bytes([1]) * (1 << 20))",
        "    except OSError as error:",
        "        file.truncate(0)",
        "        print(error.strerror)",
    ]
    done = run(glovebox, lines, "--memory", "64M")
    # The write fails, unless the guest's own pages cross the limit first.
    if done.status == 0:
        assert done.stdout == "No space left on device\n"
    else:
        assert_stopped(done, "memory_limit")
    assert 48 * MIB < done.report["peak_memory_bytes"] < 96 * MIB


def test_pids_fails_fork_with_eagain_until_a_child_is_reaped(glovebox):
    lines = [
        "children = []",
        "def start():",
        "    children.append(os.fork())",
        "    if children[-1] == 0:",
        "        time.sleep(60); os._exit(0)",
        "try:",
        "    for _ in range(40): start()",
        "except BlockingIOError:",
        "    print(len(children))",
        "os.kill(children[0], signal.SIGKILL); os.wait()",
        "start(); print('again')",
    ]
    assert run(glovebox, lines, "--pids", "8").ok() == "7\nagain\n"


def test_pids_counts_threads(glovebox):
    lines = [
        "try:",
        "    for _ in range(40): threading.Thread(target=time.sleep, args=[60], daemon=True).start()",
        "except RuntimeError as error:",
        "    print(threading.active_count(), error)",
    ]
    assert run(glovebox, lines, "--pids", "5").ok() == "5 can't start new thread\n"


def test_max_output_cuts_both_streams_at_their_sum(glovebox):
    lines = ["os.write(2, b'e' * 1023 + b'\\n')", "for _ in range(20_000): os.write(1, b'o' * 1000)"]
    done = run(glovebox, lines, "--max-output", "64K")
    assert_stopped(done, "output_limit", guest_stderr="e" * 1023 + "\n")
    assert done.stdout == "o" * (63 * 1024)


def test_output_of_exactly_the_limit_is_allowed(glovebox):
    assert run(glovebox, ["os.write(1, b'o' * 1024)"], "--max-output", "1K").ok() == "o" * 1024


def test_eight_workers_share_a_large_frame(glovebox):
    done = glovebox.run(WORKLOADS / "shared_frame.py", "--memory", "512M", "--timeout", "100")
    done.ok()
    assert 200_000_000 < done.report["peak_memory_bytes"] < 400 * MIB


def test_sandboxes_at_once_keep_their_own_answers_and_leave_no_files(glovebox):
    script = "echo; read n; echo $n > /tmp/n; echo; read _; echo $(($(cat /tmp/n) * 2))"
    home = glovebox.make_folder(glovebox.scratch / "home")
    variables = {"HOME": str(home), "TMPDIR": str(home)}
    crowd = [
        glovebox.start(*glovebox.exec_arguments("/bin/sh", "-c", script), env=variables) for _ in range(8)
    ]
    for number, running in enumerate(crowd):
        running.process.stdin.write(b"%d\n" % number)
        assert running.process.stdout.readline() + running.process.stdout.readline() == b"\n\n"
    assert [running.finish("\n").ok() for running in crowd] == [f"{2 * n}\n" for n in range(8)]
    assert [*home.iterdir(), *glovebox.folder.iterdir()] == []
