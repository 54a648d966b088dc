"""Grades programs against test cases, each run in a sandbox of its own."""

import glovebox

PROGRAMS = {
    "right": "print(sum(map(int, input().split())))",
    "wrong": "print(max(map(int, input().split())))",
    "greedy": "print(len(b'x' * 2**30))",
}
CASES = {"1 2": "3", "0 5": "5", "-4 4": "0"}

jobs = [
    glovebox.Job(code, stdin=case, cpu_time=2, memory="128M") for code in PROGRAMS.values() for case in CASES
]
results = iter(glovebox.map(jobs))
for name in PROGRAMS:
    passed = sum(next(results).stdout.strip() == answer for answer in CASES.values())
    print(f"{name}: {passed} of {len(CASES)}")
