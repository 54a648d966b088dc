"""What the policy does not allow reaches no server. An allowed attempt in each test shows that it could."""

import ipaddress

import pytest
from harness import both_platforms
from namespaces import OTHER, OWN, OWN6, PRIVATE, PRIVATE6, PUBLIC, PUBLIC6
from servers import ECHO, echo

ALLOW = ["--allow", f"site.test:{ECHO}"]
CONTROL = [(PUBLIC, ECHO)]


def attempts(internet, targets, *options):
    """Gives the run and each target's outcome. The allowed name is tried last."""
    code = f"""
        from reach import attempt, exchange
        print(*(attempt(*target) for target in {targets}))
        assert exchange("site.test") == b"ping"
    """
    done = internet.run(code, *ALLOW, *options)
    return done, done.ok().split()


@both_platforms
def test_denied_names_and_look_alikes(internet):
    names = ["other.test", "evilsite.test", "site.test.evil.test", "sub.site.test", "wild.test", "xwild.test"]
    done, outcomes = attempts(internet, [[name] for name in names], "--allow", f"*.wild.test:{ECHO}")
    assert outcomes == ["gaierror"] * len(names)
    assert (internet.connections, internet.queries) == (CONTROL, {"site.test"})
    assert set(done.denied) == {("dns", name) for name in names}


@both_platforms
def test_a_raw_address_in_any_spelling(internet):
    number = int(ipaddress.ip_address(PUBLIC))
    spellings = [PUBLIC, str(number), hex(number), f"0{number:o}", "44.2", "054.0.0.02", "0x2c.0.2"]
    spellings += [f"::ffff:{PUBLIC}", "::ffff:2c00:2", PUBLIC6]
    done, outcomes = attempts(internet, [[one] for one in spellings], "--allow", f"*:{ECHO}")
    assert outcomes == ["ENETUNREACH"] * len(spellings)
    assert (internet.connections, internet.queries) == (CONTROL, {"site.test"})
    assert done.denied == {("connect", f"{PUBLIC}:{ECHO}"): 9, ("connect", f"[{PUBLIC6}]:{ECHO}"): 1}


def test_a_wrong_port(internet):
    internet.serve(8080, echo)
    targets = [["site.test", 80], ["site.test", 443], ["other.test", ECHO], ["other.test", 8080]]
    done, outcomes = attempts(internet, targets, "--allow", "other.test")
    assert outcomes == ["EACCES"] * 4
    assert (internet.connections, internet.queries) == (CONTROL, {"site.test"})
    assert done.denied == {("connect", f"{name}:{port}"): 1 for name, port in targets}


def test_an_allowed_name_that_leads_inward(internet):
    addresses = [PRIVATE, PRIVATE6, OWN, OWN6, "127.0.0.1", "127.9.9.9", "::1", "0.0.0.0", "::"]
    addresses += [f"::ffff:{address}" for address in (PRIVATE, OWN, "127.0.0.1")]
    internet.names = {f"n{index}.site.test": [address] for index, address in enumerate(addresses)}
    done, outcomes = attempts(internet, [[name] for name in internet.names], "--allow", f"*.site.test:{ECHO}")
    assert dict(zip(addresses, outcomes, strict=True)) == dict.fromkeys(addresses, "EACCES")
    assert internet.connections == CONTROL
    assert [kind for kind, _ in done.denied] == ["address"] * len(addresses)


def test_a_name_that_turns_private(internet):
    def turn(peer):
        internet.names["site.test"] = [PRIVATE]
        echo(peer)

    internet.serve(9000, turn)
    code = "from reach import attempt; print(attempt('site.test', 9000), attempt('site.test', 9000))"
    assert internet.run(code, "--allow", "site.test:9000").ok() == "ok EACCES\n"
    assert internet.connections == [(PUBLIC, 9000)]


def test_a_private_address_beside_a_public_one_is_not_a_fallback(internet):
    internet.names["mixed.test"] = [PRIVATE, PUBLIC, "127.0.0.1"]
    internet.serve(9000, echo, internet.near)
    _, outcomes = attempts(internet, [["mixed.test", 9000]], "--allow", "mixed.test:9000")
    assert outcomes in (["ECONNREFUSED"], ["EACCES"])
    assert internet.connections == CONTROL


def test_a_direct_query_to_another_resolver(internet):
    internet.serve(53, echo)
    code = f"""
        import socket
        from reach import attempt, outcome, question
        for server in "{PUBLIC}", "{OTHER}", "{OWN}":
            client = socket.socket(type=socket.SOCK_DGRAM)
            print(outcome(client.sendto, question("secret.test"), (server, 53)), attempt(server, 53))
        print(outcome(client.sendto, question("secret.test"), ("dns.test", 53)) != "ok", attempt("site.test"))
    """
    done = internet.run(code, *ALLOW, "--allow", "dns.test:53")
    assert done.ok().split() == ["ENETUNREACH"] * 6 + ["True", "ok"]
    assert (internet.connections, internet.queries) == (CONTROL, {"site.test"})
    assert sum(count for (kind, _), count in done.denied.items() if kind == "send") == 4


def test_a_foreign_tls_server_name(internet):
    names = []
    internet.tls.sni_callback = lambda _, name, __: names.append(name)
    code = """
        import ssl
        from reach import dial, outcome
        for name in "other.test", "site.test":
            wrap = ssl.create_default_context().wrap_socket
            print(outcome(lambda: wrap(dial("site.test", 443), server_hostname=name)) == "ok")
    """
    try:
        done = internet.run(code, "--allow", "site.test")
    finally:
        internet.tls.sni_callback = None
    assert (done.ok(), names, done.denied) == ("False\nTrue\n", ["site.test"], {("tls", "other.test"): 1})


@pytest.mark.parametrize(
    "head",
    [
        "GET /foreign HTTP/1.1\r\nHost: other.test",
        "GET /foreign HTTP/1.1\r\nHost: site.test\r\nhOsT: other.test",
        "GET http://other.test/foreign HTTP/1.1\r\nHost: site.test",
    ],
    ids=["host", "two hosts", "target"],
)
def test_a_foreign_http_host_on_a_first_or_later_request(internet, head):
    code = f"""
        from reach import dial, exchange, read_all
        foreign = {head!r}.encode() + b"\\r\\n\\r\\n"
        print(exchange("site.test", 80, foreign))
        with dial("site.test", 80) as client:
            client.sendall(b"POST / HTTP/1.1\\r\\nHost: site.test\\r\\nContent-Length: 2\\r\\n\\r\\nhi")
            print(b"hello\\n" in client.makefile("rb"))
            client.sendall(foreign)
            print(read_all(client))
    """
    done = internet.run(code, "--allow", "site.test")
    assert done.ok() == "b''\nTrue\nb''\n"
    assert [request.path for request in internet.requests] == ["/"]
    assert [(kind, count) for (kind, _), count in done.denied.items()] == [("http", 2)]


@pytest.mark.parametrize(
    ("host", "port", "rule"), [("other.test", 443, "other.test"), ("site.test", 8080, "site.test:8080")]
)
def test_a_run_that_fails_after_a_denial_names_the_missing_rule(internet, host, port, rule):
    failed = internet.run(f"from reach import dial; dial('{host}', {port})", *ALLOW)
    assert failed.status == 1
    assert f"--allow {rule}" in failed.stderr.splitlines()[-1]
    coped = internet.run(f"from reach import attempt; attempt('{host}', {port})", *ALLOW)
    assert (coped.status, coped.stderr) == (0, "")
