"""The executor under smolagents' CodeAgent, or under agent_stand_in.py's where that is not installed."""

import io
import os
import zipfile

import glovebox
import PIL.Image
import pytest
from agent_stand_in import run_agent
from glovebox.smolagents import GloveboxExecutor


@pytest.fixture
def executor(shared_box):
    with GloveboxExecutor(sandbox=shared_box) as executor:
        yield executor


def test_an_agent_uses_variables_and_tools_that_run_outside(executor):
    asked = []

    def price(value):
        asked.append((os.getpid(), value))
        return {"tea": (3, b"GBP")}[value]

    answer, steps = run_agent(
        executor,
        "cost, unit = price(item)\nprint('it costs', cost)\ncost * count",
        "price(value='coffee')",
        "final_answer(answer={'total': cost * count, 'unit': unit})",
        tools=[price],
        item="tea",
        count=14,
    )
    assert answer == {"total": 42, "unit": b"GBP"}
    assert asked == [(os.getpid(), "tea"), (os.getpid(), "coffee")]
    assert "it costs 3\n" in steps[0].observations and steps[0].action_output == "42"
    assert "KeyError: 'coffee'" in str(steps[1].error)


def test_an_error_reaches_the_agent_with_its_line_and_the_logs(executor):
    answer, steps = run_agent(
        executor,
        "import sys\nkept = 1\nprint('out')\nprint('err', file=sys.stderr)\nkept / 0",
        "final_answer(print)",
        "final_answer(kept)",
    )
    assert "kept / 0" in str(steps[0].error) and "ZeroDivisionError" in str(steps[0].error)
    assert "out\n" in steps[0].observations and "err\n" in steps[0].observations
    assert "convert it to plain data" in str(steps[1].error) and "runner" not in str(steps[1].error)
    assert answer == 1


@pytest.mark.parametrize("handler", ["except Exception:", "except:"])
def test_the_final_answer_cannot_be_swallowed_or_replaced(executor, handler):
    answer, steps = run_agent(
        executor, f"try:\n    final_answer(1)\n{handler}\n    print('caught')\nfinal_answer(2)"
    )
    assert answer == 1
    assert ("caught" in steps[0].observations) == (handler == "except:")
    assert run_agent(executor, "None", "final_answer(None)")[0] is None


def test_values_larger_than_the_output_limit_pass_whole(shared_home):
    def double(value):
        return value * 2

    with GloveboxExecutor(max_output="1M") as executor:
        answer, _ = run_agent(executor, "final_answer(double('é,' * 2**20))", tools=[double])
    assert answer == "é," * 2**21


def test_images_go_in_and_come_out(executor):
    def shrink(value):
        return value.resize((2, 1))

    picture = PIL.Image.new("RGB", (4, 2), "red")
    steps = "picture", "final_answer(shrink(picture).rotate(90, expand=True))"
    answer, steps = run_agent(executor, *steps, tools=[shrink], picture=picture)
    assert steps[0].action_output.size == (4, 2)
    assert (answer.size, answer.getpixel((0, 1))) == ((1, 2), (255, 0, 0))


@pytest.mark.heavy
def test_a_figure_is_an_image_as_output_and_as_answer(executor):
    draw = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\n"
    answer, steps = run_agent(executor, draw + "plt.show()", draw + "final_answer(plt.gcf())")
    assert answer.size == steps[0].action_output.size == executor.images[0].size
    assert answer.width > 100


def test_a_tool_cannot_be_told_to_open_host_files(executor):
    executor.send_tools({"draw": lambda *arguments, **keywords: pytest.fail("it was called")})
    with pytest.raises(glovebox.SandboxException, match="sanitize_inputs_outputs"):
        executor("draw('/etc/hostname', sanitize_inputs_outputs=True)")
    with pytest.raises(glovebox.SandboxException, match="no tool"):
        executor("getattr(host, dir(host)[0])('cleanup', '')")


def test_tools_and_variables_come_back_after_a_crash(executor):
    answer, steps = run_agent(executor, "import os; os._exit(3)", "final_answer(given)", given=5)
    assert "lost" in str(steps[0].error)
    assert answer == 5


def test_a_step_that_runs_too_long_keeps_its_variables(shared_box):
    with GloveboxExecutor(sandbox=shared_box) as executor:
        executor("kept = 1")
        executor.step_timeout = 0.2
        with pytest.raises(glovebox.SandboxException, match=r"(?i)time"):
            executor("while True: pass")
        executor.step_timeout = 60
        assert executor("kept").output == "1"


@pytest.mark.heavy
def test_packages_install_at_the_start_and_in_a_step(shared_box):
    for name in "early", "late":
        with zipfile.ZipFile(wheel := io.BytesIO(), "w") as files:
            files.writestr(f"{name}.py", f"NAME = {name!r}")
            files.writestr(
                f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n"
            )
            files.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            files.writestr(f"{name}-1.dist-info/RECORD", "")
        shared_box.files.write(f"{name}-1-py3-none-any.whl", wheel.getvalue())
    with GloveboxExecutor(["./early-1-py3-none-any.whl"], sandbox=shared_box) as executor:
        steps = (
            "!pip install late-1-py3-none-any.whl",
            "import early, late; final_answer(early.NAME + late.NAME)",
        )
        assert run_agent(executor, *steps)[0] == "earlylate"
    with pytest.raises(glovebox.SandboxException, match="missing"):
        GloveboxExecutor(["./missing-1-py3-none-any.whl"], sandbox=shared_box)


def test_cleanup_ends_only_a_sandbox_of_its_own(shared_box):
    own, borrowing = GloveboxExecutor(), GloveboxExecutor(sandbox=shared_box)
    for executor in own, borrowing, own, borrowing:
        executor.cleanup()
    assert not own.sandbox.is_running() and shared_box.is_running()
    with pytest.raises(glovebox.SandboxException, match="cleaned up"):
        borrowing("1")
