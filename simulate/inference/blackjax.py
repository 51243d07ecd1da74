"""The fast form's graph under BlackJAX NUTS: compiled once, and a whole block in each call."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from simulate.inference.cache import cached
from simulate.inference.sampler import Draws, Fitter, Posterior, Problem, Sampler
from simulate.models.tensors import jaxified
from simulate.models.model import Arrays, Effort, Form
from simulate.values import Array


class BlackJax(Sampler):
    def compile(self, form: Form, effort: Effort) -> Fitter:
        import jax

        jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
        # On a CPU, fits in lockstep would each wait for the deepest tree; a GPU gains more than that by width.
        lockstep = jax.default_backend() != "cpu"
        example = stacked([Problem(form.example(), 0)], effort.batch)
        compiled = cached(form, effort, lambda: batched(form, effort, lockstep), example)

        def fit(problems: Sequence[Problem]) -> list[Posterior]:
            variables, diverging = jax.device_get(compiled(*stacked(problems, effort.batch)))
            return [Draws({name: variables[name][k] for name in variables}, diverging[k]) for k in range(len(problems))]

        return fit


def stacked(problems: Sequence[Problem], batch: int) -> tuple[Array, Array, Arrays]:
    """(live, seeds, data). A short batch is filled up and masked, so that one compiled function serves every call."""
    filled = [problems[k % len(problems)] for k in range(batch)]
    data = {name: np.stack([problem.data[name] for problem in filled]) for name in problems[0].data}
    return np.arange(batch) < len(problems), np.array([problem.seed for problem in filled]), data


def batched(form: Form, effort: Effort, lockstep: bool) -> Callable[..., Any]:
    """A function of (live, seeds, data), each with a leading axis of fits."""
    import jax
    import jax.numpy as jnp

    fit = _single(form, effort)

    def masked(arguments: Any) -> Any:
        live, seed, data = arguments
        shapes = jax.eval_shape(fit, seed, data)
        return jax.lax.cond(live, fit, lambda *_: jax.tree.map(jnp.zeros_like, shapes), seed, data)

    return lambda *arguments: jax.lax.map(masked, arguments, batch_size=effort.batch if lockstep else None)


def _single(form: Form, effort: Effort) -> Callable[..., Any]:
    """A function of (seed, data) that gives the recorded variables and the divergences."""
    import jax
    from jax.flatten_util import ravel_pytree

    learner = form.build()
    names, swapped = form.model.recorded(learner), [variable.name for variable in learner.data_vars]
    log_density = jaxified(learner, [learner.logp()], swapped)
    record = jaxified(learner, learner.replace_rvs_by_values([learner[name] for name in names]), swapped)
    centre, unravel = ravel_pytree(learner.initial_point(0))

    def fit(seed: Any, data: Any) -> Any:
        # Philox makes a whole fit a quarter faster than JAX's default generator does.
        keys = jax.random.split(jax.random.key(seed, impl="philox4x32"), effort.chains)
        positions, diverging = jax.lax.map(
            lambda key: _chain(key, lambda position: log_density(unravel(position), data)[0], centre, effort), keys
        )
        values = jax.vmap(jax.vmap(lambda position: record(unravel(position), data)))(positions)
        return dict(zip(names, values, strict=True)), diverging

    return jax.jit(fit)


def _chain(key: Any, log_density: Callable[[Any], Any], centre: Any, effort: Effort) -> Any:
    """Start within 1 of `centre`, as PyMC does; adapt; and return the positions and the divergences."""
    import blackjax
    import jax

    start_key, warmup_key, draw_key = jax.random.split(key, 3)
    integrator = getattr(blackjax.mcmc.integrators, effort.integrator)
    adaptation = blackjax.window_adaptation(
        blackjax.nuts,
        log_density,
        target_acceptance_rate=effort.target_accept,
        imm_shrinkage_to_previous=0.0 if effort.adapt_mass else 1e12,
        max_num_doublings=effort.max_depth,
        integrator=integrator,
        adaptation_info_fn=lambda *_: None,
    )
    start = centre + jax.random.uniform(start_key, centre.shape, minval=-1)
    (state, tuned), _ = adaptation.run(warmup_key, start, effort.warmup)
    kernel = blackjax.nuts(log_density, integrator=integrator, **tuned)

    def step(state: Any, key: Any) -> Any:
        state, info = kernel.step(key, state)
        return state, (state.position, info.is_divergent)

    return jax.lax.scan(step, state, jax.random.split(draw_key, effort.draws))[1]
