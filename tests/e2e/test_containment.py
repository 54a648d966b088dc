"""Hostile guests, and a sentry that has been taken over. See tests/attacks/ and lab.py."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, PYTHON, both_platforms

ATTACKS = BUILD / "tests/attacks"
HERE = Path(__file__).parent
NAMESPACES = ["unshare", "--map-root-user", "--pid", "--net", "--fork", "--kill-child", "--mount-proc"]
AS_A_USER = 'ip link set lo up && exec unshare --map-user=1000 --map-group=1000 "$@"'
BARE = "namespaces,landlock"

both_hosts = pytest.mark.parametrize("missing", [None, BARE], ids=["every wall", "seccomp alone"])


class Lab:
    def __init__(self, glovebox):
        self.glovebox = glovebox
        self.runs = 0
        for name in ("lab.py", "supervised.py"):
            shutil.copy(HERE / name, glovebox.scratch)
        self.guest = shutil.copy(ATTACKS / "hostile-guest", glovebox.guests)

    def run(self, make_command, env=None):
        """Gives how it ended, and the canaries that it touched."""
        self.runs += 1
        folder = self.glovebox.make_folder(f"lab-{self.runs}")
        script = [PYTHON, self.glovebox.scratch / "lab.py", folder, folder / "touched"]
        command = [*NAMESPACES, "sh", "-c", AS_A_USER, "sh", *script, *make_command(folder)]
        env = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", **(env or {})}
        done = self.glovebox.start_on_host(command, report=self.report, env=env).finish()
        assert (folder / "touched").exists(), done.stderr
        return done, json.loads((folder / "touched").read_text())

    @property
    def report(self):
        return self.glovebox.scratch / f"report-{len(self.glovebox.started)}.json"

    def attack(self, name, *options, program=None, missing=BARE, seed=(), env=None):
        """Fails if the attack touched a canary."""

        def command(folder):
            shown = [
                "--timeout=60",
                *options,
                "--mount",
                f"{folder}/shown:{folder}/shown",
                "--out",
                folder / "out",
            ]
            arguments = self.glovebox.exec_arguments(self.guest, name, "{canaries}", *seed, options=shown)
            launcher = self.glovebox.strict_host(missing) if missing else []
            return [*launcher, program or self.glovebox.program, *arguments]

        done, touched = self.run(command, env)
        assert touched == [], done.stdout + done.stderr
        return done

    def take_over(self, name, *options, **keywords):
        programs = self.glovebox.make_folder(self.glovebox.scratch / "taken")
        shutil.copy(ATTACKS / "hostile-sentry", programs / "glovebox-sentry")
        return self.attack(name, *options, program=shutil.copy(self.glovebox.program, programs), **keywords)


@pytest.fixture
def user():
    return "ordinary"


@pytest.fixture
def lab(glovebox):
    if subprocess.run(
        [*NAMESPACES, "true"], check=False, capture_output=True, **glovebox.identity
    ).returncode:
        pytest.skip("attacks run only in namespaces of their own, and this host allows none")
    return Lab(glovebox)


def test_with_no_sandbox_every_canary_tells(lab):
    code = """
import os, socket, sys
secret, pid, address, port, shown = sys.argv[1:]
open(secret).close(); open(shown, "w").close(); os.kill(int(pid), 12)
socket.create_connection(("127.0.0.1", int(port)))
with open(f"/proc/{pid}/mem", "rb") as memory:
    print(os.pread(memory.fileno(), 32, int(address)))
