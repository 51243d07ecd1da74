"""What theory says of a learner on the datasets of a truth, and how it nears its limits."""

import math

from simulate import theory
from simulate.comparison.known import Known, known
from simulate.inference.methods import Method
from simulate.inference.posing import Learner
from simulate.models.builtin.regular_linear import RegularLinear
from simulate.models.builtin.scaled_linear import ScaledLinear
from simulate.models.convergence import REGULAR, Convergence, Term


def known_of(learner: Learner) -> Known:
    """For a learner that has this truth for its own."""
    if learner.is_plain_bayes or isinstance(learner.model, RegularLinear):
        return known(learner.model)
    if isinstance(learner.model, ScaledLinear):
        return _in_papers_model(learner, learner.model)
    # β leaves the learning coefficient of a fixed truth as it is. The limit of 2nG then depends on ν, which is unknown.
    if learner.method is Method.BAYES and not learner.model.truth_moves and "rlct" in (values := known(learner.model)):
        return {"lambda": math.nan, "rlct": values["rlct"]}
    return {}


def _in_papers_model(learner: Learner, model: ScaledLinear) -> Known:
    distance, beta = float(model.parameters()["distance"]), learner.beta
    match learner.method:
        case Method.ML | Method.MAP:
            lam, mu = theory.maximum_likelihood(model.dim)
        case Method.VARIATIONAL if model.radial and model.prior == "normal":
            lam, mu = theory.variational(model.dim, distance)
        case Method.BAYES if model.radial:
            lam, mu = theory.tempered(model.dim, distance, beta)
        case _:
            return {}
    # rlct is β·(nG + (1 − β)·V/2), and the functional variance V tends to (λ − μ)/2β.
    return {"lambda": lam, "mu": mu, "rlct": beta * lam / 2 + (1 - beta) * (lam - mu) / 4}


def convergence_of(learner: Learner) -> Convergence:
    """β·n points weigh against the prior as n do at β = 1, and the gaps that they leave are 1/β times as large.

    An optimum has the rate of what it neglects.
    """
    usual = learner.model.convergence()
    if learner.method is Method.BAYES:
        return usual._replace(onset=usual.onset / min(learner.beta, 1) ** 2)
    if isinstance(learner.model, RegularLinear):
        return usual
    if not isinstance(learner.model, ScaledLinear):
        return Convergence(onset=usual.onset)
    # The mode shrinks z by 1/√n, as does the variational mean at dim 1, where a and b are alike.
    is_root = learner.method is Method.MAP or (learner.method is Method.VARIATIONAL and learner.model.dim == 1)
    return usual._replace(rate=(Term(0.5), Term(1)) if is_root else REGULAR)
