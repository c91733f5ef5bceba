"""Step 1 of the loop: draw protein trajectories through the snapshots, one gap at a time."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from burstflow.arrays import Array
from burstflow.inference.cost import mechanistic_cost, mode_distance
from burstflow.inference.interpolation import Departure, protein_line, switch_times
from burstflow.inference.modes import FIRST_PROTEIN_SHARE, Readout
from burstflow.inference.sinkhorn import draw_targets, solve_transport
from burstflow.inference.snapshots import Gap, Panel
from burstflow.model.parameters import Parameters, select


class Trajectories(eqx.Module):
    cell: Int[Array, "times trajectories"]
    """The panel's cell that each trajectory passes through."""
    protein: Float[Array, "times genes trajectories"]
    switch: Float[Array, "gaps genes trajectories"]
    transport_converged: Bool[Array, "gaps batches"]


class Annealing(eqx.Module):
    temperature: Float[Array, ""]
    trust: Float[Array, ""]
    """The weight of the network's cost. The distance between modes has the rest."""


def deal_cells(
    panel: Panel, batches: int, size: int, key: PRNGKeyArray
) -> Int[Array, "times batches size"]:
    """Shuffle each time's cells into batches, going round again where a time has too few.

    Transport stays within a batch, so a round's cost grows only linearly with the trajectories.
    """
    shuffled = jnp.argsort(jax.random.uniform(key, panel.present.shape) + ~panel.present, axis=1)
    turn = jnp.arange(batches * size) % panel.present.sum(axis=1, keepdims=True)
    return jnp.take_along_axis(shuffled, turn, axis=1).reshape(-1, batches, size)


def draw_trajectories(
    parameters: Parameters,
    panel: Panel,
    readout: Readout,
    switch: Float[Array, "gaps genes width"],
    dealt: Int[Array, "times batches size"],
    annealing: Annealing,
    key: PRNGKeyArray,
) -> Trajectories:
    """Start a trajectory at each dealt cell of the first time, and extend it to the last."""
    gaps = panel.gaps

    def cells_at(time: Array | int, cell: Array) -> Readout:
        return select(select(readout, time), (slice(None), cell))

    def follow(batch: tuple[Array, Array]) -> Trajectories:
        candidates, chances = batch

        def cross(
            state: tuple[Array, Array], time: Array
        ) -> tuple[tuple[Array, Array], Trajectories]:
            cell, protein = state
            departure = Departure(protein, cells_at(time, cell), switch[time][:, cell])
            targets = cells_at(time + 1, candidates[time + 1])
            step = _extend(
                parameters, departure, targets, select(gaps, time), annealing, chances[time]
            )
            step = eqx.tree_at(lambda step: step.cell, step, candidates[time + 1][step.cell])
            return (step.cell, step.protein), step

        cell, protein = candidates[0], FIRST_PROTEIN_SHARE * cells_at(0, candidates[0]).proxy
        _, steps = jax.lax.scan(cross, (cell, protein), jnp.arange(len(chances)))
        return Trajectories(
            jnp.concatenate([cell[None], steps.cell]),
            jnp.concatenate([protein[None], steps.protein]),
            steps.switch,
            steps.transport_converged[:, None],
        )

    by_batch = dealt.swapaxes(0, 1)
    drawn = jax.lax.map(follow, (by_batch, jax.random.uniform(key, by_batch[:, 1:].shape)))
    return jax.tree.map(lambda array: jnp.concatenate(list(array), axis=-1), drawn)


def _extend(
    parameters: Parameters,
    departure: Departure,
    targets: Readout,
    gap: Gap,
    annealing: Annealing,
    chance: Float[Array, " size"],
) -> Trajectories:
    """Draw a descendant for each trajectory, time its switches, and integrate its proteins."""
    cost = (1 - annealing.trust) * mode_distance(departure.readout.level, targets.level)
    cost += annealing.trust * mechanistic_cost(parameters, departure, targets, gap)
    mass = jnp.full_like(chance, 1 / len(chance))
    # One draw per trajectory is itself far noisier than this tolerance.
    transport = solve_transport(
        cost, annealing.temperature, mass, mass, tolerance=0.05, most_rounds=6
    )
    descendant = draw_targets(transport.coupling, chance)
    arrival = select(targets, (slice(None), descendant))
    switch = jnp.where(
        annealing.trust > 0, switch_times(parameters, departure, arrival, gap), departure.switch
    )
    timed = Departure(departure.protein, departure.readout, switch)
    offset, gain = protein_line(timed, parameters.kinetics.protein_decay * gap.duration)
    return Trajectories(descendant, offset + gain * arrival.proxy, switch, transport.converged)
