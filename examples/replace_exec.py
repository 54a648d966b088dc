"""Runs a model's code where exec() would have: it sees one file, and a runaway loop costs one second."""

import glovebox

CODE = """
import csv
rows = list(csv.DictReader(open("orders.csv")))
print(len(rows), "orders")
open("total.txt", "w").write(str(sum(int(row["amount"]) for row in rows)))
"""

done = glovebox.run(CODE, files={"orders.csv": "id,amount\n1,30\n2,12\n"}, memory="256M")
print(done.stdout, end="")
print("total:", done.files["total.txt"].decode())

print("a mistake:", glovebox.run("1 / 0").stderr.splitlines()[-1])
print("a loop:", glovebox.run("while True: pass", timeout=1, cpu_time=60).status)
