"""Measures over the sample size, with their limits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simulate.estimation.limits import CONFIDENCE
from simulate.measures.catalogue import Measure
from simulate.report.figures import canvas
from simulate.report.figures.canvas import DASHED, THEORY, Chart, Style
from simulate.report.figures.curves import select
from simulate.report.figures.marks import DODGED, N_LABEL, Points, draw_points, n_axis
from simulate.report.run import Run, mean_and_se, measured, theory
from simulate.report.sweep import Floats, numbers

JOINED: Style = {"linestyle": "-", "linewidth": 0.4}


def over_n(run: Run) -> Iterator[Chart]:
    for measure in (*run.main_measures, *(measure for measure in run.measures if measure.is_share)):
        if (cells := measured(run.summary, measure))["n"].nunique() > 1:
            yield _chart(run, cells, measure)


def _chart(run: Run, cells: pd.DataFrame, measure: Measure) -> Chart:
    """The means; and, where several series lie too far apart for their errors to show, their gaps beside them."""
    limits = run.limits[run.limits["measure"] == measure.name]
    curves, remarks = select(run, cells, "n", urgent=limits.index[limits["verdict"] == "disagrees"].tolist())
    limits = limits.reindex([curve.cells.index[0] for curve in curves])
    known = np.array([theory(curve.cells, measure)[0] for curve in curves])
    has_limits, has_theory = np.isfinite(numbers(limits, "limit")).any(), np.isfinite(known).any()
    limit_at = run.sizes[-1] * (run.sizes[-1] / run.sizes[0]) ** 0.35 if has_limits else None

    views = {measure.label: np.zeros(len(curves))}
    if len(np.unique(known[np.isfinite(known)])) > 1:
        views[f"{measure.label} − theory"] = known
    legend = canvas.entries([curve.label for curve in curves])
    legend += [canvas.entry("theory", THEORY | DASHED)] if has_theory else []
    heading = canvas.BARS + (f"; at the limit, its {CONFIDENCE:.0%} interval" if has_limits else "")
    figure, grid = canvas.sheet([""] * len(views), legend, heading, sharey=False)
    for axes, (label, zeros) in zip(grid, views.items(), strict=True):
        n_axis(axes, run.sizes, limit_at)
        axes.set(xlabel=N_LABEL, ylabel=label)
        means = []
        for index, curve in enumerate(curves):
            mean, se = mean_and_se(curve.cells, measure)
            means.append(Points(numbers(curve.cells, "n"), mean - zeros[index], 2 * se, canvas.style(index) | JOINED))
        _draw_panel(axes, means, _limit_points(limits, zeros, limit_at), known - zeros)
    caption = [
        f"{measure.label} over n, with bars of ±2 SE. Thin lines only join the points.",
        "The right panel shows the same points less their theory." if len(views) > 1 else "",
        f"The last, filled point of a series is its extrapolated limit, with the {CONFIDENCE:.0%} interval that the "
        "verdict uses; a wide one runs off the panel." * bool(has_limits),
        DODGED if len(curves) > 1 else "",
        remarks,
    ]
    return Chart(f"n-{measure.name}", " ".join(caption), figure)


def _limit_points(limits: pd.DataFrame, zeros: Floats, at: float | None) -> list[Points]:
    values, reach = numbers(limits, "limit") - zeros, numbers(limits, "half_width")
    return [
        Points(np.array([at]), values[[k]], reach[[k]], canvas.style(k) | {"markerfacecolor": None})
        for k in range(len(values) if at else 0)
    ]


def _draw_panel(axes: Axes, means: list[Points], limits: list[Points], known: Floats) -> None:
    for level in np.unique(known[np.isfinite(known)]):
        owners = np.flatnonzero(known == level)  # a line that several series share takes the colour of none
        axes.axhline(level, **(THEORY if len(owners) > 1 else {"color": means[owners[0]].look["color"]}) | DASHED)
    draw_points(axes, [*means, *limits])
    if limits:
        axes.axvline(np.sqrt(limits[0].x[0] * max(one.x[-1] for one in means)), color="0.85", linewidth=0.6)
    # The means, the theory and the limits that reject it set the range. Other limits may widen it by a half.
    rejecting = [one for one, level in zip(limits, known, strict=False) if abs(one.y[0] - level) > one.reach[0]]
    data = np.concatenate([known, *map(_ends, [*means, *rejecting])])
    low, high = np.nanmin(data), np.nanmax(data)
    slack = (high - low) / 2 or 0.5
    everything = np.concatenate([data, *map(_ends, limits)]).clip(low - slack, high + slack)
    axes.set_ylim(np.nanmin(everything) - slack / 8, np.nanmax(everything) + slack / 8)


def _ends(points: Points) -> Floats:
    return np.concatenate([points.y, points.y - points.reach, points.y + points.reach])
