"""A learner of your own: y = a·sin(bx) + N(0, 1), where the truth is y = 0."""

import pymc as pm

import simulate


class Sine(simulate.OwnModel):
    scale: float = 1.0  # a parameter, which the experiment can set or sweep

    def inputs(self, n, rng):
        return rng.uniform(-1, 1, n)

    def learner(self, x, y):
        a = pm.Normal("a", 0, self.scale)
        b = pm.Uniform("b", 1, 3)
        pm.Normal("y", a * pm.math.sin(b * x), 1, observed=y)

    def truth(self, n):
        return {"a": 0, "b": 2}

    def theory(self):  # optional: your conjecture
        return {"rlct": 0.5}
