"""A lasting sandbox's files, and what its processes hold of them, across pauses."""

import os
import shutil

from harness import PYTHON
from interpreters import REAL, lay_out, make_wheel

MAKE = """
    import os, socket
    os.makedirs(f"round-{len(os.listdir('.'))}/a/b")
    os.chdir(max(name for name in os.listdir(".") if name.startswith("round")))
    with open("sparse", "wb") as file:
        file.write(b"start"), file.seek(1 << 24), file.write(b"end")
    with open("a/b/large", "wb") as file:
        file.write(os.urandom(3_000_001))
    with open("../log", "a") as file:
        file.write("one more\\n")
    open(b"odd \\xff\\n name", "w").close()
    os.link("sparse", "a/linked"), os.symlink("nowhere", "dangling"), os.mkfifo("fifo")
    socket.socket(socket.AF_UNIX).bind("socket")
    os.setxattr("a", "user.note", b"\\0note"), os.chmod("a/b", 0o1750), os.utime("sparse", ns=(1, 2))
"""

DESCRIBE = """
    import hashlib, os, stat
    for folder, folders, files in os.walk("."):
        for path in (os.path.join(folder, name) for name in folders + files):
            if path.endswith(".py"):
                continue
            s = os.lstat(path)
            facts = [path, s.st_ino, s.st_mode, s.st_nlink, s.st_size, s.st_blocks]
            facts += [s.st_mtime_ns, s.st_ctime_ns]
            if stat.S_ISLNK(s.st_mode):
                facts.append(os.readlink(path))
            else:
                facts += [os.getxattr(path, name) for name in os.listxattr(path)]
            if stat.S_ISREG(s.st_mode):
                facts.append(hashlib.md5(open(path, "rb").read()).hexdigest())
            print(ascii(facts))
"""

# It leaves a child that holds all these, and checks them when asked.
HOLD = """
    import ctypes, fcntl, mmap, os, signal, subprocess, sys, traceback
    os.mkfifo("ask"), os.mkfifo("answer")
    ended = subprocess.Popen(["sleep", "100"])
    gone = os.open(f"/proc/{ended.pid}/status", os.O_RDONLY)
    ended.kill(), ended.wait()
    limits = os.open("/proc/meminfo", os.O_RDONLY)
    text = os.read(limits, 4)
    link = os.open("/proc/self", os.O_PATH | os.O_NOFOLLOW)
    me, cpus, zero = str(os.getpid()), os.open("/sys/devices", os.O_RDONLY), os.open("/dev/zero", os.O_RDONLY)
    reader, writer = os.pipe()
    pipe_name = os.open(f"/proc/self/fd/{reader}", os.O_PATH)
    master, slave = os.openpty()
    old_terminal = os.open(os.ttyname(slave), os.O_PATH)
    os.close(master), os.close(slave)

    memfd = os.memfd_create("sealed", os.MFD_ALLOW_SEALING)
    os.ftruncate(memfd, 4096)
    sealed, anonymous = mmap.mmap(memfd, 4096), mmap.mmap(-1, 8192)
    fcntl.fcntl(memfd, fcntl.F_ADD_SEALS, 0x10)
    sealed[:3], anonymous[5000:5003] = b"old", b"abc"

    for name in ["private", "neighbour"]:
        with open(name, "wb") as file:
            file.write(name.encode().ljust(8192, b"."))
    libc = ctypes.CDLL(None)
    libc.mmap.restype = libc.mremap.restype = ctypes.c_void_p
    def map_privately(name, size):
        return libc.mmap(None, size, mmap.PROT_READ, mmap.MAP_PRIVATE, os.open(name, os.O_RDONLY), 0)
    too_long = map_privately("private", 12288)
    growing = [map_privately(name, 4096) for name in ["private", "neighbour"]]

    def faults(address):
        if not os.fork():
            ctypes.string_at(address, 1), os._exit(0)
        return os.wait()[1] & 127 == signal.SIGBUS

    def check():
        assert text + os.read(limits, 5) == b"MemTotal:" and os.readlink("", dir_fd=link) == me
        assert "system" in os.listdir(cpus) and os.read(zero, 2) == bytes(2)
        assert not os.path.exists(f"/proc/{ended.pid}")
        assert os.readlink(f"/proc/self/fd/{gone}").endswith("/status")
        assert os.fstat(pipe_name).st_ino == os.fstat(writer).st_ino
        assert os.readlink(f"/proc/self/fd/{old_terminal}").endswith(" (deleted)")
        sealed[:1] = b"c"
        assert os.pread(memfd, 3, 0) == b"cld" and anonymous[5000:5003] == b"abc"
        assert fcntl.fcntl(memfd, fcntl.F_GET_SEALS) == 0x10
        assert ctypes.string_at(too_long, 8) == b"private." and faults(too_long + 8192)
        for address in growing:
            grown = libc.mremap(ctypes.c_void_p(address), 4096, 12288, 1)
            assert ctypes.string_at(grown + 8191, 1) == b"." and faults(grown + 8192)

    if not os.fork():
        open("ask").close()
        with open("answer", "w") as answer:
            try:
                check(), answer.write("all held")
            except BaseException:
                traceback.print_exc(file=answer)
"""


