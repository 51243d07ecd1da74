"""From a PyMC model's graph to plain functions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from simulate.models.model import Arrays, PyMCModel, Tensor


def data_variables(data: Arrays) -> dict[str, Tensor]:
    """A `pm.Data` for each array, in the model that is being built."""
    import pymc as pm

    return {name: pm.Data(name, value) for name, value in data.items()}


def jaxified(
    learner: PyMCModel, outputs: Sequence[Tensor], swapped: Sequence[str]
) -> Callable[[Mapping[str, Any], Mapping[str, Any]], Any]:
    """`outputs` as a JAX function of the values of the free variables, and of the `pm.Data` named in `swapped`."""
    import pytensor.tensor as pt
    from pymc.sampling.jax import get_jaxified_graph
    from pytensor.graph import graph_replace

    data = {name: pt.tensor(dtype=learner[name].dtype, shape=learner[name].get_value().shape) for name in swapped}
    graph = graph_replace(list(outputs), {learner[name]: data[name] for name in swapped}, strict=False)
    names = [value.name for value in learner.value_vars]
    function = get_jaxified_graph([*learner.value_vars, *data.values()], graph)
    return lambda values, data: function(*(values[name] for name in names), *(data[name] for name in swapped))


def product(left: Tensor, right: Tensor) -> Tensor:
    """left @ right, for a matrix and a matrix or vector, as a sum of products.

    XLA compiles a NUTS loop into one kernel only while it holds no matrix product, and that is several times faster.
    """
    return (left * right).sum(axis=1) if right.ndim == 1 else (left[:, :, None] * right).sum(axis=1)
