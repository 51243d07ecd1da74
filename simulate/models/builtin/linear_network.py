"""y = W_L ⋯ W_1 x + N(0, I), with x ~ N(0, I) and every entry of every layer N(0, 1)."""

from functools import reduce
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from simulate.models.tensors import product
from simulate.models.model import LOGARITHMIC, REGULAR, Effort, PyMCModel, Rate, Tensor
from simulate.models.regression import Regression
from simulate.values import MAX_DIM, Array, Dim, Listed, Whole, as_text


class LinearNetwork(Regression):
    """`widths` runs from the input to the output. The truth has `true_rank` singular values of 1."""

    name = "linear-network"

    widths: Annotated[tuple[Dim, ...], Listed] = Field(
        min_length=2, description="a list of two or more whole numbers from 1 up, such as [5, 2, 3]"
    )
    true_rank: Whole = Field(0, ge=0, description="a whole number from 0 to the smallest width")

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        widths = f"widths = [{as_text(self.widths)}]"
        if self.true_rank > min(self.widths):
            raise ValueError(f"true_rank = {self.true_rank} is above the smallest of {widths}")
        size = max(sum(a * b for a, b in pairwise(self.widths)), self.shape[0] * self.shape[1])
        if size > MAX_DIM:
            raise ValueError(f"{widths} has {size:,} entries in its layers or their product; allowed: {MAX_DIM:,}")
        return self

    @property
    def shape(self) -> tuple[int, int]:
        return self.widths[0], self.widths[-1]

    def true_w(self, n: int) -> Array:
        return np.eye(self.shape[0], self.true_rank) @ np.eye(self.true_rank, self.shape[1])

    def prior_w(self) -> Tensor:
        import pymc as pm

        layers = [pm.Normal(f"W{k}", shape=(b, a)).T for k, (a, b) in enumerate(pairwise(self.widths), 1)]
        return self.squeezed(reduce(product, layers))

    def recorded(self, learner: PyMCModel) -> list[str]:
        return [*(variable.name for variable in learner.free_RVs), "w"]

    def structure(self, n: int) -> str:
        return str(self.widths)

    def effort(self) -> Effort:
        """The posterior is a thin, curved sheet with funnels: it takes small steps and long trajectories.

        Rotating a hidden layer changes nothing, so no entry has a scale of its own. A mass matrix only learns where
        the chain happened to be, and can cost a factor of 50 in ESS.
        """
        return Effort(chains=4, warmup=150, draws=400, target_accept=0.9, max_depth=9, batch=4, adapt_mass=False)

    def convergence(self) -> Rate:
        return REGULAR if self.true_rank == min(self.widths) else LOGARITHMIC
