"""Figures that set one quantity against another: rlct against its known value, the criteria, the residuals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from simulate.report import canvas
from simulate.report.canvas import BARS, GUIDE, Chart, Style
from simulate.report.columns import SYMBOLS, Floats, at_largest_n, dims, measured, numbers, with_main_rlct
from simulate.report.over_distance import X_LABELS, swept_models
from simulate.report.over_n import MAX_PANELS, N_LABEL, log_n_axis
from simulate.report.series import Selection, Series, left_out, select, spread

MAX_NAMED = 24  # cells with an entry each in a legend
MAX_CELLS = 600  # in one panel
MAX_SIZES = 6
NOISE: Style = {"color": "0.9", "linewidth": 0, "zorder": 0}
CRITERIA = ("two_n_G", "two_n_WAIC", "two_n_LOO")


def known_rlct(summary: pd.DataFrame) -> Iterator[Chart]:
    rows = measured(measured(with_main_rlct(at_largest_n(summary)), "rlct"), "rlct_theory")
    if len(rows) < 2:
        return
    series, remarks = select(rows, "n", MAX_NAMED) if len(rows) <= MAX_NAMED else _pooled(rows)
    n = f"n = {rows['n'].max():,}"
    legend = [canvas.entry(one.label or "simulation", canvas.style(index)) for index, one in enumerate(series)]
    figure, (values, gaps) = canvas.sheet(["", ""], [*legend, canvas.entry("equality", GUIDE)], f"{n}; {BARS}")
    for index, (_, cells) in enumerate(series):
        known, rlct, se = (numbers(cells, name) for name in ("rlct_theory", "rlct", "rlct_se"))
        per_cent = 100 / np.where(known > 0, known, np.nan)
        canvas.points(values, known, rlct, se, canvas.style(index))
        canvas.points(gaps, known, (rlct - known) * per_cent, se * per_cent, canvas.style(index))
    values.axline((rows["rlct_theory"].min(),) * 2, slope=1, **GUIDE)
    gaps.axhline(0, **GUIDE)
    canvas.label(values, "known rlct", "measured rlct")
    canvas.label(gaps, "known rlct", "measured − known (% of known)")
    caption = f"The learning coefficient measured at {n} (±2 SE), not extrapolated, against its known value."
    yield Chart("known-rlct", f"{caption} {remarks}", figure)


def criteria(summary: pd.DataFrame) -> Iterator[Chart]:
    """2nG beside its estimates from the training data, over whatever is swept."""
    rows = measured(summary, "two_n_LOO")
    if len(rows) < 2:
        return
    along, (series, remarks) = _criteria_sweep(rows)
    names = [SYMBOLS[measure] for measure in CRITERIA]
    if any(np.isfinite(dims(one.rows)).any() for one in series):
        names.append("2nT + 2N")
    legend = [canvas.entry(name, canvas.style(index)) for index, name in enumerate(names)]
    heading = BARS if along in ("n", "cell") else f"n = {rows['n'].max():,}; {BARS}"
    figure, grid = canvas.sheet([one.label for one in series], legend, heading)
    for axes, (_, cells) in zip(grid, series, strict=True):
        _draw_criteria(axes, cells, along)
    canvas.label_edges(
        grid, {"n": N_LABEL, "distance": "distance"}.get(along, X_LABELS.get(along, along)), "2n × error"
    )
    caption = f"2nG beside its estimates from the training data: {', '.join(names[1:])} ({heading})."
    yield Chart("criteria", f"{caption} {remarks}", figure)


def residuals(summary: pd.DataFrame) -> Iterator[Chart]:
    scores = _scores(summary)
    if scores.empty:
        return
    sizes = [cells for _, cells in scores.groupby(summary["n"])]
    shown = [cells.iloc[spread(len(cells), MAX_CELLS)] for cells in sizes[-MAX_SIZES:]]
    legend = [canvas.entry(SYMBOLS[measure], canvas.style(index)) for index, measure in enumerate(scores.columns)]
    titles = [f"n = {summary['n'][cells.index[0]]:,}" for cells in shown]
    figure, grid = canvas.sheet(titles, [*legend, ("±2 SE", Patch(**NOISE))], "")
    for axes, cells in zip(grid, shown, strict=True):
        _draw_residuals(axes, numbers(summary, "cell")[cells.index], cells)
    canvas.label_edges(grid, "cell", "(value − theory)/SE")
    caption = (
        "Each cell's distance from the theory, in standard errors. The theory is the limit in n, so finite n shifts "
        "the residuals, and the more so the smaller the SE: a point outside the band is not a disagreement."
    )
    yield Chart("residuals", f"{caption} {left_out(sum(map(len, shown)), len(scores), 'cells')}", figure)


def _pooled(rows: pd.DataFrame) -> Selection:
    shown = rows.iloc[spread(len(rows), MAX_CELLS)]
    return Selection([Series("", shown)], left_out(len(shown), len(rows), "cells"))


def _criteria_sweep(rows: pd.DataFrame) -> tuple[str, Selection]:
    if models := swept_models(rows):
        # The panels share one x. The paper's models all have an a0 where only some have a distance.
        cells = pd.concat([cells for _, cells in models]).sort_index()
        for along in X_LABELS:
            if np.isfinite(numbers(cells, along)).all():
                return along, select(cells, along, MAX_PANELS)
    return ("n", select(rows, "n", MAX_PANELS)) if rows["n"].nunique() > 1 else ("cell", _pooled(rows))


def _draw_criteria(axes: Axes, cells: pd.DataFrame, along: str) -> None:
    x = numbers(cells, along)
    estimates = [(numbers(cells, measure), numbers(cells, f"{measure}_se")) for measure in CRITERIA]
    estimates.append((numbers(cells, "two_n_T") + 2 * dims(cells), numbers(cells, "two_n_T_se")))
    for index, (value, se) in enumerate(estimates):
        joined: Style = {} if along == "cell" else {"linestyle": "-", "linewidth": 0.5}
        canvas.points(axes, x, value, se, canvas.style(index) | joined)
    if along == "n":
        log_n_axis(axes, x)
    elif along == "cell":
        _cell_axis(axes, x)


def _scores(summary: pd.DataFrame) -> pd.DataFrame:
    """(M − theory)/SE for the main measures, without the cells and the measures that have none."""
    scores = {}
    for measure, rows in (("two_n_G", summary), ("two_n_T", summary), ("rlct", with_main_rlct(summary))):
        gap, se = numbers(rows, measure) - numbers(rows, f"{measure}_theory"), numbers(rows, f"{measure}_se")
        scores[measure] = pd.Series(gap / np.where(se > 0, se, np.nan), index=rows.index)
    return pd.DataFrame(scores).dropna(how="all").dropna(how="all", axis="columns")


def _draw_residuals(axes: Axes, cell: Floats, scores: pd.DataFrame) -> None:
    axes.axhspan(-2, 2, **NOISE)
    axes.axhline(0, **GUIDE)
    crowded: Style = {"markersize": 3} if len(cell) > 50 else {}
    for index, measure in enumerate(scores.columns):
        axes.plot(cell, numbers(scores, measure), **canvas.style(index) | crowded)
    reach = 1.1 * max(3.0, np.nanmax(np.abs(scores.to_numpy())))
    axes.set_ylim(-reach, reach)
    _cell_axis(axes, cell)


def _cell_axis(axes: Axes, cell: Floats) -> None:
    margin = max(0.5, 0.04 * np.ptp(cell))
    axes.set_xlim(cell.min() - margin, cell.max() + margin)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
