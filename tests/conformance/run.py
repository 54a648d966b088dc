"""Runs modules of CPython's own test suite natively and inside, and gives the share of natively passing cases
that pass inside. `./dev conformance` builds and calls it; docs/compatibility.md has the method."""

import argparse
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[1:1] = [str(TESTS), str(TESTS / "e2e")]

from harness import BUILD, PLATFORMS, stage_programs  # noqa: E402
from sides import inside_side, native_side  # noqa: E402

SUITE = Path("/usr/lib/python3.11/test")
RESULTS = BUILD / "conformance"
REQUIRED_SHARE = 0.995
MOST_RETRIES = 50  # for each module: more misses than this are not the machine's load
MODULES = """
    test_concurrent_futures test_multiprocessing_fork test_signal test_subprocess test_io test_socket
    test_asyncio test_threading test_ssl test_os test_posix test_fileio test_shutil test_tempfile test_pathlib
    test_mmap test_fcntl test_time test_resource test_select test_selectors test_poll test_epoll test_pty
""".split()  # noqa: SIM905
# These mostly sleep, so each is dealt into parts that run side by side.
PARTS = {"test_concurrent_futures": 4, "test_asyncio": 4, "test_signal": 2, "test_socket": 2}
PARTS |= {f"test_multiprocessing_{method}": 3 for method in ("fork", "forkserver", "spawn")}


def run_modules(side, modules, jobs):
    """Gives {module: {case: [verdict, why]}}."""
    parts = [(module, i, PARTS.get(module, 1)) for module in modules for i in range(PARTS.get(module, 1))]
    results = {module: {} for module in modules}
    with ThreadPoolExecutor(jobs) as pool:
        for part, verdicts in zip(parts, pool.map(lambda part: side.run_part(*part), parts), strict=True):
            results[part[0]] |= verdicts
    return results


def save(name, results):
    (RESULTS / name).mkdir(parents=True, exist_ok=True)
    for module, verdicts in results.items():
        (RESULTS / name / f"{module}.json").write_text(json.dumps(verdicts, indent=1, sort_keys=True))


def passing(verdicts):
    return {case for case, (verdict, _) in verdicts.items() if verdict == "passed"}


def native_passes(modules, arguments):
    paths = {module: RESULTS / "native" / f"{module}.json" for module in modules}
    if wanted := [module for module in modules if not (arguments.reuse_native and paths[module].exists())]:
        side = native_side() or sys.exit(
            "conformance: the native side needs namespaces, which this host refuses; run it as root"
        )
        print(f"running {len(wanted)} modules natively")
        save("native", run_modules(side, wanted, arguments.jobs))
    return {module: passing(json.loads(path.read_text())) for module, path in paths.items()}


def retry_misses(side, expected, results):
    for module, verdicts in results.items():
        misses = expected[module] - passing(verdicts)
        for case in sorted(misses)[:MOST_RETRIES]:
            verdicts.update(side.run_case(module, case))
            if case in passing(verdicts):
                print(f"passed only when run alone: {case}")


def report(expected, results):
    """Prints each miss and the table, and gives the share."""
    rows = []
    for module, verdicts in sorted(results.items()):
        for case in sorted(expected[module] - passing(verdicts)):
            verdict, why = verdicts.get(case, ["absent", "it did not run"])
            print(f"miss: {case}: {verdict}: {why.strip().rpartition(chr(10))[2][:200]}")
        rows.append((module, len(expected[module]), len(expected[module] & passing(verdicts))))
    native, inside = sum(row[1] for row in rows), sum(row[2] for row in rows)
    print("\n| Module | Pass natively | Of those, pass inside |\n|---|---|---|")
    for row in rows:
        print("| {} | {} | {} |".format(*row))
    share = inside / native if native else 0
    print(f"\n{inside} of {native} cases ({share:.2%}); {REQUIRED_SHARE:.1%} is required. Details: {RESULTS}")
    return share


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev conformance", description=__doc__)
    parser.add_argument("modules", nargs="*", metavar="MODULE", help="such as test_os; the default is 24")
    parser.add_argument("--platform", choices=PLATFORMS, default="trap")
    parser.add_argument("--reuse-native", action="store_true", help="keep an earlier run's native results")
    parser.add_argument("--jobs", type=int, default=4 * len(os.sched_getaffinity(0)), help="runs at a time")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    for module in arguments.modules:
        path = SUITE / module.replace(".", "/")
        if not (path.with_suffix(".py").is_file() or (path / "__init__.py").is_file()):
            parser.error(f"{SUITE} has no module {module}")
    return arguments


def main():
    arguments = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    modules = list(dict.fromkeys(arguments.modules or MODULES))
    expected = native_passes(modules, arguments)
    print(f"running {len(modules)} modules inside, on {arguments.platform}")
    with tempfile.TemporaryDirectory(prefix="glovebox-conformance-") as folder:
        side = inside_side(stage_programs(Path(folder)), arguments.platform)
        results = run_modules(side, modules, arguments.jobs)
        save(arguments.platform, results)
        retry_misses(side, expected, results)
    save(arguments.platform, results)
    return 0 if report(expected, results) >= REQUIRED_SHARE else 1


if __name__ == "__main__":
    sys.exit(main())
