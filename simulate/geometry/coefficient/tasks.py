"""What a worker is asked to do for a model. Each imports JAX only once it runs there."""

import numpy as np

from simulate.geometry.coefficient.few_squares import FewSquares
from simulate.geometry.coefficient.tracks import Effort, Track
from simulate.models.graph import graph_of
from simulate.models.model import Model


def parameters_of(model: Model) -> int:
    return graph_of(model).size


def prepare(model: Model, seed: np.random.SeedSequence) -> tuple[FewSquares | None, int]:
    """The model's squares, and the number of its residuals."""
    from simulate.geometry.coefficient import runs

    squares = runs.choose_squares(model, seed)
    return squares, len(squares.weights) if squares else model.true_values(1)["w"].size


def track(model: Model, squares: FewSquares | None, effort: Effort, seed: np.random.SeedSequence) -> Track:
    from simulate.geometry.coefficient import runs

    return runs.track(model, squares, effort, seed)
