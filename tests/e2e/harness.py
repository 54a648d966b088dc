"""Drives the built glovebox as a user would, under caps that do not rely on glovebox's own budgets.

done = glovebox.run("print(1)", "--memory", "64M")      # Python source, or a Path to a script
done = glovebox.exec("/bin/ls", "-l", options=["--pids", "4"])
done = glovebox.exec(glovebox.compile(c_source))
done = glovebox.cli("run", "missing.py")                # exactly these arguments, and no report
done.status, done.stdout, done.stderr, done.stdout_bytes, done.report

running = glovebox.start(*glovebox.run_arguments(code))
running.process.stdout.readline(); running.process.send_signal(SIGINT); done = running.finish()

Each test has a store of its own, `glovebox.home`, whose sandboxes are removed at its end. Pass `lasting=True`
for any other program that leaves one awake. lasting.py has more.
"""

import json
import os
import shutil
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from supervised import Supervised

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GLOVEBOX_BUILD", ROOT / "build")).resolve()
WORKLOADS = ROOT / "bench" / "workloads"
PYTHON = "/usr/bin/python3"
PLATFORMS = ["trap", "ptrace"]
NOBODY = 65534
WAKING_COMMANDS = {"create", "cp", "checkpoint", "fork"}

# Each repeats a test that takes the `glovebox` fixture.
both_platforms = pytest.mark.parametrize("platform", PLATFORMS)
both_users = pytest.mark.parametrize("user", ["root", "ordinary"])


def stage_programs(folder):
    """Copies the programs to where an ordinary user can run them, which the checkout may not be."""
    folder.chmod(0o755)
    for program in BUILD.glob("glovebox*"):
        if program.is_file():
            Path(shutil.copy(program, folder)).chmod(0o755)
    return folder / "glovebox"


def ordinary_identity():
    """Popen's keywords for running without privilege."""
    return {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


@dataclass
class Done:
    status: int  # negative if a signal killed the command itself
    stdout_bytes: bytes
    stderr_bytes: bytes
    report: dict | None

    @property
    def stdout(self):
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self):
        return self.stderr_bytes.decode(errors="replace")

    @property
    def denied(self):
        """The report's counts, by kind and target."""
        return {(entry["kind"], entry["target"]): entry["count"] for entry in self.report["denied"]}

    @property
    def allowed(self):
        """The report's entries, by kind and target."""
        return {(entry["kind"], entry["target"]): entry for entry in self.report["allowed"]}

    def ok(self):
        """Asserts success, and gives standard output."""
        assert self.status == 0, f"status {self.status}\n{self.stdout[-2000:]}\n{self.stderr[-2000:]}"
        return self.stdout


class Running(Supervised):
    def __init__(self, command, report_path, **keywords):
        self.report_path = report_path
        super().__init__(command, **keywords)

    def finish(self, stdin=None):
        """Waits for the end. Fails if an outer cap was reached or a process of the run is left."""
        stdout, stderr = self.communicate(stdin.encode() if isinstance(stdin, str) else stdin)
        text = self.report_path.read_text() if self.report_path and self.report_path.exists() else ""
        return Done(self.process.returncode, stdout, stderr, json.loads(text) if text else None)


