"""A column or an index level as [kind, parts...]. Its dtype comes from a fixed list."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from . import arrays, zones
from .container import Unsupported, expect

if TYPE_CHECKING:
    from .parquet import Table
    from .values import Reader, Writer

MASKED = {name.title().replace("Ui", "UI"): name for name in arrays.PLAIN - {"bool"}} | {"boolean": "bool"}
PERIOD = r"(\d{0,4})([A-Za-z]{1,3})(-[A-Z]{3})?"
# pandas 2.2 renamed these.
PERIOD_NAMES = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}


def write_array(sink: Writer, array: Any, table: Table | None) -> list[Any]:
    if table is not None and array.dtype.name in arrays.PLAIN:
        return ["parquet", table.add(array)]
    return ["plain", arrays.write(sink, array)]


def write_strings(sink: Writer, array: Any, dtype: str, table: Table | None) -> list[Any] | None:
    """None unless all are strings but for one kind of missing value."""
    import pandas

    if dtype == "object" and pandas.api.types.infer_dtype(array, skipna=True) != "string":
        return None
    absent = pandas.isna(array)
    gaps = array[absent]
    if len(set(map(type, gaps))) > 1:
        return None
    strings = array.copy()
    strings[absent] = None
    gap = sink.value(gaps[0] if len(gaps) else None)
    if table is not None and (place := table.add_strings(strings)) is not None:
        return ["strings", dtype, gap, ["parquet", place]]
    return ["strings", dtype, gap, ["text", *arrays.write_strings(sink, strings.tolist())]]


def write(sink: Writer, column: Any, table: Table | None = None) -> list[Any]:
    """`column` is a Series or an Index. What Parquet can hold goes to `table`, if there is one."""
    import numpy
    import pandas

    dtype, array = column.dtype, column.array
    if isinstance(dtype, numpy.dtype):
        values = numpy.asarray(column)
        strings = write_strings(sink, values, "object", table) if dtype.kind == "O" else None
        return strings or write_array(sink, values, table)
    if isinstance(dtype, pandas.StringDtype):
        return write_strings(sink, numpy.asarray(array, object), dtype.name, table) or []
    if dtype.name in MASKED:
        values = array.to_numpy(MASKED[dtype.name], na_value=False if dtype.name == "boolean" else 0)
        return ["masked", write_array(sink, values, table), write_array(sink, array.isna(), table)]
    if isinstance(dtype, pandas.CategoricalDtype):
        categories = write(sink, dtype.categories)
        return ["category", categories, write_array(sink, array.codes, table), bool(dtype.ordered)]
    if isinstance(dtype, pandas.DatetimeTZDtype):
        utc = numpy.asarray(array.tz_convert(None))
        return ["zoned", arrays.write(sink, utc), zones.name_of(dtype.tz)]
    if isinstance(dtype, pandas.PeriodDtype):
        return ["periods", arrays.write(sink, array.asi8), array.freqstr]
    if isinstance(dtype, pandas.IntervalDtype):
        return ["intervals", write(sink, array.left), write(sink, array.right), array.closed]
    raise Unsupported(f"a column of {dtype} cannot cross the sandbox's wall; convert it with astype")


def read_strings(source: Reader, table: list[Any], dtype: str, gap_node: Any, content: Any) -> Any:
    import pandas

    expect(dtype in ("object", "string", "str"), "a column's type is not one of those allowed")
    gap = source.value(gap_node)
    expect(pandas.isna(gap) is True, "a missing string has a value")
    strings = (
        take(table, content[1]) if content[0] == "parquet" else arrays.read_strings(source, *content[1:])
    )
    expect(strings.dtype.kind == "O", "a column of strings holds none")
    strings[pandas.isna(strings)] = gap
    if dtype == "string":
        return pandas.array(strings, pandas.StringDtype())
    default = pandas.Series([""]).dtype  # object before pandas 3
    return pandas.array(strings, default) if dtype == "str" and default.name != "object" else strings


def take(table: list[Any], place: int) -> Any:
    """Each column is handed out once, as it was charged once."""
    column, table[place] = table[place], None
    expect(column is not None, "a column is used twice")
    return column


def read_codes(source: Reader, node: Any, table: list[Any]) -> Any:
    """pandas would convert other things, and making an int of Decimal("1e999999999") takes hours."""
    codes = read(source, node, table)
    expect(codes.dtype.name in arrays.INTEGERS, "a column's codes are not integers")
    return codes


def read_masked(source: Reader, table: list[Any], values_node: Any, mask_node: Any) -> Any:
    import pandas

    values, mask = read(source, values_node, table), read(source, mask_node, table)
    expect(values.dtype.name in arrays.PLAIN, "a column's type is not one of those allowed")
    kinds = {"b": pandas.arrays.BooleanArray, "f": pandas.arrays.FloatingArray}
    return kinds.get(values.dtype.kind, pandas.arrays.IntegerArray)(values, mask)


def read_periods(source: Reader, node: Any, frequency: str) -> Any:
    import pandas

    found = re.fullmatch(PERIOD, frequency)
    if not found:
        raise ValueError("a period's frequency is malformed")
    is_new = pandas.offsets.Hour().freqstr == "h"
    names = PERIOD_NAMES if is_new else {new: old for old, new in PERIOD_NAMES.items()}
    dtype = pandas.PeriodDtype(found[1] + names.get(found[2], found[2]) + (found[3] or ""))
    return pandas.arrays.PeriodArray(read_codes(source, ["plain", node], []), dtype=dtype)


def as_index(array: Any, name: object = None) -> Any:
    import pandas

    return pandas.Index(
        array, dtype=object if array.dtype.name == "object" else None, name=name, tupleize_cols=False
    )


def read(source: Reader, node: Any, table: list[Any]) -> Any:
    import pandas

    kind, *parts = node
    if kind == "plain":
        return arrays.read(source, *parts)
    if kind == "parquet":
        return take(table, *parts)
    if kind == "strings":
        return read_strings(source, table, *parts)
    if kind == "masked":
        return read_masked(source, table, *parts)
    if kind == "periods":
        return read_periods(source, *parts)
    if kind == "zoned":
        expect(parts[0][0].startswith("datetime64"), "a column with a zone holds no times")
        utc = pandas.DatetimeIndex(arrays.read(source, parts[0])).tz_localize("UTC")
        return utc.tz_convert(zones.for_pandas(parts[1])).array
    expect(kind in ("category", "intervals"), "a column's type is not one of those allowed")
    first, second = as_index(read(source, parts[0], table)), read(source, parts[1], table)
    if kind == "category":
        return pandas.Categorical.from_codes(second, first, ordered=bool(parts[2]))
    return pandas.arrays.IntervalArray.from_arrays(first, second, closed=parts[2])
