"""Python values as a tree: JSON's own scalars stand for themselves, and all else is [tag, parts...]."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import math
import os
import sys
from collections import Counter
from typing import IO, Any

from . import arrays, frames, zones
from .container import Sink, Source, Unsupported, expect

COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
LONGEST_INLINE_TEXT = 256
MOST_COLLISIONS = 256


def is_a(value: object, module: str, *names: str) -> bool:
    """Imports nothing: there is no instance of a class that has not been loaded."""
    return module in sys.modules and isinstance(
        value, tuple(getattr(sys.modules[module], name) for name in names)
    )


class Writer(Sink):
    parquet = False

    def value(self, value: Any) -> Any:
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            return value if len(value) <= LONGEST_INLINE_TEXT else ["str", self.text(value)]
        if isinstance(value, int):
            return value if value.bit_length() <= 64 else ["int", hex(value)]
        if isinstance(value, float):
            return value if math.isfinite(value) else ["float", str(float(value))]
        if isinstance(value, (bytes, bytearray)):
            return ["bytes", self.blob(value)]
        if isinstance(value, dict):
            return ["dict", *(self.value(part) for pair in value.items() for part in pair)]
        for tag, kind in COLLECTIONS.items():
            if isinstance(value, kind):
                return [tag, *map(self.value, value)]
        return frames.write(self, value) or self.standard_value(value) or self.foreign_value(value)

    def standard_value(self, value: Any) -> Any:
        if isinstance(value, (datetime.datetime, datetime.time)):
            tag = "datetime" if isinstance(value, datetime.datetime) else "time"
            return [tag, value.replace(tzinfo=None).isoformat(), zones.name_of(value.tzinfo), value.fold]
        if isinstance(value, datetime.date):
            return ["date", value.isoformat()]
        if isinstance(value, datetime.timedelta):
            return ["timedelta", value.days, value.seconds, value.microseconds]
        if isinstance(value, decimal.Decimal):
            return ["decimal", str(value)]
        if isinstance(value, complex):
            return ["complex", self.value(value.real), self.value(value.imag)]
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return self.value({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
        return None

    def foreign_value(self, value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return self.value(os.fspath(value))
        if is_a(value, "numpy", "ndarray"):
            return ["array", list(value.shape), arrays.write(self, value)]
        if is_a(value, "numpy", "datetime64", "timedelta64"):
            return ["scalar", arrays.write(self, value)]
        if is_a(value, "numpy", "number", "bool_") and not is_a(value.item(), "numpy", "generic"):
            return self.value(value.item())
        if is_a(value, "PIL.Image", "Image") or is_a(value, "matplotlib.figure", "Figure"):
            return ["image", *arrays.write_image(self, value)]
        raise Unsupported(
            f"the type {type(value).__name__} cannot cross the sandbox's wall; convert it to plain data"
        )


def check_keys(keys: list[Any]) -> None:
    """Numbers can be chosen to share a hash, and a table of them takes quadratic time to fill."""
    if len(keys) > MOST_COLLISIONS:
        expect(max(Counter(map(hash, keys)).values()) <= MOST_COLLISIONS, "too many keys share a hash")


class Reader(Source):
    parquet = False

    def value(self, node: Any) -> Any:
        if not isinstance(node, list):
            expect(not isinstance(node, dict), "the tree holds a JSON object")
            return node
        tag, *parts = node
        if tag == "dict" or tag in COLLECTIONS:
            return self.collection(tag, [self.value(part) for part in parts])
        if tag in frames.READERS:
            return frames.READERS[tag](self, *parts)
        expect(tag in READERS, "a value is of an unknown kind")
        return READERS[tag](self, *parts)

    def collection(self, tag: str, items: list[Any]) -> Any:
        if tag == "dict":
            expect(len(items) % 2 == 0, "a key has no value")
            check_keys(items[::2])
            return dict(zip(items[::2], items[1::2]))
        if tag in ("set", "frozenset"):
            check_keys(items)
        return COLLECTIONS[tag](items)


def read_clock(kind: Any, text: str, zone: object, fold: int) -> Any:
    return kind.fromisoformat(text).replace(tzinfo=zones.find(zone), fold=fold)


READERS: dict[str, Any] = {
    "str": Source.text,
    "bytes": Source.blob,
    "int": lambda _, digits: int(digits, 16),
    "float": lambda _, text: float(text),
    "decimal": lambda _, text: decimal.Decimal(str(text)),
    "complex": lambda source, real, imaginary: complex(source.value(real), source.value(imaginary)),
    "datetime": lambda _, *parts: read_clock(datetime.datetime, *parts),
    "time": lambda _, *parts: read_clock(datetime.time, *parts),
    "date": lambda _, text: datetime.date.fromisoformat(text),
    "timedelta": lambda _, days, seconds, microseconds: datetime.timedelta(days, seconds, microseconds),
    "array": arrays.read_shaped,
    "scalar": lambda source, node: arrays.read(source, node)[0],
    "image": arrays.read_image,
}


def dump(value: object, file: IO[bytes], parquet: bool = False) -> None:
    writer = Writer(file)
    writer.parquet = parquet
    try:
        writer.finish(writer.value(value))
    except RecursionError:
        raise Unsupported("the value holds itself, or is nested too deeply") from None


def load(file: IO[bytes], max_bytes: int, parquet: bool = False) -> Any:
    reader = Reader(file, max_bytes)
    reader.parquet = parquet
    value = reader.value(reader.tree)
    expect(reader.unread == 0, "it has bytes that belong to no value")
    return value
