"""Sockets and terminals of background processes carry on when their sandbox is paused."""

import shlex
import textwrap

from harness import both_platforms
from lasting import Sandbox
from servers import ECHO

# The script's child lives on in the sandbox. Each line that comes through the FIFO `ask` is evaluated
# there, and the value goes back through `answer`.
RESIDENT = """
import os
os.mkfifo("ask")
os.mkfifo("answer")
questions = open("ask", "r+b", buffering=0)
if os.fork():
    os._exit(0)
for question in questions:
    try:
        value = eval(question)
    except Exception as error:
        value = type(error).__name__
    with open("answer", "w") as answer:
        print(value, file=answer)
"""


def settle(glovebox, setup, *options, **keywords):
    """`setup` runs first. Threads that it starts do not pass to the child."""
    box = Sandbox.create(glovebox, "box", *options, **keywords)
    glovebox.cli("run", "--sandbox", box.name, "-c", textwrap.dedent(setup) + RESIDENT, **keywords).ok()
    return box


def ask(box, expression):
    return box.sh(f"printf '%s\\n' {shlex.quote(expression)} >ask; cat answer")


@both_platforms
def test_an_asyncio_server_and_its_client_keep_talking_across_pauses(glovebox):
    setup = """
        import asyncio, hashlib, random, threading

        rounds = 0

        async def serve(reader, writer):
            while True:
                writer.write(hashlib.sha256(await reader.readexactly(300_000)).digest())

        async def talk():
            global rounds
            server = await asyncio.start_server(serve, "127.0.0.1", 8000)
            reader, writer = await asyncio.open_connection("127.0.0.1", 8000)
            while True:
                data = random.randbytes(300_000)
                writer.write(data)
                assert await reader.readexactly(32) == hashlib.sha256(data).digest()
                rounds += 1
                talked.release()

        def goes_on():
            goal = rounds + 3
            while rounds < goal:
                assert talked.acquire(timeout=20)
            return True

        talked = threading.Semaphore(0)
        talker = threading.Thread(target=lambda: asyncio.run(talk()))
    """
    box = settle(glovebox, setup)
    assert ask(box, "talker.start()") == "None"
    for _ in range(3):
        assert ask(box, "goes_on()") == "True"
        box.do("pause")
    assert ask(box, "goes_on()") == "True"


def test_a_shell_on_a_pty_keeps_its_half_typed_line_its_size_and_its_job_control(glovebox):
    setup = r"""
        import os, pty

        def start():
            global master
            pid, master = pty.fork()
            if not pid:
                os.execvp("sh", ["sh", "-i"])

        def press(keys, awaited):
            os.write(master, keys)
            seen = b""
            while awaited not in seen:
                seen += os.read(master, 4096)
            return True
    """
    box = settle(glovebox, setup)
    assert ask(box, "start() or press(b'stty rows 31; x=6; echo set$x' + bytes([10]), b'set6')") == "True"
    assert ask(box, "press(b'echo $((x * 7)):$(stty size)', b'size)')") == "True"
    box.do("pause")
    assert ask(box, "press(bytes([10]), b'42:31 0')") == "True"
    assert ask(box, """press(b'sh -c "echo go$x; exec sleep 999"' + bytes([10]), b'go6')""") == "True"
    box.do("pause")
    assert ask(box, "press(bytes([3]) + b'echo status$?' + bytes([10]), b'status130')") == "True"


def test_an_outside_connection_outlasts_a_checkpoint_and_is_reset_by_a_pause(internet):
    setup = f"""
        import select, socket

        address = socket.gethostbyname("site.test"), {ECHO}
        client = socket.create_connection(address)

        def echoed(peer, text):
            peer.sendall(text)
            return select.select([peer], [], [], 20)[0] == [peer]
    """
    options = *internet.options(), "--allow", f"site.test:{ECHO}"
    box = settle(internet.glovebox, setup, *options, launcher=internet.near.enter)
    box.do("checkpoint", "early")
    assert ask(box, "echoed(client, b'unread')") == "True"
    box.do("pause")
    assert ask(box, "client.recv(100)") == "b'unread'"
    assert ask(box, "client.recv(100)") == "ConnectionResetError"
    assert ask(box, "echoed(socket.create_connection(address), b'again')") == "True"
