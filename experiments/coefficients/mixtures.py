"""Mixtures with more components than the truth has."""

import numpy as np
import pymc as pm

import simulate


class NormalPair(simulate.OwnModel):
    """Two normals of unit variance against N(0, 1). A prior that is steep at the weight 0 lowers the coefficient."""

    alpha: float = 0.2

    def learner(self, x, y):
        weights = pm.Dirichlet("weights", [self.alpha, self.alpha])
        pm.NormalMixture("y", w=weights, mu=pm.Normal("means", shape=2), sigma=1, observed=y)

    def truth(self, n):
        return {"weights": [0.5, 0.5], "means": [0, 0]}

    def theory(self):
        if self.alpha == 0.5:  # where the two ways to the truth tie
            return {"rlct": 3 / 4}
        return {"rlct": min((1 + self.alpha) / 2, 3 / 4), "multiplicity": 1}


class PoissonMixture(simulate.OwnModel):
    """Poisson components with uniform weights, against one Poisson (Sato and Watanabe 2019)."""

    components: int = 2

    def learner(self, x, y):
        weights = pm.Dirichlet("weights", np.ones(self.components))
        rates = pm.Gamma("rates", 3, 1, shape=self.components)
        pm.Mixture("y", weights, pm.Poisson.dist(rates), observed=y)

    def truth(self, n):
        return {"weights": np.full(self.components, 1 / self.components), "rates": np.full(self.components, 3)}

    def theory(self):
        return {"rlct": (self.components + 1) / 4}


class Hurdle(simulate.OwnModel):
    """Counts with a hurdle that the truth always clears. K is linear in 1 − psi, which adds 1 to the rate's 1/2."""

    def learner(self, x, y):
        pm.HurdlePoisson("y", psi=pm.Uniform("psi"), mu=pm.Gamma("rate", 3, 1), observed=y)

    def truth(self, n):
        return {"psi": 1, "rate": 3}

    def theory(self):
        return {"rlct": 3 / 2, "multiplicity": 1}
