"""Drawing many y at once. PyTensor's categorical variable, which every mixture holds, loops over points in Python."""

from collections.abc import Sequence

import numpy as np
from pymc import SymbolicRandomVariable
from pytensor.graph import FunctionGraph
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.tensor.random.basic import CategoricalRV

from simulate.models.model import Tensor
from simulate.values import Array


class _WholeCategoricalRV(CategoricalRV):  # type: ignore[misc]
    """It gives the very draws of its parent."""

    @classmethod
    def rng_fn(cls, rng: np.random.Generator, p: Array, size: tuple[int, ...] | None) -> Array:
        uniform = rng.uniform(size=p.shape[:-1] if size is None else size)
        return np.asarray((p.cumsum(axis=-1) < np.asarray(uniform)[..., None]).sum(axis=-1))


def _opened(_: FunctionGraph, node: Tensor) -> Sequence[Tensor] | None:
    """A mixture hides its variables in a graph of its own, which Numba would have to compile."""
    if isinstance(node.op, SymbolicRandomVariable):
        return list(node.op.fgraph.bind(node.inputs))
    return list(_WholeCategoricalRV().make_node(*node.inputs).outputs) if type(node.op) is CategoricalRV else None


def in_bulk(outputs: Sequence[Tensor]) -> list[Tensor]:
    graph = FunctionGraph(outputs=list(outputs), copy_inputs=False)
    in2out(node_rewriter([SymbolicRandomVariable, CategoricalRV])(_opened)).rewrite(graph)
    return list(graph.outputs)
