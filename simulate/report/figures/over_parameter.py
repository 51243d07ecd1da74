"""The main measures over a swept number. Over the distance, these are the paper's Figures 1 and 2."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simulate.measures.catalogue import RLCT, InTheLimit, Measure
from simulate.report import text
from simulate.report.figures import canvas
from simulate.report.figures.canvas import BARS, DASHED, GUIDE, THEORY, Chart, Style
from simulate.report.figures.curves import Curve, parameters, select, set_axis
from simulate.report.figures.marks import DODGED, Points, draw_points
from simulate.report.run import Run, mean_and_se, measured, theory
from simulate.report.sweep import OF_A_LEARNER, Floats, numbers

MAX_MODELS = 6
CURVE_POINTS = 61
LINES: dict[str, Style] = {"Theorem 2": THEORY, "Theorem 3": THEORY | DASHED, "theory": THEORY, "regular model": GUIDE}


def over_parameter(run: Run) -> Iterator[Chart]:
    for along, models in parameters(run).items():
        for measure in run.main_measures:
            drawn = [cells for model in models if len(cells := measured(model, measure))]
            if drawn and (measure is not RLCT or len(run.with_fixed_truth(pd.concat(drawn)))):
                yield _chart(run, drawn, along, measure)


def _chart(run: Run, models: list[pd.DataFrame], along: str, measure: Measure) -> Chart:
    titles, models = _panels(run, models, along)
    panels = [select(run, cells, along) for cells in models[:MAX_MODELS]]
    # The paper divides by N, which brings the curves of all dims to one scale.
    per_dim = all(
        run.sweep.facts[series].dim and along in run.sweep.facts[series].distance for series in pd.concat(models).index
    )
    labels = list(dict.fromkeys(curve.label for panel in panels for curve in panel.curves))
    lines = [_lines(run, curve, along, measure) for panel in panels for curve in panel.curves]
    names = {name for found in lines for name in found} | ({"regular model"} if per_dim else set())
    if {"theory", "Theorem 2"} <= names:
        names.remove("Theorem 2")  # they look alike, and the first covers both
    legend = [*canvas.entries(labels), *(canvas.entry(name, look) for name, look in LINES.items() if name in names)]
    figure, grid = canvas.sheet(titles[:MAX_MODELS], legend, f"n = {run.sizes[-1]:,}; {BARS}")
    for axes, panel in zip(grid, panels, strict=True):
        x_label = set_axis(run, axes, pd.concat(models), along)
        looks = [canvas.style(labels.index(curve.label)) for curve in panel.curves]
        _draw_panel(run, axes, list(zip(panel.curves, looks, strict=True)), along, measure, per_dim)
    canvas.label_edges(grid, x_label, f"{measure.label}/N" if per_dim else measure.label)
    caption = [
        f"{measure.label} over {along} at n = {run.sizes[-1]:,}, with bars of ±2 SE.",
        "Lines are the theory." if any(lines) else "",
        "Theorem 3 is its expansion for large distances." if "Theorem 3" in names else "",
        "All values are divided by the dimension N (dim)." if per_dim else "",
        DODGED if len(labels) > 1 else "",
        *(panel.remarks for panel in panels),
        text.left_out(len(panels), len(models), "models"),
    ]
    return Chart(f"{along}-{measure.name}", " ".join(caption), figure)


def _panels(run: Run, models: list[pd.DataFrame], along: str) -> tuple[list[str], list[pd.DataFrame]]:
    """A title and the cells for each model; or, with several learners, for each of a few truths."""
    cells = pd.concat(models)
    if "learner" in cells and cells["learner"].nunique() > 1:
        labels = np.array(run.sweep.labels(cells.index, {*OF_A_LEARNER, *run.sweep.moving_with(along, cells.index[0])}))
        if len(titles := list(dict.fromkeys(labels.tolist()))) <= MAX_MODELS:
            return titles, [cells[labels == title] for title in titles]
    return [cells["model"].iloc[0] if len(models) > 1 else "" for cells in models], models


def _draw_panel(
    run: Run, axes: Axes, curves: list[tuple[Curve, Style]], along: str, measure: Measure, per_dim: bool
) -> None:
    points = []
    for curve, look in curves:
        scale = (per_dim and run.sweep.facts[curve.cells.index[0]].dim) or 1
        mean, se = mean_and_se(curve.cells, measure)
        points.append(Points(numbers(curve.cells, along), mean / scale, 2 * se / scale, look))
        for name, (x, y) in _lines(run, curve, along, measure).items():
            lone: Style = {"marker": "_", "markersize": 12} if len(x) == 1 else {}
            axes.plot(x, y / scale, **LINES[name] | lone | {"color": look["color"]})
    draw_points(axes, points)
    if per_dim and measure.limit:
        axes.axhline(measure.limit.of_lambda - measure.limit.of_mu, **GUIDE)  # λ = N and μ = −N


def _lines(run: Run, curve: Curve, along: str, measure: Measure) -> dict[str, tuple[Floats, Floats]]:
    """The theory of a curve: the theorems where they give it, and else the tables' values, joined."""
    facts, x, known = run.sweep.facts[curve.cells.index[0]], numbers(curve.cells, along), theory(curve.cells, measure)
    if np.isnan(known).all():
        return {}
    if not (facts.obeys_theorem2 and facts.dim and facts.dim > 1 and measure.limit and along == facts.distance[0]):
        return {"theory": (x, known)}
    distance, values = _theorem("theorem2", facts.dim, x[0], x[-1], measure.limit)
    if len(x) == 1 or not np.allclose(values[[0, -1]], known[[0, -1]], atol=1e-4):
        return {"theory": (x, known)}  # a learner other than Bayes has a theory of its own
    lines = {"Theorem 2": (distance, values)}
    # Theorem 3 expands in N/distance², so nearer than this it runs off the figure.
    if x[-1] > (start := 2 * np.sqrt(max(facts.dim, 4))):
        lines["Theorem 3"] = _theorem("theorem3", facts.dim, max(x[0], start), x[-1], measure.limit)
    return lines


def _theorem(name: str, dim: int, low: float, high: float, limit: InTheLimit) -> tuple[Floats, Floats]:
    distance, lam, mu = _coefficients(name, dim, low, high)
    return distance, limit.of_lambda * lam + limit.of_mu * mu


@lru_cache(maxsize=64)  # the figures of all measures share them
def _coefficients(name: str, dim: int, low: float, high: float) -> tuple[Floats, Floats, Floats]:
    from simulate import theory  # most reports need no curve, and SciPy is slow to import

    # The curves bend within a few units of zero and are flat beyond, so the grid widens.
    distance = 4 * np.sinh(np.linspace(np.arcsinh(low / 4), np.arcsinh(high / 4), CURVE_POINTS)).clip(low / 4, high / 4)
    return distance, *getattr(theory, name)(dim, distance)
