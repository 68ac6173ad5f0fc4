"""A chart for each table of ratios on the performance page, so that the two cannot disagree."""

import io
import re

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

_TABLE = re.compile(r"^\| benchmark \| 1 thread \| 2 threads \|.*\n.*\n((?:\|.*\n)+)", re.MULTILINE)
_AHEAD, _BEHIND = "#2166ac", "#d6604d"


def with_charts(markdown):
    """Return the page with a chart before each table, and the charts' SVG by file name."""
    charts = {}

    def charted(table):
        rows = [[cell.strip(" `") for cell in line.split("|")[1:4]] for line in table[1].splitlines()]
        charts[name := f"charts/{len(charts)}.svg"] = _chart(
            [(x, float(one), float(two)) for x, one, two in rows]
        )
        return f"![The ratios of the next table, as bars]({name})\n\n{table[0]}"

    return _TABLE.sub(charted, markdown), charts


def _chart(rows):
    names, one, two = zip(*rows, strict=True)
    figure = Figure((8, 0.9 + 0.23 * len(rows)), layout="constrained")
    axes, places = figure.subplots(), range(len(rows))
    axes.barh(places, [x - 1 for x in one], left=1, color=[_AHEAD if x >= 1 else _BEHIND for x in one])
    axes.plot(two, places, "|", color="black", markersize=11, markeredgewidth=2)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(places, names, parse_math=False)
    axes.set(
        xscale="log", xlim=(min(*one, *two, 0.8) / 1.2, max(*one, *two) * 1.2), ylim=(len(rows) - 0.4, -0.6)
    )
    axes.set_xlabel("The peer's time over numr's. Bars: one thread. Marks: two.")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
    axes.grid(axis="x", alpha=0.3)
    figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None})
    return text.getvalue()
