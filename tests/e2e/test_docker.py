"""Glovebox under the seccomp profile and the capabilities that Docker gives a container by default."""

import errno
import os
import subprocess

import pytest
from harness import PYTHON, WORKLOADS, both_platforms, both_users

DEFAULT_CAPABILITIES = 0xA80425FB
SPIN = "for _ in range(2_000_000_000): pass"


@pytest.fixture
def docker(glovebox):
    return glovebox.strict_host("docker")


@both_users
def test_the_profile_is_in_force(glovebox, docker, user):
    code = """
        import ctypes, re
        libc = ctypes.CDLL(None, use_errno=True)
        def error(number, first):
            return libc.syscall(*map(ctypes.c_long, [number, first, 0, 0, 0, 0])) < 0 and ctypes.get_errno()
        clone, unshare, clone3, kcmp, unknown = 56, 272, 435, 312, 1000
        NEWUSER, THREAD = 0x10000000, 0x10000  # without the profile, the pair gives EINVAL
        print(error(clone, NEWUSER | THREAD), error(unshare, 0), error(kcmp, 0), error(unknown, 0))
        print(error(clone3, 0), int(re.search(r"CapEff:\\s*(\\w+)", open("/proc/self/status").read())[1], 16))
    """
    numbers = glovebox.start_on_host([*docker, PYTHON, glovebox.script(code)]).finish().ok().split()
    capabilities = DEFAULT_CAPABILITIES if user == "root" else 0
    assert list(map(int, numbers)) == [*[errno.EPERM] * 4, errno.ENOSYS, capabilities]


@pytest.mark.parametrize(("platform", "user"), [("trap", "root"), ("ptrace", "ordinary")])
def test_the_churn_job_gives_the_native_answer(glovebox, docker, platform):
    subprocess.run([PYTHON, WORKLOADS / "make_customers.py", glovebox.write("customers.csv", "")], check=True)
    options = ["--in", "customers.csv", "--out", "results", "--timeout", "100"]

    done = glovebox.run(WORKLOADS / "churn.py", *options, launcher=docker)

    assert (done.ok(), done.stderr) == (glovebox.native(WORKLOADS / "churn.py").ok(), "")
    assert (glovebox.folder / "results/churn.csv").read_bytes() == (
        glovebox.folder / "churn.csv"
    ).read_bytes()
    assert done.report["platform"] == platform
    assert "seccomp" in done.report["layers"]
    assert "namespaces" not in done.report["layers"]


@both_platforms
@both_users
def test_processes_threads_and_large_copies_work(glovebox, docker):
    code = """
        import multiprocessing, subprocess
        with multiprocessing.get_context("fork").Pool(3) as pool:
            print(pool.map(len, [bytes(size << 20) for size in range(4)]))
        print(subprocess.check_output("seq 1000 | sort -rn | sed -n 1p", shell=True))
    """
    assert glovebox.run(code, launcher=docker).ok() == "[0, 1048576, 2097152, 3145728]\nb'1000\\n'\n"


@both_platforms
@both_users
def test_each_budget_holds(glovebox, docker):
    for code, option, status in [
        ("import time; time.sleep(60)", "--timeout=200ms", "wall_limit"),
        (f"import os; os.fork()\n{SPIN}", "--cpu-time=200ms", "cpu_limit"),
        ("import os; os.fork(); kept = [b'x' * 2**20 for _ in range(500)]", "--memory=48M", "memory_limit"),
        ("print('x' * 100_000)", "--max-output=1K", "output_limit"),
    ]:
        done = glovebox.run(code, option, launcher=docker)
        assert done.report["status"] == status, done.stderr
    done = glovebox.run("import os; os.fork()", "--pids=1", launcher=docker)
    assert os.strerror(errno.EAGAIN) in done.stderr
