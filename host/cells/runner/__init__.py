"""Runs cells inside a sandbox, as a notebook's kernel does. It needs only the standard library of Python 3.9.

wire.py has the protocol. A paused sandbox keeps its runner, so the host must go on understanding every
version of it that has been released."""
