"""Inferring the real cells' hidden states from lineages that the calibrated ensemble simulates.

In a simulation both the counts and the hidden states are known. So regressions on simulated cells
predict, from a real cell's counts, its proteins, its activities and the counts of its descendant.
The transport cost is the negative log-likelihood of a target cell under that last regression, plus
the squared distance between its proteins and the predicted ones.
"""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Float
from scipy import linalg

from burstflow.arrays import Array, full_precision
from burstflow.data.groups import CellGroup
from burstflow.inference.calibration.lineages import simulate_like
from burstflow.inference.hidden import InferredStates, TracedGroup, traced_group, with_hidden_depth
from burstflow.inference.transport.blocks import Block, Links, split_gap, thin
from burstflow.inference.transport.clones import keep_to_clones
from burstflow.inference.transport.sinkhorn import Transport, solve_transport
from burstflow.inference.tuning import TUNING
from burstflow.model.ensemble import Ensemble, mean_member
from burstflow.parallel import thread_map
from burstflow.progress import Progress
from burstflow.statistics import ridge_coefficients

# Each scaled count `x` gives the features `exp(-s x)`. The first is nearly linear in `x`, and the
# second shows whether the gene is on.
_SATURATIONS = np.array([0.5, 8], np.float32)


@dataclass(frozen=True)
class _Regression:
    slope: Float[np.ndarray, "outputs features"]
    intercept: Float[np.ndarray, "outputs 1"]

    def __call__(
        self, features: Float[np.ndarray, "features cells"]
    ) -> Float[np.ndarray, "outputs cells"]:
        return np.asarray(self.slope @ features + self.intercept, np.float32)


def trace_cells(
    group: CellGroup,
    ensemble: Ensemble,
    n_steps: int,
    rng: np.random.Generator,
    progress: Progress,
) -> TracedGroup:
    """Infer the hidden states of one group's cells, and couple each snapshot to the next."""
    lineages, mean_model = simulate_like(group, ensemble, n_steps, rng), mean_member(ensemble)
    kinetics, hidden = mean_model.parameters.kinetics, mean_model.hidden_depth
    real, simulated = (
        with_hidden_depth(cells, hidden.log_mean, float(hidden.spread))
        for cells in (group, lineages.group)
    )

    def features(part: CellGroup, time: int) -> Float[np.ndarray, "features cells"]:
        span = part.spans[time]
        unit = kinetics.peak_count * mean_model.library_factor[part.time_index[time]]
        scaled = part.counts[:, span] / (unit[:, None] * part.cells.depth[span])
        return np.concatenate(np.exp(-_SATURATIONS[:, None, None] * scaled, dtype=np.float32))

    state, links = np.empty((2 * len(real.counts), len(real.cells)), np.float32), []
    for time, span in enumerate(real.spans):
        simulated_features, real_features = features(simulated, time), features(real, time)
        truth = np.concatenate([lineages.protein[time], lineages.activity[time]])
        state[:, span] = _regress(simulated_features, truth)(real_features)
        if time + 1 < len(real.spans):
            departing, arriving = _embeddings(
                simulated_features[:, lineages.ancestor[time]],
                features(simulated, time + 1),
                lineages.protein[time + 1],
            )
            links += _couple(
                real, time, departing(real_features), arriving(features(real, time + 1)), rng
            )
        progress("Tracing every cell", time + 1, len(real.spans))

    protein, rate = np.split(state, 2)
    # Clamped values are set exactly, since a regression would only approximate them.
    clamps = real.protocol.until(np.inf)
    protein = np.asarray(clamps.protein(protein.clip(0)))
    rate = np.asarray(clamps.bursts(rate.clip(kinetics.levels[0, :, None], 1)))
    states = InferredStates(protein, rate, kinetics.nearest_mode(rate), real.cells.depth)
    return traced_group(group, states, keep_to_clones(group, protein, links, rng))


def _regress(features: np.ndarray, outputs: np.ndarray) -> _Regression:
    """Fit a ridge regression with an intercept."""
    centre = features.mean(axis=1, keepdims=True)
    centred = features - centre
    penalty = TUNING.ridge * centred.shape[1]
    coefficients = ridge_coefficients(centred @ centred.T, centred @ outputs.T, penalty)
    slope = coefficients.T.astype(np.float32)
    return _Regression(slope, outputs.mean(axis=1, keepdims=True) - slope @ centre)


def _embeddings(
    before: np.ndarray, after: np.ndarray, later_protein: np.ndarray
) -> tuple[_Regression, _Regression]:
    """Return embeddings of source and target cells. Half their squared distance is the cost."""
    residuals = after - _regress(before, after)(before)
    root = linalg.cholesky(
        np.cov(residuals) + TUNING.residual_floor * np.eye(len(after)), lower=True
    )
    whiten, protein = linalg.inv(root), _regress(after, later_protein / TUNING.protein_scale)
    intercept = np.vstack([np.zeros((len(after), 1)), protein.intercept])
    arriving = _Regression(np.vstack([whiten, protein.slope]), intercept)
    return _regress(before, arriving(after)), arriving


def _couple(
    group: CellGroup,
    gap: int,
    predicted: np.ndarray,
    observed: np.ndarray,
    rng: np.random.Generator,
) -> list[Links]:
    first_source, first_target = (span.start for span in group.spans[gap : gap + 2])
    # Shifting either side leaves the coupling unchanged, and centring keeps the costs small.
    predicted, observed = (
        side - side.mean(axis=1, keepdims=True) for side in (predicted, observed)
    )

    def link(block: Block) -> Links:
        sources, targets = block.sources, block.targets
        points = (
            predicted[:, sources.padded - first_source],
            observed[:, targets.padded - first_target],
        )
        return thin(block, jax.device_get(_solve(*points, sources.mass, targets.mass)))

    return list(thread_map(link, split_gap(group, gap, rng)))


@jax.jit
@full_precision
def _solve(predicted: Array, observed: Array, source_mass: Array, target_mass: Array) -> Transport:
    # Of half the squared distance, only this term depends on both cells.
    return solve_transport(
        -predicted.T @ observed, TUNING.tracing_temperature, source_mass, target_mass
    )
