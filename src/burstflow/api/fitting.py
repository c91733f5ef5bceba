"""Fitting a model to a time course, and validating the method on one."""

from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Unpack, get_args

import anndata as ad
import pandas as pd

from burstflow.analysis.checksums import fit_checksum
from burstflow.analysis.validation.clones import CloneFold, score_clones
from burstflow.analysis.validation.folds import AnyFold, HoldOut, plan_folds
from burstflow.analysis.validation.result import Validation, join_folds
from burstflow.analysis.validation.scoring import score_fold
from burstflow.analysis.validation.thinning import Thinning, even_thinning, fitted_thinning
from burstflow.analysis.validation.treatments import TreatmentFold, score_treatment
from burstflow.api.cluster import Cluster
from burstflow.api.execution import Seed, reporting, running, seed_from
from burstflow.api.fitted import FittedModel
from burstflow.defaults import MOST_MODES
from burstflow.errors import InputError
from burstflow.inference.pipeline import fit_course, fit_system
from burstflow.inference.settings import (
    SMALL_ENSEMBLE,
    WITHOUT_SEARCH,
    CalibrationSettings,
    Settings,
)
from burstflow.io.reading import read_raw_data
from burstflow.names import locate
from burstflow.options import Location, ReadOptions, documents_options
from burstflow.preprocessing.course import make_course
from burstflow.progress import Progress

_MODES_LIMIT = 8
_STAGE = "Refitting without what is held out"


@documents_options
def fit(
    data: ad.AnnData | Location,
    *,
    calibrate: bool = True,
    max_modes: int = MOST_MODES,
    rng: Seed = 0,
    progress: bool | Progress = True,
    cluster: Cluster | None = None,
    checkpoint: Location | None = None,
    **options: Unpack[ReadOptions],
) -> FittedModel:
    """Fit the bursting model to single-cell counts measured at several times.

    Args:
        data: An AnnData, which is not changed, or a path: an `.h5ad` file, a Zarr store, a table,
            a sample sheet of 10x files, or a CardamomOT or CARDAMOM project folder.
        calibrate: False gives one run of the paper's method, with no ensemble.
        max_modes: The most levels of activity that a gene may have. The data decide how many.
        rng: A seed or a NumPy generator.
        progress: Whether to show a bar in a terminal, or a function to report to.
        cluster: A dask client, or a scheduler's address, to calibrate on.
        checkpoint: A folder that keeps each finished calibration, for a second call to resume.

    Raises:
        InputError: The data or an option cannot be used. This comes before any long work.
    """
    settings = _settings(calibrate, max_modes, rng)
    raw = read_raw_data(data, options)
    (course, others), given = make_course(raw), raw.options
    del raw  # It holds a second copy of all the counts.
    with reporting(progress) as report, running(cluster, checkpoint, (course, settings)) as units:
        return FittedModel(*fit_course(course, settings, others, given, report, units))


def _settings(calibrate: bool, max_modes: int, rng: Seed) -> Settings:
    if not (isinstance(max_modes, Integral) and 2 <= max_modes <= _MODES_LIMIT):
        raise InputError(
            f"--max-modes (max_modes=) must be from 2 to {_MODES_LIMIT}; got {max_modes!r}."
        )
    calibration = CalibrationSettings() if calibrate else None
    return Settings(seed_from(rng), calibration, most_modes=int(max_modes))


@documents_options
def validate(
    data: ad.AnnData | Location,
    *,
    hold_out: HoldOut = "auto",
    calibrate: bool = True,
    max_modes: int = MOST_MODES,
    rng: Seed = 0,
    progress: bool | Progress = True,
    cluster: Cluster | None = None,
    **options: Unpack[ReadOptions],
) -> Validation:
    """Refit without a part of the data, and predict that part beside simple baselines.

    Args:
        data: The counts, as for `fit`.
        hold_out: `"times"` leaves out some cells, and then each inner time. `"treatments"` and
            `"samples"` leave out each of those in turn. `"clones"` hides half of the lineage
            barcodes. `"auto"` is times, and also any treatments and clones that can be tested.
        calibrate: False validates the paper's method alone.
        max_modes: The most levels of activity that a gene may have.
        rng: A seed or a NumPy generator.
        progress: Whether to show a bar in a terminal, or a function to report to.
        cluster: A dask client, or a scheduler's address, to run the folds on.

    Raises:
        InputError: The data or an option cannot be used. This comes before any refit.
    """
    locate(hold_out, get_args(HoldOut), "value of --hold-out (hold_out=)")
    settings = replace(
        _settings(calibrate, max_modes, rng), calibration=SMALL_ENSEMBLE if calibrate else None
    )
    raw = read_raw_data(data, options)
    whole = make_course(raw)[0]
    makers = plan_folds(raw, whole.genes, hold_out, settings.seed)
    has_distances, tables = hold_out not in ("treatments", "clones"), []
    with reporting(progress) as report, running(cluster) as units:
        report(_STAGE, 0, len(makers))
        thinning = fitted_thinning(whole, settings) if has_distances else even_thinning(whole)
        work = partial(run_fold, settings=settings, thinning=thinning)
        for table in units(work, (make() for make in makers)):
            tables.append(table)
            report(_STAGE, len(tables), len(makers))
    return join_folds(tables, fit_checksum(whole, settings))


def run_fold(fold: AnyFold, settings: Settings, thinning: Thinning) -> pd.DataFrame:
    """Refit and score one fold. This is pure, so folds may run anywhere and in any order."""
    if isinstance(fold, TreatmentFold):
        return score_treatment(fold, fit_system(fold.training, settings))
    if isinstance(fold, CloneFold):
        return score_clones(fold, fit_course(fold.training, settings)[1])
    bare = replace(settings, gene_edges=False, calibration=settings.calibration and WITHOUT_SEARCH)
    variants = {"model": settings, "no_edges": bare}
    systems = {name: fit_system(fold.training, own) for name, own in variants.items()}
    return score_fold(fold, systems, thinning)
