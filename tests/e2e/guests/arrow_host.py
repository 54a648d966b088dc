"""The caller in test_sdk_data.py's checks with pyarrow, whose Python has no pytest: CHECK GUEST FORM."""

import io
import sys
from pathlib import Path
from unittest import TestCase, mock

import glovebox
import numpy as np
import pandas as pd
import sample_values
from glovebox import frames
from glovebox.portable import parquet, values

CHECK, GUEST, FORM = sys.argv[1:]
raises = TestCase().assertRaisesRegex


def exchange():
    with glovebox.Sandbox.create(python=GUEST) as box:
        box.files.write("sample_values.py", Path(sample_values.__file__))
        with mock.patch.object(
            parquet.Table, "write", autospec=True, side_effect=parquet.Table.write
        ) as wrote:
            box.set_variable("frames", sample_values.frames())
        cell = box.run_code("import sample_values as s; s.check_frames(frames); own = s.frames()")
        assert cell.error is None, cell.error
        with mock.patch.object(parquet, "read", side_effect=parquet.read) as read:
            sample_values.check_frames(box.get_variable("own", parquet=False))
            assert not read.called
            sample_values.check_frames(box.get_variable("own"))
        assert wrote.called == read.called == (FORM == "parquet")

        # Each version has its own default for strings and for dates.
        source = "pd.DataFrame({'s': ['a', None], 't': pd.to_datetime(['2024-01-02', None])})"
        box.run_code(f"import pandas as pd; usual = {source}")
        found = box.get_variable("usual")
        assert found.iloc[0].tolist() == ["a", pd.Timestamp("2024-01-02")] and found.iloc[1].isna().all()
        assert FORM != "parquet" or found.dtypes.equals(eval(source).dtypes)


def watched_extension():
    """A column whose type's code runs in whichever process opens the file, and the record of that."""
    import pyarrow as pa

    class Watched(pa.ExtensionType):
        def __init__(self):
            super().__init__(pa.int64(), "test.watched")

        def __arrow_ext_serialize__(self):
            return b""

        @classmethod
        def __arrow_ext_deserialize__(cls, *_):
            calls.append(1)
            return cls()

    calls = []
    pa.register_extension_type(Watched())
    return pa.ExtensionArray.from_storage(Watched(), pa.array([1])), calls


def as_parquet(column, **options):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table({"0": column}), file := io.BytesIO(), **options)
    return file.getvalue()


def parquet_files():
    frame = pd.DataFrame(sample_values.columns())[["Int64", "float", "zoned", "duration"]].set_index("zoned")
    code = "import pandas; pandas.read_parquet('in.parquet').to_parquet('out.parquet')"
    done = glovebox.run(code, files={"in.parquet": frame}, python=GUEST, timeout=120)
    pd.testing.assert_frame_equal(glovebox.read_frame(done.files["out.parquet"]), frame)

    column, calls = watched_extension()
    data = as_parquet(column)
    calls.clear()
    assert glovebox.read_frame(data)["0"].tolist() == [1] and not calls
    with raises(glovebox.DataException, "cannot be read as parquet"):
        glovebox.read_frame(data[:-9])
    bomb = as_parquet(np.zeros(1 << 22))
    assert len(bomb) < 1 << 16
    with raises(glovebox.NotEnoughSpaceException, "max_bytes"):
        glovebox.read_frame(bomb, max_bytes=1 << 20)


def load_table(data):
    writer = values.Writer(file := io.BytesIO())
    axis = ["range", ["list", None], 0, 1, 1]
    writer.finish(["frame", axis, axis, [["parquet", 0]], [0, writer.blob(data)]])
    return frames.load(file, "it", 1 << 20, use_parquet=True)


def forged_tables():
    import pyarrow.parquet

    bare = {"compression": "none", "store_schema": False}
    assert load_table(as_parquet([5], **bare)).iloc[0, 0] == 5

    column, calls = watched_extension()
    data = as_parquet(column, compression="none")
    calls.clear()
    with raises(glovebox.DataException, "has metadata"):
        load_table(data)
    assert not calls
    pyarrow.parquet.ParquetFile(io.BytesIO(data))
    assert calls, "merely opening it should have run the type's code"

    with raises(glovebox.DataException, "compressed"):
        load_table(as_parquet([5], store_schema=False))
    with raises(glovebox.DataException, "not one of those allowed"):
        load_table(as_parquet([[5]], **bare))
    for repeated in np.zeros(1 << 20), ["x" * 10_000] * 1000:
        data = as_parquet(repeated, **bare)
        assert len(data) < 1 << 16
        with raises(glovebox.NotEnoughSpaceException, "max_bytes"):
            load_table(data)
    prefixes = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    with raises((glovebox.DataException, glovebox.NotEnoughSpaceException), "Delta|max_bytes"):
        load_table(as_parquet(["x" * 10_000] * 1000, **bare, **prefixes))


globals()[CHECK]()
print("passed")
