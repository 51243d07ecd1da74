"""A likelihood in two stages: what all the points share, and what each adds. Workers only.

The measures pass over a fit's draws about ten times, with other points each time. Where the parameters go through an
integral or a differential equation before they meet x, that must not be worked out in every pass.
"""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from simulate.models.graph import Graph
from simulate.models.tensors import Traced, xla_options
from simulate.models.work import written
from simulate.values import Array

_WORTH_KEEPING = 32
"""The shared work, in points. Less than this would not repay a stage's compiling."""
_KEPT_BYTES, _MOST_KEPT = 2**26, 256


class Stages(NamedTuple):
    shared: Callable[[Sequence[Array]], Sequence[Traced]]
    """From the free variables, with a row for each draw."""
    at_points: Callable[[Sequence[Traced], Traced, Traced], Traced]
    """In JAX: log p at each point, from one draw's row of `shared`, x and y."""


def stages_of(graph: Graph) -> Stages:
    import jax
    from jax.extend.core import jaxpr_as_fun

    def whole(values: Sequence[Traced], x: Traced, y: Traced) -> Traced:
        return graph.log_likelihood(dict(zip(graph.names, values, strict=True)), x, y)

    example = list(map(jax.eval_shape(graph.constrain, graph.centre).get, graph.names))
    program = jax.make_jaxpr(lambda values, x, y: whole(values, x[None], y[None])[0])(example, graph.x[0], graph.y[0])
    parts = _split(program)
    if written(parts[0]) < _WORTH_KEEPING * written(parts[1]):
        return Stages(list, whole)
    first, second = map(jaxpr_as_fun, parts)
    shared = jax.jit(jax.vmap(lambda values: first(*values)), compiler_options=xla_options())
    remember = cached(LRUCache(_KEPT_BYTES, _size), key=_digest)
    return Stages(remember(shared), jax.vmap(lambda row, x, y: second(*row, x, y)[0], in_axes=(None, 0, 0)))


def _split(program: Traced) -> tuple[Traced, Traced]:
    """A program of (values…, x, y), as one of the values alone and one of (its results…, x, y)."""
    *values, x, y = program.invars
    late, varying = _depending_on([x, y], program), _depending_on(program.invars, program)
    first = [step for step in program.eqns if not _makes(step, late)]
    second = [step for step in program.eqns if _makes(step, late) or not _makes(step, varying)]
    used = [*(variable for step in second for variable in step.invars), *program.outvars]
    passed = list({id(one): one for one in used if id(one) in varying and id(one) not in late}.values())
    shared = program.replace(invars=values, outvars=passed, eqns=first)
    return shared, program.replace(invars=[*passed, x, y], eqns=second)


def _depending_on(sources: Sequence[Traced], program: Traced) -> set[int]:
    """The variables by their id, since a literal among them has no hash."""
    found = set(map(id, sources))
    for step in program.eqns:
        if not found.isdisjoint(map(id, step.invars)):
            found.update(map(id, step.outvars))
    return found


def _makes(step: Traced, variables: set[int]) -> bool:
    return not variables.isdisjoint(map(id, step.outvars))


def _digest(values: Sequence[Array]) -> tuple[bytes, ...]:
    return tuple(hashlib.sha256(np.asarray(value, dtype=float).tobytes()).digest() for value in values)


def _size(results: Sequence[Traced]) -> int:
    return max(sum(result.nbytes for result in results), _KEPT_BYTES // _MOST_KEPT)
