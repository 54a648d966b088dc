"""Everything that a guest can make the sandbox hold is charged: each flood of bench/floods/ meets its limit.

A flood stops by itself at four times the limit, in case the limit does not hold."""

import shutil
import sys

import pytest
from harness import BUILD, PYTHON, ROOT, both_platforms

sys.path.append(str(ROOT / "bench"))
from budgets_floods import FLOODS, MIB, OVERDRAW, STOPPED, make_venv, title
from budgets_host import allowance, sandbox_bytes

pytestmark = both_platforms


def start(glovebox, name, mebibytes, *options, **keywords):
    program = shutil.copy(BUILD / "bench/floods", glovebox.guests)
    python, files = PYTHON, []
    if name == "copy-up":
        python, *files = make_venv(PYTHON, glovebox.scratch / "venv", mebibytes * MIB)
    command = [program, name, str(mebibytes), *files]
    return glovebox.start(*glovebox.exec_arguments(*command, options=options, python=python), **keywords)


def held_bytes(running):
    try:
        return sandbox_bytes(running.process.pid)
    except PermissionError:
        return running.memory()


@pytest.mark.parametrize("flood", FLOODS, ids=title)
def test_a_flood_meets_its_limit(glovebox, flood):
    limit = 3 if flood.small else 24
    options = [f"--memory={limit}M", *flood.options]
    running = start(glovebox, flood.name, OVERDRAW * limit, *options)
    verdict = running.process.stdout.readline().decode().strip()
    if verdict == "unstopped" and STOPPED in flood.endings:
        running.process.wait()  # on a loaded host, the flood can end before the next sample
    held = held_bytes(running)
    done = running.finish()
    status = done.report["status"]
    assert (verdict if status == "exited" else status) in flood.endings, done.stderr[-500:]
    assert done.status == {"exited": 0, STOPPED: 137, "output_limit": 124}[status]
    assert status != "exited" or held <= allowance(limit * MIB)


def test_freed_blocks_that_the_sentry_cannot_give_back_stay_charged(glovebox):
    code = """
        import ctypes, os, time
        libc = ctypes.CDLL(None)
        file = os.open('holes', os.O_WRONLY | os.O_CREAT)
        for _ in range(48): os.write(file, bytes(1 << 20))
        for offset in range(0, 48 << 20, 8192):
            assert libc.fallocate(file, 3, ctypes.c_long(offset), ctypes.c_long(4096)) == 0
        kept = b'x' * (28 << 20)
        time.sleep(20)
    """
    assert glovebox.run(code, "--memory=64M").report["status"] == STOPPED


@pytest.mark.parametrize("restriction", [None, "namespaces"])
def test_cpu_time_counts_live_processes_that_each_used_less_than_a_tick(glovebox, restriction):
    launcher = glovebox.strict_host(restriction) if restriction else ()
    running = start(glovebox, "brief-children", 600, "--cpu-time=300ms", launcher=launcher)
    assert running.process.stdout.readline() == b""
    report = running.finish().report
    assert report["status"] == "cpu_limit"
    assert 290 <= report["cpu_ms"] < 500


def test_cpu_time_ends_a_long_copy_up(glovebox):
    report = start(glovebox, "copy-up", 1500, "--memory=2G", "--cpu-time=50ms").finish().report
    assert report["status"] == "cpu_limit"
    assert report["peak_memory_bytes"] < 750 * MIB


def test_one_cpu_holds_two_busy_processes(glovebox):
    report = start(glovebox, "spin-in-two", 8, "--cpus=1").finish().report
    assert report["status"] == "exited"
    assert report["guest_cpu_ms"] < 1.2 * report["wall_ms"] + 100


def test_a_line_of_descent_pays_for_the_hosts_links_between_its_mappings(glovebox):
    """The processes and their mappings alone would fit."""
    done = start(glovebox, "inherited-mappings", 256, "--memory=100M").finish()
    assert done.stdout == "ENOMEM\n" or done.report["status"] == STOPPED
