"""Malformed, oversized and slow requests. After each, the server must still serve others."""

import contextlib
import json
import os
import resource
import select
import socket

import pytest
from serving import KEY, guest_headers
from supervised import eventually

SERVER_OPTIONS = ["--request-timeout=1s"]
POST = f"POST /sandboxes HTTP/1.1\r\nHost: x\r\nX-API-Key: {KEY}\r\n".encode()
GET = POST.replace(b"POST /sandboxes", b"GET /health")
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"


@pytest.fixture
def server(shared_server):
    yield shared_server
    shared_server.call("GET", "/health").expect(204)
    assert eventually(lambda: shared_server.metrics["glovebox_requests_in_progress"] == 1)
    assert shared_server.call("GET", "/v2/sandboxes").json == []


def connect(server):
    return socket.create_connection(server.address, timeout=20)


def read_to_end(client):
    received = bytearray()
    with contextlib.suppress(ConnectionError):
        while piece := client.recv(1 << 16):
            received += piece
    return bytes(received)


def answer_to(server, request):
    with connect(server) as client:
        with contextlib.suppress(ConnectionError):
            client.sendall(request)
        return read_to_end(client)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"{", "not valid JSON"),
        (b"{} {}", "not valid JSON"),
        (b'{"templateID": "a\\uZZZZ"}', "not valid JSON"),
        (b'{"templateID": "\\ud800"}', "not valid JSON"),
        (b"[]", "not a JSON object"),
        (b'{"templateID": "\xff"}', "not UTF-8"),
        (b'{"templateID": "base\\u0000x"}', "NUL"),
        (b"{}\0", "NUL"),
        (b"[" * 500_000, "32 deep"),
        (b'{"a":' * 33 + b"1" + b"}" * 33, "32 deep"),
        (b'{"a":' * 32 + b'"[{\\\\u0000\\"["' + b"}" * 32, "not a known field"),
        (b'{"a": [' + b"0," * 100_000 + b"0]}", "10000 values"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_bad_json_gets_400(server, body, words):
    server.call("POST", "/sandboxes", body).expect(400, words)


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (POST + b"Content-Length: 10000000000\r\n\r\n", 413),
        (POST + b"Content-Length: 2000000\r\nExpect: 100-continue\r\n\r\n", 413),
        (POST + b"Content-Length: 8000000\r\n\r\n" + b" " * 8000000, 413),
        (CHUNKED + (b"10000\r\n" + b" " * 0x10000 + b"\r\n") * 40, 413),
        (POST.replace(KEY.encode(), b"wrong") + b"Content-Length: 100\r\n\r\n", 401),
        (POST + b"Content-Length: -1\r\n\r\n", 400),
        (POST + b"Content-Length: 2\r\nContent-Length: 3\r\n\r\n{} ", 400),
        (POST + b"Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400),
        (POST + b"Transfer-Encoding: gzip\r\n\r\n", 400),
        (GET.replace(b"/health", b"/health%00x") + b"Connection: close\r\n\r\n", 400),
        (GET.replace(b"GET", b"BREW") + b"Connection: close\r\n\r\n", 405),
        (CHUNKED + b"zz\r\n", None),
        (GET + b"X: " + b"x" * 100_000 + b"\r\n\r\n", None),
        (GET + b"X: x\r\n" * 20_000 + b"\r\n", None),
        (b"GET /" + b"x" * 100_000 + b" HTTP/1.1\r\n\r\n", None),
        (b"GET /?" + b"a&" * 10_000 + b" HTTP/1.1\r\n\r\n", None),
        (GET + b"no colon\r\n\r\n", None),
        (b"GET\r\n\r\n", None),
        (bytes(range(256)) * 4, None),
    ],
    ids=lambda value: ascii(value[-24:]) if isinstance(value, bytes) else None,
)
def test_bad_framing_gets_a_4xx_or_a_close(server, request_bytes, status):
    answer = answer_to(server, request_bytes)
    assert answer.startswith(f"HTTP/1.1 {status or 4}".encode()) or not (status or answer), answer[:200]


def test_a_chunked_body_and_pipelined_requests_are_served(server):
    body = b'5\r\n{"tim\r\n9\r\neout":-1}\r\n0\r\n\r\n'
    unread = GET + b"Content-Length: 3\r\n\r\nabc"
    answer = answer_to(server, unread + CHUNKED + body + GET + b"Connection: close\r\n\r\n")
    assert [part[:3] for part in answer.split(b"HTTP/1.1 ")[1:]] == [b"204", b"400", b"204"]
    assert b"'timeout' takes seconds" in answer


def test_dripping_and_idle_clients_are_cut_off_while_others_are_served(server):
    openings = [b"", b"GET /", GET + b"X: ", POST + b"Content-Length: 1000\r\n\r\n", CHUNKED + b"400\r\n"]
    with contextlib.ExitStack() as stack:
        clients = {stack.enter_context(connect(server)): opening for opening in openings}
        for client, opening in clients.items():
            client.sendall(opening)
        for _ in range(200):
            for client in select.select(clients, [], [], 0.05)[0]:
                assert read_to_end(client) == b""
                del clients[client]
            if not clients:
                break
            for client, opening in clients.items():
                with contextlib.suppress(ConnectionError):
                    client.sendall(b"x" if opening else b"")
            server.call("GET", "/health").expect(204)
        assert not clients


