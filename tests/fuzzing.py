"""Runs the fuzz targets, one after another. `./dev fuzz` builds and calls it. See docs/fuzzing.md."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "tests" / "fuzz"
PROGRAMS = ROOT / "build-fuzz" / "tests" / "fuzz"
FINDINGS = ROOT / "build-fuzz" / "findings"
TARGETS = sorted(source.stem for source in SOURCES.glob("*.c"))


@dataclass
class Settings:
    short_runs: int = 2000  # about 3 s of work
    longest_input: int = 4096


SETTINGS = {
    "broker": Settings(3500),
    "connector": Settings(15_000),
    "dns": Settings(8000),
    "elf": Settings(80_000),
    "framing": Settings(20_000),
    "mcp": Settings(10_000),
    "policy": Settings(12_000),
    "snapshot": Settings(600, 65536),
    "sniffer": Settings(15_000),
    "syscalls": Settings(1000, 2048),
}


def settings(name):
    return SETTINGS.get(name, Settings())


def write_seeds(name, folder):
    """Copies seeds/NAME/* into the folder, and runs seeds/NAME.py there, for seeds that are not text."""
    for seed in SOURCES.glob(f"seeds/{name}/*"):
        (folder / seed.name).write_bytes(seed.read_bytes())
    for script in SOURCES.glob(f"seeds/{name}.py"):
        subprocess.run([sys.executable, script], cwd=folder, check=True)


def fuzz(name, options, corpus=None):
    """Gives what went wrong, or None, and libFuzzer's output. With no corpus, new inputs are thrown away."""
    FINDINGS.mkdir(exist_ok=True)
    program = PROGRAMS / name
    command = [program, f"-artifact_prefix={FINDINGS}/{name}-", f"-max_len={settings(name).longest_input}"]
    command += ["-timeout=60", "-reload=0", "-close_fd_mask=3", *options]
    command += [f"-dict={path}" for path in SOURCES.glob(f"{name}.dict")]
    with tempfile.TemporaryDirectory(prefix="glovebox-fuzz-") as folder:
        seeds = Path(folder) / "seeds"
        seeds.mkdir()
        write_seeds(name, seeds)
        done = subprocess.run(
            # Older sanitizers crash at random under the wider address randomization of newer kernels.
            [*without_randomization(), *command, *([corpus] if corpus else []), seeds],
            env={"PATH": os.defpath, "TMPDIR": folder, "UBSAN_OPTIONS": "print_stacktrace=1"},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
    output = done.stdout.decode(errors="replace")
    if finding := re.search(r"Test unit written to (\S+)", output) if done.returncode else None:
        return f"a finding; replay it with: {program} {finding[1]}", output
    if done.returncode or not re.search(r"^Done \d+ runs", output, re.M):
        return f"ended with status {done.returncode}", output
    return None, output


def without_randomization():
    command = ["setarch", "--addr-no-randomize"]
    allowed = subprocess.run([*command, "true"], stderr=subprocess.DEVNULL, check=False).returncode == 0
    return command if allowed else []


def fuzz_briefly(name):
    """Compared values are kept from the mutator, since pids and times are among them."""
    return fuzz(name, ["-seed=1", "-use_cmp=0", "-use_memmem=0", f"-runs={settings(name).short_runs}"])


def report(output):
    """libFuzzer's output without its progress lines."""
    return [line for line in output.splitlines() if not re.match(r"#\d+\t|\tNEW_FUNC|INFO: |\"", line)]


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(TARGETS)}; by default all")
    parser.add_argument("--seconds", type=int, default=600, metavar="N", help="for each target (600)")
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in TARGETS]:
        parser.error(f"there is no target {unknown[0]}; choose from {', '.join(TARGETS)}")
    if arguments.seconds < 1:
        parser.error("--seconds must be 1 or more")
    sys.stdout.reconfigure(line_buffering=True)
    failed = False
    for name in arguments.names or TARGETS:
        corpus = arguments.cache.resolve() / "corpus" / name
        corpus.mkdir(parents=True, exist_ok=True)
        print(f"fuzzing {name} for {arguments.seconds} s, with the corpus in {corpus}")
        trouble, output = fuzz(name, [f"-max_total_time={arguments.seconds}"], corpus)
        if trouble:
            failed = True
            print(*report(output), f"FAIL {name}: {trouble}", sep="\n")
        else:
            runs, edges = re.search(r"^#(\d+)\tDONE +cov: (\d+)", output, re.M).groups()
            print(f"ok   {name}: {int(runs):,} inputs reached {int(edges):,} edges")
    return failed


if __name__ == "__main__":
    sys.exit(main())
