"""How far the means at the largest n lie from the theory. This needs no limit, so a run with one n has it too."""

import numpy as np

from simulate.report import text
from simulate.report.blocks import Column, Paragraph, Section, Table
from simulate.report.run import Run, gaps

HEADINGS = ("cells", "mean gap", "largest gap", "largest gap in SE", "within 2 SE")


def distance_from_theory(run: Run) -> Section:
    rows = {}
    for measure in run.measures:
        gap, scores = gaps(run.last, measure)
        if (known := np.isfinite(scores)).any():
            gap, scores = gap[known], scores[known]
            rows[measure.label] = (
                f"{len(gap):,}",
                text.number(gap.mean(), "+.4f"),
                text.number(gap[abs(gap).argmax()], "+.4f"),
                text.number(scores[abs(scores).argmax()], "+.1f"),
                f"{(abs(scores) <= 2).sum():,}",
            )
    if not rows:
        return Section("gaps", "", [])
    explanation = (
        "A gap is the mean of a measure less its theory. Where n is large enough, about 95% of the gaps are within 2 "
        "SE. A larger gap is not yet a disagreement: the theory is a limit, and a precise mean at a finite n differs "
        "from its limit."
    )
    columns = [Column(*column) for column in zip(HEADINGS, zip(*rows.values(), strict=True), strict=True)]
    table = Table(f"The gaps at n = {run.sizes[-1]:,}.", Column("measure", list(rows)), columns, ["summary.csv"])
    return Section("gaps", "Distance from the theory", [Paragraph(explanation), table])
