"""Whether a model's cells stay as they began when they get no stimulus."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from burstflow.data.design import StartState
from burstflow.inference.record import Fit
from burstflow.model.conditions import Protocol
from burstflow.model.population import simulate_population
from burstflow.model.system import System
from burstflow.progress import Progress, silent

TOLERATED_DRIFT = 0.2
_CELLS = 192
# Movement is measurable when its square is this many times the part that is due to sampling.
_CLEAR_MOVEMENT = 4.0


def drift(
    system: System, seed: int = 0, n_cells: int = _CELLS, progress: Progress = silent
) -> float | None:
    """Give the cells' movement with no stimulus, as a share of their movement with it.

    Movement is the Euclidean distance of the mean proteins from those of the first time, over all
    genes and later measured times. The untreated cells of the first sample that gets a stimulus
    are run twice: as in the experiment, and with each stimulus kept at its level before the first
    time, which is usually 0.

    The result is None if no sample gets a stimulus, or if neither run moves measurably.
    """
    hours = system.clock.measured_hours
    stimulated = [one for one in system.samples if one.protocol.changes_stimulus(hours[-1])]
    if not stimulated:
        return None
    own = replace(system, samples=(stimulated[0],))

    def run(protocol: Protocol) -> tuple[float, float]:
        rng = np.random.default_rng(seed)
        population = simulate_population(own, protocol, hours, n_cells, rng, progress, "stepped")
        return _squared_movement(np.asarray(population.cells.protein))

    (without, noise_without), (moved, noise) = run(_unstimulated(own.protocol)), run(own.protocol)
    if without <= _CLEAR_MOVEMENT * noise_without and moved <= _CLEAR_MOVEMENT * noise:
        return None
    return float(np.sqrt(without / max(moved, noise, 1e-12)))


def describe_start(fit: Fit) -> str:
    """State what the fit assumed of the first time's cells, and why."""
    record, effort = fit.calibration, fit.settings.calibration
    if record is not None and record.steady_start:
        return (
            "The fit assumes a steady start: untreated cells with no stimulus stay as they began. "
            'If yours would not, use --start-state moving (start_state="moving").'
        )
    # The trials with a steady start come after those that the settings list.
    if record and effort and len(record.members) > effort.n_moving_trials:
        return (
            "The fit assumes a moving start, which fits the held-out cells clearly better. If your "
            'first cells are known to be at rest, use --start-state steady (start_state="steady").'
        )
    return "The fit does not assume a steady start."


def describe_drift(
    system: System, start_state: StartState, seed: int = 0, progress: Progress = silent
) -> str | None:
    """Measure the drift and state it in a sentence, unless the model has no stimulus."""
    if not system.stimuli:
        return None
    if (share := drift(system, seed, progress=progress)) is None:
        return "Drift cannot be measured: no change in the simulated cells follows a stimulus."
    measured = f"with no stimulus, they move {share:.0%} as far as with it."
    if share <= TOLERATED_DRIFT:
        return f"The simulated cells do not drift: {measured}"
    if start_state == "moving":
        return f"The simulated cells drift, as expected of a moving starting state: {measured}"
    return (
        f"The simulated cells drift: {measured} If real cells would stay as they are, treat the "
        "predictions with care."
    )


def _unstimulated(protocol: Protocol) -> Protocol:
    levels = protocol.conditions.stimulus.copy()
    first = np.searchsorted(protocol.changes, 0)
    levels[first:] = levels[first]
    return Protocol(protocol.changes, replace(protocol.conditions, stimulus=levels))


def _squared_movement(protein: Float[np.ndarray, "times genes cells"]) -> tuple[float, float]:
    """Estimate the squared movement of the mean, and the sampling noise that was taken out of it.

    For the cells' changes d, these are `sum(mean(d)^2 - var(d) / n)` and `sum(var(d) / n)`.
    """
    change = (protein[1:] - protein[0]).astype(float)
    noise = change.var(axis=-1, ddof=1).sum() / change.shape[-1]
    return max(float((change.mean(axis=-1) ** 2).sum() - noise), 0.0), float(noise)
