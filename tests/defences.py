"""Removes each defence in turn from a copy of the sources, and requires its test to fail.

defences.py [WORD...] tries those whose names hold a word, and --check only confirms that each edit applies.
The tests aim at canaries of their own, so they are safe to run against a broken sandbox."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COPY = ROOT / "build-defences"


def allow(rules, *calls):
    """An edit that adds rows to a filter."""
    file = "sentry/filters/sentry.c" if rules == "sentry" else "sentry/filters/guest.c"
    head = f"static const struct rule {rules}[] = {{"
    return file, head, head + "".join(f'ALLOW({call}, ""),' for call in calls)


# The invariant, the defence, a test that holds it, and the edits: each a file, its text and the replacement.
DEFENCES = [
    (
        1,
        "no call is passed through",
        "call_from_the_stub and trap",
        allow("guest", "open"),
        allow("mapper", "open"),
    ),
    (
        1,
        "int 0x80 is no 64-bit call",
        "call_by_other_abis and trap",
        ("platform/trap/trap.c", "READ_ONCE(box->siginfo.architecture) != AUDIT_ARCH_X86_64", "false"),
    ),
    (2, "guest threads lack the mapper's calls", "call_from_the_stub and trap", allow("guest", "mincore")),
    (
        2,
        "the map ends below the stub",
        "remap_the_stub and trap",
        ("sentry/memory/place.c", "MIN(end, platform_address_limit(memory->kernel->platform))", "end"),
    ),
    (
        3,
        "copies check the map",
        "remap_the_stub and ptrace",
        (
            "sentry/tasks/caller.c",
            "size = memory_accessible(task->memory, to, size, PROT_WRITE, &plain);",
            "plain = 0;",
        ),
    ),
    (
        3,
        "the host confirms that a thread sleeps",
        "claims_to_sleep",
        ("platform/platform.c", "context_alive(context) && !platform->backend->parked(context)", "false"),
    ),
    (4, "the sentry takes no path", "no_call_of_the_sentrys and alone", allow("sentry", "openat")),
    (
        4,
        "the sentry makes no socket",
        "no_call_of_the_sentrys and alone",
        allow("sentry", "socket", "connect"),
    ),
    (4, "the sentry signals no stranger", "no_call_of_the_sentrys and alone", allow("sentry", "tgkill")),
    (
        4,
        "the sentry reads by pid only in a namespace",
        "no_call_of_the_sentrys and alone",
        ("sentry/jail/jail.c", "*layers & LAYER_NAMESPACES ?", "true ?"),
    ),
    (4, "a mapper signals no stranger", "no_order_to_a_mapper and trap", allow("mapper", "kill")),
    (
        4,
        "an rlimit bounds the sentry",
        "an_rlimit_bounds",
        ("sentry/jail/jail.c", "lower_limit(RLIMIT_DATA,", "lower_limit(RLIMIT_RSS,"),
    ),
    (
        5,
        "the view refuses ..",
        "opens_only_what_is_shown",
        ("host/broker/view/build.c", '(length > 2 || strncmp(step, "..", length) != 0)', "true"),
    ),
    (
        5,
        "the view follows no link",
        "opens_only_what_is_shown",
        ("host/broker/view/resolve.c", "| O_NOFOLLOW", ""),
    ),
    (
        5,
        "host files are read-only",
        "opens_only_what_is_shown",
        ("host/broker/view/resolve.c", "O_RDONLY | O_NONBLOCK", "O_RDWR | O_NONBLOCK"),
    ),
    (
        5,
        "the broker checks each name",
        "dials_only_what_is_allowed",
        ("host/egress/service.c", "policy_allows(setup->policy, name, port)", "true"),
    ),
    (
        5,
        "the broker checks a process's parent",
        "only_the_sentrys_children",
        ("host/broker/introductions.c", "? 0 : -EPERM", "? 0 : 0"),
    ),
    (
        5,
        "--out refuses ..",
        "only_inside_the_out_folder",
        ("host/text/path.c", '(length <= 2 && !strncmp(name, "..", length))', "false"),
    ),
    (5, "--out follows no link", "only_inside_the_out_folder", ("host/broker/writer.c", "| O_NOFOLLOW", "")),
    (
        6,
        "the sentry's objects are charged",
        "files_count_as_memory and trap",
        ("base/ledger.h", "return ledger->charged + ledger->sampled;", "return ledger->sampled;"),
    ),
    (
        6,
        "guest pages are charged",
        "memory_stops_steady_growth and trap",
        ("base/ledger.h", "return ledger->charged + ledger->sampled;", "return ledger->charged;"),
    ),
    (
        7,
        "the broker's death ends every process",
        "slipped_its_tracer and broker and alone",
        ("host/broker/launch.c", "F_SETSIG, SIGKILL", "F_SETSIG, SIGWINCH"),
    ),
    (
        7,
        "the sentry's death ends every process",
        "slipped_its_tracer and sentry and alone",
        ("host/broker/services.c", "loop_watch(services->loop, &services->death);", ""),
    ),
    (
        7,
        "nothing runs without the walls",
        "forbids_a_wall and seccomp and trap",
        ("platform/host/origin.c", "syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, filter)", "false"),
        ("platform/stub/stub.S", "mov $__NR_seccomp, %eax", "mov $__NR_sched_yield, %eax"),
        ("sentry/jail/jail.c", "syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, filter)", "0"),
    ),
]


def stale(edits):
    return [file for file, text, _ in edits if (ROOT / file).read_text().count(text) != 1]


def passes(test):
    targets = ["glovebox", "glovebox_shared", "hostile-guest", "hostile-sentry"]
    subprocess.run(
        ["ninja", "--quiet", "-C", COPY / "build", *targets], check=True, stdout=subprocess.DEVNULL
    )
    pytest = [sys.executable, "-m", "pytest", "-x", "-p", "no:cacheprovider", "tests/e2e", "-k", test]
    environment = {**os.environ, "GLOVEBOX_BUILD": str(COPY / "build")}
    status = subprocess.run(pytest, cwd=COPY, env=environment, capture_output=True, check=False).returncode
    if status > 1:
        sys.exit(f"defences: no test matches {test}")
    return status == 0


def holds(test, edits):
    if not passes(test):
        return "FAILS EVEN WITH THE DEFENCE"
    originals = {file: (COPY / file).read_text() for file, _, _ in edits}
    for file, text, replacement in edits:
        (COPY / file).write_text((COPY / file).read_text().replace(text, replacement))
    unnoticed = passes(test)
    for file, text in originals.items():
        (COPY / file).write_text(text)
    return "NOT NOTICED" if unnoticed else "noticed"


def main(words):
    for _, name, _, *edits in DEFENCES:
        if stale(edits):
            sys.exit(f"defences: the edit for '{name}' no longer applies to {stale(edits)[0]}")
    if words == ["--check"]:
        return 0
    shutil.rmtree(COPY, ignore_errors=True)
    shutil.copytree(ROOT, COPY, ignore=shutil.ignore_patterns("build", "build-*", ".git"))
    configure = ["cmake", "-S", COPY, "-B", COPY / "build", "-G", "Ninja", "-DCMAKE_C_FLAGS=-w"]
    subprocess.run(configure, check=True, stdout=subprocess.DEVNULL)
    verdicts = set()
    for invariant, name, test, *edits in DEFENCES:
        if not words or any(word in name for word in words):
            verdicts.add(verdict := holds(test, edits))
            print(f"invariant {invariant}: {name}: {verdict}", flush=True)
    return verdicts != {"noticed"}


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
