"""The measured learning coefficient against the known one."""

from collections.abc import Iterator

import numpy as np

from simulate.measures.catalogue import RLCT
from simulate.report.figures import canvas
from simulate.report.figures.canvas import BARS, GUIDE, Chart
from simulate.report.figures.curves import select
from simulate.report.figures.marks import DODGED, Points, draw_points
from simulate.report.run import Run, mean_and_se, measured, theory

MAX_CELLS = 24


def known_rlct(run: Run) -> Iterator[Chart]:
    cells = measured(run.with_fixed_truth(run.last[theory(run.last, RLCT) > 0]), RLCT)
    if len(np.unique(theory(cells, RLCT))) < 2:
        return
    curves, remarks = select(run, cells, "n", MAX_CELLS)
    legend = [*canvas.entries([curve.label for curve in curves]), canvas.entry("equality", GUIDE)]
    figure, (left, right) = canvas.sheet(["", ""], legend, f"n = {run.sizes[-1]:,}; {BARS}", sharey=False)
    values, gaps = [], []
    for index, curve in enumerate(curves):
        known, (mean, se) = theory(curve.cells, RLCT), mean_and_se(curve.cells, RLCT)
        values.append(Points(known, mean, 2 * se, canvas.style(index)))
        gaps.append(Points(known, 100 * (mean / known - 1), 200 * se / known, canvas.style(index)))
    draw_points(left, values)
    draw_points(right, gaps)
    left.axline((theory(cells, RLCT).min(),) * 2, slope=1, **GUIDE)
    right.axhline(0, **GUIDE)
    left.set(xlabel=f"theory of {RLCT.label}", ylabel=RLCT.label)
    right.set(xlabel=f"theory of {RLCT.label}", ylabel=f"{RLCT.label} − theory (% of theory)")
    caption = f"{RLCT.label} at n = {run.sizes[-1]:,}, not extrapolated, against its theory, with bars of ±2 SE."
    yield Chart("known-rlct", f"{caption} {DODGED} {remarks}", figure)
