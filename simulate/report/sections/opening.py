"""The title and the first sentences: what was tested, against what, and what came out. Then the measures."""

from collections.abc import Iterator

import numpy as np

from simulate.estimation.limits import CONFIDENCE
from simulate.measures.catalogue import Measure
from simulate.report import text
from simulate.report.blocks import Alert, Block, Definitions, Paragraph, Section
from simulate.report.run import NO_THEORY, Run, gaps, mean_and_se, theory
from simulate.report.sections.verdicts import reasons


def title(run: Run) -> str:
    return f"{_models(run)}: {'; '.join([*_swept(run), f'n = {text.span(_sizes(run))}'])}"


def opening(run: Run) -> Section:
    return Section("summary", "What was tested", [Paragraph(_question(run)), *_findings(run), Paragraph(_method(run))])


def measures(run: Run) -> Section:
    introduction = (
        "Each measure is taken on every dataset, and then averaged over the datasets of a cell. SE is the standard "
        "error of that mean. The theory of a measure is the limit of its mean as n grows; λ is the limit of 2nG, and "
        "μ is that of 2nT."
    )
    terms = {
        measure.label: f"{text.sentence(measure.meaning)} Its column is {measure.name}." for measure in run.measures
    }
    return Section("measures", "The measures", [Paragraph(introduction), Definitions(terms)])


def _models(run: Run) -> str:
    return text.in_words(run.sweep.settings["model"].unique(), most=4)


def _sizes(run: Run) -> list[str]:
    return [f"{n:,}" for n in run.sizes]


def _swept(run: Run) -> Iterator[str]:
    """The values of each setting that varies; for a single series, its numbers."""
    settings, numeric = run.sweep.settings, run.summary.select_dtypes("number")
    for key in (
        run.sweep.varying(settings.index) if len(settings) > 1 else numeric.columns.intersection(settings.columns)
    ):
        values = [value for value in settings[key].unique() if value]
        if key != "model" and values:
            yield f"{key} = {text.span(sorted(values, key=float)) if key in numeric else text.in_words(values, most=4)}"


def _question(run: Run) -> str:
    known = run.limits.index[run.outcomes != NO_THEORY].unique()
    sources = text.in_words(dict.fromkeys(run.sweep.facts[series].source for series in known))
    swept = "; ".join(_swept(run))
    sweep = swept and f" ({swept})"
    return (
        f"This run measures the generalization error (2nG) and the training error (2nT) of {_models(run)}{sweep} on "
        f"simulated datasets of n = {text.in_words(_sizes(run), most=12)} points. "
        + (f"It compares them with {sources}." if sources else "No theory is known to compare them with.")
    )


def _findings(run: Run) -> Iterator[Block]:
    counts = run.outcomes.value_counts()
    compared = int(counts.drop(NO_THEORY, errors="ignore").sum())
    if disagreeing := counts.get("disagrees", 0):
        yield Alert(
            f"The simulation disagrees with the theory in {disagreeing:,} of {text.count_of(compared, 'comparison')}: "
            f"the {CONFIDENCE:.0%} interval of the extrapolated limit excludes the theory."
        )
    said = [" ".join(_verdicts(run, compared)), _at_largest_n(run)]
    # Where no limit was taken, the measured gaps are the finding.
    if found := " ".join(filter(None, said if run.has_limits else reversed(said))):
        yield Paragraph(found)
    if failed := int(run.summary["failed"].sum()):
        cells = text.count_of(int((run.summary["failed"] > 0).sum()), "cell")
        yield Alert(f"{text.count_of(failed, 'fit')} failed, in {cells}. The diagnostics say where.")
    if missed := int(run.missed_target.sum()):
        yield Alert(f"{text.count_of(missed, 'cell')} did not reach the target standard error.")


def _verdicts(run: Run, compared: int) -> Iterator[str]:
    counts = run.outcomes.value_counts()
    if agreeing := counts.get("agrees", 0):
        yield (
            f"The simulation agrees with the theory in {agreeing:,} of {text.count_of(compared, 'comparison')}: the "
            f"limit of a measure, as n grows, has a narrow {CONFIDENCE:.0%} interval that includes the theory."
        )
    if open_ := counts.get("inconclusive", 0):
        notes = reasons(run)
        why = notes.index[0] if len(notes) == 1 else "the table of verdicts says what would settle each"
        which = f"In {open_:,} of {text.count_of(compared, 'comparison')} the" if open_ < compared else "The"
        yield f"{which} verdict is inconclusive: the run neither confirms nor rejects the theory ({why})."


def _at_largest_n(run: Run) -> str:
    clauses = "; ".join(filter(None, (_measured(run, measure) for measure in run.main_measures)))
    return clauses and f"At n = {run.sizes[-1]:,}, {clauses}."


def _measured(run: Run, measure: Measure) -> str:
    (mean, se), (gap, scores) = mean_and_se(run.last, measure), gaps(run.last, measure)
    if np.isnan(mean).all():
        return ""
    if len(mean) == 1:
        known = text.number(theory(run.last, measure)[0])
        apart = f" ({abs(scores[0]):.1f} SE away)" if np.isfinite(scores[0]) else ""
        against = known and f" against the theory's {known}{apart}"
        return f"{measure.label} is {text.estimate(mean[0], se[0])}{against}"
    if np.isfinite(gap).any():
        return f"{measure.label} differs from its theory by up to {np.nanmax(abs(gap)):.2g}"
    return f"{measure.label} lies between {np.nanmin(mean):.3g} and {np.nanmax(mean):.3g}"


_DESIGNS = {
    "sobol": "datasets spread evenly by a scrambled Sobol sequence",
    "wishart": "datasets spread evenly by a scrambled Sobol sequence, with most points drawn as their sums of products",
    "surrogate": "datasets drawn independently, with many more that are not fitted as control variates",
    "independent": "datasets drawn independently",
}


def _method(run: Run) -> str:
    summary = run.summary
    replications = text.count_of(summary["replications"].sum(), "replication")
    designs = [f"{name} ({_DESIGNS[name]})" if name in _DESIGNS else name for name in summary["design"].unique()]
    cell = (
        "one truth, one n and one learner"
        if "learner" in summary
        else "one model, one choice of its parameters and one n"
    )
    return (
        f"A cell is {cell}; a replication is one dataset and its fit. The "
        f"run has {text.count_of(len(summary), 'cell')} and {replications}, "
        f"from seed {run.manifest['experiment']['seed']}. The sampler was "
        f"{text.in_words(summary['sampler'].dropna().unique())}, and the design was {text.in_words(designs)}."
    )
