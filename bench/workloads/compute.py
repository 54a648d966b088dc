"""Pure computation: a sandbox should add nothing here."""

total = 0
for number in range(6_000_000):
    total = (total * 31 + number) % 1_000_003
print(total)
