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
from simulate.inference.tuning import Moves
from simulate.measures.sketch import Sketch
from simulate.models.graph import graph_of
from simulate.models.points import FEWEST_ROWS, padded_size
from simulate.models.regression import Regression
from simulate.models.truths import Dataset, truth_of
from simulate.runner.trial import try_ways

_LARGER_SKELETONS, _FEWEST_PER_ROW = (64, 128, 256), 6
"""Their features slow the measures, and their fits may enter necks. The smallest saves a compilation for each n."""
_SAMPLED_PER_ROW, _FEWEST_SAMPLED = (2, 4, 8), 128


class Shortcuts(NamedTuple):
    skeleton: Skeleton | None = None
    """For the measures, and for the fit too if there are `ways`."""
    ways: tuple[int, ...] = ()
    """What a fit tries in turn, before all the points: the size of a calibrated sample, or 0 for the skeleton."""
    into_necks: Moves | None = None
    surrogate: Surrogate | None = None

    def sketch(self, dataset: Dataset, seed: np.random.SeedSequence, way: int) -> Sketch | None:
        """Nothing after the last way, or where one of the skeleton's anchors gives a point no density."""
        sampled = self.ways or (0,)
        if self.skeleton is None or way == len(sampled):
            return None
        sketch = Sketch(self.skeleton, dataset, np.random.default_rng(seed), sampled[way])
        return sketch if sketch.is_finite else None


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
    most_points = max((rows for rows in _LARGER_SKELETONS if cell.n > _FEWEST_PER_ROW * rows), default=FEWEST_ROWS)
    log_ratio = LogRatio(truth_of(cell.model, cell.n), learner.model)
    if (pilot := pilot_of(log_ratio, learner.beta, most_points, rng)) is None:
        return Shortcuts()
    skeleton = pilot.skeleton if may_shorten and pilot.skeleton.error < ROUGH_ERROR else None
    ways, into_necks = try_ways(cell, pilot, _ways(cell.n, skeleton), rng)
    size, points = graph_of(learner.model).size, padded_size(ways[0] or pilot.skeleton.size) if ways else cell.n
    surrogate = None if cell.design == "independent" else Surrogate(pilot, learner.beta, size, points)
    return Shortcuts(skeleton, ways, into_necks, surrogate)


def _ways(n: int, skeleton: Skeleton | None) -> list[int]:
    """Those that would save time, from the cheapest."""
    if skeleton is None or n <= FEWEST_ROWS:
        return []
    sizes = (times * padded_size(skeleton.size) for times in _SAMPLED_PER_ROW)
    return [0, *(size for size in sizes if _FEWEST_SAMPLED <= size < n / _FEWEST_PER_ROW)]
