"""The sandbox looks like a machine of its own, to every way of asking."""

import json
import re

import pytest
from harness import both_platforms


@pytest.mark.parametrize("cpus", [1, 2])
def test_every_count_of_cores_agrees_with_the_option(glovebox, cpus):
    code = """
        import glob, os, psutil, subprocess
        info = open("/proc/cpuinfo").read()
        print(os.cpu_count(), len(os.sched_getaffinity(0)), int(subprocess.check_output("nproc")),
              len(glob.glob("/sys/devices/system/cpu/cpu[0-9]*")), os.sysconf("SC_NPROCESSORS_CONF"),
              psutil.cpu_count(logical=False), len(psutil.cpu_times(percpu=True)),
              *(info.count(field) for field in ["physical id", "core id", "cpu cores"]))
    """
    assert glovebox.run(code, "--cpus", str(cpus)).ok().split() == [str(cpus)] * 10


def test_the_memory_is_the_sandboxs_own(glovebox):
    code = """
        import os, psutil
        before = psutil.virtual_memory()
        with open("/tmp/file", "wb") as file:
            file.write(bytes(range(256)) * (32 << 12))
        print(before.total >> 20, os.sysconf("SC_PHYS_PAGES") >> 8, psutil.swap_memory().total,
              psutil.virtual_memory().shared - before.shared >= 32 << 20)
    """
    done = glovebox.run(code, "--memory", "300M")
    assert (done.ok(), done.stderr) == ("300 300 0 True\n", "")


@both_platforms
def test_psutil_describes_the_sandboxs_processes_and_no_others(glovebox):
    code = """
        import json, os, psutil, subprocess, time
        held = open("held", "w")
        child = subprocess.Popen(["cat", "-"], stdin=subprocess.PIPE)
        me = psutil.Process()
        facts = me.as_dict()
        print(json.dumps({
            "only ours": psutil.pids() == [1, os.getpid(), child.pid],
            "children": [process.cmdline() for process in me.children()],
            "files": [(file.path, file.mode) for file in me.open_files() if file.fd == held.fileno()],
            "who": [facts["username"], facts["cwd"], facts["status"], facts["num_threads"]],
            "missing": sorted(name for name, value in facts.items() if value is None),
            "memory": 0 < facts["memory_full_info"].uss <= facts["memory_full_info"].rss < 100 << 20,
            "started": abs(me.create_time() - time.time()) < 60,
        }))
    """
    assert json.loads(glovebox.run(code).ok()) == {
        "only ours": True,
        "children": [["cat", "-"]],
        "files": [["/home/user/held", "w"]],
        "who": ["user", "/home/user", "running", 1],
        "missing": ["terminal"],
        "memory": True,
        "started": True,
    }


def test_a_call_that_the_sandbox_lacks_gives_an_errno_and_is_reported(glovebox):
    code = """
        import ctypes, errno
        libc = ctypes.CDLL(None, use_errno=True)
        for number in [425, 321, 334]:
            print(libc.syscall(number, 0, 0, 0), errno.errorcode[ctypes.get_errno()])
    """
    done = glovebox.run(code)
    assert done.ok() == "-1 ENOSYS\n-1 EPERM\n-1 ENOSYS\n"
    assert {row["syscall"] for row in done.report["unsupported"]} == {"io_uring_setup", "bpf"}


def test_psutil_lists_sockets_as_it_does_natively(glovebox):
    code = """
        import psutil, socket
        server = socket.create_server(("127.0.0.1", 0))
        client = socket.create_connection(server.getsockname())
        datagrams = socket.socket(type=socket.SOCK_DGRAM)
        datagrams.bind(("127.0.0.1", 0))
        local = socket.socket(socket.AF_UNIX)
        local.bind("local")
        found = {row.fd: row for row in psutil.Process().connections("all")}
        for each in [server, client, datagrams, local]:
            row = found[each.fileno()]
            print(row.family, row.type, row.status, row.laddr == each.getsockname(), bool(row.raddr))
    """
    assert glovebox.run(code).ok() == glovebox.native(code).ok()


def test_programs_that_look_for_extended_attributes_do_without(glovebox):
    code = """
        import shutil, subprocess
        shutil.copy2(__file__, "copy")
        subprocess.run(["ls", "-l", "copy"], check=True)
    """
    done = glovebox.run(code)
    assert done.ok().endswith(" copy\n") and done.stderr == ""


def test_the_rest_of_psutil_answers(glovebox):
    code = """
        import os, psutil, subprocess
        for name in '''boot_time cpu_freq cpu_percent cpu_stats cpu_times_percent disk_io_counters
                disk_partitions getloadavg net_connections net_if_addrs net_if_stats net_io_counters
                sensors_battery sensors_fans sensors_temperatures swap_memory users'''.split():
            getattr(psutil, name)()
        me, child = psutil.Process(), psutil.Popen(["sleep", "60"])
        before = me.io_counters()
        os.write(os.open(os.devnull, os.O_WRONLY), bytes(1000))
        print(me.io_counters().write_chars - before.write_chars)
        child.nice(5), child.ionice(psutil.IOPRIO_CLASS_IDLE), child.cpu_affinity([0])
        child.rlimit(psutil.RLIMIT_NOFILE, (20, 30))
        print(child.nice(), child.ionice(), child.cpu_affinity(), child.rlimit(psutil.RLIMIT_NOFILE))
        child.suspend()
        os.waitid(os.P_PID, child.pid, os.WSTOPPED)
        print(child.status(), child.parent() == me, child.num_ctx_switches().voluntary > 0)
        child.kill()
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        facts = child.as_dict(["status", "nice", "ionice", "cpu_affinity"])
        print([facts[name] for name in ["status", "nice", "cpu_affinity"]], os.sched_getscheduler(child.pid))
        print(child.wait(), child.is_running())
        print(open("/proc/self/fdinfo/1").read(4))
    """
    done, native = glovebox.run(code), glovebox.native(code)
    assert (done.ok(), done.stderr, done.report["unsupported"]) == (native.ok(), "", [])


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        ("ps aux", r"^user +\d+ .* R\S* .* ps aux$"),
        ("ps -ef", r"^user +\d+ .* ps -ef$"),
        ("ps -eLf", r"^user +(\d+) +\d+ +\1 +\d+ +1 .* ps -eLf$"),
        ("top -b -n 1", r"^MiB Mem : +300.0 total(?s:.*) user +20 +0 .* top$"),
        ("free -m", r"^Mem: +300 "),
        ("lscpu", r"^CPU\(s\): +1$"),
        ("df -m .", r"^tmpfs +300 .* /$"),
        ("uptime", r"up 0 min, +0 users?, +load average"),
        ("vmstat", r"^ *1 +0 +0 +\d+ "),
    ],
)
def test_the_systems_tools_describe_the_sandbox(glovebox, command, pattern):
    done = glovebox.exec(*command.split(), options=["--memory", "300M", "--cpus", "1"])
    assert re.search(pattern, done.ok(), re.MULTILINE), done.stdout
    assert (done.stderr, done.report["unsupported"]) == ("", [])


def test_pgrep_finds_only_the_sandboxs_processes(glovebox):
    assert glovebox.run("import os; os.system('pgrep -c python')").ok() == "1\n"
