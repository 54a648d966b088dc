"""Several jobs in one sentry: each has its own limits, and none can spoil the sandbox for the others."""

import os
import signal
from pathlib import Path

import pytest
from harness import BUILD, PYTHON, both_platforms
from job_cases import CASES
from supervised import eventually, read_proc

SPIN = "i=0; while [ $i -lt 100000000 ]; do i=$((i+1)); done"


class Box:
    def __init__(self, glovebox, *options):
        self.glovebox = glovebox
        platform = ["--platform", glovebox.platform] if glovebox.platform else []
        self.creation = glovebox.start("create", "box", "--python", PYTHON, *platform, *options)
        self.creation.finish().ok()

    def start(self, verb, *arguments):
        report = self.glovebox.scratch / f"report-{len(self.glovebox.started)}.json"
        return self.glovebox.start(verb, "--sandbox", "box", "--report", report, *arguments)

    def start_shell(self, script, *options):
        return self.start("exec", *options, "--", "sh", "-c", script)

    def shell(self, script, *options):
        return self.start_shell(script, *options).finish()

    def python(self, code, *options):
        return self.start("run", *options, self.glovebox.script(code)).finish()

    def running(self, name):
        return self.shell("cat /proc/[0-9]*/comm; true").ok().split().count(name)


@both_platforms
@pytest.mark.parametrize(
    "option, work, status",
    [
        ("--timeout=0.5", "sleep 60", "wall_limit"),
        ("--cpu-time=0.3", SPIN, "cpu_limit"),
        ("--max-output=100k", "head -c 10000000 /dev/zero", "output_limit"),
    ],
    ids=["wall", "cpu", "output"],
)
def test_a_limit_takes_the_descendants_and_no_other_job(glovebox, option, work, status):
    box = Box(glovebox)
    box.shell("echo kept > file; tail -f /dev/null &").ok()
    done = box.shell(f"trap '' TERM HUP; setsid sleep 60 & (sleep 60 &); {work}", option)
    assert (done.status, done.report["status"]) == (124, status)
    assert (box.running("sleep"), box.running("tail")) == (0, 1)
    assert box.shell("cat file").ok() == "kept\n"


def test_a_limit_names_the_python_line(glovebox):
    done = Box(glovebox).python("def spin():\n    for _ in range(10**10): pass\nspin()", "--cpu-time=0.5")
    assert "script.py:2 in spin" in done.stderr


def test_processes_that_have_ended_count_towards_the_cpu_limit(glovebox):
    done = Box(glovebox).shell("for i in $(seq 20000); do /bin/true; done", "--cpu-time=0.3", "--timeout=100")
    assert done.report["status"] == "cpu_limit"
    assert done.report["cpu_ms"] >= 300


def test_a_job_is_not_charged_for_another(glovebox):
    box = Box(glovebox)
    waiting = box.start_shell("echo ready; read line", "--cpu-time=0.3")
    waiting.process.stdout.readline()
    busy = box.python("import os\nfor _ in range(10**9): os.stat('/')", "--cpu-time=1")
    assert busy.report["status"] == "cpu_limit"
    assert waiting.finish("\n").report["status"] == "exited"


def test_descendants_outlive_their_command_under_its_cpu_limit(glovebox):
    box = Box(glovebox)
    box.shell("mkfifo go done").ok()
    script = f"(read x < go; echo unheard && echo wrote > done; {SPIN}; sleep 60) &"
    assert box.shell(script, "--cpu-time=0.5").ok() == ""
    assert box.shell("echo > go; cat done").ok() == "wrote\n"
    assert eventually(lambda: box.running("sh") == 1)


@both_platforms
def test_out_of_memory_kills_the_largest_process_and_keeps_the_files(glovebox):
    box = Box(glovebox, "--memory=96M")
    box.shell("echo kept > file; sleep 60 &").ok()
    done = box.python("held = []\nfor _ in range(400): held.append(b'x' * (1 << 20))")
    assert (done.status, done.report["status"]) == (137, "memory_limit")
    assert box.running("sleep") == 1
    after = box.shell("cat file")
    assert after.ok() == "kept\n"
    assert after.report["peak_memory_bytes"] < 48 << 20 < done.report["peak_memory_bytes"]


FILL_BY_MAPPING = """
import mmap
file = open("full", "w+b")
file.truncate(400 << 20)
pages = mmap.mmap(file.fileno(), 0)
for offset in range(0, len(pages), 4096):
    pages[offset] = 1
"""


