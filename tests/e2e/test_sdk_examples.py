"""The programs in examples/, and the code in the quick start, each run as a reader would."""

import json
import re
import secrets
import subprocess

import PIL.Image
import pytest
from harness import PYTHON, ROOT
from sdk import environment

EXAMPLES = ROOT / "examples"
OUTPUTS = {
    "replace_exec": (
        "2 orders\ntotal: 42\na mistake: ZeroDivisionError: division by zero\na loop: wall_limit\n"
    ),
    "grading": "right: 3 of 3\nwrong: 1 of 3\ngreedy: 0 of 3\n",
    "host_functions": "42\nLookupError: we do not sell gin\n",
}


@pytest.fixture
def python(shared_home, tmp_path):
    def run(*arguments, launcher=(), **variables):
        command, variables = [*launcher, PYTHON, "-B", *arguments], {**environment(shared_home), **variables}
        done = subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=200, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_every_example_is_run():
    assert {path.stem for path in EXAMPLES.glob("*.py")} == {*OUTPUTS, "data_analysis", "agent_inside"}


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_example_prints_what_it_should(python, name):
    assert python(EXAMPLES / f"{name}.py") == OUTPUTS[name]


def test_the_analysis_gives_a_summary_and_a_chart(python, tmp_path):
    assert python(EXAMPLES / "data_analysis.py") == "{'free': 0, 'team': 100, 'firm': 900}\n"
    with PIL.Image.open(tmp_path / "revenue.png") as chart:
        assert (31, 119, 180) in set(chart.convert("RGB").getdata()), "it has no bar"


def test_an_agent_inside_reaches_its_model_without_the_key(python, internet, tmp_path):
    def model(page):
        last = json.loads(page.body)["messages"][-1]["content"]
        step = "<code>import os; print(2 ** 100, 'KEY' in str(os.environ))</code>"
        message = {"role": "assistant", "content": step if last == "task" else f"It is {last.strip()}"}
        page.reply(json.dumps({"choices": [{"message": message}]}).encode())

    internet.pages["/v1/chat/completions"] = model
    documented = re.search(r"```json\n(.*?)```", (ROOT / "docs/agents.md").read_text(), re.DOTALL)[1]
    [connector] = json.loads(documented)["connectors"]
    connector.update(origin="https://api.test", ca_file=str(internet.ca))
    (tmp_path / "connectors.json").write_text(json.dumps({"connectors": [connector]}))

    key = secrets.token_hex()
    code = f"""
import runpy
ask = runpy.run_path({str(EXAMPLES / "agent_inside.py")!r})["ask"]
print(ask("connectors.json", "mock", "task", dns={internet.options()[1]!r}), end="")
"""
    assert python("-c", code, launcher=internet.near.enter, LLM_KEY=key) == f"It is {2**100} False\n"
    assert [request.headers["Authorization"] for request in internet.requests] == [f"Bearer {key}"] * 2


def blocks(page, heading=""):
    """The Python in a page, or in one of its sections."""
    text = (ROOT / page).read_text()
    if heading:
        text = text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    found = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert found, f"{page} has no code under {heading!r}"
    return "\n".join(found)


def test_the_code_for_moving_over_runs(python):
    assert python("-c", blocks("docs/migrating.md")) == "42\nstill here\n"


def test_the_quick_start_runs(python):
    lines = python("-c", blocks("docs/python.md", "Quick start")).split()
    assert lines == ["exited", "b'HELLO'", "6", "3", "numbers.txt", "1", "2", "3"]


def test_the_readme_runs(python):
    assert python("-c", blocks("README.md")).strip() == str(2**100)
