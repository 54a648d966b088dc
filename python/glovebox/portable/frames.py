"""pandas' values in the tree: frames, series, indexes and its own scalars."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from . import columns, parquet
from .container import expect

if TYPE_CHECKING:
    from .values import Reader, Writer

# What pandas takes for a column, however short.
COLUMN_SIZE = 2048


def write(sink: Writer, value: Any) -> list[Any] | None:
    """None if the value is not one of pandas'."""
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return None
    if isinstance(value, pandas.DataFrame):
        return ["frame", *write_frame(sink, value)]
    if isinstance(value, pandas.Series):
        return ["series", sink.value(value.name), *write_frame(sink, value.to_frame(0))]
    if isinstance(value, pandas.Index):
        return write_index(sink, value)
    if value is pandas.NA or value is pandas.NaT:
        return ["NA" if value is pandas.NA else "NaT"]
    if isinstance(value, (pandas.Timestamp, pandas.Timedelta, pandas.Period, pandas.Interval)):
        return ["item", columns.write(sink, pandas.Series([value]))]
    return None


def write_index(sink: Writer, index: Any) -> list[Any]:
    import pandas

    names = sink.value(list(index.names))
    if isinstance(index, pandas.RangeIndex):
        return ["range", names, int(index.start), int(index.stop), int(index.step)]
    if isinstance(index, pandas.MultiIndex):
        levels = [columns.write(sink, level) for level in index.levels]
        return ["levels", names, levels, [columns.write_array(sink, codes, None) for codes in index.codes]]
    return ["index", names, columns.write(sink, index), getattr(index, "freq", None) is not None]


def write_frame(sink: Writer, frame: Any) -> list[Any]:
    """The last part places the Parquet table: how many bytes of other columns precede it, and its size."""
    index, names = write_index(sink, frame.index), write_index(sink, frame.columns)
    table = parquet.Table() if sink.parquet and len(frame) else None
    start = sink.file.tell()
    nodes = [columns.write(sink, column, table) for _, column in frame.items()]
    others = sink.file.tell() - start
    return [index, names, nodes, [others, table.write(sink)] if table and table.columns else None]


def read_table(source: Reader, place: Any) -> tuple[list[Any], int]:
    """It lies after the other columns' blobs. Gives its columns, and its size for skipping it then."""
    if place is None:
        return [], 0
    expect(source.parquet, "it holds Parquet, which was not asked for")
    others, size = place
    return parquet.read(source, source.blob_ahead(others, size)), size


def read_axis(source: Reader, node: Any) -> Any:
    expect(node[0] in ("range", "levels", "index"), "a frame's axis is not an index")
    return source.value(node)


def read_frame(source: Reader, index_node: Any, names_node: Any, nodes: list[Any], table_place: Any) -> Any:
    import pandas

    source.charge(COLUMN_SIZE * (len(nodes) + 2))
    index, names = read_axis(source, index_node), read_axis(source, names_node)
    table, table_size = read_table(source, table_place)
    found = {}
    for place, node in enumerate(nodes):
        column = columns.read(source, node, table)
        expect(len(column) == len(index), "a column is not as long as the index")
        found[place] = pandas.Series(
            column, dtype=object if column.dtype.name == "object" else None, copy=False
        )
    source.skip(table_size)
    frame = pandas.DataFrame(found, index=pandas.RangeIndex(len(index)))
    frame.index, frame.columns = index, names
    return frame


def read_series(source: Reader, name_node: Any, *parts: Any) -> Any:
    name, series = source.value(name_node), read_frame(source, *parts).iloc[:, 0].copy()
    series.name = name
    return series


def read_range(source: Reader, names: Any, start: int, stop: int, step: int) -> Any:
    import pandas

    source.charge(COLUMN_SIZE + 8 * len(range(start, stop, step)))  # pandas fills it in when it likes
    return pandas.RangeIndex(start, stop, step, name=source.value(names)[0])


def read_levels(source: Reader, names_node: Any, levels: list[Any], codes: list[Any]) -> Any:
    import pandas

    source.charge(COLUMN_SIZE * (len(levels) + 1))
    names = source.value(names_node)
    found = [columns.as_index(columns.read(source, level, [])) for level in levels]
    return pandas.MultiIndex(found, [columns.read_codes(source, node, []) for node in codes], names=names)


def read_index(source: Reader, names: Any, node: Any, is_regular: bool) -> Any:
    import pandas

    source.charge(COLUMN_SIZE)
    name = source.value(names)[0]
    index = columns.as_index(columns.read(source, node, []), name)
    if is_regular and isinstance(index, (pandas.DatetimeIndex, pandas.TimedeltaIndex)):
        return type(index)(index, freq="infer")
    return index


def read_item(source: Reader, node: Any) -> Any:
    import pandas

    return pandas.Series(columns.read(source, node, [])).iloc[0]


READERS: dict[str, Any] = {
    "frame": read_frame,
    "series": read_series,
    "range": read_range,
    "levels": read_levels,
    "index": read_index,
    "item": read_item,
    "NA": lambda _: __import__("pandas").NA,
    "NaT": lambda _: __import__("pandas").NaT,
}
