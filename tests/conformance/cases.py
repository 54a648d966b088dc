"""Runs some cases of one module of CPython's suite, and prints each verdict as soon as it is known.

Both sides run this text with `python3 -c`. Its arguments are the module, then PART PARTS SKIP to take every
PARTSth case and leave out the first SKIP of those, or else the name of one case."""

import importlib
import json
import os
import sys
import tempfile
import unittest

from test import support

PID = os.getpid()


def announce(name, verdict, why=""):
    if os.getpid() == PID:  # a test's child can fall back into the runner
        os.write(1, f"\n@case {json.dumps([name, verdict, why[-3000:]])}\n".encode())


class Announcer(unittest.TestResult):
    def startTest(self, test):
        super().startTest(test)
        announce(test.id(), "started")

    def addSuccess(self, test):
        announce(test.id(), "passed")

    def addExpectedFailure(self, test, error):
        announce(test.id(), "passed")

    def addUnexpectedSuccess(self, test):
        announce(test.id(), "failed", "an unexpected success")

    def addSkip(self, test, reason):
        announce(getattr(test, "test_case", test).id(), "skipped", str(reason))

    def addError(self, test, error):
        announce(test.id(), "failed", self._exc_info_to_string(error, test))

    addFailure = addError

    def addSubTest(self, test, subtest, error):
        if error:
            self.addError(test, error)


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def main(module, *choice):
    support.use_resources, support.verbose = [], 0
    os.chdir(tempfile.mkdtemp())
    try:
        suite = unittest.TestLoader().loadTestsFromModule(importlib.import_module(f"test.{module}"))
    except unittest.SkipTest:
        return
    # A network namespace does not confine VSOCK, which reaches the hypervisor.
    cases = [case for case in flatten(suite) if "VSOCK" not in case.id()]
    if len(choice) == 1:
        cases = [case for case in cases if case.id() == choice[0]]
    else:
        part, parts, skip = map(int, choice)
        cases = cases[part::parts][skip:]
    unittest.TestSuite(cases).run(Announcer())


if __name__ == "__main__":
    main(*sys.argv[1:])
