"""Factor analysis of six variables with a known mean."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

import simulate

LOADINGS = np.array([[1.0, 0.8, 0.6, 0.9, 0.7, 1.1], [0.9, -0.7, 0.4, -1.0, 1.2, -0.3]]).T
"""The true loadings of up to two factors."""

KNOWN = {(1, 0): 4.5, (2, 0): 6, (2, 1): 7.25, (3, 2): 9.5}
"""By the factors of the learner and of the truth (Drton and Plummer 2017)."""


class FactorAnalysis(simulate.OwnModel):
    factors: int = 1
    true_factors: int = 0

    def y_shape(self):
        return (6,)

    def learner(self, x, y):
        loadings = pm.Normal("loadings", shape=(6, self.factors))
        variances = pm.LogNormal("variances", 0, 0.5, shape=6)
        pm.MvNormal("y", np.zeros(6), cov=loadings @ loadings.T + pt.diag(variances), observed=y)

    def truth(self, n):
        loadings = np.zeros((6, self.factors))
        loadings[:, : self.true_factors] = LOADINGS[:, : self.true_factors]
        return {"loadings": loadings, "variances": np.ones(6)}

    def theory(self):
        rlct = KNOWN.get((self.factors, self.true_factors))
        return {"rlct": rlct, "multiplicity": 1} if rlct else {}
