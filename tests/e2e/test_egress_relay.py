"""A relayed connection behaves as TCP does, is counted, and can be capped."""

import hashlib
import random
import select
import socket
import struct
import threading

import pytest
from harness import both_platforms
from namespaces import OWN, PUBLIC
from servers import ECHO

ALLOW = ["--allow", f"site.test:{ECHO}", "--allow", "site.test:9000"]
MIB = 1 << 20


def read_all(peer):
    with peer.makefile("rb") as stream:
        return stream.read()


@both_platforms
def test_a_half_close_reaches_the_server_and_the_bytes_are_counted(internet):
    internet.serve(9000, lambda peer: peer.sendall(hashlib.sha256(read_all(peer)).digest()))
    code = """
        import hashlib, random
        from reach import exchange
        for size in 0, 3_000_001:
            data = random.Random(1).randbytes(size)
            print(exchange("site.test", 9000, data) == hashlib.sha256(data).digest())
    """
    done = internet.run(code, *ALLOW)
    assert done.ok() == "True\nTrue\n"
    assert set(done.allowed) == {("dns", "site.test"), ("connect", "site.test:9000")}
    entry = done.allowed["connect", "site.test:9000"]
    assert [entry[key] for key in ("count", "failed", "bytes_sent", "bytes_received")] == [
        2,
        0,
        3_000_001,
        64,
    ]


def test_all_that_is_sent_after_the_servers_half_close_arrives_though_the_guest_exits(internet):
    sizes, ended = [], threading.Event()

    def speak_first(peer):
        peer.sendall(b"banner")
        peer.shutdown(socket.SHUT_WR)
        try:
            sizes.append(len(read_all(peer)))
        finally:
            ended.set()

    internet.serve(9000, speak_first)
    code = """
        import os
        from reach import dial, read_all
        client = dial("site.test", 9000)
        print(read_all(client), flush=True)
        client.sendall(bytes(1 << 20))
        os._exit(0)
    """
    assert internet.run(code, *ALLOW).ok() == "b'banner'\n"
    assert ended.wait(30) and sizes == [MIB]


def test_a_refused_vanished_or_reset_upstream_gives_the_usual_errno(internet):
    def reset(peer):
        peer.recv(1)
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    internet.serve(9000, reset)
    internet.names["gone.test"] = []
    code = """
        import errno, select, socket
        from reach import attempt, dial, outcome
        client = socket.socket()
        client.setblocking(False)
        print(errno.errorcode[client.connect_ex(("site.test", 9001))])
        select.select([], [client], [])
        print(errno.errorcode[client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)])
        print(attempt("site.test", 9001), attempt("gone.test", 80))
        client = dial("site.test", 9000)
        client.send(b"\\0")
        print(outcome(client.recv, 1))
    """
    done = internet.run(code, *ALLOW, "--allow", "site.test:9001", "--allow", "gone.test")
    assert done.ok().split() == ["EINPROGRESS", "ECONNREFUSED", "ECONNREFUSED", "EHOSTUNREACH", "ECONNRESET"]
    assert (done.allowed["connect", "site.test:9001"]["failed"], done.denied) == (2, {})


def test_a_silent_upstream_and_a_silent_resolver_stall_nothing_else(internet):
    with internet.far.socket(kind=socket.SOCK_DGRAM) as resolver, internet.far.socket() as listener:
        resolver.bind((PUBLIC, 5353))
        listener.bind((PUBLIC, 9002))
        listener.listen(0)
        code = """
            import select, socket
            from reach import exchange
            waiting = [socket.socket(), socket.socket()]
            for client, target in zip(waiting, [("site.test", 9002), ("other.test", 80)]):
                client.setblocking(False)
                client.connect_ex(target)
            print(exchange("site.test"), select.select([], waiting, [], 0)[1])
        """
        options = ["--allow", "site.test:9002", "--allow", "other.test", "--resolve", f"site.test={PUBLIC}"]
        with internet.far.connect(PUBLIC, 9002):  # fills the backlog, so that later attempts get no answer
            done = internet.run(code, *ALLOW, *options, dns=f"{PUBLIC}:5353")
        assert done.ok() == "b'ping' []\n"
        assert b"\x05other\x04test" in resolver.recv(512, socket.MSG_DONTWAIT).lower()


def test_a_dead_resolver_fails_the_connection(internet):
    done = internet.run(
        "from reach import attempt; print(attempt('site.test'))", *ALLOW, dns=f"{PUBLIC}:5354"
    )
    # Which one depends on whether the port's refusals get past the kernel's rate limit.
    assert done.ok().strip() in ("EHOSTUNREACH", "ETIMEDOUT")
    assert internet.connections == []


