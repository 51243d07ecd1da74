"""Models unlike the built-in ones: boundaries, far modes, wide priors, discrete y and named inputs."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt

import simulate


class Outlier(simulate.OwnModel):
    """The truth never reaches the second component. The posterior of a is Beta(1, n + 1)."""

    def learner(self, x, y):
        a = pm.Beta("a", 1, 1)
        pm.NormalMixture("y", w=pt.stack([1 - a, a]), mu=[0.0, 10.0], sigma=1, observed=y)

    def truth(self, n):
        return {"a": 0.0}


class Contaminated(Outlier):
    def learner(self, x, y):
        a = pm.Beta("a", 1, 1)
        pm.NormalMixture("y", w=pt.stack([1 - a, a]), mu=0, sigma=[1.0, 10.0], observed=y)


class NeverInflated(simulate.OwnModel):
    def learner(self, x, y):
        pm.ZeroInflatedPoisson("y", psi=pm.Beta("psi", 1, 1), mu=pm.Gamma("mu", 2, 0.2), observed=y)

    def truth(self, n):
        return {"psi": 1, "mu": 12}


class Never(simulate.OwnModel):
    """The posterior of p is Beta(1, n + 1) again, and the learner gives a y that the truth cannot."""

    def learner(self, x, y):
        pm.Bernoulli("y", pm.Uniform("p"), observed=y)

    def truth(self, n):
        return {"p": 0}


class Frequency(simulate.OwnModel):
    """Regular, with modes of no mass between the prior's centre and the truth."""

    def inputs(self, n, rng):
        return rng.uniform(-1, 1, n)

    def learner(self, x, y):
        b, a = pm.Normal("b", 0, 10), pm.Normal("a")
        pm.Normal("y", a * pm.math.sin(b * x), 1, observed=y)

    def truth(self, n):
        return {"a": 1, "b": 12}


class BoundedRate(simulate.OwnModel):
    """Only PyMC's check of p keeps a below 5/3."""

    def learner(self, x, y):
        pm.Bernoulli("y", p=0.5 + 0.3 * pm.Normal("a"), observed=y)

    def truth(self, n):
        return {"a": 1.5}


class Correlation(simulate.OwnModel):
    def y_shape(self):
        return (2,)

    def learner(self, x, y):
        pm.MvNormal("y", np.zeros(2), chol=pm.LKJCorr("R", n=2, eta=2), observed=y)

    def truth(self, n):
        return {"R": [[1, 0], [0.6, 0.8]]}


class IdentityLink(simulate.OwnModel):
    """Most of the prior gives a negative rate."""

    def inputs(self, n, rng):
        return rng.uniform(-1, 1, n)

    def learner(self, x, y):
        pm.Poisson("y", pm.Normal("a", 0, 5) + pm.Normal("b", 0, 5) * x, observed=y)

    def truth(self, n):
        return {"a": 6, "b": 2}


class NamedColumns(simulate.OwnModel):
    def inputs(self, n, rng):
        return pd.DataFrame({"dose": rng.normal(size=n), "tries": rng.integers(3, 9, n)})

    def learner(self, x, y):
        eta = pm.Normal("a", 0, 3) + pm.Normal("b", 0, 3) * x["dose"]
        pm.Binomial("y", n=x["tries"], logit_p=eta, observed=y)

    def truth(self, n):
        return {"a": 0.2, "b": 0.7}


class Groups(simulate.OwnModel):
    """A dict with an index and a matrix, and priors that cannot be drawn from."""

    def inputs(self, n, rng):
        return {"group": rng.integers(2, size=n), "z": rng.normal(size=(n, 2))}

    def learner(self, x, y):
        mean = pm.Flat("level", shape=2)[x["group"]] + x["z"] @ pm.Normal("slope", 0, 100, shape=2)
        pm.Normal("y", mean, pm.HalfFlat("sigma"), observed=y)

    def truth(self, n):
        return {"level": [0, 3], "slope": [1, -1], "sigma": 2}


class Levels(simulate.OwnModel):
    """Its inputs are a plain array, of a type that `pm.Data` would change."""

    kind: str = "int64"

    def inputs(self, n, rng):
        return rng.integers(2, size=n).astype(self.kind)

    def learner(self, x, y):
        level = pm.Normal("level", 0, 10, shape=2)
        pm.Normal("y", level[x] if "int" in self.kind else level[0] + (level[1] - level[0]) * x, 1, observed=y)

    def truth(self, n):
        return {"level": [0, 3]}


class TabulatedPrior(simulate.OwnModel):
    def learner(self, x, y):
        grid = np.linspace(-4, 4, 21)
        pm.Normal("y", pm.Interpolated("m", grid, np.exp(-(grid**2) / 8)), 1, observed=y)

    def truth(self, n):
        return {"m": 0.3}


class Paper(simulate.OwnModel):
    """The built-in model again, by the general path."""

    def inputs(self, n, rng):
        return rng.normal(size=(n, 2))

    def learner(self, x, y):
        pm.Normal("y", (x * pm.Normal("a") * pm.Normal("b", shape=2)).sum(axis=1), 1, observed=y)

    def truth(self, n):
        return {"a": 4 / n**0.5, "b": [1, 0]}


class Counts(simulate.OwnModel):
    """Regular, with no inputs, two discrete outputs and a positive parameter."""

    mean: float = 3

    def y_shape(self):
        return (2,)

    def learner(self, x, y):
        pm.Poisson("counts", pm.Gamma("rates", 2, 1, shape=2), observed=y)

    def truth(self, n):
        return {"rates": [self.mean, 1]}

    def theory(self):
        return {"rlct": 1, "mu": -2}


class Cutpoints(simulate.OwnModel):
    """Hardly any draw from the prior is in order."""

    def learner(self, x, y):
        cuts = pm.Normal("c", 0, 2, shape=7, transform=pm.distributions.transforms.ordered, initval=np.arange(7.0) - 3)
        pm.OrderedLogistic("y", eta=0.0, cutpoints=cuts, observed=y, compute_p=False)

    def truth(self, n):
        return {"c": np.linspace(-2, 2, 7)}


class ManyInputs(simulate.OwnModel):
    """A linear regression whose log-likelihood has a rank of 152, which no rough skeleton reaches."""

    def inputs(self, n, rng):
        return rng.normal(size=(n, 16))

    def learner(self, x, y):
        pm.Normal("y", x @ pm.Normal("w", shape=16), 1, observed=y)

    def truth(self, n):
        return {"w": np.zeros(16)}


class HeavyTails(simulate.OwnModel):
    """SciPy draws its y, from a constant of the graph."""

    def inputs(self, n, rng):
        return rng.normal(size=(n, 3))

    def learner(self, x, y):
        pm.StudentT("y", nu=4, mu=x @ pm.Normal("w", shape=3), sigma=pm.HalfNormal("s"), observed=y)

    def truth(self, n):
        return {"w": [1, 0, 0], "s": 1}


class Growth(simulate.OwnModel):
    """A logistic curve by Euler's method: a loop that all the points share."""

    def inputs(self, n, rng):
        return rng.normal(size=n)

    def learner(self, x, y):
        rate, a = pm.Normal("rate"), pm.Normal("a")
        path = pytensor.scan(
            lambda size, rate: size + 0.02 * rate * size * (1 - size),
            outputs_info=pt.constant(0.5, dtype="float64"),
            non_sequences=[rate],
            n_steps=200,
            return_updates=False,
        )
        pm.Normal("y", a * (path[-1] - 0.5 + (path[100] - 0.5) * x), 1, observed=y)

    def truth(self, n):
        return {"rate": 0, "a": 0}
