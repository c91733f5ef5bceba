"""The numbers that calibration moves, and the model that they stand for."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.arrays import Array
from burstflow.inference.calibration.anchor import Anchor
from burstflow.inference.mixture import Mixture
from burstflow.inference.negative_binomial import LARGEST_SHAPE
from burstflow.inference.start import starting_cells
from burstflow.model.ensemble import Batch, HiddenDepth
from burstflow.model.parameters import Kinetics, Network, Parameters, network_of, used_layers

_LOWEST_FLOOR = 1e-3
_TYPICAL_FLOOR_LOGIT = -5.0


class Unknowns(eqx.Module):
    edges: Float[Array, "layers sources targets"]
    mean_logit: Float[Array, "layers genes"]
    sample_logit: Float[Array, "samples layers genes"]
    floor_logit: Float[Array, " genes"]
    middle_logit: Float[Array, "middle_modes genes"]
    log_peak_shape: Float[Array, " genes"]
    log_peak_count: Float[Array, " genes"]
    log_mrna_decay: Float[Array, " genes"]
    log_protein_decay: Float[Array, " genes"]
    log_speed: Float[Array, ""]
    """A factor on every rate, for when all the given half-lives are off together."""
    log_first_protein: Float[Array, " genes"]
    """The first time's protein, as a share of what its mRNA would sustain."""
    log_gain: Float[Array, "samples genes"]
    log_depth: Float[Array, "samples times"]
    depth_spread: Float[Array, ""]
    depth_tail: Float[Array, ""]


class Origin(eqx.Module):
    """The cells that a group starts from."""

    mrna: Float[Array, "genes cells"]
    """In counts, as sequenced at the first time."""
    sample: Int[Array, ""]
    foreign: Bool[Array, ""]
    """Whether they are from other samples, and so lack this one's batch effect."""


def without_edges(anchor: Anchor, n_times: int) -> Unknowns:
    """Every gene at its mean activity."""
    (n_layers, n_genes), n_samples = anchor.mean_logit.shape, len(anchor.own_basal)

    def zeros(*shape: int) -> np.ndarray:
        return np.zeros(shape, np.float32)

    return Unknowns(
        edges=zeros(n_layers, len(anchor.centre), n_genes),
        mean_logit=anchor.mean_logit,
        sample_logit=zeros(n_samples, n_layers, n_genes),
        floor_logit=zeros(n_genes),
        middle_logit=zeros(n_layers - 1, n_genes),
        log_peak_shape=zeros(n_genes),
        log_peak_count=zeros(n_genes),
        log_mrna_decay=zeros(n_genes),
        log_protein_decay=zeros(n_genes),
        log_speed=zeros(),
        log_first_protein=zeros(n_genes),
        log_gain=zeros(n_samples, n_genes),
        log_depth=zeros(n_samples, n_times),
        # At exactly 0 the spread would have no gradient.
        depth_spread=np.array(0.2, np.float32),
        depth_tail=zeros(),
    )


def with_loop_network(
    unknowns: Unknowns, anchor: Anchor, network: Network, mixture: Mixture
) -> Unknowns:
    """Put in the loop's network, with its proteins on the scale of the unknowns."""
    rescale = anchor.peak_count * np.exp(unknowns.log_peak_count) / mixture.peak_count
    edges = np.concatenate([network.stimulus_weights, network.weights * rescale[:, None]], axis=1)
    basal = network.basal.mean(axis=0)
    return replace(
        unknowns,
        edges=edges,
        mean_logit=basal + anchor.centre @ edges,
        sample_logit=network.basal - basal,
    )


def to_parameters(unknowns: Unknowns, anchor: Anchor) -> Parameters:
    peak_shape = jnp.minimum(anchor.peak_shape * jnp.exp(unknowns.log_peak_shape), LARGEST_SHAPE)
    peak_count = anchor.peak_count * jnp.exp(unknowns.log_peak_count)
    floor = jax.nn.sigmoid(_TYPICAL_FLOOR_LOGIT + unknowns.floor_logit)
    odds = anchor.levels[1:-1] * jnp.exp(unknowns.middle_logit)
    middle = odds / (odds + (1 - anchor.levels[1:-1]))
    kinetics = Kinetics(
        mrna_decay=anchor.mrna_decay * jnp.exp(unknowns.log_speed + unknowns.log_mrna_decay),
        protein_decay=anchor.protein_decay
        * jnp.exp(unknowns.log_speed + unknowns.log_protein_decay),
        peak_shape=peak_shape,
        burst_size=peak_count / peak_shape,
        levels=jnp.vstack(
            [
                _LOWEST_FLOOR + (1 - _LOWEST_FLOOR) * floor,
                jnp.where(anchor.levels[1:-1] < 1, middle, 1),
                jnp.ones_like(floor),
            ]
        ),
    )
    own = anchor.own_basal[:, None, None]
    common = (own * unknowns.sample_logit).sum(axis=0) / jnp.maximum(own.sum(), 1)
    basal = unknowns.mean_logit + own * (unknowns.sample_logit - common)
    network = network_of(
        unknowns.edges, basal - anchor.centre @ unknowns.edges, used_layers(anchor.levels)
    )
    return Parameters(network, kinetics, anchor.growth)


def to_batch(unknowns: Unknowns, anchor: Anchor, origin: Origin) -> Batch:
    log_gain, log_depth = _batch_effects(unknowns, origin.sample)
    mrna = origin.mrna / first_unit(unknowns, anchor, origin)[:, None]
    start = starting_cells(mrna, jnp.exp(unknowns.log_first_protein)[:, None])
    depth = HiddenDepth(log_depth, jnp.abs(unknowns.depth_spread), unknowns.depth_tail)
    return Batch(start, depth, jnp.exp(log_gain))


def first_unit(unknowns: Unknowns, anchor: Anchor, origin: Origin) -> Float[Array, " genes"]:
    """The mean count of a fully active gene, in the cells of the origin."""
    log_gain, log_depth = _batch_effects(unknowns, origin.sample)
    log_gain = jnp.where(origin.foreign, 0, log_gain)
    return anchor.peak_count * jnp.exp(unknowns.log_peak_count + log_gain + log_depth[0])


def _batch_effects(unknowns: Unknowns, sample: Array) -> tuple[Array, Array]:
    """A sample's log gains and log depths. What all samples share belongs to the burst size."""
    gain, depth = unknowns.log_gain, unknowns.log_depth
    return gain[sample] - gain.mean(axis=0), depth[sample] - depth.mean()
