"""y = W_L ⋯ W_1 x + N(0, I), with x ~ N(0, I) and every entry of every layer N(0, 1)."""

from functools import reduce
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from simulate.bounds import MAX_DIM
from simulate.models.convergence import LOGARITHMIC, REGULAR, Rate
from simulate.models.coordinates import squeezed
from simulate.models.model import Claim, Tensor
from simulate.models.regression import Regression
from simulate.models.targets import Terrain
from simulate.models.tensors import product
from simulate.values import Array, Dim, Listed, Whole, as_text


class LinearNetwork(Regression):
    """`widths` runs from the input to the output. The truth has `true_rank` singular values of 1."""

    name = "linear-network"
    terrain = Terrain.SHEET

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
        return squeezed(reduce(product, layers), self.shape)

    @property
    def rate(self) -> Rate:
        return REGULAR if self.true_rank == min(self.widths) else LOGARITHMIC

    def claim(self) -> Claim:
        source = "Aoyagi and Watanabe (2005) and Aoyagi (2024)"
        return Claim(source, "linear_network", (self.widths, self.true_rank))
