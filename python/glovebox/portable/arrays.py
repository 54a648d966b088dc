"""NumPy arrays as [type, size], and images as bare pixels, so that no image decoder sees a guest's bytes."""

from __future__ import annotations

import io
import math
from typing import TYPE_CHECKING, Any

from .container import OBJECT_SIZE, Unsupported, expect, whole_number

if TYPE_CHECKING:
    from .values import Reader, Writer

INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
PLAIN = INTEGERS | {"bool", "float32", "float64"}
TIMES = {f"{kind}64[{unit}]" for kind in ("datetime", "timedelta") for unit in ("D", "s", "ms", "us", "ns")}
TYPES = PLAIN | TIMES | {"float16", "complex64", "complex128"}
IMAGE_MODES = {"L": 1, "LA": 2, "RGB": 3, "RGBA": 4, "I": 4, "F": 4}


def write(sink: Writer, array: Any) -> list[Any]:
    import numpy

    if isinstance(array, numpy.ma.MaskedArray):
        raise Unsupported("a masked array cannot cross the sandbox's wall; fill it first")
    array = numpy.asarray(array)
    if array.dtype.kind in "OUS":
        return ["object", sink.value(array.ravel().tolist())]
    if array.dtype.name not in TYPES:
        raise Unsupported(
            f"an array of {array.dtype} cannot cross the sandbox's wall; convert it with astype"
        )
    flat = numpy.ascontiguousarray(array, array.dtype.name).ravel()
    return [array.dtype.name, sink.blob(flat.view("uint8").data)]


def objects(items: list[Any]) -> Any:
    """numpy.array would take items that are lists for another dimension."""
    import numpy

    array = numpy.empty(len(items), object)
    for place, item in enumerate(items):
        array[place] = item
    return array


def read(source: Reader, node: Any) -> Any:
    import numpy

    name, content = node
    if name == "object":
        items = source.value(content)
        expect(isinstance(items, list), "an array's items are not a list")
        return objects(items)
    expect(name in TYPES, "an array's type is not one of those allowed")
    data = source.blob(content)
    return numpy.frombuffer(data, "uint8") != 0 if name == "bool" else numpy.frombuffer(data, name).copy()


def read_shaped(source: Reader, shape: list[int], node: Any) -> Any:
    expect(len(shape) <= 32, "an array has too many dimensions")
    if 0 in shape:  # free to hold, but not to walk through
        source.charge(math.prod(filter(None, map(whole_number, shape))))
    return read(source, node).reshape([whole_number(size) for size in shape])


def write_strings(sink: Writer, strings: list[str | None]) -> list[Any]:
    import numpy

    lengths = numpy.array([-1 if string is None else len(string) for string in strings], "int32")
    return [write(sink, lengths), sink.text("".join(filter(None, strings)))]


def read_strings(source: Reader, lengths_node: Any, size: int) -> Any:
    import numpy

    expect(lengths_node[0] == "int32", "the strings' lengths are not integers")
    lengths, text = read(source, lengths_node), source.text(size)
    source.charge(OBJECT_SIZE * len(lengths))
    ends = lengths.clip(0).cumsum(dtype="int64").tolist()
    expect((ends[-1] if ends else 0) == len(text), "the strings' lengths do not add up")
    strings = numpy.array([text[start:end] for start, end in zip([0, *ends], ends)], object)
    strings[lengths < 0] = None
    return strings


def write_image(sink: Writer, image: Any) -> list[Any]:
    import PIL.Image

    if hasattr(image, "savefig"):
        drawn = io.BytesIO()
        image.savefig(drawn, format="png", bbox_inches="tight")
        image = PIL.Image.open(drawn)
    elif hasattr(image, "to_raw"):  # smolagents' wrapper has no pixels of its own
        image = image.to_raw()
    if image.mode not in IMAGE_MODES:
        image = image.convert("RGBA")
    return [image.mode, *image.size, sink.blob(image.tobytes())]


def read_image(source: Reader, mode: str, width: int, height: int, size: int) -> Any:
    import PIL.Image

    expect(mode in IMAGE_MODES, "an image's mode is not one of those allowed")
    expect(whole_number(width) * whole_number(height) * IMAGE_MODES[mode] == size, "an image's size is wrong")
    source.charge(8 * height)
    pixels = source.blob(size)
    return PIL.Image.frombytes(mode, (width, height), pixels)
