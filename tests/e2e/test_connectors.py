"""Connectors: the origin gets the key, and the sandbox never does."""

import contextlib
import hashlib
import json
import os
import queue
import secrets
import subprocess
import textwrap
import threading
import time
from pathlib import Path

import psutil
import pytest
from harness import NOBODY, both_platforms
from namespaces import PRIVATE, PUBLIC
from servers import PROXY
from supervised import eventually

KEY = "sk-" + secrets.token_hex(16)
MASKED = "*" * len(KEY)
PATIENCE = 30
PRELUDE = """
import http.client, os, socket, sys
HOST = os.environ["GLOVEBOX_CONNECTOR_LLM"].removeprefix("http://")
link = http.client.HTTPConnection(HOST)
def ask(method, path, body=None, headers={}):
    link.request(method, path, body, headers)
    return link.getresponse()
def show(*request):
    reply = ask(*request)
    print(reply.status, reply.read().decode().strip())
"""


def write_connectors(internet, **changes):
    connector = {
        "name": "llm",
        "origin": "https://api.test",
        "header": "Authorization",
        "prefix": "Bearer ",
        "secret_env": "LLM_KEY",
        "methods": ["GET", "HEAD", "POST"],
        "paths": ["/v1/*"],
        "ca_file": str(internet.ca),
        **changes,
    }
    text = json.dumps({"connectors": [{key: value for key, value in connector.items() if value}]})
    return f"--connectors={internet.glovebox.write('connectors.json', text)}"


def start(internet, code, *options, **changes):
    internet.pages["/v1/hello"] = b"hello"
    options = [write_connectors(internet, **changes), *options]
    return internet.start(PRELUDE + textwrap.dedent(code), *options, env={"LLM_KEY": KEY})


def run(internet, code, *options, **changes):
    return start(internet, code, *options, **changes).finish()


def begin_stream(page):
    page.send_response(200)
    page.send_header("Transfer-Encoding", "chunked")
    page.end_headers()
    return lambda data: page.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


def descendants(running):
    return psutil.Process(running.process.pid).children(recursive=True)


def worker_of(running):
    (worker,) = (each for each in descendants(running) if each.name().startswith("glovebox-conn"))
    return worker


def found_in_memory(process, *needles):
    found = set()
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines():
            span, permissions = line.split()[:2]
            low, high = (int(each, 16) for each in span.split("-"))
            for at in range(low, high, 1 << 24) if permissions[0] == "r" else []:
                with contextlib.suppress(OSError, OverflowError):  # the kernel's own pages cannot be read
                    data = os.pread(memory.fileno(), min(high - at, (1 << 24) + 4096), at)
                    found |= {needle for needle in needles if needle.encode() in data}
    return found


@both_platforms
def test_the_origin_gets_the_key_and_none_of_the_guests_overrides(internet):
    code = """
        forged = {"authorization": "mine", "Host": "other.test", "X-HTTP-Method-Override": "DELETE",
                  "Accept-Encoding": "gzip", "Accept": "text/plain", "X-Empty": ""}
        show("POST", "/v1/hello?a=%2F", b"question", forged)
        show("HEAD", "/v1/hello")
        show("GET", "/v1/missing")
    """
    assert run(internet, code).ok() == "200 hello\n200 \n404 \n"
    first = internet.requests[0]
    assert (first.method, first.path, first.body) == ("POST", "/v1/hello?a=%2F", b"question")
    assert sorted(first.headers.items()) == [
        ("Accept", "text/plain"),
        ("Accept-Encoding", "identity"),
        ("Authorization", f"Bearer {KEY}"),
        ("Content-Length", "8"),
        ("Host", "api.test"),
        ("X-Empty", ""),
    ]
    assert internet.connections == [(PUBLIC, 443)]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read the sentry's memory")
