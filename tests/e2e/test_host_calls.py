"""What the compiled seccomp programs let through, found by running them in an interpreter."""

import functools
import operator
import re
import subprocess

import pytest
from harness import BUILD, ROOT

X86_64, I386, X32_BIT = 0xC000003E, 0x40000003, 0x40000000
TRAP, ERRNO, ACTION_MASK = 0x30000, 0x50000, 0xFFFF0000
LOAD, AND, JUMP, RETURN = 0x20, 0x54, 0x05, 0x06
TESTS = {0x15: operator.eq, 0x25: operator.gt, 0x35: operator.ge}
FILTERS = ["guest", "mapper", "sentry", "confined_sentry"]

TAKE_A_PATH = """
    access acct chdir chmod chown chroot creat faccessat faccessat2 fanotify_mark fchmodat fchownat
    fsconfig fsopen fspick futimesat getxattr inotify_add_watch lchown lgetxattr link linkat listxattr
    llistxattr lremovexattr lsetxattr lstat mkdir mkdirat mknod mknodat mount mount_setattr move_mount
    mq_open mq_unlink name_to_handle_at newfstatat open open_by_handle_at open_tree openat openat2
    pivot_root quotactl readlink readlinkat removexattr rename renameat renameat2 rmdir setxattr stat
    statfs statx swapoff swapon symlink symlinkat truncate umount2 unlink unlinkat uselib utime utimensat
    utimes"""
MAKE_A_SOCKET = "accept accept4 bind connect listen socket socketpair"
RUN_A_PROGRAM = "bpf execve execveat finit_module init_module kexec_file_load kexec_load"
DO_ANY_OF_THOSE = "io_uring_enter io_uring_register io_uring_setup pidfd_getfd"
NAME_A_PROCESS = """
    kcmp kill perf_event_open pidfd_open prlimit64 process_vm_readv process_vm_writev rt_sigqueueinfo
    rt_tgsigqueueinfo tgkill tkill"""


@functools.cache
def numbers():
    """{name: number}, from Linux's own header."""
    header = subprocess.check_output(
        ["cc", "-E", "-dM", "-include", "asm/unistd.h", "-xc", "/dev/null"], text=True
    )
    return {name: int(number) for name, number in re.findall(r"#define __NR_(\w+) (\d+)", header)}


@functools.cache
def program(name):
    """A list of (code, jump if true, jump if false, constant)."""
    (text,) = re.findall(rf" {name}_filter = (.*?)\.len", (BUILD / "filters.c").read_text(), re.S)
    steps = re.findall(r"\{(\w+), (\w+), (\w+), (\w+)\}", text)
    return [tuple(int(field, 0) for field in step) for step in steps]


def actions(name, number, architecture=X86_64, arguments=()):
    """Each action that the call can meet. An argument that is None or left out can have any value."""
    words = {0: number, 4: architecture}
    for index, value in enumerate(arguments):
        if value is not None:
            words |= {16 + 8 * index: value & 0xFFFFFFFF, 20 + 8 * index: value >> 32}
    found, states = set(), {(0, 0)}
    while states:
        at, value = states.pop()
        code, if_true, if_false, constant = program(name)[at]
        if code == RETURN:
            found.add(constant & ACTION_MASK)
        elif code == LOAD:
            states.add((at + 1, words.get(constant)))
        elif code == AND:
            states.add((at + 1, value and value & constant))
        elif code == JUMP:
            states.add((at + 1 + constant, value))
        else:
            test = TESTS[code]
            for outcome in (True, False) if value is None else [test(value, constant)]:
                states.add((at + 1 + (if_true if outcome else if_false), value))
    return found


def every_number(name):
    """A program only compares the number with constants, so one from each stretch stands for the rest."""
    edges = {(step[3] + offset) & 0xFFFFFFFF for step in program(name) for offset in (-1, 0, 1)}
    return {*range(1024), *range(X32_BIT, X32_BIT + 1024), *edges}


@functools.cache
def let_through(name):
    """A call that goes to the sentry counts, since the sentry could tell the host to run it."""
    names = {number: call for call, number in numbers().items()}
    return {
        names.get(number, number) for number in every_number(name) if actions(name, number) - {TRAP, ERRNO}
    }


def test_threads_that_run_guest_code_have_at_most_5_calls():
    assert 0 < len(let_through("guest")) <= 5


def test_the_sentry_and_the_mappers_have_at_most_45_calls():
    assert 0 < len(let_through("mapper") | let_through("sentry") | let_through("confined_sentry")) <= 45


@pytest.mark.parametrize("name", FILTERS)
def test_no_call_takes_a_path_makes_a_socket_or_runs_a_program(name):
    forbidden = set(f"{TAKE_A_PATH} {MAKE_A_SOCKET} {RUN_A_PROGRAM} {DO_ANY_OF_THOSE}".split())
    assert forbidden <= numbers().keys()
    assert not let_through(name) & forbidden
    assert max(numbers()[call] for call in let_through(name)) <= numbers()["mount_setattr"], (
        "the lists end there"
    )


@pytest.mark.parametrize("name", ["guest", "mapper", "sentry"])
def test_no_call_names_a_process_without_a_pid_namespace(name):
    assert not let_through(name) & set(NAME_A_PROCESS.split())
    assert "setpriority" not in let_through("sentry")


@pytest.mark.parametrize("name", FILTERS)
def test_every_call_of_a_foreign_abi_traps(name):
    for number in every_number(name):
        assert actions(name, number, I386) == {TRAP}
        assert actions(name, number | X32_BIT) == {TRAP}


@pytest.mark.parametrize(
    ("name", "call", "arguments"),
    [
        ("sentry", "ptrace", [0]),  # PTRACE_TRACEME
        ("sentry", "ptrace", [16]),  # PTRACE_ATTACH
        ("sentry", "ptrace", [0x4206]),  # PTRACE_SEIZE
        ("sentry", "ptrace", [0x4200]),  # PTRACE_SETOPTIONS
        ("sentry", "ioctl", [None, 0x5412]),  # TIOCSTI
        ("sentry", "ioctl", [None, 1 << 32 | 0x5412]),
        ("sentry", "mmap", [None, None, 7]),  # executable
        ("sentry", "mprotect", [None, None, 5]),
        ("mapper", "clone", [0x10000000 | 17]),  # CLONE_NEWUSER
        ("mapper", "clone", [17]),  # a process that nobody traces
        ("guest", "arch_prctl", [0x1001]),  # ARCH_SET_GS
    ],
)
def test_arguments_are_pinned(name, call, arguments):
    assert actions(name, numbers()[call], arguments=arguments) == {TRAP}


def test_the_page_lists_exactly_what_is_let_through():
    opening, guest, mapper, sentry = (ROOT / "docs/host-calls.md").read_text().split("\n## ")

    def listed(section, *left_out):
        rows = re.findall(r"^\| `(\w+)`(?: \((.*?)\))? \|", section, re.M)
        return {call for call, note in rows if note not in ("always fails", *left_out)}

    assert listed(guest) == let_through("guest")
    assert listed(mapper) == let_through("mapper")
    assert listed(sentry) == let_through("confined_sentry")
    assert listed(sentry, "only in a PID namespace") == let_through("sentry")
    totals = [len(let_through("mapper") | let_through(name)) for name in ("sentry", "confined_sentry")]
    assert "together | {} | {} |".format(*totals) in opening
