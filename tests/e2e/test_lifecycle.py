"""How a run starts and ends on friendly and strict hosts, and what of the host it can see.

The harness fails any run that leaves a process behind."""

import os
import secrets
import signal
import time
from pathlib import Path

import pytest
from harness import both_platforms, both_users
from supervised import read_proc, status_field

pytestmark = both_platforms

FAMILY = """
    import os, time
    if os.fork() == 0:
        os.setsid()
        print("ready", flush=True)
    time.sleep(100)
"""

BUSY_FAMILY = """
    import subprocess, threading
    thread = threading.Thread(target=subprocess.run, args=[["echo", "child"]])
    thread.start()
    thread.join()
"""


def start_family(glovebox, **keywords):
    running = glovebox.start(*glovebox.run_arguments(FAMILY, "--timeout", "100"), time_cap=60, **keywords)
    assert running.process.stdout.readline() == b"ready\n", running.finish().stderr
    assert len(running.pids()) >= 4  # the broker, the sentry and two guests
    return running


@pytest.mark.parametrize(
    ("code", "status", "report"),
    [
        ("raise SystemExit(42)", 42, {"status": "exited", "exit_code": 42, "signal": None}),
        ("import os; os.kill(os.getpid(), 15)", 143, {"status": "signaled", "signal": 15}),
        ("import ctypes; ctypes.string_at(8)", 139, {"status": "signaled", "signal": 11}),
    ],
)
def test_the_status_is_the_guests(glovebox, code, status, report):
    done = glovebox.run(code)
    assert done.status == status
    assert {key: done.report[key] for key in report} == report


def test_the_run_ends_with_its_first_process(glovebox):
    code = """
        import subprocess
        subprocess.Popen(["sleep", "100"], start_new_session=True)
        print("leaving")
    """
    assert glovebox.run(code, "--timeout", "100", time_cap=60).ok() == "leaving\n"


@both_users
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_signal_to_glovebox_ends_every_process(glovebox, number):
    running = start_family(glovebox)
    running.process.send_signal(number)
    assert running.finish().status in (-number, 128 + number)


def test_ctrl_c_ends_every_process(glovebox):
    running = start_family(glovebox)
    os.killpg(running.process.pid, signal.SIGINT)  # a terminal signals the whole foreground group
    assert running.finish().status in (-signal.SIGINT, 128 + signal.SIGINT)


@both_users
def test_the_sentrys_death_ends_every_guest_and_is_reported(glovebox):
    running = start_family(glovebox)
    (sentry,) = running.descendants(generation=1)
    os.kill(sentry, signal.SIGKILL)
    done = running.finish()
    assert (done.status, done.report["status"]) == (125, "error")
    assert len(done.stderr.splitlines()) == 1


def test_the_broker_keeps_the_deadline_when_the_sentry_hangs(glovebox):
    running = glovebox.start(*glovebox.run_arguments(FAMILY, "--timeout", "2"), time_cap=60)
    assert running.process.stdout.readline() == b"ready\n"
    (sentry,) = running.descendants(generation=1)
    os.kill(sentry, signal.SIGSTOP)
    done = running.finish()
    assert (done.status, done.report["status"]) == (124, "wall_limit")


def test_a_closed_output_pipe_ends_the_run(glovebox):
    running = glovebox.start(*glovebox.exec_arguments("seq", "5000000"))
    assert running.process.stdout.readline() == b"1\n"
    running.process.stdout.close()
    assert running.finish().status in (-signal.SIGPIPE, 128 + signal.SIGPIPE)


@both_users
def test_everything_but_the_broker_is_filtered_and_unprivileged(glovebox):
    running = start_family(glovebox)
    for pid in set(running.pids()) - {running.process.pid}:
        assert (status_field(pid, "Seccomp"), status_field(pid, "NoNewPrivs")) == ("2", "1")
        assert status_field(pid, "Uid") != "0"
        assert read_proc(pid, "oom_score_adj") == "1000\n"
        assert int(status_field(pid, "CapEff"), 16) == 0


def test_an_idle_sandbox_settles_into_using_no_cpu(glovebox):
    running = start_family(glovebox)

    def time_on_cpu():
        threads = [(pid, tid) for pid in running.pids() for tid in os.listdir(f"/proc/{pid}/task")]
        return [read_proc(pid, f"task/{tid}/schedstat") for pid, tid in threads]

    def still_for_half_a_second():
        before = time_on_cpu()
        time.sleep(0.5)
        return time_on_cpu() == before

    assert any(still_for_half_a_second() for _ in range(20))


