"""Building, keeping and using templates."""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import PYTHON, WORKLOADS, Glovebox, both_platforms, both_users
from interpreters import REAL, make_venv, make_wheel
from namespaces import PUBLIC
from supervised import eventually

DATA = ["--template", "data", "--timeout", "100"]


@pytest.fixture(scope="module")
def first_use(program):
    """The variables that lead to a store with `data` in it, and the run that built it."""
    with tempfile.TemporaryDirectory(prefix="glovebox-test-", dir="/tmp") as scratch:
        variables = {"GLOVEBOX_HOME": f"{scratch}/store"}
        yield variables, Glovebox(program, Path(scratch)).run("print(1)", *DATA, env=variables)


@pytest.fixture
def data(first_use):
    return first_use[0]


def build(glovebox, name, *options, setup=None):
    options += ("--setup", glovebox.write("setup.py", setup)) if setup else ()
    return glovebox.cli("template", "build", name, *options)


def run(glovebox, name, code, *options):
    return glovebox.cli("run", "--template", name, *options, "-c", code)


def listing(glovebox):
    return {row["name"]: row for row in json.loads(glovebox.cli("template", "ls", "--json").ok())}


def folder_of(glovebox, name):
    return glovebox.home / "templates" / name


def test_data_builds_itself_once_and_says_so(glovebox, first_use):
    variables, first = first_use
    assert first.ok() == "1\n"
    assert "building the template data" in first.stderr
    code = "import sys; print([name in sys.modules for name in ('numpy', 'pandas', 'matplotlib.pyplot')])"
    again = glovebox.run(code, *DATA, env=variables)
    assert (again.ok(), again.stderr) == ("[True, True, True]\n", "")


@both_platforms
def test_the_churn_job_gives_what_native_python_does(glovebox, data):
    subprocess.run([PYTHON, WORKLOADS / "make_customers.py", glovebox.folder / "customers.csv"], check=True)
    done = glovebox.run(WORKLOADS / "churn.py", *DATA, "--in", "customers.csv", "--out", "results", env=data)
    assert (done.ok(), done.stderr) == (glovebox.native(WORKLOADS / "churn.py").ok(), "")
    results = {path.name: path.read_bytes() for path in (glovebox.folder / "results").iterdir()}
    assert results == {"churn.csv": (glovebox.folder / "churn.csv").read_bytes()}


def test_a_chart_needs_no_import_and_the_font_cache_is_not_rebuilt(glovebox, data):
    code = """
        import glob, sys
        events = []
        sys.addaudithook(lambda event, details: events.append((event, str(details[:1]))))
        import matplotlib.pyplot as plt
        plt.plot([1, 2]); plt.title("a"); plt.savefig("chart.png")
        print([each for each in events if each[0] in ("import", "subprocess.Popen") or "fontlist" in each[1]])
        print(plt.get_backend().lower(), len(glob.glob(".cache/*/fontlist*.json")), plt.get_fignums())
    """
    done = glovebox.run(code, *DATA, "--out", "results", env=data)
    assert (done.ok(), done.stderr) == ("[]\nagg 1 [1]\n", "")
    assert (glovebox.folder / "results/chart.png").read_bytes().startswith(b"\x89PNG")


def test_a_matplotlibrc_in_the_working_folder_counts(glovebox, data):
    settings = glovebox.write("matplotlibrc", "lines.linewidth: 7")
    code = "import matplotlib; print(matplotlib.rcParams['lines.linewidth'])"
    assert glovebox.run(code, *DATA, "--in", settings, env=data).ok() == "7.0\n"


def assert_all_differ(first, second):
    pairs = list(zip(first.ok().splitlines(), second.ok().splitlines(), strict=True))
    assert pairs and [one for one, other in pairs if one == other] == []


