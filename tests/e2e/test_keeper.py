"""The life of a lasting sandbox: waking, sleeping, checkpoints, forks, owners and its network."""

import json
import os
import signal
import socket
import time
from pathlib import Path

import pytest
from harness import BUILD, PYTHON, both_platforms, both_users
from lasting import Sandbox, gone, listing, refused
from servers import REACH
from supervised import eventually, is_alive

# Holds a sandbox through the library until its input ends.
OWNER = """
import ctypes, sys
library, owner, error = ctypes.CDLL(sys.argv[1]), ctypes.c_int(), ctypes.create_string_buffer(4096)
for step in sys.argv[2:]:
    verb, ownership = step.split()
    arguments = [b"box", *[None] * (verb == "create"), int(ownership), ctypes.byref(owner), error]
    assert getattr(library, f"glovebox_sandbox_{verb}")(*arguments) == 0, error.raw
print("ready", flush=True)
sys.stdin.read()
"""
UNOWNED, REMOVES, PAUSES = 0, 1, 2


def start_owner(glovebox, *steps):
    owner = glovebox.start_on_host([PYTHON, "-Sc", OWNER, BUILD / "libglovebox.so", *steps], lasting=True)
    assert owner.process.stdout.readline() == b"ready\n", owner.finish().stderr
    return owner


@both_platforms
@both_users
def test_a_paused_sandbox_holds_no_process_and_wakes_as_it_was(glovebox):
    box = Sandbox.create(glovebox)
    box.start_counter()
    box.sh("echo kept > file")
    assert box.count() == 1
    awake = box.info
    box.do("pause")
    assert not is_alive(awake["sentry_pid"]) and gone(awake)
    box.do("pause")
    assert box.info["state"] == "asleep"
    assert (box.sh("cat file"), box.count()) == ("kept", 2)


def test_an_idle_sandbox_sleeps_by_itself(glovebox):
    box = Sandbox.create(glovebox, "box", "--idle", "100ms")
    box.start_counter()
    for expected in 1, 2:
        assert box.count() == expected
        assert eventually(lambda: not (box.folder / "socket").exists())
        assert box.info["state"] == "asleep"


def test_a_command_a_busy_process_or_a_published_port_keeps_it_awake(glovebox, internet):
    used = Sandbox.create(glovebox, "used", "--idle", "200ms")
    reader = used.start_shell("echo started; read line; echo $line")
    assert reader.process.stdout.readline() == b"started\n"
    busy = Sandbox.create(glovebox, "busy", "--idle", "500ms")
    busy.sh("while :; do :; done &")
    Sandbox.create(glovebox, "open", "--idle", "50ms", "--publish", "8123", launcher=internet.near.enter)
    keepers = {name: info["keeper_pid"] for name, info in listing(glovebox).items()}
    witness = Sandbox.create(glovebox, "witness", "--idle", "1s")
    assert eventually(lambda: not (witness.folder / "socket").exists())
    assert all(keepers[name] and listing(glovebox)[name]["keeper_pid"] == keepers[name] for name in keepers)
    assert reader.finish("last\n").ok() == "last\n"


def test_sigterm_pauses_it(glovebox):
    box = Sandbox.create(glovebox)
    box.start_counter()
    box.count()
    box.end("keeper", signal.SIGTERM)
    assert box.count() == 2


def test_the_keeper_holds_nothing_of_whoever_woke_it(glovebox):
    with open(glovebox.write("private", "")) as private:
        keeper = Sandbox.create(glovebox, pass_fds=[private.fileno()]).info["keeper_pid"]
    held = [os.readlink(link) for link in Path(f"/proc/{keeper}/fd").iterdir()]
    assert held[:3] == ["/dev/null"] * 3 and private.name not in held
    assert (os.readlink(f"/proc/{keeper}/cwd"), os.getsid(keeper)) == ("/", keeper)


def test_clients_that_say_nothing_or_nonsense_hold_nobody_up(glovebox):
    box = Sandbox.create(glovebox)
    clients = [socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(4)]
    for client, words in zip(clients, [None, b"x", b"\xff" * 8, bytes(9000)], strict=True):
        client.connect(str(box.folder / "socket"))
        if words:
            client.send(words)
    assert box.sh("echo served") == "served"
    box.do("pause")
    for client in clients:
        client.close()


def test_a_sentry_that_hangs_is_killed(glovebox):
    box = Sandbox.create(glovebox)
    box.sh("echo saved > file")
    box.do("checkpoint", "good")
    awake = box.info
    os.kill(awake["sentry_pid"], signal.SIGSTOP)
    assert box.shell("true", "--timeout", "none").status == 125
    assert gone(awake)
    done = box.shell("cat file")
    assert done.ok() == "saved\n" and "the sentry hung" in done.stderr


@pytest.mark.parametrize("asleep", [False, True])
def test_a_lifetime_removes_it(glovebox, asleep):
    box = Sandbox(glovebox)
    created = box.attempt("create", "--lifetime", "1h" if asleep else "300ms")
    assert created.status == 0 or "end of its lifetime" in created.stderr
    if asleep:
        box.do("pause")
        path = box.folder / "settings.json"
        settings = json.loads(path.read_text())
        assert settings["expires_ms"] - settings["created_ms"] == pytest.approx(3600e3, rel=0.05)
        path.write_text(json.dumps(settings | {"expires_ms": int(time.time() * 1000)}))
    else:
        assert eventually(lambda: not list(box.folder.parent.iterdir()))
    refused(box.shell("true"), "no sandbox named box")
    assert not listing(glovebox) and not list(box.folder.parent.iterdir())


