"""The whole inference, as a list of steps. Start reading at `fit_course`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version

import jax
import numpy as np

from burstflow.arrays import single_precision
from burstflow.data.course import OtherGenes, TimeCourse
from burstflow.data.groups import GroupedCells, group_cells, hold_out
from burstflow.errors import InputError
from burstflow.inference.assembly import empty_system, with_group, with_typical_sources
from burstflow.inference.calibration.coexpression import coexpression_patterns
from burstflow.inference.calibration.effective_cells import observe_up_to
from burstflow.inference.calibration.ensemble import Calibrator, best_trial
from burstflow.inference.calibration.free_parameters import (
    FreeParameters,
    free_parameter_tuning,
    prior_centre,
    recentred,
)
from burstflow.inference.calibration.steady_start import may_start_steady
from burstflow.inference.calibration.tracing import trace_cells
from burstflow.inference.calibration.trials import (
    keeps_steady_start,
    steady_trials,
    trials_from_loop,
    trials_from_no_edges,
)
from burstflow.inference.cardamom.last_pass import run_last_pass
from burstflow.inference.cardamom.loop import run_loop
from burstflow.inference.cardamom.rates import finish_by_rates, first_effects
from burstflow.inference.hidden import TracedGroup, join_groups, with_hidden_depth
from burstflow.inference.mixture.choice import choose_modes, refit_modes
from burstflow.inference.mixture.fitting import Mixture
from burstflow.inference.padded import first_rows, sample_padded
from burstflow.inference.priors import Priors, priors_of
from burstflow.inference.record import Calibration, Convergence, Fit
from burstflow.inference.settings import CalibrationSettings, Settings
from burstflow.inference.targets.fitting import fit_outside_genes
from burstflow.inference.tuning import TUNING
from burstflow.model.parameters import Kinetics, count_modes, stack
from burstflow.model.system import System
from burstflow.parallel import UnitMap, one_blas_thread, thread_map
from burstflow.progress import Progress, silent

# More cells of one time than these barely change the mixture or the loop's network.
_LOOP_CELLS = 512
_LOOP_NOT_RUN = Convergence(False, "the loop was not run", np.zeros(0), 1.0)
_RECORDED_PACKAGES = ("burstflow", "jax", "jaxlib", "numpy", "scipy", "anndata")


@dataclass(frozen=True)
class _Estimate:
    """What either method learns."""

    system: System
    mixture: Mixture
    convergence: Convergence
    calibration: Calibration | None
    traced: list[TracedGroup]
    """The hidden state of each group's cells, unless tracing was skipped."""


@single_precision
def fit_course(
    course: TimeCourse,
    settings: Settings,
    others: OtherGenes | None = None,
    options: Mapping[str, str] | None = None,
    progress: Progress = silent,
    units: UnitMap = thread_map,
) -> tuple[System, Fit]:
    """Fit the network, trace every cell, and fit any other genes as targets of the network."""
    estimate = _estimate(course, settings, progress, units, trace=True)
    hidden = join_groups(estimate.traced)
    system = with_typical_sources(estimate.system, course, hidden, settings.seed)
    outside = None
    if others is not None:
        outside = fit_outside_genes(course, others, hidden, settings.seed, progress)
    return system, Fit(
        course=course,
        options=options or {},
        settings=settings,
        tuning=asdict(TUNING) | free_parameter_tuning(),
        versions=tuple(f"{name}=={version(name)}" for name in _RECORDED_PACKAGES),
        device=jax.devices()[0].device_kind,
        mixture=estimate.mixture,
        convergence=estimate.convergence,
        calibration=estimate.calibration,
        hidden=hidden,
        outside=outside,
    )


@single_precision
def fit_system(course: TimeCourse, settings: Settings) -> System:
    """Fit only what a simulation needs, which spares the work on each real cell."""
    return _estimate(course, settings, silent, thread_map, trace=False).system


def _estimate(
    course: TimeCourse, settings: Settings, progress: Progress, units: UnitMap, trace: bool
) -> _Estimate:
    progress("Fitting each gene's modes", 0, 1)
    with one_blas_thread():
        if settings.calibration is None:
            return _by_the_paper(course, settings, progress, trace)
        return _by_calibration(course, settings, settings.calibration, progress, units, trace)


