"""What a worker is asked to do for a model. Each imports JAX only once it runs there."""

import numpy as np

from simulate.geometry.skeleton import Skeleton
from simulate.geometry.tracks import Effort, Track
from simulate.models.graph import graph_of
from simulate.models.model import Model


def parameters_of(model: Model) -> int:
    return graph_of(model).size


def prepare(model: Model, seed: np.random.SeedSequence) -> tuple[Skeleton | None, int]:
    """The model's skeleton, and the number of its residuals."""
    from simulate.geometry import runs

    skeleton = runs.choose_skeleton(model, seed)
    return skeleton, len(skeleton.weights) if skeleton else model.true_values(1)["w"].size


def track(model: Model, skeleton: Skeleton | None, effort: Effort, seed: np.random.SeedSequence) -> Track:
    from simulate.geometry import runs

    return runs.track(model, skeleton, effort, seed)
