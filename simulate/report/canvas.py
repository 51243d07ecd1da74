"""What all figures share: colours, panels, the legend, safe text and the files.

Sizes are in inches and fixed in advance, because Matplotlib's layout engines would draw each figure twice more.
"""

import io
import itertools
import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from simulate.report.columns import Floats

type Style = dict[str, Any]
type Entry = tuple[str, Artist]

# Okabe and Ito's colours, less the yellow, which is faint on white. With 7 and 8 no pair repeats in 56 series.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<")
BARS = "error bars: ±2 SE"
GUIDE: Style = {"color": "0.45", "linewidth": 0.6}
THEORY: Style = {"color": "0.2", "linewidth": 1.0}

DPI = 200
FONT_SIZE = 8
WIDTH = 7.2
LEFT, RIGHT, TOP, BOTTOM = 0.68, 0.12, 0.12, 0.46  # around each panel
TICKS_WIDTH, TICKS_HEIGHT = 0.48, 0.2  # between panels that have no axis labels
LINE = 0.14  # of a title
LEGEND_ROW = 0.175
LEGEND_HANDLE = 0.55  # with the space around it


class Chart(NamedTuple):
    name: str
    caption: str
    figure: Figure


class Image(NamedTuple):
    name: str
    caption: str
    png: bytes
    pdf: bytes
    width: float  # in inches


def export(chart: Chart) -> Image:
    png, pdf = io.BytesIO(), io.BytesIO()
    chart.figure.savefig(png, format="png", dpi=DPI, metadata={"Software": None})
    chart.figure.savefig(pdf, format="pdf", metadata={"Creator": None, "Producer": None, "CreationDate": None})
    return Image(chart.name, chart.caption, png.getvalue(), pdf.getvalue(), chart.figure.get_figwidth())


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


def points(axes: Axes, x: Floats, y: Floats, se: Floats, look: Style) -> None:
    """Markers with bars of ±2 SE. The bars are one broken line, which draws much faster than `errorbar`."""
    ends = np.column_stack([y - 2 * se, y + 2 * se, np.full(len(y), np.nan)])
    axes.plot(np.repeat(x, 3), ends.ravel(), color=look["color"], linewidth=0.9, solid_capstyle="butt", zorder=3)
    axes.plot(x, y, zorder=3, **look)


def label(axes: Axes, x: str, y: str) -> None:
    axes.set_xlabel(x, fontsize=FONT_SIZE + 1)
    axes.set_ylabel(y, fontsize=FONT_SIZE + 1)


def label_edges(panels: Sequence[Axes], x: str, y: str) -> None:
    """Label a grid whose panels all show the same quantities: x under each column, y beside each row."""
    columns = _columns(len(panels))
    for index, axes in enumerate(panels):
        label(axes, x if index + columns >= len(panels) else "", "" if index % columns else y)


def same_y_range(panels: Sequence[Axes]) -> None:
    ranges = np.array([axes.get_ylim() for axes in panels])
    for axes in panels:
        axes.set_ylim(ranges.min(), ranges.max())


def sheet(titles: Sequence[str], legend: Sequence[Entry], heading: str) -> tuple[Figure, list[Axes]]:
    """A grid with a panel for each title, above a legend that has its own room and so covers no data."""
    columns = _columns(len(titles))
    width = 5.4 if columns == 1 else WIDTH
    # Four columns are always labelled at the edges only, and need the room.
    x_gap, y_gap = (TICKS_WIDTH, TICKS_HEIGHT) if columns == 4 else (LEFT + RIGHT, BOTTOM)
    panel_width = (width - LEFT - RIGHT - (columns - 1) * x_gap) / columns
    panel_height = panel_width * (0.68 if columns == 1 else 0.8)
    titles = [_wrap(title, panel_width + RIGHT, lines=5) for title in titles]
    title_lines = [max(len(title.splitlines()) for title in row) for row in itertools.batched(titles, columns)]
    depths = np.cumsum(TOP + LINE * np.array(title_lines) + panel_height + y_gap) - y_gap  # of each row's x axis
    figure = Figure(facecolor="white")
    height = depths[-1] + BOTTOM + _add_legend(figure, legend, heading, width)
    figure.set_size_inches(width, height)
    for index, title in enumerate(titles):
        row, column = divmod(index, columns)
        left, bottom = LEFT + column * (panel_width + x_gap), height - depths[row]
        axes = figure.add_axes((left / width, bottom / height, panel_width / width, panel_height / height))
        _dress(axes, title, ticks=7 if columns <= 2 else 5)
    return figure, figure.axes


def _columns(panels: int) -> int:
    return panels if panels <= 3 else 2 if panels == 4 else 3 if panels in (5, 6, 9) else 4


def _dress(axes: Axes, title: str, ticks: int) -> None:
    axes.set_title(title, fontsize=FONT_SIZE, loc="left", y=1, pad=5, parse_math=False, usetex=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=FONT_SIZE, length=3, pad=2)
    axes.ticklabel_format(useOffset=False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))


def _add_legend(figure: Figure, entries: Sequence[Entry], heading: str, width: float) -> float:
    """Put the legend at the foot of the figure, in as many columns as fit, and return the height that it needs."""
    texts = [_wrap(text, width - LEGEND_HANDLE - 0.2, lines=1) for text, _ in entries]
    fitting = max(1, int((width - 0.1) // (max(map(_text_width, texts)) + LEGEND_HANDLE)))
    rows = math.ceil(len(texts) / fitting)
    legend = figure.legend(
        [handle for _, handle in entries],
        texts,
        loc="lower center",
        ncols=math.ceil(len(texts) / rows),
        title=heading,
        fontsize=FONT_SIZE,
        title_fontsize=FONT_SIZE,
        columnspacing=1.6,
        frameon=False,
    )
    for text in legend.get_texts():
        text.set(parse_math=False, usetex=False)
    return (rows + bool(heading)) * LEGEND_ROW + 0.14


def _wrap(text: str, width: float, lines: int) -> str:
    """Fit a user's text into a box, breaking it between parameters where that is enough."""
    text = _printable(text)
    if _text_width(text) <= width:
        return text
    length = max(int(len(text) * width / _text_width(text)) - 1, 8)
    glued = ", ".join(part.replace(" ", "\0") if len(part) < length else part for part in text.split(", "))
    wrapped = [line.replace("\0", " ") for line in textwrap.wrap(glued, length, break_on_hyphens=False)]
    if len(wrapped) > lines:
        # The end is kept, since names often differ only there.
        half = length // 2 - 1
        wrapped[lines - 1 :] = [f"{' '.join(wrapped[lines - 1 :])[:half]}…{text[-half:]}"]
    return "\n".join(wrapped)


def _printable(text: str) -> str:
    """Spell out the characters that the font lacks, which would be empty boxes and a warning each."""
    font = get_font(findfont(FontProperties()))
    return "".join(c if c.isprintable() and font.get_char_index(ord(c)) else ascii(c)[1:-1] for c in text)


def _text_width(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=FONT_SIZE), ismath=False)[0] / 72
