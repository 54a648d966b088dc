"""Uses the data libraries that have been imported, so that what they load on first use is loaded."""

from __future__ import annotations

import io
import os
import sys
from typing import Any

TABLE = "name,day,count,share\na,2025-01-01,1,0.5\nb,2025-02-01,2,\na,,3,1.5\n"


def warm_pandas(pandas: Any) -> Any:
    frame = pandas.read_csv(io.StringIO(TABLE), parse_dates=["day"])
    frame = frame[~(frame["day"] < pandas.Timestamp("2025-01-01"))].copy()
    totals = frame.groupby(["name", "count"]).agg(rows=("day", "count"), share=("share", "mean")).round(2)
    totals.to_csv(os.devnull)
    totals.to_string()
    frame.merge(frame, on="name").pivot_table(index="name", values="share_x").to_html()
    repr(frame.describe())
    return frame


def warm_pyplot(pyplot: Any, frame: Any) -> None:
    figure, axes = pyplot.subplots()
    axes.plot([0, 1], label="line")
    axes.set_title("title")
    axes.legend()
    if frame is not None:
        frame.plot.bar(x="name", y="count", ax=axes)
    figure.savefig(io.BytesIO(), format="png")
    pyplot.close(figure)


def warm() -> None:
    frame = warm_pandas(sys.modules["pandas"]) if "pandas" in sys.modules else None
    # With no display pyplot settles on Agg. Another back end may come only with the run.
    if "matplotlib.pyplot" in sys.modules and os.environ.get("MPLBACKEND", "agg").lower() == "agg":
        warm_pyplot(sys.modules["matplotlib.pyplot"], frame)
