"""`glovebox doctor` on hosts that lack one thing or another."""

import json
import os
import re
import subprocess

import pytest
from harness import ROOT, both_users

NAMESPACES = {"pid_namespace", "user_namespace"}


def examine(glovebox, launcher=(), **keywords):
    """Gives the exit status, and the checks by name."""
    done = glovebox.cli("doctor", "--json", launcher=launcher, **keywords)
    assert done.stderr == ""
    report = json.loads(done.stdout)
    assert done.status == (0 if report["can_run"] else 125)
    for check in report["checks"]:
        assert check["detail"]
        assert bool(check["advice"]) != check["ok"]
    return done.status, {check["name"]: check for check in report["checks"]}


def missing(checks):
    return {name for name, check in checks.items() if not check["ok"]}


@pytest.fixture(scope="module")
def usually_missing():
    """By user."""
    return {}


def with_files(folder, files):
    """A launcher under which `folder` holds only these, in a mount namespace of its own."""
    unshare = ["unshare", "--mount"] + (["--map-root-user"] if os.geteuid() else [])
    if subprocess.run(
        [*unshare, "mount", "-t", "tmpfs", "none", folder], capture_output=True, check=False
    ).returncode:
        pytest.skip("needs a mount namespace")
    steps = [f"mount -t tmpfs none {folder}"]
    for name, text in files.items():
        steps += [f"mkdir -p {os.path.dirname(f'{folder}/{name}')}", f"echo {text} >{folder}/{name}"]
    return [*unshare, "sh", "-c", " && ".join([*steps, 'exec "$@"']), "sh"]


@both_users
def test_the_walls_are_those_that_a_run_reports(glovebox, user):
    status, checks = examine(glovebox)
    layers = glovebox.run("pass").report["layers"]
    assert status == 0
    assert all(check["ok"] for check in checks.values() if check["group"] in ("required", "sandbox"))
    assert checks["pid_namespace"]["ok"] == ("namespaces" in layers)
    assert checks["landlock"]["ok"] == ("landlock" in layers)
    assert checks["private_uid"]["ok"] == (user == "root")
    assert checks["trap_platform"]["detail"].endswith(", ".join(layers))
    assert checks["cores"]["detail"] == str(len(os.sched_getaffinity(0)))


@both_users
@pytest.mark.parametrize(
    ("restrictions", "lost", "expected_status"),
    [
        ("namespaces", NAMESPACES, 0),
        ("landlock", {"landlock"}, 0),
        ("listener", {"seccomp_listener", "synchronous_wake", "trap_platform"}, 0),
        ("ptrace", {"ptrace", "trap_platform", "ptrace_platform"}, 125),
        ("docker", NAMESPACES, 0),
        ("docker,landlock", {*NAMESPACES, "landlock"}, 0),
    ],
)
def test_a_restriction_costs_only_what_it_takes(
    glovebox, user, usually_missing, restrictions, lost, expected_status
):
    if user not in usually_missing:
        usually_missing[user] = missing(examine(glovebox)[1])
    status, checks = examine(glovebox, glovebox.strict_host(restrictions))
    assert (status, missing(checks)) == (expected_status, usually_missing[user] | lost)


@pytest.mark.parametrize(
    ("launcher", "name", "detail"),
    [
        (["prlimit", "--nofile=512"], "descriptors", "512"),
        (["prlimit", f"--as={8 << 30}"], "overcommit", "cannot"),
        (["taskset", "-c", str(min(os.sched_getaffinity(0)))], "cores", "1"),
        (["setarch", "--uname-2.6"], "kernel", "2.6"),
        (["env", "PATH=/nowhere"], "python", "python3"),
    ],
)
def test_a_shortage_is_named_and_sandboxes_still_run(glovebox, launcher, name, detail):
    status, checks = examine(glovebox, launcher)
    assert (status, checks[name]["ok"]) == (0, False)
    assert detail in checks[name]["detail"]


@pytest.mark.parametrize(
    ("setting", "value", "name"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", 1, "user_namespace"),
        ("kernel/unprivileged_userns_clone", 0, "user_namespace"),
        ("user/max_user_namespaces", 0, "user_namespace"),
        ("user/max_pid_namespaces", 0, "pid_namespace"),
        ("kernel/yama/ptrace_scope", 2, "ptrace"),
        ("kernel/yama/ptrace_scope", 3, "ptrace"),
        ("vm/max_map_count", 1000, "max_map_count"),
    ],
)
def test_the_advice_names_the_setting_that_is_in_the_way(glovebox, setting, value, name):
    launcher = [*with_files("/proc/sys", {setting: value}), *glovebox.strict_host("namespaces,ptrace")]
    _, checks = examine(glovebox, launcher)
    assert setting.replace("/", ".") + "=" in checks[name]["advice"]


def test_a_cgroups_quota_is_found(glovebox):
    files = {"cpu.max": "50000 100000", "cpu/cpu.cfs_quota_us": 50000, "cpu/cpu.cfs_period_us": 100000}
    _, checks = examine(glovebox, with_files("/sys/fs/cgroup", files))
    assert (checks["cpu_quota"]["ok"], checks["cpu_quota"]["detail"]) == (
        False,
        "a cgroup allows 0.5 cores' worth",
    )


def test_nothing_runs_without_proc(glovebox):
    status, checks = examine(glovebox, with_files("/proc", {}))
    assert (status, checks["proc"]["ok"]) == (125, False)


def test_the_text_gives_the_cause_the_way_out_and_the_verdict(glovebox):
    done = glovebox.cli("doctor", launcher=glovebox.strict_host("ptrace"))
    assert done.status == 125
    assert re.search(
        r"\n  MISSING +ptrace +cannot trace a child: Operation not permitted\n +Allow ", done.stdout
    )
    assert done.stdout.endswith("\nSandboxes cannot run on this host.\n")


def test_a_path_is_escaped_for_the_terminal(glovebox):
    glovebox.write("bin\x1b[2J/python3", "#!/bin/sh\n").chmod(0o755)
    output = glovebox.cli("doctor", env={"PATH": f"{glovebox.folder}/bin\x1b[2J:/usr/bin"}).stdout
    assert "bin\\x1b[2J/python3" in output
    assert "\x1b" not in output


def test_the_manual_lists_every_check(glovebox):
    _, checks = examine(glovebox)
    cells = re.findall(r"^\| (`\w+`.*?) \|", (ROOT / "docs/hosts.md").read_text(), re.M)
    assert re.findall(r"`(\w+)`", " ".join(cells)) == list(checks)
