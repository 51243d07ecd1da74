"""Points with error bars that do not overprint, and the axes that they stand on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from simulate.report.figures.canvas import Style, fitted
from simulate.report.sweep import Floats

DODGED = "Points whose bars would overprint are moved slightly sideways."
N_LABEL = "sample size n"
_STEP = 0.018  # between dodged points, as a share of the axis: about half a marker


class Points(NamedTuple):
    x: Floats
    y: Floats
    reach: Floats
    """Half the length of each bar."""
    look: Style


def draw_points(axes: Axes, series: Sequence[Points], horizontal: bool = False) -> None:
    """Set the scale of x first. With `horizontal`, x runs down the side, and the bars lie flat."""
    log = axes.get_xscale() == "log"
    x = np.concatenate([one.x for one in series])
    y, reach = np.concatenate([one.y for one in series]), np.concatenate([one.reach for one in series])
    moved = _dodged(np.log(x) if log else x, y - reach, y + reach, step=0.2 if horizontal else None)
    places = np.split(np.exp(moved) if log else moved, np.cumsum([len(one.x) for one in series])[:-1])
    for at, one in zip(places, series, strict=True):
        if horizontal:
            axes.errorbar(one.y, at, xerr=one.reach, elinewidth=0.9, zorder=3, **one.look)
        else:
            axes.errorbar(at, one.y, yerr=one.reach, elinewidth=0.9, zorder=3, **one.look)


def _dodged(x: Floats, low: Floats, high: Floats, step: float | None) -> Floats:
    """Spread each group of overlapping bars around its x, within 0.6 of the way between neighbours."""
    places, moved = np.unique(x), x.copy()
    room = 0.6 * np.diff(places).min() if len(places) > 1 else np.inf
    step = step or _STEP * np.ptp(places)
    for place in places:
        bars = np.flatnonzero((x == place) & np.isfinite(low + high))
        bars = bars[np.argsort(low[bars], kind="stable")]
        apart = low[bars][1:] > np.maximum.accumulate(high[bars])[:-1]
        for group in np.split(bars, np.flatnonzero(apart) + 1):
            if len(group) > 1:
                moved[np.sort(group)] += (np.arange(len(group)) - (len(group) - 1) / 2) * min(step, room / len(group))
    return moved


def n_axis(axes: Axes, sizes: Sequence[int], limit_at: float | None = None) -> None:
    """A logarithmic axis with a tick at each n, and one for the limit. Ticks too close for a label go without."""
    places = [*sizes, *([limit_at] if limit_at else [])]
    width = np.log(places[-1] / places[0])
    labelled = [places[0]]
    for place in places[1:]:
        if np.log(place / labelled[-1]) > 0.05 * width:
            labelled.append(place)
    plain = StrMethodFormatter("{x:,.0f}")
    axes.set_xscale("log")
    axes.set_xticks(labelled, ["limit" if place == limit_at else plain(place) for place in labelled])
    axes.set_xticks([place for place in places if place not in labelled], minor=True)
    axes.xaxis.set_minor_formatter(NullFormatter())
    if len(labelled) > 1 and np.diff(np.log(labelled)).min() < 0.19 * width:
        axes.tick_params("x", labelrotation=90)


def number_axis(axes: Axes, values: Floats) -> None:
    """Logarithmic for a sweep over several decades, and with whole ticks for whole numbers."""
    values = np.unique(values)
    if len(values) > 2 and values[0] > 0 and values[-1] >= 100 * values[0] and np.median(values) < values[-1] / 4:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    elif (values == values.round()).all():
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))


def category_axis(axes: Axes, labels: Sequence[str]) -> Floats:
    """Names down the side, the first at the top. Returns their places."""
    places = np.arange(len(labels), dtype=float)
    axes.set_yticks(places, [fitted(label, 3.4) for label in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(axis="y", color="0.92")
    return places
