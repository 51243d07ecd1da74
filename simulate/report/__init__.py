"""The figures and the page of a run, made from its tables alone."""

from typing import Any

import pandas as pd

from simulate.report.canvas import export
from simulate.report.columns import finite
from simulate.report.comparisons import criteria, known_rlct, residuals
from simulate.report.over_distance import over_distance
from simulate.report.over_n import over_n, picks_null
from simulate.report.page import page

__all__ = ["render"]


def render(summary: pd.DataFrame, limits: pd.DataFrame, manifest: dict[str, Any]) -> dict[str, bytes]:
    """Return `report.html`, and each figure as `figures/<name>.png` and `.pdf`, by relative path.

    Nothing is written, and the same tables give the same bytes. Only the figures that suit the sweep are drawn.
    """
    summary, limits = finite(summary), finite(limits)
    charts = [
        *over_distance(summary),
        *known_rlct(summary),
        *over_n(summary, limits),
        *picks_null(summary),
        *criteria(summary),
        *residuals(summary),
    ]
    images = [export(chart) for chart in charts]
    files = {"report.html": page(summary, limits, manifest, images)}
    for image in images:
        files[f"figures/{image.name}.png"] = image.png
        files[f"figures/{image.name}.pdf"] = image.pdf
    return files
