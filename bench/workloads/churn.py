"""The main job: last quarter's churn from an uploaded CSV. Reads customers.csv, writes churn.csv."""

import pandas as pd

customers = pd.read_csv("customers.csv", parse_dates=["signed_up", "cancelled"])
start, end = pd.Timestamp("2025-07-01"), pd.Timestamp("2025-09-30")
active = customers[(customers.signed_up < start) & ~(customers.cancelled < start)].copy()
active["churned"] = active.cancelled.between(start, end)
active["lost_mrr"] = active.mrr.where(active.churned, 0)
table = active.groupby(["plan", "region"]).agg(
    customers=("customer", "count"), churn=("churned", "mean"), lost_mrr=("lost_mrr", "sum")
)
table.round(4).to_csv("churn.csv")
print(table.round(4).to_string())
print(f"overall churn: {active.churned.mean():.4f}")
