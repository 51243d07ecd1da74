"""2nG and 2nT over the distance from the singularity: for the linear models, the paper's Figures 1 and 2."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simulate.report import canvas
from simulate.report.canvas import BARS, GUIDE, THEORY, Chart, Entry, Style
from simulate.report.columns import SYMBOLS, Floats, at_largest_n, dims, measured, numbers, settings
from simulate.report.series import Series, left_out, select, swept_column

MAX_MODELS = 6
MAX_SERIES = 12  # for one model
CURVE_POINTS = 61
X_LABELS = {"distance": "distance |a₀| ‖b₀‖", "a0": "a₀"}
TAIL: Style = {"linewidth": 0.8, "linestyle": (0, (4, 2.5))}


class Coefficient(NamedTuple):
    measure: str
    symbol: str
    field: str  # in what the theorems return
    regular: int  # its value in a regular model, divided by N


COEFFICIENTS = (Coefficient("two_n_G", "λ", "lam", 1), Coefficient("two_n_T", "μ", "mu", -1))


class Panel(NamedTuple):
    model: str
    along: str
    per_dim: bool
    series: list[Series]
    remarks: str


class Curve(NamedTuple):
    distance: Floats
    values: dict[str, Floats]


def over_distance(summary: pd.DataFrame) -> Iterator[Chart]:
    models = swept_models(summary)
    panels = [_panel(*model, alone=len(models) == 1) for model in models[:MAX_MODELS]]
    remarks = " ".join([*(panel.remarks for panel in panels), left_out(len(panels), len(models), "models")])
    for coefficient in COEFFICIENTS if panels else ():
        yield _chart(panels, coefficient, f"n = {summary['n'].max():,}", remarks)


def swept_models(summary: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """For each model that sweeps the distance or a0: that column, and its cells at the largest n."""
    models = [rows for _, rows in at_largest_n(summary).groupby("model", sort=False)]
    return [(along, rows) for rows in models if (along := swept_column(rows)) and len(measured(rows, "two_n_G"))]


def _panel(along: str, rows: pd.DataFrame, alone: bool) -> Panel:
    model = str(rows["model"].iloc[0])
    selection = select(rows, along, MAX_SERIES)
    unnamed = "simulation" if alone else model
    series = [Series(one.label or unnamed, one.rows) for one in selection.series]
    return Panel(model, along, bool(np.isfinite(dims(rows)).all()), series, selection.remarks)


def _chart(panels: list[Panel], coefficient: Coefficient, n: str, remarks: str) -> Chart:
    names = dict.fromkeys(one.label for panel in panels for one in panel.series)
    looks = {name: canvas.style(index) for index, name in enumerate(names)}
    legend = [canvas.entry(name, look) for name, look in looks.items()] + _line_entries(panels, coefficient)
    titles = [panel.model if len(panels) > 1 else "" for panel in panels]
    figure, grid = canvas.sheet(titles, legend, f"{n}; {BARS}")
    for axes, panel in zip(grid, panels, strict=True):
        _draw_panel(axes, panel, coefficient, looks)
    if all(panel.per_dim for panel in panels):
        canvas.same_y_range(grid)
    symbol = SYMBOLS[coefficient.measure]
    caption = f"{symbol} at {n} (points, ±2 SE) and, where it is known, its limit {coefficient.symbol} (lines). "
    if any(panel.per_dim for panel in panels):
        caption += "Where a model has a dim, N, both are divided by it. "
    return Chart(f"distance-{coefficient.measure}", caption + remarks, figure)


def _line_entries(panels: list[Panel], coefficient: Coefficient) -> list[Entry]:
    series = [(panel, one.rows) for panel in panels for one in panel.series]
    radial = [(panel, rows) for panel, rows in series if _obeys_theorem2(rows)]
    joined = [
        rows for _, rows in series if not _obeys_theorem2(rows) and len(measured(rows, f"{coefficient.measure}_theory"))
    ]
    tails = any(_span(panel)[1] > _tail_start(rows) for panel, rows in radial)
    lines = [
        ("theory" if joined else "Theorem 2", THEORY, bool(radial or joined)),
        ("Theorem 3", THEORY | TAIL, tails),
        ("regular model", GUIDE, any(panel.per_dim for panel in panels)),
    ]
    return [canvas.entry(name, look) for name, look, drawn in lines if drawn]


def _draw_panel(axes: Axes, panel: Panel, coefficient: Coefficient, looks: dict[str, Style]) -> None:
    measure = coefficient.measure
    curves = Counter(dims(rows)[0] for _, rows in panel.series if _obeys_theorem2(rows))
    for name, rows in panel.series:
        x, scale = numbers(rows, panel.along), dims(rows) if panel.per_dim else 1.0
        colour: Style = {"color": looks[name]["color"]}
        canvas.points(axes, x, numbers(rows, measure) / scale, numbers(rows, f"{measure}_se") / scale, looks[name])
        if _obeys_theorem2(rows):
            # A curve that several series share takes the colour of none.
            own = curves[dims(rows)[0]] == 1
            _draw_theorems(axes, rows, _span(panel), coefficient.field, colour if own else {"color": THEORY["color"]})
        else:
            lone: Style = {"marker": "_", "markersize": 12} if len(rows) == 1 else {}
            axes.plot(x, numbers(rows, f"{measure}_theory") / scale, **THEORY | colour | lone)
    quantities = f"{SYMBOLS[measure]} and {coefficient.symbol}"
    if panel.per_dim:
        axes.axhline(coefficient.regular, **GUIDE)
        quantities = f"{SYMBOLS[measure]}/N and {coefficient.symbol}/N"
    canvas.label(axes, X_LABELS[panel.along], quantities)


def _draw_theorems(axes: Axes, rows: pd.DataFrame, span: tuple[float, float], field: str, colour: Style) -> None:
    dim, (low, high) = int(dims(rows)[0]), span
    curve = _curve("theorem2", dim, low, high)
    axes.plot(curve.distance, curve.values[field] / dim, **THEORY | colour)
    if high > (start := _tail_start(rows)):
        tail = _curve("theorem3", dim, max(low, start), high)
        axes.plot(tail.distance, tail.values[field] / dim, **TAIL | colour)


def _obeys_theorem2(rows: pd.DataFrame) -> bool:
    setting = settings(rows.head(1)).iloc[0]
    radial = setting.get("prior", "normal") in ("normal", "ball") and not setting.get("b_scales")
    return bool(setting["model"] == "scaled-linear" and radial and dims(rows)[0] >= 2)


def _span(panel: Panel) -> tuple[float, float]:
    x = np.concatenate([numbers(one.rows, panel.along) for one in panel.series])
    return float(x.min()), float(x.max())


def _tail_start(rows: pd.DataFrame) -> float:
    """Theorem 3 expands in N/distance², so nearer than this it runs off the figure."""
    return float(2 * np.sqrt(max(dims(rows)[0], 4)))


@lru_cache(maxsize=64)  # both figures, and all series of one dim, share a curve
def _curve(theorem: str, dim: int, low: float, high: float) -> Curve:
    from simulate import theory  # most reports need no curve, and SciPy is slow to import

    # The curves bend within a few units of zero and are flat beyond, so the grid widens.
    distance = 4 * np.sinh(np.linspace(np.arcsinh(low / 4), np.arcsinh(high / 4), CURVE_POINTS))
    return Curve(distance, getattr(theory, theorem)(dim, distance)._asdict())
