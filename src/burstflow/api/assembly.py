"""Putting a fitted model together."""

from importlib.metadata import version

from burstflow.analysis.targets.regulators import fit_outside_genes
from burstflow.api.fitted import FittedModel
from burstflow.api.inferring import infer_system
from burstflow.inference.pipeline import Settings
from burstflow.io.course import TimeCourse
from burstflow.io.model_file import Fit
from burstflow.io.transcriptome import OtherGenes
from burstflow.progress import Progress

_RECORDED_PACKAGES = ("burstflow", "jax", "jaxlib", "numpy", "scipy", "anndata")


def fit_course(
    course: TimeCourse, others: OtherGenes | None, settings: Settings, progress: Progress
) -> FittedModel:
    system, inference = infer_system(course, settings, progress)
    outside = None
    if others is not None:
        outside = fit_outside_genes(course, others, inference.hidden, settings.seed, progress)
    versions = tuple(f"{name}=={version(name)}" for name in _RECORDED_PACKAGES)
    return FittedModel(system, Fit(course, settings, inference, versions, outside))