def _by_the_paper(
    course: TimeCourse, settings: Settings, progress: Progress, trace: bool
) -> _Estimate:
    if course.design.networks:
        raise InputError(
            "A network for each condition needs calibration. Leave out --no-calibrate, or give "
            "--network-key none (network_key=)."
        )
    rng, grouped = np.random.default_rng(settings.seed), group_cells(course)
    priors = priors_of(course, settings)
    padded = sample_padded(grouped, _LOOP_CELLS, rng)
    mixture = choose_modes(padded, settings.most_modes)
    kinetics = _kinetics(mixture, priors)
    loop = run_loop(
        padded, mixture, kinetics, priors.edges, grouped.own_basal, settings.loop, rng, progress
    )
    progress("Fitting decay rates", 0, 1)
    parameters = finish_by_rates(padded, mixture, kinetics, loop)

    traced = []
    if trace:
        for group, row in zip(grouped.groups, first_rows(grouped), strict=True):
            traced.append(run_last_pass(group, row, mixture, parameters, rng, progress))
    system = empty_system(course, stack([parameters]))
    for group in grouped.groups:
        effects = stack([first_effects(group, kinetics, len(grouped.times), rng)])
        system = with_group(system, course, grouped, group, effects)
    return _Estimate(system, mixture, loop.convergence, None, traced)


def _by_calibration(
    course: TimeCourse,
    settings: Settings,
    effort: CalibrationSettings,
    progress: Progress,
    units: UnitMap,
    trace: bool,
) -> _Estimate:
    rng, grouped = np.random.default_rng(settings.seed), group_cells(course)
    priors = priors_of(course, settings)
    training, held_out = hold_out(grouped, TUNING.held_out_share, rng)
    padded = sample_padded(training, _LOOP_CELLS, rng)
    mixture = choose_modes(padded, settings.most_modes)
    centre = prior_centre(mixture, priors, padded, grouped.own_basal)
    cap, share = TUNING.trusted_cells, TUNING.held_out_share
    fitted = observe_up_to(training, (1 - share) * cap, centre.features, rng)
    scored = observe_up_to(held_out, share * cap, centre.features, rng)
    calibrator = Calibrator(centre, training, fitted, scored, cap, effort, rng, progress, units)
    from_empty = trials_from_no_edges(calibrator)

    # All that follows sees the fitted depth, so that it does not take depth for regulation.
    corrected = _with_fitted_depth(training, best_trial(from_empty).free)
    padded = sample_padded(corrected, _LOOP_CELLS, rng)
    mixture = refit_modes(padded, count_modes(mixture.levels))
    refitted = prior_centre(mixture, priors, padded, grouped.own_basal)
    regulators = course.design.regulators & settings.gene_edges
    patterns = coexpression_patterns(
        corrected, regulators, refitted.source_mean[-len(regulators) :]
    )
    centre = replace(refitted, features=centre.features, coexpression=patterns)
    from_empty = [replace(t, free=recentred(t.free, calibrator.centre, centre)) for t in from_empty]
    calibrator = replace(calibrator, centre=centre).with_more_cells(best_trial(from_empty))
    first_fit = best_trial(from_empty).free

    from_loop, convergence = [], _LOOP_NOT_RUN
    if effort.loop_penalties:
        kinetics = _kinetics(mixture, priors, float(np.exp(first_fit.log_speed)))
        loop = run_loop(
            padded, mixture, kinetics, priors.edges, grouped.own_basal, settings.loop, rng, progress
        )
        from_loop = trials_from_loop(calibrator, first_fit, loop.network, mixture)
        convergence = loop.convergence

    moving, steady, state = from_empty + from_loop, [], course.design.start_state
    if may_start_steady(state, grouped):
        steady = steady_trials(calibrator, first_fit, from_loop)
    is_steady = keeps_steady_start(
        state, steady, moving, grouped.n_genes, calibrator.n_scored_cells
    )
    members, calibration = calibrator.fit_members(grouped, moving + steady, is_steady)

    system, traced = empty_system(course, members.parameters()), []
    for index, group in enumerate(grouped.groups):
        effects = members.sample_effects(index)
        system = with_group(system, course, grouped, group, effects)
        if trace:
            ensemble = effects.under(system.parameters)
            traced.append(trace_cells(group, ensemble, calibration.n_steps, rng, progress))
    return _Estimate(system, mixture, convergence, calibration, traced)


def _with_fitted_depth(grouped: GroupedCells, free: FreeParameters) -> GroupedCells:
    log_depth = free.log_depth - free.log_depth.mean()
    groups = [
        with_hidden_depth(group, log_depth[group.sample], free.hidden_spread)
        for group in grouped.groups
    ]
    return replace(grouped, groups=tuple(groups))


def _kinetics(mixture: Mixture, priors: Priors, speed: float = 1.0) -> Kinetics:
    rates = speed * priors.mrna_decay, speed * priors.protein_decay
    return Kinetics(*rates, mixture.shapes[-1], mixture.burst_size, mixture.levels)
