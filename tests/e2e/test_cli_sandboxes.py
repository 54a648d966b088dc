"""The commands for lasting sandboxes, and all that run and exec do inside one."""

import json
import re
import signal

import pytest
from harness import PYTHON
from test_cli import assert_one_line
from test_terminal import SHELL, Terminal

INSIDE = ["--sandbox", "box"]


@pytest.fixture
def box(glovebox):
    assert glovebox.cli("create", "box", "--python", PYTHON).ok() == ""
    return glovebox


def shell(glovebox, script, *options, name="box", **keywords):
    return glovebox.cli("exec", "--sandbox", name, *options, "sh", "-c", script, **keywords)


def listing(glovebox):
    return {each["name"]: each for each in json.loads(glovebox.cli("ls", "--json").ok())}


def test_each_command_has_help(glovebox):
    names = re.findall(r"^  ([a-z]+) ", glovebox.cli("--help").ok(), re.MULTILINE)
    assert {"run", "create", "ls", "verify"} <= set(names)
    for name in names:
        assert glovebox.cli(name, "--help").ok().startswith(f"Usage: glovebox {name} ")
    create, run = glovebox.cli("help", "create").ok(), glovebox.cli("run", "--timeout", "1", "-h").ok()
    assert ("--idle" in create, "--idle" in run, "--trace" in create, "--trace" in run) == (
        True,
        False,
        False,
        True,
    )


def test_ls_follows_create_pause_and_rm(box):
    box.cli("create", "--memory", "64M", "other", "--lifetime", "1h").ok()
    box.cli("pause", "box").ok()
    found = listing(box)
    assert [(name, each["state"]) for name, each in found.items()] == [("box", "asleep"), ("other", "awake")]
    assert found["other"]["memory_limit_bytes"] == 64 << 20
    assert round(found["other"]["expires"] - found["other"]["created"], -1) == 3600
    assert found["box"]["expires"] is None
    rows = [line.split()[:2] for line in box.cli("ls").ok().splitlines()]
    assert rows == [["NAME", "STATE"], ["box", "asleep"], ["other", "awake"]]
    assert_one_line(box.cli("rm", "box", "nowhere", "other"), 125, "nowhere")
    assert listing(box) == {}


def test_checkpoints_are_made_listed_restored_forked_verified_and_removed(box):
    shell(box, "echo 1 > n").ok()
    box.cli("checkpoint", "box", "one").ok()
    shell(box, "echo 2 > n").ok()
    box.cli("fork", "box", "twin").ok()
    box.cli("restore", "box", "one").ok()
    assert (shell(box, "cat n").ok(), shell(box, "cat n", name="twin").ok()) == ("1\n", "2\n")
    assert [each["label"] for each in json.loads(box.cli("checkpoints", "box", "--json").ok())] == ["one"]
    assert box.cli("checkpoints", "box").ok().splitlines()[1].startswith("one ")
    assert "one" in box.cli("verify", "box").ok()
    box.cli("checkpoint", "--rm", "box", "one").ok()
    assert box.cli("checkpoints", "--json", "box").ok() == "[]\n"


def test_policy_is_shown_and_replaced(box):
    rules = '{"rules": [{"domain": "%s", "action": "allow"}]}'
    box.cli("policy", "box", box.write("rules.json", rules % "a.test")).ok()
    assert json.loads(box.cli("policy", "box").ok()) == json.loads(rules % "a.test")
    box.cli("policy", "box", "-", stdin=rules % "b.test").ok()
    assert_one_line(box.cli("policy", "box", "-", stdin='{"rulez": []}'), 125, "rulez")
    assert "b.test" in box.cli("policy", "box").ok()


def test_bad_input_is_named_and_changes_nothing(box):
    for arguments, cause in [
        (["create"], "needs a name"),
        (["create", "box"], "box"),
        (["create", "a", "b"], "'b'"),
        (["create", "../up"], "../up"),
        (["create", "new", "--out", "x"], "--out applies to one command"),
        (["create", "new", "--idle", "soon"], "--idle"),
        (["create", "new", "--in", "missing.csv"], "missing.csv"),
        (["create", "new", "--mount", "missing"], "missing"),
        (["create", "new", "--proxy", "http://me:secret@127.0.0.1:9"], "GLOVEBOX_PROXY"),
        (["exec", "--lifetime", "1h", "true"], "--lifetime applies to a lasting sandbox"),
        (["exec", *INSIDE, "--memory", "1G", "true"], "--memory is fixed"),
        (["exec", *INSIDE, "--template", "data", "true"], "--template is fixed"),
        (["exec", *INSIDE, "--cwd", "/missing", "true"], "/missing"),
        (["exec", "--sandbox", "nowhere", "true"], "nowhere"),
        (["run", *INSIDE, "missing.py"], "missing.py"),
        (["ls", "--long"], "--long"),
        (["ls", "box"], "'box'"),
        (["rm"], "rm NAME"),
        (["pause", "nowhere"], "nowhere"),
        (["checkpoint", "box"], "LABEL"),
        (["checkpoint", "box", "a/b"], "a/b"),
        (["checkpoint", "--rm", "box", "never"], "never"),
        (["checkpoints", "nowhere"], "nowhere"),
        (["restore", "box", "never"], "never"),
        (["fork", "box", "box"], "box"),
        (["policy", "box", "missing.json"], "missing.json"),
        (["verify", "nowhere"], "nowhere"),
        (["completion", "csh"], "csh"),
        (["help", "bogus"], "bogus"),
    ]:
        assert_one_line(box.cli(*arguments), 125, cause)
    assert list(listing(box)) == ["box"]


