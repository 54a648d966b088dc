"""An executor for smolagents: `CodeAgent(..., executor=GloveboxExecutor())`. docs/agents.md is the guide."""

from __future__ import annotations

import base64
import contextlib
import io
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from glovebox import frames
from glovebox.data import MAX_BYTES
from glovebox.driver import drive
from glovebox.errors import DataException, InvalidArgumentException, SandboxException
from glovebox.portable.guest import LARGEST_INLINE
from glovebox.results import CellTimeoutException, Context, Execution
from glovebox.sandbox import Sandbox
from glovebox.variables import python_name, scratch_path

# With this keyword, smolagents' Tool may take its result for the path of an image or a sound to open.
FORBIDDEN_KEYWORD = "sanitize_inputs_outputs"
LONGEST_LOGS = 50_000
MOST_PIXELS = 1 << 26


@dataclass
class CodeOutput:
    """The shape of smolagents' class of this name."""

    output: Any
    logs: str
    is_final_answer: bool


class StepException(SandboxException):
    """The agent's code failed. CodeAgent shows the message to the model."""


def shorten(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    start, left_out = most // 2, len(text) - most
    return f"{text[:start]}\n... {left_out} characters left out ...\n{text[start + left_out :]}"


def as_image(png: str) -> Any:
    """None if it is no picture of a sensible size, or Pillow is missing."""
    with contextlib.suppress(Exception):
        import PIL.Image

        image = PIL.Image.open(io.BytesIO(base64.b64decode(png)), formats=["PNG"])
        if image.width * image.height <= MOST_PIXELS:
            image.load()
            return image
    return None


class GloveboxExecutor:
    """Runs each step as a cell. Tools run in this process, and the cell calls them as host functions.

    `packages` are installed with pip. `options` are Sandbox.create's, unless you lend it a `sandbox`."""

    def __init__(
        self,
        packages: Sequence[str] = (),
        *,
        sandbox: Sandbox | None = None,
        context: Context | str | None = None,
        step_timeout: float = 300,
        max_bytes: int = MAX_BYTES,
        max_print_outputs_length: int = LONGEST_LOGS,
        **options: Any,
    ) -> None:
        frames.check_size(max_bytes)
        if isinstance(packages, str):
            raise InvalidArgumentException("packages must be a list of names")
        if sandbox is not None and (options or not isinstance(sandbox, Sandbox)):
            raise InvalidArgumentException("give either a Sandbox or the options for a new one")
        self.step_timeout, self.max_bytes, self.context = step_timeout, max_bytes, context
        self.max_print_outputs_length = max_print_outputs_length
        self.state = {"_print_outputs": ""}  # where CodeAgent looks for the logs of a step that failed
        self.images: list[Any] = []  # of the last step
        self._tools: dict[str, Any] = {}
        self._variables: dict[str, Any] = {}
        self._answers: list[Any] = []
        self._function, self._path = f"glovebox_tool_{os.urandom(4).hex()}", scratch_path()
        self._lost = self._closed = False
        self._owns = sandbox is None
        self.sandbox = sandbox or Sandbox.create(**options)
        try:
            self.install_packages(packages)
        except BaseException:
            self.cleanup()
            raise

    def install_packages(self, packages: Sequence[str]) -> list[str]:
        if packages:
            self.sandbox.commands.run(f"pip install -- {shlex.join(packages)}", timeout=self.step_timeout)
        return list(packages)

    def send_variables(self, variables: Mapping[str, Any]) -> None:
        self._check_open()
        if variables:
            self.sandbox.set_variables(variables, context=self.context, timeout=self.step_timeout)
            self._variables.update(variables)

    def send_tools(self, tools: Mapping[str, Any]) -> None:
        """Managed agents count as tools."""
        self._check_open()
        self._tools = {python_name(name): tool for name, tool in tools.items()}
        descriptions = {name: str(getattr(tool, "description", "")) for name, tool in self._tools.items()}
        call = f"define_tools({self._function!r}, {self._path!r}, {descriptions!r})"
        drive(self.sandbox._call_guest("cannot define the tools", call, self.context, self.step_timeout))

    def __call__(self, code_action: str) -> CodeOutput:
        self._check_open()
        self.state["_print_outputs"], self.images, self._answers = "", [], []
        if self._lost:
            self.send_variables(self._variables)
            self.send_tools(self._tools)
        cell, failure = self._run(code_action)
        self._lost = cell.variables_lost or bool(cell.notices)
        logs = shorten("".join([*cell.logs.stdout, *cell.logs.stderr]), self.max_print_outputs_length)
        self.state["_print_outputs"] = logs
        output = self._take_results(cell)
        if self._answers:
            return CodeOutput(self._answers.pop(), logs, True)
        if failure is not None:
            raise StepException(shorten(failure, LONGEST_LOGS))
        return CodeOutput(output, logs, False)

    def _run(self, code: str) -> tuple[Execution, str | None]:
        self.sandbox.host_function(self._call_tool, name=self._function)
        try:
            cell = self.sandbox.run_code(code, "python", self.context, timeout=self.step_timeout)
        except CellTimeoutException as timeout:
            return timeout.execution, str(timeout)
        finally:
            self.sandbox.remove_host_function(self._function)
        error = cell.error
        return cell, (error.traceback or f"{error.name}: {error.value}") if error else None

    def _take_results(self, cell: Execution) -> Any:
        """The step's output: its last expression, as an image or as text, or else its last figure."""
        output, pixels = cell.text, 0
        for result in cell.results:
            image = as_image(result.png) if result.png and pixels < MOST_PIXELS else None
            if image is not None:
                pixels += image.width * image.height
                self.images.append(image)
                output = image if result.is_main_result or cell.text is None else output
        return output

    def _call_tool(self, name: str, inline: str | None) -> str | bool | None:
        """Values are inline, or None if they are in the file. False tells the step that it has answered."""
        if self._answers:
            return False
        if name not in self._tools:
            raise DataException(f"there is no tool called {name!r:.100}")
        what = f"the arguments of {name}"
        if inline is None:
            spool = drive(frames.fetch(self.sandbox.files, self._path, what, self.max_bytes))
            arguments, keywords = frames.load(spool.file, what, self.max_bytes)
        else:
            arguments, keywords = frames.load(io.BytesIO(base64.b64decode(inline)), what, self.max_bytes)
        if FORBIDDEN_KEYWORD in keywords:
            raise InvalidArgumentException(f"{name} takes no {FORBIDDEN_KEYWORD}")
        value = self._tools[name](*arguments, **keywords)
        if name == "final_answer":
            self._answers.append(value)
            return False
        reply = frames.pack(value, f"the result of {name}")
        if os.fstat(reply.file.fileno()).st_size <= LARGEST_INLINE:
            return base64.b64encode(reply.file.read()).decode()
        self.sandbox.files.write(self._path, reply)
        return None

    def _check_open(self) -> None:
        if self._closed:
            raise SandboxException("this executor was cleaned up")

    def cleanup(self) -> None:
        """Ends the sandbox, unless it was lent."""
        self._closed = True
        if self._owns:
            self.sandbox.kill()

    def __enter__(self) -> GloveboxExecutor:
        return self

    def __exit__(self, *exception: object) -> None:
        self.cleanup()
