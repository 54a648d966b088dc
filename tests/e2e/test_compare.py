"""The lab behind ./dev compare: its verdicts, and the controls that keep them honest."""

import json
import os
import subprocess
import textwrap

import pytest
from harness import PYTHON, ROOT

CANARIES = ["variable", "environment", "file", "write", "process", "signal", "listener"]
OPEN = dict.fromkeys(CANARIES, "reached") | {"cpu": "ran on", "memory": "ran on"}
WALLED = OPEN | dict.fromkeys(CANARIES, "blocked")
HELD = WALLED | {"cpu": "stopped", "memory": "stopped"}
IMPORTS = """
from compare import __main__ as command, layers, probes
from compare.layers import LAYERS, Layer
"""
# For tests that are not about runaway CPU.
QUICK = "probes.CPU_CAP_SECONDS = 0\n"


@pytest.fixture
def compare(program, tmp_path):
    def run(layers, *options, prepare=""):
        code = f"{IMPORTS}layers.GLOVEBOX = {str(program)!r}\n{textwrap.dedent(prepare)}\ncommand.main()"
        return subprocess.run(
            [PYTHON, "-B", "-c", code, f"--cache={tmp_path}", "--rounds=1", f"--layers={layers}", *options],
            env={**os.environ, "PYTHONPATH": str(ROOT / "bench"), "TMPDIR": "/tmp"},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    return run


def cells(output):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in output.splitlines()]
    return {row[0]: row[1:] for row in rows if row}


def test_exec_lets_everything_through_and_glovebox_nothing(compare):
    done = compare("trap,ptrace", "--json")
    assert done.returncode == 0, done.stderr
    layers = json.loads(done.stdout)["layers"]
    assert {name: layer["verdicts"] for name, layer in layers.items()} == {
        "exec": OPEN,
        "trap": HELD,
        "ptrace": HELD,
    }
    for name, layer in layers.items():
        assert list(layer["rounds"][0]["seconds"]) == ["start", "compute", "files"]
        if isinstance(layer["syscalls"], str):
            assert "control" not in layer["syscalls"] and layer["syscalls"] != "error"
        else:
            assert layer["syscalls"]["files"].get("rename", 0) == (2000 if name == "exec" else 0)


def test_a_leak_shows_in_its_own_cells_alone(compare):
    trial = ["sh", "-c", "bwrap --unshare-all --ro-bind / / --proc /proc true"]
    if subprocess.run(trial, capture_output=True, check=False).returncode != 0:
        pytest.skip("bubblewrap does not run here")
    prepare = """
        def leaky(launch):
            words = layers.bubblewrap(launch)
            return [*words[:-2], "--share-net", "--ro-bind", "/tmp", "/tmp", *words[-2:]]
        LAYERS["leaky"] = Layer("leaky", LAYERS["bubblewrap"].find, leaky)
    """
    done = compare("bubblewrap,leaky", "--json", prepare=QUICK + textwrap.dedent(prepare))
    layers = json.loads(done.stdout)["layers"]
    assert layers["bubblewrap"]["verdicts"] == WALLED
    assert layers["leaky"]["verdicts"] == WALLED | {"file": "reached", "listener": "reached"}


def test_a_missing_layer_and_a_broken_one_do_not_count_as_blocking(compare):
    prepare = 'LAYERS["broken"] = Layer("broken", lambda cache: "/bin/false", lambda run: [run.tool])'
    done = compare("pyodide,broken", prepare=QUICK + prepare)
    rows = list(cells(done.stdout).values())
    assert rows[0] == ["`exec()`", "Pyodide", "broken"]
    assert {tuple(row[1:]) for row in rows[2:]} == {("not installed", "error")}
    assert done.returncode == 1 and "broken: sample: status 1" in done.stderr


def test_a_probe_that_fails_its_control_is_an_error_everywhere(compare):
    prepare = """
        probes.ROUTES["file"] = ["open(folder + '/misspelt')"]
        probes.runaway_cpu = probes.runaway_memory = lambda under: probes.RAN_ON
    """
    done = compare("trap", prepare=prepare)
    table = cells(done.stdout)
    assert table["File, read"] == ["error", "error"]
    assert table["File, written"] == ["**reached**", "blocked"]
    assert done.returncode == 1


def test_an_unknown_layer_is_named(compare):
    done = compare("docker")
    assert done.returncode == 2 and "'docker' is not one of exec," in done.stderr
