import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds

numbers = np.arange(500_000)
frame = pd.DataFrame({"key": numbers % 7, "value": numbers, "name": (numbers % 1000).astype(str)})
frame.to_parquet("parts", partition_cols=["key"])
frame.to_csv("all.csv", index=False)
table = pa.table(frame)
with pa.ipc.new_file("all.arrow", table.schema) as writer:
    writer.write(table)
print(pd.read_parquet("parts").groupby("key", observed=True).value.sum().tolist())
print(ds.dataset("parts", partitioning="hive").count_rows(filter=ds.field("key") == 3))
print(pa.ipc.open_file(pa.memory_map("all.arrow")).read_all()["value"][-1])
print(pl.scan_csv("all.csv").group_by("key").agg(pl.col("value").mean()).sort("key").collect().rows())
print(pl.read_parquet("parts/**/*.parquet").join(pl.read_ipc("all.arrow"), on="value").shape)
with duckdb.connect("store.duckdb") as database:
    database.sql("create table sales as select * from 'all.csv'")
with duckdb.connect("store.duckdb", read_only=True) as database:
    print(
        database.sql("select count(distinct name), median(value) from sales join frame using (value, name)")
    )
