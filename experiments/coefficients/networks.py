"""A network with one hidden unit more than the truth has."""

import pymc as pm

import simulate


class SpareUnit(simulate.OwnModel):
    """Two tanh units against y = tanh(x). Three moments of the slopes must match, which gives 1/2 + 1/2 + 1/4."""

    def inputs(self, n, rng):
        return rng.uniform(-3, 3, n)

    def learner(self, x, y):
        a, b = pm.Normal("a", shape=2), pm.Normal("b", shape=2)
        pm.Normal("y", a[0] * pm.math.tanh(b[0] * x) + a[1] * pm.math.tanh(b[1] * x), 1, observed=y)

    def truth(self, n):
        return {"a": [1, 0], "b": [1, 0]}

    def theory(self):
        return {"rlct": 5 / 4, "multiplicity": 1}
