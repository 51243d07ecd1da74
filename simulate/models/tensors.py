"""From PyTensor graphs to plain functions: interpreted on NumPy anywhere, or in JAX on a worker."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from simulate.models.model import PyMCModel, Tensor
from simulate.models.small_matrices import write_out_small_matrices
from simulate.values import Array, Arrays

type Traced = Any
"""A JAX array, or what stands for one while JAX traces a function."""

_ONE_KERNEL = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"
"""XLA compiles only the smallest loops as one kernel. NUTS on a skeleton is nearly twice as fast when it is one."""

_REWRITES = ("random_make_inplace", "local_check_parameter_to_ninf_switch", "scan_reduce_trace_prealloc")
"""PyMC's own two; and one without which a draw by rejection keeps room for 10,000 tries at every point."""


@cache
def start_jax() -> str:
    """Workers only. This must come before `pymc.sampling.jax` is imported, which would ask for 100 devices.

    Gives the flags that XLA was started with.
    """
    os.environ["XLA_FLAGS"] = flags = (
        f"{_ONE_KERNEL} {os.environ.get('XLA_FLAGS', '').replace(_ONE_KERNEL, '')}".strip()
    )
    import jax

    settings = {
        "jax_enable_x64": True,
        "jax_enable_compilation_cache": False,  # code from JAX's own cache can be saved in ours, but not run from there
        "jax_num_cpu_devices": 1,
        "jax_cpu_enable_async_dispatch": False,  # handing a short call to another thread costs more than the call
    }
    for name, value in settings.items():
        with suppress(RuntimeError):  # the devices of a worker that others started may be fixed already
            jax.config.update(name, value)  # type: ignore[no-untyped-call]
    jax.devices()
    return flags


@cache
def xla_options() -> dict[str, str]:
    """XLA hands sums to a library that is three to five times slower on arrays as small as ours. The switch is an
    experimental one, so a release may lack it."""
    start_jax()
    import jax

    options = {"xla_cpu_experimental_ynn_fusion_type": ""}
    try:
        jax.jit(jax.numpy.negative, compiler_options=options)(0.0)
    except (jax.errors.JaxRuntimeError, ValueError):
        return {}
    return options


def quick_exp(values: Array) -> Array:
    """Workers only. NumPy's is over twice as slow on a processor without AVX-512, and the measures are full of it."""
    return np.asarray(_exp()(values))


@cache
def _exp() -> Callable[[Array], Traced]:
    start_jax()
    import jax

    return jax.jit(jax.numpy.exp)


def in_jax(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> Callable[..., Sequence[Traced]]:
    """`outputs` as a JAX function of `inputs`. A log density is −∞ where PyMC's parameter checks fail."""
    start_jax()
    import jax
    from pymc.logprob.utils import local_check_parameter_to_ninf_switch
    from pymc.sampling.jax import get_jaxified_graph
    from pytensor.graph import FunctionGraph
    from pytensor.graph.rewriting.basic import in2out

    write_out_small_matrices()
    graph = FunctionGraph(outputs=list(outputs), clone=True, copy_inputs=False)
    in2out(local_check_parameter_to_ninf_switch).rewrite(graph)
    with jax.ensure_compile_time_eval():  # the function may be made inside a trace, and its constants outlive that
        function: Callable[..., Sequence[Traced]] = get_jaxified_graph(list(inputs), graph.outputs)
    return function


def jaxified(
    learner: PyMCModel, outputs: Sequence[Tensor], swapped: Sequence[str]
) -> Callable[[Mapping[str, Traced], Mapping[str, Traced]], Sequence[Traced]]:
    """`outputs` as a JAX function of the learner's value variables, and of the `pm.Data` named in `swapped`."""
    from pytensor.graph import graph_replace

    data = {learner[name]: input_like(learner[name].get_value()) for name in swapped}
    function = in_jax([*learner.value_vars, *data.values()], graph_replace(list(outputs), data, strict=False))
    names = [value.name for value in learner.value_vars]
    return lambda values, data: function(*(values[name] for name in names), *(data[name] for name in swapped))


def of_position(
    learner: PyMCModel, outputs: Sequence[Tensor], swapped: Sequence[str]
) -> Callable[[Traced, Mapping[str, Traced]], Sequence[Traced]]:
    """As `jaxified`, for the value variables as one flat vector in PyMC's order."""
    function, initial = jaxified(learner, outputs, swapped), learner.initial_point(0)
    parts = {value.name: initial[value.name] for value in learner.value_vars}
    return lambda position, data: function(dict(zip(parts, split(position, list(parts.values())), strict=True)), data)


def split(position: Traced, like: Sequence[Array]) -> list[Traced]:
    """A flat vector as arrays of these shapes."""
    ends = np.cumsum([part.size for part in like]).tolist()
    return [position[end - part.size : end].reshape(part.shape) for part, end in zip(like, ends, strict=True)]


def input_like(example: Array) -> Tensor:
    """JAX needs every shape to be fixed."""
    import pytensor.tensor as pt

    return pt.tensor(dtype=example.dtype.name, shape=example.shape)


class Interpreted:
    """`outputs` as a NumPy function of `inputs`: ready at once, and on whole arrays as fast as compiled code."""

    def __init__(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        import pytensor
        from pymc.pytensorf import collect_default_updates, find_rng_nodes
        from pytensor.compile.mode import Mode
        from pytensor.graph.traversal import ancestors
        from pytensor.tensor import TensorConstant

        from simulate.models.drawing import in_bulk

        # PyTensor may freeze a constant later. NumPy then refuses to broadcast the writeable views that are made now.
        for variable in ancestors(outputs):
            if isinstance(variable, TensorConstant) and variable.data.size == 1:
                variable.data.setflags(write=False)
        # The next states of the generators, found before `in_bulk` opens a truncated variable and so hides them.
        states = collect_default_updates(list(outputs), inputs=list(inputs))
        opened = in_bulk([*outputs, *states.values()])
        updates = dict(zip(states, opened[len(outputs) :], strict=True))
        mode = Mode("py", "fast_compile").including(*_REWRITES)
        self._function = pytensor.function(
            list(inputs), opened[: len(outputs)], mode, updates, on_unused_input="ignore"
        )
        self._generators = find_rng_nodes(list(outputs))

    def seed(self, rng: np.random.Generator) -> None:
        """Fix the random variables of the calls that follow."""
        from pymc.pytensorf import reseed_rngs

        reseed_rngs(self._generators, rng.integers(2**63, size=2).tolist())

    def __call__(self, *arguments: Array) -> list[Array]:
        with np.errstate(all="ignore"):  # both sides of every switch are worked out
            return [np.array(values) for values in self._function(*arguments)]


def data_variables(data: Arrays) -> dict[str, Tensor]:
    """A `pm.Data` for each array, in the model that is being built."""
    import pymc as pm

    return {name: pm.Data(name, value) for name, value in data.items()}


def product(left: Tensor, right: Tensor) -> Tensor:
    """left @ right, for a matrix and a matrix or vector, as a sum of products.

    XLA compiles a NUTS loop into one kernel only while it holds no matrix product, and that is several times faster.
    """
    return (left * right).sum(axis=1) if right.ndim == 1 else (left[:, :, None] * right).sum(axis=1)