def test_a_slow_reader_holds_the_server_back(internet):
    total, sent, held = 256 * MIB, [], threading.Event()

    def flood(peer):
        block, count = bytes(MIB), 0
        while count < total and select.select([], [peer], [], 0.3)[1]:
            count += peer.send(block[: total - count], socket.MSG_DONTWAIT)
        sent.append(count)
        held.set()
        for start in range(count, total, MIB):
            peer.sendall(block[: total - start])

    internet.serve(9000, flood)
    code = """
        from reach import dial
        client, buffer = dial("site.test", 9000), bytearray(1 << 20)
        input()
        print(sum(iter(lambda: client.recv_into(buffer), 0)))
    """
    running = internet.start(code, *ALLOW, "--memory", "32M")
    assert held.wait(30) and sent[0] < total // 4
    assert running.memory() < 32 * MIB
    assert running.finish("\n").ok() == f"{total}\n"


@both_platforms
def test_large_downloads_side_by_side_arrive_in_order(internet):
    """There are more of them than the broker has pipes for, and the reader's pace varies."""
    data = random.Random(1).randbytes(24 * MIB + 1)
    internet.serve(9000, lambda peer: peer.sendall(data))
    code = """
        import hashlib, itertools, time
        from concurrent.futures import ThreadPoolExecutor
        from reach import dial

        def download(_):
            client, digest = dial("site.test", 9000), hashlib.sha256()
            for step in itertools.count():
                if not (piece := client.recv([1 << 20, 777, 70_000][step % 3])):
                    return digest.hexdigest()
                digest.update(piece)
                time.sleep(0.02 if step % 50 == 49 else 0)

        print(*ThreadPoolExecutor(3).map(download, range(4)))
    """
    done = internet.start(code, *ALLOW).finish()
    assert done.ok().split() == [hashlib.sha256(data).hexdigest()] * 4
    (connections,) = [entry for entry in done.report["allowed"] if entry["kind"] == "connect"]
    assert connections["bytes_received"] == 4 * len(data)


@both_platforms
def test_many_connections_at_once_keep_their_bytes_apart(internet):
    code = """
        from reach import dial
        for _ in range(2):
            clients = [dial("site.test") for _ in range(150)]
            for number, client in enumerate(clients):
                client.sendall(bytes([0, number]) * 500)
            for number, client in enumerate(clients):
                with client:
                    assert client.makefile("rb").read(1000) == bytes([0, number]) * 500
    """
    done = internet.run(code, *ALLOW)
    done.ok()
    assert done.allowed["connect", f"site.test:{ECHO}"]["count"] == len(internet.connections) == 300


def test_connections_are_capped(internet):
    code = "from reach import *; kept = [dial('site.test') for _ in range(2)]; dial('site.test')"
    done = internet.run(code, *ALLOW, "--max-connections", "2")
    assert done.status == 1 and "--max-connections" in done.stderr.splitlines()[-1]
    assert (len(internet.connections), [kind for kind, _ in done.denied]) == (2, ["limit"])


def test_bytes_sent_are_capped_over_all_connections(internet):
    code = """
        from reach import exchange, outcome
        echoed = []
        for _ in range(3):
            outcome(lambda: echoed.append(len(exchange("site.test", data=bytes(600)))))
        print(echoed[0], sum(echoed) <= 1024)
    """
    done = internet.run(code, *ALLOW, "--max-sent", "1K")
    assert done.ok() == "600 True\n"
    assert 600 <= done.allowed["connect", f"site.test:{ECHO}"]["bytes_sent"] <= 1024
    assert {kind for kind, _ in done.denied} == {"limit"}


@both_platforms
@pytest.mark.parametrize(("value", "port", "address"), [("8000", 8000, "127.0.0.1"), ("8001:8000", 8001, "")])
def test_a_published_port_is_reached_from_the_hosts_loopback_alone(internet, value, port, address):
    code = f"""
        import socket
        from reach import read_all
        server = socket.create_server(("{address}", 8000))
        print("listening", flush=True)
        with server.accept()[0] as peer:
            peer.sendall(read_all(peer).upper() * 2)
    """
    running = internet.start(code, "--publish", value)
    assert running.process.stdout.readline() == b"listening\n"
    with pytest.raises(ConnectionRefusedError):
        internet.far.connect(OWN, port)
    with internet.near.connect("127.0.0.1", port) as client:
        client.sendall(b"hello")
        client.shutdown(socket.SHUT_WR)
        assert read_all(client) == b"HELLOHELLO"
    ((kind, _), entry), *others = running.finish().allowed.items()
    assert (kind, entry["bytes_sent"], entry["bytes_received"], others) == ("publish", 10, 5, [])


def test_a_published_port_with_no_server_resets_the_client(internet):
    running = internet.start("print('up', flush=True); input()", "--publish", "8000")
    assert running.process.stdout.readline() == b"up\n"
    with pytest.raises(ConnectionResetError), internet.near.connect("127.0.0.1", 8000) as client:
        client.recv(1)
    running.finish("\n").ok()


def test_a_host_port_in_use_is_refused_before_anything_runs(internet):
    done = internet.run("print('ran')", "--publish", f"{ECHO}:8000")
    assert (done.status, done.stdout) == (125, "")
    assert str(ECHO) in done.stderr and "in use" in done.stderr
