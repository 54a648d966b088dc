"""Prints docs/syscalls.md from the dispatch table. `./dev format` saves it, and `./dev lint` compares it."""

import re
import textwrap
from collections import defaultdict
from pathlib import Path

TABLE = Path(__file__).resolve().parents[1] / "sentry" / "syscalls" / "table"
ROW = re.compile(r'^(SYSCALL|PARTIAL|REFUSED)\((\w+)(?:,\s*(E[A-Z]+)(?=,\s*"))?(?:,((?:\s*"[^"]*")+))?', re.M)
OPENING = """\
# Syscalls

`./dev format` writes this page from the dispatch table in `sentry/syscalls/table/`. Of the x86-64 calls,
{SYSCALL} are served in full, {PARTIAL} in part, and {REFUSED} are refused. A refused call is named
under `unsupported` in the report. So is any other number, which gives ENOSYS."""


def read_rows():
    """Gives {kind: {the cells that calls share: their names}}."""
    groups = defaultdict(lambda: defaultdict(list))
    for path in sorted(TABLE.glob("*.def")):
        for kind, name, error, strings in ROW.findall(path.read_text()):
            note = "".join(re.findall(r'"([^"]*)"', strings)).replace("|", r"\|")
            cells = {"SYSCALL": (path.stem,), "PARTIAL": (note,), "REFUSED": (error, note)}[kind]
            groups[kind][cells].append(name)
    return groups


def listing(names):
    return ", ".join(f"`{name}`" for name in sorted(names))


def print_table(headings, rows):
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in sorted(rows):
        print(f"| {' | '.join(row)} |")


def main():
    groups = read_rows()
    counts = {kind: sum(map(len, group.values())) for kind, group in groups.items()}
    title, text = OPENING.format(**counts).split("\n\n")
    print(f"{title}\n\n{textwrap.fill(text, 120)}\n\n## In full\n")
    print_table(["Family", "Calls"], [(*cells, listing(names)) for cells, names in groups["SYSCALL"].items()])
    for kind, title, headings in [
        ("PARTIAL", "In part", ["Calls", "What is missing"]),
        ("REFUSED", "Refused", ["Calls", "Error", "Why"]),
    ]:
        print(f"\n## {title}\n")
        print_table(headings, [(listing(names), *cells) for cells, names in groups[kind].items()])


if __name__ == "__main__":
    main()
