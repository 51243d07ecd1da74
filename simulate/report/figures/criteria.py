"""2nG beside its estimates from the training points."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simulate.measures.catalogue import GENERALIZATION, LOO, TRAINING, WAIC
from simulate.report import text
from simulate.report.figures import canvas
from simulate.report.figures.canvas import BARS, Chart
from simulate.report.figures.curves import categories, common_axis, select, set_axis
from simulate.report.figures.marks import DODGED, Points, category_axis, draw_points
from simulate.report.run import Run, mean_and_se, measured
from simulate.report.sweep import Floats, numbers

REGULAR = f"{TRAINING.label} + 2N"


def criteria(run: Run) -> Iterator[Chart]:
    along, cells = common_axis(run)
    if len(cells := measured(cells, LOO)) < 2:
        return
    names = list(_estimates(run, cells))
    heading = BARS if along == "n" else f"n = {run.sizes[-1]:,}; {BARS}"
    if along is None:
        cells, labels, remarks = categories(run, cells)
        figure, (axes,) = canvas.sheet([""], canvas.entries(names), heading, categories=2 * len(cells))
        draw_points(axes, _points(run, cells, category_axis(axes, labels)), horizontal=True)
        axes.set_xlabel("2n × error")
    else:
        curves, remarks = select(run, cells, along)
        figure, grid = canvas.sheet([curve.label for curve in curves], canvas.entries(names), heading)
        for axes, curve in zip(grid, curves, strict=True):
            x_label = set_axis(run, axes, cells, along)
            draw_points(axes, _points(run, curve.cells, numbers(curve.cells, along)))
        canvas.label_edges(grid, x_label, "2n × error")
    caption = (
        f"{names[0]} beside its estimates from the training points, {text.in_words(names[1:])}, with bars of ±2 SE."
    )
    if REGULAR in names:
        caption += f" {REGULAR} is the estimate that holds in a regular model of dimension N (dim)."
    yield Chart("criteria", f"{caption} {DODGED} {remarks}", figure)


def _estimates(run: Run, cells: pd.DataFrame) -> dict[str, tuple[Floats, Floats]]:
    estimates = {measure.label: mean_and_se(cells, measure) for measure in (GENERALIZATION, WAIC, LOO)}
    dim = np.array([run.sweep.facts[series].dim or np.nan for series in cells.index])
    training, se = mean_and_se(cells, TRAINING)
    return estimates | ({REGULAR: (training + 2 * dim, se)} if np.isfinite(dim).any() else {})


def _points(run: Run, cells: pd.DataFrame, x: Floats) -> list[Points]:
    estimates = _estimates(run, cells).values()
    return [Points(x, mean, 2 * se, canvas.style(index)) for index, (mean, se) in enumerate(estimates)]
