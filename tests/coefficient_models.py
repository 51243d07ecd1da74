"""Models whose learning coefficients follow from a line of algebra, and models for which none should be given."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

import simulate


class Mean(simulate.OwnModel):
    """Regular. K = w²/2, so F(n) = ½·log(1 + n·slope²)."""

    slope: float = 1.0  # the name of a column of curve.csv

    def learner(self, x, y):
        pm.Normal("y", pm.Normal("w", 0, self.slope), 1, observed=y)

    def truth(self, n):
        return {"w": 0}

    def theory(self):
        return {"rlct": 0.5, "mu": -1}


class Pairs(simulate.OwnModel):
    """K = a²b² + a²c² + b²c² is of degree 4 in 3 variables."""

    def y_shape(self):
        return (3,)

    def learner(self, x, y):
        a, b, c = (pm.Normal(name) for name in "abc")
        pm.Normal("y", pt.stack([a * b, a * c, b * c]), 1, observed=y)

    def truth(self, n):
        return dict.fromkeys("abc", 0)

    def theory(self):
        return {"rlct": 3 / 4, "multiplicity": 1}


class RandomEffect(simulate.OwnModel):
    """Groups of three with no group effect: 1/2 for the mean, 1/2 for the noise, and 1/4 for τ, which enters as τ²."""

    def y_shape(self):
        return (3,)

    def learner(self, x, y):
        mean, noise, tau = pm.Normal("mean", 0, 5), pm.HalfNormal("noise", 2), pm.HalfNormal("tau")
        pm.MvNormal("y", mean * np.ones(3), cov=noise**2 * np.eye(3) + tau**2, observed=y)

    def truth(self, n):
        return {"mean": 1, "noise": 1, "tau": 0}

    def theory(self):
        return {"rlct": 5 / 4, "multiplicity": 1}


class CountUnit(simulate.OwnModel):
    """Counts with an idle tanh unit: K is like c² + a²b²."""

    def inputs(self, n, rng):
        return rng.normal(size=n)

    def learner(self, x, y):
        a, b, c = (pm.Normal(name) for name in "abc")
        pm.Poisson("y", pt.exp(c + a * pt.tanh(b * x)), observed=y)

    def truth(self, n):
        return {"a": 0, "b": 0, "c": 1}

    def theory(self):
        return {"rlct": 1, "multiplicity": 2}


class NeverSeen(simulate.OwnModel):
    """An event of chance p·q that never happens: K is like p·q, and the lesser of the priors' powers decides."""

    def learner(self, x, y):
        pm.Bernoulli("y", pm.Beta("p", 0.7, 1) * pm.Beta("q", 1.5, 1), observed=y)

    def truth(self, n):
        return {"p": 0, "q": 0.5}

    def theory(self):
        return {"rlct": 0.7, "multiplicity": 1}


class Quartic(simulate.OwnModel):
    """K = (a·b·c·d)²/2."""

    def learner(self, x, y):
        pm.Normal("y", pm.Normal("a") * pm.Normal("b") * pm.Normal("c") * pm.Normal("d"), 1, observed=y)

    def truth(self, n):
        return dict.fromkeys("abcd", 0)

    def theory(self):
        return {"rlct": 1 / 2, "multiplicity": 4}


class Hinge(simulate.OwnModel):
    """One ReLU unit against y = 0. K is like a²·(1 − c)³, and no finite set of points sees that near c = 1."""

    def inputs(self, n, rng):
        return rng.uniform(-1, 1, n)

    def learner(self, x, y):
        pm.Normal("y", pm.Normal("a") * pt.maximum(x - pm.Uniform("c", -1, 1), 0), 1, observed=y)

    def truth(self, n):
        return {"a": 0, "c": 0}

    def theory(self):
        return {"rlct": 1 / 3, "multiplicity": 1}


class SpareRelu(simulate.OwnModel):
    """Two ReLU units against one. The spare can be dead at no cost, and the other needs its slope and its kink."""

    def inputs(self, n, rng):
        return rng.uniform(-1, 1, n)

    def learner(self, x, y):
        a, b, c = (pm.Normal(name, shape=2) for name in "abc")
        pm.Normal("y", pt.maximum(x[:, None] * b + c, 0) @ a, 1, observed=y)

    def truth(self, n):
        return {"a": [1, 0], "b": [1, 0], "c": [0, 0]}

    def theory(self):
        return {"rlct": 1}


class Vague(simulate.OwnModel):
    """A regular regression whose priors and inputs are badly scaled, so that few points give K false minima."""

    def inputs(self, n, rng):
        return rng.normal(size=(n, 3)) * [1, 100, 0.01]

    def learner(self, x, y):
        mean = pm.Normal("c", 0, 100) + x @ pm.Normal("b", 0, 100, shape=3)
        pm.Normal("y", mean, pm.HalfCauchy("noise", 10), observed=y)

    def truth(self, n):
        return {"c": 50, "b": [1, 2, 3], "noise": 0.5}


class Sure(simulate.OwnModel):
    """K is like 1 − p, so rlct is 1. But float64 has no p between 1 − 10⁻¹⁶ and 1, and there the slope would be 0."""

    def learner(self, x, y):
        pm.Bernoulli("y", pm.Uniform("p"), observed=y)

    def truth(self, n):
        return {"p": 1}


class Hidden(simulate.OwnModel):
    """K is linear in the chance of a 1, so rlct is 1. But the prior never draws a 1, and on zeros K looks quadratic."""

    def learner(self, x, y):
        pm.Bernoulli("y", 1e-6 * pm.Uniform("share"), observed=y)

    def truth(self, n):
        return {"share": 0}
