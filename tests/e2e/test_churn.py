"""Real jobs on the unmodified interpreter give what they give natively."""

import subprocess

import pytest
from harness import PYTHON, WORKLOADS, both_platforms, both_users


@both_platforms
@both_users
def test_the_churn_job_prints_and_writes_what_native_python_does(glovebox, platform):
    customers = glovebox.write("customers.csv", "")
    subprocess.run([PYTHON, WORKLOADS / "make_customers.py", customers], check=True)
    expected = glovebox.native(WORKLOADS / "churn.py").ok()
    assert "東京" in expected

    done = glovebox.run(
        WORKLOADS / "churn.py", "--in", "customers.csv", "--out", "results", "--timeout", "100"
    )

    assert (done.ok(), done.stderr) == (expected, "")
    assert [path.name for path in (glovebox.folder / "results").iterdir()] == ["churn.csv"]
    assert (glovebox.folder / "results/churn.csv").read_bytes() == (
        glovebox.folder / "churn.csv"
    ).read_bytes()
    report = done.report
    assert (report["status"], report["exit_code"], report["signal"]) == ("exited", 0, None)
    assert (report["platform"], report["denied"], report["refused_allocations"]) == (platform, [], 0)
    assert "seccomp" in report["layers"]
    assert report["syscalls"] > 1000
    assert 0 < report["guest_cpu_ms"] <= report["cpu_ms"]
    assert 20 << 20 < report["peak_memory_bytes"] < 512 << 20


@both_platforms
@both_users
def test_the_plot_job_draws_the_same_picture(glovebox):
    expected = glovebox.native(WORKLOADS / "plot.py").ok()

    done = glovebox.run(WORKLOADS / "plot.py", "--out", "results", "--timeout", "100")

    assert done.ok() == expected == "True\n"
    assert [path.name for path in (glovebox.folder / "results").iterdir()] == ["wave.png"]
    assert (glovebox.folder / "results/wave.png").read_bytes() == (glovebox.folder / "wave.png").read_bytes()


@pytest.mark.parametrize("name", ["hello", "compute", "alloc", "files", "spawn", "threads", "echo"])
def test_each_other_workload_prints_what_native_python_does(glovebox, name):
    script = WORKLOADS / f"{name}.py"
    done = glovebox.run(script, "--timeout", "100")
    assert (done.ok(), done.stderr) == (glovebox.native(script).ok(), "")
