"""A sandbox's routes in plain HTTP: malformed requests, and the calls that the npm clients do not make."""

import base64
import gzip
import struct

import pytest
from e2b_wire import BYTES, FILES, FIND_WIRE, PLAIN, PROCESS, STREAM, Box, envelope, until

FORM = {"Content-Type": "multipart/form-data; boundary=edge"}
START = {"process": {"cmd": "touch", "args": ["started"]}}


def part(name, data=b"new", field="file"):
    return (
        f'--edge\r\nContent-Disposition: form-data; name="{field}"; filename="{name}"\r\n\r\n'.encode() + data
    )


@pytest.fixture
def box(shared_server):
    return Box(shared_server)


def test_a_malformed_envelope_is_refused_and_starts_nothing(box):
    whole = envelope(START)
    for body, cause in [
        (b"\0\0", "five bytes"),
        (whole[:-1], "shorter than its envelope"),
        (struct.pack(">BI", 0, 2**32 - 1) + whole[5:], "shorter than its envelope"),
        (whole * 2, "more follows"),
        (envelope(START, flags=1), "compressed"),
        (envelope(START, flags=2), "flags"),
        (envelope(b"{"), "not valid JSON"),
        (envelope(b"[" * 100_000), "nested"),
        (envelope(b'{"process": {"cmd": "\xff"}}'), "UTF-8"),
        (envelope({"process": {"cmd": "touch", "args": ["started\0more"]}}), "NUL"),
    ]:
        assert (
            box.request("POST", PROCESS + "Start", body, STREAM).expect(400, cause)["code"]
            == "invalid_argument"
        )
    box.request("POST", PROCESS + "Start", whole, {"Content-Type": "application/connect+proto"}).expect(415)
    box.request("POST", PROCESS + "Start", whole, {**STREAM, "Connect-Timeout-Ms": "-1"}).expect(
        400, "Timeout-Ms"
    )
    box.request("POST", PROCESS + "Start", None, {**STREAM, "Content-Length": str(2 << 20)}).expect(413)
    assert "started" not in box.names()
    box.stream(PROCESS + "Start", START).outcome()
    assert "started" in box.names()


def test_a_bad_member_is_named(box):
    for message, cause in [
        ({}, "process.cmd"),
        ({"process": {"cmd": "true", "args": [1]}}, "args"),
        ({"process": {"cmd": "true", "envs": {"A=B": "c"}}}, "A=B"),
        ({"process": {"cmd": "true", "envs": ["A"]}}, "envs"),
        ({"process": {"cmd": "true", "cwd": "x" * 5000}}, "cwd is too long"),
        ({**START, "pty": {"size": {"rows": 65536, "cols": 1}}}, "rows"),
        ({**START, "stdin": "yes"}, "stdin"),
        ({**START, "tag": "t" * 60}, "tag"),
    ]:
        error = box.stream(PROCESS + "Start", message).error()
        assert (error["code"], cause in error["message"]) == ("invalid_argument", True), error
    one = {"pid": 1}
    box.call(PROCESS + "SendInput", process=one, input={"stdin": "%%%%"}).expect(400, "base64")
    box.call(PROCESS + "SendInput", process=one).expect(400, "stdin or pty")
    box.call(PROCESS + "SendSignal", process=one, signal=2).expect(400, "SIGNAL_SIGTERM")
    box.call(PROCESS + "CloseStdin", process={"pid": 1.5}).expect(400, "pid")
    box.call(PROCESS + "CloseStdin").expect(400, "a pid or a tag")
    box.call(FILES + "ListDir", depth=-1).expect(400, "depth")
    box.call(FILES + "Stat", path=3).expect(400, "path must be a string")
    box.call(FILES + "CreateWatcher", path=".", includeEntry=True).expect(501)
    box.request("POST", FILES + "Stat", b"{", PLAIN).expect(400, "not valid JSON")
    box.request("POST", FILES + "Stat", {}, {**PLAIN, "Authorization": "Basic !"}).expect(400, "base64")
    box.interpreter("POST", "/execute", {}).expect(400, "code")
    box.interpreter("POST", "/execute", {"code": "1", "env_vars": {"A": 1}}).expect(400, "env_vars")
    box.interpreter("POST", "/execute", {"code": "1", "context_id": "../x"}).expect(404)


def test_a_malformed_stream_of_input_is_refused(box):
    command = box.start("cat")
    start = envelope({"start": {"process": next(command)["start"]}})
    for body, status, cause in [
        (start + b"\0\0", 400, "ends inside a message"),
        (start + struct.pack(">BI", 0, 2 << 20), 400, "too large"),
        (start + envelope(b"{"), 400, "not valid JSON"),
        (start + envelope({}, flags=1), 400, "compressed"),
        (start * 2, 200, "one start"),
        (envelope({"data": {"input": {"stdin": "eA=="}}}), 200, "one start"),
    ]:
        reply = box.request("POST", PROCESS + "StreamInput", body, STREAM)
        assert (reply.status, cause.encode() in reply.body) == (status, True), reply.body
    command.close()


