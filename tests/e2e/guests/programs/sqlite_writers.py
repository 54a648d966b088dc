import fcntl
import multiprocessing
import os
import sqlite3
import struct

FLOCK = struct.Struct("hhqqi4x")


def connect(mode):
    return sqlite3.connect(f"{mode}.db", timeout=60, isolation_level=None)


def count_up(mode):
    database = connect(mode)
    database.execute("pragma mmap_size = 1000000")
    for _ in range(50):
        database.execute("begin immediate")
        database.execute("insert into counts select count(*), zeroblob(500) from counts")
        database.execute("commit")
    database.close()


def find_writer(mode):
    database = connect(mode)
    database.execute("pragma busy_timeout = 0")
    try:
        database.execute("begin immediate")
    except sqlite3.OperationalError as error:
        with open("wal.db-shm" if mode == "wal" else f"{mode}.db") as file:
            lock = fcntl.fcntl(file, fcntl.F_GETLK, FLOCK.pack(fcntl.F_RDLCK, 0, 0, 0, 0))
        return str(error), FLOCK.unpack(lock)[4] == os.getppid()


with multiprocessing.Pool(2) as pool:
    for mode in ["delete", "truncate", "wal"]:
        database = connect(mode)
        print(database.execute(f"pragma journal_mode = {mode}").fetchall())
        database.execute("create table counts (number unique, padding)")
        pool.map(count_up, [mode, mode])
        database.execute("begin immediate")
        print(pool.apply(find_writer, [mode]))
        database.execute("commit")
        database.execute("vacuum")
        print(database.execute("select count(*), max(number) from counts").fetchall())
        print(database.execute("pragma integrity_check").fetchall())
        database.close()
