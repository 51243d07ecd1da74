"""A cell: one truth, one n and one learner, with all that its rows depend on."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from simulate.estimation.design import Seeds
from simulate.inference import SAMPLERS
from simulate.inference.optimisers import OPTIMISERS
from simulate.inference.posing import Learner, target_of
from simulate.inference.sampler import Sampler
from simulate.inference.tuning import Tuning
from simulate.measures.catalogue import MEASURES, Measure, Needs
from simulate.models.model import Model
from simulate.models.own.probe import digest
from simulate.models.pooled import APART
from simulate.models.regression import Regression
from simulate.models.targets import Target
from simulate.storage.blocks import Shelf
from simulate.values import Arrays, plain

_BLOCK_ENTRIES = 2**24


@dataclass(frozen=True, eq=False)
class Cell:
    index: int
    name: str
    model: Model
    """It gives the truth."""
    n: int
    seed: int
    sampler: str
    design: str
    loo: bool
    learner: Learner
    criteria: bool = False
    draws: int | None = None
    """The length of each chain, where it is not the usual one."""

    @cached_property
    def description(self) -> str:
        """Names the cell in any sweep. The truth's own Bayes learner adds nothing to it, and nor does a label."""
        learner = self.learner
        own = {key: value for key, value in learner.model.parameters().items() if key not in learner.model.of_truth}
        parts = [
            f"{Path(self.name).name} {self._values}",
            f"learner={Path(learner.name).name} {_assignments(own)}".strip() if learner.name else "",
            f"method={learner.method} beta={learner.beta}" if not learner.is_plain_bayes else "",
            f"copy={learner.copy}" if learner.copy else "",
        ]
        return ", ".join(filter(None, parts))

    @property
    def _values(self) -> str:
        return _assignments({**self.model.parameters(), "n": self.n})

    @cached_property
    def fingerprint(self) -> str:
        """Changes with whatever a user's code adds to the datasets or the density. Empty for built-in models."""
        own = dict.fromkeys(model.fingerprint for model in (self.model, self.learner.model) if model.fingerprint)
        return digest([*own, *(values for _, values in sorted(self.model.true_values(self.n).items()))]) if own else ""

    @property
    def shelf(self) -> Shelf:
        origin = f"{self.fingerprint} {self.seed} {self.sampler} {self.design} {self.criteria} {self.draws}"
        return Shelf(self.description, origin, self.block_size)

    @cached_property
    def seeds(self) -> Seeds:
        """They do not depend on the learner, so all learners meet the same datasets."""
        text = f"{self.seed} {self.name.rpartition(':')[2]} {self._values}"
        return Seeds(int.from_bytes(hashlib.sha256(text.encode()).digest()[:16]))

    @property
    def engine(self) -> Sampler:
        return OPTIMISERS.get(self.learner.method) or SAMPLERS[self.sampler]

    @property
    def target(self) -> Target:
        return target_of(self.learner, self.engine, self.n)

    @property
    def true_values(self) -> Arrays | None:
        """Where they are values of the learner. A regression's truth is a w, and no value of its own variables."""
        model = self.learner.model
        return model.true_values(self.n) if self.learner.has_truth and not isinstance(model, Regression) else None

    @cached_property
    def tuning(self) -> Tuning:
        tuning = self.engine.tuning(self.target)
        return tuning if self.draws is None else tuning.with_draws(self.draws)

    @cached_property
    def columns(self) -> list[Measure]:
        """The measures in the experiment's tables, which are the same for all of its cells."""
        offered = {
            Needs.NOTHING: True,
            Needs.LOO: self.loo,
            Needs.BAYES_FACTOR: SAMPLERS[self.sampler].closed_form,
            Needs.CRITERIA: self.criteria,
        }
        return [measure for measure in MEASURES.values() if offered[measure.needs]]

    @cached_property
    def measures(self) -> list[Measure]:
        """Those that have a meaning for this learner."""
        return [measure for measure in self.columns if measure.of.includes(self.learner)]

    def takes(self, measure: Measure) -> bool:
        """By name, since a worker's copy of a cell holds copies of the measures."""
        return any(measure.name == taken.name for taken in self.measures)

    @property
    def has_rare_rows(self) -> bool:
        """The controls from unfitted datasets miss a rare dataset by far, and those of a regression do not."""
        return not isinstance(self.learner.model, Regression)

    @cached_property
    def block_size(self) -> int:
        """A power of two, smaller where datasets are large."""
        truth, learner = self.model, self.learner.model
        reads_sums = not self.engine.literal and isinstance(learner, Regression) and learner.family == "gaussian"
        points = APART if self.design == "wishart" and reads_sums else self.n
        fitting = _BLOCK_ENTRIES // (points * max(truth.point_size, learner.point_size))
        return min(self.tuning.batch, 1 << max(fitting.bit_length() - 1, 0))


def _assignments(values: Mapping[str, object]) -> str:
    return " ".join(f"{key}={json.dumps(plain(value))}" for key, value in values.items())
