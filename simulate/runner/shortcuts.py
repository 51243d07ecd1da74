"""What a worker prepares once for a cell of any model: the skeleton, and the surrogate for unfitted datasets."""

from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from simulate.estimation.design import Stream
from simulate.estimation.surrogate import Surrogate
from simulate.experiment.cells import Cell
from simulate.geometry.skeleton.pilot import ROUGH_ERROR, pilot_of
from simulate.geometry.skeleton.span import LogRatio
from simulate.geometry.skeleton.weighted_points import Skeleton
from simulate.inference.methods import Method
from simulate.measures.sketch import Sketch
from simulate.models.graph import graph_of
from simulate.models.points import FEWEST_ROWS, SKELETON_ROWS, padded_size
from simulate.models.regression import Regression
from simulate.models.truths import Dataset, truth_of
from simulate.runner.trial import Finding, try_skeleton

_FEWEST_PER_ROW = 6
"""Of a large skeleton, whose features slow the measures. The smallest always saves a compilation for each n."""


class Shortcuts(NamedTuple):
    skeleton: Skeleton | None = None
    """For the measures, and for the fit too if `fits_skeleton`."""
    fits_skeleton: bool = False
    enters_necks: bool = False
    surrogate: Surrogate | None = None

    def sketch(self, dataset: Dataset, seed: np.random.SeedSequence) -> Sketch | None:
        """Nothing where the dataset has a point at which one of the skeleton's anchors has no density."""
        sketch = self.skeleton and Sketch(self.skeleton, dataset, np.random.default_rng(seed))
        return sketch if sketch and sketch.is_finite else None


def shortcuts_of(cell: Cell) -> Shortcuts:
    """A regression has its sufficient statistics already."""
    return Shortcuts() if isinstance(cell.learner.model, Regression) else _prepared(cell)


@cached(LRUCache(8), key=lambda cell: cell.shelf)
def _prepared(cell: Cell) -> Shortcuts:
    """They depend on the cell alone, so every worker finds the same."""
    learner, rng = cell.learner, np.random.default_rng(cell.seeds(Stream.PILOT))
    may_shorten = learner.method is Method.BAYES and not cell.engine.literal
    if not may_shorten and cell.design == "independent":
        return Shortcuts()
    most_points = max((rows for rows in SKELETON_ROWS if cell.n > _FEWEST_PER_ROW * rows), default=FEWEST_ROWS)
    log_ratio = LogRatio(truth_of(cell.model, cell.n), learner.model)
    if (pilot := pilot_of(log_ratio, learner.beta, most_points, rng)) is None:
        return Shortcuts()
    skeleton = pilot.skeleton if may_shorten and pilot.skeleton.error < ROUGH_ERROR else None
    fits_skeleton, enters_necks = try_skeleton(cell, pilot, rng) if skeleton and cell.n > FEWEST_ROWS else Finding()
    size, points = graph_of(learner.model).size, padded_size(pilot.skeleton.size) if fits_skeleton else cell.n
    surrogate = None if cell.design == "independent" else Surrogate(pilot, learner.beta, size, points)
    return Shortcuts(skeleton, fits_skeleton, enters_necks, surrogate)
