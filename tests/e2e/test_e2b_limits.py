"""No request to a sandbox gets past the operator's limits, or makes the server grow."""

import contextlib
import gzip
import json
import re
from pathlib import Path

import psutil
import pytest
from e2b_wire import BYTES, FILES, FIND_WIRE, PROCESS, STREAM, Box, Stream, envelope, until
from lasting import listing


def peak_bytes(server):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1])


def test_a_client_cannot_lengthen_the_operators_timeout(serve):
    box = Box(serve("--timeout", "1s", "--cpu-time", "60"))
    streams = [box.start("sleep 60", {"Connect-Timeout-Ms": asked}) for asked in ("0", "600000")]
    errors = [
        line for line in box.execute("kept = 1; import time; time.sleep(60)") if line["type"] == "error"
    ]
    assert (errors[-1]["name"], "1s time limit" in errors[-1]["value"]) == ("TimeoutError", True)
    for stream in streams:
        error = stream.error()
        assert (error["code"], "--timeout" in error["message"]) == ("deadline_exceeded", True)


def test_a_restart_with_lower_limits_binds_the_old_sandboxes(serve):
    server = serve()
    box = Box(server)
    server.stop()
    server.start("--timeout=1s", "--cpu-time=60", "--max-output=1K", "--max-files=1K")
    sleeper = box.start("sleep 60", {"Connect-Timeout-Ms": "600000"})
    assert len(box.start("head -c 9999 /dev/zero").outcome()[0]) == 1024
    assert "TimeoutError" in [line.get("name") for line in box.execute("import time; time.sleep(60)")]
    assert sleeper.error()["code"] == "deadline_exceeded"
    box.call(FILES + "ListDir", path="/usr/bin").expect(413, "--max-files")


def test_a_call_that_races_with_a_pause_does_not_keep_the_sandbox_awake(serve, glovebox):
    server = serve()
    box = Box(server)
    command = envelope({"process": {"cmd": "sleep", "args": ["600"]}})
    for _ in range(10):
        calls = [box.open("POST", PROCESS + "Start", command, STREAM) for _ in range(4)]
        calls += [box.open("POST", FILES + "WatchDir", envelope({"path": "."}), STREAM) for _ in range(4)]
        server.control(box.box, "POST", "/pause").expect(204)
        for call in calls:
            with contextlib.closing(call):
                assert b"not found" in call.getresponse().read()
        until(lambda: listing(glovebox)[box.box["sandboxID"]]["state"] == "asleep")
        server.control(box.box, "POST", "/connect").expect(201)