def test_an_echoed_key_is_nowhere_in_the_sandbox_or_its_records(internet, glovebox):
    control = "ok-" + secrets.token_hex(16)

    def echo(page):
        page.reply(f"{KEY} {control}".encode(), headers={"Echo": page.headers["Authorization"]})

    internet.pages["/v1/echo"] = echo
    code = """
        reply = ask("GET", "/v1/echo")
        body = reply.read().decode()
        open("kept", "w").write(body)
        print(reply.headers["Echo"], body)
        input()
    """
    running = start(internet, code, "--trace=trace.txt")
    assert running.process.stdout.readline().decode() == f"Bearer {MASKED} {MASKED} {control}\n"
    worker = worker_of(running)
    (sentry,) = (each for each in worker.parent().children() if each != worker)
    found = [found_in_memory(each, KEY, control) for each in sentry.children(recursive=True)]
    assert found_in_memory(sentry, KEY, control) == set().union(*found) == {control}
    assert KEY in found_in_memory(worker, KEY)
    assert worker.environ() == {}
    assert KEY not in str([each.cmdline() for each in [worker.parent(), *descendants(running)]])
    done = running.finish("\n")
    assert KEY not in done.ok() + done.stderr + json.dumps(done.report)
    trace = (glovebox.folder / "trace.txt").read_text()
    assert "connect" in trace and KEY not in trace


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to become an ordinary user in the namespace")
def test_an_ordinary_users_connector_is_closed_to_that_user(internet, glovebox):
    for folder in glovebox.scratch, glovebox.folder:
        os.chown(folder, NOBODY, NOBODY)
    code = PRELUDE + "show('GET', '/v1/missing'); input()"
    arguments = glovebox.run_arguments(code, write_connectors(internet), *internet.options())
    launcher = [*internet.near.enter, f"--setuid={NOBODY}", f"--setgid={NOBODY}"]
    running = glovebox.start(*arguments, launcher=launcher, env={"LLM_KEY": KEY})
    assert running.process.stdout.readline() == b"404 \n"
    worker = worker_of(running)
    assert worker.uids().real == NOBODY
    assert Path(f"/proc/{worker.pid}/mem").stat().st_uid == 0
    opened = {os.readlink(fd).partition(":")[0] for fd in Path(f"/proc/{worker.pid}/fd").iterdir()}
    assert opened <= {"/dev/null", "socket", "anon_inode"}
    running.finish("\n").ok()


@pytest.mark.parametrize("awaited", [b"POST", b"start"], ids=["at once", "once the upload has stalled"])
def test_a_reply_that_comes_before_the_upload_ends_is_delivered(internet, awaited):
    def refuse(peer):
        with internet.tls.wrap_socket(peer, server_side=True) as secure:
            while awaited not in (secure.recv(1 << 16) or awaited):
                pass
            time.sleep(0.05 if awaited == b"start" else 0)
            secure.sendall(
                b"HTTP/1.1 413 Too Large\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nno\r\n0\r\n\r\n"
            )
            while secure.recv(1 << 16):
                pass

    internet.serve(8443, refuse)
    code = "show('POST', '/v1/hello', b'start', {'Content-Length': '1000'})"
    assert run(internet, code, origin="https://api.test:8443").ok() == "413 no\n"


def test_curl_sees_a_continue_and_reuses_its_connection(internet):
    code = """
        url = f"http://{HOST}/v1/hello"
        os.execvp("curl", ["curl", "-sv", "-HExpect: 100-continue", "-dquestion", url, url])
    """
    done = run(internet, code)
    assert (done.ok(), done.stderr.count("100 Continue")) == ("hellohello", 2)
    assert [request.body for request in internet.requests] == [b"question"] * 2
    assert len(internet.connections) == 1


def test_a_redirect_is_handed_over_and_not_followed(internet):
    internet.pages["/v1/away"] = lambda page: page.reply(b"", 307, {"Location": "https://other.test/"})
    done = run(internet, "reply = ask('GET', '/v1/away'); print(reply.status, reply.headers['Location'])")
    assert done.ok() == "307 https://other.test/\n"
    assert (len(internet.requests), internet.queries) == (1, {"api.test"})


def test_refused_requests_reach_nothing_and_are_reported(internet):
    code = """
        show("DELETE", "/v1/hello", b"x" * 3_000_000)
        for path in "/admin?private", "/v1/../admin", "/v1/%2e%2e%2fadmin", "https://other.test/v1/":
            show("GET", path)
        show("POST", "/v1/hello", b"", {"Content-Length": "0", "Transfer-Encoding": "chunked"})
        show("GET", "/v1/hello", None, {"Large": "x" * 70_000})
    """
    done = run(internet, code)
    lines = done.ok().splitlines()
    assert [line[:3] for line in lines] == ["403"] * 5 + ["400", "431"]
    assert "the method is not" in lines[0] and "dot segment" in lines[2]
    assert (internet.connections, internet.queries) == ([], set())
    report = json.dumps(done.report)
    assert "GET llm.glovebox.internal/admin" in report and "?private" not in report


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"ca_file": None}, "certificate"),
        ({"origin": "https://uncertified.test"}, "certificate"),
        ({"origin": "https://api.test:9"}, "refused"),
        ({"origin": "https://api.invalid"}, "api.invalid"),
    ],
)
def test_an_origin_that_fails_gives_502_and_gets_no_key(internet, changes, cause):
    output = run(internet, "show('GET', '/v1/hello')", **changes).ok()
    assert output.startswith("502 glovebox: ") and cause in output
    assert internet.requests == []


