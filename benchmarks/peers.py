"""Three ways to fit the paper's learner without this package, as an expert would write them.

Each takes dim and returns a function from a list of (EᵀE, Eᵀy) to draws of w, as (fit, chain, draw, dim). All sample
(a, b) on sufficient statistics, build their model once, and skip any output that they do not need.
"""

import numpy as np


def _model(dim):
    import pymc as pm

    with pm.Model() as model:
        gram, cross = pm.Data("gram", np.eye(dim)), pm.Data("cross", np.zeros(dim))
        w = pm.Deterministic("w", pm.Normal("a") * pm.Normal("b", shape=dim))
        pm.Potential("likelihood", w @ (cross - gram @ w / 2))
    return model


def pm_sample_loop(dim):
    import pymc as pm

    model = _model(dim)

    def fit(seed, gram, cross):
        pm.set_data({"gram": gram, "cross": cross}, model=model)
        options = {"nuts_sampler": "pymc", "compute_convergence_checks": False, "quiet": True, "var_names": ["w"]}
        return pm.sample(1000, tune=500, chains=4, cores=1, random_seed=seed, model=model, **options).posterior["w"]

    return lambda problems: np.array([fit(seed, *problem) for seed, problem in enumerate(problems)])


def nutpie_compiled_once(dim, warmup=200):
    import nutpie
    import pyarrow

    compiled = nutpie.compile_pymc_model(_model(dim), var_names=["w"])

    def fit(seed, gram, cross):
        options = {"chains": 1, "cores": 1, "progress_bar": False, "return_raw_trace": True}
        trace = nutpie.sample(compiled.with_data(gram=gram, cross=cross), draws=1000, tune=warmup, seed=seed, **options)
        (chain,), _ = trace.get_arrow_trace()
        return pyarrow.array(chain.column("w"))[warmup:].flatten().to_numpy().reshape(1, -1, dim)

    return lambda problems: np.array([fit(seed, *problem) for seed, problem in enumerate(problems)])


def blackjax_by_hand(dim, warmup=100):
    """With the same generator, integrator and care for XLA's loops as the product."""
    import blackjax
    import jax

    jax.config.update("jax_enable_x64", True)
    integrator = blackjax.mcmc.integrators.mclachlan

    def fit(problem):
        seed, gram, cross = problem

        def log_density(position):
            w = position[0] * position[1:]
            return (w * (cross - (gram * w).sum(axis=1) / 2)).sum() - (position**2).sum() / 2

        start, adapt, draw = jax.random.split(jax.random.key(seed, impl="philox4x32"), 3)
        adaptation = blackjax.window_adaptation(
            blackjax.nuts, log_density, integrator=integrator, adaptation_info_fn=lambda *_: None
        )
        (state, tuned), _ = adaptation.run(adapt, 0.3 * jax.random.normal(start, (dim + 1,)), warmup)

        def step(state, key):
            state, _ = blackjax.nuts(log_density, integrator=integrator, **tuned).step(key, state)
            return state, state.position[0] * state.position[1:]

        return jax.lax.scan(step, state, jax.random.split(draw, 1000))[1][None]

    fit_all = jax.jit(lambda *problems: jax.lax.map(fit, problems))
    return lambda problems: np.asarray(fit_all(np.arange(len(problems)), *map(np.array, zip(*problems, strict=True))))
