"""The work in one gradient of a model's log posterior, counted from its program. Workers only.

No clock enters, so every worker finds the same. The count only has to tell a light prior from a heavy one.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from simulate.models.graph import Graph
from simulate.models.tensors import Traced

_CALLS_OF_LAPACK = dict.fromkeys(["cholesky", "triangular_solve", "lu", "eigh", "svd", "qr"], 1500)
"""What each costs beside its numbers: XLA cannot then compile NUTS as one kernel."""


class Work(NamedTuple):
    """In numbers written."""

    shared: int
    """The prior, and whatever else does not grow with the points."""
    per_point: int


@lru_cache(8)
def work_of(graph: Graph) -> Work:
    import jax

    def log_posterior(position: Traced, x: Traced, y: Traced) -> Traced:
        return graph.log_prior(position) + graph.log_likelihood(graph.constrain(position), x, y).sum()

    programs = (jax.make_jaxpr(jax.grad(log_posterior))(graph.centre, graph.x[:k], graph.y[:k]) for k in (2, 3))
    two, three = (written(program.jaxpr) for program in programs)
    return Work(3 * two - 2 * three, three - two)


def written(program: Traced) -> int:
    from jax.extend.core import jaxprs_in_params

    total = 0
    for step in program.eqns:
        inner = sum(map(written, jaxprs_in_params(step.params))) * step.params.get("length", 1)
        total += inner or sum(int(np.prod(value.aval.shape)) for value in step.outvars)
        total += _CALLS_OF_LAPACK.get(step.primitive.name, 0)
    return total