def test_a_form_has_a_bounded_number_of_files_and_of_bytes_in_paths(serve):
    box = Box(serve())
    part = '--b\r\nContent-Disposition: form-data; name="file"; filename="{}"\r\n\r\nx\r\n'
    for folder, kept in ("short", 4096), ("/".join(["long" * 50] * 10), (512 << 10) // 2025):
        form = "".join(part.format(f"{folder}/{number:04}") for number in range(kept + 1)) + "--b--"
        reply = box.request("POST", "/files", form, {"Content-Type": "multipart/form-data; boundary=b"})
        reply.expect(413, "at most 4096 files and 512K")
        assert int(box.run(f"ls {folder} | wc -l")) == kept


@pytest.mark.heavy
def test_contexts_have_a_cap_that_a_restart_does_not_renew(serve):
    box = Box(serve("--memory=2G", "--pids=1024"))
    made = [box.interpreter("POST", "/contexts", {}).expect(200)["id"] for _ in range(64)]
    box.interpreter("POST", "/contexts", {}).expect(429, "64 contexts")
    box.server.stop()
    box.server.start()
    box.interpreter("POST", "/contexts", {}).expect(429, "64 contexts")
    box.interpreter("DELETE", f"/contexts/{made[0]}").expect(204)
    box.interpreter("POST", "/contexts", {}).expect(200)


def test_output_and_files_stop_at_the_operators_limits(serve):
    box = Box(serve("--max-output", "100K", "--max-files", "10K"))
    output, end = box.start("head -c 1000000 /dev/zero").outcome()
    assert (len(output), end["exitCode"], "--max-output" in end["error"]) == (100 << 10, 124, True)
    lines = box.execute("print('x' * 1000000)")
    assert sum(len(line["text"]) for line in lines if line["type"] == "stdout") == 100 << 10
    assert [line["name"] for line in lines if line["type"] == "error"] == ["OutputLimit"]

    most = bytes(10 << 10)
    box.request("POST", "/files?path=most", most, BYTES).expect(200)
    for body, headers in [
        (most + b"x", {}),
        (iter([most, b"x"]), {}),
        (gzip.compress(most * 999), {"Content-Encoding": "gzip"}),
    ]:
        box.request("POST", "/files?path=most", body, {**BYTES, **headers}).expect(413, "--max-files")
    assert box.request("GET", "/files?path=most").body == most
    box.run("echo >> most")
    box.request("GET", "/files?path=most").expect(413, "--max-files")


def test_large_files_and_unread_output_do_not_pile_up_in_the_server(serve):
    server = serve("--max-output", "1G")
    box, size = Box(server), 96 << 20
    box.run("true")
    before, descriptors = peak_bytes(server), psutil.Process(server.process.pid).num_fds()
    stalled = box.start(f"head -c {size} /dev/zero; touch done")
    box.request("POST", "/files?path=large", (bytes(1 << 20) for _ in range(size >> 20)), BYTES).expect(200)
    assert len(box.request("GET", "/files?path=large").body) == size
    assert "done" not in box.names()
    stalled.close()
    until(lambda: "done" in box.names())
    assert peak_bytes(server) - before < 16 << 20
    until(lambda: psutil.Process(server.process.pid).num_fds() <= descriptors)


def test_streams_and_watchers_have_caps_that_leave_room_to_kill(serve):
    box = Box(serve())
    first = box.start("sleep 60")
    process = next(first)["start"]
    streams = [first] + [box.stream(PROCESS + "Connect", {"process": process}) for _ in range(15)]
    assert "16 streams" in box.stream(PROCESS + "Connect", {"process": process}).error()["message"]
    watches = [box.stream(FILES + "WatchDir", {"path": "."}) for _ in range(80)]
    assert all(next(watch) == {"start": {}} for watch in watches)
    assert box.start("true").error()["code"] == "resource_exhausted"
    box.interpreter("POST", "/execute", {"code": "1"}).expect(429, "96 streams")
    watchers = [box.call(FILES + "CreateWatcher", path=".") for _ in range(9)]
    assert [reply.status for reply in watchers] == [200] * 8 + [429]
    assert Box(box.server).run("echo other") == b"other\n"

    box.call(PROCESS + "SendSignal", process=process, signal=9).expect(200)
    assert [stream.outcome()[1]["exitCode"] for stream in streams] == [137] * 16
    assert box.run("echo room") == b"room\n"
    assert box.server.stop() == 0
    assert {watch.error()["code"] for watch in watches} == {"unavailable"}


def test_a_watcher_that_falls_behind_says_so(serve):
    box = Box(serve())
    watcher = box.call(FILES + "CreateWatcher", path=".").expect(200)
    box.run("seq -f %0240.0f 5000 | xargs touch")
    until(lambda: box.call(FILES + "GetWatcherEvents", **watcher).status != 200)
    box.call(FILES + "GetWatcherEvents", **watcher).expect(429, "some were lost")


def test_a_stream_of_input_may_rest_between_messages_but_not_inside_one(serve):
    box = Box(serve("--request-timeout", "500ms"))
    command = box.start("head -c 1")
    start = envelope({"start": {"process": next(command)["start"]}})
    rest = envelope({"keepalive": {}}) + envelope({"data": {"input": {"stdin": "eA=="}}})
    headers = {**STREAM, "Content-Length": str(len(start + rest))}
    resting = box.open("POST", PROCESS + "StreamInput", start, headers)
    for _ in range(2):
        with pytest.raises(ConnectionError):
            box.request("POST", PROCESS + "StreamInput", start + rest[:7], headers)
    resting.send(rest)
    assert list(Stream(resting)) == [{}]
    assert command.outcome()[0] == b"x"


def test_input_that_is_never_read_does_not_keep_the_server_from_stopping(serve):
    box = Box(serve())
    stream = box.start("sleep 60")
    process = next(stream)["start"]
    for _ in range(3):
        box.call(PROCESS + "SendInput", process=process, input={"stdin": "eA=="}).expect(200)
    stream.close()
    box.run("true")
    assert box.server.stop() == 0


def test_a_cell_that_ignores_its_clients_hanging_up_is_killed(serve):
    box = Box(serve())
    code = "import signal, time; signal.signal(2, signal.SIG_IGN); print(flush=True); time.sleep(100)"
    connection = box.open("POST", "/execute", {"code": code}, {"E2b-Sandbox-Port": "49999"})
    response = connection.getresponse()
    assert b"stdout" in response.readline()
    response.close()
    connection.close()
    assert box.execute("'time' in dir()")[0]["text"] == "False"


def test_checking_a_result_takes_no_memory_for_each_value(serve):
    server = serve()
    box = Box(server)
    before = peak_bytes(server)
    message = """b'{"is_main_result": true, "json": [' + b'0,' * 900_000 + b'0]}'"""
    code = f"{FIND_WIRE}; data = {message}\n"
    code += "while data: wire.write(b'+' if data[4000:4001] else b'R', data[:4000]); data = data[4000:]"
    assert len(box.execute(code)[0]["json"]) == 900_001
    assert peak_bytes(server) - before < 24 << 20


@pytest.mark.heavy
def test_unfinished_results_share_a_bounded_room(serve):
    server = serve()
    box, names, held = Box(server), [], []
    code = f"{FIND_WIRE}\nfor _ in range(15000): wire.write(b'+', b'x' * 4000)\n"
    code += "print(flush=True); time.sleep(100)"
    for _ in range(12):
        context = box.interpreter("POST", "/contexts", {}).expect(200)["id"]
        held.append(
            box.open("POST", "/execute", {"code": code, "context_id": context}, {"E2b-Sandbox-Port": "49999"})
        )
        held.append(held[-1].getresponse())
        line = json.loads(held[-1].readline())
        names.append(line.get("name") or line.get("type") or line["code"])
    assert (set(names[:4]), names[-1] in ("ServerBusy", 429)) == ({"stdout"}, True), names
    assert peak_bytes(server) < 600 << 20
    assert box.execute("1 + 1")[0]["text"] == "2"
    for each in held:
        each.close()
