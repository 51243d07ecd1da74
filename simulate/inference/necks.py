"""Moves that take a chain into the narrow arms of a singular posterior, and out again. Workers only.

Near a·b = 0 the posterior is a cross, whose arms narrow like 1/(√n·|a|). NUTS tunes one step to the middle and diverges
in the arms, so a short chain visits them too seldom: for one tanh unit, 2nG is then 0.013 too low at n = 3,000, and
0.03 at 100,000. Each move here leaves the posterior as it is, since its size does not depend on where the chain is.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from simulate.inference.tuning import THOROUGH
from simulate.models.tensors import Traced

WARY_DIVERGENCE = 5.0
"""An error of the energy. A chain that bounces off an arm has such errors, but may hardly ever diverge."""
DROPPED = 25
"""The draws after the warm-up that are dropped, while the chains spread into the arms."""
_LONGEST_JUMP, _SHORTEST_JUMP = 1.4, -1.6
"""The logs of their ratios to the coordinate's standard deviation."""
_JUMPS_PER_COORDINATE = 2


def shortened(step_size: Traced, shortest: Traced, key: Traced) -> Traced:
    """For one transition of NUTS."""
    return step_size * jnp.exp(shortest * jax.random.uniform(key))


def jump(
    log_density: Callable[[Traced], Traced], position: Traced, height: Traced, spread: Traced, most: Traced, key: Traced
) -> Traced:
    """Metropolis moves of one coordinate at a time, which slide along an arm however narrow it is.

    `height` is the log density at `position`, and `spread` has a standard deviation for each coordinate.
    """
    size, (normal_key, uniform_key) = len(position), jax.random.split(key)
    count = min(_JUMPS_PER_COORDINATE * size, THOROUGH.most_jumps)
    first, scales, chances = jax.random.uniform(uniform_key, (3, count))
    coordinates = (jnp.arange(count) + (first[0] * size).astype(int)) % size
    lengths = jax.random.normal(normal_key, (count,)) * jnp.exp(
        _SHORTEST_JUMP + (_LONGEST_JUMP - _SHORTEST_JUMP) * scales
    )
    thresholds = jnp.log(chances)

    def move(k: Traced, state: Traced) -> Traced:
        position, height = state
        proposal = position + jnp.where(jnp.arange(size) == coordinates[k], lengths[k] * spread, 0)
        proposed = log_density(proposal)
        accepted = (thresholds[k] < proposed - height) & jnp.isfinite(proposed)
        return jnp.where(accepted, proposal, position), jnp.where(accepted, proposed, height)

    return jax.lax.fori_loop(0, jnp.minimum(count, most), move, (position, height))[0]
