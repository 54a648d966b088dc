"""Runs the built tests on every core, and ends with one line of totals. `./dev test` builds and calls it.

Tests are named unit/NAME, sanitized/NAME, syscalls/NAME, fuzz/NAME and e2e/NAME, after their files."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).resolve().parent / "e2e"))

import fuzzing
from harness import BUILD, PLATFORMS, PYTHON, ROOT, ordinary_identity, stage_programs
from isolation import namespaces
from supervised import Supervised

CORES = len(os.sched_getaffinity(0))
WAYS = ["linux", *PLATFORMS]
PROGRAM_SECONDS = 300
CHECK_LINE = re.compile(r"^(?P<place>.*):(?P<verdict>[PFE]):(?P<case>\w+):(?P=case):\d+: (?P<why>.*)$", re.M)


@dataclass
class Outcome:
    """One run of one Check program."""

    cases: dict = field(default_factory=dict)  # name: why it failed, or None
    trouble: str | None = None  # a failure that belongs to no case
    output: str = ""


def run_check(command, **keywords):
    environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8", **check_variables()}
    running = Supervised(
        command, time_cap=PROGRAM_SECONDS + 30, env=environment, stderr=subprocess.STDOUT, **keywords
    )
    try:
        text = running.communicate(b"")[0].decode(errors="replace")
    except AssertionError as error:
        return Outcome(trouble=str(error))
    outcome = Outcome(output=re.sub(r"\n+", "\n", CHECK_LINE.sub("", text)))
    for line in CHECK_LINE.finditer(text):
        outcome.cases[line["case"]] = None if line["verdict"] == "P" else f"{line['place']}: {line['why']}"
    status = running.process.returncode
    if not outcome.cases or (status != 0 and not any(outcome.cases.values())):
        outcome.trouble = f"ended with status {status} after {len(outcome.cases)} cases"
    return outcome


def check_variables():
    return {
        "CK_VERBOSITY": "verbose",
        **{key: os.environ[key] for key in os.environ.keys() & {"CK_RUN_CASE"}},
    }


@cache
def isolation():
    if prefix := namespaces():
        return prefix
    print("note: this host gives no namespaces, so the runs on Linux share its network")
    return []


def run_syscall_program(stage, name, way):
    if way == "linux":
        identity = {} if isolation() else ordinary_identity()
        return run_check([*isolation(), stage / "syscalls" / name], cwd=stage, **identity)
    options = ["--python", PYTHON, "--platform", way, "--timeout", str(PROGRAM_SECONDS)]
    options += ["--mount", f"{stage}/syscalls:/tests/syscalls"]
    options += [f"--env={key}={value}" for key, value in check_variables().items()]
    return run_check([stage / "glovebox", "exec", *options, "--", f"/tests/syscalls/{name}"], cwd=stage)


def judge(name, started, outcomes):
    """A case passes in one way of running it only if it is reported there. Gives the counts and the text."""
    counts, lines = Counter(), []
    cases = dict.fromkeys(case for outcome in outcomes.values() for case in outcome.cases)
    for way, outcome in outcomes.items():
        verdicts = {case: outcome.cases.get(case, "did not run") for case in cases}
        failures = {case: why for case, why in verdicts.items() if why}
        counts.update(passed=len(verdicts) - len(failures), failed=len(failures) or bool(outcome.trouble))
        if outcome.trouble:
            lines.append(f"    [{way}] {outcome.trouble}")
        else:
            lines += [f"    [{way}] {case}: {why}" for case, why in failures.items()]
        if failures or outcome.trouble:
            lines += [f"      | {line}" for line in outcome.output.splitlines()[-40:]]
    summary = f"{len(cases)} cases ({', '.join(outcomes)}) in {time.monotonic() - started:.1f} s"
    return counts, "\n".join([f"{'FAIL' if counts['failed'] else 'ok':4} {name}: {summary}", *lines])


def unit_job(name, program):
    started = time.monotonic()
    return judge(name, started, {"linux": run_check([program], cwd=ROOT)})


def syscall_job(name, stage, ways):
    started, program = time.monotonic(), Path(name).name
    shutil.copy(BUILD / "tests" / name, stage / name)
    (stage / name).chmod(0o755)
    return judge(name, started, {way: run_syscall_program(stage, program, way) for way in ways})


def fuzz_job(name):
    started = time.monotonic()
    trouble, output = fuzzing.fuzz_briefly(Path(name).name)
    outcome = Outcome({"no_finding": trouble}, output="\n".join(fuzzing.report(output)[:40]))
    return judge(name, started, {"linux": outcome})


def check_jobs(stage, ways):
    for target in fuzzing.TARGETS:
        yield f"fuzz/{target}", partial(fuzz_job, f"fuzz/{target}")
    for source in sorted(ROOT.glob("tests/syscalls/*.c")):
        name = f"syscalls/{source.stem}"
        yield name, partial(syscall_job, name, stage, ways)
    for kind, build in [("sanitized", ROOT / "build-sanitize"), ("unit", BUILD)]:
        for source in sorted(ROOT.glob("tests/unit/*.c")):
            name = f"{kind}/{source.stem}"
            yield name, partial(unit_job, name, build / "tests" / "unit" / source.stem)


def run_pytest(files, stage, heavy):
    results = stage / "results.xml"
    command = [PYTHON, "-m", "pytest", "-q", "-rfEs", "-n", str(CORES), f"--junitxml={results}", *files]
    status = subprocess.run(
        command + ([] if heavy else ["-m", "not heavy"]), cwd=ROOT, check=False
    ).returncode
    counts = Counter()
    for case in ElementTree.parse(results).iter("testcase") if results.exists() else ():
        tags = {child.tag for child in case}
        counts["failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"] += 1
    if status not in (0, 5) and not counts["failed"]:  # 5: every test was deselected
        counts["failed"] = 1
    return counts


def main():
    parser = argparse.ArgumentParser(prog="./dev test", description=__doc__)
    parser.add_argument(
        "words", nargs="*", metavar="WORD", help="run only tests whose names hold one of these"
    )
    parser.add_argument("--way", action="append", choices=WAYS, help="run syscall tests only this way")
    parser.add_argument("--heavy", action="store_true", help="add the end-to-end tests that are marked heavy")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)

    def chosen(name):
        return any(word in name for word in arguments.words or [""])

    totals = Counter()
    with tempfile.TemporaryDirectory(prefix="glovebox-tests-", dir="/tmp") as folder:
        stage = stage_programs(Path(folder)).parent
        (stage / "syscalls").mkdir()
        (stage / "syscalls").chmod(0o755)
        jobs = [job for name, job in check_jobs(stage, arguments.way or WAYS) if chosen(name)]
        files = [path for path in sorted(ROOT.glob("tests/e2e/test_*.py")) if chosen(f"e2e/{path.stem[5:]}")]
        if not jobs and not files:
            parser.error(f"no test's name holds any of: {' '.join(arguments.words)}")
        isolation()
        with ThreadPoolExecutor(CORES) as pool:
            for counts, text in pool.map(lambda job: job(), jobs):
                totals += counts
                print(text)
        if files:
            totals += run_pytest(files, stage, arguments.heavy)
    skipped = f", {totals['skipped']} skipped" if totals["skipped"] else ""
    print(f"{totals['passed']} passed, {totals['failed']} failed{skipped}")
    return 1 if totals["failed"] or not totals["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
