"""POST /v1/run."""

import base64
import json
import socket
import subprocess

import pytest
from supervised import eventually

SERVER_OPTIONS = [
    "--memory=128M",
    "--timeout=60",
    "--max-files=1M",
    "--env=OPERATOR=set",
    "--allow=site.test",
]


@pytest.fixture
def server(shared_server):
    yield shared_server
    assert eventually(lambda: shared_server.metrics["glovebox_sandbox_places_taken"] == 0)
    assert not list(shared_server.glovebox.home.glob("sandboxes/[!.]*"))


def contents(outcome):
    return {name: base64.b64decode(file["base64"]) for name, file in outcome["files"].items()}


def test_curl_sends_code_and_files_and_gets_output_files_and_a_report(server):
    code = """import os, sys
print(sys.argv, len(sys.stdin.read()), os.environ['A'], os.environ['OPERATOR'], open('in/text').read())
open('copy', 'wb').write(open('bytes', 'rb').read()[::-1])
open('changed', 'w').write('new')
sys.exit('failed')"""
    files = {"in/text": "héllo", "bytes": {"base64": "AP8B"}, "changed": "old"}
    body = {"code": code, "files": files, "stdin": "x" * 1_000_000, "args": ["-v"], "env": {"A": "b"}}
    command = [
        "curl",
        "-qsS",
        "--noproxy",
        "*",
        "-H",
        f"X-API-Key: {server.key}",
        "-d",
        "@-",
        f"{server.url}/v1/run",
    ]
    outcome = json.loads(
        subprocess.run(command, input=json.dumps(body).encode(), capture_output=True, check=True).stdout
    )
    assert outcome["stdout"] == "['main.py', '-v'] 1000000 b set héllo\n"
    assert (outcome["status"], outcome["exit_code"], outcome["stderr"]) == ("exited", 1, "failed\n")
    assert contents(outcome) == {"copy": b"\x01\xff\x00", "changed": b"new"}
    assert outcome["report"]["syscalls"] > 0
    assert "stdout_base64" not in outcome


def test_guest_bytes_stay_data(server):
    nasty = b'"}\r\n\r\nHTTP/1.1 200 OK\x00\xff\xed\xa0\x80\x1b[2J\xe2\x80\xa8'
    outcome = server.run(f"import os; os.write(1, {nasty}); open(b'\\xff\"\\n', 'w').write('x')").expect(200)
    assert base64.b64decode(outcome["stdout_base64"]) == nasty
    assert outcome["stdout"] == nasty.decode(errors="replace").replace("\0", "\ufffd")
    assert contents(outcome) == {'\\xff"\n': b"x"}


def test_files_that_stay_behind_are_named(server):
    code = """
        import os
        open('large', 'wb').truncate(2 << 20); os.symlink('/etc/passwd', 'link'); os.mkfifo('pipe')
        for folder in ('.cache', 'a/__pycache__', 'd/' * 40):
            os.makedirs(folder); open(folder + '/file', 'w')
        open('empty', 'w')
    """
    outcome = server.run(code).expect(200)
    assert contents(outcome) == {"empty": b""}
    left = {item["path"][:5]: item["reason"] for item in outcome["report"]["files_left"]}
    assert left == {
        "large": "max_files",
        "link": "not_regular",
        "pipe": "not_regular",
        "d/d/d": "path_too_long",
    }
    assert outcome["report"]["files_left_count"] == 4


@pytest.mark.parametrize(
    ("code", "limit", "status"),
    [
        ("import time; time.sleep(50)", {"timeout": "300ms"}, "wall_limit"),
        ("for _ in range(10**9): pass", {"cpu_time": 0.2}, "cpu_limit"),
        ("kept = [b'x' * 2**20 for _ in range(100)]", {"memory": "32M"}, "memory_limit"),
        ("print('x' * 100_000)", {"max_output": 1000}, "output_limit"),
        ("print('x' * 5 * 2**20)", {}, "output_limit"),
    ],
)
def test_a_request_may_narrow_a_limit(server, code, limit, status):
    outcome = server.run(code, **limit).expect(200)
    assert outcome["status"] == outcome["report"]["status"] == status
    assert "limit" in outcome["message"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"code": None}, "'code' is needed"),
        ({"memory": "129M"}, "128M"),
        ({"timeout": 61}, "'timeout'"),
        ({"timeout": "none"}, "'timeout'"),
        ({"cpu_time": "none"}, "'cpu_time'"),
        ({"max_output": "5M"}, "4M"),
        ({"allow": ["beyond.test"]}, "may only narrow"),
        ({"template": "../x"}, "name"),
        ({"python": "/bin/sh"}, "not a known field"),
        ({"files": {"../x": ""}}, "plain relative path"),
        ({"files": {"/tmp/x": ""}}, "plain relative path"),
        ({"files": {"x": {"base64": "!"}}}, "base64"),
        ({"files": {"x": "", "x/y": ""}}, "x/y"),
    ],
    ids=str,
)
def test_a_request_may_not_widen_a_limit_or_name_a_host_path(server, body, words):
    server.call("POST", "/v1/run", {"code": "1", **body}).expect(400, words)


def test_hanging_up_ends_the_run(server):
    before = server.metrics["glovebox_runs_total"]
    connection = server.open(
        "POST", "/v1/run", {"code": "import time; time.sleep(50)"}, {"X-API-Key": server.key}
    )
    assert eventually(lambda: server.metrics["glovebox_runs_total"] > before)
    connection.close()


def test_a_template_starts_warm(server):
    outcome = server.run("print(__name__, 1 / 0)", template="plain").expect(200)
    assert 'main.py", line 1' in outcome["stderr"]
    assert eventually(lambda: any(line["event"] == "progress" for line in server.log))


def test_real_traffic_follows_the_narrowed_rules(serve):
    with socket.create_server(("127.0.0.1", 0)) as canary:
        port = canary.getsockname()[1]
        names = ["one.test", "two.test"]
        server = serve(
            *(f"--allow={name}:{port}" for name in names),
            *(f"--resolve={name}=127.0.0.1" for name in names),
            f"--dns=127.0.0.1:{port}",
        )
        code = f"""
            import socket
            for name in {names}:
                try:
                    socket.create_connection((name, {port})); print(name)
                except OSError:
                    pass
        """
        assert server.run(code).json["stdout"].split() == names
        assert server.run(code, allow=[]).json["stdout"] == ""
        outcome = server.run(code, allow=[f"two.test:{port}"]).json
        assert outcome["stdout"].split() == ["two.test"]
        assert {item["target"] for item in outcome["report"]["denied"]} == {"one.test"}
