"""Ordinary clients reach an allowed name, with no setting of their own."""

import base64
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import both_platforms
from interpreters import make_wheel
from namespaces import OTHER, OWN, PRIVATE, PUBLIC, PUBLIC6
from servers import ECHO, PROXY

UV = shutil.which("uv")


@pytest.mark.parametrize("installer", ["pip", "uv pip"])
def test_a_package_installs_from_the_allowed_index_and_imports(internet, installer):
    internet.publish_wheel(make_wheel(internet.glovebox.scratch, "greeting"))
    options = ["--allow", "index.test", "--timeout", "100"]
    if installer != "pip":
        if not UV:
            pytest.skip("uv is not on PATH")
        options += ["--mount", f"{Path(UV).resolve()}:/usr/local/bin/uv"]
    code = """
        import subprocess, sys
        command = [*sys.argv[1:], "install", "--index-url", "https://index.test/simple", "greeting"]
        subprocess.run(command, stdout=sys.stderr, check=True)
        import greeting
        greeting.main()
    """
    done = internet.run(code, *options, args=installer.split())
    assert (done.ok(), done.denied, internet.queries) == ("/usr\n", {}, {"index.test"})


@both_platforms
def test_python_clients(internet):
    code = """
        import asyncio, requests, urllib.request

        async def fetch(port, secure):
            reader, writer = await asyncio.open_connection("site.test", port, ssl=secure)
            writer.write(b"GET / HTTP/1.1\\r\\nHost: site.test\\r\\n\\r\\n")
            await reader.readuntil(b"\\r\\n\\r\\n")
            return await reader.readline()

        for url, port in ("http://site.test/", 80), ("https://site.test/", 443):
            print(urllib.request.urlopen(url).read())
            print(requests.post(url, data=iter([b"in ", b"chunks"])).content)
            print(asyncio.run(fetch(port, port == 443)))
    """
    done = internet.run(code, "--allow", "site.test")
    assert (done.ok(), done.denied) == ("b'hello\\n'\n" * 6, {})
    assert internet.connections == [(PUBLIC, 80)] * 3 + [(PUBLIC, 443)] * 3
    assert [request.body for request in internet.requests] == [b"", b"in chunks", b""] * 2


def test_curl_follows_a_redirect_between_allowed_names(internet):
    internet.pages["/moved"] = lambda page: page.reply(b"", 302, {"Location": "https://cdn.site.test/"})
    options = ["--allow", " SITE.test. ", "--allow", "*.site.test"]
    done = internet.exec("curl", "-fsSL", "http://Site.Test./moved", options=options)
    assert (done.ok(), done.denied) == ("hello\n", {})


def test_git_clones(internet):
    source = internet.glovebox.scratch / "source"
    source.mkdir()
    (source / "note").write_text("cloned\n")
    script = "git init -q && git add . && git -c user.name=a -c user.email=a@site.test commit -qm a"
    environment = {"PATH": "/usr/bin:/bin"}
    subprocess.run(
        ["sh", "-c", f"{script} && git update-server-info"], cwd=source, env=environment, check=True
    )
    for path in filter(Path.is_file, source.glob(".git/**/*")):
        internet.pages[f"/{path.relative_to(source)}"] = path.read_bytes()
    clone = "git clone -q https://site.test/.git copy && cat copy/note"
    assert internet.exec("sh", "-c", clone, options=["--allow", "site.test"]).ok() == "cloned\n"


@pytest.mark.parametrize("transport", ["0", "pycares.ARES_FLAG_USEVC"], ids=["udp", "tcp"])
def test_c_ares_resolves(internet, transport):
    code = f"""
        import pycares, select
        from reach import exchange
        channel, answers = pycares.Channel(flags={transport}), {{}}
        for name in "site.test", "other.test":
            channel.query(name, pycares.QUERY_TYPE_A, lambda got, _, key=name: answers.update({{key: got}}))
        while len(answers) < 2:
            readable, writable, _ = select.select(*channel.getsock(), [])
            channel.process_fd(*(ready[0] if ready else -1 for ready in (readable, writable)))
        print(exchange(answers["site.test"][0].host), answers["other.test"])
    """
    assert internet.run(code, "--allow", f"site.test:{ECHO}").ok() == "b'ping' None\n"
    assert internet.queries == {"site.test"}


