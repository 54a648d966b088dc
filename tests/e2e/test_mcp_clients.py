"""The unmodified npm clients of each generation do an agent's job through `glovebox mcp`."""

import base64
import io
import json
import subprocess

import node_clients
import pytest
from harness import PYTHON, WORKLOADS
from PIL import Image


@pytest.mark.parametrize(("generation", "options"), [("initialize", []), ("stateless", ["--template=plain"])])
def test_a_client_runs_the_churn_job_gets_a_chart_times_out_and_resets(glovebox, generation, options):
    server = [glovebox.program, "mcp", "--python", PYTHON, "--timeout=100", *options]
    job = WORKLOADS / "churn.py"
    command = node_clients.command("mcp_session.js", generation, "customers.csv", job, *server)
    subprocess.run([PYTHON, WORKLOADS / "make_customers.py", glovebox.folder / "customers.csv"], check=True)
    expected = glovebox.native(job).ok()

    found = json.loads(glovebox.start_on_host(command).finish().ok())

    assert (found["printed"], found["table"]) == (expected, (glovebox.folder / "churn.csv").read_text())
    chart = Image.open(io.BytesIO(base64.b64decode(found["chart"])))
    assert chart.format == "PNG" and len(chart.getcolors(1 << 24)) > 2
    assert not list(glovebox.home.glob("sandboxes/*"))
