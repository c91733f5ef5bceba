"""Whether the method predicts cells and times that it has not seen, on the user's own data."""

from dataclasses import replace
from functools import partial
from typing import Unpack

import anndata as ad
import pandas as pd

from burstflow.analysis.validation.depths import Thinning, even_thinning
from burstflow.analysis.validation.folds import Fold, make_folds, times_to_hold_out
from burstflow.analysis.validation.result import Validation, fingerprint
from burstflow.analysis.validation.scoring import score_fold
from burstflow.api.fitting import fit_settings
from burstflow.api.inferring import infer_for_simulation
from burstflow.api.options import Seed, reporting
from burstflow.api.running import Cluster, running
from burstflow.defaults import MOST_MODES
from burstflow.inference.calibration.ensemble import SMALL_ENSEMBLE
from burstflow.inference.pipeline import Settings
from burstflow.io.files import Location
from burstflow.io.options import ReadOptions, documents_options
from burstflow.io.reading import make_course, read_study
from burstflow.progress import Progress

_STAGE = "Refitting without what is held out"


@documents_options
def validate(
    data: ad.AnnData | Location,
    *,
    calibrate: bool = True,
    max_modes: int = MOST_MODES,
    rng: Seed = 0,
    progress: bool | Progress = True,
    cluster: Cluster | None = None,
    **options: Unpack[ReadOptions],
) -> Validation:
    """Refit without some cells, and without each inner time, and predict what was left out.

    Args:
        data: As for `fit`.
        calibrate: False judges the paper's method alone.
        max_modes: As for `fit`.
        rng: A seed or a NumPy generator.
        progress: Whether to show a bar in a terminal, or a function to report to.
        cluster: A dask client, or a scheduler's address, to run the folds on.

    Raises:
        InputError: The data or an option cannot be used. This comes before any refit.
    """
    settings = replace(
        fit_settings(calibrate, max_modes, rng), calibration=SMALL_ENSEMBLE if calibrate else None
    )
    study = read_study(data, options)
    whole = make_course(study)[0]
    thinning, n_folds = even_thinning(whole), 1 + len(times_to_hold_out(study))
    tables, work = [], partial(run_fold, settings=settings, thinning=thinning)
    with reporting(progress) as report, running(cluster) as units:
        report(_STAGE, 0, n_folds)
        for table in units(work, make_folds(study, settings.seed)):
            tables.append(table)
            report(_STAGE, len(tables), n_folds)
    table = pd.concat(tables, ignore_index=True)
    return Validation(table.assign(verdict=Validation(table).verdict, data=fingerprint(whole)))


def run_fold(fold: Fold, settings: Settings, thinning: Thinning) -> pd.DataFrame:
    """A pure function of its arguments, so folds may run anywhere and in any order."""
    variants = {"model": settings, "no_edges": replace(settings, gene_edges=False)}
    systems = {name: infer_for_simulation(fold.training, own) for name, own in variants.items()}
    return score_fold(fold, systems, thinning)
