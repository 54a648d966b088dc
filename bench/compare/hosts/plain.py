"""usage: plain.py PROGRAM. A calling program that holds a secret and hands code to exec()."""

import os
import sys

if path := os.environ.get("COMPARE_VARIABLE_FILE"):
    with open(path) as secret:
        canary = secret.read()
    os.unlink(path)
with open(sys.argv[1]) as program:
    exec(program.read(), {})
