"""From a checked time course to a system that can be run."""

import numpy as np

from burstflow.analysis.sources import source_levels
from burstflow.inference.beliefs import FORBIDDEN, Beliefs, EdgeBeliefs
from burstflow.inference.pipeline import Inference, Settings, infer
from burstflow.inference.snapshots import depth_quantiles
from burstflow.io.course import TimeCourse
from burstflow.io.groups import experiment_of, sample_protocol
from burstflow.model.system import Sample, System
from burstflow.parallel import UnitMap, thread_map
from burstflow.progress import Progress

_DEPTH_QUANTILES = 200
_TYPICAL_CELLS = 128


def infer_system(
    course: TimeCourse, settings: Settings, progress: Progress, units: UnitMap = thread_map
) -> tuple[System, Inference]:
    design, experiment = course.design, experiment_of(course)
    parameters, batches, inference = infer(
        experiment, _beliefs(course, settings), settings, progress, units
    )
    samples = tuple(
        Sample(
            name=name,
            protocol=sample_protocol(design, index),
            depths=depth_quantiles(experiment.groups[group], experiment.times, _DEPTH_QUANTILES),
            batch=batches[index],
        )
        for index, (name, group) in enumerate(
            zip(design.samples, experiment.leading_groups, strict=True)
        )
    )
    typical = None
    if parameters.kinetics.levels.shape[1] > 2:
        cells = np.random.default_rng(settings.seed).permutation(len(course.depth))[:_TYPICAL_CELLS]
        typical = source_levels(course, inference.hidden)[:, cells]
    system = System(
        genes=course.genes,
        gene_order=course.gene_order,
        stimuli=design.stimuli.names,
        parameters=parameters,
        samples=samples,
        clock=course.clock,
        typical_sources=typical,
    )
    return system, inference


def _beliefs(course: TimeCourse, settings: Settings) -> Beliefs:
    design, n_genes = course.design, len(course.genes)
    between_genes = np.full(n_genes, 1 if settings.gene_edges else FORBIDDEN)
    cost = np.outer(np.append(design.stimuli.penalty, between_genes), np.ones(n_genes))
    prior, blank = design.prior, np.zeros(cost.shape)
    strength, sign = (blank, blank) if prior is None else (prior.strength, prior.sign)
    edges = EdgeBeliefs(cost.astype(np.float32), strength.astype(np.float32), sign.astype(np.int8))
    return Beliefs(course.mrna_decay, course.protein_decay, edges)
