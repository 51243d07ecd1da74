"""A dose-response curve, y = a·(1 − exp(−b·dose)) + N(0, 1), for a drug with little or no effect."""

import pymc as pm

import simulate


class DoseResponse(simulate.OwnModel):
    effect: float = 0.0  # the true a, in units of 1/√n

    def inputs(self, n, rng):
        return rng.uniform(0, 2, n)

    def learner(self, x, y):
        a, b = pm.Normal("a"), pm.HalfNormal("b")
        pm.Normal("y", a * (1 - pm.math.exp(-b * x)), 1, observed=y)

    def truth(self, n):
        return {"a": self.effect / n**0.5, "b": 1}

    def theory(self):
        return {"rlct": 0.5} if self.effect == 0 else {}
