"""Normal means that are polynomials in the parameters, against the truth N(0, 1)."""

import pymc as pm

import simulate


class Cusp(simulate.OwnModel):
    """y ~ N(a² − b³, 1). The coefficient is (1/2 + 1/3)/2."""

    def learner(self, x, y):
        a, b = pm.Normal("a"), pm.Normal("b")
        pm.Normal("y", a**2 - b**3, 1, observed=y)

    def truth(self, n):
        return {"a": 0, "b": 0}

    def theory(self):
        return {"rlct": 5 / 12, "multiplicity": 1}


class Product(simulate.OwnModel):
    """y ~ N(a·b·c, 1), or the product of any other number of factors."""

    factors: int = 3

    def learner(self, x, y):
        mean = 1
        for k in range(self.factors):
            mean *= pm.Normal(f"w{k}")
        pm.Normal("y", mean, 1, observed=y)

    def truth(self, n):
        return {f"w{k}": 0 for k in range(self.factors)}

    def theory(self):
        return {"rlct": 1 / 2, "multiplicity": self.factors}
