"""Memory that grows and is freed again: mmap, munmap and page faults."""

total = 0
for _ in range(3):
    rows = [{"id": number, "name": str(number)} for number in range(500_000)]
    total += len(rows)
    del rows
print(total)
