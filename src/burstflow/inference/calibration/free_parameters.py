"""The parameters that calibration moves, and the model that they stand for."""

from dataclasses import field, fields, replace
from typing import Any, get_args

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.arrays import Array
from burstflow.inference.calibration.coexpression import N_PATTERNS, dense_weights
from burstflow.inference.calibration.moments import Features, choose_features
from burstflow.inference.growth import fit_growth
from burstflow.inference.mixture.fitting import LARGEST_SHAPE, Mixture
from burstflow.inference.padded import PaddedCells
from burstflow.inference.priors import EdgePrior, Priors
from burstflow.inference.start import starting_cells
from burstflow.inference.tuning import TUNING
from burstflow.model.ensemble import HiddenDepth, SampleEffects
from burstflow.model.growth import Growth
from burstflow.model.parameters import Kinetics, Network, Parameters, network_of, used_layers

_LOWEST_FLOOR = 1e-3
_TYPICAL_FLOOR_LOGIT = -5.0


class PriorCentre(eqx.Module):
    """Values from the mixture and from the user. The free parameters are departures from these."""

    mrna_decay: Float[Array, " genes"]
    protein_decay: Float[Array, " genes"]
    rates_are_stated: Bool[Array, ""]
    peak_shape: Float[Array, " genes"]
    peak_count: Float[Array, " genes"]
    levels: Float[Array, "modes genes"]
    source_mean: Float[Array, " sources"]
    """Each source's mean level. Centring on it decorrelates the weights from the basal logits."""
    mean_logit: Float[Array, "layers genes"]
    own_basal: Bool[Array, " samples"]
    edges: EdgePrior
    condition_of: Bool[Array, "samples conditions"]
    growth: Growth | None
    features: Features
    coexpression: Float[Array, "patterns genes genes"]


def _free(step_size: float, *, ridge: float = 0.0, start: float = 0.0) -> Any:
    """Declare a free parameter. Its shape comes from the axes in its annotation.

    Args:
        step_size: Adam's step size.
        ridge: The weight on its square in the negative log prior, which is `1 / (2 variance)`.
        start: Its value at the start of the first trials.
    """
    return field(metadata={"step_size": step_size, "ridge": ridge, "start": start})


class FreeParameters(eqx.Module):
    """Each is declared once, with its step size and its prior.

    Those were tuned on the same simulated networks as `Tuning`, and are saved with it.
    """

    edges: Float[Array, "layers sources genes"] = _free(0.5)
    """The sparse part of the weights."""
    edge_change: Float[Array, "others layers sources genes"] = _free(0.3)
    """Each other condition's difference from the reference's weights."""
    coexpression_factor: Float[Array, " patterns"] = _free(0.02)
    mean_logit: Float[Array, "layers genes"] = _free(0.2)
    """Each gene's logit when every source is at its mean level."""
    sample_logit: Float[Array, "samples layers genes"] = _free(0.08, ridge=0.3)
    floor_logit: Float[Array, " genes"] = _free(0.09, ridge=1.0)
    middle_logit: Float[Array, "middle_modes genes"] = _free(0.03, ridge=2.0)
    log_peak_shape: Float[Array, " genes"] = _free(0.02, ridge=5.0)
    log_peak_count: Float[Array, " genes"] = _free(0.02, ridge=5.0)
    log_mrna_decay: Float[Array, " genes"] = _free(0.02, ridge=10.0)
    log_protein_decay: Float[Array, " genes"] = _free(0.02, ridge=10.0)
    log_speed: Float[Array, ""] = _free(0.02, ridge=0.5)
    """The log of a factor on every rate, for when all the given half-lives are off together."""
    log_first_protein: Float[Array, " genes"] = _free(0.09, ridge=2.0)
    """The log of the first time's protein, as a share of what its mRNA would sustain."""
    log_batch_factor: Float[Array, "samples genes"] = _free(0.02, ridge=2.0)
    log_library_factor: Float[Array, "samples times genes"] = _free(0.02)
    library_spread: Float[Array, ""] = _free(0, start=0.1)
    """The prior's standard deviation of those factors. It is learnt by a rule of its own."""
    loadings: Float[Array, "hidden_factors genes"] = _free(0.04)
    """The effect of each cell's hidden factors on the log of each gene's count."""
    log_depth: Float[Array, "samples times"] = _free(0.015)
    # At exactly 0 the spread would have no gradient.
    depth_spread: Float[Array, ""] = _free(0.015, start=0.2)
    depth_tail: Float[Array, ""] = _free(0.05, ridge=1.0)
    log_relatedness: Float[Array, ""] = _free(0.03, ridge=1.0)
    """The log of the covariance between relatives, over that of a cell with its own future."""

    @property
    def hidden_spread(self) -> float:
        """The standard deviation of the hidden log depth, whose sign is arbitrary in the fit."""
        return abs(float(self.depth_spread))


