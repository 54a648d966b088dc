"""The file operations of libglovebox, through ctypes. A failure is an OSError."""

import ctypes as c
import os
import select
from types import SimpleNamespace

READ, WRITE, STAT, LIST, MAKE_FOLDER, RENAME, REMOVE, WATCH = range(8)
RECURSIVE, FOLLOW, SET_MODE = 1, 2, 4
NOTHING, STARTED, DATA, ENTRY, WRITABLE, ENDED = range(6)
CHANGES = ["present", "created", "written", "removed", "moved away", "moved here", "attributes", "lost"]


def structure(**fields):
    return type("Structure", (c.Structure,), {"_fields_": list(fields.items())})


u32, u64, text = c.c_uint32, c.c_uint64, c.c_char_p
Error = structure(code=c.c_int, number=c.c_int, message=c.c_char * 2040)
Request = structure(
    operation=c.c_int,
    flags=u32,
    path=text,
    new_path=text,
    mode=u32,
    depth=u32,
    max_bytes=u64,
    timeout=c.c_double,
)
Entry = structure(
    path=text,
    target=text,
    size=u64,
    seconds=c.c_int64,
    nanoseconds=u32,
    mode=u32,
    uid=u32,
    gid=u32,
    change=c.c_int,
    error=c.c_int,
)


def checked(function, *arguments):
    error = Error()
    if (result := function(*arguments, c.byref(error))) < 0:
        raise OSError(error.number, error.message.decode())
    return result


def copy_of(entry):
    return SimpleNamespace(**{name: getattr(entry, name) for name, _ in Entry._fields_})


def request(operation, path, **fields):
    return c.byref(Request(operation=operation, path=os.fsencode(path), **fields))


class Transfer:
    """Uses its handle as an event loop would: it waits only on the descriptor."""

    def __init__(self, library, handle):
        self.library, self.handle = library, handle

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.library.glovebox_transfer_free(self.handle)

    def next(self):
        """The next event, and its bytes or its entry."""
        data, size = c.c_void_p(), c.c_size_t()
        arguments = self.handle, 0, c.byref(data), c.byref(size)
        while (event := checked(self.library.glovebox_transfer_next, *arguments)) == NOTHING:
            assert select.select([self.library.glovebox_transfer_fd(self.handle)], [], [], 60)[0]
        if event == DATA:
            return event, c.string_at(data, size.value)
        return event, copy_of(self.library.glovebox_transfer_entry(self.handle)[0])

    def rest(self):
        pieces = []
        while (news := self.next())[0] != ENDED:
            pieces += [news[1]] if news[0] == DATA else []
        return b"".join(pieces)

    def write(self, data):
        write = self.library.glovebox_transfer_write
        while data := data[checked(write, self.handle, 0, data, c.c_size_t(len(data))) :]:
            assert self.next()[0] == WRITABLE

    def commit(self):
        self.library.glovebox_transfer_close_input(self.handle)
        assert self.next()[0] == ENDED

    def changes_until(self, last):
        changes = []
        while last not in changes:
            entry = self.next()[1]
            changes.append(f"{CHANGES[entry.change]} {os.fsdecode(entry.path)}".strip())
        return changes


class Files:
    def __init__(self, library_path, sandbox):
        self.library, self.sandbox = c.CDLL(str(library_path)), sandbox.encode()
        self.library.glovebox_transfer_write.restype = c.c_int64
        self.library.glovebox_transfer_entry.restype = c.POINTER(Entry)

    def read(self, path):
        data, size = c.c_void_p(), c.c_size_t()
        checked(
            self.library.glovebox_files_read, self.sandbox, os.fsencode(path), c.byref(data), c.byref(size)
        )
        contents = c.string_at(data, size.value)
        self.library.glovebox_free(data)
        return contents

    def write(self, path, data):
        checked(
            self.library.glovebox_files_write, self.sandbox, os.fsencode(path), data, c.c_size_t(len(data))
        )

    def call(self, operation, path, **fields):
        entries, count = c.POINTER(Entry)(), c.c_size_t()
        asked = request(operation, path, **fields)
        checked(self.library.glovebox_files_call, self.sandbox, asked, c.byref(entries), c.byref(count))
        found = [copy_of(entry) for entry in entries[: count.value]]
        self.library.glovebox_free(entries)
        return found

    def names(self, path=".", **fields):
        return sorted(entry.path for entry in self.call(LIST, path, **fields))

    def start(self, operation, path, **fields):
        handle = c.c_void_p()
        asked = request(operation, path, **fields)
        checked(self.library.glovebox_transfer_start, self.sandbox, asked, c.byref(handle))
        return Transfer(self.library, handle)
