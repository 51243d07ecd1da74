"""A truth draws datasets of n points, and knows their log density, log q."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simulate.models.coordinates import squeezed
from simulate.models.graph import graph_of
from simulate.models.inputs import MOST_INPUTS, named_columns, packed
from simulate.models.likelihoods import likelihood_of, runs_of
from simulate.models.model import Model
from simulate.models.regression import Regression
from simulate.values import Array, Arrays


@dataclass
class Dataset:
    """n points: inputs `x` (with no columns where the model has no inputs) and outputs `y`."""

    x: Array
    y: Array

    @property
    def n(self) -> int:
        return len(self.y)

    def rows(self, rows: Array | slice) -> "Dataset":
        return Dataset(self.x[rows], self.y[rows])

    def runs(self, length: int) -> Iterator["Dataset"]:
        return map(self.rows, runs_of(self.n, length))

    def statistics(self, model: Regression) -> tuple[Array, Array]:
        """EᵀE and Eᵀy, for that learner's features E."""
        features = model.features(self.x)
        return features.T @ features, features.T @ self.y.reshape(self.n, -1)


@dataclass
class RegressionDataset(Dataset):
    """A dataset with the truth's features E, (n, J), and its noise, (n, outputs).

    `raw_noise` is the noise before any steering: independent of both E and g. `gram` is EᵀE and `cross` is Eᵀy.
    """

    truth: Regression
    features: Array
    noise: Array
    raw_noise: Array
    gram: Array
    cross: Array

    @property
    def apart(self) -> int:
        """How many rows of the features and the noise are single points. Any further rows stand for `pooled` more."""
        return self.n

    @property
    def pooled(self) -> int:
        return self.n - self.apart

    def statistics(self, model: Regression) -> tuple[Array, Array]:
        return (self.gram, self.cross) if same_features(model, self.truth) else super().statistics(model)


def same_features(first: Regression, second: Regression) -> bool:
    return (first.family, first.shape) == (second.family, second.shape)


class Truth[M: Model]:
    def __init__(self, model: M, n: int) -> None:
        self.model, self.n = model, n

    @cached_property
    def values(self) -> Arrays:
        return self.model.true_values(self.n)

    def inputs(self, count: int, rng: np.random.Generator) -> Array:
        return packed(self.model.inputs(count, rng))

    def draw_y(self, x: Array, rng: np.random.Generator) -> Array:
        return likelihood_of(self.model).draw_y(self.values, x, rng)

    def points(self, count: int, rng: np.random.Generator) -> Dataset:
        """Any number of independent points. They are shuffled, since `inputs` may sort its rows."""
        x = np.concatenate([self.inputs(MOST_INPUTS, rng) for _ in range(0, count, MOST_INPUTS)])
        x = x[rng.permutation(len(x))[:count]]
        return Dataset(x, self.draw_y(x, rng))

    def draw(self, rng: np.random.Generator) -> Dataset:
        x = self.inputs(self.n, rng)
        return Dataset(x, self.draw_y(x, rng))

    def log_q(self, x: Array, y: Array) -> Array:
        one_draw = {name: value[None] for name, value in self.values.items()}
        return likelihood_of(self.model).log_density(one_draw, x, y)[:, 0]

    def columns(self, dataset: Dataset) -> dict[str, Array]:
        """A dataset as the columns of `dataset.csv`."""
        return named_columns("x", dataset.x, graph_of(self.model).layout) | named_columns("y", dataset.y)


class RegressionTruth(Truth[Regression]):
    def draw(self, rng: np.random.Generator, g: Array | None = None) -> RegressionDataset:
        return self.steered(self.model.inputs(self.n, rng), rng.standard_normal((self.n, self.model.shape[1])), g)

    def steered(self, x: Array, raw_noise: Array, g: Array | None) -> RegressionDataset:
        """Given `g`, the noise is moved so that (EᵀE)^(-1/2)·Eᵀ·noise = g.

        If g ~ N(0, I), the dataset has the true distribution either way.
        """
        model, noise = self.model, raw_noise
        features = model.features(x)
        gram = features.T @ features
        if g is not None:
            d, rotation = np.linalg.eigh(gram)
            kept = d > 1e-9 * d[-1]  # a direction lost in rounding keeps its raw noise, which is as true
            d, rotation = d[kept, None], rotation[:, kept]
            change = rotation.T @ g / np.sqrt(d) - rotation.T @ (features.T @ raw_noise) / d
            noise = raw_noise + features @ (rotation @ change)
        y = features @ model.w0(self.n) + noise
        return RegressionDataset(x, squeezed(y, model.shape), model, features, noise, raw_noise, gram, features.T @ y)

    def columns(self, dataset: Dataset) -> dict[str, Array]:
        seen = self.model.as_seen(dataset.x)
        return named_columns("e" if seen.ndim > 1 else "x", seen) | named_columns("y", dataset.y)


type AnyTruth = Truth[Model] | RegressionTruth


def truth_of(model: Model, n: int) -> AnyTruth:
    return RegressionTruth(model, n) if isinstance(model, Regression) else Truth(model, n)
