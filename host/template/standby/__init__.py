"""Runs in the guest, on Python 3.9 and later, with the standard library alone.

Work belongs before the snapshot wherever it can be done there: after it, each page touched is a fault."""
