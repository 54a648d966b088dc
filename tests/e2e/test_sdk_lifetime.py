"""Making, saving and copying sandboxes, and how long each lasts."""

import asyncio
import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sdk import glovebox, processes, python, start_python
from supervised import eventually

Sandbox = glovebox.Sandbox


def states():
    return {info.sandbox_id: info.state for info in Sandbox.list()}


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def test_a_sandbox_has_its_settings(home):
    keywords = {"metadata": {"user": "a=b"}, "envs": {"A": "b"}, "memory": "64M", "cpus": 1}
    with Sandbox.create(timeout=500, command_timeout=20, **keywords) as box, Sandbox.create() as other:
        info = Sandbox.get_info(box.sandbox_id)
        assert (info.metadata, info.memory_mb, info.cpu_count, info.state) == (
            {"user": "a=b"},
            64,
            1,
            "running",
        )
        assert round((info.end_at - info.started_at).total_seconds(), -2) == 500
        assert box.commands.run("echo $A").stdout == "b\n"
        Sandbox.connect(box.sandbox_id, timeout=100)
        assert box.get_info().end_at == info.end_at
        assert box.connect(timeout=900).get_info().end_at > info.end_at
        with pytest.raises(glovebox.NotEnoughSpaceException):
            box.files.write("big", (b"x" * (1 << 20) for _ in range(100)))

        [found] = Sandbox.list(glovebox.SandboxQuery(metadata={"user": "a=b"}))
        assert found.sandbox_id == box.sandbox_id != other.sandbox_id
        pages = Sandbox.list(limit=1)
        assert [(len(pages.next_items()), pages.has_next) for _ in range(2)] == [(1, True), (1, False)]
    assert states() == {}


def test_command_timeout_limits_each_command_and_timeout_the_sandbox(home):
    box = Sandbox.create(command_timeout=0.1)
    with pytest.raises(glovebox.TimeoutException):
        box.commands.run("sleep 99")
    waiting = box.commands.run("sleep 99", background=True, timeout=0)
    box.set_timeout(0.05)
    with pytest.raises(glovebox.SandboxNotFoundException):
        waiting.wait()
    assert (box.is_running(), box.kill()) == (False, False)


def test_the_network_rules_are_replaced(home):
    def rules():
        return {(rule["domain"], rule["action"]) for rule in box.get_network()["rules"]}

    box = Sandbox.create(allow="a.test", policy={"rules": [{"domain": "b.test", "action": "deny"}]})
    assert rules() == {("a.test", "allow"), ("b.test", "deny")}
    box.update_network({"allow_out": ["*.c.test"], "deny_out": [glovebox.ALL_TRAFFIC]}, deny="d.c.test")
    assert rules() == {("*.c.test", "allow"), ("d.c.test", "deny")}
    with pytest.raises(glovebox.InvalidArgumentException, match="allow_out"):
        box.update_network({"allowout": []})
    box.update_network(allow=["@pypi"])
    assert ("pypi.org", "allow") in rules()
    box.update_network()
    assert rules() == set()


def test_input_just_after_a_pause_waits_for_the_old_attachment_to_end(box, monkeypatch):
    free = glovebox.process.Process._free
    monkeypatch.setattr(glovebox.process.Process, "_free", lambda self: (time.sleep(0.3), free(self)))
    echo = box.commands.run("head -n 1", background=True, stdin=True)
    box.pause()
    echo.send_stdin("after\n")
    assert echo.wait().stdout == "after\n"


def test_checkpoints_forks_and_pauses_keep_files_and_processes(box):
    counter = box.commands.run("while read; do echo $((++n)); done", background=True, stdin=True)

    def count(handle):
        handle.send_stdin("\n")
        return int(next(iter(handle))[0])

    box.files.write("file", "before")
    assert count(counter) == 1
    label = box.checkpoint()
    twins = box.fork(count=2)
    box.files.write("file", "after")
    assert [(twin.is_running(), twin.files.read("file")) for twin in twins] == [(True, "before")] * 2
    assert count(twins[1].commands.connect(counter.pid)) == 2

    assert (box.pause(), box.pause(), box.is_running()) == (True, False, False)
    assert count(counter) == 2
    box.restore(label)
    assert (box.files.read("file"), count(box.commands.connect(counter.pid))) == ("before", 2)
    assert [each.label for each in box.list_checkpoints()] == [label]
    box.remove_checkpoint(label)
    with pytest.raises(glovebox.NotFoundException):
        box.restore(label)


@pytest.mark.parametrize(
    ("end", "kind"),
    [
        ("kill", glovebox.SandboxNotFoundException),
        ("close", glovebox.SandboxNotFoundException),
        ("pause", glovebox.SandboxNotRunningException),
    ],
)
def test_an_end_reaches_a_thread_that_waits(box, end, kind):
    started = threading.Event()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(box.commands.run, "echo; sleep 99", on_stdout=lambda text: started.set())
        assert started.wait(30)
        getattr(box, end)()
        assert isinstance(waiting.exception(30), kind)


def test_a_killed_sandbox_refuses_everything(box):
    assert (box.kill(), box.kill(), box.is_running()) == (True, False, False)
    for attempt in (box.get_info, box.pause, box.fork, box.connect, box.files.list, box.commands.list):
        with pytest.raises(glovebox.SandboxNotFoundException):
            attempt()


@pytest.mark.usefixtures("no_collector")
def test_a_dropped_sandbox_goes_at_once(home):
    with ThreadPoolExecutor(1) as pool:
        files = pool.submit(lambda: Sandbox.create().files).result()
    box = Sandbox.connect(*states())
    box.commands.run("sleep 99", background=True, on_stdout=print)
    box.files.watch_dir(".", print)
    with pytest.raises(glovebox.CommandExitException):
        box.commands.run("false")
    del box
    assert files.exists("/tmp")
    del files
    assert eventually(lambda: not processes(home))
    assert states() == {}


