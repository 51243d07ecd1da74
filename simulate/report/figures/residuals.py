"""Each cell's gap from the theory, in standard errors, against whatever varies."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from simulate.measures.catalogue import Measure
from simulate.report.figures import canvas
from simulate.report.figures.canvas import GUIDE, Chart, Style
from simulate.report.figures.curves import categories, common_axis, select, set_axis
from simulate.report.figures.marks import category_axis
from simulate.report.run import Run, gaps
from simulate.report.sweep import numbers

NOISE: Style = {"color": "0.9", "linewidth": 0, "zorder": 0}
LABEL = "(mean − theory)/SE"


def residuals(run: Run) -> Iterator[Chart]:
    along, cells = common_axis(run)
    measures = [measure for measure in run.main_measures if np.isfinite(gaps(cells, measure)[1]).any()]
    if not measures:
        return
    cells = cells[np.isfinite([gaps(cells, measure)[1] for measure in measures]).any(axis=0)]
    heading = "" if along == "n" else f"n = {run.sizes[-1]:,}"
    figure, remarks = _along(run, cells, along, measures, heading) if along else _listed(run, cells, measures, heading)
    caption = (
        f"The gap between each mean{heading and f' at {heading}'} and its theory, in standard errors. The theory is "
        "the limit in n, so a point outside the band of ±2 SE is not yet a disagreement."
    )
    yield Chart("residuals", f"{caption} {remarks}", figure)


def _along(run: Run, cells: pd.DataFrame, along: str, measures: list[Measure], heading: str) -> tuple[Figure, str]:
    curves, remarks = select(run, cells, along)
    legend = [*canvas.entries([curve.label for curve in curves]), ("±2 SE", Patch(**NOISE))]
    figure, grid = canvas.sheet([measure.label for measure in measures], legend, heading)
    for axes, measure in zip(grid, measures, strict=True):
        x_label = set_axis(run, axes, cells, along)
        axes.axhspan(-2, 2, **NOISE)
        axes.axhline(0, **GUIDE)
        for index, curve in enumerate(curves):
            axes.plot(numbers(curve.cells, along), gaps(curve.cells, measure)[1], **canvas.style(index))
    canvas.label_edges(grid, x_label, LABEL)
    return figure, remarks


def _listed(run: Run, cells: pd.DataFrame, measures: list[Measure], heading: str) -> tuple[Figure, str]:
    cells, labels, remarks = categories(run, cells)
    legend = [*canvas.entries([measure.label for measure in measures]), ("±2 SE", Patch(**NOISE))]
    figure, (axes,) = canvas.sheet([""], legend, heading, categories=len(cells))
    places = category_axis(axes, labels)
    axes.axvspan(-2, 2, **NOISE)
    axes.axvline(0, **GUIDE)
    for index, measure in enumerate(measures):
        axes.plot(gaps(cells, measure)[1], places, **canvas.style(index))
    axes.set_xlabel(LABEL)
    return figure, remarks
