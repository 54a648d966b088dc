"""The built programs have each of the toolchain's defences."""

import json
import re
import shlex
import signal
import subprocess

import pytest
from harness import BUILD

PROGRAMS = {
    "glovebox": "host/cli/main.c",
    "glovebox-broker": "host/library/broker/main.c",
    "glovebox-sentry": "sentry/main.c",
    "glovebox-connector": "host/connector/worker/main.c",
}
pytestmark = pytest.mark.parametrize("name", PROGRAMS)

# Only the third level of fortification knows a size that is chosen at run time.
OVERFLOW = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int count, char **words)
{
    char *bytes = malloc(count);
    memcpy(bytes, words[0], strlen(words[0]) % 4 + 2);
    return puts(bytes) < 0;
}
"""


def inspect(name, *options):
    return subprocess.check_output(["readelf", "--wide", *options, BUILD / name], text=True)


def test_it_is_position_independent_with_full_relro(name):
    dynamic = inspect(name, "--dynamic")
    assert {"NOW", "PIE"} <= set(re.search(r"\(FLAGS_1\)(.*)", dynamic)[1].split())
    assert "TEXTREL" not in dynamic
    assert "GNU_RELRO" in inspect(name, "--segments")


def test_neither_its_stack_nor_any_writable_segment_is_executable(name):
    segments = inspect(name, "--segments")
    assert re.search(r"GNU_STACK .* RW ", segments)
    assert " RWE " not in segments


def test_it_calls_the_stack_protector_and_the_fortified_functions(name):
    symbols = inspect(name, "--dyn-syms")
    assert "__stack_chk_fail" in symbols
    assert re.search(r"__\w+_chk@", symbols)


@pytest.mark.parametrize(
    "flag", ["-fPIE", "-fstack-protector-strong", "-fstack-clash-protection", "-ftrivial-auto-var-init=zero"]
)
def test_each_c_file_in_it_was_compiled_with(name, flag):
    units = inspect(name, "--debug-dump=info", "--dwarf-depth=1")
    producers = re.findall(r"DW_AT_producer.*GNU C17(.*)", units)
    assert len(producers) > 5
    # What goes into the shared library too is position independent in the wider sense.
    assert all(flag in producer.replace("-fPIC", "-fPIE").split() for producer in producers)


def test_its_flags_stop_an_overflow_of_a_size_chosen_at_run_time(name, tmp_path):
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    (command,) = (each["command"] for each in commands if f"/{name}.dir/{PROGRAMS[name]}" in each["command"])
    flags = [word for word in shlex.split(command) if word.startswith(("-D", "-U", "-O"))]
    subprocess.run(
        ["cc", *flags, "-o", tmp_path / "overflow", "-xc", "-"], input=OVERFLOW, text=True, check=True
    )
    done = subprocess.run([tmp_path / "overflow"], capture_output=True, check=False, cwd=tmp_path)
    assert (done.returncode, b"buffer overflow detected" in done.stderr) == (-signal.SIGABRT, True)
