"""Write the seeded, synthetic customers.csv that churn.py reads: make_customers.py PATH [ROWS]."""

import csv
import datetime
import random
import sys

rows = int(sys.argv[2]) if len(sys.argv) > 2 else 20_000
rng = random.Random(7)
with open(sys.argv[1], "w", newline="", encoding="utf-8") as file:
    out = csv.writer(file)
    out.writerow(["customer", "plan", "region", "seats", "mrr", "signed_up", "cancelled"])
    for number in range(rows):
        plan, price, risk = rng.choice([("free", 0, 0.4), ("team", 12, 0.2), ("business", 30, 0.08)])
        seats = rng.randint(1, 80)
        start = datetime.date(2024, 1, 1) + datetime.timedelta(rng.randrange(700))
        end = start + datetime.timedelta(rng.randrange(20, 500)) if rng.random() < risk else ""
        region = rng.choice(["Zürich", "São Paulo", "東京", "Austin"])
        out.writerow([f"c{number:06}", plan, region, seats, seats * price, start, end])
