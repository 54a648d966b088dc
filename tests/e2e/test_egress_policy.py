"""A policy file is checked before anything runs, and can be replaced from outside while code runs."""

import json
import os

import pytest
from harness import both_platforms
from namespaces import PUBLIC

# Runs each line of its input.
PROMPT = """
    import sys, time
    from reach import *

    def policy():
        with open("/proc/glovebox/policy") as file:
            return file.read()

    def wait_for(word):
        while word not in policy():
            time.sleep(0.01)

    def get(client):
        client.sendall(b"GET / HTTP/1.1\\r\\nHost: site.test\\r\\n\\r\\n")
        return b"hello\\n" in client.makefile("rb")

    for line in sys.stdin:
        print(eval(line), flush=True)
"""


def rules(*names):
    return json.dumps({"rules": [{"domain": name, "action": "allow"} for name in names]})


def ask(running, expression):
    running.process.stdin.write(f"{expression}\n".encode())
    return running.process.stdout.readline().decode().strip()


def replace(glovebox, text):
    os.replace(glovebox.write("next.json", text), glovebox.folder / "policy.json")


def start(internet, *names):
    replace(internet.glovebox, rules(*names))
    return internet.start(PROMPT, "--policy", "policy.json")


@pytest.mark.parametrize("how", ["renamed over", "rewritten"])
def test_loosening_takes_effect_at_once(internet, how):
    running = start(internet)
    assert ask(running, "attempt('site.test', 80)") == "gaierror"
    assert (internet.connections, internet.queries) == ([], set())
    if how == "rewritten":
        internet.glovebox.write("policy.json", rules("site.test"))
    else:
        replace(internet.glovebox, rules("site.test"))
    assert ask(running, "wait_for('site.test') or get(dial('site.test', 80))") == "True"
    running.finish().ok()


@both_platforms
def test_tightening_drops_only_the_connections_that_it_forbids(internet):
    running = start(internet, "site.test", "other.test")
    assert (
        ask(running, "get(kept := dial('site.test', 80)), get(lost := dial('other.test', 80))")
        == "(True, True)"
    )
    address = ask(running, "lost.getpeername()[0]")
    replace(internet.glovebox, rules("site.test"))
    assert ask(running, "outcome(lost.recv, 1), get(kept)") == "('ECONNRESET', True)"
    assert ask(running, f"attempt('{address}', 80), attempt('other.test', 80)") == "('EACCES', 'gaierror')"
    running.finish().ok()
    assert internet.connections == [(PUBLIC, 80)] * 2


def test_a_bad_reload_keeps_the_old_policy_and_a_good_one_still_follows(internet):
    running = start(internet, "site.test")
    before = ask(running, "repr(policy())")
    replace(internet.glovebox, '{"rules": [{"domain": "other.test", "acton": "allow"}]}')
    warning = running.process.stderr.readline().decode()
    assert "policy.json" in warning and "acton" in warning
    assert ask(running, "repr(policy())") == before
    assert ask(running, "attempt('site.test', 80), attempt('other.test', 80)") == "('ok', 'gaierror')"
    replace(internet.glovebox, rules("other.test"))
    assert ask(running, "wait_for('other.test') or attempt('other.test', 80)") == "ok"
    running.finish().ok()


def test_the_guest_reads_its_policy_and_cannot_change_it(internet):
    code = f"""
        import json, os, pathlib
        from reach import attempt, outcome
        path, wider = pathlib.Path("/proc/glovebox/policy"), {rules("other.test")!r}
        before = path.read_text()
        pathlib.Path("policy.json").write_text(wider)
        changes = [[path.write_text, wider], [path.chmod, 0o666], [path.unlink]]
        changes.append([os.rename, "policy.json", path])
        print("ok" in [outcome(*change) for change in changes], path.read_text() == before)
        print([rule["domain"] for rule in json.loads(before)["rules"]], attempt("other.test", 80))
    """
    replace(internet.glovebox, rules("site.test"))
    done = internet.run(code, "--policy", "policy.json", "--in", "policy.json")
    assert done.ok() == "False True\n['site.test'] gaierror\n"


def test_a_bom_crlf_case_spaces_and_a_final_dot_change_nothing(internet):
    text = """\ufeff{"rules": [\r
        {"domain": " *.SITE.Test. ", "action": "allow"},\r
        {"domain": " Admin.Site.Test. ", "action": "deny"}]}\r\n"""
    replace(internet.glovebox, text)
    code = "from reach import attempt; print(attempt('admin.site.test', 80), attempt('www.site.test', 80))"
    assert internet.run(code, "--policy", "policy.json").ok() == "gaierror ok\n"
    assert internet.queries == {"www.site.test"}


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--allow", "https://site.test/simple/", ["URL", "site.test"]),
        ("--allow", "site.test:99999", ["site.test", "port", "65535"]),
        ("--allow", PUBLIC, ["not an address", f"'{PUBLIC}'", "--resolve"]),
        ("--allow", "@nothing", ["nothing", "pypi"]),
        ("--policy", "missing.json", ["missing.json", "No such file"]),
        ("--policy", "policy.json", ["policy.json", "domian"]),
        ("--resolve", "site.test", ["--resolve", "site.test"]),
        ("--dns", "dns.test", ["--dns", "dns.test"]),
        ("--proxy", "socks5://proxy.test:1080", ["--proxy", "http://"]),
        ("--publish", "80:none", ["--publish", "none"]),
        ("--max-connections", "-1", ["--max-connections", "-1"]),
        ("--max-sent", "lots", ["--max-sent", "lots"]),
    ],
)
def test_bad_input_is_refused_before_anything_runs(internet, option, value, words):
    replace(internet.glovebox, '{"rules": [{"domian": "site.test", "action": "allow"}]}')
    done = internet.run("print('ran')", option, value)
    assert (done.status, done.stdout) == (125, "")
    assert [word for word in words if word not in done.stderr] == [], done.stderr


@pytest.mark.parametrize(
    ("name", "way_out"),
    [
        ("admin.site.test", " by its deny rule for *.site.test; see the --policy file"),
        ("other.test", "; allow it with --allow other.test"),
    ],
)
def test_the_hint_names_a_deny_rule_or_else_the_missing_allow(internet, name, way_out):
    internet.glovebox.write(
        "policy.json", json.dumps({"rules": [{"domain": "*.site.test", "action": "deny"}]})
    )
    done = internet.run(f"import socket; socket.gethostbyname('{name}')", "--policy", "policy.json")
    assert done.stderr.splitlines()[-1] == f"glovebox: hint: the network policy denied {name}{way_out}"
