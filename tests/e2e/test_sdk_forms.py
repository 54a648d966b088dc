"""The form in which values cross the wall, without a sandbox: what it keeps, and what a forged one can do."""

import datetime
import decimal
import io
import json
import random
import zoneinfo

import glovebox
import numpy as np
import pandas as pd
import PIL.Image
import pytest
from glovebox import frames
from glovebox.portable.container import MAGIC
from guests import sample_values


def dumps(value):
    frames.dump(value, file := io.BytesIO(), "it")
    return file.getvalue()


def loads(data, max_bytes=1 << 24):
    return frames.load(io.BytesIO(data), "it", max_bytes)


def forge(tree, blobs=b""):
    text = tree if isinstance(tree, bytes) else json.dumps(tree).encode()
    return MAGIC + blobs + text + len(text).to_bytes(8, "little")


def frame_of(column, rows=1):
    return [
        "frame",
        ["range", ["list", None], 0, rows, 1],
        ["range", ["list", None], 0, 1, 1],
        [column],
        None,
    ]


def test_plain_values_keep_their_types():
    paris = zoneinfo.ZoneInfo("Europe/Paris")
    value = [
        [None, True, 2**64, -(2**200), 0.1, float("nan"), float("-inf"), 1j, "", "\udc80\0é" * 200, b"\xff"],
        [(1, (2,)), {1}, frozenset(), {(1, 2): {"list": ["list"]}}, decimal.Decimal("1.10")],
        [datetime.date(1, 1, 1), datetime.time(1, 2, 3, 4, datetime.UTC), datetime.timedelta(-1, 2, 3)],
        [datetime.datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=paris), np.datetime64("2024-01-01")],
        [pd.NA, pd.NaT, pd.Timestamp(1, tz="Asia/Tokyo"), pd.Timedelta(1), pd.Interval(1, 2)],
        [np.arange(6, dtype="int16").reshape(2, 3).T, np.array(True), np.zeros((0, 2))],
    ]
    assert repr(loads(dumps(value))) == repr(value)
    assert loads(dumps([np.int8(3), np.arange(2, dtype=">i4")]))[1].tolist() == [0, 1]


def test_an_image_keeps_its_pixels():
    image = PIL.Image.radial_gradient("L").convert("RGB")
    assert loads(dumps(image)).tobytes() == image.tobytes()


def test_frames_keep_their_types_and_indexes():
    sample_values.check_frames(loads(dumps(sample_values.frames())))


def test_what_cannot_travel_is_named():
    (loop := []).append(loop)
    sparse = pd.Series([1], dtype="Sparse[int]")
    for value, cause in ([print], "builtin_function"), (loop, "holds itself"), (sparse, "Sparse"):
        with pytest.raises(glovebox.InvalidArgumentException, match=cause):
            dumps(value)


MALFORMED = {
    "does not begin": b"",
    "cut short": forge(["bytes", 9], b"short"),
    "belong to no value": forge(None, b"spare"),
    "whole number": forge(["bytes", -1]),
    "unknown kind": forge(["pickle", 0]),
    "RecursionError": forge(b"[" * 100_000),
    "array's type": forge(["array", [1], ["O", 8]], bytes(8)),
    "column's type": forge(frame_of(["Sparse[int]"])),
    "as long as the index": forge(frame_of(["plain", ["int8", 2]]), bytes(2)),
    "zone's name": forge(frame_of(["zoned", ["datetime64[ns]", 8], "dateutil//tmp/file"]), bytes(8)),
    "codes need": forge(frame_of(["category", ["plain", ["int8", 1]], ["plain", ["int8", 1]], 0]), b"\0\7"),
    "do not add up": forge(frame_of(["strings", "object", None, ["text", ["int32", 4], 1]]), b"\7\0\0\0a"),
    "not asked for": forge([*frame_of(["parquet", 0])[:-1], [0, 0]]),
    "not integers": forge(frame_of(["periods", ["object", ["list", ["decimal", "1e9"]]], "M"])),
    "image's size": forge(["image", "L", 50_000, 50_000, 1], b"\0"),
    "share a hash": forge(["set", *(n * (2**61 - 1) for n in range(1000))]),
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_value_is_refused(cause):
    with pytest.raises(glovebox.DataException, match=cause):
        loads(MALFORMED[cause])


def test_the_bound_is_on_the_decoded_size():
    lists, strings = dumps([[]] * 20_000), dumps(pd.Series([""] * 20_000))
    for data in lists, strings, forge(["range", ["list", None], 0, 10**12, 1]):
        assert len(data) < 1 << 18
        with pytest.raises(glovebox.NotEnoughSpaceException, match="raise max_bytes"):
            loads(data, 1 << 20)
    assert len(loads(lists)) == len(loads(strings)) == 20_000


@pytest.mark.filterwarnings("ignore")
def test_damage_anywhere_gives_a_value_or_a_typed_exception():
    data, chance, refused = dumps(sample_values.frames()["typed"]), random.Random(1), 0
    for _ in range(150):
        damaged = bytearray(data)
        damaged[chance.randrange(len(data))] = chance.choice(b'0179-"[a\xff')
        try:
            loads(damaged)
        except (glovebox.DataException, glovebox.NotEnoughSpaceException):
            refused += 1
    assert 0 < refused < 150
