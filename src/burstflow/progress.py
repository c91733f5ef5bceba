"""How long work reports on itself, without knowing who listens."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the units of it that are done, and the units that it has."""


def silent(stage: str, done: int, total: int) -> None:
    """Report to no one."""
