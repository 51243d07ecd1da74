"""Drawing many y at once. Some of PyTensor's operations, such as the choice in a mixture, loop over points in Python.

What stands in for them here gives the very same draws.
"""

from collections.abc import Sequence

import numpy as np
import pytensor.tensor as pt
from pymc import SymbolicRandomVariable
from pytensor.graph import FunctionGraph
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.tensor.random.basic import CategoricalRV, DirichletRV, MultinomialRV

from simulate.models.model import Tensor
from simulate.values import Array


class _WholeCategoricalRV(CategoricalRV):  # type: ignore[misc]
    @classmethod
    def rng_fn(cls, rng: np.random.Generator, p: Array, size: tuple[int, ...] | None) -> Array:
        uniform = rng.uniform(size=p.shape[:-1] if size is None else size)
        return np.asarray((p.cumsum(axis=-1) < np.asarray(uniform)[..., None]).sum(axis=-1))


class _WholeMultinomialRV(MultinomialRV):  # type: ignore[misc]
    @classmethod
    def rng_fn(cls, rng: np.random.Generator, n: Array, p: Array, size: tuple[int, ...] | None) -> Array:
        return rng.multinomial(n, p, size)


class _WholeDirichletRV(DirichletRV):  # type: ignore[misc]
    @classmethod
    def rng_fn(cls, rng: np.random.Generator, alphas: Array, size: tuple[int, ...] | None) -> Array:
        if not (alphas.max(axis=-1) >= 0.1).all():  # NumPy then takes another way, since every gamma may be zero
            return np.asarray(super().rng_fn(rng, alphas, size))
        gammas = rng.standard_gamma(alphas, None if size is None else (*size, alphas.shape[-1]))
        return np.asarray(gammas * (1 / gammas.cumsum(axis=-1)[..., -1:]))


_WHOLE: dict[type, type] = {
    CategoricalRV: _WholeCategoricalRV,
    MultinomialRV: _WholeMultinomialRV,
    DirichletRV: _WholeDirichletRV,
}


def _opened(_: FunctionGraph, node: Tensor) -> Sequence[Tensor] | None:
    """A mixture hides its variables in a graph of its own, which Numba would have to compile."""
    if isinstance(node.op, SymbolicRandomVariable):
        return list(node.op.fgraph.bind(node.inputs))
    whole = _WHOLE.get(type(node.op))
    return list(whole().make_node(*node.inputs).outputs) if whole else None


def _spelled_out(_: FunctionGraph, node: Tensor) -> Sequence[Tensor]:
    """NumPy has no such functions, so PyTensor would call Python for each entry."""
    (x,) = node.inputs
    if node.op == pt.softplus:
        value = pt.maximum(x, 0) + pt.log1p(pt.exp(-abs(x)))
    else:
        value = pt.switch(x < np.log(0.5), pt.log1p(-pt.exp(x)), pt.log(-pt.expm1(x)))
    return [value.astype(node.outputs[0].dtype)]


def in_bulk(outputs: Sequence[Tensor]) -> list[Tensor]:
    graph = FunctionGraph(outputs=list(outputs), copy_inputs=False)
    in2out(node_rewriter([SymbolicRandomVariable, *_WHOLE])(_opened)).rewrite(graph)
    in2out(node_rewriter([pt.softplus, pt.log1mexp])(_spelled_out)).rewrite(graph)
    return list(graph.outputs)
