"""The numbers are those of the enums in base/."""

from pathlib import Path
from struct import pack

DATA, FOLDER, FILE, LEFT, TRACE, NOTE, OUTCOME, DONE = 3, 4, 5, 7, 8, 9, 10, 11
STDOUT, STDERR, TERMINAL, CHANGE, REQUEST = 1, 2, 3, 4, 7
LOOKUP, OPEN, LIST, OPEN_MANY, OPEN_FOLDER = range(5)
CONNECT, POLICY = 1, 2


def control(kind, body=b"", detail=0, size=0, step=b"cw"):
    return step + pack("<IIQ", kind, detail, size) + body


def long(size):
    return b"W" + pack("<H", size // 2)


def file(path):
    return [control(FILE, path, 0o755, 2), control(DATA, b"hi")]


def stream(kind, body=b""):
    return b"sw" + pack("<II", kind, len(body)) + body


def view(operation, path):
    return b"v" + pack("<QQq", operation, 0, 0) + path + b"\0"


def network(operation, name=b"", port=0):
    return b"e" + pack("<IIQ", operation, port, 0) + name


ENDED = control(OUTCOME, step=b"o")
FLOOD = b"s" + long(60008) + pack("<II", STDOUT, 60000)
DATABASE = network(CONNECT, b"db.test", 5432)
PATHS = b"/v/file /v/a/made /w/file /v/link /v/up/canary /v/hidden/file /v/closed/file /v/private /v/fifo"
RUNS = [
    [control(TRACE, b"{}\n"), control(NOTE, pack("<Q", 1) + b"k\xff\n", step=b"n"), ENDED, control(DONE)],
    [control(OUTCOME, pack("<Ii", 6, 125) + bytes(48) + b"\x1b[0m", step=b"o")],
    [ENDED, control(FOLDER, b"a"), *file(b"a/b"), *file(b"old"), control(LEFT, b"c", 1), control(DONE)],
    [ENDED, *file(b"up/canary"), *file(b"link"), *file(b"a/../../outside/new")],
    [ENDED, control(FILE, b"big", size=65537), control(DATA, step=b"c" + long(65552)), control(DATA, b"!")],
    [stream(STDOUT, b"a"), stream(STDERR, b"b"), stream(REQUEST), b"rtyped", stream(TERMINAL, b"c")],
    [stream(CHANGE, bytes(48)), b"sr"],
    [*[FLOOD] * 5, b"r", *[FLOOD] * 4],
    [view(OPEN, path) for path in PATHS.split()],
    [view(OPEN_MANY, b"/v/file\0/w/file\0" + path) for path in PATHS.split()],
    [view(OPEN_MANY, b"\0".join([b"/v/a/file"] * 40))],
    [view(OPEN_FOLDER, path) for path in (b"/", b"/v", b"/v/a", b"/v/up", b"/v/hidden", b"/w")],
    [view(LIST, b"/"), view(LIST, b"/v"), view(LIST, b"/w"), view(LOOKUP, b"/v/../outside")],
    [b"i" + bytes(16)],
    [network(LOOKUP, b"a.site.test"), network(LOOKUP, b"x.test"), network(POLICY)],
    [network(CONNECT, b"a.site.test", 80), network(CONNECT, b"x.test", 443)],
    [network(CONNECT, b"a.site.test", 443), b"l0w\0GET / HTTP/1.1\r\nHost: b.site.test\r\n\r\n", b"u0r"],
    [DATABASE, b"l0w\0\0hello", b"u0wback", b"l0r", b"l0w\1", b"u0s", b"l0c"],
    [DATABASE, *[b"u0" + long(131070), b"l0r"] * 12, b"u0c"],
    [DATABASE, *[b"l0" + long(65536)] * 6, b"u0r", b"l0c"],
]
for number, steps in enumerate(RUNS):
    Path(str(number)).write_bytes(b"\7" + b"~~".join(steps))


def frame(kind, text):
    return b"\0\xffglove\xfe0123456789abcdef%s%04x%s" % (kind, len(text), text)


CELLS = [
    b"a\0" + frame(b"B", b'{"execution_count":1}') + b"b" + frame(b"E", b'{"interrupts":0}'),
    frame(b"+", b'{"is_main_result":true,') + frame(b"R", b'"text":"\\u00e9","json":[{}],"extra":{}}'),
    frame(b"+", b"{") + frame(b"+", b"") + frame(b"C", b'{"call":1,"name":"f","args":[1],"kwargs":{}}'),
    frame(b"X", b'{"name":"E","value":"\\"","traceback":""}'),
]
for number, frames in enumerate(CELLS):
    Path(f"cell{number}").write_bytes(b"\x20\2\4" + frames)