def test_a_malformed_upload_leaves_the_old_file(box):
    box.request("POST", "/files?path=file", b"old", BYTES).expect(200)
    before, zipped, packed = box.names(), {**BYTES, "Content-Encoding": "gzip"}, gzip.compress(b"new")
    for query, body, headers, status, cause in [
        ("", part("file"), FORM, 400, "before its last boundary"),
        ("", part("file") + b"\r\n--edge--", {"Content-Type": "multipart/form-data"}, 400, "boundary"),
        ("", b"--edge\r\nX: " + b"x" * 20_000, FORM, 400, "over 16K"),
        ("", b"--edge--", FORM, 400, "no file"),
        ("", part("") + b"\r\n--edge--", FORM, 400, "file name is needed"),
        ("", part("file", field="other") + b"\r\n--edge--", FORM, 400, "named 'file'"),
        ("", gzip.compress(b"x" * (2 << 20)), {**FORM, "Content-Encoding": "gzip"}, 413, "in no file"),
        ("", b"new", BYTES, 400, "path"),
        ("?path=file", b"new", {"Content-Type": "text/plain"}, 415, "Content-Type"),
        ("?path=file", b"new", {**BYTES, "Content-Encoding": "br"}, 415, "gzip"),
        ("?path=file", b"new", zipped, 400, "not valid gzip"),
        ("?path=file", packed[:-1], zipped, 400, "cut short"),
        ("?path=file", packed + b"x", zipped, 400, "more follows"),
        ("?path=file%00x", b"new", BYTES, 400, "NUL"),
    ]:
        box.request("POST", "/files" + query, body, headers).expect(status, cause)
    box.open("POST", "/files?path=file", b"new", {**BYTES, "Content-Length": "4"}).close()
    assert (box.request("GET", "/files?path=file").body, box.names()) == (b"old", before)


def test_a_path_names_nothing_on_the_host(box, tmp_path):
    canary = tmp_path / "canary"
    canary.write_text("host")
    box.request("GET", f"/files?path=../../../..{canary}").expect(404)
    assert box.stream(PROCESS + "Start", {"process": {"cmd": str(canary)}}).outcome()[1]["exitCode"] == 127
    box.request("POST", "/files?path=/tmp/../../../" + str(canary), b"guest", BYTES)
    assert canary.read_text() == "host"


def test_a_process_is_found_by_its_tag_and_a_context_is_not(box):
    box.execute("1")
    stream = box.start("trap 'echo bye; exit 4' TERM; echo; while :; do read a; done", tag="default")
    pid = next(stream)["start"]["pid"]
    next(stream)
    listed = box.call(PROCESS + "List").expect(200)["processes"]
    assert [(each["pid"], each["tag"]) for each in listed] == [(pid, "default")]
    assert box.start("true", tag="default").error()["code"] == "already_exists"
    for process in [{"tag": "context:default"}, *({"pid": other} for other in range(1, pid))]:
        box.call(PROCESS + "SendSignal", process=process, signal=9).expect(404)
    box.call(PROCESS + "SendSignal", process={"tag": "default"}, signal="SIGNAL_SIGTERM").expect(200)
    output, end = stream.outcome()
    assert (output, end["exitCode"]) == (b"bye\n", 4)


def test_output_and_the_outcome_wait_for_the_next_stream(box):
    stream = box.start("until [ -e go ]; do sleep .02; done; echo unheard; exit 3")
    process = next(stream)["start"]
    box.server.control(box.box, "POST", "/pause").expect(204)
    assert stream.error()["code"] == "unavailable"
    box.server.control(box.box, "POST", "/connect", {"timeout": 300})
    box.run("touch go")
    until(lambda: not box.call(PROCESS + "List").expect(200)["processes"])
    box.call(PROCESS + "SendInput", process=process, input={"stdin": base64.b64encode(b"x").decode()}).expect(
        404
    )
    output, end = box.stream(PROCESS + "Connect", {"process": process}).outcome()
    assert (output, end["exitCode"]) == (b"unheard\n", 3)
    assert box.stream(PROCESS + "Connect", {"process": process}).error()["code"] == "not_found"


def test_a_quiet_stream_is_kept_alive_and_ends_at_its_deadline(box):
    kept = box.stream(FILES + "WatchDir", {"path": "."}, {"Keepalive-Ping-Interval": "1"})
    timed = box.stream(FILES + "WatchDir", {"path": "."}, {"Connect-Timeout-Ms": "100"})
    assert timed.error()["code"] == "deadline_exceeded"
    assert [next(kept), next(kept)] == [{"start": {}}, {"keepalive": {}}]
    kept.close()


def test_a_watcher_is_polled(box):
    watcher = box.call(FILES + "CreateWatcher", path=".", recursive=True).expect(200)
    box.run("mkdir a; mkdir a/b; rmdir a/b")
    events = []
    until(
        lambda: (
            events.extend(box.call(FILES + "GetWatcherEvents", **watcher).json["events"]) or len(events) > 2
        )
    )
    assert [(event["type"], event["name"]) for event in events] == [
        ("EVENT_TYPE_CREATE", "a"),
        ("EVENT_TYPE_CREATE", "a/b"),
        ("EVENT_TYPE_REMOVE", "a/b"),
    ]
    assert box.call(FILES + "GetWatcherEvents", **watcher).expect(200) == {"events": []}
    Box(box.server).call(FILES + "GetWatcherEvents", **watcher).expect(404)
    box.call(FILES + "RemoveWatcher", **watcher).expect(200)
    box.call(FILES + "GetWatcherEvents", **watcher).expect(404)


def test_a_forged_result_cannot_make_a_reply_malformed(box):
    for kind, message in [
        (b"R", b'{"is_main_result": true, "json": 01}'),
        (b"X", b'{"name": "\\uZZZZ", "value": "", "traceback": ""}'),
        (b"C", b'{"call": 1, "name": "f", "args": [], "kwargs": {}}'),
    ]:
        lines = box.execute(f"{FIND_WIRE}; wire.write({kind!r}, {message!r}); time.sleep(60)")
        errors = [line["name"] for line in lines if line["type"] in ("error", "result")]
        assert errors == ["MalformedMessage" if kind == b"C" else "ContextLost"]
