"""The slope of the free energy over n, on its way to the learning coefficient."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simulate.comparison.coefficients import column_of
from simulate.geometry.coefficient.interval import LEVEL
from simulate.measures.catalogue import RLCT
from simulate.report import text
from simulate.report.coefficients import Found
from simulate.report.figures import canvas
from simulate.report.figures.canvas import DASHED, THEORY, Chart, Style
from simulate.report.figures.marks import N_LABEL
from simulate.report.run import Run, mean_and_se, measured
from simulate.report.sweep import numbers

MAX_PANELS = 16
LIMIT_AT = 22
"""Where the limit is drawn, as a power of ten."""
CURVE: Style = {"color": canvas.COLOURS[0], "linewidth": 1.0}
LIMIT: Style = canvas.style(0) | {"markerfacecolor": None}
SIMULATED = canvas.style(1)


def slope_beside_data(run: Run) -> Iterator[Chart]:
    if found := Found.of(run.further, run.manifest):
        cells = measured(run.summary, RLCT)
        if "learner" in cells:  # the curve is that of plain Bayes with the truth's own model
            cells = cells[cells.index.isin(run.limits.index[run.limits["limit_from"] == "coefficient"])]
        yield from slope(
            found, found.sweep.indexed(cells.rename(columns={key: column_of(key) for key in run.sweep.keys}))
        )


def slope(found: Found, cells: pd.DataFrame | None = None) -> Iterator[Chart]:
    """A panel for each model that has a curve. `cells` are the means of a run."""
    drawable = found.curve.index[np.isfinite(numbers(found.curve, "slope"))].unique()
    if not (shown := drawable[:MAX_PANELS].tolist()):
        return
    legend = [canvas.entry("slope", CURVE), canvas.entry("its limit, rlct", LIMIT)]
    legend += [canvas.entry("rlct from simulated data", SIMULATED)] * (cells is not None)
    legend += [canvas.entry("theory", THEORY | DASHED)] * bool(found.rows["rlct_theory"].notna().any())
    heading = f"band and bars: ±2 SE; at the limit, its {LEVEL:.0%} interval"
    figure, grid = canvas.sheet([found.labels[series] for series in shown], legend, heading, sharey=False)
    for axes, series in zip(grid, shown, strict=True):
        _draw_curve(axes, found.curve.loc[[series]], found.rows.loc[[series]])
        if cells is not None:
            own = cells[cells.index == series]
            mean, se = mean_and_se(own, RLCT)
            axes.errorbar(np.log10(numbers(own, "n")), mean, yerr=2 * se, elinewidth=0.9, **SIMULATED)
    canvas.label_edges(grid, N_LABEL, "slope, dF/d log n")
    caption = [
        "The slope of the free energy over n, found without data. Its limit is the learning coefficient, and the n at "
        "which it levels off is the n from which asymptotic theory holds.",
        "The squares are the rlct of the fits, which has the same limit." * (cells is not None),
        text.left_out(len(shown), len(drawable), "models"),
    ]
    yield Chart("slope", " ".join(caption), figure)


def _draw_curve(axes: Axes, curve: pd.DataFrame, row: pd.DataFrame) -> None:
    decades, slopes, se = np.log10(numbers(curve, "n")), numbers(curve, "slope"), numbers(curve, "slope_se")
    axes.fill_between(decades, slopes - 2 * se, slopes + 2 * se, color=CURVE["color"], alpha=0.25, linewidth=0)
    axes.plot(decades, slopes, **CURVE)
    rlct, low, high, theory = (numbers(row, name) for name in ("rlct", "rlct_low", "rlct_high", "rlct_theory"))
    axes.errorbar([LIMIT_AT], rlct, yerr=[rlct - low, high - rlct], elinewidth=0.9, **LIMIT)
    if np.isfinite(theory[0]):
        axes.axhline(theory[0], **THEORY | DASHED)
    axes.set_xticks([0, 6, 12, 18, LIMIT_AT], ["1", "10⁶", "10¹²", "10¹⁸", "∞"])
    axes.set_xticks(range(19), minor=True)
    axes.set_xlim(-0.5, LIMIT_AT + 1)
