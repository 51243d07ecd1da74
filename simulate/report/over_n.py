"""Measures over the sample size, with their limits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from simulate.report import canvas
from simulate.report.canvas import BARS, COLOURS, THEORY, Chart, Entry, Style
from simulate.report.columns import SYMBOLS, Floats, identities, measured, numbers, with_main_rlct
from simulate.report.series import select, spread

MAX_PANELS = 16
MAX_SHARES = 14
N_LABEL = "sample size n"
LIMIT: Style = {"color": COLOURS[1], "linewidth": 1.0}
BAND: Style = {"color": COLOURS[1], "alpha": 0.16, "linewidth": 0}
KNOWN: Style = THEORY | {"linestyle": (0, (4, 2.5))}
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def over_n(summary: pd.DataFrame, limits: pd.DataFrame) -> Iterator[Chart]:
    for measure, cells in (("rlct", with_main_rlct(summary)), ("two_n_G", summary), ("two_n_T", summary)):
        rows = measured(cells, measure)
        if rows["n"].nunique() > 1:
            yield _convergence(rows, limits[limits["measure"] == measure], measure)


def picks_null(summary: pd.DataFrame) -> Iterator[Chart]:
    rows = measured(summary, "picks_null")
    if rows["n"].nunique() < 2:
        return
    series, remarks = select(rows, "n", MAX_SHARES)
    legend = [canvas.entry(one.label or "simulation", canvas.style(index)) for index, one in enumerate(series)]
    figure, (axes,) = canvas.sheet([""], legend, BARS)
    for index, (_, cells) in enumerate(series):
        look = canvas.style(index) | {"linestyle": "-", "linewidth": 0.6}
        canvas.points(axes, numbers(cells, "n"), numbers(cells, "picks_null"), numbers(cells, "picks_null_se"), look)
    log_n_axis(axes, numbers(rows, "n"))
    axes.set_ylim(-0.03, 1.03)
    canvas.label(axes, N_LABEL, "share of datasets that pick y = 0")
    caption = "The share of datasets (±2 SE) in which the Bayes factor favours y = 0. Lines only join the points."
    yield Chart("n-picks_null", f"{caption} {remarks}", figure)


def log_n_axis(axes: Axes, n: Floats) -> None:
    """Ticks in plain text, since Matplotlib's own need its slow formula parser."""
    low, high = np.log10(n.min()), np.log10(n.max())
    powers = np.arange(int(np.ceil(low)), int(np.floor(high)) + 1)
    powers = powers[:: len(powers) // 6 + 1]
    axes.set_xscale("log")
    axes.xaxis.set_minor_locator(NullLocator())
    if len(powers) >= 2:
        axes.set_xticks(10.0**powers, [f"10{str(power).translate(SUPERSCRIPTS)}" for power in powers])
    else:
        ends = np.unique(n)[spread(len(np.unique(n)), 2)]
        axes.set_xticks(ends, [f"{end:,.0f}" for end in ends])
    margin = 0.08 * (high - low) or 0.1
    axes.set_xlim(10 ** (low - margin), 10 ** (high + margin))


def _convergence(rows: pd.DataFrame, limits: pd.DataFrame, measure: str) -> Chart:
    limits = limits.set_index(identities(limits))
    series, remarks = select(rows, "n", MAX_PANELS, urgent=limits.index[limits["verdict"] == "disagrees"])
    firsts = pd.concat([one.rows.head(1) for one in series])
    found = limits[~limits.index.duplicated()].reindex(identities(firsts))
    limit, half_width = numbers(found, "limit"), numbers(found, "half_width")
    theory = numbers(firsts, f"{measure}_theory")
    figure, grid = canvas.sheet([one.label for one in series], _legend(limit, theory), BARS)
    for index, (axes, (_, cells)) in enumerate(zip(grid, series, strict=True)):
        n, value, se = (numbers(cells, name) for name in ("n", measure, f"{measure}_se"))
        canvas.points(axes, n, value, se, canvas.style(0))
        _draw_levels(axes, limit[index], half_width[index], theory[index])
        log_n_axis(axes, numbers(rows, "n"))
    canvas.label_edges(grid, N_LABEL, SYMBOLS[measure])
    caption = f"{SYMBOLS[measure]} over n (±2 SE). "
    if np.isfinite(limit).any():
        caption += "The band is the 99% interval of the extrapolated limit, the one that the verdict uses. "
    return Chart(f"n-{measure}", caption + remarks, figure)


def _legend(limit: Floats, theory: Floats) -> list[Entry]:
    entries = [canvas.entry("simulation", canvas.style(0))]
    if np.isfinite(limit).any():
        entries += [canvas.entry("limit in n", LIMIT), ("its 99% interval", Patch(**BAND))]
    if np.isfinite(theory).any():
        entries.append(canvas.entry("theory", KNOWN))
    return entries


def _draw_levels(axes: Axes, limit: float, half_width: float, theory: float) -> None:
    if np.isfinite(limit + half_width):
        axes.axhspan(limit - half_width, limit + half_width, **BAND)
    for level, look in ((limit, LIMIT), (theory, KNOWN)):
        if np.isfinite(level):
            axes.axhline(level, **look)
    axes.margins(y=0.1)