@pytest.mark.parametrize(
    "fill",
    [
        "open('full', 'wb').writelines(bytes(1 << 20) for _ in range(400))",
        "import os\nos.mkdir('full')\nfor i in range(10**6): os.symlink('x' * 2000, f'full/{i}')",
        FILL_BY_MAPPING,
    ],
    ids=["data", "names", "mapping"],
)
def test_a_sandbox_full_of_files_can_still_run_a_command(glovebox, fill):
    box = Box(glovebox, "--memory=64M")
    done = box.python(fill)
    assert "No space left" in done.stderr or done.report["status"] == "memory_limit"
    glovebox.cli("pause", "box").ok()
    assert box.start("run", "-c", "print(1)").finish().ok() == "1\n"
    assert box.shell("rm -r full && head -c 20000000 /dev/zero > again && echo done").ok() == "done\n"


@pytest.mark.parametrize("options", [[], ["--trace=trace.json"]], ids=["output", "trace"])
def test_a_stalled_client_disturbs_no_other(glovebox, options):
    box = Box(glovebox)
    stalled = box.start_shell("echo ready; head -c 20000000 /dev/zero", *options)
    stalled.process.stdout.readline()
    stalled.process.send_signal(signal.SIGSTOP)
    assert box.shell("echo other").ok() == "other\n"
    glovebox.cli("checkpoint", "box", "meanwhile").ok()
    stalled.process.send_signal(signal.SIGCONT)
    assert len(stalled.finish().ok()) == 20000000


def test_a_client_that_vanishes_takes_its_job_alone(glovebox):
    box = Box(glovebox)
    staying, vanishing = (
        box.start_shell("echo ready; cat"),
        box.start_shell("sleep 60 & echo ready; sleep 60"),
    )
    for client in staying, vanishing:
        client.process.stdout.readline()
    vanishing.process.kill()
    assert eventually(lambda: box.running("sleep") == 0)
    assert staying.finish("still here").ok() == "still here"


def test_each_client_has_a_console_whose_end_spares_the_background(glovebox):
    box = Box(glovebox)
    for _ in range(2):
        master, slave = os.openpty()
        with open(master, "rb", 0) as screen, open(slave, "rb", 0) as terminal:
            command = ["exec", "--sandbox", "box", "--", "sh", "-c", "sleep 60 & tty"]
            glovebox.start(*command, stdin=terminal, stdout=terminal, stderr=terminal).process.wait()
            assert screen.readline().startswith(b"/dev/pts/")
    glovebox.cli("pause", "box").ok()
    assert box.running("sleep") == 2
    box.shell("kill $(grep -l sleep /proc/[0-9]*/comm | cut -d/ -f3)").ok()
    assert eventually(lambda: box.shell("ls /dev/pts").ok() == "")


def test_out_has_only_what_changed_during_the_command(glovebox):
    box = Box(glovebox)
    box.shell("mkdir folder; echo 1 > folder/old; echo 1 > changed; echo 1 > folder/same").ok()
    box.shell("echo 2 > changed; echo 2 > folder/new; cat folder/same", "--out=out").ok()
    out = glovebox.folder / "out"
    found = {str(path.relative_to(out)): path.read_text() for path in out.rglob("*") if path.is_file()}
    assert found == {"changed": "2\n", "folder/new": "2\n"}


def test_a_command_can_reopen_a_home_that_another_closed(glovebox):
    box = Box(glovebox)
    box.shell("echo kept > file; chmod 0 .").ok()
    assert box.shell("chmod 755 /home/user; cat file").ok() == "kept\n"


def test_an_idle_sandbox_never_runs(glovebox):
    box = Box(glovebox)
    box.shell("sleep 60 &").ok()
    (sentry, *_) = sorted(pid for pid in box.creation.pids() if "sentry" in read_proc(pid, "comm"))
    readings = []

    def has_rested():
        readings.append(read_proc(sentry, "schedstat"))
        return len(readings) > 30 and len(set(readings[-30:])) == 1

    assert eventually(has_rested)


@pytest.mark.parametrize("case", CASES)
def test_a_kept_job(glovebox, case):
    Box(glovebox)
    script = Path(__file__).with_name("job_cases.py")
    glovebox.start_on_host([PYTHON, script, BUILD / "libglovebox.so", case], lasting=True).finish().ok()
