"""Compiling the programs that take most of the time."""

from collections.abc import Callable
from functools import cache, partial, wraps

import jax

# XLA uses only half of a 512-bit vector unit by default. Other processors ignore this.
_WIDE_VECTORS = {"xla_cpu_prefer_vector_width": 512}
# These kernels of XLA allocate aligned scratch space in every call. Some versions of glibc do not
# reuse such blocks in a thread's heap, and a large calibration then grows by 10 GB.
_WITHOUT_YNNPACK = {"xla_cpu_experimental_ynn_fusion_type": ""}

jit_wide = partial(jax.jit, compiler_options=_WIDE_VECTORS)
"""Like `jax.jit`, but with the widest vectors. Compiled code cannot call the result."""


def jit_long_run[**Inputs, Result](function: Callable[Inputs, Result]) -> Callable[Inputs, Result]:
    """Like `jit_wide`, but with kernels whose memory does not grow with the number of steps."""
    compiled = cache(lambda: jax.jit(function, compiler_options=_WIDE_VECTORS | known_options()))

    @wraps(function)
    def wrapped(*args: Inputs.args, **kwargs: Inputs.kwargs) -> Result:
        return compiled()(*args, **kwargs)

    return wrapped


def known_options() -> dict[str, str]:
    """The option is experimental, and a release of JAX that drops it must not stop every fit."""
    try:
        jax.jit(lambda: 0, compiler_options=_WITHOUT_YNNPACK).lower().compile()
    except jax.errors.JaxRuntimeError:
        return {}
    return _WITHOUT_YNNPACK
