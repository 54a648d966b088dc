"""The command line: its forms, its mistakes, its report and how it ends."""

import json
import os
import signal
import struct
from pathlib import Path

import pytest
from harness import PYTHON, both_platforms, both_users

SHOW_ARGUMENTS = "import sys; print(__name__, sys.argv[1:])"


def assert_one_line(done, status, *words):
    assert (done.status, done.stdout) == (status, ""), done.stderr
    assert done.stderr.startswith("glovebox: ")
    assert done.stderr.count("\n") == 1, done.stderr
    for word in words:
        assert word in done.stderr


def test_help_lists_what_the_manual_lists(glovebox):
    manual = (Path(__file__).parents[2] / "docs/cli.md").read_text()
    documented = {line.split("`")[1].split()[0] for line in manual.splitlines() if line.startswith("| `--")}
    lines = glovebox.cli("--help").ok().splitlines()
    assert {line.split()[0] for line in lines if line.startswith("  --")} == documented
    assert glovebox.cli("--version").ok().startswith("glovebox 0.")


@pytest.mark.parametrize("source", [["job.py"], ["-"], ["-c", SHOW_ARGUMENTS], ["--in=job.py", "-m", "job"]])
def test_each_form_of_run_passes_its_arguments(glovebox, source):
    glovebox.write("job.py", SHOW_ARGUMENTS)
    done = glovebox.cli("run", *source, "--memory", "", "a b", stdin=SHOW_ARGUMENTS)
    assert done.ok() == "__main__ ['--memory', '', 'a b']\n"


def test_long_arguments_arrive_whole(glovebox):
    done = glovebox.run("import sys; print([len(a) for a in sys.argv[1:]])", args=["x" * 100_000] * 3)
    assert done.ok() == "[100000, 100000, 100000]\n"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 125, "command"),
        (["walk"], 125, "walk"),
        (["doctor", "--json", "--yaml"], 125, "--yaml"),
        (["run"], 125, "script"),
        (["run", "-c"], 125, "-c"),
        (["exec", "--"], 125, "program"),
        (["run", "missing.py"], 125, "missing.py"),
        (["run", "."], 125, "folder"),
        (["run", "--frobnicate", "-"], 125, "--frobnicate"),
        (["run", "--memory", "lots", "-"], 125, "lots"),
        (["run", "--timeout=-1", "-"], 125, "--timeout"),
        (["run", "--pids", "1.5", "-"], 125, "--pids"),
        (["run", "--platform", "kvm", "-"], 125, "kvm"),
        (["run", "--env", "NAME", "-"], 125, "KEY=VALUE"),
        (["run", "--in", "missing.csv", "-"], 125, "missing.csv"),
        (["run", "--in", "new\nline\x1b", "-"], 125, "new\\x0aline\\x1b"),
        (["run", "--mount", "missing", "-"], 125, "missing"),
        (["run", "--mount", "/proc", "-"], 125, "/proc"),
        (["run", "--stdin", "missing.txt", "-"], 125, "missing.txt"),
        (["run", "--report", "missing/r.json", "-"], 125, "missing/r.json"),
        (["run", "--out", "/dev/null", "-"], 125, "/dev/null"),
        (["run", "--python", "./missing", "-"], 127, "./missing"),
        (["run", "--python", "/bin/true", "-"], 126, "true"),
        (["exec", "--", "missing"], 127, "missing"),
        (["exec", "--", "/etc/passwd"], 126, "/etc/passwd"),
    ],
)
def test_a_mistake_gets_one_line_naming_it(glovebox, arguments, status, cause):
    assert_one_line(glovebox.cli(*arguments), status, cause)


@pytest.mark.parametrize("damage", ["truncated", "foreign"])
def test_a_damaged_program_cannot_be_run(glovebox, damage):
    image = Path("/bin/true").read_bytes()
    aarch64 = image[:18] + struct.pack("<H", 183) + image[20:]
    glovebox.write("program", image[:100] if damage == "truncated" else aarch64).chmod(0o755)
    assert_one_line(glovebox.exec("./program", options=["--in", "program"]), 126, "program")


def test_a_mistake_is_in_the_report(glovebox):
    done = glovebox.cli("run", "--memory", "lots", "--report", "report.json", "-")
    assert (done.report["status"], done.report["exit_code"]) == ("error", None)
    assert "lots" in done.report["error"]


@both_platforms
@both_users
def test_the_report_describes_the_run(glovebox, platform):
    done = glovebox.run("raise SystemExit(7)")
    report = done.report
    assert (done.status, done.stderr) == (7, "")
    assert (report["status"], report["exit_code"], report["signal"]) == ("exited", 7, None)
    assert (report["platform"], report["denied"], report["files_left"]) == (platform, [], [])
    assert "seccomp" in report["layers"]
    assert report["syscalls"] > 50
    assert report["cpu_ms"] >= report["guest_cpu_ms"]


def test_death_by_a_signal_gives_128_plus_its_number(glovebox):
    done = glovebox.run("import os; os.abort()")
    assert (done.status, done.report["status"], done.report["signal"]) == (134, "signaled", 6)


def test_the_environment_is_fixed_and_can_be_added_to(glovebox):
    done = glovebox.exec("env", options=["--env", "A=b=c d", "--env=LANG=C"], env={"CANARY": "secret"})
    lines = done.ok().splitlines()
    assert {"A=b=c d", "LANG=C", "HOME=/home/user", "USER=user"} <= set(lines)
    assert not {"CANARY=secret", "LANG=C.UTF-8"} & set(lines)


def test_the_trace_is_json_lines(glovebox):
    done = glovebox.exec("/bin/true", options=["--trace", "trace.jsonl"])
    calls = [json.loads(line) for line in (glovebox.folder / "trace.jsonl").read_text().splitlines()]
    assert done.status == 0
    assert "exit_group" in calls[-1].values()


@pytest.mark.parametrize("name", ["my job.py", "a:b.py", "данные.py", "-x.py"])
def test_a_script_with_a_bom_and_crlf_shows_its_name_and_lines(glovebox, name):
    glovebox.write(name, b"\xef\xbb\xbfprint('\xc3\xa9')\r\nraise ValueError(1)\r\n")
    done = glovebox.cli("run", "--python", PYTHON, f"./{name}")
    assert (done.status, done.stdout) == (1, "é\n")
    assert f'{name}", line 2' in done.stderr
    assert "    raise ValueError(1)" in done.stderr


FORK_AND_WAIT = """
    import os, time
    open("partial.txt", "w").close()
    if os.fork():
        print("ready")
    time.sleep(20)
"""


@both_platforms
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_run_and_keeps_its_files(glovebox, number):
    running = glovebox.start(*glovebox.run_arguments(FORK_AND_WAIT, "--out", "out"))
    assert running.process.stdout.readline() == b"ready\n"
    running.process.send_signal(number)
    done = running.finish()
    assert (done.status, done.report["signal"]) == (128 + number, number)
    assert os.listdir(glovebox.folder / "out") == ["partial.txt"]


@both_platforms
def test_killing_the_command_leaves_no_process(glovebox):
    running = glovebox.start(*glovebox.run_arguments(FORK_AND_WAIT))
    assert running.process.stdout.readline() == b"ready\n"
    running.process.kill()
    assert running.finish().status == -signal.SIGKILL
