"""A subject: a model and a choice of its parameters whose learning coefficient is wanted. No n enters it."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simulate.experiment.cells import Cell
from simulate.models.convergence import LOGARITHMIC
from simulate.models.model import Model
from simulate.models.own.probe import digest
from simulate.storage.blocks import Shelf
from simulate.values import plain


@dataclass(frozen=True, eq=False)
class Subject:
    name: str
    model: Model
    seed: int

    @property
    def _values(self) -> list[str]:
        return [f"{key}={json.dumps(plain(value))}" for key, value in self.model.parameters().items()]

    @property
    def description(self) -> str:
        return " ".join([Path(self.name).name, *self._values])

    @property
    def fingerprint(self) -> str:
        """Changes with the density, the inputs or the truth of a user's model, and not with its `theory`."""
        truth = (values for _, values in sorted(self.model.true_values(1).items()))
        return digest([self.model.fingerprint, *truth]) if self.model.fingerprint else ""

    @property
    def shelf(self) -> Shelf:
        return Shelf(f"coefficient of {self.description}", f"{self.fingerprint} {self.seed}", 1)

    def stream(self, *key: int) -> np.random.SeedSequence:
        """The random numbers of one task, whatever else is in the experiment."""
        text = " ".join([str(self.seed), self.name.rpartition(":")[2], *self._values])
        return np.random.SeedSequence(int.from_bytes(hashlib.sha256(text.encode()).digest()[:16]), spawn_key=key)


def subjects_of(cells: Iterable[Cell]) -> list[Subject]:
    """The models that give these cells their truths, once each."""
    return list({id(cell.model): Subject(cell.name, cell.model, cell.seed) for cell in cells}.values())


def needs_coefficient(cell: Cell) -> bool:
    """Whether its limits are out of reach of data, and those of the model whose coefficient can be found."""
    is_bayes = cell.learner.is_plain_bayes and cell.learner.model.identity() == cell.model.identity()
    return is_bayes and cell.model.convergence().rate == LOGARITHMIC and not cell.model.truth_moves


def fingerprints(subjects: Iterable[Subject]) -> dict[str, str]:
    """For the manifest."""
    return {subject.description: subject.fingerprint for subject in subjects}