@both_users
@pytest.mark.parametrize("wall", ["ptrace", "seccomp"])
def test_a_host_that_forbids_a_wall_gets_one_line_and_nothing_runs(glovebox, wall):
    done = glovebox.run("print('ran')", launcher=glovebox.strict_host(wall))
    assert (done.status, done.stdout, done.report["status"]) == (125, "", "error")
    (message,) = done.stderr.splitlines()
    assert message.startswith("glovebox: ")
    assert wall in message


@both_users
def test_a_host_without_namespaces_or_clone3_is_enough(glovebox, platform):
    done = glovebox.run(BUSY_FAMILY, launcher=glovebox.strict_host("namespaces"))
    assert done.ok() == "child\n"
    assert done.report["platform"] == platform
    assert "seccomp" in done.report["layers"]
    assert "namespaces" not in done.report["layers"]


@pytest.mark.parametrize("user", ["root"])
def test_root_with_only_a_containers_capabilities_is_enough(glovebox, user):
    kept = "+chown,+dac_override,+fowner,+kill,+setgid,+setuid"
    done = glovebox.run(BUSY_FAMILY, launcher=["setpriv", f"--bounding-set=-all,{kept}"])
    assert done.ok() == glovebox.native(BUSY_FAMILY).ok()
    assert "namespaces" not in done.report["layers"]


@pytest.mark.parametrize("user", ["root"])
def test_a_pid_namespace_that_kept_the_outer_proc_is_enough(glovebox, user):
    done = glovebox.run(BUSY_FAMILY, launcher=["unshare", "--pid", "--fork"])
    assert done.ok() == glovebox.native(BUSY_FAMILY).ok()


@both_users
def test_killing_glovebox_ends_every_process_without_namespaces_too(glovebox):
    running = start_family(glovebox, launcher=glovebox.strict_host("namespaces"))
    (broker,) = running.descendants(generation=1)
    os.kill(broker, signal.SIGKILL)
    assert running.finish().status == 128 + signal.SIGKILL


def test_a_host_that_holds_the_seccomp_listener_gets_the_ptrace_platform(glovebox):
    done = glovebox.run(BUSY_FAMILY, launcher=glovebox.strict_host("listener"))
    assert done.ok() == "child\n"
    assert done.report["platform"] == "ptrace"


@both_users
def test_the_hosts_files_variables_and_descriptors_are_invisible(glovebox):
    secret = secrets.token_hex(16)
    canary = glovebox.write("canary.txt", secret)
    code = """
        import os, sys
        path = sys.argv[1]
        names = [path, "canary.txt", "../" * 9 + path, "/usr/.." + path, "/proc/self/root" + path]
        print([name for name in names if os.path.lexists(name)])
        print([fd for fd in range(1024) if os.path.exists(f"/proc/self/fd/{fd}")])
        def is_open(fd):
            try:
                return bool(os.fstat(fd))
            except OSError:
                return False
        print(list(filter(is_open, range(1024))))
        print(os.environ, open("/proc/self/environ").read())
        with open("canary.txt", "w") as file:
            file.write("overwritten")
    """
    with canary.open() as file:
        done = glovebox.run(code, args=[canary], env={"CANARY": secret}, pass_fds=[file.fileno()])
    assert done.ok().splitlines()[:3] == ["[]", "[0, 1, 2]", "[0, 1, 2]"]
    assert secret not in done.stdout
    assert canary.read_text() == secret


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may look into the sandbox's processes")
@both_users
def test_the_sentry_and_the_guests_hold_nothing_of_the_callers(glovebox):
    secret = secrets.token_hex(16)
    canary = glovebox.write("canary.txt", secret)
    with canary.open() as file:
        running = start_family(glovebox, env={"CANARY": secret}, pass_fds=[file.fileno()])
    streams = (running.process.stdin, running.process.stdout, running.process.stderr)
    callers = {str(canary), *(os.readlink(f"/proc/self/fd/{stream.fileno()}") for stream in streams)}
    for pid in set(running.pids()) - {running.process.pid}:
        assert secret.encode() not in Path(f"/proc/{pid}/environ").read_bytes()
        assert not callers & {os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()}
