"""What `glovebox mcp` makes of each kind of line, and how long its calls and sandboxes last."""

import json
import re
import signal

import pytest
from harness import both_users
from lasting import refused
from mcp_client import STATELESS, VERSION_KEY, Server
from supervised import eventually

BUSY = "open('begun', 'w').close()\nimport time; time.sleep(90)"


def ping(params, identifier=b"7"):
    return b'{"jsonrpc":"2.0","method":"ping","params":%s,"id":%s}' % (params, identifier)


def test_each_generation_is_told_its_versions(glovebox):
    server = Server(glovebox)
    for asked, given in [("2024-11-05",) * 2, ("2025-06-18",) * 2, ("2026-07-28", "2025-11-25")]:
        result = server.ask("initialize", protocolVersion=asked)["result"]
        assert (result["protocolVersion"], result["capabilities"]) == (given, {"tools": {}})
        assert "resultType" not in result
    for method in "server/discover", "tools/list":
        result = server.ask(method, _meta=STATELESS)["result"]
        assert (result["resultType"], result["cacheScope"]) == ("complete", "private")
    error = server.ask("tools/list", _meta={VERSION_KEY: "2099-01-01"})["error"]
    assert (error["code"], error["data"]["requested"]) == (-32022, "2099-01-01")
    assert error["data"]["supported"] == server.ask("server/discover")["result"]["supportedVersions"]
    assert "clientCapabilities" in server.ask("ping", _meta={VERSION_KEY: "2026-07-28"})["error"]["message"]
    assert server.sandboxes == []
    server.finish()


def test_a_bad_line_gets_an_error_and_the_server_goes_on(glovebox):
    server = Server(glovebox)
    for line, identifier, code, words in [
        (b"nonsense", None, -32700, "not JSON"),
        (ping(b"{}")[:-1], None, -32700, "not JSON"),
        (ping(b"{}") + b"{}", None, -32700, "not JSON"),
        (ping(b"{}") + b"\0", None, -32700, "control character"),
        (ping(b'{"a":"\xff"}'), 7, -32700, "UTF-8"),
        (ping(b'{"a":"x\\u0000y"}'), 7, -32700, "U+0000"),
        (ping(b'{"a":"x\\uZZZZ"}'), 7, -32700, "hexadecimal"),
        (ping(b'{"a":"\\ud800"}'), 7, -32700, "not JSON"),
        (ping(b"[" * 64 + b"]" * 64), 7, -32600, "64 levels"),
        (b"[" * 1_000_000, None, -32600, "64 levels"),
        (ping(b"[" + b"0," * 10_000 + b"0]"), 7, -32600, "10000 values"),
        (ping(b'{"a":"%s"}' % (b"x" * (16 << 20)), b'"last"'), "last", -32600, "16 MiB"),
        (b"[%s]" % ping(b"{}"), None, -32600, "batches"),
        (b'{"id":7,"method":"ping"}', 7, -32600, "jsonrpc"),
        (ping(b"{}", b"null"), None, -32600, "an id"),
        (ping(b"{}", b"1e99"), None, -32600, "an id"),
        (ping(b"3"), 7, -32602, "params"),
    ]:
        server.write(line)
        error = server.answer(identifier)["error"]
        assert error["code"] == code and words in error["message"], (line[:80], error)
        assert server.ask("ping")["result"] == {}
    assert server.ask("x" + "é" * 100)["error"]["code"] == -32601
    for params in {}, {"name": "nothing"}, {"name": "reset", "arguments": []}:
        assert server.ask("tools/call", **params)["error"]["code"] == -32602
    server.finish()


def test_lines_at_the_limits_pass_and_only_requests_are_answered(glovebox):
    lines = [
        b" \r",
        b'{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":[]}}',
        b'{"jsonrpc":"2.0","id":1,"result":{}}',
        ping(b'{"a":%s}' % (b"[" * 62 + b"]" * 62), b"9007199254740991") + b"\r",
        ping(b'{"a":"\\\\u0000\\"%s"}' % (b"[" * 100), b'"\\n"'),
        ping(b"{}", b"0").ljust(16 << 20),
    ]
    answers = map(json.loads, glovebox.cli("mcp", stdin=b"\n".join(lines)).ok().splitlines())
    assert [(each["id"], each["result"]) for each in answers] == [(2**53 - 1, {}), ("\n", {}), (0, {})]


