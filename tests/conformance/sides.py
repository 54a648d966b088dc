"""The two places where CPython's cases run, and how their verdicts are read."""

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import PYTHON
from isolation import namespaces

RUNNER = [PYTHON, "-c", (Path(__file__).parent / "cases.py").read_text()]
PART_SECONDS = 300
CASE_SECONDS = 90
GUEST_VARIABLES = ["HOME=/home/user", "USER=user", "LOGNAME=user", "LANG=C.UTF-8", "PYTHONUNBUFFERED=1"]
# Hiding /run keeps name lookups from the host's resolver daemons.
NATIVE_SETUP = (
    "for folder in /tmp /var/tmp /dev/shm /home /run; do mount -t tmpfs tmpfs $folder || exit; done"
    " && mkdir -m 777 /home/user && cd /home/user"
)
UNFINISHED = ["unfinished", "the runner died or ran out of time"]


@dataclass
class Side:
    prefix: list

    def announcements(self, arguments, seconds):
        with tempfile.TemporaryFile() as output:
            command = ["timeout", "--signal=KILL", str(seconds), *self.prefix, *RUNNER, *arguments]
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, check=False)
            output.seek(0)
            return [json.loads(line) for line in re.findall(rb"^@case (\[.*\])$", output.read(), re.M)]

    def run_part(self, module, part, parts):
        """Gives {case: [verdict, why]}. A case that takes the runner down costs only itself."""
        verdicts, started = {}, 0
        while True:
            lines = self.announcements([module, str(part), str(parts), str(started)], PART_SECONDS)
            verdicts |= last_verdicts(lines)
            started += sum(verdict == "started" for _, verdict, _ in lines)
            if not lines or lines[-1][1] != "started":
                return verdicts

    def run_case(self, module, case):
        return last_verdicts(self.announcements([module, case], CASE_SECONDS))


def last_verdicts(lines):
    return {case: UNFINISHED if verdict == "started" else [verdict, why] for case, verdict, why in lines}


def native_side():
    """None if the host gives no namespaces."""
    prefix = namespaces(NATIVE_SETUP)
    path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    return prefix and Side(
        [*prefix, "env", "--ignore-environment", "--default-signal", path, *GUEST_VARIABLES]
    )


def inside_side(glovebox, platform):
    limits = ["--timeout", "none", "--cpu-time", "none", "--memory", "4G", "--pids", "1024"]
    return Side([glovebox, "exec", "--python", PYTHON, "--platform", platform, *limits, "--"])