def test_what_was_asked_to_last_sleeps_when_its_process_dies(home):
    code = """
        create = glovebox.Sandbox.create
        gone = [create(), create(name="brief", keep=False)]
        stay = [create(name="named"), create(timeout=500), create(keep=True), create(), create()]
        stay[3].pause()
        stay[4].set_timeout(500)
        for box in stay:
            box.files.write("note", box.sandbox_id)
        print(*(box.sandbox_id for box in stay), flush=True)
        input()
    """
    with start_python(home, code) as caller:
        names = caller.stdout.readline().split()
    assert eventually(lambda: not processes(home))
    assert states() == dict.fromkeys(names, "paused") and len(names) == 5
    assert [Sandbox.connect(name).files.read("note") for name in names] == names
    assert eventually(lambda: not processes(home))


def test_a_named_sandbox_outlasts_with_and_is_shared(home):
    with Sandbox.create(name="shared") as box:
        with pytest.raises(glovebox.AlreadyExistsException):
            Sandbox.create(name="shared")
        with Sandbox.connect("shared") as other:
            other.files.write("note", "0")
        assert box.is_running()
    assert states() == {"shared": "paused"}
    with pytest.raises(glovebox.SandboxNotFoundException, match="closed"):
        box.files.read("note")
    for number in range(5):
        assert Sandbox.connect("shared").files.read("note") == str(number)
        Sandbox.connect("shared").files.write("note", str(number + 1))
    assert (Sandbox.kill("shared"), Sandbox.kill("shared")) == (True, False)


def test_a_forked_child_neither_ends_nor_prolongs_a_sandbox(home):
    code = """
        with glovebox.Sandbox.create() as box:
            handle = box.commands.run("cat", background=True, stdin=True)
            if not os.fork():
                box.files.write("note", "from the child")
                sys.exit()
            os.wait()
            handle.send_stdin(box.files.read("note"))
            handle.close_stdin()
            print(handle.wait().stdout, flush=True)
            started = threading.Event()
            keywords = {"stdin": iter(started.set, None), "timeout": 100}
            threading.Thread(target=glovebox.run, args=["while True: pass"], kwargs=keywords).start()
            started.wait()
            if not os.fork():
                print(sys.stdin.readline(), end="", flush=True)
            os._exit(0)
    """
    with start_python(home, code) as caller:
        assert caller.stdout.readline() == "from the child\n"
        assert eventually(lambda: not processes(home))
        print("the child lives", file=caller.stdin, flush=True)
        assert caller.stdout.readline() == "the child lives\n"


def test_using_a_sandbox_leaks_no_descriptor(home):
    code = """
        def use():
            with glovebox.Sandbox.create() as box:
                box.commands.run("cat", stdin="a")
                box.files.write("a", "b")
                box.files.read("a", "stream")
                box.files.watch_dir(".")
        before = os.listdir("/proc/self/fd")
        use()
        for thread in threading.enumerate()[1:]:
            thread.join()
        print(os.listdir("/proc/self/fd") == before)
    """
    assert python(home, code) == "True\n"


def test_the_async_twin_has_the_same_life(home):
    async def main():
        async with await glovebox.AsyncSandbox.create() as box:
            await box.files.write("file", "text")
            await box.restore(await box.checkpoint("label"))
            async with await box.fork() as twin:
                assert await twin.pause()
                assert await twin.files.read("file") == "text"
                assert len(await glovebox.AsyncSandbox.list().next_items()) == 2
        assert await glovebox.AsyncSandbox.list() == []

        creating = asyncio.ensure_future(glovebox.AsyncSandbox.create())
        await asyncio.sleep(0)
        creating.cancel()

    asyncio.run(main())
    assert eventually(lambda: "glovebox" not in [thread.name for thread in threading.enumerate()])
    assert eventually(lambda: not processes(home))
    assert [name for name in dir(Sandbox) if name[0] != "_"] == [
        name for name in dir(glovebox.AsyncSandbox) if name[0] != "_"
    ]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"name": "../up"}, "name"),
        ({"timeout": -1}, "^timeout"),
        ({"command_timeout": "soon"}, "^command_timeout"),
        ({"metadata": {"a": 1}}, "must be a str"),
        ({"out": "folder"}, "does not apply"),
        ({"comand_timeout": 1}, "try 'command_timeout'"),
    ],
)
def test_misuse_is_named(home, keywords, message):
    with pytest.raises(glovebox.InvalidArgumentException, match=message):
        Sandbox.create(**keywords)


def test_a_sandbox_can_be_killed_as_python_exits(home):
    code = """
        import atexit
        class Holder:
            def __init__(self):
                self.kill = glovebox.Sandbox.create(keep=True).kill
            def __del__(self):
                self.kill()
        holder = Holder()
        atexit.register(glovebox.Sandbox.create(keep=True).kill)
        print(len(glovebox.Sandbox.list()))
    """
    assert (python(home, code), states()) == ("2\n", {})


def test_a_sandbox_from_the_command_line_is_left_as_it_was_found(home):
    glovebox.library.call("sandbox_create", b"made", None, 0, None)
    with Sandbox.connect("made") as box:
        assert box.get_info().details["ownership"] is None
    assert states() == {"made": "running"}
    Sandbox.pause("made")
    with Sandbox.connect("made") as box:
        assert box.is_running()
    assert states() == {"made": "paused"}
