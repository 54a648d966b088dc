import json
from pathlib import Path

FIRST = {"name": "api", "origin": "https://site.test:8443/", "header": "Authorization", "prefix": "Bearer "}
FIRST |= {"secret_env": "KEY", "methods": ["get", "POST"], "paths": ["/v1/*", "/a"]}
SECOND = {"name": "b", "origin": "https://b.test", "header": "K", "secret_file": "secret"}
SECOND |= {"ca_file": "authority"}
REQUESTS = [
    "GET /v1/a%20b?c HTTP/1.1\r\nHost: a\r\nX-Key: sesame-sesame\r\nConnection: close, B\r\nB: c\r\n\r\n",
    "POST /status HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 3\r\n\r\nabcHEAD / HTTP/1.0\r\n\r\n",
    "POST /v1/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3;e\r\nabc\r\n0\r\nT: v\r\n\r\n",
]
for number, request in enumerate(REQUESTS):
    Path(f"request-{number}").write_bytes(f"--\n0{request}".encode())
for number, entries in enumerate([[FIRST], [SECOND, FIRST]]):
    Path(f"file-{number}").write_bytes(f"{json.dumps({'connectors': entries})}--\n0{REQUESTS[0]}".encode())
