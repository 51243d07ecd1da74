"""A small regression for each family of likelihoods that PyMC has: a location m that depends on x, and a scale s."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.math import exp, sigmoid

import simulate


def _three(m):
    return m[:, None] * np.array([1.0, 0, -1])


def _shares(m):
    return pm.math.softmax(_three(m), axis=1)


def _cuts(s):
    return pt.stack([-s, s])


def _shifted(m, s, size):
    return m + pt.log(pm.Gamma.dist(s, 1, size=size))


SCALARS = {
    "AsymmetricLaplace": lambda m, s: {"kappa": 2, "mu": m, "b": s},
    "Bernoulli": lambda m, s: {"p": pm.math.invprobit(m * s)},
    "Bernoulli logit": lambda m, s: {"logit_p": m * s},
    "Bernoulli without x": lambda m, s: {"p": sigmoid(s)},
    "Beta": lambda m, s: {"mu": sigmoid(m), "nu": 5 * s},
    "BetaBinomial": lambda m, s: {"n": 5, "alpha": exp(m), "beta": s},
    "Binomial": lambda m, s: {"n": 5, "logit_p": m * s},
    "Categorical": lambda m, s: {"logit_p": _three(m * s)},
    "Cauchy": lambda m, s: {"alpha": m, "beta": s},
    "Censored": lambda m, s: {"dist": pm.Weibull.dist(s, exp(m)), "lower": None, "upper": 2},
    "Censored normal": lambda m, s: {"dist": pm.Normal.dist(m, s), "lower": 0, "upper": None},
    "ChiSquared": lambda m, s: {"nu": 3 * s * exp(m)},
    "DiscreteWeibull": lambda m, s: {"q": sigmoid(m), "beta": s},
    "ExGaussian": lambda m, s: {"mu": m, "sigma": s, "nu": 1},
    "Exponential": lambda m, s: {"lam": s * exp(m)},
    "Gamma": lambda m, s: {"alpha": 2 * s, "beta": exp(m)},
    "Geometric": lambda m, s: {"p": sigmoid(m * s)},
    "Gumbel": lambda m, s: {"mu": m, "beta": pt.softplus(s * m)},
    "HalfStudentT": lambda m, s: {"nu": 4 * s, "sigma": exp(m)},
    "HurdleGamma": lambda m, s: {"psi": sigmoid(m), "alpha": 2 * s, "beta": 1},
    "HurdleLogNormal": lambda m, s: {"psi": sigmoid(m), "mu": m, "sigma": s},
    "HurdlePoisson": lambda m, s: {"psi": sigmoid(m), "mu": 2 * s},
    "InverseGamma": lambda m, s: {"alpha": 3 * s, "beta": exp(m)},
    "Kumaraswamy": lambda m, s: {"a": 2 * exp(m), "b": 2 * s},
    "Logistic": lambda m, s: {"mu": m, "s": s},
    "LogitNormal": lambda m, s: {"mu": m, "sigma": s},
    "LogNormal": lambda m, s: {"mu": m, "sigma": s},
    "Mixture": lambda m, s: {"w": [0.8, 0.2], "comp_dists": [pm.Normal.dist(m, s), pm.StudentT.dist(3, mu=m)]},
    "Moyal": lambda m, s: {"mu": m, "sigma": s},
    "NegativeBinomial": lambda m, s: {"mu": exp(m), "alpha": 3 * s},
    "OrderedLogistic": lambda m, s: {"eta": m, "cutpoints": _cuts(s), "compute_p": False},
    "OrderedProbit": lambda m, s: {"eta": m, "cutpoints": _cuts(s)},
    "Pareto": lambda m, s: {"alpha": 3 * s * exp(m), "m": 1},
    "Rice": lambda m, s: {"nu": exp(m), "sigma": s},
    "SkewNormal": lambda m, s: {"mu": m, "sigma": s, "alpha": 2},
    "SkewStudentT": lambda m, s: {"a": 2, "b": 3, "mu": m, "sigma": s},
    "Truncated": lambda m, s: {"dist": pm.Exponential.dist(s * exp(m)), "upper": 3},
    "Truncated counts": lambda m, s: {"dist": pm.Poisson.dist(2 * s * exp(m)), "lower": 1},
    "TruncatedNormal": lambda m, s: {"mu": m, "sigma": s, "lower": 0},
    "TruncatedNormal twice": lambda m, s: {"mu": m, "sigma": s, "lower": -1, "upper": 2},
    "VonMises": lambda m, s: {"mu": m, "kappa": 2 * s},
    "Wald": lambda m, s: {"mu": exp(m), "lam": s},
    "Weibull": lambda m, s: {"alpha": 2 * s, "beta": exp(m)},
    "ZeroInflatedBinomial": lambda m, s: {"psi": sigmoid(s), "n": 5, "p": sigmoid(m)},
    "ZeroInflatedNegativeBinomial": lambda m, s: {"psi": 0.7, "mu": exp(m), "alpha": 3 * s},
}
TRIPLES = {
    "AR": lambda m, s: {"rho": pt.tanh(m)[:, None], "sigma": s, "init_dist": pm.Normal.dist(), "ar_order": 1},
    "Dirichlet": lambda m, s: {"a": 9 * s * _shares(m)},
    "DirichletMultinomial": lambda m, s: {"n": 5, "a": 9 * s * _shares(m)},
    "GaussianRandomWalk": lambda m, s: {"mu": m, "sigma": s, "init_dist": pm.Normal.dist()},
    "Multinomial": lambda m, s: {"n": 5, "p": _shares(m * s)},
    "MvNormal": lambda m, s: {"mu": _three(m), "cov": np.eye(3) + s},
    "MvStudentT": lambda m, s: {"nu": 5, "mu": _three(m), "scale": np.eye(3) + s},
}
FAMILIES = SCALARS | TRIPLES | {"CustomDist": None}


class Family(simulate.OwnModel):
    family: str

    def inputs(self, n, rng):
        return rng.uniform(-1, 1, n)

    def y_shape(self):
        return (3,) if self.family in TRIPLES else ()

    def learner(self, x, y):
        m, s = pm.Normal("a") + pm.Normal("b") * x, pm.LogNormal("s", 0, 0.5)
        if self.family == "CustomDist":
            pm.CustomDist("y", m, s, dist=_shifted, observed=y)
        else:
            getattr(pm, self.family.split()[0])("y", **FAMILIES[self.family](m, s), observed=y)

    def truth(self, n):
        return {"a": 0.2, "b": 0.5, "s": 1.1}
