"""What is left of a server's sandboxes once it has stopped."""

import signal

from harness import both_users
from lasting import listing
from serving import INTERPRETER_PORT, guest_headers
from supervised import eventually


def furnish(server, word, **body):
    box = server.create(envVars={"WORD": word}, metadata={"word": word}, **body)
    server.cell(box, f"import os; word = {word!r}; open('note', 'w').write(word); os.system('sleep 600 &')")
    return box


def recall(server, box):
    return server.cell(box, "print(word, open('note').read(), os.environ['WORD'])").split()


@both_users
def test_after_sigterm_every_sandbox_is_there_with_its_files_variables_and_tokens(serve, glovebox):
    server = serve()
    running, paused = furnish(server, "awake", autoPause=True), furnish(server, "asleep")
    server.control(paused, "POST", "/pause").expect(204)
    snapshot = server.control(running, "POST", "/snapshots").expect(201)
    before = server.call("GET", "/v2/sandboxes").json
    assert server.stop() == 0
    assert not server.running.leftovers()
    server.start()
    assert server.call("GET", "/v2/sandboxes").json == before
    assert eventually(lambda: listing(glovebox)[running["sandboxID"]]["state"] == "awake")
    assert listing(glovebox)[paused["sandboxID"]]["state"] == "asleep"
    server.control(paused, "POST", "/connect").expect(201)
    assert (
        recall(server, running)
        == recall(server, server.create(templateID=snapshot["snapshotID"]))
        == ["awake"] * 3
    )
    assert recall(server, paused) == ["asleep"] * 3


def test_sigterm_ends_requests_in_progress_and_keeps_a_busy_sandbox(serve):
    server = serve()
    box = furnish(server, "busy")
    code = "import time; print('began', flush=True); time.sleep(100)"
    cell = server.open("POST", "/execute", {"code": code}, guest_headers(box, INTERPRETER_PORT))
    stream = cell.getresponse()
    while b"began" not in (line := stream.readline()):
        assert line
    run = server.open("POST", "/v1/run", {"code": code}, {"X-API-Key": server.key})
    assert eventually(lambda: server.metrics["glovebox_runs_total"] == 1)
    assert server.stop() == 0
    assert run.getresponse().status == 503
    run.close()
    cell.close()
    server.start()
    assert recall(server, box) == ["busy"] * 3


def test_after_sigkill_no_guest_is_left_and_the_sandboxes_are_there(serve, glovebox):
    server = serve()
    running, paused = furnish(server, "awake"), furnish(server, "asleep")
    server.control(paused, "POST", "/pause").expect(204)
    run = server.open("POST", "/v1/run", {"code": "import time; time.sleep(100)"}, {"X-API-Key": server.key})
    assert eventually(lambda: sum(item["commands"] > 0 for item in listing(glovebox).values()) == 2)
    assert len(server.running.pids()) > 4
    assert server.stop(signal.SIGKILL) == -signal.SIGKILL
    run.close()
    assert not server.running.leftovers()
    server.start()
    assert set(listing(glovebox)) == {running["sandboxID"], paused["sandboxID"]}
    server.control(paused, "POST", "/connect").expect(201)
    assert recall(server, paused) == ["asleep"] * 3
    assert recall(server, running) == ["awake"] * 3


def test_a_new_policy_binds_the_old_sandboxes(serve, glovebox):
    server = serve("--allow=old.test")
    follower, chooser = server.create(), server.create(network={"allowOut": ["old.test"]})
    server.stop()
    server.options = ["--allow=new.test"]
    server.start()
    follows, chose = (glovebox.cli("policy", box["sandboxID"]).ok() for box in (follower, chooser))
    assert "new.test" in follows
    assert "old.test" not in follows + chose
    assert [line["sandbox"] for line in server.log if line["event"] == "network closed"] == [
        chooser["sandboxID"]
    ]
    server.control(chooser, "PUT", "/network", {"allowOut": ["old.test"]}).expect(400, "may only narrow")
    server.control(chooser, "PUT", "/network", {"allowOut": ["new.test"]}).expect(204)
