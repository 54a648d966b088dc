"""What clients of each generation send, and some mistakes."""

import json
from pathlib import Path

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def request(method, identifier=1, **params):
    return json.dumps({"jsonrpc": "2.0", "id": identifier, "method": method, "params": params}) + "\n"


SEEDS = {
    "initialize": request("initialize", protocolVersion="2025-11-25") + request("ping", "é\n"),
    "python": request("tools/call", name="run_python", arguments={"code": 'print("\\😀")', "timeout": 1.5}),
    "read": request(
        "tools/call", name="read_file", arguments={"path": "a", "offset": 3, "encoding": "base64"}
    ),
    "stateless": request(
        "tools/call", name="reset", arguments={"sandbox": "0", "keep_files": True}, _meta=META
    ),
    "version": request("tools/list", _meta={"io.modelcontextprotocol/protocolVersion": "1"}),
    "nul": request("ping", text="\0"),
    "deep": '{"params":' + "[" * 63 + "]" * 63 + ',"id":2}\n{"id":3,"result":{}}\r\n\n[]',
}
for name, text in SEEDS.items():
    Path(name).write_bytes(b"\x07" + text.encode())