def test_a_slow_reader_is_cut_off_and_the_servers_own_time_is_not_counted(server):
    box = server.create()
    server.shell(box, "head -c 20000000 /dev/zero > large")
    head = "".join(f"{name}: {value}\r\n" for name, value in guest_headers(box).items())
    with connect(server) as stalled:
        stalled.sendall(f"GET /files?path=large HTTP/1.1\r\nHost: x\r\n{head}\r\n".encode())
        assert server.run("import time; time.sleep(1.6); print('late')").json["stdout"] == "late\n"
        assert eventually(
            lambda: any(line.get("cut_short") for line in server.log if line.get("request") == "GET /files")
        )
        assert 0 < len(read_to_end(stalled)) < 20_000_000
    assert len(server.guest(box, "GET", "/files?path=large").body) == 20_000_000
    server.control(box, "DELETE").expect(204)


@pytest.fixture
def many_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limits[1] < 4096:
        pytest.skip("needs 4096 descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_requests_past_the_limit_get_429(serve, many_descriptors):
    server = serve("--request-timeout=5m")
    with contextlib.ExitStack() as stack:
        for _ in range(896):
            client = stack.enter_context(connect(server))
            client.sendall(POST + b"Content-Length: 2\r\nExpect: 100-continue\r\n\r\n")
            assert client.recv(100).startswith(b"HTTP/1.1 100")
        server.call("GET", "/health").expect(429, "896")
    assert eventually(lambda: server.call("GET", "/health").status == 204)


def test_a_crowd_of_idle_connections_displaces_only_itself(serve, many_descriptors):
    server = serve("--request-timeout=5m")
    with connect(server) as regular, contextlib.ExitStack() as stack:
        regular.sendall(GET + b"\r\n")
        assert regular.recv(1000).startswith(b"HTTP/1.1 204")
        crowd = [stack.enter_context(connect(server)) for _ in range(2200)]
        server.call("GET", "/health").expect(204)
        regular.sendall(GET + b"\r\n")
        assert regular.recv(1000).startswith(b"HTTP/1.1 204")
        assert read_to_end(crowd[0]) == b""
        assert server.metrics["glovebox_connections"] <= 1024


def test_large_bodies_share_a_bounded_room(serve):
    server = serve("--request-timeout=5m")
    size = 16 << 20
    start = (
        POST.replace(b"/sandboxes", b"/v1/run")
        + f"Content-Length: {size}\r\n\r\n".encode()
        + b" " * (size - 1)
    )
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(connect(server)) for _ in range(17)]
        for client in clients:
            with contextlib.suppress(ConnectionError):
                client.sendall(start)
        poller = select.poll()
        for client in clients:
            poller.register(client, select.POLLIN)
        ready = poller.poll(10_000)[0][0]
        assert read_to_end(next(each for each in clients if each.fileno() == ready)).startswith(
            b"HTTP/1.1 429"
        )
        server.call("POST", "/sandboxes", {"timeout": -1}).expect(400)
    assert eventually(lambda: server.metrics["process_resident_memory_bytes"] < 64 << 20)


def test_a_clients_bytes_stay_data_in_replies_and_the_log(server):
    reply = server.call("GET", "/sandboxes/%0d%0aX-Forged:%201%22%7d%0a%ff%1b%e2%80%a8")
    assert reply.expect(404)["message"] == 'sandbox \r\nX-Forged: 1"}\n\\xff\x1b\u2028 was not found'
    assert "X-Forged" not in reply.headers
    assert eventually(lambda: any(line.get("message") == reply.json["message"] for line in server.log))
    assert server.log_path.read_text().replace("\n", "").isprintable()


def test_a_request_that_libmicrohttpd_refuses_is_ended_and_counted(serve):
    server = serve()
    refused = [b"GET /?" + b"a&" * 10_000 + b" HTTP/1.1\r\n\r\n", GET + b"no colon\r\n\r\n"]
    for request in refused:
        answer_to(server, request)
    server.stop()
    assert [line["status"] for line in server.log if line["event"] == "request"] == [0] * len(refused)


def test_a_log_that_nobody_reads_holds_nothing_up(serve):
    reader, writer = os.pipe()
    with open(reader, "rb") as log, open(writer, "wb") as end:
        server = serve(stderr=end)
        for _ in range(600):
            server.call("GET", "/sandboxes/" + "%01" * 255).expect(404)
        server.call("GET", "/health").expect(204)
        assert 0 < server.metrics["glovebox_log_lines_dropped_total"] < 300
        assert server.stop() == 0
        end.close()
        assert {json.loads(line)["event"] for line in log} == {"listening", "request"}


def test_one_sandboxs_token_cannot_take_every_request(serve, many_descriptors):
    server = serve("--request-timeout=5m")
    box, other = server.create(), server.create()
    head = "".join(f"{name}: {value}\r\n" for name, value in guest_headers(box).items())
    with contextlib.ExitStack() as stack:
        for _ in range(256):
            client = stack.enter_context(connect(server))
            client.sendall(f"GET /health HTTP/1.1\r\nHost: x\r\n{head}".encode())
            client.sendall(b"Content-Length: 2\r\nExpect: 100-continue\r\n\r\n")
            assert client.recv(100).startswith(b"HTTP/1.1 100")
        server.guest(box, "GET", "/health").expect(429, "256")
        server.guest(other, "GET", "/health").expect(204)
        server.control(box, "GET").expect(200)
    assert eventually(lambda: server.guest(box, "GET", "/health").status == 204)


@pytest.mark.heavy
def test_unread_replies_share_a_bounded_room(serve):
    server, statuses = serve("--request-timeout=5m"), []
    body = {"code": "open('large', 'wb').write(bytes(16 << 20))"}
    with contextlib.ExitStack() as stack:
        for _ in range(13):
            client = stack.enter_context(
                contextlib.closing(server.open("POST", "/v1/run", body, {"X-API-Key": KEY}))
            )
            statuses.append(stack.enter_context(client.getresponse()).status)
        assert statuses == [200] * 12 + [429]
    assert eventually(lambda: server.run("1").status == 200)
