"""From a model to its report."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from burstflow import defaults
from burstflow.analysis.perturbation.prediction import Perturbation
from burstflow.analysis.validation.result import Validation
from burstflow.api.execution import Seed, reporting, seed_from
from burstflow.api.loading import load
from burstflow.api.model import Model
from burstflow.io.outputs import check_outputs, write_outputs
from burstflow.options import Location
from burstflow.plotting.requests import fitted_model
from burstflow.progress import Progress
from burstflow.reporting.findings import gather_findings
from burstflow.reporting.given import check_given, files_among
from burstflow.reporting.page import render_page


def report(
    model: Model | Location,
    path: Location,
    *,
    validation: Validation | Location | None = None,
    perturbations: Perturbation | Location | Iterable[Perturbation | Location] = (),
    screen: pd.DataFrame | Location | None = None,
    sample: str | None = None,
    target: str | None = None,
    n_suggestions: int = defaults.SUGGESTIONS,
    overwrite: bool = False,
    rng: Seed = 0,
    progress: bool | Progress = True,
) -> Path:
    """Write one HTML file that opens offline, and return its path.

    Args:
        model: A fitted model, or its file.
        validation: What `validate` returned or wrote. By default, a `validation.csv` beside the
            model's file, if it is of the same data.
        perturbations: What `perturb` returned, or the folders that it wrote.
        screen: What `screen` returned or wrote. By default, suggestions come from an approximate
            screen of the regulators.
        sample: The sample, or the condition, whose network and predictions are shown.
        target: A cell type for that screen to aim at.
        n_suggestions: How many of the best conditions to predict in full.
    """
    out, seed = Path(path).expanduser(), seed_from(rng)
    if isinstance(perturbations, Perturbation | str | PathLike):
        perturbations = [perturbations]
    perturbations = list(perturbations)
    file = Path(model).expanduser() if isinstance(model, str | PathLike) else None
    folder, name = (file.parent, file.name) if file else (None, None)
    check_outputs([out], overwrite, files_among(model, folder, validation, screen, *perturbations))
    fitted = fitted_model(load(model) if isinstance(model, str | PathLike) else model, "A report")
    fitted = fitted if sample is None else fitted.for_sample(sample)
    given = check_given(fitted, folder, validation, perturbations, screen, target, n_suggestions)
    with reporting(progress) as show:
        page = render_page(gather_findings(fitted, given, seed, show), name, show)

    def write(draft: Path) -> None:
        draft.write_text(page, encoding="utf-8")

    write_outputs({out: write}, overwrite)
    return out
