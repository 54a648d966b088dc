"""A frame's numbers and strings as one Parquet table, of a kind so narrow that reading it is bounded.

Parquet's metadata can direct a reader. ARROW:schema names extension types, whose Python code runs when
the file is opened (before pyarrow 14.0.1, one of them unpickled). The `pandas` key has dtypes, zones and
labels for to_pandas to look up or parse. So a table has no metadata and to_pandas is never called. Nor is
it compressed, since a page may unpack to any size, whatever the footer says."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import arrays
from .container import OBJECT_SIZE, expect

if TYPE_CHECKING:
    from .values import Reader, Writer

OLDEST_PYARROW = 15
TYPES = arrays.INTEGERS | {"bool", "float", "double", "string"}
CHUNK_SIZE = 512


def is_available() -> bool:
    try:
        import pyarrow.parquet
    except ImportError:
        return False
    return int(pyarrow.__version__.partition(".")[0]) >= OLDEST_PYARROW


class Table:
    def __init__(self) -> None:
        self.columns: list[Any] = []

    def add(self, array: Any, kind: Any = None) -> int:
        import pyarrow

        self.columns.append(pyarrow.array(array, kind, from_pandas=False))
        return len(self.columns) - 1

    def add_strings(self, strings: Any) -> int | None:
        """None if one has a lone surrogate, which Parquet cannot hold."""
        import pyarrow

        try:
            return self.add(strings, pyarrow.string())
        except UnicodeError:
            return None

    def write(self, sink: Writer) -> int:
        import pyarrow.parquet

        table = pyarrow.table(self.columns, names=[str(place) for place in range(len(self.columns))])
        start = sink.file.tell()
        strings = [field.name for field in table.schema if field.type == pyarrow.string()]
        pyarrow.parquet.write_table(
            table,
            sink.file,
            compression="none",
            store_schema=False,
            write_statistics=False,
            use_dictionary=strings,
        )
        return sink.file.tell() - start


def check_chunks(source: Reader, metadata: Any, size: int) -> None:
    source.charge(CHUNK_SIZE * metadata.num_row_groups * metadata.num_columns)
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        expect(group.num_columns == metadata.num_columns, "the Parquet table's columns are uneven")
        for chunk in map(group.column, range(group.num_columns)):
            expect(chunk.compression == "UNCOMPRESSED", "the Parquet table is compressed")
            expect(0 <= chunk.num_values == group.num_rows, "the Parquet table's columns are uneven")
            size -= chunk.total_compressed_size
            expect(size >= 0 and chunk.total_compressed_size >= 0, "the Parquet table's columns overlap")
            source.charge(8 * chunk.num_values)


def read_strings(source: Reader, chunk: Any) -> Any:
    import numpy
    import pyarrow.compute

    lengths = pyarrow.compute.binary_length(chunk.dictionary).take(chunk.indices)
    source.charge((pyarrow.compute.sum(lengths).as_py() or 0) + OBJECT_SIZE * len(chunk.dictionary))
    words = numpy.array([*chunk.dictionary.to_pylist(), None], object)
    return words[chunk.indices.fill_null(-1).to_numpy()]


def read(source: Reader, data: bytes) -> list[Any]:
    """Gives NumPy arrays."""
    import numpy
    import pyarrow.parquet

    expect(data.endswith(b"PAR1"), "the Parquet table is cut short")
    footer = data[-8 - int.from_bytes(data[-8:-4], "little") : -8]
    expect(b"ARROW:schema" not in footer, "the Parquet table has metadata")
    source.charge(OBJECT_SIZE * len(footer))
    limits = {"thrift_string_size_limit": len(footer), "thrift_container_size_limit": len(footer)}
    file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data), **limits)
    expect(not file.metadata.metadata, "the Parquet table has metadata")
    types = [str(field.type) for field in file.schema_arrow]
    expect(TYPES.issuperset(types), "a Parquet column's type is not one of those allowed")
    check_chunks(source, file.metadata, len(data))

    # Read as dictionaries, repeated strings can be measured before they are multiplied.
    strings = [place for place, name in enumerate(types) if name == "string"]
    table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data), read_dictionary=strings, **limits).read()
    table.validate(full=True)
    found = []
    for name, column in zip(types, table.columns):
        if name == "string":
            parts = [read_strings(source, chunk) for chunk in column.chunks]
        else:
            expect(not column.null_count, "a Parquet column of numbers has nulls")
            parts = [chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks]
        found.append(numpy.concatenate(parts))
    return found
