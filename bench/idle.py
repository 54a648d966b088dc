"""A guest that is up and has nothing to do."""

import sys

print("ready", flush=True)
sys.stdin.read()
