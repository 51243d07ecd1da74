"""A run as the page, the figures and the terminal see it: its tables, by series, and the facts of its models."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from simulate.comparison.facts import KnownFacts
from simulate.errors import InputError, choices
from simulate.measures.catalogue import GENERALIZATION, MEASURES, RLCT, TRAINING, Measure
from simulate.report.sweep import Floats, Sweep, numbers
from simulate.storage.manifest import Manifest

NO_THEORY = "no theory"
OUTCOMES = ("disagrees", "inconclusive", "agrees", NO_THEORY)  # the most pressing first
LIMIT_COLUMNS = ("measure", "limit", "limit_se", "half_width", "theory", "verdict", "note")


@dataclass(frozen=True, eq=False)
class Run:
    summary: pd.DataFrame
    """Indexed by series, as `limits` is."""
    limits: pd.DataFrame
    sweep: Sweep
    manifest: Manifest
    further: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Any other tables, by file name."""
    x: str | None = None
    """The parameter that the user wants on the x axis."""

    @classmethod
    def of(
        cls,
        summary: pd.DataFrame,
        limits: pd.DataFrame,
        manifest: Manifest,
        further: Mapping[str, pd.DataFrame] | None = None,
        x: str | None = None,
    ) -> "Run":
        # The two tables are joined on the columns that they share: the model, its parameters, and the learner.
        keys = [key for key in summary.columns if key in limits and key not in ("n", *LIMIT_COLUMNS)]
        sweep = Sweep(summary, keys, KnownFacts(manifest))
        run = cls(sweep.indexed(summary), sweep.indexed(limits), sweep, manifest, further or {}, x)
        if x is not None and x not in (swept := run.swept(run.summary)):
            allowed = choices(x, swept) if swept else "this run sweeps no parameter that is a number"
            raise InputError(f"x = {x!r} is not a swept number; {allowed}")
        return run

    @cached_property
    def measures(self) -> list[Measure]:
        return [measure for measure in MEASURES.values() if measure.name in self.summary]

    @cached_property
    def main_measures(self) -> list[Measure]:
        """Those that the figures and the terminal show."""
        return [GENERALIZATION, TRAINING, *([RLCT] if len(self.with_fixed_truth(self.last)) else [])]

    def with_fixed_truth(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The cells of those models whose truth never depends on n. In the others, `rlct` is only λ/2 again."""
        moving = self.sweep.settings["model"][[facts.truth_moves for facts in self.sweep.facts]]
        return cells[~cells["model"].isin(moving.unique())]

    @cached_property
    def sizes(self) -> list[int]:
        return sorted(self.summary["n"].unique().tolist())

    @cached_property
    def last(self) -> pd.DataFrame:
        """The cells at the largest n: one for each series."""
        return self.summary[self.summary["n"] == self.sizes[-1]]

    @cached_property
    def outcomes(self) -> pd.Series:
        """The verdict of each row of `limits`. A row without a theory has nothing to agree with."""
        return self.limits["verdict"].astype("str").where(self.limits["theory"].notna().to_numpy(), NO_THEORY)

    @cached_property
    def has_limits(self) -> bool:
        return bool(np.isfinite(numbers(self.limits, "limit")).any())

    @property
    def missed_target(self) -> pd.Series:
        return self.summary["target_met"].isin([False])

    def paired(self, name: str) -> pd.DataFrame:
        """A further table, if the run has it, by series and with the number and the settings of each row's cell."""
        if (table := self.further.get(name)) is None or table.empty:
            return pd.DataFrame()
        cells = self.summary[["cell", *self.sweep.keys, "n"]]
        return self.sweep.indexed(table.merge(cells, on=[key for key in cells if key in table]))

    def swept(self, cells: pd.DataFrame) -> list[str]:
        """The parameters that are numbers, and take several values in these cells."""
        numeric = cells[self.sweep.keys].select_dtypes("number")
        if "learner" in cells and cells["learner"].nunique() != cells["beta"].nunique():
            numeric = numeric.drop(columns="beta")  # a curve over β would join learners that differ in more
        return [str(key) for key in numeric if numeric[key].nunique() > 1]

    def cell_labels(self, cells: pd.DataFrame, without: Collection[str] = ()) -> list[str]:
        sizes = [f"n = {n:,}" for n in cells["n"]]
        labels = self.sweep.labels(cells.index, without)
        if len(self.sizes) == 1 and all(labels):
            return labels
        return [", ".join(filter(None, pair)) for pair in zip(labels, sizes, strict=True)]


def mean_and_se(cells: pd.DataFrame, measure: Measure) -> tuple[Floats, Floats]:
    return numbers(cells, measure.name), numbers(cells, f"{measure.name}_se")


def theory(cells: pd.DataFrame, measure: Measure) -> Floats:
    return numbers(cells, f"{measure.name}_theory")


def gaps(cells: pd.DataFrame, measure: Measure) -> tuple[Floats, Floats]:
    """mean − theory, as it is and in standard errors."""
    mean, se = mean_and_se(cells, measure)
    gap = mean - theory(cells, measure)
    return gap, gap / np.where(se > 0, se, np.nan)


def measured(cells: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    return cells[np.isfinite(numbers(cells, measure.name))]