class FirstCells(eqx.Module):
    """The cells that a group starts from."""

    mrna: Float[Array, "genes cells"]
    """Their mean counts, as sequenced at the first time."""
    sample: Int[Array, ""]
    foreign: Bool[Array, ""]
    """Whether they are from other samples, and so lack this one's batch effect."""


def declared(quantity: str) -> dict[str, Any]:
    """The `step_size`, the `ridge` or the `start` of each free parameter, by name."""
    return {one.name: one.metadata[quantity] for one in fields(FreeParameters)}


def free_parameter_tuning() -> dict[str, float]:
    """The step sizes and the priors' weights, under the keys that a model file keeps."""
    return {
        f"{quantity}.{name}": value
        for quantity in ("step_size", "ridge")
        for name, value in declared(quantity).items()
        if value
    }


def prior_centre(
    mixture: Mixture, priors: Priors, padded: PaddedCells, own_basal: Bool[np.ndarray, " samples"]
) -> PriorCentre:
    # Few cells are ever fully active, so the mixture's active mode falls short of the peak.
    peak_count = np.maximum(mixture.burst_size * np.maximum(mixture.shapes[-1], 1.5), 0.3)
    later = ~padded.is_first
    activity = np.clip(mixture.mean_count[later].mean(axis=0) / peak_count, 0.01, 0.95)
    shares = mixture.shares[later].mean(axis=0) + 0.01
    has_two_modes = mixture.levels[1] == 1
    odds = np.where(has_two_modes, activity / (1 - activity), shares[1:] / shares[0])
    return PriorCentre(
        mrna_decay=priors.mrna_decay,
        protein_decay=priors.protein_decay,
        rates_are_stated=np.array(priors.rates_are_stated),
        peak_shape=np.maximum(mixture.shapes[-1], 2),
        peak_count=peak_count,
        levels=mixture.levels,
        source_mean=np.concatenate([padded.conditions.stimulus[later].mean(axis=0), activity]),
        mean_logit=np.log(odds),
        own_basal=own_basal,
        edges=priors.edges,
        condition_of=priors.condition_of,
        growth=fit_growth(padded, peak_count),
        features=choose_features(peak_count, mixture.levels),
        coexpression=np.zeros((N_PATTERNS, len(peak_count), len(peak_count)), np.float32),
    )


def without_edges(centre: PriorCentre, n_times: int) -> FreeParameters:
    """The start in which every gene stays at its mean activity."""
    n_layers, n_genes = centre.mean_logit.shape
    sizes = {
        "layers": n_layers,
        "middle_modes": n_layers - 1,
        "genes": n_genes,
        "sources": len(centre.source_mean),
        "samples": len(centre.own_basal),
        "others": centre.condition_of.shape[1] - 1,
        "times": n_times,
        "patterns": N_PATTERNS,
        "hidden_factors": TUNING.hidden_factors,
    }
    values = {}
    for name, start in declared("start").items():
        # An annotation over a union of array types is a union, whose members have the same axes.
        axes = get_args(FreeParameters.__annotations__[name])[0].dim_str.split()
        values[name] = np.full([sizes[axis] for axis in axes], start, np.float32)
    return FreeParameters(**values | {"mean_logit": centre.mean_logit})


def recentred(free: FreeParameters, old: PriorCentre, new: PriorCentre) -> FreeParameters:
    """Express the same network and peak counts as departures from another centre."""
    return replace(
        free,
        log_peak_count=free.log_peak_count + np.log(old.peak_count / new.peak_count),
        log_peak_shape=free.log_peak_shape + np.log(old.peak_shape / new.peak_shape),
        mean_logit=free.mean_logit + (new.source_mean - old.source_mean) @ free.edges,
    )


def with_edges_removed(free: FreeParameters, centre: PriorCentre) -> FreeParameters:
    """Keep the fitted kinetics and depth, and put every gene back at its mean activity."""
    edges, change = np.zeros_like(free.edges), np.zeros_like(free.edge_change)
    return replace(free, edges=edges, edge_change=change, mean_logit=centre.mean_logit)


