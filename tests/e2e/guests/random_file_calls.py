"""Plays a seeded sequence of file, descriptor and memory calls in a tmpfs, and prints each result.

No path or link has ".." or starts with a slash, so nothing outside the scratch folder is touched."""

import ctypes
import errno
import fcntl
import os
import random
import stat
import struct
import sys
import tempfile
import zlib

libc = ctypes.CDLL(None, use_errno=True)
chance = random.Random()
pick = chance.choice
descriptors = []
libc.syscall.restype = ctypes.c_long

PAGE = 4096
BAD_DESCRIPTOR = 999
ARENA, ARENA_PAGES = 0x2000_0000_0000, 64  # far from whatever Python maps
MAP_FIXED, MAP_ANONYMOUS, MAP_FIXED_NOREPLACE = 0x10, 0x20, 0x100000
NUMBERS = {"read": 0, "write": 1, "mmap": 9, "mprotect": 10, "munmap": 11, "mremap": 25, "msync": 26}
NUMBERS |= {"madvise": 28, "flock": 73, "inotify_add_watch": 254, "inotify_rm_watch": 255}
LOCK = struct.Struct("hhqqi4x")
OPEN_FLAGS = [os.O_EXCL, os.O_TRUNC, os.O_APPEND, os.O_NOFOLLOW, os.O_PATH, os.O_NOATIME, os.O_SYNC]


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def path():
    steps = [pick("aabbccdde.") for _ in range(pick([1, 1, 1, 1, 2, 2, 3]))]
    return "/".join(steps) + pick([""] * 12 + ["/"])


def fd():
    return pick(descriptors) if descriptors and chance.random() < 0.98 else BAD_DESCRIPTOR


def offset():
    return pick([0, 0, 1, 100, PAGE - 1, PAGE, PAGE + 1, 3 * PAGE, 70000, 300000])


def mode():
    return pick([0o755] * 20 + [0o644, 0o555, 0o311, 0o1777, 0o6755, 0])


def open_flags():
    flags = pick([os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR]) | os.O_NONBLOCK
    flags |= pick([0, 0, 0, os.O_CREAT, os.O_CREAT, os.O_CREAT, os.O_DIRECTORY, os.O_TMPFILE])
    return flags | sum(flag for flag in OPEN_FLAGS if chance.random() < 0.1)


def keep(descriptor):
    descriptors.append(descriptor)
    if len(descriptors) > 8:
        os.close(descriptors.pop(0))


def summary(status):
    blocks = status.st_blocks if stat.S_ISREG(status.st_mode) else None
    # Linux's dentry cache lets a held /proc/self/fd link take the mode of a later descriptor of its number.
    mode = stat.S_IFLNK if stat.S_ISLNK(status.st_mode) and status.st_size == 64 else status.st_mode
    return oct(mode), status.st_nlink, status.st_size, blocks


def rename(old, new, flags):
    return checked(libc.renameat2(-100, old.encode(), -100, new.encode(), flags))


def allocate(descriptor, kind, start, length):
    return checked(libc.fallocate(descriptor, kind, ctypes.c_long(start), ctypes.c_long(length)))


def seek(descriptor, where, whence):
    """A folder's positions are the file system's own affair."""
    return None if stat.S_ISDIR(os.fstat(descriptor).st_mode) else os.lseek(descriptor, where, whence)


def one_of(*choices):
    return lambda: pick(choices)


def raw(name):
    def call(*given):
        words = (word.encode() if isinstance(word, str) else ctypes.c_long(word) for word in given)
        return checked(libc.syscall(NUMBERS[name], *words))

    return call


def address():
    return ARENA + PAGE * chance.randrange(12) + pick([0] * 20 + [1])


def span():
    return pick([0, 1, PAGE, PAGE, 2 * PAGE, 2 * PAGE + 1, 5 * PAGE])


def protection():
    return pick([0, 1, 3, 3, 3])


