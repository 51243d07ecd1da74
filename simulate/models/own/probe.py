"""An own model's density on NumPy alone, so that trying it out neither starts JAX nor waits for a compiler."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from simulate.models.graph import Graph, X, Y
from simulate.models.inputs import MOST_INPUTS
from simulate.models.likelihoods import rows_of
from simulate.models.model import Tensor
from simulate.models.tensors import Interpreted
from simulate.values import Array, Arrays

_TRIED = 64


class Probe:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._inputs, self._pointwise = graph.pointwise_graph
        self._function = Interpreted(self._inputs, [self._pointwise])

    def log_likelihood(self, values: Arrays, x: Array, y: Array) -> Array:
        return self._function(*(values[name] for name in self.graph.names), x.astype(float), y)[0]

    def draw_singly(self, values: Arrays, rng: np.random.Generator) -> Array:
        """A y for each row of the graph's x, each drawn as a dataset of one point."""
        return np.concatenate([self.graph.draw_y(values, row[None], rng) for row in self.graph.x])

    def score_singly(self, values: Arrays, y: Array) -> Array:
        return np.concatenate([self.log_likelihood(values, x[None], y[k : k + 1]) for k, x in enumerate(self.graph.x)])

    @cached_property
    def anywhere(self) -> list[Arrays]:
        """Values all over the prior. Some may be such that the likelihood has no meaning."""
        draws = self.graph.prior_draws(_TRIED, np.random.default_rng(0)).values
        return [self.graph.prior_at(self.graph.centre)[1], *(rows_of(draws, k) for k in range(_TRIED))]

    def meaningful(self) -> Iterator[Arrays]:
        """Those of the values that give every point a distribution."""
        rng = np.random.default_rng(0)
        x = self.graph.inputs(MOST_INPUTS, rng)
        for values in self.anywhere:
            with suppress(ValueError):
                if np.isfinite(self.log_likelihood(values, x, self.graph.draw_y(values, x, rng))).all():
                    yield values

    def fingerprint(self) -> str:
        """Changes with the inputs or the density, through whatever global, import or data file; and with nothing else.

        So a comment, or a new `theory`, keeps the fits. Numbers count to seven digits: the last bits of another
        machine do not.
        """
        return digest(
            [
                repr(self.graph.names),
                *self._inputs_drawn(),
                *self._numbers(),
                *sorted(_parts([self.graph.prior_graph, self._pointwise])),
            ]
        )

    def _inputs_drawn(self) -> Iterator[Array]:
        """2¹⁷ rows where they are short, which reach every row of a data file of 10,000."""
        rng, width = np.random.default_rng(0), max(self.graph.x[0].size, 1)
        for _ in range(int(np.clip(2**22 // (MOST_INPUTS * width), 1, 64))):
            yield self.graph.inputs(MOST_INPUTS, rng)

    def _numbers(self) -> Iterator[Array]:
        rng, graph = np.random.default_rng(0), self.graph
        for values, other in zip(self.anywhere, self.anywhere[1:], strict=False):
            yield np.array(graph.prior_at(graph.position_of(values))[0])
            with suppress(ValueError):
                y = graph.draw_y(values, graph.x, rng)
                yield from (y, self.log_likelihood(values, graph.x, y), self.log_likelihood(other, graph.x, y))


def _parts(outputs: list[Tensor]) -> Iterator[str]:
    """A graph's operations and constants, which show a change that no probe happens to reach."""
    from pytensor.compile import SharedVariable
    from pytensor.graph import Constant
    from pytensor.graph.traversal import ancestors

    for variable in ancestors(outputs):
        if variable.owner is not None:
            yield re.sub(r"0x\w+", "", str(variable.owner.op))
        elif isinstance(variable, Constant | SharedVariable) and variable.name not in (X, Y):
            values = np.asarray(variable.data if isinstance(variable, Constant) else variable.get_value())
            yield digest([values]) if values.dtype.kind in "biuf" else ""


def digest(parts: Iterable[str | Array]) -> str:
    total = hashlib.sha256()
    with np.errstate(over="ignore"):
        for part in parts:
            total.update(part.encode() if isinstance(part, str) else np.nan_to_num(part.astype(np.float32)).tobytes())
    return total.hexdigest()[:16]