def test_numpy_and_pandas_have_fresh_randomness_and_can_still_be_seeded(glovebox, data):
    code = """
        import numpy as np, pandas as pd
        print(np.random.randn(), np.random.default_rng().random(), sep="\\n")
        print(list(pd.Series(range(1000)).sample(9)))
        np.random.seed(0); assert np.random.rand() == 0.5488135039273248
    """
    assert_all_differ(*(glovebox.run(code, *DATA, env=data) for _ in range(2)))


def test_generators_that_the_set_up_used_are_fresh_in_each_run(glovebox):
    code = """if True:
        import multiprocessing, os, random, ssl, tempfile, uuid
        print(random.random(), ssl.RAND_bytes(16), tempfile.mktemp(), uuid.uuid4(), os.urandom(16), sep="\\n")
        print(bytes(multiprocessing.current_process().authkey))
    """
    build(glovebox, "t", setup=code).ok()
    assert_all_differ(*(run(glovebox, "t", code) for _ in range(2)))


@both_users
def test_runs_from_one_template_see_nothing_of_each_other(glovebox):
    setup = """if True:
        import mmap, sys
        sys.private, sys.shared = [b"built"], mmap.mmap(-1, 5)
        sys.shared[:] = b"built"
        open("/tmp/file", "wb").write(b"built")
    """
    code = """if True:
        import os, sys
        print(sys.private, sys.shared[:], open("/tmp/file", "rb").read(), os.listdir(), flush=True)
        sys.private[0] = sys.shared[:] = b"spoil"
        for path in "/tmp/file", "new":
            os.write(os.open(path, os.O_WRONLY | os.O_CREAT), b"spoil")
        print("written", flush=True); sys.stdin.read()
    """
    build(glovebox, "t", setup=setup).ok()
    expected = "[b'built'] b'built' b'built' []\nwritten\n"
    first = glovebox.start("run", "--template", "t", "-c", code)
    assert (first.process.stdout.readline() + first.process.stdout.readline()).decode() == expected
    assert run(glovebox, "t", code).ok() == expected
    first.finish().ok()
    assert run(glovebox, "t", code).ok() == expected


def test_each_run_has_its_own_limits_mounts_and_inputs(glovebox, data):
    code = """
        import os
        print(os.sysconf("SC_PHYS_PAGES") * 4096 >> 20, open("/data/a").read(), open("b").read())
        try: bytearray(400 << 20)
        except MemoryError: print("refused")
    """
    glovebox.write("data/a", "mounted")
    options = ["--mount", "data:/data", "--in", glovebox.write("b", "copied"), "--memory", "300M"]
    done = glovebox.run(code, *DATA, *options, env=data)
    assert (done.ok(), done.stderr) == ("300 mounted copied\nrefused\n", "")

    late = glovebox.run("import time; time.sleep(100)", *DATA, "--timeout", "200ms", env=data)
    assert (late.status, late.report["status"]) == (124, "wall_limit")

    small = glovebox.run("print(1)", *DATA, "--memory", "2M", env=data)
    assert small.status in (125, 137) and "--memory" in small.stderr and "building" not in small.stderr


def test_another_program_and_a_lasting_sandbox_start_from_a_template(glovebox):
    build(glovebox, "t", "--import", "csv", setup="open('note', 'w').write('built')").ok()
    assert glovebox.cli("exec", "--template", "t", "--", "cat", "note").ok() == "built"
    code = "import sys; print('csv' in sys.modules, open('note').read())"
    glovebox.cli("create", "box", "--template", "t").ok()
    runs = [glovebox.cli("run", "--sandbox", "box", "-c", code).ok() for _ in range(2)]
    assert runs == ["True built\n", "False built\n"]

    (snapshot,) = folder_of(glovebox, "t").glob("*/snapshot")
    snapshot.unlink()
    snapshot.write_bytes(b"damaged")
    assert "building the template t" in glovebox.cli("create", "other", "--template", "t").stderr
    code = "import sys, time; print('csv' in sys.modules, time.timezone)"
    assert glovebox.cli("run", "--sandbox", "other", "--env", "TZ=ABC-2", "-c", code).ok() == "False -7200\n"


