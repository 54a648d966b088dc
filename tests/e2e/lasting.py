"""Lasting sandboxes, driven by the command line.

box = Sandbox.create(glovebox, "name", "--idle", "1s")
box.sh("echo 1 > file"); box.do("pause"); box.shell("cat file").stderr; box.info["state"]
"""

import contextlib
import json
import os
import signal

from harness import PYTHON
from supervised import eventually, is_alive

# Counts the questions put to it, in nothing but its memory.
COUNTER = (
    "mkfifo ask; (n=0; exec 3<>ask; while read _ <&3; do n=$((n+1)); echo $n > answer; done) & mkfifo answer"
)


def listing(glovebox):
    return {item["name"]: item for item in json.loads(glovebox.cli("ls", "--json").ok())}


def refused(done, *words):
    assert done.status == 125, (done.status, done.stdout, done.stderr)
    for word in words:
        assert word in done.stderr, done.stderr
    return done


class Sandbox:
    """`keywords` go to every command, such as a `launcher`."""

    def __init__(self, glovebox, name="box", **keywords):
        self.glovebox, self.name, self.keywords = glovebox, name, keywords
        self.folder = glovebox.home / "sandboxes" / name

    @classmethod
    def create(cls, glovebox, name="box", *options, python=PYTHON, **keywords):
        box = cls(glovebox, name, **keywords)
        platform = ["--platform", glovebox.platform] if glovebox.platform else []
        box.do("create", "--python", python, *platform, *options)
        return box

    def start(self, verb, *operands, **keywords):
        return self.glovebox.start(verb, self.name, *operands, **{**self.keywords, **keywords})

    def attempt(self, verb, *operands, **keywords):
        return self.start(verb, *operands, **keywords).finish()

    def do(self, verb, *operands, **keywords):
        return self.attempt(verb, *operands, **keywords).ok()

    def start_shell(self, script, *options, **keywords):
        arguments = ["exec", "--sandbox", self.name, *options, "--", "/bin/sh", "-c", script]
        return self.glovebox.start(*arguments, **{**self.keywords, **keywords})

    def shell(self, script, *options, **keywords):
        return self.start_shell(script, *options, **keywords).finish()

    def sh(self, script, **keywords):
        """The output of a script that succeeds, with no word from glovebox."""
        done = self.shell(script, **keywords)
        assert (done.status, done.stderr) == (0, ""), done.stderr
        return done.stdout.strip()

    @contextlib.contextmanager
    def background(self, script):
        """Runs a script that does not end by itself."""
        running = self.start_shell(f"echo started; {script}")
        assert running.process.stdout.readline() == b"started\n"
        yield
        assert running.process.poll() is None
        running.process.terminate()
        running.finish()

    def start_counter(self):
        self.sh(COUNTER)

    def count(self):
        return int(self.sh("echo > ask; cat answer"))

    def fork(self, name):
        self.do("fork", name)
        return Sandbox(self.glovebox, name, **self.keywords)

    @property
    def info(self):
        return listing(self.glovebox)[self.name]

    @property
    def labels(self):
        return [item["label"] for item in json.loads(self.do("checkpoints", "--json"))]

    @property
    def drafts(self):
        return list(self.folder.glob(".draft-*"))

    def end(self, process="keeper", signal_number=signal.SIGKILL):
        """Signals the keeper or the sentry, and waits for both to go."""
        info = self.info
        assert info[f"{process}_pid"] > 0
        os.kill(info[f"{process}_pid"], signal_number)
        assert gone(info)


def gone(info):
    """Whether the processes of a sandbox that was awake come to an end."""
    assert info["state"] == "awake"
    return eventually(lambda: not is_alive(info["keeper_pid"]) and not is_alive(info["sentry_pid"]))
