"""The parameters of one model. An ensemble is the same record with a leading member axis."""

from collections.abc import Sequence
from typing import TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from burstflow.arrays import Array

Record = TypeVar("Record")

DEFAULT_MRNA_DECAY = float(np.log(2) / 9)
DEFAULT_PROTEIN_DECAY = float(np.log(2) / 46)


class Network(eqx.Module):
    """Who regulates whom. There is one layer of logits for each mode above the lowest."""

    weights: Float[Array, "layers regulators targets"]
    stimulus_weights: Float[Array, "layers stimuli targets"]
    basal: Float[Array, "samples layers targets"]

    @property
    def edges(self) -> Float[Array, "layers sources targets"]:
        """Every weight, with the stimuli as the first sources."""
        parts = [self.stimulus_weights, self.weights]
        return self.weights.__array_namespace__().concat(parts, axis=-2)


class Kinetics(eqx.Module):
    """What each gene does on its own."""

    mrna_decay: Float[Array, " genes"]
    protein_decay: Float[Array, " genes"]
    peak_shape: Float[Array, " genes"]
    """Bursts per mRNA lifetime at full activity: the shape of the negative binomial there."""
    burst_size: Float[Array, " genes"]
    """Mean number of counted molecules in a burst, at depth 1."""
    levels: Float[Array, "modes genes"]
    """Burst rate in each mode as a share of the peak rate, so the last row is 1."""

    @property
    def peak_rate(self) -> Float[Array, " genes"]:
        """Bursts per hour at full activity."""
        return self.peak_shape * self.mrna_decay

    @property
    def peak_count(self) -> Float[Array, " genes"]:
        """Mean count at full activity and depth 1: the unit of scaled mRNA."""
        return self.peak_shape * self.burst_size

    def nearest_mode(self, activity: Float[np.ndarray, "*times genes cells"]) -> np.ndarray:
        borders = np.asarray(self.levels[:-1] + self.levels[1:]) / 2
        return (activity[..., None] > borders.T[:, None]).sum(axis=-1, dtype=np.int8)


class Parameters(eqx.Module):
    network: Network
    kinetics: Kinetics


class Cells(eqx.Module):
    """The hidden state of a batch of cells."""

    mrna: Float[Array, "*batch genes cells"]
    protein: Float[Array, "*batch genes cells"]


def empty_network(n_genes: int, n_stimuli: int) -> Network:
    """Two modes, one sample and no edges."""
    return Network(*(jnp.zeros((1, rows, n_genes)) for rows in (n_genes, n_stimuli, 1)))


def with_gain(parameters: Parameters, gain: Float[Array, "*members genes"]) -> Parameters:
    """For a batch in which each gene's molecules are counted `gain` times as often."""
    return eqx.tree_at(
        lambda p: p.kinetics.burst_size, parameters, parameters.kinetics.burst_size * gain
    )


def stack(records: Sequence[Record]) -> Record:
    """Join records along a new leading axis."""
    return jax.tree.map(lambda *arrays: np.stack(arrays), *records)


def select(records: Record, index: object) -> Record:
    """Index every array of a record in the same way."""
    return jax.tree.map(lambda array: array[index], records)
