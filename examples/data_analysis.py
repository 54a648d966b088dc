"""Sends a DataFrame in, and gets a summary and a chart back. It needs pandas and matplotlib."""

import base64
from pathlib import Path

import glovebox
import pandas as pd

customers = pd.DataFrame(
    {
        "plan": pd.Categorical(["free", "team", "team", "firm"], ["free", "team", "firm"]),
        "mrr": [0, 40, 60, 900],
    }
)

with glovebox.Sandbox.create(template="data") as box:
    box.set_variable("customers", customers)
    box.run_code("by_plan = customers.groupby('plan', observed=True).mrr.sum()")
    cell = box.run_code("by_plan.plot.bar(title='Monthly revenue');")
    by_plan = box.get_variable("by_plan")

Path("revenue.png").write_bytes(base64.b64decode(cell.results[0].png or ""))
print(by_plan.to_dict())