def test_a_sandboxs_options_are_the_defaults_of_its_commands(glovebox):
    glovebox.write("app/data.txt", "data\n")
    options = ["--env", "A=1", "--env", "B=2", "--cwd", "app", "--in", "app", "--max-output", "100"]
    glovebox.cli("create", "box", *options).ok()
    assert shell(glovebox, "echo $A $B $PWD; cat data.txt").ok() == "1 2 /home/user/app\ndata\n"
    assert shell(glovebox, "echo $A $B $PWD", "--env", "B=3", "--cwd", "/tmp").ok() == "1 3 /tmp\n"
    done = shell(glovebox, "seq 1000")
    assert (done.status, len(done.stdout)) == (124, 100)
    assert "stopped at the 100B output limit; raise it with --max-output" in done.stderr
    assert shell(glovebox, "seq 1000", "--max-output", "1M").ok().endswith("1000\n")


def test_cwd_applies_to_a_sandbox_of_its_own_too(glovebox):
    assert glovebox.exec("pwd", options=["--cwd", "/tmp"]).ok() == "/tmp\n"


def test_files_input_report_and_trace_work_inside(box):
    shell(box, "echo old > old.txt").ok()
    box.write("given.txt", "given ")
    box.write("input.txt", "input")
    script = box.script("open('made.txt', 'w').write(open('given.txt').read() + input()); exit(3)")
    options = [
        "--in",
        "given.txt",
        "--stdin",
        "input.txt",
        "--out",
        "out",
        "--trace",
        "trace",
        "--report",
        "r",
    ]
    done = box.cli("run", *INSIDE, *options, script)
    assert (done.status, done.report["status"], done.report["exit_code"]) == (3, "exited", 3)
    assert {path.name: path.read_text() for path in (box.folder / "out").iterdir()} == {
        "made.txt": "given input"
    }
    assert "made.txt" in (box.folder / "trace").read_text()
    assert box.cli("run", *INSIDE, "-", stdin="print(open('old.txt').read())").ok() == "old\n\n"


def test_endings_have_their_statuses_and_lines(box):
    assert_one_line(box.cli("exec", *INSIDE, "no-such-program"), 127, "no-such-program")
    assert_one_line(box.cli("exec", *INSIDE, "/etc/passwd"), 126, "/etc/passwd")
    assert_one_line(shell(box, "sleep 60", "--timeout", "0.2"), 124, "0.2s wall-clock", "--timeout")
    assert shell(box, "kill -TERM $$").status == 128 + signal.SIGTERM
    done = box.cli("run", *INSIDE, "-c", "import socket; socket.gethostbyname('denied.test')")
    assert "hint: the network policy denied denied.test" in done.stderr


@pytest.mark.parametrize(("event", "cause"), [("pause", "was paused"), ("rm", "was removed")])
def test_a_command_is_told_when_its_sandbox_goes(box, event, cause):
    running = box.start("exec", *INSIDE, "sh", "-c", "echo ready; sleep 60")
    assert running.process.stdout.readline() == b"ready\n"
    box.cli(event, "box").ok()
    assert_one_line(running.finish(), 125, cause)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_to_the_client_ends_its_command(box, number):
    running = box.start("exec", *INSIDE, "sh", "-c", "echo $$; sleep 60")
    pid = int(running.process.stdout.readline())
    running.process.send_signal(number)
    assert running.finish().status == (130 if number == signal.SIGINT else -number)
    shell(box, f"while kill -0 {pid}; do sleep 0.01; done").ok()


def test_a_shell_on_a_terminal_works_inside(box):
    terminal = Terminal(box)
    terminal.start(["exec", *INSIDE, "--env", "PS1=inner> ", *SHELL], lasting=True)
    terminal.expect("inner> ")
    terminal.ask("stty size\n", "24 200")
    terminal.ask("sh -c 'echo $((6 * 7)); exec sleep 60'\n", "42")
    terminal.ask("\x03", "inner> ")
    terminal.type("exit 5\n")
    assert terminal.finish().status == 5


def test_a_connectors_secret_file_cannot_be_copied_in(glovebox):
    origin = {"origin": "https://api.test", "header": "X-Key"}
    entries = [
        {"name": "a", "secret_file": str(glovebox.write("keys/a", "first-secret")), **origin},
        {"name": "b", "secret_env": "KEY", **origin},
    ]
    connectors = glovebox.write("connectors.json", json.dumps({"connectors": entries}))
    glovebox.cli("create", "box", "--connectors", connectors, env={"KEY": "second-secret"}).ok()
    assert_one_line(shell(glovebox, "true", "--in", "keys"), 125, "secret to the guest")
    assert shell(glovebox, "cat data", "--in", glovebox.write("data", "plain")).ok() == "plain"