def test_a_private_origin_needs_a_pin(internet):
    internet.names["api.test"] = [PRIVATE]
    assert run(internet, "show('GET', '/v1/hello')").ok().startswith("502")
    assert internet.connections == []
    assert run(internet, "show('GET', '/v1/hello')", f"--resolve=api.test={PRIVATE}").ok() == "200 hello\n"
    assert internet.connections == [(PRIVATE, 443)]


def test_the_origin_is_reached_through_the_proxy(internet):
    assert run(internet, "show('GET', '/v1/hello')", f"--proxy=http://{PUBLIC}:{PROXY}").ok() == "200 hello\n"
    assert internet.tunnels == ["api.test:443"]


def test_events_arrive_as_they_come_and_a_split_key_is_masked(internet):
    seen = threading.Event()

    def events(page):
        send = begin_stream(page)
        send(f"data: 1\ndata: {KEY[:9]}".encode())
        if seen.wait(PATIENCE):
            send(f"{KEY[9:]}\n".encode())
            send(b"")

    internet.pages["/v1/events"] = events
    running = start(internet, "for line in ask('GET', '/v1/events'): print(line.decode(), end='')")
    assert running.process.stdout.readline() == b"data: 1\n"
    seen.set()
    assert running.finish().ok() == f"data: {MASKED}\n"


def test_a_reply_that_is_cut_short_looks_so(internet):
    def cut(page):
        begin_stream(page)(b"part")
        page.close_connection = True

    internet.pages["/v1/cut"] = cut
    assert "IncompleteRead" in run(internet, "show('GET', '/v1/cut')").stderr


@pytest.mark.parametrize("ending", ["guest closes", "broker dies"])
def test_a_silent_transfer_ends_with_its_reader(internet, ending):
    ended = queue.Queue()

    def silent(page):
        begin_stream(page)(b"begun\n")
        page.connection.settimeout(PATIENCE)
        with contextlib.suppress(ConnectionError):
            page.rfile.read(1)
        ended.put(True)

    internet.pages["/v1/silent"] = silent
    code = "reply = ask('GET', '/v1/silent'); print(reply.readline()); input(); link.close(); input()"
    running = start(internet, code)
    assert b"begun" in running.process.stdout.readline()
    if ending == "broker dies":
        worker_of(running).parent().kill()
    else:
        os.write(running.process.stdin.fileno(), b"\n")
    assert ended.get(timeout=PATIENCE)
    running.finish("\n")


def test_large_bodies_stream_both_ways_in_bounded_memory(internet):
    internet.pages["/v1/back"] = lambda page: page.reply(page.body)
    code = """
        import hashlib
        piece = bytes(range(256)) * 256
        for body, headers in (piece * 768, {"Expect": "100-continue"}), (iter([piece] * 768), {}):
            print(hashlib.file_digest(ask("POST", "/v1/back", body, headers), "sha1").hexdigest(), end=" ")
        print()
        input()
    """
    running = start(internet, code)
    expected = hashlib.sha1(bytes(range(256)) * 256 * 768).hexdigest()
    assert running.process.stdout.readline().decode().split() == [expected] * 2
    status = Path(f"/proc/{worker_of(running).pid}/status").read_text()
    assert int(status.partition("VmHWM:")[2].split()[0]) < 32 * 1024
    running.finish("\n").ok()


def test_more_connections_than_sessions_all_get_their_turn(internet):
    code = """
        peers = [socket.create_connection((HOST, 80)) for _ in range(150)]
        for peer in peers:
            peer.sendall(b"GET /v1/hello HTTP/1.0\\r\\n\\r\\n")
        for peer in peers:
            with peer, peer.makefile("rb") as reply:
                print(reply.read().endswith(b"\\r\\n\\r\\nhello"))
    """
    assert run(internet, code).ok() == "True\n" * 150


def test_a_connector_that_died_is_replaced(internet):
    running = start(
        internet,
        "show('GET', '/v1/hello'); input(); link.sock.recv(1); link.close(); show('GET', '/v1/hello')",
    )
    assert running.process.stdout.readline() == b"200 hello\n"
    worker = worker_of(running)
    worker.kill()
    assert eventually(lambda: worker.status() == psutil.STATUS_ZOMBIE and worker.num_threads() == 1)
    assert running.finish("\n").ok() == "200 hello\n"


@pytest.mark.parametrize("option", ["--in=keys", "--in=keys/llm:other", "--mount=keys:/data"])
def test_a_secret_file_is_never_shown_to_the_guest(internet, glovebox, option):
    glovebox.write("keys/llm", KEY + "\n")
    done = run(internet, "print('ran')", option, secret_env=None, secret_file="keys/llm")
    assert (done.status, done.stdout) == (125, "")
    assert "secret" in done.stderr and KEY not in done.stderr


def test_the_command_does_not_load_libcurl(program):
    needed = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout
    assert "libc.so" in needed and "libcurl" not in needed
