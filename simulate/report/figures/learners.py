"""The paired differences between learners, and what each criterion picks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from simulate.measures.catalogue import MEASURES
from simulate.report import text
from simulate.report.figures import canvas
from simulate.report.figures.canvas import BARS, COLOURS, GUIDE, Chart, Style
from simulate.report.figures.curves import categories, common_axis, select, set_axis, spread
from simulate.report.figures.marks import DODGED, Points, category_axis, draw_points
from simulate.report.figures.over_n import JOINED
from simulate.report.run import Run
from simulate.report.sections.learners import COMPARED, DIFFERENCES, SELECTION, caption_of, contested
from simulate.report.sweep import OF_A_LEARNER, numbers

MAX_BARS = 16
_HATCHES = ("", "////", "....")  # for more learners than colours


def differences(run: Run) -> Iterator[Chart]:
    rows = run.paired(DIFFERENCES)
    if not np.isfinite(numbers(rows, "difference")).any():
        return
    along, cells = common_axis(run)
    rows = rows[rows["cell"].isin(cells["cell"])]
    parts = [rows[rows["measure"] == measure.name] for measure in COMPARED]
    heading, titles = BARS if along == "n" else f"n = {run.sizes[-1]:,}; {BARS}", [""] * len(parts)
    names = [f"difference in {measure.label}" for measure in COMPARED]
    if along is None:
        shown, labels, remarks = categories(run, parts[0])
        figure, grid = canvas.sheet(titles, canvas.entries([""]), heading, sharex=False, categories=len(shown))
        for axes, part, name in zip(grid, parts, names, strict=True):
            points = _points(part.loc[shown.index], "n", canvas.style(0))._replace(x=category_axis(axes, labels))
            draw_points(axes, [points], horizontal=True)
            axes.axvline(0, **GUIDE)
            axes.set_xlabel(name)
    else:
        curves, remarks = select(run, parts[0], along)
        figure, grid = canvas.sheet(titles, canvas.entries([curve.label for curve in curves]), heading, sharey=False)
        for axes, part, name in zip(grid, parts, names, strict=True):
            axes.set(xlabel=set_axis(run, axes, part, along), ylabel=name)
            drawn = select(run, part, along).curves
            draw_points(axes, [_points(one.cells, along, canvas.style(k) | JOINED) for k, one in enumerate(drawn)])
            axes.axhline(0, **GUIDE)
    caption = f"{caption_of(run, DIFFERENCES)}, with bars of ±2 SE. Below zero in 2nG, it predicts better."
    yield Chart("differences", f"{caption} {DODGED} {remarks}", figure)


def _points(rows: pd.DataFrame, along: str, look: Style) -> Points:
    return Points(numbers(rows, along), numbers(rows, "difference"), 2 * numbers(rows, "difference_se"), look)


def selection(run: Run) -> Iterator[Chart]:
    """A panel for each criterion, and in it a bar for each truth and n, which the learners share."""
    rows = contested(run)
    if not np.isfinite(numbers(rows, "share")).any():
        return
    rows = rows.assign(bar=run.cell_labels(rows, OF_A_LEARNER))
    bars = rows.drop_duplicates("bar")
    shown = bars.iloc[spread(len(bars), MAX_BARS)]
    looks = {label: _look(k) for k, label in enumerate(rows.sort_values("cell")["learner"].unique())}
    criteria = rows["criterion"].unique()
    legend = [(label, Patch(**look)) for label, look in looks.items()]
    figure, grid = canvas.sheet([MEASURES[name].label for name in criteria], legend, "", categories=len(shown))
    for axes, name in zip(grid, criteria, strict=True):
        places, left = category_axis(axes, shown["bar"].tolist()), np.zeros(len(shown))
        for label, look in looks.items():
            own = rows[(rows["criterion"] == name) & (rows["learner"] == label)].set_index("bar").reindex(shown["bar"])
            shares = np.nan_to_num(numbers(own, "share"))
            axes.barh(places, shares, left=left, zorder=3, **look)
            left += shares
        axes.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    canvas.label_edges(grid, "share of datasets", "")
    largest = np.nan_to_num(numbers(rows, "share_se")).max()
    caption = f"{caption_of(run, SELECTION)}. The largest standard error is {largest:.2g}."
    yield Chart("selection", f"{caption} {text.left_out(len(shown), len(bars), 'truths and sizes')}", figure)


def _look(index: int) -> Style:
    hatch = _HATCHES[index // len(COLOURS) % len(_HATCHES)]
    return {"facecolor": COLOURS[index % len(COLOURS)], "edgecolor": "white", "linewidth": 0.5, "hatch": hatch}
