"""Lets sandboxed code query a database that it cannot open itself."""

import sqlite3

import glovebox

database = sqlite3.connect(":memory:")
database.execute("create table stock (item, count)")
database.executemany("insert into stock values (?, ?)", [("tea", 12), ("coffee", 30)])

with glovebox.Sandbox.create() as box:

    @box.host_function
    def in_stock(item: str) -> int:
        """The guest chooses the arguments, so treat them as you would a web request's."""
        row = database.execute("select count from stock where item = ?", [item]).fetchone()
        if row is None:
            raise LookupError(f"we do not sell {item}")
        return int(row[0])

    print(box.run_code("in_stock('tea') + in_stock('coffee')").text)
    error = box.run_code("in_stock('gin')").error
    print(error.value if error else "no error")
