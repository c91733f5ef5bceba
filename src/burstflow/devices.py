"""Settings of a process that JAX reads when it first uses a device."""

import os


def share_gpu_memory() -> None:
    """Take a GPU's memory as it is needed. JAX would take 75% at once, and starve other workers."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