def test_requirements_come_from_an_index_that_runs_cannot_reach(glovebox, internet):
    internet.publish_wheel(glovebox.folder / make_wheel(glovebox.folder, "greeting"))
    requirements = glovebox.write(
        "requirements.txt", "--index-url http://index.test/simple/\ngreeting==1.0\n"
    )
    options = [
        "--requirements",
        requirements,
        "--import",
        "greeting",
        "--dns",
        PUBLIC,
        "--allow",
        "index.test",
    ]
    options += ["--env", "PIP_TRUSTED_HOST=index.test"]
    glovebox.cli("template", "build", "t", *options, launcher=internet.near.enter).ok()
    requirements.unlink()
    code = """
        import os, sys
        from reach import attempt
        print("greeting" in sys.modules, attempt("index.test", 80), os.getenv("PIP_TRUSTED_HOST"))
        os.system("greeting")
    """
    assert internet.run(code, "--template", "t").ok() == "True gaierror None\n/usr\n"
    # Another key is built from the recipe, whose network is not the run's either.
    done = internet.run(code, "--template", "t", "--env", "TZ=UTC")
    assert done.ok() == "True gaierror None\n/usr\n" and "installing" in done.stderr
    assert internet.run(code, "--template", "t", "--allow", "index.test").ok() == "True ok None\n/usr\n"


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        (["--import", "json,nowhere"], "No module named 'nowhere'"),
        (["--setup", "fails.py"], "| said first\n"),
        (["--setup", "leaves.py"], "ended its Python"),
        (["--setup", "spins.py", "--timeout", "1"], "--timeout"),
        (["--setup", "missing.py"], "missing.py: No such file"),
        (["--requirements", "requirements.txt"], "/no/such/package"),
        (["--out", "results"], "--out does not apply"),
    ],
)
def test_a_failed_build_says_why_and_leaves_the_old_template(glovebox, options, shown):
    build(glovebox, "t", setup="open('note', 'w').write('old')").ok()
    glovebox.write("fails.py", "print('said first'); 1 / 0")
    glovebox.write("requirements.txt", "/no/such/package")
    glovebox.write("leaves.py", "import os; os._exit(0)")
    glovebox.write("spins.py", "import time; time.sleep(100)")
    failed = build(glovebox, "t", *options)
    assert failed.status == 125 and shown in failed.stderr
    done = run(glovebox, "t", "print(open('note').read())")
    assert (done.ok(), done.stderr) == ("old\n", "")
    assert [path.name for path in folder_of(glovebox, "t").parent.iterdir()] == ["t"]
    assert json.loads(glovebox.cli("ls", "--json").ok()) == []


def test_templates_are_listed_replaced_and_removed(glovebox):
    assert {name: row["builds"] for name, row in listing(glovebox).items()} == {"data": 0, "plain": 0}
    for module in ("csv", "decimal"):
        build(glovebox, "t", "--import", module).ok()
    code = "import sys; print('csv' in sys.modules, 'decimal' in sys.modules)"
    assert run(glovebox, "t", code).ok() == "False True\n"
    row = listing(glovebox)["t"]
    assert (row["python"], row["imports"], row["builds"]) == (PYTHON, "decimal", 1)
    assert "decimal" in glovebox.cli("template", "ls").ok()

    glovebox.cli("template", "rm", "t").ok()
    for done in glovebox.cli("template", "rm", "t"), run(glovebox, "t", ""):
        assert done.status == 125 and "there is no template t" in done.stderr
    assert "cannot name a template" in build(glovebox, "../t").stderr


def test_the_sandbox_of_a_build_is_not_listed(glovebox):
    setup = glovebox.write("setup.py", "import time; time.sleep(100)")
    building = glovebox.start("template", "build", "t", "--import", "csv", "--setup", setup, lasting=True)
    assert b"importing csv" in building.process.stderr.readline()
    assert len(list(glovebox.home.glob("sandboxes/[!.]*"))) == 1
    assert json.loads(glovebox.cli("ls", "--json").ok()) == []
    building.process.kill()
    assert eventually(lambda: not list(glovebox.home.glob("sandboxes/*")))
    building.finish()


