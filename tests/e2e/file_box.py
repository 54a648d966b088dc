"""A lasting sandbox for the tests of file operations."""

import contextlib

from harness import PYTHON


class Box:
    name = "box"

    def __init__(self, glovebox, options):
        self.glovebox = glovebox
        glovebox.cli("create", self.name, "--python", PYTHON, *options).ok()

    def start(self, script):
        return self.glovebox.start("exec", "--sandbox", self.name, "--", "sh", "-c", script)

    def shell(self, script):
        return self.start(script).finish().ok()

    @contextlib.contextmanager
    def background(self, script):
        running = self.start(f"echo started; {script}")
        assert running.process.stdout.readline() == b"started\n"
        yield
        assert running.process.poll() is None
        running.process.terminate()
        running.finish()
