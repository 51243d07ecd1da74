"""(1 − a)·N(c, 1) + a·N(b, 1) against the truth N(0, 1), with a ~ U[0, 1] and free means ~ N(0, 1)."""

from collections.abc import Mapping

from pydantic import Field

from simulate.models.model import Claim, Model, Tensor
from simulate.values import Whole


class NormalMixture(Model):
    """With one free mean, c = 0."""

    name = "normal-mixture"

    free_means: Whole = Field(1, ge=1, le=2, description="1 or 2")

    def learner(self, x: Tensor, y: Tensor) -> None:
        import pymc as pm

        a, b = pm.Uniform("a"), pm.Normal("b")
        c = pm.Normal("c") if self.free_means == 2 else 0.0
        pm.NormalMixture("y", w=[1 - a, a], mu=pm.math.stack([c, b]), sigma=1, observed=y)

    def truth(self, n: int) -> Mapping[str, float]:
        return {"a": 0.5, "b": 0.0} | ({"c": 0.0} if self.free_means == 2 else {})

    def claim(self) -> Claim:
        return Claim("the known learning coefficient", "normal_mixture", (self.free_means,))
