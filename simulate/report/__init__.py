"""The page, the figures and the LaTeX table of a run, made from its tables and its manifest alone.

A new section is a file in `sections/` and a line below. A new figure is a file in `figures/` and a line there.
"""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import NamedTuple

import pandas as pd

from simulate.comparison.coefficients import COEFFICIENTS
from simulate.errors import one_line
from simulate.report import latex, text
from simulate.report.blocks import Alert, Image, Section
from simulate.report.coefficients import Found, coefficients, coefficients_of_run
from simulate.report.page import fragment, page
from simulate.report.run import Run
from simulate.report.sections.diagnostics import diagnostics
from simulate.report.sections.gaps import distance_from_theory
from simulate.report.sections.learners import differences, selection
from simulate.report.sections.means import means
from simulate.report.sections.opening import measures, opening, title
from simulate.report.sections.repeat import repeat, repeating
from simulate.report.sections.verdicts import verdicts
from simulate.storage.manifest import Manifest

PAGE = "report.html"

BEFORE_FIGURES = (opening, measures, distance_from_theory)
AFTER_FIGURES = (verdicts, coefficients_of_run, differences, selection, means, diagnostics, repeat)
IN_A_NOTEBOOK = (opening, verdicts, differences, selection, means)

type Drawn = tuple[list[Image], list[str]]
"""The images, and the faults of any others."""


class Report(NamedTuple):
    files: dict[str, bytes]
    """By their paths in the results folder."""
    faults: list[str]
    """Why a part is missing."""


def render(run: Run) -> Report:
    """Nothing is written, and the same tables give the same bytes."""
    # One cell has nothing to be drawn against, and so does not wait for Matplotlib.
    images, faults = _drawn(lambda figures: figures.draw(run, figures.OF_A_RUN)) if len(run.summary) > 1 else ([], [])
    sections = [
        *(section(run) for section in BEFORE_FIGURES),
        _figures(images, faults),
        *(section(run) for section in AFTER_FIGURES),
    ]
    return Report({PAGE: page(title(run), sections), latex.NAME: latex.latex(run)} | _files(images), faults)


def render_coefficients(tables: Mapping[str, pd.DataFrame], manifest: Manifest) -> Report:
    """The report of `simulate coefficient`."""
    found = Found.of(tables, manifest)
    images, faults = _drawn(lambda figures: figures.draw(found, [figures.slope]))
    models = text.in_words(tables[COEFFICIENTS]["model"].unique(), most=4)
    sections = [coefficients(found), _figures(images, faults), repeating(manifest, "coefficient")]
    return Report({PAGE: page(f"The learning coefficient of {models}", sections)} | _files(images), faults)


def notebook(run: Run) -> str:
    return fragment(section(run) for section in IN_A_NOTEBOOK)


def notebook_of_coefficients(tables: Mapping[str, pd.DataFrame], manifest: Manifest) -> str:
    return fragment([coefficients(Found.of(tables, manifest))])


def _drawn(draw: Callable[[ModuleType], Drawn]) -> Drawn:
    try:
        from simulate.report import figures
    except Exception as error:  # Matplotlib reads the user's settings as it is imported, and raises on bad ones
        return [], [one_line(error)]
    return draw(figures)


def _figures(images: list[Image], faults: list[str]) -> Section:
    alerts = (Alert(f"A figure could not be drawn ({fault}).") for fault in faults)
    return Section("figures", "Figures", [*alerts, *images])


def _files(images: list[Image]) -> dict[str, bytes]:
    formats = (
        (image.name, kind, content) for image in images for kind, content in (("png", image.png), ("pdf", image.pdf))
    )
    return {f"figures/{name}.{kind}": content for name, kind, content in formats}
