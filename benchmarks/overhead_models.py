"""Models on which the shortcuts gain little. Release 0.1.0 must be able to run them too."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

import simulate


class Linear(simulate.OwnModel):
    dim: int = 20

    def inputs(self, n, rng):
        return rng.normal(size=(n, self.dim))

    def learner(self, x, y):
        pm.Normal("y", x @ pm.Normal("w", shape=self.dim), 1, observed=y)

    def truth(self, n):
        return {"w": np.linspace(0.5, -0.5, self.dim)}


class Logistic(Linear):
    dim: int = 5

    def learner(self, x, y):
        pm.Bernoulli("y", logit_p=x @ pm.Normal("w", shape=self.dim), observed=y)


class Truncated(Linear):
    dim: int = 2

    def learner(self, x, y):
        pm.TruncatedNormal("y", x @ pm.Normal("w", shape=self.dim), 1, lower=0, observed=y)


class TwoInputs(simulate.OwnModel):
    def inputs(self, n, rng):
        return rng.normal(size=(n, 2))


class Softmax(TwoInputs):
    def learner(self, x, y):
        pm.Categorical("y", pm.math.softmax(x @ pm.Normal("w", shape=(2, 3)), axis=1), observed=y)

    def truth(self, n):
        return {"w": np.outer([0.5, -0.5], [1, 0, -1])}


class Network(TwoInputs):
    def learner(self, x, y):
        pm.Normal("y", pt.tanh(x @ pm.Normal("b", shape=(2, 2))) @ pm.Normal("a", shape=2), 1, observed=y)

    def truth(self, n):
        return {"a": [1, 0], "b": [[1, 0], [-0.5, 0]]}


class OneInput(simulate.OwnModel):
    def inputs(self, n, rng):
        return rng.normal(size=n)


class Relu(OneInput):
    def learner(self, x, y):
        a, b, c = (pm.Normal(name, shape=2) for name in "abc")
        pm.Normal("y", pt.maximum(x[:, None] * b + c, 0) @ a, 1, observed=y)

    def truth(self, n):
        return {"a": [1, 0], "b": [1, 0], "c": [0, 0]}


class Process(OneInput):
    """It has necks, and its prior costs more than its likelihood."""

    knots: int = 5

    def learner(self, x, y):
        knots, length = np.linspace(-2, 2, self.knots), pm.LogNormal("length", 0, 0.3)
        covariance = pt.exp(-(((knots[:, None] - knots) / length) ** 2) / 2) + 0.05 * np.eye(self.knots)
        curve = pt.exp(-((x[:, None] - knots) ** 2)) @ pm.MvNormal("heights", np.zeros(self.knots), covariance)
        pm.Normal("y", pm.Normal("a") * curve, 1, observed=y)

    def truth(self, n):
        return {"length": 1, "heights": np.zeros(self.knots), "a": 0}


class Grid(OneInput):
    """Its slope is an integral, which all the points share."""

    def learner(self, x, y):
        grid, b = np.linspace(0, 1, 2000), pm.Normal("b")
        pm.Normal("y", pm.Normal("a") * pt.mean(pt.sin(b * grid) * pt.exp(-grid * b**2 / 4)) * x, 1, observed=y)

    def truth(self, n):
        return {"a": 0, "b": 0}


class Penalty(Grid):
    """Its prior holds an integral, so that the gradients of NUTS are nearly all of a row."""

    def learner(self, x, y):
        grid, a, b = np.linspace(0, 1, 2000), pm.Normal("a"), pm.Normal("b")
        pm.Potential("penalty", -pt.mean(pt.sin(b * grid) ** 2 * pt.exp(-grid * a**2 / 4)))
        pm.Normal("y", a * b * x, 1, observed=y)


class Growth(Grid):
    """Its slope is the end of a differential equation's path."""

    def learner(self, x, y):
        def step(size, b):
            return size + 0.01 * b * size * (1 - size)

        start, b = pt.constant(0.5, dtype="float64"), pm.Normal("b")
        path = pytensor.scan(step, outputs_info=start, non_sequences=[b], n_steps=400, return_updates=False)
        pm.Normal("y", pm.Normal("a") * (path[-1] - 0.5) * x, 1, observed=y)


class Covariance(simulate.OwnModel):
    """Its graph is slow to compile."""

    def y_shape(self):
        return (4,)

    def learner(self, x, y):
        packed = pm.LKJCholeskyCov("factor", n=4, eta=2, sd_dist=pm.Exponential.dist(1), compute_corr=False)
        pm.MvNormal("y", pm.Normal("mean", shape=4), chol=pm.expand_packed_triangular(4, packed), observed=y)

    def truth(self, n):
        return {"mean": np.zeros(4), "factor": np.eye(4)[np.tril_indices(4)]}


class Mixture(simulate.OwnModel):
    def learner(self, x, y):
        pm.NormalMixture("y", pm.Dirichlet("shares", np.ones(3)), pm.Normal("means", 0, 3, shape=3), 1, observed=y)

    def truth(self, n):
        return {"shares": [0.5, 0.25, 0.25], "means": [-1.5, 1.5, 1.5]}
