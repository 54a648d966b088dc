"""Eight forked workers, all alive at once, each read the whole of one 200 MB frame."""

import multiprocessing

import numpy as np
import pandas as pd

ROWS, COLUMNS, WORKERS = 2_500_000, 10, 8

frame = pd.DataFrame(np.ones((COLUMNS, ROWS)).T)
context = multiprocessing.get_context("fork")
together = context.Barrier(WORKERS)


def total(_: int) -> float:
    result = float(frame.to_numpy().sum())
    together.wait()
    return result


with context.Pool(WORKERS) as pool:
    assert pool.map(total, range(WORKERS), chunksize=1) == [ROWS * COLUMNS] * WORKERS
