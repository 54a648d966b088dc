"""The benign program that every layer runs: as its control, to be timed, and to have its syscalls counted."""

from collections.abc import Iterator

from runners import BenchmarkError

from compare.guest import Guest

SOURCE = """
def compute():
    words = {}
    for number in range(600_000):
        words[number * 7919 % 50_021] = str(number)
    return len("".join(sorted(words.values())))

def files(os, tempfile):
    total = 0
    with tempfile.TemporaryDirectory() as folder:
        for number in range(2000):
            with open(f"{folder}/{number}", "wb") as file:
                file.write(os.urandom(number))
        for name in os.listdir(folder):
            os.rename(f"{folder}/{name}", f"{folder}/{name}.done")
            with open(f"{folder}/{name}.done", "rb") as file:
                total = total + len(file.read())
    return total

try:
    import os, tempfile
except ImportError:
    os = None
mark("start")
print(compute())
mark("compute")
print(files(os, tempfile) if os else "refused")
mark("files")
"""
ANSWERS = {"compute": 50_021 * len("599999"), "files": sum(range(2000))}


def steps(running: Guest) -> Iterator[str]:
    """Yields `start`, then each workload that the layer allows, while the guest waits at its end."""
    running.expect("start")
    yield "start"
    for name, answer in ANSWERS.items():
        running.output = ""
        running.resume()
        running.expect(name)
        if running.output == f"{answer}\n":
            yield name
        elif running.output != "refused\n":
            raise BenchmarkError(f"{name} printed {running.output!r}, not {answer}")
    running.finish()
