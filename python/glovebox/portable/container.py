"""The file that carries a value: MAGIC, blobs, a tree in JSON, and the tree's size in eight bytes.

The tree gives each blob's size, in the order of the blobs."""

from __future__ import annotations

import json
import os
from typing import IO, Any

MAGIC = b"glovebox-data 1\n"
# What a small Python object and a pointer to it take.
OBJECT_SIZE = 64


class Unsupported(TypeError):
    """The value is of a type that does not travel."""


class TooLarge(ValueError):
    pass


def expect(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def whole_number(value: object) -> int:
    if type(value) is not int or value < 0:
        raise ValueError("a size is not a whole number")
    return value


class Sink:
    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        file.write(MAGIC)

    def blob(self, data: Any) -> int:
        self.file.write(data)
        return memoryview(data).nbytes

    def text(self, text: str) -> int:
        return self.blob(text.encode(errors="surrogatepass"))

    def finish(self, tree: object) -> None:
        self.file.write(self.blob(json.dumps(tree, separators=(",", ":")).encode()).to_bytes(8, "little"))


class Source:
    """Whatever takes memory is charged before it is made."""

    def __init__(self, file: IO[bytes], max_bytes: int) -> None:
        self.file, self.max_bytes, self.spent = file, max_bytes, 0
        end = file.seek(0, os.SEEK_END) - 8
        file.seek(0)
        expect(
            end > len(MAGIC) and file.read(len(MAGIC)) == MAGIC, "it does not begin as Glovebox's form does"
        )
        file.seek(end)
        size = int.from_bytes(file.read(8), "little")
        self.unread = end - size - len(MAGIC)
        expect(self.unread >= 0, "it is cut short")
        self.charge(size)
        file.seek(end - size)
        text = file.read(size)
        self.charge(OBJECT_SIZE * sum(map(text.count, b",:[{")))
        self.tree = json.loads(text.decode("ascii"))
        file.seek(len(MAGIC))

    def charge(self, size: int) -> None:
        self.spent += size
        if self.spent > self.max_bytes:
            raise TooLarge(f"it would take more than {self.max_bytes} bytes; raise max_bytes")

    def claim(self, size: object) -> int:
        size = whole_number(size)
        expect(size <= self.unread, "it is cut short")
        self.unread -= size
        return size

    def blob(self, size: int) -> bytes:
        self.charge(self.claim(size))
        return self.file.read(size)

    def skip(self, size: int) -> None:
        self.file.seek(self.claim(size), os.SEEK_CUR)

    def blob_ahead(self, distance: int, size: int) -> bytes:
        """Reads a later blob, which is to be skipped in its turn."""
        place, unread = self.file.tell(), self.unread
        self.skip(distance)
        data = self.blob(size)
        self.file.seek(place)
        self.unread = unread
        return data

    def text(self, size: int) -> str:
        data = self.blob(size)
        if not data.isascii():
            self.charge(3 * len(data))  # one wide character widens them all
        return data.decode(errors="surrogatepass")
