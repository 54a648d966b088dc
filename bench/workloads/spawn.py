"""Processes: subprocess calls, then a multiprocessing pool."""

import multiprocessing
import subprocess

if __name__ == "__main__":
    outputs = [subprocess.check_output(["/bin/echo", str(number)]) for number in range(100)]
    with multiprocessing.Pool(2) as pool:
        absolute: list[int] = pool.map(abs, range(-2000, 0), chunksize=1)
        print(sum(map(int, outputs)), sum(absolute))
