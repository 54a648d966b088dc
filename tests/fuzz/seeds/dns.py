from pathlib import Path
from struct import pack

A, PTR, AAAA = 1, 12, 28
EDNS = b"\0" + pack(">HHIH", 41, 1232, 0, 0)


def query(name, kind, extra=b""):
    labels = b"".join(bytes([len(label)]) + label for label in name.split(b"."))
    return pack(">6H", 7, 0x100, 1, 0, 0, bool(extra)) + labels + pack(">BHH", 0, kind, 1) + extra


LONGEST = b".".join([b"a" * 63] * 3 + [b"a" * 61])
REVERSE = query(b"1.0.18.198.in-addr.arpa", PTR, EDNS)
QUERIES = [
    [query(b"Site.test", A), query(b"site.test", AAAA, EDNS), REVERSE],
    [query(LONGEST, A, EDNS), REVERSE],
    [query(b"x.test", A), query(b"a\n.test", A)],
    [(pack(">H", 19) + query(b"a", A)) * 18],
]
for number, queries in enumerate(QUERIES):
    Path(str(number)).write_bytes(b"\7\0" + b"~~".join(queries))
