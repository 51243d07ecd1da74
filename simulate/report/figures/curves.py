"""Choosing what a figure runs along, and splitting its cells into curves."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from simulate.report import text
from simulate.report.figures.marks import N_LABEL, n_axis, number_axis
from simulate.report.run import Run
from simulate.report.sweep import numbers

MAX_CURVES = 12
MAX_POINTS = 120  # of one curve
MAX_CATEGORIES = 40


class Curve(NamedTuple):
    label: str
    cells: pd.DataFrame


class Selection(NamedTuple):
    curves: list[Curve]
    remarks: str
    """For the caption: what the curves share, and what was left out."""


def parameter_of(run: Run, cells: pd.DataFrame) -> str | None:
    """The x axis for the cells of one model at one n.

    It is the user's choice, or else the distance from the singularity, or else the swept number with the most values.
    """
    swept = [key for key in run.swept(cells) if _curve_numbers(run, cells[cells[key].notna()], key).duplicated().any()]
    for wanted in (run.x, *run.sweep.facts[cells.index[0]].distance[:1]):
        if wanted in swept:
            return wanted
    if len(cells) < len(run.last):  # beside other models, two values do not earn figures of their own
        swept = [key for key in swept if cells[key].nunique() > 2]
    return max(reversed(swept), key=lambda key: cells[key].nunique(), default=None)


def parameters(run: Run) -> dict[str, list[pd.DataFrame]]:
    """Each x axis, with the cells at the largest n of each model that runs along it."""
    found: dict[str, list[pd.DataFrame]] = {}
    for _, cells in run.last.groupby("model", sort=False):
        if along := parameter_of(run, cells):
            found.setdefault(along, []).append(cells[np.isfinite(numbers(cells, along))])
    return found


def common_axis(run: Run) -> tuple[str | None, pd.DataFrame]:
    """What every series can be drawn along, if anything, and the cells to draw: a parameter, or else n."""
    for along, models in parameters(run).items():
        if sum(map(len, models)) == len(run.last):
            return along, run.last
    return ("n", run.summary) if len(run.sizes) > 1 else (None, run.last)


def select(run: Run, cells: pd.DataFrame, along: str, cap: int = MAX_CURVES, urgent: Collection[int] = ()) -> Selection:
    """At most `cap` curves along one column, evenly chosen, and first of all those of the series in `urgent`."""
    curve_of = _curve_numbers(run, cells, along).to_numpy()
    pressing = np.unique(curve_of[cells.index.isin(urgent)])[:cap]
    others = np.setdiff1d(curve_of, pressing)
    kept = np.union1d(pressing, others[spread(len(others), cap - len(pressing))])
    groups = [cells[curve_of == number].sort_values(along, kind="stable") for number in kept]
    firsts, moving = [group.index[0] for group in groups], _moving(run, cells, along)
    thinned = [group.iloc[spread(len(group), MAX_POINTS)] for group in groups]
    remarks = [
        f"Fixed: {run.sweep.fixed(firsts, moving)}.",
        text.left_out(len(kept), len(np.unique(curve_of)), "series"),
        f"A series shows at most {MAX_POINTS} of its cells." if max(map(len, groups)) > MAX_POINTS else "",
    ]
    return Selection(list(map(Curve, run.sweep.labels(firsts, moving), thinned)), " ".join(remarks))


def categories(run: Run, cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str], str]:
    """The cells that fit in a list of names, their names, and the remarks for the caption."""
    shown = cells.iloc[spread(len(cells), MAX_CATEGORIES)]
    remarks = f"Fixed: {run.sweep.fixed(shown.index)}. {text.left_out(len(shown), len(cells), 'cells')}"
    return shown, run.cell_labels(shown), remarks


def set_axis(run: Run, axes: Axes, cells: pd.DataFrame, along: str) -> str:
    """Give the x axis its scale and ticks, and return its label."""
    if along == "n":
        n_axis(axes, run.sizes)
        return N_LABEL
    number_axis(axes, numbers(cells, along))
    in_the_paper = along in run.sweep.facts[cells.index[0]].distance
    return {"distance": "distance |a₀| ‖b₀‖", "a0": "a₀"}.get(along, along) if in_the_paper else along


def spread(count: int, cap: int) -> NDArray[np.intp]:
    """At most `cap` positions out of `count`, evenly spaced, with both ends."""
    return np.linspace(0, count - 1, min(count, cap)).round().astype(np.intp)


def _moving(run: Run, cells: pd.DataFrame, along: str) -> set[str]:
    return {key for series in cells.index.unique() for key in run.sweep.moving_with(along, series)}


def _curve_numbers(run: Run, cells: pd.DataFrame, along: str) -> pd.Series:
    """Equal for the cells of one curve."""
    settings = run.sweep.settings.loc[cells.index]
    return settings.groupby(list(settings.columns.difference(list(_moving(run, cells, along)))), sort=False).ngroup()
