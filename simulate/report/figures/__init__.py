"""The figures. Each is a function that yields the charts that suit a run, which may be none."""

from collections.abc import Callable, Iterable

from simulate.errors import one_line
from simulate.report.blocks import Image
from simulate.report.figures.canvas import Chart, export, own_settings
from simulate.report.figures.criteria import criteria
from simulate.report.figures.known_rlct import known_rlct
from simulate.report.figures.learners import differences, selection
from simulate.report.figures.over_n import over_n
from simulate.report.figures.over_parameter import over_parameter
from simulate.report.figures.residuals import residuals
from simulate.report.figures.side_by_side import side_by_side
from simulate.report.figures.slope import slope as slope
from simulate.report.figures.slope import slope_beside_data

OF_A_RUN = (
    over_parameter,
    side_by_side,
    known_rlct,
    over_n,
    slope_beside_data,
    differences,
    selection,
    criteria,
    residuals,
)


def draw[Source](
    source: Source, figures: Iterable[Callable[[Source], Iterable[Chart]]]
) -> tuple[list[Image], list[str]]:
    """The images, and what went wrong with any others: one figure's fault costs no other part of a report."""
    images, faults = [], []
    with own_settings():
        for figure in figures:
            try:
                for chart in figure(source):
                    images.append(export(chart))
            except Exception as error:
                faults.append(f"{figure.__name__}: {one_line(error)}")
    return images, faults
