"""Drawing y from a model's graph, without running its loops again for every few points.

The interpreter takes some 10 µs for each step of a `pytensor.scan`. Where a loop depends on the parameters alone, as
the path of a differential equation does, the thirty draws of a row would cost more than its fit.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from cachetools import LRUCache, cached

from simulate.models.model import Tensor
from simulate.models.tensors import Interpreted, Traced, in_jax
from simulate.values import Array


class Outputs:
    """y as a random function of the values, x, and a blank y: the `inputs`, in that order."""

    def __init__(self, inputs: Sequence[Tensor], y: Tensor) -> None:
        from pytensor.graph import graph_replace

        self._values, self._loops = inputs[:-2], _loops_apart_from(inputs[-2:], y)
        given = {loop: loop.type() for loop in self._loops}
        self._y = Interpreted([*inputs, *given.values()], [graph_replace(y, given) if given else y])

    def seed(self, rng: np.random.Generator) -> None:
        self._y.seed(rng)

    def draw(self, values: Sequence[Array], x: Array, blank: Array, is_passing: bool) -> Array:
        """A truth's loops are interpreted once. Passing values use JAX, on workers only, which may round otherwise."""
        loops = (self._in_jax if is_passing else self._kept)(*values) if self._loops else ()
        return self._y(*values, x, blank, *map(np.asarray, loops))[0]

    @cached_property
    def _kept(self) -> Callable[..., Sequence[Array]]:
        remember = cached(LRUCache(1), key=lambda *values: tuple(np.asarray(value).tobytes() for value in values))
        return remember(Interpreted(self._values, self._loops).__call__)

    @cached_property
    def _in_jax(self) -> Callable[..., Sequence[Traced]]:
        function = in_jax(self._values, self._loops)
        import jax

        return jax.jit(function)


def _loops_apart_from(data: Sequence[Tensor], y: Tensor) -> list[Tensor]:
    """The results of those that neither see the data nor draw anything."""
    from pymc.pytensorf import find_rng_nodes
    from pytensor.graph.traversal import ancestors
    from pytensor.scan.op import Scan

    results = (variable for variable in ancestors([y]) if variable.owner and isinstance(variable.owner.op, Scan))
    return [result for result in results if set(data).isdisjoint(ancestors([result])) and not find_rng_nodes([result])]
