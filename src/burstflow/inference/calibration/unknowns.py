"""The numbers that calibration moves, and the model that they stand for."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float
from scipy.special import logit

from burstflow.arrays import Array
from burstflow.inference.mixture import LARGEST_SHAPE, Mixture
from burstflow.inference.start import starting_cells
from burstflow.model.ensemble import HiddenDepth, Member
from burstflow.model.parameters import Kinetics, Network, Parameters

_LOWEST_FLOOR = 1e-3
_TYPICAL_FLOOR_LOGIT = -5.0


class Anchor(eqx.Module):
    """Values from the mixture and from the user. The unknowns are departures from these."""

    mrna_decay: Float[Array, " genes"]
    protein_decay: Float[Array, " genes"]
    peak_shape: Float[Array, " genes"]
    peak_count: Float[Array, " genes"]
    centre: Float[Array, " sources"]
    """Each source's mean level. Measuring from it frees the weights from the basal logits."""


class Unknowns(eqx.Module):
    edges: Float[Array, "sources targets"]
    mean_logit: Float[Array, " genes"]
    floor_logit: Float[Array, " genes"]
    log_peak_shape: Float[Array, " genes"]
    log_peak_count: Float[Array, " genes"]
    log_mrna_decay: Float[Array, " genes"]
    log_protein_decay: Float[Array, " genes"]
    log_speed: Float[Array, ""]
    """A factor on every rate, for when all the given half-lives are off together."""
    log_first_protein: Float[Array, " genes"]
    """The first time's protein, as a share of what its mRNA would sustain."""
    log_depth: Float[Array, " times"]
    depth_spread: Float[Array, ""]
    depth_tail: Float[Array, ""]


def make_anchor(
    mixture: Mixture, kinetics: Kinetics, stimulus: Float[Array, "times stimuli"]
) -> Anchor:
    # Few cells are ever fully active, so the mixture's active mode falls short of the peak.
    peak_count = np.maximum(mixture.burst_size * np.maximum(mixture.shapes[-1], 1.5), 0.3)
    activity = np.clip(mixture.mean_count[1:].mean(axis=0) / peak_count, 0.01, 0.95)
    return Anchor(
        mrna_decay=kinetics.mrna_decay,
        protein_decay=kinetics.protein_decay,
        peak_shape=np.maximum(mixture.shapes[-1], 2),
        peak_count=peak_count,
        centre=np.concatenate([stimulus[1:].mean(axis=0), activity]),
    )


def without_edges(anchor: Anchor, n_times: int) -> Unknowns:
    """Every gene at its mean activity."""
    n_genes = len(anchor.peak_count)
    zero, zeros = np.zeros((), np.float32), np.zeros(n_genes, np.float32)
    return Unknowns(
        edges=np.zeros((len(anchor.centre), n_genes), np.float32),
        mean_logit=logit(anchor.centre[-n_genes:]),
        floor_logit=zeros,
        log_peak_shape=zeros,
        log_peak_count=zeros,
        log_mrna_decay=zeros,
        log_protein_decay=zeros,
        log_speed=zero,
        log_first_protein=zeros,
        log_depth=np.zeros(n_times, np.float32),
        # At exactly 0 the spread would have no gradient.
        depth_spread=np.array(0.2, np.float32),
        depth_tail=zero,
    )


def with_loop_network(
    unknowns: Unknowns, anchor: Anchor, network: Network, mixture: Mixture
) -> Unknowns:
    """Put in the loop's network, with its proteins on the scale of the unknowns."""
    rescale = anchor.peak_count * np.exp(unknowns.log_peak_count) / mixture.peak_count
    edges = np.concatenate([network.stimulus_weights[0], network.weights[0] * rescale[:, None]])
    return replace(unknowns, edges=edges, mean_logit=network.basal[0, 0] + anchor.centre @ edges)


def to_member(
    unknowns: Unknowns, anchor: Anchor, first_mrna: Float[Array, "genes cells"]
) -> Member:
    """`first_mrna` is in counts, as sequenced at the first time."""
    n_genes = len(anchor.peak_count)
    peak_shape = jnp.minimum(anchor.peak_shape * jnp.exp(unknowns.log_peak_shape), LARGEST_SHAPE)
    peak_count = anchor.peak_count * jnp.exp(unknowns.log_peak_count)
    floor = jax.nn.sigmoid(_TYPICAL_FLOOR_LOGIT + unknowns.floor_logit)
    kinetics = Kinetics(
        mrna_decay=anchor.mrna_decay * jnp.exp(unknowns.log_speed + unknowns.log_mrna_decay),
        protein_decay=anchor.protein_decay
        * jnp.exp(unknowns.log_speed + unknowns.log_protein_decay),
        peak_shape=peak_shape,
        burst_size=peak_count / peak_shape,
        levels=jnp.stack([_LOWEST_FLOOR + (1 - _LOWEST_FLOOR) * floor, jnp.ones(n_genes)]),
    )
    network = Network(
        weights=unknowns.edges[None, -n_genes:],
        stimulus_weights=unknowns.edges[None, :-n_genes],
        basal=(unknowns.mean_logit - anchor.centre @ unknowns.edges)[None, None],
    )
    depth = HiddenDepth(
        unknowns.log_depth - unknowns.log_depth.mean(),
        jnp.abs(unknowns.depth_spread),
        unknowns.depth_tail,
    )
    mrna = first_mrna / (peak_count[:, None] * jnp.exp(depth.log_mean[0]))
    start = starting_cells(mrna, jnp.exp(unknowns.log_first_protein)[:, None])
    return Member(Parameters(network, kinetics), start, depth)
