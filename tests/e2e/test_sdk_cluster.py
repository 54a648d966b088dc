"""glovebox.map on two Ray nodes, each with a store of its own. Ray runs only in a network namespace that has
nothing but loopback."""

import json
import os
import pickle
import signal
from pathlib import Path

import pytest
from glovebox import InvalidArgumentException, Job, run
from glovebox.cluster_parcels import packed, unpacked
from namespaces import Namespace, Unavailable
from sdk import environment, processes
from supervised import eventually

ADDRESS = "127.0.0.2:6379"
SETTINGS = {
    "PYTHONUNBUFFERED": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
    "RAY_memory_monitor_refresh_ms": "0",
}
JOBS = 30

DRIVER = f"""
import glovebox, json, pathlib, sys
CODE = "import sys, time; time.sleep(0.3); print(open('n').read(), open('/tmp/build').read())"

def jobs():
    path = pathlib.Path("number").absolute()
    for number in range({JOBS}):
        path.write_text(str(number))
        yield glovebox.Job(CODE, files={{"n": path}})
        path.unlink()

try:
    glovebox.map(["pass"], cluster="{ADDRESS}", python="/no/python")
except glovebox.SandboxException as error:
    print(json.dumps(str(error)), flush=True)
for result in glovebox.imap(jobs(), cluster="{ADDRESS}", template="marked"):
    print(json.dumps([result.status, *result.stdout.split(), *result.message.splitlines()]), flush=True)

print(json.dumps([result.status for result in glovebox.map(["pass", None], cluster="auto")]), flush=True)
try:
    glovebox.map(["import time; time.sleep(600)"] * 9, cluster="auto", timeout=None, progress=True)
except KeyboardInterrupt:
    print('"interrupted"', flush=True)
    sys.stdin.read()
"""


def test_a_packed_job_needs_nothing_from_the_drivers_disk(home, tmp_path):
    driver, node = tmp_path / "driver", tmp_path / "node"
    (driver / "app/empty").mkdir(parents=True)
    node.mkdir()
    script = (
        "import os; print(os.path.basename(__file__), input(), flush=True); os.system('app/tool; cat x y z')"
    )
    for name, text in {
        "main.py": script,
        "input": "typed",
        "app/tool": "echo tool; ls app",
        "x": "1",
    }.items():
        (driver / name).write_text(text)
    (driver / "app/tool").chmod(0o755)
    (driver / "app/link").symlink_to("tool")
    (driver / "policy.json").write_text('{"rules": []}')
    job = Job(
        driver / "main.py",
        stdin=driver / "input",
        files={"x": driver / "x", "z": "3"},
        in_=[str(driver / "app"), f"{driver}/x:y"],
        policy=str(driver / "policy.json"),
    )
    expected, sent = run(job), pickle.dumps(packed(job))
    assert expected.ok and expected.stdout.startswith("main.py typed\ntool\nempty\n")
    driver.rename(tmp_path / "gone")
    assert run(unpacked(pickle.loads(sent), str(node))).stdout == expected.stdout


def test_what_writes_to_the_host_is_refused_on_a_cluster():
    with pytest.raises(InvalidArgumentException, match="out does not apply on a cluster"):
        packed(Job("pass", out="results"))


@pytest.fixture
def prefix():
    if not (folder := os.environ.get("GLOVEBOX_TEST_RAY")):
        pytest.skip("needs Ray")
    return Path(folder)


@pytest.fixture
def isolated(glovebox, prefix):
    """Starts one of Ray's programs in the namespace, with the store that it is given."""
    try:
        namespace = Namespace(["unshare", "--net", *(["--map-root-user"] if os.geteuid() != 0 else [])])
    except Unavailable as reason:
        pytest.skip(str(reason))
    namespace.ip("link set lo up")

    def start(home, program, *arguments, **keywords):
        variables = {**environment(home), **SETTINGS, "TMPDIR": str(glovebox.scratch)}
        command = [*namespace.enter, prefix / "bin" / program, *arguments]
        return glovebox.start_on_host(command, env=variables, time_cap=400, **keywords)

    yield start
    namespace.close()


def start_node(isolated, home, *role):
    options = ["--num-cpus=1", "--object-store-memory=100000000", "--disable-usage-stats", "--block"]
    node = isolated(home, "ray", "start", *role, *options)
    assert any(b"Ray runtime started" in line for line in node.process.stdout), node.process.stderr.read()
    return node


@pytest.mark.heavy
def test_a_node_that_dies_midway_loses_and_doubles_nothing(glovebox, isolated):
    setup = glovebox.write("setup.py", "import os; open('/tmp/build', 'w').write(os.urandom(8).hex())")
    glovebox.cli("template", "build", "marked", "--setup", setup).ok()
    first, second = glovebox.scratch / "first", glovebox.scratch / "second"
    start_node(isolated, first, "--head", "--node-ip-address=127.0.0.2", "--include-dashboard=false")
    doomed = start_node(isolated, second, f"--address={ADDRESS}", "--node-ip-address=127.0.0.3")
    driver = isolated(glovebox.home, "python", glovebox.script(DRIVER))

    def line():
        """Ray adds lines of its own."""
        text = next((text for text in driver.process.stdout if text.startswith((b'"', b'["'))), None)
        assert text, driver.process.stderr.read().decode()[-3000:]
        return json.loads(text)

    assert "/no/python" in line()
    results = []
    while len({tuple(result[2:]) for result in results}) < 2:
        results.append(line())
    assert len(results) < JOBS - 8 and eventually(lambda: processes(second))
    doomed.kill()
    results += [line() for _ in range(JOBS - len(results))]
    assert [result[:2] for result in results] == [["exited", str(number)] for number in range(JOBS)]
    assert len({tuple(result[2:]) for result in results}) == 2, "each node builds the template once"

    assert line() == ["exited", "error"]
    seen = b""
    while b"0/9" not in seen:
        seen += (chunk := driver.process.stderr.read(4096))
        assert chunk
    assert eventually(lambda: processes(first))
    driver.process.send_signal(signal.SIGINT)
    assert line() == "interrupted"
    assert eventually(lambda: not processes(first))
    driver.finish().ok()
