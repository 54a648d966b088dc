"""Draws the workloads' times, as multiples of native, into an image."""

from pathlib import Path
from statistics import median

import tables

COLOURS = {"bubblewrap": "#b0b0b0", "gvisor": "#d9822b", "trap": "#1f6fb2", "ptrace": "#9cc3e4"}


def draw(results: dict[str, tables.Samples], path: Path) -> None:
    import matplotlib

    matplotlib.use("agg")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(9, 3.6), layout="constrained")
    for place, by_runner in enumerate(results.values()):
        peers = list(by_runner)[1:]
        for index, runner in enumerate(peers):
            ratio, width = median(tables.ratios(by_runner, runner)), 0.88 / len(peers)
            middle, label = place + (index + 0.5) * width - 0.44, None if place else runner.title
            axes.bar(middle, ratio - 1, width, bottom=1, color=COLOURS[runner.name], label=label)
            side, offset = ("bottom", 1) if ratio >= 1 else ("top", -2)
            text = f"{ratio:.{0 if ratio >= 10 else 1}f}"
            style = {"textcoords": "offset points", "ha": "center", "va": side, "fontsize": 7}
            axes.annotate(text, (middle, ratio), (0, offset), **style)
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_xticks(range(len(results)), list(results))
    axes.set_ylabel("Times native; lower is better")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1))
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