def test_ping_and_cancellation_work_while_a_tool_runs(glovebox):
    server = Server(glovebox)
    for tool, arguments in [
        ("run_python", {"code": f"kept = 5\n{BUSY}\nopen('late', 'w')"}),
        ("run_command", {"command": "touch begun; sleep 90; touch late"}),
    ]:
        running = server.start(tool, **arguments)
        waiting = server.start("write_file", path="late", content="")
        after = server.start("run_command", command="rm begun; ls")
        assert eventually(lambda: server.has_file("begun"))
        assert server.ask("ping")["result"] == {}
        server.cancel(waiting)
        server.cancel(running)
        assert server.result(after).ok() == ""
    assert eventually(lambda: not server.shell("grep -lx sleep /proc/[0-9]*/comm").text)
    assert server.python("kept").ok() == "5\n"
    server.finish()


def test_waiting_calls_are_bounded(glovebox):
    server = Server(glovebox)
    server.start("run_command", command="sleep 90")
    for _ in range(63):
        server.start("list_files")
    server.call("list_files").refused("too many calls")
    server.finish()


def test_handles_name_separate_sandboxes_up_to_the_limit(glovebox):
    server = Server(glovebox, "--max-sandboxes=2", stateless=True)
    first, second = (server.shell(f"echo {name} > name").handle for name in "ab")
    server.shell("true").refused("limit on sandboxes, 2")
    for wrong in "0" * 32, "", server.sandboxes[0]:
        server.shell("true", sandbox=wrong).refused("no sandbox has that handle")
    server.call("reset").refused("'sandbox'")

    running = server.start("run_command", command="sleep 90", sandbox=first)
    assert server.shell("cat name", sandbox=second).ok() == "b\n"
    server.cancel(running)
    assert server.shell("cat name", sandbox=first).ok() == "a\n"

    reset, behind = server.start("reset", sandbox=first), server.start("list_files", sandbox=first)
    answers = {answer["id"]: answer["result"]["isError"] for answer in (server.read(), server.read())}
    assert (answers, len(server.sandboxes)) == ({reset: False, behind: True}, 1)

    abandoned = server.start("run_command", command="touch begun; sleep 90")
    assert eventually(lambda: server.has_file("begun"))
    server.cancel(abandoned)
    assert eventually(lambda: not server.shell("test ! -e begun").failed)
    server.finish()


def test_a_full_server_reclaims_the_longest_unused_sandbox(glovebox):
    server = Server(glovebox, "--max-sandboxes=2", "--reclaim-after=1ms", stateless=True)
    old, recent = (server.shell("touch secret").handle for _ in range(2))
    server.shell("sleep 0.01", sandbox=recent).ok()
    assert server.shell("ls").ok() == ""
    server.shell("ls", sandbox=old).refused("no sandbox has that handle")
    assert server.shell("ls", sandbox=recent).ok() == "secret\n"
    server.finish()


def test_the_loss_of_a_sandbox_is_told(glovebox):
    server = Server(glovebox)
    server.shell("touch old").ok()
    glovebox.cli("rm", *server.sandboxes).ok()
    result = server.shell("ls")
    assert result.ok() == "" and "expired or been removed" in result.notes
    server.finish()


@both_users
@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_server(glovebox, ending):
    server = Server(glovebox)
    server.shell("setsid sleep 90 >/dev/null 2>&1 &").ok()
    server.start("run_python", code=BUSY)
    assert eventually(lambda: server.has_file("begun"))
    if ending:
        server.running.process.send_signal(ending)
    server.finish(-ending if ending else 0)


def test_the_next_server_deletes_what_a_killed_one_left_asleep(glovebox):
    server = Server(glovebox)
    server.shell("true").ok()
    glovebox.cli("pause", *server.sandboxes).ok()
    server.running.process.kill()
    server.running.finish()
    Server(glovebox).finish()


def test_bad_options_are_refused_at_the_start(glovebox):
    for words in (
        ["--out", "x"],
        ["--sandbox=x"],
        ["x"],
        ["--max-text=1"],
        ["--max-sandboxes"],
        ["--memory=x"],
    ):
        refused(glovebox.cli("mcp", *words), words[0].partition("=")[0])
    for option in "--template", "--mount", "--policy":
        refused(glovebox.cli("mcp", option, "missing"), "missing")


def test_each_servers_help_has_its_own_defaults(glovebox):
    for command, defaults in [
        ("create", ["30s; none at a prompt", "none", "1m"]),
        ("mcp", ["30s", "none", "none"]),
        ("serve", ["none", "24h", "none"]),
    ]:
        shown = dict(
            re.findall(r"^  --(\S+) TIME .*\((.*)\)$", glovebox.cli(command, "--help").ok(), re.MULTILINE)
        )
        assert [shown[name] for name in ("timeout", "lifetime", "idle")] == defaults