class Sandbox:
    def __init__(self, glovebox, python=PYTHON):
        self.glovebox = glovebox
        glovebox.cli("create", "box", "--python", python).ok()

    def run(self, code):
        return self.glovebox.cli("run", "--sandbox", "box", self.glovebox.script(code))

    def shell(self, command, *options):
        return self.glovebox.cli("exec", "--sandbox", "box", *options, "--", "sh", "-c", command)

    def pause(self):
        self.glovebox.cli("pause", "box").ok()


def test_every_file_is_as_it_was_after_each_pause(glovebox):
    box = Sandbox(glovebox)
    for count in [1, 2, 3]:
        box.run(MAKE).ok()
        before = box.run(DESCRIBE).ok()
        box.pause()
        assert box.run(DESCRIBE).ok() == before
        assert before.count("a/b/large") == count


def test_a_process_keeps_generated_sealed_and_mapped_files(glovebox):
    box = Sandbox(glovebox)
    box.run(HOLD).ok()
    box.pause()
    box.shell("true").ok()
    box.pause()
    assert box.shell(": > ask; cat answer", "--timeout", "20").ok() == "all held"


def test_an_installed_wheel_and_a_removed_module_stay_so(glovebox):
    python, prefix = lay_out("venv", glovebox.make_folder("python"))
    packages = prefix / "lib" / REAL.name / "site-packages"
    removed = glovebox.write(packages / "removed.py", "")
    box = Sandbox(glovebox, python)
    wheel = os.path.basename(make_wheel(glovebox.folder, "greeting"))
    box.shell(f'pip install -q {wheel} && rm "{removed}"', "--in", wheel, "--timeout", "100").ok()
    box.pause()
    glovebox.write(packages / "added.py", "")
    code = "import added, greeting, importlib.util; print(importlib.util.find_spec('removed'))"
    assert box.run(code).ok() == "None\n"
    assert box.shell("greeting").ok() == f"{prefix}\n" and removed.exists()


def test_files_come_back_with_a_message_after_the_interpreter_is_replaced(glovebox):
    python, prefix = lay_out("conda", glovebox.make_folder("python"))
    box = Sandbox(glovebox, python)
    box.run(MAKE).ok()
    box.run("import os, time\nos.fork() or time.sleep(100)").ok()
    before = box.run(DESCRIBE).ok()
    box.pause()
    program = prefix / "bin" / REAL.name
    os.replace(shutil.copy(REAL, prefix / "newer"), program)
    done = box.run(DESCRIBE)
    assert done.ok() == before
    assert str(program) in done.stderr and "has changed" in done.stderr
