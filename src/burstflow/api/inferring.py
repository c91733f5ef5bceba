"""From a checked time course to a system that can be run."""

import numpy as np

from burstflow.inference.pipeline import DecayRates, Inference, Settings, infer
from burstflow.inference.snapshots import depth_quantiles
from burstflow.io.course import TimeCourse
from burstflow.model.conditions import step_stimulus
from burstflow.model.system import STIMULUS, Sample, System
from burstflow.progress import Progress

_DEPTH_QUANTILES = 200


def infer_system(
    course: TimeCourse, settings: Settings, progress: Progress
) -> tuple[System, Inference]:
    protocol = step_stimulus(len(course.genes))
    snapshots = course.snapshots(protocol)
    ensemble, inference = infer(
        snapshots, DecayRates(course.mrna_decay, course.protein_decay), settings, progress
    )
    depths = depth_quantiles(snapshots, _DEPTH_QUANTILES)
    gain = np.ones_like(ensemble.parameters.kinetics.burst_size)
    sample = Sample("all", protocol, depths, ensemble.start, ensemble.hidden_depth, gain)
    system = System(
        course.genes, course.gene_order, (STIMULUS,), ensemble.parameters, (sample,), course.clock
    )
    return system, inference
