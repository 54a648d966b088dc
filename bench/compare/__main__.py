"""Runs one set of harmless probes under several isolation layers, and prints what each let through, which
host syscalls it reached and what it cost. The status is 1 if any cell says "error"."""

import argparse
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

import measure
import tables
from run import subset_of

from compare import lab, probes, report
from compare.layers import LAYERS, PYTHON


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev compare", description=__doc__)
    names = list(LAYERS)
    parser.add_argument(
        "--layers",
        type=subset_of(names),
        default=names,
        metavar="A,B",
        help=f"{', '.join(names)}; {lab.CONTROL} always runs, as the control",
    )
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="timed rounds; default: 3")
    parser.add_argument("--syscalls", action="store_true", help="also list the host syscalls by name")
    parser.add_argument("--json", action="store_true", help="print every measurement as JSON")
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    measure.adopt_orphans()
    machine = tables.machine(PYTHON, arguments.rounds, os.getloadavg()[0])
    results = lab.compare(arguments.layers, arguments.rounds, arguments.cache.absolute())
    if arguments.json:
        layers = {name: asdict(result) for name, result in results.items()}
        print(json.dumps({"machine": machine, "layers": layers}, indent=2))
    else:
        print(machine, report.overview(results), sep="\n\n")
        if arguments.syscalls:
            print("", report.syscall_names(results), sep="\n")
    sys.exit(any(result.errors or probes.ERROR in result.verdicts.values() for result in results.values()))


if __name__ == "__main__":
    main()
