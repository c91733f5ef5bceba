"""What is done to the cells: stimuli and clamped genes, and how they change with time."""

import equinox as eqx
import numpy as np
from jaxtyping import ArrayLike, Float, Int

from burstflow.arrays import Array
from burstflow.model.parameters import select


class Clamp(eqx.Module):
    """Replaces each gene's value v by `gain * v + offset`.

    A gain of 0 holds the gene at its offset, however strong its regulators are.
    """

    gain: Float[Array, "*batch genes"]
    offset: Float[Array, "*batch genes"]

    def __call__(self, values: Float[Array, "genes cells"]) -> Float[Array, "genes cells"]:
        return self.gain[:, None] * values + self.offset[:, None]


class Condition(eqx.Module):
    """Everything outside a group of cells that acts on them, while it stays constant."""

    stimulus: Float[Array, "*batch stimuli"]
    sample: Int[Array, "*batch"]
    bursts: Clamp
    protein: Clamp


class Protocol(eqx.Module):
    """Conditions over time: row i holds until `changes[i]`, and the last row from then on."""

    changes: Float[np.ndarray, " changes"]
    conditions: Condition

    def until(self, time: float | Float[np.ndarray, " times"]) -> Condition:
        """The condition that holds just before `time`."""
        return select(self.conditions, np.searchsorted(self.changes, time))

    def after(self, time: float) -> Condition:
        """The condition that holds just after `time`."""
        return select(self.conditions, np.searchsorted(self.changes, time, side="right"))


def unperturbed(stimulus: Float[ArrayLike, "*batch stimuli"], n_genes: int) -> Condition:
    """The first sample under these stimuli, with no gene clamped."""
    levels = np.asarray(stimulus, np.float32)
    shape = (*levels.shape[:-1], n_genes)
    free = Clamp(np.ones(shape, np.float32), np.zeros(shape, np.float32))
    return Condition(levels, np.zeros(shape[:-1], np.int32), free, free)


def step_stimulus(n_genes: int, n_stimuli: int = 1) -> Protocol:
    """The default experiment: stimuli are off up to time 0, and on after it."""
    levels = np.stack([np.zeros(n_stimuli), np.ones(n_stimuli)])
    return Protocol(np.zeros(1), unperturbed(levels, n_genes))
