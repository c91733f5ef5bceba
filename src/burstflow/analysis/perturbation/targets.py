"""What a perturbation of the network does to the genes outside it."""

import jax
import numpy as np
from jaxtyping import Float

from burstflow.analysis.network.edges import alternative_is_plausible
from burstflow.analysis.perturbation.effects import estimate_mean, margin_multiple
from burstflow.analysis.perturbation.log_counts import mean_log_count
from burstflow.analysis.perturbation.paired import ControlRun
from burstflow.arrays import Array
from burstflow.data.course import TimeCourse
from burstflow.model.conditions import Protocol
from burstflow.model.parameters import select
from burstflow.model.population import Population
from burstflow.model.system import System
from burstflow.model.targets import TargetFit, Targets
from burstflow.parallel import thread_map

# Expected values have no counting noise, so they need fewer cells than the network's genes do.
_MOST_CELLS = 384
_GENES_PER_BLOCK = 64


def target_changes(
    fits: Targets,
    course: TimeCourse,
    control: ControlRun,
    population: Population,
    protocols: tuple[Protocol, Protocol],
) -> dict[str, Float[np.ndarray, "times genes"]]:
    """Predict mean log1p counts in the control and the perturbed `population`, and their change.

    The interval is that of the best fit, widened to cover that of a plausible alternative.
    """
    hours, member = population.hours, population.member[:_MOST_CELLS]
    n_genes = len(fits.best.improvement)
    inputs = np.stack(list(map(_inputs, (control.population, population), protocols, strict=True)))
    sample = course.design.samples.index(control.system.samples[0].name)
    depth = _stated_depths(control.system, hours, len(member))
    arrived = _share_arrived(protocols, hours, control.system.parameters.kinetics.mrna_decay)

    def read(explanation: TargetFit) -> np.ndarray:
        levels = jax.device_get(_mean_log_counts(explanation, sample, inputs, depth))
        wild, perturbed = levels.transpose(1, 3, 2, 0)
        change = estimate_mean((perturbed - wild) * arrived[:, None], member)
        # An effect that improves the log-likelihood by g has a relative error of 1 / sqrt(2 g).
        own_error = change.mean / np.sqrt(2 * np.maximum(explanation.improvement, 1))
        margin = np.hypot(change.upper - change.mean, margin_multiple(1) * own_error)
        return np.stack(
            [wild.mean(axis=0), change.mean, change.mean - margin, change.mean + margin]
        )

    def read_block(start: int) -> np.ndarray:
        block = select(fits, np.arange(start, start + _GENES_PER_BLOCK) % n_genes)
        best, other = read(block.best), read(block.alternative)
        other = np.where(alternative_is_plausible(block), other, best)
        return np.stack([*best[:2], np.minimum(best[2], other[2]), np.maximum(best[3], other[3])])

    blocks = list(thread_map(read_block, range(0, n_genes, _GENES_PER_BLOCK)))
    wild, change, lower, upper = np.concatenate(blocks, axis=-1)[..., :n_genes]
    return {
        "wild_type": wild,
        "perturbed": wild + change,
        "change": change,
        "lower": np.maximum(lower, -wild),
        "upper": upper,
    }


@jax.jit
def _mean_log_counts(
    explanations: TargetFit,
    sample: int,
    inputs: Float[Array, "runs times sources cells"],
    depth: Float[Array, "times cells"],
) -> Float[Array, "genes runs times cells"]:
    def of_gene(gene: TargetFit) -> Array:
        activity = jax.vmap(jax.vmap(gene.response.activity))(inputs)
        return mean_log_count(gene.peak[sample] * depth * activity, gene.dispersion / activity)

    return jax.vmap(of_gene)(explanations)


def _inputs(population: Population, protocol: Protocol) -> Float[np.ndarray, "times sources cells"]:
    protein = population.cells.protein[..., :_MOST_CELLS]
    stimuli = np.repeat(protocol.until(population.hours).stimulus[..., None], protein.shape[-1], -1)
    return np.concatenate([stimuli, protein], axis=1, dtype=np.float32)


def _stated_depths(
    system: System, hours: np.ndarray, n_cells: int
) -> Float[np.ndarray, "times cells"]:
    """Draw depths from those of the real cells at the nearest measured time."""
    quantile = np.random.default_rng(0).permutation(n_cells) * system.depths.shape[1] // n_cells
    return np.asarray(system.depths[np.ix_(system.clock.nearest(hours), quantile)], np.float32)


def _share_arrived(
    protocols: tuple[Protocol, Protocol], hours: np.ndarray, mrna_decay: Array
) -> Float[np.ndarray, " times"]:
    """The share of an effect that has reached the mRNA, `1 - exp(-d0 t)`.

    Here t is the time since the protocols first differed, and d0 the network's median decay rate.
    """
    wild, perturbed = (jax.tree.leaves(protocol.conditions) for protocol in protocols)
    starts = np.append(0, protocols[1].changes).clip(0)
    differs = np.any(
        [
            (a != b).reshape(len(starts), -1).any(axis=1)
            for a, b in zip(wild, perturbed, strict=True)
        ],
        axis=0,
    )
    elapsed = np.maximum(hours - starts[differs.argmax()], 0)
    return np.asarray(-np.expm1(-np.median(mrna_decay) * elapsed), np.float32)
