"""BlackJAX's NUTS on a target's graph: compiled once, and a whole block in each call."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from cachetools import LRUCache, cached

from simulate.errors import InputError, one_line
from simulate.inference.cache import Function, compiled
from simulate.inference.fits import Draws, Fit
from simulate.inference.sampler import Fitter, Problem, Sampler
from simulate.inference.tuning import THOROUGH, THRIFTY, Tuning
from simulate.models.model import PyMCModel
from simulate.models.targets import Target, Terrain
from simulate.models.tensors import Traced, jaxified, start_jax
from simulate.values import Array, Arrays

_SHORT_CHAIN = 1000


class BlackJax(Sampler):
    fixed_shapes = True
    enters_necks = True

    def check(self, target: Target) -> None:
        check_jax_form(target, "use --sampler nutpie")

    def compile(self, target: Target, tuning: Tuning) -> Fitter:
        start_jax()
        import jax

        tunings = _compiled_together(target, tuning)

        def fit(problems: Sequence[Problem]) -> list[Fit]:
            arguments: Sequence[Traced] = stacked(problems, tunings[0].batch)
            if len(tunings) > 1:
                arguments = *arguments, np.full(tunings[0].batch, tunings.index(tuning))
            found = jax.device_get(_function(target, tunings, arguments)(*arguments))
            variables, diverging = jax.tree.map(lambda values: values[:, :, -tuning.draws :].copy(), found)
            return [Draws({name: variables[name][k] for name in variables}, diverging[k]) for k in range(len(problems))]

        return fit


def _compiled_together(target: Target, tuning: Tuning) -> tuple[Tuning, ...]:
    """On unknown terrain a second attempt is common, and compiling it apart would take far longer than making it.
    So would compiling the moves into necks apart, once plain NUTS has shown that a skeleton needs them.

    Every first attempt then has room for the second's draws, which long chains and fits in lockstep cannot afford.
    """
    first = tuning.earlier or tuning
    if target.terrain is not Terrain.UNKNOWN or first.draws > _SHORT_CHAIN or first.earlier or _in_lockstep():
        return (tuning,)
    if not target.is_padded:
        return first, first.raised()
    firsts = [first._replace(into_necks=moves, is_wary=False) for moves in (None, THRIFTY, THOROUGH)]
    return firsts[0]._replace(is_wary=True), *(attempt for first in firsts for attempt in (first, first.raised()))


def _in_lockstep() -> bool:
    """On a CPU, fits in lockstep would each wait for the deepest tree; a GPU gains more than that by width."""
    import jax

    return bool(jax.default_backend() != "cpu")


@cached(LRUCache(16), key=lambda target, tunings, example: (target.key, tunings))
def _function(target: Target, tunings: Sequence[Tuning], example: Sequence[Traced]) -> Function:
    build = partial(batched, target, tunings, _in_lockstep())
    level = 2 if target.is_padded else 3  # on so few rows, level 3 makes a tanh network twice as slow
    return compiled(
        build,
        example,
        f"nuts {target.key} {tunings}",
        target.is_ours,
        xla_backend_optimization_level=level,
        xla_disable_hlo_passes="tree_reduction_rewriter",  # sums in stages take up to a quarter longer in one kernel
    )


def check_jax_form(target: Target, advice: str) -> None:
    learner = target.build()
    try:
        jaxified(learner, [learner.logp()], list(target.example()))
    except NotImplementedError as error:
        raise InputError(f"the prior has no JAX form ({one_line(error)}); {advice}") from None


def stacked(problems: Sequence[Problem], batch: int) -> tuple[Array, Array, Arrays, Array | None]:
    """(live, seeds, data, starts). A short batch is filled up and masked, so that one function serves every call."""
    filled = [problems[k % len(problems)] for k in range(batch)]
    data = {name: np.stack([problem.data[name] for problem in filled]) for name in problems[0].data}
    starts = None if problems[0].starts is None else np.array([problem.starts for problem in filled])
    return np.arange(batch) < len(problems), np.array([problem.seed for problem in filled]), data, starts


def batched(target: Target, tunings: Sequence[Tuning], lockstep: bool) -> Function:
    """A function of (live, seeds, data, starts, which of several tunings), each with a leading axis of fits."""
    return over_batch(_single(target, tunings), tunings[0].batch if lockstep else None)


def over_batch(fit: Function, at_once: int | None = None) -> Function:
    """`fit` for each problem of `stacked` that is live."""
    import jax
    import jax.numpy as jnp

    def masked(arguments: Traced) -> Traced:
        live, *problem = arguments
        shapes = jax.eval_shape(fit, *problem)
        return jax.lax.cond(live, fit, lambda *_: jax.tree.map(jnp.zeros_like, shapes), *problem)

    return lambda *arguments: jax.lax.map(masked, arguments, batch_size=at_once)


def _single(target: Target, tunings: Sequence[Tuning]) -> Function:
    """A function of (seed, data, starts, which) that gives the recorded variables and the divergences."""
    import jax
    from jax.flatten_util import ravel_pytree

    from simulate.inference.chain import run_chain

    learner = target.build()
    names, swapped = target.recorded(learner), list(target.example())
    log_density = jaxified(learner, [learner.logp()], swapped)
    record = jaxified(learner, learner.replace_rvs_by_values([learner[name] for name in names]), swapped)
    (centre, unravel), order = ravel_pytree(learner.initial_point(0)), in_jax_order(learner)

    def fit(seed: Traced, data: Traced, starts: Traced | None, which: Traced = 0) -> Traced:
        def chain(arguments: Traced) -> Traced:
            key, start = arguments
            start_key, *keys = jax.random.split(key, 3)
            # With no start given, within 1 of the centre, as PyMC has it.
            start = centre + jax.random.uniform(start_key, centre.shape, minval=-1) if start is None else start[order]
            return run_chain(lambda position: log_density(unravel(position), data)[0], start, tunings, which, *keys)

        # Philox makes a whole fit a quarter faster than JAX's default generator does.
        keys = jax.random.split(jax.random.key(seed, impl="philox4x32"), tunings[0].chains)
        positions, diverging = jax.lax.map(chain, (keys, starts))
        values = jax.vmap(jax.vmap(lambda position: record(unravel(position), data)))(positions)
        return dict(zip(names, values, strict=True)), diverging

    return jax.jit(fit)


def in_jax_order(learner: PyMCModel) -> Array:
    """The indices that sort a position's variables by name, as JAX has them, from PyMC's order."""
    point, names = learner.initial_point(0), [value.name for value in learner.value_vars]
    ends = dict(zip(names, np.cumsum([point[name].size for name in names]), strict=True))
    return np.concatenate([np.arange(ends[name] - point[name].size, ends[name]) for name in sorted(names)])
