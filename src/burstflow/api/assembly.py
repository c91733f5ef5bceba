"""Putting a fitted model together."""

from importlib.metadata import version

import jax

from burstflow.analysis.targets.regulators import fit_outside_genes
from burstflow.api.fitted import FittedModel
from burstflow.api.inferring import infer_system
from burstflow.api.running import Cluster, running
from burstflow.inference.pipeline import Settings
from burstflow.io.course import TimeCourse
from burstflow.io.files import Location
from burstflow.io.model_file import Fit
from burstflow.io.transcriptome import OtherGenes
from burstflow.progress import Progress

_RECORDED_PACKAGES = ("burstflow", "jax", "jaxlib", "numpy", "scipy", "anndata")


def fit_course(
    course: TimeCourse,
    others: OtherGenes | None,
    settings: Settings,
    progress: Progress,
    cluster: Cluster | None = None,
    checkpoint: Location | None = None,
) -> FittedModel:
    with running(cluster, checkpoint, (course, settings)) as units:
        system, inference = infer_system(course, settings, progress, units)
    outside = None
    if others is not None:
        outside = fit_outside_genes(course, others, inference.hidden, settings.seed, progress)
    versions = tuple(f"{name}=={version(name)}" for name in _RECORDED_PACKAGES)
    device = jax.devices()[0].device_kind
    return FittedModel(system, Fit(course, settings, inference, versions, device, outside))