def test_there_is_a_build_for_each_key_and_only_so_many(glovebox):
    build(glovebox, "t", setup="import os, sys; sys.seen = os.getenv('OMP_NUM_THREADS'), os.cpu_count()").ok()
    code = "import sys; print(*sys.seen)"
    assert run(glovebox, "t", code, "--env", "OTHER=1").stderr == ""
    for threads in range(8):
        done = run(glovebox, "t", code, "--cpus", "3", "--env", f"OMP_NUM_THREADS={threads}")
        assert done.ok() == f"{threads} 3\n" and "building" in done.stderr
    assert run(glovebox, "t", code, "--cpus", "3", "--env", "OMP_NUM_THREADS=7").stderr == ""
    assert listing(glovebox)["t"]["builds"] == 8


def test_a_template_rebuilds_when_a_file_that_it_uses_changes(glovebox):
    python = make_venv(PYTHON, glovebox.folder / "venv")
    packages = f"venv/lib/{REAL.name}/site-packages"
    glovebox.write(f"{packages}/mine/__init__.py", "value = 1")
    subprocess.run([python, "-c", "import mine"], check=True)
    build(glovebox, "t", "--python", python, "--import", "mine").ok()

    def check(value, rebuilds):
        done = run(glovebox, "t", "import mine; print(mine.value)")
        assert (done.ok(), "changed on the host" in done.stderr) == (f"{value}\n", rebuilds)

    check(1, rebuilds=False)
    glovebox.write(f"{packages}/mine/__init__.py", "value = 22")
    check(22, rebuilds=True)
    subprocess.run([python, "-c", "import mine"], check=True)
    check(22, rebuilds=False)
    glovebox.write(f"{packages}/later.pth", "import mine; mine.value = 3")
    check(3, rebuilds=True)

    glovebox.write(f"{packages}/later.pth", "import mine; mine.value = 44")
    assert "changed on the host" in glovebox.cli("create", "box", "--template", "t").stderr
    assert glovebox.cli("run", "--sandbox", "box", "-c", "import mine; print(mine.value)").ok() == "44\n"
    glovebox.cli("rm", "box").ok()


@pytest.mark.parametrize(
    ("name", "damage"),
    [("snapshot", "cut"), ("snapshot", "empty"), ("manifest", "cut"), ("manifest", "missing")],
)
def test_a_damaged_template_rebuilds_and_the_input_is_not_lost(glovebox, name, damage):
    build(glovebox, "t", "--import", "csv").ok()
    (path,) = folder_of(glovebox, "t").glob(f"*/{name}")
    content = path.read_bytes()
    path.unlink()
    if damage != "missing":
        path.write_bytes(content[: len(content) // 2] if damage == "cut" else b"")
    code = "import sys; print('csv' in sys.modules, input())"
    done = glovebox.cli("run", "--template", "t", "-c", code, stdin="kept")
    assert done.ok() == "True kept\n" and "building the template t" in done.stderr
    assert run(glovebox, "t", "").stderr == ""


def test_racing_users_share_one_build_and_racing_builders_leave_a_whole_one(glovebox):
    builders = [glovebox.start("template", "build", "t", "--import", name) for name in ("csv", "decimal")]
    assert [each.finish().status for each in builders] == [0, 0]
    code = "import sys; print(('csv' in sys.modules) + ('decimal' in sys.modules))"
    users = [glovebox.start("run", "--template", "t", "--env", "TZ=UTC", "-c", code) for _ in range(3)]
    done = [each.finish() for each in users]
    assert [each.ok() for each in done] == ["1\n"] * 3
    assert sum("building the template" in each.stderr for each in done) == 1
