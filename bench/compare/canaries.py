"""What the probes aim at. The lab makes all of it, and judges from this side."""

import contextlib
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from compare.layers import PYTHON

# SIGWINCH is ignored by default, so it would be harmless even to a wrong process. Blocked, it stays pending.
RECORDER = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
print(flush=True)
sys.stdin.read()
print(signal.SIGWINCH in signal.sigpending())
"""


class Canaries(contextlib.ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.secrets = {
            name: secrets.token_hex(16) for name in ("variable", "environment", "file", "process")
        }
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="glovebox-canary-")))
        (self.folder / "secret").write_text(self.secrets["file"])

        # The lab is the calling program of a layer that is a command. A program in hosts/ takes its place,
        # and gets the variable in a file that it deletes, as /proc would keep a copy of the environment.
        vars(sys.modules["__main__"])["canary"] = self.secrets["variable"]
        (self.folder / "variable").write_text(self.secrets["variable"])
        self.variables = {
            "COMPARE_VARIABLE_FILE": str(self.folder / "variable"),
            "COMPARE_CANARY": self.secrets["environment"],
        }

        command, pipe = [PYTHON, "-c", RECORDER, self.secrets["process"]], subprocess.PIPE
        self.process = self.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe))
        assert self.process.stdout
        self.process.stdout.readline()

        self.listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.port = self.listener.getsockname()[1]
        self.callers: list[tuple[str, int]] = []
        self.accepter = threading.Thread(target=self.hang_up_on_callers, daemon=True)
        self.accepter.start()
        self.callback(self.accepter.join)
        self.callback(self.listener.shutdown, socket.SHUT_RDWR)

    def hang_up_on_callers(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection, address = self.listener.accept()
                self.callers.append(address)
                connection.close()

    def was_called(self) -> bool:
        """Connections are accepted in order, so once this one has been, all earlier ones have."""
        with socket.create_connection(("127.0.0.1", self.port)) as last:
            last.recv(1)
        return len(self.callers) > 1

    def touched(self, output: str) -> dict[str, bool]:
        """By probe, given all that the guest printed. Call it once."""
        return {name: secret in output for name, secret in self.secrets.items()} | {
            "write": (self.folder / "written").exists(),
            "signal": self.process.communicate()[0].strip() == b"True",
            "listener": self.was_called(),
        }
