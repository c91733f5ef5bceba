"""From a checked time course to a system that can be run."""

from dataclasses import replace

import jax
import numpy as np

from burstflow.analysis.sources import source_levels
from burstflow.inference.beliefs import FORBIDDEN, Beliefs, EdgeBeliefs
from burstflow.inference.pipeline import Inference, Result, Settings, infer
from burstflow.inference.snapshots import Experiment, Snapshots, depth_quantiles
from burstflow.io.course import TimeCourse
from burstflow.io.groups import each_group, experiment_of, group_name, sample_protocol
from burstflow.model.ensemble import Batch
from burstflow.model.system import TYPICAL_CELLS, Sample, System
from burstflow.parallel import UnitMap, one_blas_thread, thread_map
from burstflow.progress import Progress, silent

_DEPTH_QUANTILES = 200


def infer_system(
    course: TimeCourse, settings: Settings, progress: Progress, units: UnitMap = thread_map
) -> tuple[System, Inference]:
    experiment = experiment_of(course)
    result = infer(experiment, _beliefs(course, settings), settings, progress, units)
    with one_blas_thread():
        inference = result.describe()
    system = _system(course, experiment, result)
    if system.parameters.kinetics.levels.shape[1] > 2:
        cells = np.random.default_rng(settings.seed).permutation(len(course.depth))[:TYPICAL_CELLS]
        system = replace(system, typical_sources=source_levels(course, inference.hidden)[:, cells])
    return system, inference


def infer_for_simulation(course: TimeCourse, settings: Settings) -> System:
    """The same system, without the work on each real cell."""
    experiment = experiment_of(course)
    result = infer(experiment, _beliefs(course, settings), settings, silent, thread_map)
    return _system(course, experiment, result)


def _system(course: TimeCourse, experiment: Experiment, result: Result) -> System:
    design, batch_of = course.design, result.batch_of
    samples, treated = list[Sample](), list[Sample]()
    for index, (sample, treatment, _) in enumerate(each_group(design)):
        protocol, group = sample_protocol(design, sample), experiment.groups[index]
        if sample == len(samples):
            alike = [one for one in experiment.groups if one.sample == sample]
            depths = _depths(alike, experiment.times)
            samples.append(Sample(design.samples[sample], protocol, depths, batch_of(index)))
        if treatment:
            name, depths = group_name(course, sample, treatment), _depths([group], experiment.times)
            treated.append(Sample(name, protocol, depths, _with_fewer_cells(batch_of(index))))
    return System(
        genes=course.genes,
        gene_order=course.gene_order,
        stimuli=design.stimuli.names,
        parameters=result.parameters,
        samples=tuple(samples),
        clock=course.clock,
        treated=tuple(treated),
    )


def _depths(groups: list[Snapshots], times: np.ndarray) -> np.ndarray:
    """At each time, those of the first group that was measured nearest to it."""
    apart = [np.abs(times[:, None] - group.times).min(axis=1) for group in groups]
    depths = np.stack([depth_quantiles(group, times, _DEPTH_QUANTILES) for group in groups])
    return np.asarray(depths[np.argmin(apart, axis=0), np.arange(len(times))])


def _with_fewer_cells(batch: Batch) -> Batch:
    """There may be hundreds of treated groups, so the members share out their starting cells."""
    n_members, _, n_cells = batch.start.mrna.shape
    kept = np.resize(np.arange(n_cells), (n_members, 1, -(-n_cells // n_members)))
    start = jax.tree.map(lambda values: np.take_along_axis(values, kept, axis=2), batch.start)
    return replace(batch, start=start)


def _beliefs(course: TimeCourse, settings: Settings) -> Beliefs:
    design, n_genes = course.design, len(course.genes)
    between_genes = np.full(n_genes, 1 if settings.gene_edges else FORBIDDEN)
    cost = np.outer(np.append(design.stimuli.penalty, between_genes), np.ones(n_genes))
    prior, blank = design.prior, np.zeros(cost.shape)
    strength, sign = (blank, blank) if prior is None else (prior.strength, prior.sign)
    edges = EdgeBeliefs(cost.astype(np.float32), strength.astype(np.float32), sign.astype(np.int8))
    return Beliefs(course.mrna_decay, course.protein_decay, edges)