def test_queries_over_tcp_may_be_split_and_pipelined(internet):
    code = """
        import socket
        from reach import dial, exchange, question
        queries = [question("Site.Test"), question("other.test")]
        with dial("127.0.0.53", 53) as client, client.makefile("rb") as answers:
            for byte in b"".join(len(query).to_bytes(2) + query for query in queries):
                client.send(bytes([byte]))
            allowed, denied = (answers.read(int.from_bytes(answers.read(2))) for _ in queries)
        print(allowed[3] & 15, denied[3] & 15, queries[0][12:] in allowed)
        print(exchange(socket.inet_ntoa(allowed[-4:])))
    """
    assert internet.run(code, "--allow", f"site.test:{ECHO}").ok() == "0 5 True\nb'ping'\n"


def test_a_name_with_only_an_ipv6_address_is_reached(internet):
    internet.names["site.test"] = [PUBLIC6]
    assert (
        internet.exec("curl", "-fsS", "https://site.test/", options=["--allow", "site.test"]).ok()
        == "hello\n"
    )
    assert internet.connections == [(PUBLIC6, 443)]


def test_a_pin_reaches_any_address_without_a_query_but_allows_nothing(internet):
    pins = {"a.site.test": PRIVATE, "b.site.test": "127.0.0.1", "c.site.test": OWN, "other.test": OTHER}
    code = f"from reach import attempt; print(*map(attempt, {list(pins)}))"
    options = [f"--resolve={name}={address}" for name, address in pins.items()]
    assert internet.run(code, "--allow", f"*.site.test:{ECHO}", *options).ok() == "ok ok ok gaierror\n"
    assert internet.connections == [(PRIVATE, ECHO), ("127.0.0.1", ECHO), (OWN, ECHO)]
    assert internet.queries == set()


def test_a_proxy_carries_allowed_connections_and_hears_of_no_others(internet):
    internet.names["gone.site.test"] = []
    code = """
        import urllib.request
        from reach import attempt
        print(urllib.request.urlopen("https://site.test/").read())
        print(attempt("other.test", 443), attempt("site.test"), attempt("gone.site.test", 443) != "ok")
    """
    options = ["--allow", "site.test", "--allow", "*.site.test", "--proxy", f"http://{PRIVATE}:{PROXY}"]
    assert internet.run(code, *options).ok() == "b'hello\\n'\ngaierror EACCES True\n"
    assert internet.tunnels == ["site.test:443", "gone.site.test:443"]
    assert internet.connections == [(PRIVATE, PROXY), (PUBLIC, 443), (PRIVATE, PROXY)]


@pytest.mark.parametrize(("password", "accepted"), [("s3cret%40%3A%25", True), ("s3cret", False)])
def test_a_proxy_gets_its_password_and_nobody_else_does(internet, password, accepted):
    token = base64.b64encode(b"ada:s3cret@:%").decode()
    internet.proxy_authorization = f"Basic {token}"
    code = "import os, urllib.request; print(os.environ); print(urllib.request.urlopen('http://site.test/').read())"
    proxy = {"GLOVEBOX_PROXY": f"http://ada:{password}@{PRIVATE}:{PROXY}"}

    done = internet.run(code, "--allow", "site.test", env=proxy)

    if accepted:
        assert done.ok().endswith("b'hello\\n'\n")
    else:
        assert done.stderr.endswith("glovebox: hint: the proxy answered 407 for site.test:80\n")
    assert internet.tunnels == (["site.test:80"] if accepted else [])
    seen = f"{done.stdout} {done.stderr} {done.report} {[each.headers.items() for each in internet.requests]}"
    assert "s3cret" not in seen
    assert token not in seen
