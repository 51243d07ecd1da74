"""The page, the figures and the LaTeX table of a run, made from its tables and its manifest alone.

A new section is a file in `sections/` and a line below. A new figure is a file in `figures/` and a line there.
"""

from typing import NamedTuple

from simulate.errors import one_line
from simulate.report import latex
from simulate.report.blocks import Alert, Image, Section
from simulate.report.page import fragment, page
from simulate.report.run import Run
from simulate.report.sections.diagnostics import diagnostics
from simulate.report.sections.gaps import distance_from_theory
from simulate.report.sections.learners import differences, selection
from simulate.report.sections.means import means
from simulate.report.sections.opening import measures, opening, title
from simulate.report.sections.repeat import repeat
from simulate.report.sections.verdicts import verdicts

PAGE = "report.html"

BEFORE_FIGURES = (opening, measures, distance_from_theory)
AFTER_FIGURES = (verdicts, differences, selection, means, diagnostics, repeat)
IN_A_NOTEBOOK = (opening, verdicts, differences, selection, means)


class Report(NamedTuple):
    files: dict[str, bytes]
    """By their paths in the results folder."""
    faults: list[str]
    """Why a part is missing."""


def render(run: Run) -> Report:
    """Nothing is written, and the same tables give the same bytes."""
    images, faults = _figures(run)
    sections = [
        *(section(run) for section in BEFORE_FIGURES),
        Section(
            "figures", "Figures", [*(Alert(f"A figure could not be drawn ({fault}).") for fault in faults), *images]
        ),
        *(section(run) for section in AFTER_FIGURES),
    ]
    files = {PAGE: page(title(run), sections), latex.NAME: latex.latex(run)}
    for image in images:
        files |= {f"figures/{image.name}.png": image.png, f"figures/{image.name}.pdf": image.pdf}
    return Report(files, faults)


def notebook(run: Run) -> str:
    return fragment(section(run) for section in IN_A_NOTEBOOK)


def _figures(run: Run) -> tuple[list[Image], list[str]]:
    if len(run.summary) == 1:
        return [], []  # one cell has nothing to be drawn against, and so does not wait for Matplotlib
    try:
        from simulate.report import figures
    except Exception as error:  # Matplotlib reads the user's settings as it is imported, and raises on bad ones
        return [], [one_line(error)]
    return figures.draw(run, figures.OF_A_RUN)
