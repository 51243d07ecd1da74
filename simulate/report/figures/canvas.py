"""What all figures share: Matplotlib's settings, the grid of panels and its legend, safe text, and the files."""

import io
import math
import re
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from simulate.report.blocks import Image

type Style = dict[str, Any]
type Entry = tuple[str, Artist]

# Okabe and Ito's colours, less the yellow, which is faint on white. With 7 and 8 no pair repeats in 56 series.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<")
BARS = "error bars: ±2 SE"
GUIDE: Style = {"color": "0.45", "linewidth": 0.6}
THEORY: Style = {"color": "0.2", "linewidth": 1.0}
DASHED: Style = {"linewidth": 0.8, "linestyle": (0, (4, 2.5))}

# In inches. The wide figure fills the text of a journal's page.
NARROW, WIDE = 5.4, 7.2
LINE = 0.175  # of a legend, a title or a list of categories
CHARACTER = 0.068  # of average width

_SETTINGS: Style = {
    "font.size": 8,
    "axes.labelsize": 9,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place saves a search for it at every draw
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a user's name is a $
    "pdf.fonttype": 42,  # TrueType: journals refuse Type 3
    "savefig.dpi": 200,
}
_ONE_AT_A_TIME = threading.RLock()  # Matplotlib's settings are global


class Chart(NamedTuple):
    name: str
    caption: str
    figure: Figure


@contextmanager
def own_settings() -> Iterator[None]:
    """Draw with none of the caller's settings, and give them back afterwards."""
    with _ONE_AT_A_TIME, matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)  # type: ignore[arg-type]
        yield


def export(chart: Chart) -> Image:
    # Laid out once, here. An engine set on the figure would lay it out, and draw it once more, for each file.
    ConstrainedLayoutEngine(w_pad=0.06, h_pad=0.06).execute(chart.figure)
    png, pdf = io.BytesIO(), io.BytesIO()
    chart.figure.savefig(png, format="png", metadata={"Software": None})
    chart.figure.savefig(pdf, format="pdf", metadata={"Creator": None, "Producer": None, "CreationDate": None})
    name = re.sub(r"[^\w-]", "_", chart.name)
    return Image(name, " ".join(chart.caption.split()), png.getvalue(), pdf.getvalue(), chart.figure.get_figwidth())


def style(index: int) -> Style:
    """The look of a series. Markers are hollow, so that short error bars and other series show through."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "markersize": 4.5,
        "markerfacecolor": "none",
        "markeredgewidth": 0.9,
        "linestyle": "none",
    }


def entry(label: str, look: Style) -> Entry:
    return label, Line2D([], [], **look)


def entries(labels: Sequence[str]) -> list[Entry]:
    return [entry(label or "simulation", style(index)) for index, label in enumerate(labels)]


def sheet(
    titles: Sequence[str],
    legend: Sequence[Entry],
    heading: str = BARS,
    *,
    sharex: bool = True,
    sharey: bool = True,
    categories: int = 0,
) -> tuple[Figure, list[Axes]]:
    """A panel for each title, above a legend that covers no data. `categories` makes room for as many named rows."""
    count = len(titles)
    columns = count if count <= 3 else 2 if count == 4 else 3 if count in (5, 6, 9) else 4
    rows, width = math.ceil(count / columns), NARROW if columns == 1 and not categories else WIDE
    titles = [fitted(title, width / columns - 0.3, lines=4) for title in titles]
    panel = LINE * (categories + 1) if categories else width / columns * (0.58 if columns == 1 else 0.7)
    figure = Figure()
    height = rows * (panel + LINE * max(len(title.splitlines()) for title in titles)) + 0.6
    figure.set_size_inches(width, height + _add_legend(figure, legend, heading, width))
    grid = list(figure.subplots(rows, columns, sharex=sharex, sharey=sharey, squeeze=False).flat)
    for index, (axes, title) in enumerate(zip(grid, titles, strict=False)):
        axes.set_title(title)
        axes.locator_params(nbins=6 if columns <= 2 else 4, steps=[1, 2, 5, 10])
        if index + columns >= count:
            axes.tick_params(labelbottom=True)
    for unused in grid[count:]:
        unused.remove()
    return figure, grid[:count]


def label_edges(panels: Sequence[Axes], x: str, y: str) -> None:
    """Label a grid whose panels show the same quantities: x under each column, and y beside each row."""
    columns = len({round(axes.get_position().x0, 6) for axes in panels})
    for index, axes in enumerate(panels):
        axes.set_xlabel(fitted(x, WIDE / columns) if index + columns >= len(panels) else "")
        axes.set_ylabel("" if index % columns else y)


def _add_legend(figure: Figure, legend: Sequence[Entry], heading: str, width: float) -> float:
    """Put the legend at the foot, in as many columns as fit, and return the height that it needs."""
    handle = 0.55  # with the space around it
    texts = [fitted(text, width - 2 * handle, lines=1) for text, _ in legend]
    rows = math.ceil(len(texts) / max(1, width // (CHARACTER * max(map(len, texts)) + handle)))
    handles, columns = [handle for _, handle in legend], math.ceil(len(texts) / rows)
    figure.legend(handles, texts, loc="outside lower center", ncols=columns, title=heading, columnspacing=1.6)
    return (rows + bool(heading)) * LINE + 0.15


def fitted(text: str, inches: float, lines: int = 1) -> str:
    """A user's text in a box: wrapped, and then cut in the middle, since names often differ at the end."""
    font = get_font(findfont(FontProperties()))
    # A character that the font lacks would be an empty box and a warning.
    text = "".join(c if c.isprintable() and font.get_char_index(ord(c)) else ascii(c)[1:-1] for c in text)
    # Capitals are half as wide again as the average.
    length = int(inches / CHARACTER / (1 + sum(map(str.isupper, text)) / max(len(text), 1) * 0.7))
    wrapped = textwrap.wrap(text.replace(" = ", "\0=\0"), length, break_on_hyphens=False)
    if len(wrapped) > lines:
        rest, half = " ".join(wrapped[lines - 1 :]), length // 2 - 1
        wrapped[lines - 1 :] = [f"{rest[:half]}…{rest[-half:]}"]
    return "\n".join(wrapped).replace("\0", " ")