@pytest.mark.parametrize("asleep", [False, True])
def test_it_goes_with_an_owner_that_is_killed(glovebox, asleep):
    owner, box = start_owner(glovebox, f"create {REMOVES}"), Sandbox(glovebox)
    box.do("pause")
    assert box.sh("echo woken") == "woken"
    awake = box.info
    if asleep:
        box.do("pause")
    owner.process.kill()
    owner.finish()
    assert gone(awake)
    assert asleep or eventually(lambda: not box.folder.exists())
    assert not listing(glovebox)


def test_an_owner_can_have_it_paused_instead(glovebox):
    box = Sandbox.create(glovebox)
    owner = start_owner(glovebox, f"own {PAUSES}")
    box.sh("echo kept > file")
    awake = box.info
    owner.finish().ok()
    assert gone(awake)
    assert box.sh("cat file") == "kept"


def test_an_owner_can_let_it_go(glovebox):
    start_owner(glovebox, f"create {REMOVES}", f"own {UNOWNED}").finish().ok()
    assert Sandbox(glovebox).sh("echo alive") == "alive"


def test_a_checkpoint_can_be_restored_again_and_again(glovebox):
    box = Sandbox.create(glovebox)
    box.start_counter()
    for label in "one", "two":
        box.sh(f"echo {label} > file")
        box.count()
        box.do("checkpoint", label)
    for label, count in ("one", 2), ("two", 3), ("one", 2):
        box.do("restore", label)
        assert (box.sh("cat file; echo spoilt > file"), box.count()) == (label, count)
    box.do("checkpoint", "two")
    box.do("restore", "two")
    assert box.sh("cat file") == "spoilt"
    assert box.labels == ["one", "two"]
    glovebox.cli("checkpoint", "--rm", "box", "one").ok()
    refused(box.attempt("restore", "one"), "no checkpoint named one")
    assert box.labels == ["two"]


def test_forks_see_nothing_of_each_other(glovebox):
    parent = Sandbox.create(glovebox)
    parent.start_counter()
    parent.count()
    parent.sh("for file in file /tmp/file /dev/shm/file; do echo shared > $file; done")
    family = [parent, parent.fork("left"), parent.fork("right")]
    stored = [(box.folder / "state").read_bytes() for box in family]
    for questions, box in enumerate(family):
        box.sh(f"echo {box.name} | tee -a file /tmp/file /dev/shm/file; : > only-{box.name}")
        for _ in range(questions):
            box.count()
    assert [(box.folder / "state").read_bytes() for box in family] == stored
    family[1].do("pause")
    for questions, box in enumerate(family):
        seen = box.sh("cat file /tmp/file /dev/shm/file; ls only-*").split()
        assert seen == ["shared", box.name] * 3 + [f"only-{box.name}"]
        assert box.count() == questions + 2
    assert len({box.sh("head -c 16 /dev/urandom | od -x") for box in family}) == 3
    parent.do("rm")
    assert family[2].sh("cat file").split() == ["shared", "right"]


def create_online(internet, *options, **keywords):
    internet.glovebox.write("reach.py", REACH.read_bytes())
    options = ["--in=reach.py", *internet.options(), *options]
    return Sandbox.create(internet.glovebox, "box", *options, launcher=internet.near.enter, **keywords)


def reach(box, *names):
    code = f"from reach import *; print(*map(attempt, {list(names)}))"
    return box.shell(f'python3 -Sc "{code}"', "--report", "report.json")


def rules(*names):
    return json.dumps({"rules": [{"domain": name, "action": "allow"} for name in names]})


def test_a_new_policy_applies_at_once_and_is_kept(internet):
    box = create_online(internet, "--allow", "site.test:7000")
    first = reach(box, "site.test", "other.test")
    assert first.ok() == "ok gaierror\n"
    assert set(first.denied) == {("dns", "other.test")}
    assert first.allowed["connect", "site.test:7000"]["count"] == 1

    box.do("policy", internet.glovebox.write("new.json", rules("other.test:7000")))
    refused(box.attempt("policy", internet.glovebox.write("bad.json", '{"rule": []}')), '"rule"')
    for _ in "awake", "woken":
        done = reach(box, "site.test", "other.test")
        assert done.ok() == "gaierror ok\n"
        assert set(done.denied) == {("dns", "site.test")}
        assert done.allowed["connect", "other.test:7000"]["count"] == 1
        box.do("pause")
    assert json.loads(box.do("policy"))["rules"] == [
        {"domain": "other.test", "action": "allow", "ports": [7000]}
    ]


def test_sleeping_does_not_renew_the_cap_on_connections(internet):
    box = create_online(internet, "--allow", "site.test:7000", "--max-connections", "2")
    assert reach(box, "site.test").ok() == "ok\n"
    box.do("pause")
    first, second = reach(box, "site.test", "site.test").ok().split()
    assert first == "ok" != second


def test_a_secret_is_read_at_each_wake_and_never_stored(internet):
    connector = {"name": "llm", "origin": "https://api.test", "header": "X-Key", "secret_env": "KEY"}
    connector |= {"methods": ["GET"], "paths": ["/"], "ca_file": str(internet.ca)}
    path = internet.glovebox.write("connectors.json", json.dumps({"connectors": [connector]}))
    box = create_online(internet, "--connectors", path, env={"KEY": "first-secret-0123456789"})
    fetch = "curl -sf $GLOVEBOX_CONNECTOR_LLM/"
    assert box.sh(fetch) == "hello"
    box.do("pause")
    refused(box.shell(fetch, env={}), "secret_env", "not set")
    assert box.sh(fetch, env={"KEY": "second-secret-0123456789"}) == "hello"
    box.do("pause")
    keys = [request.headers["X-Key"] for request in internet.requests]
    assert keys == ["first-secret-0123456789", "second-secret-0123456789"]
    assert not any(b"-secret-" in file.read_bytes() for file in box.folder.iterdir() if file.is_file())