def map_flags():
    return (
        pick([0] + [1, 2] * 8) | pick([0, 0, MAP_ANONYMOUS]) | pick([MAP_FIXED] * 4 + [MAP_FIXED_NOREPLACE])
    )


def remap(old, size, flags, new):
    """Kernels differ over a source that spans mappings, so it is one page."""
    return raw("mremap")(old, PAGE, size, flags, new)


def peek(where):
    """Memory is reached through a pipe, so that a bad page gives an error instead of a signal."""
    raw("write")(probe[1], where, 1)
    return os.read(probe[0], 1)


def poke(where, value):
    os.write(probe[1], bytes([value]))
    try:
        raw("read")(probe[0], where, 1)
    except OSError:
        os.read(probe[0], 1)
        raise


def layout():
    pages = {}
    with open("/proc/self/maps") as maps:
        for line in maps:
            extent, access, position, _, inode = line.split()[:5]
            start, end = ((int(text, 16) - ARENA) // PAGE for text in extent.split("-"))
            for page in range(max(start, 0), min(end, ARENA_PAGES)):
                pages[page] = access, inode != "0" and int(position, 16) // PAGE + page - start
    return pages


def lock(descriptor, command, *fields):
    """Which of several conflicting locks is reported is unspecified, so only their presence is compared."""
    answer = fcntl.fcntl(descriptor, command, LOCK.pack(*fields, 0))
    return LOCK.unpack(answer)[0] == fcntl.F_UNLCK


def attribute():
    return pick(
        ["user.a", "user.b"] * 6 + ["user.", "trusted.a", "system.a", "other", "", "user." + "n" * 251]
    )


def watch(name, mask, flags):
    return raw("inotify_add_watch")(watcher, name, mask | flags)


def take_events():
    """The names of O_TMPFILE files hold inode numbers."""
    try:
        data = os.read(watcher, 65536)
    except BlockingIOError:
        return
    while data:
        number, mask, cookie, length = struct.unpack_from("iIII", data)
        name, data = data[16 : 16 + length], data[16 + length :]
        yield number, hex(mask), bool(cookie), name[:1]


CALLS = {
    "open": (lambda *given: keep(os.open(*given)), path, open_flags, mode),
    "create": (lambda name: keep(os.open(name, os.O_RDWR | os.O_CREAT | os.O_NONBLOCK, 0o644)), path),
    "open_at": (lambda at, *given: keep(os.open(*given, dir_fd=at)), fd, path, open_flags, mode),
    "reopen": (lambda old, flags: keep(os.open(f"/proc/self/fd/{old}", flags)), fd, open_flags),
    "dup": (lambda old: keep(os.dup(old)), fd),
    "flags": (lambda descriptor: fcntl.fcntl(descriptor, fcntl.F_GETFL), fd),
    "mkdir": (os.mkdir, path, mode),
    "mkfifo": (os.mkfifo, path),
    "symlink": (os.symlink, path, path),
    "link": (lambda old, new: os.link(old, new, follow_symlinks=False), path, path),
    "unlink": (os.unlink, path),
    "remove": (os.unlink, lambda: pick("abcde")),
    "rmdir": (os.rmdir, path),
    "rename": (rename, path, path, lambda: pick([0, 0, 1, 2])),
    "readlink": (os.readlink, path),
    "list": (lambda name: sorted(os.listdir(name)), path),
    "stat": (lambda name: summary(os.stat(name)), path),
    "lstat": (lambda name: summary(os.lstat(name)), path),
    "fstat": (lambda descriptor: summary(os.fstat(descriptor)), fd),
    "access": (os.access, path, lambda: chance.randrange(8)),
    "chmod": (os.chmod, path, mode),
    "unlock": (lambda: os.fchmod(top, 0o755),),
    "truncate": (os.truncate, path, offset),
    "ftruncate": (os.ftruncate, fd, offset),
    "fallocate": (allocate, fd, lambda: pick([0, 1, 3, 3]), offset, offset),
    "seek": (seek, fd, offset, lambda: chance.randrange(5)),
    "read": (lambda *given: zlib.crc32(os.read(*given)), fd, offset),
    "pread": (lambda *given: zlib.crc32(os.pread(*given)), fd, offset, offset),
    "write": (lambda descriptor, size: os.write(descriptor, chance.randbytes(size)), fd, offset),
    "pwrite": (lambda to, size, at: os.pwrite(to, chance.randbytes(size), at), fd, offset, offset),
    "pipe": (lambda: [keep(end) for end in os.pipe2(os.O_NONBLOCK)],),
    "splice": (lambda *given: os.splice(*given, flags=os.SPLICE_F_NONBLOCK), fd, fd, one_of(0, 1, 100)),
    "flock": (raw("flock"), fd, one_of(4, 5, 5, 6, 6, 7, 8)),
    "lock": (
        lock,
        fd,
        one_of(fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLK, fcntl.F_OFD_SETLK, fcntl.F_OFD_SETLK),
        one_of(*[0, 1, 2] * 5, 3),
        one_of(*[0] * 10, 2, 3),
        one_of(-1, 0, 2, 5, 9, 2**63 - 1),
        one_of(-3, 0, 1, 3, 7, 2**63 - 1),
    ),
    "setxattr": (os.setxattr, path, attribute, one_of(b"", b"value"), one_of(0, 0, 0, 1, 2, 3, 4)),
    "fsetxattr": (os.setxattr, fd, attribute, one_of(b"", b"other")),
    "getxattr": (os.getxattr, fd, attribute),
    "listxattr": (lambda of: sorted(name for name in os.listxattr(of) if name.startswith("user.")), fd),
    "removexattr": (os.removexattr, path, attribute),
    "utime": (lambda name: os.utime(name, (1, 2)), path),
    "watch": (
        watch,
        path,
        one_of(0xFFF, 0xFFF, 0x3C0, 0xC06),
        one_of(0, 0, *(1 << bit for bit in range(24, 32))),
    ),
    "unwatch": (lambda number: raw("inotify_rm_watch")(watcher, number), lambda: chance.randrange(2, 9)),
    "mmap": (raw("mmap"), address, span, protection, map_flags, fd, one_of(0, 0, 0, PAGE, PAGE, 1)),
    "map_shared": (raw("mmap"), address, span, one_of(3), one_of(1 | MAP_FIXED), fd, one_of(0)),
    "mprotect": (raw("mprotect"), address, span, one_of(0, 1, 3, 3, 3, 0x40)),
    "munmap": (raw("munmap"), address, span),
    "mremap": (remap, address, span, one_of(0, 0, 2, 3, 3, 3, 8), address),
    "madvise": (raw("madvise"), address, span, one_of(0, 3, 4, 4, 4, 9, 10, 11, 18, 19, 99)),
    "msync": (raw("msync"), address, span, one_of(1, 2, 4, 5)),
    "peek": (peek, address),
    "poke": (poke, address, lambda: chance.randrange(256)),
    "layout": (layout,),
}


def play(name):
    function, *makers = CALLS[name]
    arguments = [make() for make in makers]
    try:
        result = function(*arguments)
    except OSError as error:
        result = errno.errorcode[error.errno]
    # The order in which one call lets go of several mapped files is unspecified.
    events = sorted({event[:2] for event in take_events()}) if "map" in name else take_events()
    print(name, *arguments, "=", result, *events)


os.umask(0o022)
probe = os.pipe()
for seed in range(int(sys.argv[1]), int(sys.argv[2])):
    chance.seed(seed)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        os.chdir(scratch)
        top = os.open(".", os.O_RDONLY)
        watcher = checked(libc.inotify_init1(os.O_NONBLOCK))
        watch(".", 0xFFF, 0)
        print("seed", seed)
        for _ in range(700):
            play(pick(list(CALLS)))
        raw("munmap")(ARENA, ARENA_PAGES * PAGE)
        os.close(watcher)
        while descriptors:
            os.close(descriptors.pop())
        os.close(top)
