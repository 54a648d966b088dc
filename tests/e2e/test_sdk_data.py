"""Variables and DataFrames going into a sandbox and coming out."""

import asyncio
import os
import subprocess
from pathlib import Path

import glovebox
import numpy as np
import pandas as pd
import pytest
from guests import sample_values
from harness import PYTHON
from sdk import environment

GUESTS = Path(__file__).with_name("guests")
SMALL = pd.DataFrame({"n": [1, 2], "word": ["a", "é"]})


def run(box, code):
    cell = box.run_code(code)
    assert cell.error is None, cell.error
    return cell.text


def test_plain_values_go_in_and_come_out(shared_box):
    text = "'\"\\\n{x}\0"
    shared_box.set_variables({"é": {"a": [1, None, text]}, "blob": bytes(range(256))})
    run(shared_box, "7")
    run(shared_box, "both = é['a'], blob[::-1]")
    assert shared_box.get_variable("both") == ([1, None, text], bytes(range(255, -1, -1)))
    assert run(shared_box, "_") == "7"
    assert not [entry for entry in shared_box.files.list("/tmp") if "glovebox" in entry.name]


def test_each_context_has_its_own_variables_with_asyncio_too(shared_box):
    async def main():
        box = await glovebox.AsyncSandbox.connect(shared_box.sandbox_id)
        context = await box.create_code_context()
        await box.set_variable("mine", 5, context=context)
        return await box.get_variable("mine", context=context)

    assert asyncio.run(main()) == 5
    with pytest.raises(glovebox.NotFoundException, match="mine"):
        shared_box.get_variable("mine")


def test_frames_keep_their_types_both_ways(shared_box):
    shared_box.files.write("sample_values.py", GUESTS / "sample_values.py")
    shared_box.set_variable("frames", sample_values.frames())
    run(shared_box, "import sample_values; sample_values.check_frames(frames)")
    sample_values.check_frames(shared_box.get_variable("frames"))


@pytest.mark.heavy
def test_a_frame_larger_than_the_output_limit_streams(shared_box):
    shared_box.set_variable("large", pd.DataFrame({"n": np.arange(9_000_000)}))
    assert shared_box.get_variable("large").n.sum() == 9_000_000 * 8_999_999 // 2
    with pytest.raises(glovebox.NotEnoughSpaceException, match="max_bytes"):
        shared_box.get_variable("large", max_bytes=1 << 20)
    run(shared_box, "del large")


def test_misuse_and_values_that_cannot_travel_are_named(shared_box):
    for name in "a b", "class", "x); print(1", 5:
        with pytest.raises(glovebox.InvalidArgumentException, match="name"):
            shared_box.set_variable(name, 1)
    with pytest.raises(glovebox.InvalidArgumentException, match="object cannot cross"):
        shared_box.set_variable("thing", object())
    run(shared_box, "thing = object()")
    with pytest.raises(glovebox.DataException, match="object cannot cross"):
        shared_box.get_variable("thing")
    with pytest.raises(glovebox.InvalidArgumentException, match=r"must end in \.frame"):
        shared_box.files.write("table.xls", SMALL)


def test_a_pickle_from_the_guest_is_not_loaded(shared_box, tmp_path):
    canary = tmp_path / "canary"
    context = shared_box.create_code_context()
    shared_box.set_variable("pickled", f"cos\nmkdir\n(V{canary}\ntR.".encode(), context=context)
    forgery = """
import sys
[values] = [sys.modules[name] for name in sys.modules if name.endswith(".values")]
values.dump = lambda value, file, parquet: file.write(value)
"""
    assert shared_box.run_code(forgery, context=context).error is None
    with pytest.raises(glovebox.DataException, match="does not begin"):
        shared_box.get_variable("pickled", context=context)
    assert not canary.exists()


def test_frames_as_files(shared_box):
    typed = sample_values.frames()["typed"]
    shared_box.files.write("in.frame", typed)
    run(shared_box, "import glovebox_data as data; data.write('out.frame', data.read('in.frame')[1:])")
    pd.testing.assert_frame_equal(shared_box.files.read("out.frame", format="dataframe"), typed[1:])
    with pytest.raises(glovebox.NotEnoughSpaceException, match="max_bytes"):
        shared_box.files.read("out.frame", format="dataframe", max_bytes=100)

    shared_box.files.write("small.csv", SMALL)
    assert shared_box.files.read("small.csv") == "n,word\n1,a\n2,é\n"
    pd.testing.assert_frame_equal(shared_box.files.read("small.csv", format="dataframe"), SMALL)


def test_a_run_takes_frames_and_gives_them_back(shared_home):
    code = "import glovebox_data as data; data.write('out.frame', data.read('tables/in.frame').n * 2)"
    done = glovebox.run(code, files={"tables/in.frame": SMALL})
    assert list(done.files) == ["out.frame"], done.stderr
    pd.testing.assert_series_equal(glovebox.read_frame(done.files["out.frame"]), SMALL.n * 2)


@pytest.mark.heavy
@pytest.mark.skipif("GLOVEBOX_TEST_DATAFRAMES" not in os.environ, reason="needs conda-forge's packages")
@pytest.mark.parametrize(
    ("check", "host", "guest"),
    [
        ("exchange", "old", "new"),
        ("exchange", "new", "old"),
        ("exchange", "new", "new"),
        ("parquet_files", "new", "new"),
        ("forged_tables", "new", "new"),
    ],
)
def test_with_pyarrow_and_the_current_pandas(shared_home, tmp_path, check, host, guest):
    pythons = {"old": PYTHON, "new": Path(os.environ["GLOVEBOX_TEST_DATAFRAMES"], "bin/python3")}
    form = "parquet" if host == guest else "plain"
    command = [pythons[host], "-B", GUESTS / "arrow_host.py", check, pythons[guest], form]
    done = subprocess.run(
        command,
        env=environment(shared_home),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.stdout == "passed\n", done.stderr
