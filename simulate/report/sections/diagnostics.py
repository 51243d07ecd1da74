"""Whether the fits can be trusted."""

import numpy as np

from simulate.measures.status import MAX_R_HAT, MIN_ESS
from simulate.report import text
from simulate.report.blocks import Alert, Block, Column, Paragraph, Section, Table, most_pressing
from simulate.report.run import Run
from simulate.report.sweep import numbers

# Per fit, on average. A fit has 1,000 draws or more by default, so this is at most 1% of them.
FEW_DIVERGENCES = 10

_COLUMNS = {
    "cell": ("number", ".0f"),
    "replications": ("replications", ",.0f"),
    "failed": ("failed fits", ",.0f"),
    "divergences": ("divergences", ",.0f"),
    "r_hat_max": ("largest R-hat", ".3f"),
    "ess_min": ("smallest ESS", ",.0f"),
}


def diagnostics(run: Run) -> Section:
    return Section("diagnostics", "Diagnostics", [*_failures(run), *_chains(run), _table(run)])


def _failures(run: Run) -> list[Block]:
    failed, fits = (int(run.summary[column].sum()) for column in ("failed", "replications"))
    blocks: list[Block] = [Paragraph("No fit failed.")]
    if failed:
        consequence = (
            "The column status of replications.csv gives the reason for each. No dataset is dropped or drawn again: a "
            "cell that has a fit with no numbers has no mean, and is missing from the figures."
        )
        blocks = [Alert(f"{failed:,} of {text.count_of(fits, 'fit')} failed."), Paragraph(consequence)]
    if missed := int(run.missed_target.sum()):
        blocks.append(
            Paragraph(
                f"{text.count_of(missed, 'cell')} stopped before the standard error fell to the target of "
                f"{run.manifest['experiment']['target_se']}, so the error bars there are wider than was asked for. "
                "Unless fits failed there, a higher cap on replications lets the run go on."
            )
        )
    return blocks


def _chains(run: Run) -> list[Block]:
    divergences, r_hat, ess = (numbers(run.summary, name) for name in ("divergences", "r_hat_max", "ess_min"))
    if np.isnan([divergences, r_hat, ess]).all(axis=1).any():
        return []
    convergence = (
        f"R-hat compares the chains of a fit, and is 1 where they agree. The effective sample size (ESS) is the number "
        f"of independent draws that they are worth. A fit fails with an R-hat above {MAX_R_HAT} or an ESS below "
        f"{MIN_ESS}; the worst here are {np.nanmax(r_hat):.3f} and {np.nanmin(ess):,.0f}."
    )
    meaning = "A divergence is a draw at which the sampler could not follow the posterior's curvature."
    per_fit = divergences / numbers(run.summary, "replications")
    found = (
        f"{meaning} The run had {np.nansum(divergences):,.0f}, or {np.nanmax(per_fit):.2g} per fit in the worst cell "
        f"(number {run.summary['cell'].iloc[int(np.nanargmax(per_fit))]})."
    )
    if not np.nansum(divergences):
        return [Paragraph(convergence), Paragraph(f"{meaning} There were none.")]
    if np.nanmax(per_fit) <= FEW_DIVERGENCES:
        harmless = (
            "So few, among the thousand or so draws of a fit, are unlikely to matter. A fit in which many of the "
            "draws diverge is made again with smaller steps."
        )
        return [Paragraph(convergence), Paragraph(f"{found} {harmless}")]
    harmful = (
        "So many divergences may matter: the draws can miss a part of the posterior, and bias the means of that cell. "
        "Check it with another sampler, or write the model in coordinates that have no funnel."
    )
    return [Paragraph(convergence), Paragraph(found), Alert(harmful)]


def _table(run: Run) -> Table:
    cells = most_pressing(run.summary, -2 * (run.summary["failed"].to_numpy() > 0) - run.missed_target.to_numpy())
    columns = [
        Column(heading, [text.number(value, form) for value in numbers(cells, name)])
        for name, (heading, form) in _COLUMNS.items()
    ]
    columns.insert(3, Column("target met", [{True: "yes", False: "no"}.get(met, "") for met in cells["target_met"]]))
    if run.summary["design"].nunique() > 1:
        columns.insert(1, Column("design", cells["design"].tolist(), False))
    flagged = (cells["failed"] > 0) | cells["target_met"].isin([False])
    caption = "The fits of each cell, with any failed fits and missed targets first. "
    caption += text.left_out(len(cells), len(run.summary), "cells")
    return Table(caption, Column("cell", run.cell_labels(cells)), columns, ["summary.csv"], flagged.tolist())
