"""Fitting a model to a time course, and opening a saved one."""

from numbers import Integral
from typing import Unpack

import anndata as ad

from burstflow.api.assembly import fit_course
from burstflow.api.fitted import FittedModel
from burstflow.api.model import Model
from burstflow.api.options import Seed, reporting, seed_from
from burstflow.api.running import Cluster
from burstflow.defaults import MOST_MODES
from burstflow.errors import InputError
from burstflow.inference.calibration.ensemble import CalibrationSettings
from burstflow.inference.pipeline import Settings
from burstflow.io.files import Location
from burstflow.io.model_file import read_model
from burstflow.io.options import ReadOptions, documents_options
from burstflow.io.reading import make_course, read_study
from burstflow.progress import Progress

_MODES_LIMIT = 8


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
    settings = fit_settings(calibrate, max_modes, rng)
    course, others = make_course(read_study(data, options))
    with reporting(progress) as report:
        return fit_course(course, others, settings, report, cluster, checkpoint)


def fit_settings(calibrate: bool, max_modes: int, rng: Seed) -> Settings:
    if not (isinstance(max_modes, Integral) and 2 <= max_modes <= _MODES_LIMIT):
        raise InputError(
            f"--max-modes (max_modes=) must be from 2 to {_MODES_LIMIT}; got {max_modes!r}."
        )
    calibration = CalibrationSettings() if calibrate else None
    return Settings(seed_from(rng), calibration, most_modes=int(max_modes))


def load(path: Location) -> Model:
    """Open a model that `save` or `burstflow fit` wrote. A fitted one is a `FittedModel` again."""
    system, origin = read_model(path)
    return Model(system) if origin is None else FittedModel(system, origin)
