"""Values for both sides of the wall to build, so that each can compare what arrives with its own."""

import datetime
import decimal

import numpy as np
import pandas as pd


def columns():
    times = pd.to_datetime(["2024-03-31 00:30:00.000000001", None, "1969-12-31 23:59:59.999999999"])
    return {
        "int8": np.array([-128, 0, 127], "int8"),
        "uint64": np.array([0, 1, 2**64 - 1], "uint64"),
        "Int64": pd.array([2**63 - 1, None, -(2**63)], "Int64"),
        "UInt8": pd.array([1, None, 255], "UInt8"),
        "float": [np.nan, np.inf, -np.inf],
        "float32": np.array([0.1, -0.0, np.nan], "float32"),
        "Float64": pd.array([0.1, None, 3], "Float64"),
        "complex": [1j, 2, np.nan],
        "bool": [True, False, True],
        "boolean": pd.array([True, None, False], "boolean"),
        "text": pd.Series(["", None, "é\0\n😀"], dtype=object),
        "surrogate": pd.Series(["\udc80", np.nan, "NaN"], dtype=object),
        "string": pd.array(["a", None, "<NA>"], "string"),
        "no strings": pd.array([None] * 3, "string"),
        "mixed": pd.Series([[1, "a"], decimal.Decimal("1.10"), datetime.date(2024, 2, 29)], dtype=object),
        "gaps": pd.Series(["a", None, pd.NA], dtype=object),
        "category": pd.Categorical([3, None, 1], [3, 2, 1], ordered=True),
        "bins": pd.cut([1, 5, 99], [0.0, 2.0, 10.0]),
        "naive": times,
        "zoned": times.tz_localize("Europe/Paris"),
        "utc": times.tz_localize("UTC"),
        "offset": times.tz_localize(datetime.timezone(datetime.timedelta(hours=5, minutes=30))),
        "duration": pd.to_timedelta([1, None, -(10**15)]),
        "month": pd.PeriodIndex(["2024-01", None, "1960-12"], freq="M"),
        "year": pd.PeriodIndex(["2024", None, "1960"], freq="Y"),
    }


def labels(*names, name=None):
    return pd.Index(names, dtype=object, name=name, tupleize_cols=False)


def frames():
    typed = pd.DataFrame(columns())
    typed.columns = labels(*typed.columns)
    square = np.arange(9).reshape(3, 3)
    levels = pd.MultiIndex.from_arrays([[1, 1, 2], typed["zoned"], typed["category"]], names=["n", None, 0])
    days = pd.date_range("2024-01-01 00:00:00.000000001", periods=3, freq="D")
    return {
        "typed": typed,
        "no rows": typed.iloc[:0],
        "no columns": typed.iloc[:, :0],
        "nothing": pd.DataFrame(index=labels(), columns=labels()),
        "levels": pd.DataFrame(square, levels, pd.MultiIndex.from_tuples([(0, 1), (0, 2), (1, 1)])),
        "duplicates": pd.DataFrame(square, [7, 7, 7], labels("a", "a", "b", name="kind")),
        "odd names": pd.DataFrame(square, pd.RangeIndex(10, 4, -2, name="r"), labels(1, None, ("x", 2.5))),
        "days": pd.DataFrame(square, days),
        "series": pd.Series([1.5, None], labels("a", "b"), name=("x", 1)),
        "unnamed": typed["Int64"].rename(None),
    }


def check_frames(found):
    assert list(found) == list(frames())
    for name, expected in frames().items():
        check = pd.testing.assert_frame_equal if expected.ndim == 2 else pd.testing.assert_series_equal
        check(found[name], expected, check_exact=True, obj=name)
