from pathlib import Path


def sized(width, data):
    return len(data).to_bytes(width, "big") + data


def hello(name, more=b""):
    names = b"\0\0" + sized(2, sized(2, b"\0" + sized(2, name)))
    body = b"\3\3" + bytes(32) + sized(1, b"") + sized(2, b"\x13\1") + sized(1, b"\0")
    return b"\1" + sized(3, body + sized(2, names + more))


def record(data, kind=b"\x16"):
    return kind + b"\3\1" + sized(2, data)


GET = b"GET / HTTP/1.1\r\nHost: site.test\r\n"
POST = b"POST http://site.test:80/a HTTP/1.1\r\nHost: site.test:80\r\n"
HELLO = hello(b"site.test")
STREAMS = [
    record(HELLO) + record(b"\1", b"\x14") + record(HELLO) + record(b"data", b"\x17"),
    record(HELLO[:9]) + record(HELLO[9:]),
    record(hello(b"x.test", b"\xfe\x0d" + sized(2, b"hidden"))),
    GET + b"\r\nGET / HTTP/1.0\r\nHost: x.test\r\n\r\n",
    POST + b"Content-Length: 3\r\n\r\nabc" + GET + b"\r\n",
    POST + b"Transfer-Encoding: chunked\r\n\r\n3;e\r\nabc\r\n0\r\nT: v\r\n\r\n" + GET + b"\r\n",
    GET + b"Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n\x81\0",
    b"CONNECT site.test:443 HTTP/1.1\r\n\r\n" + record(HELLO),
    b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    b"SSH-2.0-client\r\n",
]
for number, stream in enumerate(STREAMS):
    Path(str(number)).write_bytes(b"\0\0\n" + stream)
Path("long").write_bytes(b"\0\0\4\x20+\n" + b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n")
