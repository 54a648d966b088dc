"""Every kind of program runs, at addresses that vary; a file that cannot run gets one line that says why."""

import pytest
from harness import both_platforms

PROGRAM = r"""
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

static _Alignas(1 << 21) volatile char aligned = 7;
static volatile char zeros[100000];

int main(int count, char **arguments)
{
    int sum = 0;
    for (size_t i = 0; i < sizeof zeros; i++)
        sum += zeros[i];
    volatile char *volatile place = &aligned;
    printf("%s %d %d %lu\n", arguments[count - 1], sum, aligned, (unsigned long)place % (1 << 21));
    printf("%p %p %p %lx\n", (void *)main, (void *)&sum, sbrk(0), getauxval(AT_BASE));
}
"""

KINDS = {
    "static": ["-static"],
    "static-pie": ["-static-pie", "-fPIE"],
    "dynamic": ["-no-pie"],
    "pie": ["-pie", "-fPIE"],
}


def executable(glovebox, content, name="program"):
    path = glovebox.guests / name
    path.write_bytes(content)
    path.chmod(0o755)
    return path


def assert_refused(done, status, *words):
    assert (done.status, done.stdout, done.stderr.count("\n")) == (status, "", 1), done.stderr
    for word in words:
        assert str(word) in done.stderr


@both_platforms
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_elf_runs(glovebox, kind):
    program = glovebox.compile(PROGRAM, *KINDS[kind])
    assert glovebox.exec(program, "word").ok().splitlines()[0] == "word 0 7 0"


def test_the_layout_differs_between_runs(glovebox):
    program = glovebox.compile(PROGRAM, *KINDS["pie"])
    layouts = [glovebox.exec(program).ok().splitlines()[1].split() for _ in range(4)]
    assert [len(set(addresses)) > 1 for addresses in zip(*layouts, strict=True)] == [True] * 4


def test_a_script_runs_through_its_interpreter(glovebox):
    script = executable(glovebox, b'#!/bin/sh -e\necho "$0" "$1"\n')
    assert glovebox.exec(script, "a b").ok() == f"{script} a b\n"


def test_a_bare_name_is_found_on_the_guests_path(glovebox):
    executable(glovebox, b"#!/bin/sh\necho found\n", "tool")
    options = ["--env", f"PATH=/missing:/bin/sh:{glovebox.guests}"]
    assert glovebox.exec("tool", options=options).ok() == "found\n"


@pytest.mark.parametrize(
    ("damage", "status", "words"),
    [
        (lambda elf: elf[:40], 126, "truncated"),
        (lambda elf: elf[:5000], 126, "truncated"),
        (lambda elf: elf[:18] + b"\xb7" + elf[19:], 126, "another processor"),
        (lambda elf: elf[:4] + b"\x01" + elf[5:], 126, "32-bit"),
        (lambda elf: elf.replace(b"ld-linux", b"ld-other"), 127, "ld-other-x86-64.so.2 does not exist"),
        (lambda elf: b"", 126, "empty"),
        (lambda elf: b"print(1)\n", 126, "#!"),
        (lambda elf: b"#!/no/such\n", 127, "interpreter /no/such does not exist"),
        (lambda elf: b"#!/bin/sh\r\n", 127, "CRLF"),
    ],
)
def test_a_bad_program_is_named_with_its_fault(glovebox, damage, status, words):
    with open("/bin/true", "rb") as good:
        program = executable(glovebox, damage(good.read()))
    assert_refused(glovebox.exec(program), status, program, words)


def test_a_missing_or_unexecutable_program_gets_a_shells_status(glovebox):
    assert_refused(glovebox.exec("no-such-program"), 127, "no-such-program", "PATH")
    assert_refused(glovebox.exec("/no/such"), 127, "/no/such", "--mount")
    assert_refused(glovebox.exec("/tmp"), 126, "/tmp", "not an executable")


def test_one_allocation_past_the_budget_raises_memory_error_and_reservations_are_free(glovebox):
    code = """
        import mmap
        reserved = mmap.mmap(-1, 10 << 30, flags=mmap.MAP_PRIVATE, prot=0)
        try:
            bytearray(200 << 20)
        except MemoryError:
            print("refused")
    """
    done = glovebox.run(code, "--memory", "128M")
    assert done.ok() == "refused\n"
    assert done.report["refused_allocations"] >= 1
