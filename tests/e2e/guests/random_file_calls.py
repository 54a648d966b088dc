"""Plays a seeded sequence of file, descriptor and mapping calls in a tmpfs, and prints each result.

No path or link has ".." or starts with a slash, so nothing outside the scratch folder is touched."""

import ctypes
import errno
import fcntl
import mmap
import os
import random
import stat
import sys
import tempfile
import zlib

libc = ctypes.CDLL(None, use_errno=True)
chance = random.Random()
pick = chance.choice
descriptors = []
mappings = []

PAGE = 4096
BAD_DESCRIPTOR = 999
OPEN_FLAGS = [os.O_EXCL, os.O_TRUNC, os.O_APPEND, os.O_NOFOLLOW, os.O_PATH, os.O_NOATIME, os.O_SYNC]


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def path():
    steps = [pick("aabbccdde.") for _ in range(pick([1, 1, 1, 1, 2, 2, 3]))]
    return "/".join(steps) + pick([""] * 12 + ["/"])


def fd():
    return pick(descriptors) if descriptors else BAD_DESCRIPTOR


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
    return oct(status.st_mode), status.st_nlink, status.st_size, blocks


def rename(old, new, flags):
    return checked(libc.renameat2(-100, old.encode(), -100, new.encode(), flags))


def allocate(descriptor, kind, start, length):
    return checked(libc.fallocate(descriptor, kind, ctypes.c_long(start), ctypes.c_long(length)))


def seek(descriptor, where, whence):
    """A folder's positions are the file system's own affair."""
    return None if stat.S_ISDIR(os.fstat(descriptor).st_mode) else os.lseek(descriptor, where, whence)


def map_file(descriptor):
    mappings.append(mmap.mmap(descriptor, 0))
    if len(mappings) > 3:
        mappings.pop(0).close()


def poke(index, where):
    mapping = mappings[index % len(mappings)] if mappings else None
    if mapping is None or where >= min(len(mapping), mapping.size()):
        return None
    old = mapping[where]
    mapping[where] = (old + 1) % 256
    return old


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
    "mmap": (map_file, fd),
    "poke": (poke, lambda: chance.randrange(3), offset),
}


def play(name):
    function, *makers = CALLS[name]
    arguments = [make() for make in makers]
    try:
        result = function(*arguments)
    except OSError as error:
        result = errno.errorcode[error.errno]
    except ValueError:
        result = "ValueError"
    print(name, *arguments, "=", result)


os.umask(0o022)
for seed in range(int(sys.argv[1]), int(sys.argv[2])):
    chance.seed(seed)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        os.chdir(scratch)
        top = os.open(".", os.O_RDONLY)
        print("seed", seed)
        for _ in range(500):
            play(pick(list(CALLS)))
        while mappings:
            mappings.pop().close()
        while descriptors:
            os.close(descriptors.pop())
        os.close(top)
