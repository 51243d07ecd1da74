"""The main measures of cells that differ in no number, such as a sweep over priors or learners."""

from collections.abc import Iterator

import numpy as np

from simulate.report.figures import canvas
from simulate.report.figures.canvas import BARS, Chart, Style
from simulate.report.figures.curves import categories, parameters
from simulate.report.figures.marks import Points, category_axis, draw_points
from simulate.report.run import Run, mean_and_se, measured, theory

KNOWN: Style = {"color": "0.2", "marker": "|", "markersize": 10, "linestyle": "none"}


def side_by_side(run: Run) -> Iterator[Chart]:
    measures = [measure for measure in run.main_measures if len(measured(run.last, measure))]
    along_a_parameter = sum(len(cells) for models in parameters(run).values() for cells in models)
    if len(run.sizes) > 1 or along_a_parameter == len(run.last) or not measures:
        return  # other figures show every cell
    cells, labels, remarks = categories(run, run.last)
    has_theory = any(np.isfinite(theory(cells, measure)).any() for measure in measures)
    legend = canvas.entries([""]) + ([canvas.entry("theory", KNOWN)] if has_theory else [])
    heading = f"n = {run.sizes[-1]:,}; {BARS}"
    figure, grid = canvas.sheet([""] * len(measures), legend, heading, sharex=False, categories=len(cells))
    for axes, measure in zip(grid, measures, strict=True):
        places, (mean, se) = category_axis(axes, labels), mean_and_se(cells, measure)
        axes.plot(theory(cells, measure), places, **KNOWN)
        draw_points(axes, [Points(places, mean, 2 * se, canvas.style(0))], horizontal=True)
        axes.set_xlabel(measure.label)
    yield Chart("means", f"The means at n = {run.sizes[-1]:,}, with bars of ±2 SE. {remarks}", figure)
