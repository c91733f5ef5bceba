"""Fitting a model to a time course, and opening a saved one."""

import anndata as ad

from burstflow.api.assembly import fit_course
from burstflow.api.fitted import FittedModel
from burstflow.api.model import Model
from burstflow.api.options import Seed, reporting, seed_from
from burstflow.inference.calibration.ensemble import CalibrationSettings
from burstflow.inference.pipeline import Settings
from burstflow.io.files import Location
from burstflow.io.model_file import read_model
from burstflow.io.reading import ReadOptions, read_course
from burstflow.progress import Progress


def fit(
    data: ad.AnnData | Location,
    *,
    time_key: str | None = None,
    time_unit: str | None = None,
    layer: str | None = None,
    cell_type_key: str | None = None,
    depth_key: str | None = None,
    calibrate: bool = True,
    rng: Seed = 0,
    progress: bool | Progress = True,
) -> FittedModel:
    """Fit the bursting model to single-cell counts measured at several times.

    Args:
        data: An AnnData, which is not changed, or the path of an `.h5ad` file.
        time_key: The column of `obs` with each cell's time. By default, `time`.
        time_unit: `"h"`, `"d"` or `"min"`. Needed unless the column's name gives it, or `var` has
            the decay rates `d0` and `d1`.
        layer: Where the raw counts are. By default they are looked for.
        cell_type_key: The column of `obs` with cell types. By default, `cell_type` if it is there.
        depth_key: The column of `obs` with sequencing depth. By default, `depth` if it is there.
        calibrate: False gives one run of the paper's method, with no ensemble.
        rng: A seed or a NumPy generator.
        progress: Whether to show a bar in a terminal, or a function to report to.

    Raises:
        InputError: The data or an option cannot be used. This comes before any long work.
    """
    settings = Settings(seed_from(rng), CalibrationSettings() if calibrate else None)
    course = read_course(data, ReadOptions(time_key, time_unit, layer, cell_type_key, depth_key))
    with reporting(progress) as report:
        return fit_course(course, None, settings, report)


def load(path: Location) -> Model:
    """Open a model that `save` or `burstflow fit` wrote. A fitted one is a `FittedModel` again."""
    system, origin = read_model(path)
    return Model(system) if origin is None else FittedModel(system, origin)