class Glovebox:
    """One user's glovebox on one platform. Commands run in `folder`, which starts empty and is that user's.

    Keywords that a method does not name go to `start`, and from there to Supervised and Popen."""

    def __init__(self, program, scratch, platform=None, identity=None):
        self.program, self.platform, self.identity = program, platform, identity or {}
        self.scratch = self.own(scratch)
        self.folder = self.make_folder(scratch / "work")
        self.guests = self.make_folder(scratch / "guests")
        self.home = scratch / "home"
        self.started = []

    def own(self, path):
        """Gives a host file to the user who runs glovebox."""
        if self.identity:
            os.chown(path, self.identity["user"], self.identity["group"], follow_symlinks=False)
        return path

    def make_folder(self, path):
        path = self.folder / path if not Path(path).is_absolute() else Path(path)
        if not path.is_dir():
            self.make_folder(path.parent)
            path.mkdir()
            self.own(path)
        return path

    def write(self, name, content):
        path = self.folder / name
        self.make_folder(path.parent)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.own(path)

    def compile(self, source, *flags, name="guest"):
        """Builds C text or a C file. `run` and `exec` mount the program at the host path that this gives."""
        program = self.guests / name
        text = source.read_text() if isinstance(source, Path) else source
        command = ["cc", "-O1", "-D_GNU_SOURCE", "-o", program, "-xc", "-", "-xnone", *flags]
        subprocess.run(command, input=text, text=True, check=True)
        return self.own(program)

    def strict_host(self, restrictions):
        """A `launcher` that takes things away, such as "namespaces,landlock". launcher.c lists them."""
        launcher = self.guests / "launcher"
        if not launcher.exists():
            self.compile(Path(__file__).with_name("launcher.c"), "-lseccomp", name=launcher.name)
        return [launcher, restrictions]

    def script(self, code):
        """The name of a script in `folder` with this text, or with this file's."""
        if isinstance(code, Path):
            return self.write(code.name, code.read_bytes()).name
        return self.write("script.py", textwrap.dedent(code).lstrip("\n")).name

    def common_options(self):
        options = ["--report", self.scratch / f"report-{len(self.started)}.json"]
        if self.platform:
            options += ["--platform", self.platform]
        if any(self.guests.iterdir()):
            options += ["--mount", f"{self.guests}:{self.guests}"]
        return options

    def run_arguments(self, code, *options, args=(), python=PYTHON):
        return ["run", "--python", python, *self.common_options(), *options, self.script(code), *args]

    def exec_arguments(self, *command, options=(), python=PYTHON):
        return ["exec", "--python", python, *self.common_options(), *options, "--", *command]

    def start(self, *arguments, launcher=(), **keywords):
        """Starts `launcher... glovebox arguments...` with a pipe for each standard stream."""
        report = arguments[arguments.index("--report") + 1] if "--report" in arguments[:-1] else None
        words = [str(argument).partition("=")[0] for argument in arguments]
        keywords.setdefault("lasting", "--sandbox" in words or not WAKING_COMMANDS.isdisjoint(words[:1]))
        return self.start_on_host([*launcher, self.program, *arguments], report=report, **keywords)

    def start_on_host(self, command, report=None, env=None, **keywords):
        """`env` adds to a small fixed environment."""
        environment = {"PATH": "/usr/bin:/bin", "HOME": str(self.scratch), "LANG": "C.UTF-8"}
        environment |= {"GLOVEBOX_HOME": str(self.home), "GLOVEBOX_BYTECODE": "manual", **(env or {})}
        keywords = {"cwd": self.folder, "env": environment, **self.identity, **keywords}
        self.started.append(Running(command, report and self.folder / report, **keywords))
        return self.started[-1]

    def cli(self, *arguments, stdin=None, **keywords):
        return self.start(*arguments, **keywords).finish(stdin)

    def run(self, code, *options, args=(), python=PYTHON, **keywords):
        return self.cli(*self.run_arguments(code, *options, args=args, python=python), **keywords)

    def exec(self, *command, options=(), python=PYTHON, **keywords):
        return self.cli(*self.exec_arguments(*command, options=options, python=python), **keywords)

    def native(self, code, args=(), python=PYTHON, stdin=None, **keywords):
        """Runs a script with no sandbox, as the same user in the same folder."""
        return self.start_on_host([python, self.script(code), *args], **keywords).finish(stdin)

    def close(self):
        """Fails if a process outlives the removal of the sandboxes."""
        try:
            if names := [folder.name for folder in self.home.glob("sandboxes/[!.]*")]:
                self.cli("rm", *names)
            ended = [each for each in self.started if each.lasting and each.process.returncode is not None]
            left = [each.breach or each.leftovers() for each in ended if not each.closed.is_set()]
            assert not any(left), f"the sandboxes left processes behind: {left}"
        finally:
            for running in self.started:
                running.close()