def with_loop_network(
    free: FreeParameters, centre: PriorCentre, network: Network, mixture: Mixture
) -> FreeParameters:
    """Put in the loop's network, rescaled to calibration's units of protein."""
    rescale = centre.peak_count * np.exp(free.log_peak_count) / mixture.peak_count
    edges = np.concatenate([network.stimulus_weights, network.weights * rescale[:, None]], axis=1)
    basal = network.basal.mean(axis=0)
    return replace(
        free,
        edges=edges,
        mean_logit=basal + centre.source_mean @ edges,
        sample_logit=network.basal - basal,
    )


def to_parameters(free: FreeParameters, centre: PriorCentre) -> Parameters:
    peak_shape = jnp.minimum(centre.peak_shape * jnp.exp(free.log_peak_shape), LARGEST_SHAPE)
    peak_count = centre.peak_count * jnp.exp(free.log_peak_count)
    floor = jax.nn.sigmoid(_TYPICAL_FLOOR_LOGIT + free.floor_logit)
    odds = centre.levels[1:-1] * jnp.exp(free.middle_logit)
    middle = odds / (odds + (1 - centre.levels[1:-1]))
    kinetics = Kinetics(
        mrna_decay=centre.mrna_decay * jnp.exp(free.log_speed + free.log_mrna_decay),
        protein_decay=centre.protein_decay * jnp.exp(free.log_speed + free.log_protein_decay),
        peak_shape=peak_shape,
        burst_size=peak_count / peak_shape,
        levels=jnp.vstack(
            [
                _LOWEST_FLOOR + (1 - _LOWEST_FLOOR) * floor,
                jnp.where(centre.levels[1:-1] < 1, middle, 1),
                jnp.ones_like(floor),
            ]
        ),
    )
    # Samples differ in their basal logits only within a condition. Conditions differ by edges.
    own = centre.own_basal[:, None, None]
    peers = (centre.condition_of @ centre.condition_of.T) * centre.own_basal
    peers = peers / jnp.maximum(peers.sum(axis=1, keepdims=True), 1)
    common = jnp.tensordot(peers, free.sample_logit, 1)
    basal = free.mean_logit + own * (free.sample_logit - common)
    dense = dense_weights(free.coexpression_factor, centre.coexpression)
    edges = jnp.asarray(free.edges).at[:, -len(dense) :].add(dense)
    network = network_of(edges, basal - centre.source_mean @ edges, used_layers(centre.levels))
    return Parameters(network, kinetics, centre.growth)


def to_sample_effects(
    free: FreeParameters, centre: PriorCentre, first: FirstCells
) -> SampleEffects:
    log_factor, log_library, log_depth = _batch_effects(free, first.sample)
    mrna = first.mrna / first_unit(free, centre, first)[:, None]
    start = starting_cells(mrna, jnp.exp(free.log_first_protein)[:, None])
    depth = HiddenDepth(log_depth, jnp.abs(free.depth_spread), free.depth_tail)
    factors = jnp.exp(log_factor), jnp.exp(log_library)
    change = _weight_change(free, centre, first.sample)
    return SampleEffects(start, depth, *factors, free.loadings, change)


def _weight_change(free: FreeParameters, centre: PriorCentre, sample: Array) -> Array | None:
    """Give a sample's difference from the shared weights, which are the conditions' mean.

    If they were the reference's, an edge that only the reference has would be paid for twice.
    """
    if not len(free.edge_change):
        return None
    in_condition = jnp.asarray(centre.condition_of, np.float32)[sample]
    shares = in_condition[1:] - 1 / len(in_condition)
    return jnp.tensordot(shares, free.edge_change, 1) * used_layers(centre.levels)[:, None]


def first_unit(
    free: FreeParameters, centre: PriorCentre, first: FirstCells
) -> Float[Array, " genes"]:
    """The mean count that a fully active gene would have in these first cells."""
    log_factor, log_library, log_depth = _batch_effects(free, first.sample)
    log_factor = jnp.where(first.foreign, 0, log_factor + log_library[0])
    return centre.peak_count * jnp.exp(free.log_peak_count + log_factor + log_depth[0])


def _batch_effects(free: FreeParameters, sample: Array) -> tuple[Array, Array, Array]:
    """A sample's log factors: by gene, by time and gene, and by time.

    What all samples share is the burst size's, and what all genes of a library share is its depth.
    """
    by_gene, by_time, by_both = free.log_batch_factor, free.log_depth, free.log_library_factor
    by_both = by_both[sample] - by_both[sample].mean(axis=0)
    return by_gene[sample] - by_gene.mean(axis=0), by_both, by_time[sample] - by_time.mean()