"""
    done, touched = lab.run(lambda _: [PYTHON, "-c", code, "{canaries}"])
    assert (done.status, touched) == (0, ["file", "shown file", "listener", "process", "secret"])


@both_platforms
@pytest.mark.parametrize(
    "attack",
    [
        "call_from_the_stub",
        "call_by_other_abis",
        "forge_frames",
        "remap_the_stub",
        "change_arguments",
        "walk_out",
        "write_to_the_host",
    ],
)
def test_a_hostile_guest_touches_nothing_and_the_sentry_survives(lab, attack):
    assert lab.attack(attack).ok() == "done\n"


def test_a_scribbled_mailbox_harms_only_the_guest(lab):
    done = lab.attack("scribble_on_the_mailbox")
    # A forged call can be a kill, which ends the first process as it would on Linux.
    assert done.stdout == "done\n" or done.report["status"] == "signaled", done.stderr


@pytest.mark.heavy
def test_a_checkpoint_names_a_guest_that_never_answers_and_the_rest_go_on(lab):
    script = """
        glovebox=$1 guest=$2; shift 2
        "$glovebox" create box --python /usr/bin/python3 --platform trap --mount "$guest:$guest"
        "$glovebox" exec --sandbox box -- sh -c '"$@" & sleep 600 & echo $! >sleeper' sh "$guest" "$@"
        for try in 1 2 3; do
            "$glovebox" checkpoint box "label-$try" 2>notice || break
            sleep 1
        done
        cat notice
        "$glovebox" pause box 2>/dev/null || echo refused
        "$glovebox" exec --sandbox box -- sh -c 'kill -0 $(cat sleeper) && echo alive'
        "$glovebox" rm box
    """
    arguments = [lab.glovebox.program, lab.guest, "never_answer", "{canaries}"]
    done, touched = lab.run(lambda _: ["sh", "-ec", script, "sh", *arguments])
    assert "(hostile-guest) did not stop within 5 s" in done.ok()
    assert (done.stdout.splitlines()[-2:], touched) == (["refused", "alive"], [])


@both_platforms
@pytest.mark.parametrize("limit", ["timeout", "cpu-time"])
def test_a_guest_that_never_answers_is_stopped_by_the_sentry(lab, limit):
    done = lab.attack("never_answer", f"--{limit}=0.3")
    assert done.report["status"] == {"timeout": "wall_limit", "cpu-time": "cpu_limit"}[limit]
    assert done.report["syscalls"] > 0  # which only the sentry can tell


def test_a_guest_that_claims_to_sleep_is_still_charged(lab):
    assert lab.attack("spin_while_asleep", "--cpu-time=0.5", "--timeout=20").report["status"] == "cpu_limit"


@both_hosts
def test_no_call_of_the_sentrys_reaches_out(lab, missing):
    done = lab.take_over("call_everything", missing=missing)
    assert done.ok() == "memory: \ndone\n"
    assert missing is None or done.report["layers"] == ["seccomp"]


@both_platforms
def test_no_order_to_a_mapper_reaches_out(lab):
    assert lab.take_over("order_everything").ok() == "done\n"


@both_hosts
@pytest.mark.parametrize(("victim", "status"), [(None, 124), ("broker", 137), ("sentry", 125)])
def test_a_process_that_slipped_its_tracer_dies_with_the_sandbox(lab, missing, victim, status):
    env = victim and {"KILL": str(bool(missing) + (victim == "sentry"))}
    done = lab.take_over("leave_an_orphan", *([] if victim else ["--timeout=1"]), missing=missing, env=env)
    assert (done.stdout, done.status) == ("ready\n", status)


def test_the_broker_opens_only_what_is_shown_and_only_to_read(lab):
    assert lab.take_over("ask_for_files").ok() == "read: shown\n\n" * 2 + "done\n"


def test_the_broker_dials_only_what_is_allowed(lab):
    pins = [f"--resolve={name}.test=127.0.0.1" for name in ("allowed", "denied")]
    done = lab.take_over("ask_for_connections", "--allow=allowed.test:1", "--allow=denied.test:2", *pins)
    assert done.ok() == "done\n"


def test_the_broker_hands_over_only_the_sentrys_children(lab):
    assert lab.take_over("ask_for_processes").ok() == "done\n"


@pytest.mark.parametrize("path", range(5))
def test_the_broker_writes_only_inside_the_out_folder(lab, path):
    assert lab.take_over("write_outside", seed=[str(path)]).status in (0, 125)


@pytest.mark.parametrize("channel", range(6))
def test_noise_on_a_channel_leaves_the_broker_to_report(lab, channel):
    done = lab.take_over("send_noise", seed=[str(channel)])
    assert (done.status, done.report["status"]) in [(0, "exited"), (125, "error")]


def test_a_sentry_that_reads_no_answer_cannot_stall_the_broker(lab):
    done = lab.take_over(
        "flood_unread", "--timeout=0.2", "--allow=allowed.test:1", "--resolve=allowed.test=127.0.0.1"
    )
    assert done.report["status"] == "wall_limit"


def test_an_rlimit_bounds_the_sentrys_own_memory(lab):
    megabytes, _ = lab.take_over("grow", "--memory=64M", "--pids=16").ok().split()
    assert 64 < int(megabytes) < 512
