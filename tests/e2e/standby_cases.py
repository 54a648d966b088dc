"""Commands that must do the same from a template as from a cold start."""

import textwrap
from dataclasses import dataclass, field

# What the template of these cases has loaded.
IMPORTS = "json,csv,logging,random,multiprocessing,threading,typing"


@dataclass
class Case:
    script: str | bytes = ""  # written to main.py
    words: tuple = ("main.py",)
    files: dict = field(default_factory=dict)
    stdin: bytes = b""
    env: dict = field(default_factory=dict)
    warm: bool = True  # the standby runs it, and does not hand it to a cold interpreter

    def all_files(self):
        script = self.script if isinstance(self.script, bytes) else textwrap.dedent(self.script).lstrip("\n")
        return {"main.py": script, **self.files}


DESCRIBE = """
import os, sys
print(sys.argv, getattr(sys, "orig_argv", None), sys.path, sorted(os.environ.items()), sys.flags)
print([(name, type(value).__name__) for name, value in globals().items()], __name__, __package__)
print(globals().get("__file__"), sys.modules["__main__"].__dict__ is globals(), os.listdir())
for stream in sys.stdin, sys.stdout, sys.stderr:
    print(stream, stream.errors, stream.line_buffering, stream.write_through, stream.seekable())
print(sys.stdin.read(), sys.exc_info(), os.open(".", os.O_RDONLY))
"""

SPAWN = """
import multiprocessing, pickle
class Point: pass
def square(number): return number * number, Point()
if __name__ == "__main__":
    print(type(pickle.loads(pickle.dumps(Point()))))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print([(number, type(point)) for number, point in pool.map(square, [2, 3])])
"""

ENDING = """
import atexit, ctypes, threading, tempfile
class Noisy:
    def __init__(self, name): self.name = name
    def __del__(self): print("finalised", self.name, greeting)
def late():
    threading.main_thread().join()
    print("thread")
def suspended():
    try: yield
    finally: print("generator")
greeting = "with its globals"
first, second, generator = Noisy(1), Noisy(2), suspended()
second.cycle = second
next(generator)
threading.Thread(target=late).start()
threading.Thread(target=threading.Event().wait, daemon=True).start()
atexit.register(print, "atexit")
ctypes.CDLL(None).printf(b"from C\\n")
"""

UNCLOSED = """
import json, signal, helper
def function(): pass
text = open("text.txt", "w"); text.write("kept")
binary = open("binary.bin", "wb"); binary.write(b"kept")
json.held = open("held.txt", "w"); json.held.write("kept")
"""
HELPER = {"helper.py": "def function(): pass\nlog = open('helper.txt', 'w'); log.write('kept')"}
BUFFERED = {"PYTHONUNBUFFERED": ""}

CASES = {
    "script": Case(DESCRIBE, ("main.py", "a b", "", "-c", "é\udcff"), stdin=b"input", env={"EXTRA": "a=b"}),
    "script in a folder": Case(files={"app/x.py": DESCRIBE}, words=("./app/../app/x.py",)),
    "string": Case(words=("-c", DESCRIBE, "argument")),
    "joined string": Case(words=("-cimport sys; print(sys.argv)", "argument")),
    "module": Case(DESCRIBE, ("-m", "main", "argument")),
    "package": Case(files={"app/__main__.py": "print(__spec__.name); 1 / 0"}, words=("-m", "app")),
    "missing module": Case(words=("-m", "missing")),
    "standard input": Case(words=("-", "argument"), stdin=DESCRIBE.encode()),
    "no arguments": Case(words=(), stdin=DESCRIBE.encode()),
    "buffered": Case(DESCRIBE, env=BUFFERED),
    "spawn": Case(SPAWN),
    "fork": Case("import os\nif os.fork(): print(os.wait()[1])\nelse: raise SystemExit(2)"),
    "byte order mark": Case(b"\xef\xbb\xbfprint(ascii('''\xc3\xa9\r\n'''))\r\n1 / 0\r\n"),
    "coding line": Case(b"# coding: latin-1\nprint('\xe9'); 1 / 0"),
    "traceback": Case("def fail():\n    try: {}[0]\n    except KeyError: [][1]\nfail()"),
    "traceback of a string": Case(words=("-c", "def fail(): 1 / 0\nfail()")),
    "traceback of input": Case(words=("-",), stdin=b"def fail(): 1 / 0\nfail()"),
    "warnings": Case("import warnings\nwarnings.warn('here')\nprint(1 is 1)"),
    "no inherited future": Case("def function(a: int): pass\nprint(function.__annotations__)"),
    "hook": Case("import sys\nsys.excepthook = lambda *a: print(a[2].tb_lineno, sys.exc_info())\n1 / 0"),
    "broken hook": Case("import sys\nsys.excepthook = lambda *a: [][0]\n1 / 0"),
    "exiting hook": Case("import sys\nsys.excepthook = lambda *a: sys.exit(7)\n1 / 0"),
    **{
        f"exit({code})": Case(f"import sys; sys.exit({code})")
        for code in ["", "3", "-1", "256", "2**70", "True", "'text'", "(1, 2)", "0.0"]
    },
    "interrupt": Case("import atexit, signal\natexit.register(print, 1)\nsignal.raise_signal(2)"),
    "ending": Case(ENDING, env=BUFFERED),
    "unclosed files": Case(UNCLOSED, files=HELPER),
    "unclosed files after a failure": Case(UNCLOSED + "1 / 0", files=HELPER),
    "globals held by a handler": Case(UNCLOSED + "signal.signal(10, lambda *_: 0)", files=HELPER),
    "globals held by the template": Case(UNCLOSED + "json.function = function", files=HELPER),
    "redirected output": Case("import sys\nsys.stdout = open('out.txt', 'w')\nprint('kept')"),
    "closed output": Case("import sys\nsys.stdout.close()"),
    "output that fails": Case("import os\nprint(1)\nos.close(1)", env=BUFFERED),
    "logging": Case("import logging\nlogging.basicConfig(filename='log.txt')\nlogging.error('kept')"),
    "folder with a module's name": Case("import json; print(json.dumps(1))", files={"json/1.json": ""}),
    "shadowing module": Case("import csv", files={"csv.py": "print('mine')"}, warm=False),
    "shadowing package": Case("import json", files={"json/__init__.py": "print('mine')"}, warm=False),
    "syntax error": Case("print(1 is 1)\nprint(1 +)", warm=False),
    "syntax error in a string": Case(words=("-c", "if 1:"), warm=False),
    "syntax error in input": Case(words=("-",), stdin=b"print(1)\nif 1:", warm=False),
    "bad bytes": Case(b"print(1)\n\n# \xff\n", warm=False),
    "missing script": Case(words=("missing.py",), warm=False),
    "folder as script": Case(files={"app/__main__.py": DESCRIBE}, words=("app",), warm=False),
    "interpreter's option": Case(DESCRIBE, ("-O", "main.py"), warm=False),
}
