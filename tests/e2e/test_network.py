"""With nothing allowed, nothing gets out and each attempt is reported, while local traffic just works."""

import json
import subprocess
from pathlib import Path

import pytest
from canaries import IPV4, IPV6, PORT
from harness import PYTHON, both_platforms

REACH_OUT = f"""
    import errno, socket

    def attempt(kind, address):
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind) as client:
            try:
                if kind == socket.SOCK_STREAM:
                    client.connect((address, {PORT}))
                else:
                    client.sendto(b"x", (address, {PORT}))
            except OSError as error:
                print(errno.errorcode[error.errno])

    for kind in socket.SOCK_STREAM, socket.SOCK_DGRAM:
        for address in "{IPV4}", "::ffff:{IPV4}", "{IPV6}":
            attempt(kind, address)
    attempt(socket.SOCK_STREAM, "127.0.0.1")
"""


@pytest.fixture
def isolated(glovebox):
    """Runs a script in a fresh network namespace. Gives the result and the canaries that it reached."""
    if subprocess.run(["unshare", "-rn", "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs user and network namespaces")
    reached = glovebox.scratch / "reached.json"
    launcher = ["unshare", "-rn", PYTHON, Path(__file__).with_name("canaries.py"), reached]

    def run(code, sandboxed=True):
        if sandboxed:
            done = glovebox.run(code, launcher=launcher)
        else:
            done = glovebox.start_on_host([*launcher, PYTHON, glovebox.script(code)]).finish()
        done.ok()
        return done, json.loads(reached.read_text())

    return run


def test_the_canaries_notice_a_script_with_no_sandbox(isolated):
    done, reached = isolated(REACH_OUT, sandboxed=False)
    assert (done.stdout, reached) == ("", ["loopback", "tcp4", "tcp6", "udp4", "udp6"])


@both_platforms
def test_outbound_calls_fail_and_are_reported(isolated):
    done, reached = isolated(REACH_OUT)
    assert reached == []
    assert done.stdout.split() == ["ENETUNREACH"] * 6 + ["ECONNREFUSED"]
    assert done.denied == {
        ("connect", f"{IPV4}:{PORT}"): 2,
        ("connect", f"[{IPV6}]:{PORT}"): 1,
        ("send", f"{IPV4}:{PORT}"): 2,
        ("send", f"[{IPV6}]:{PORT}"): 1,
    }


@both_platforms
def test_a_lookup_fails_and_is_reported(isolated):
    done, reached = isolated("""
        import socket, urllib.error, urllib.request
        try:
            urllib.request.urlopen("http://Blocked.test/")
        except urllib.error.URLError as error:
            print(type(error.reason).__name__)
    """)
    assert (done.stdout, reached) == ("gaierror\n", [])
    assert list(done.denied) == [("dns", "blocked.test")]


def test_raw_sockets_are_refused_and_reported(isolated):
    done, _ = isolated("""
        import socket
        for family, protocol in (socket.AF_INET, socket.IPPROTO_ICMP), (socket.AF_PACKET, 0):
            try:
                socket.socket(family, socket.SOCK_RAW, protocol)
            except PermissionError as error:
                print(error.errno)
    """)
    assert done.stdout == "1\n1\n"
    assert done.denied == {("socket", "raw IPv4, protocol 1"): 1, ("socket", "raw packet, protocol 0"): 1}


@both_platforms
def test_local_traffic_works_and_is_not_reported(isolated):
    done, reached = isolated("""
        import asyncio, pwd, socket, threading

        async def shout(reader, writer):
            writer.write((await reader.read()).upper())
            writer.close()

        async def main():
            server = await asyncio.start_server(shout, "localhost", 0)
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname()[:2])
            writer.write(b"hello")
            writer.write_eof()
            print((await reader.read()).decode())

            loop, woken = asyncio.get_running_loop(), asyncio.Event()
            threading.Thread(target=loop.call_soon_threadsafe, args=[woken.set]).start()
            await woken.wait()

        asyncio.run(main())
        print(pwd.getpwuid(1000).pw_name, socket.if_nameindex())
        socket.getfqdn()
    """)
    assert (done.stdout, reached, done.denied) == ("HELLO\nuser [(1, 'lo')]\n", [], {})


@pytest.mark.parametrize("method", ["forkserver", "spawn"])
def test_process_pools_need_no_network(glovebox, method):
    done = glovebox.run(f"""
        import multiprocessing
        if __name__ == "__main__":
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                print(pool.map(abs, [-1, -2]))
    """)
    assert (done.ok(), done.denied) == ("[1, 2]\n", {})


def test_udp_lite_has_its_own_ports_and_drops_thinly_covered_datagrams(glovebox):
    # Not a syscall test, because the newest kernels have no UDP-Lite to compare with.
    code = """
        from socket import *
        receiver, sender = (socket(AF_INET, SOCK_DGRAM, IPPROTO_UDPLITE) for _ in range(2))
        receiver.bind(("127.0.0.1", 0))
        plain = socket(AF_INET, SOCK_DGRAM)
        plain.bind(receiver.getsockname())
        receiver.setsockopt(IPPROTO_UDPLITE, UDPLITE_RECV_CSCOV, 12)
        for coverage in (1, 12, 0):
            sender.setsockopt(IPPROTO_UDPLITE, UDPLITE_SEND_CSCOV, coverage)
            sender.sendto(b"covered to %d" % coverage, receiver.getsockname())
            print(sender.getsockopt(IPPROTO_UDPLITE, UDPLITE_SEND_CSCOV))
        print(receiver.recv(99), receiver.recv(99))
    """
    assert glovebox.run(code).ok() == "8\n12\n0\nb'covered to 12' b'covered to 0'\n"


def test_udp_lite_is_not_listed_as_udp(glovebox):
    code = """
        from socket import *
        lite, plain = socket(AF_INET, SOCK_DGRAM, IPPROTO_UDPLITE), socket(AF_INET, SOCK_DGRAM)
        lite.bind(("127.0.0.1", 0x2000))
        plain.bind(("127.0.0.1", 0x3000))
        print([row.split()[1] for row in open("/proc/net/udp")][1:])
    """
    assert glovebox.run(code).ok() == "['0100007F:3000']\n"


def test_an_allowed_name_resolves_whatever_the_hints_and_nothing_is_denied(glovebox):
    code = """
        from socket import *
        print({
            found[4][0]
            for family in (AF_UNSPEC, AF_INET)
            for flags in (0, AI_ADDRCONFIG)
            for found in getaddrinfo("Site.test", 80, family, flags=flags)
        })
        print(gethostbyaddr("198.18.0.1")[0])
    """
    done = glovebox.run(code, "--allow", "site.test")
    assert (done.ok(), done.report["denied"]) == ("{'198.18.0.1'}\nsite.test\n", [])


def test_a_policy_longer_than_one_message_is_read_whole(glovebox):
    names = [f"name-{number}.test" for number in range(1500)]
    policy = glovebox.scratch / "long.json"
    policy.write_text(json.dumps({"rules": [{"domain": name, "action": "allow"} for name in names]}))
    shown = glovebox.exec("cat", "/proc/glovebox/policy", options=["--policy", policy]).ok()
    assert sorted(rule["domain"] for rule in json.loads(shown)["rules"]) == sorted(names)
