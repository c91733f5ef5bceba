"""Reading back the tables that the commands `perturb`, `screen` and `validate` wrote."""

from pathlib import Path

import pandas as pd

from burstflow.analysis.network.regulators import non_regulators, unknown_sources
from burstflow.analysis.perturbation.interventions import background_of
from burstflow.analysis.perturbation.prediction import Perturbation
from burstflow.analysis.validation.clones import FATE_ERROR
from burstflow.analysis.validation.distances import ENERGY
from burstflow.analysis.validation.result import Validation
from burstflow.analysis.validation.scoring import NUMERIC_COLUMNS, OTHER_SAMPLES
from burstflow.analysis.validation.treatments import CORRELATION, EFFECT_PREDICTORS
from burstflow.errors import InputError
from burstflow.inference.record import Fit
from burstflow.io.files import existing_path
from burstflow.io.tables import clean
from burstflow.names import listing
from burstflow.options import Location

_NAMES = ("condition", "gene", "partner", "cell_type", "target", "background", "sample")
_SHARED: dict[str, type] = {
    "time": float,
    "lower": float,
    "upper": float,
    "extrapolated": bool,
    "unknown": bool,
}
_CHANGES: dict[str, type] = _SHARED | dict.fromkeys(["wild_type", "perturbed", "change"], float)
_GENES = _CHANGES | {"gene": str, "targeted": bool, "in_network": bool}
_FATES: dict[str, type] = _CHANGES | dict.fromkeys(["data", "single_gene", "label_accuracy"], float)
_FATES |= {"cell_type": str, "condition": str}
_SCREEN = _SHARED | {"condition": str, "gene": str, "kind": str, "effect": float}
_VALIDATION: dict[str, type] = {"left_out": str} | dict.fromkeys(
    [*NUMERIC_COLUMNS, OTHER_SAMPLES, *EFFECT_PREDICTORS, "reliability"], float
)


def read_perturbation(folder: Location, fit: Fit, edges: pd.DataFrame) -> Perturbation:
    """Read a perturbation's tables, given their folder or either of the files."""
    path = existing_path(folder)
    path = path if path.is_dir() else path.parent
    genes = _read_table(path / "genes.csv", _GENES, "perturb")
    fates = _read_table(path / "fates.csv", _FATES, "perturb")
    doubted = genes.loc[genes["targeted"] & genes["unknown"], "gene"]
    return Perturbation(
        condition=fates["condition"].iloc[0],
        genes=genes,
        fates=fates,
        accuracy=fates["label_accuracy"].iloc[0],
        has_ensemble=fit.calibration is not None,
        from_clusters=fit.course.cells.cell_type is None,
        unknown=tuple(sorted(set(doubted) & set(unknown_sources(edges)))),
        n_unexplained=0,
        background=background_of(fates),
        non_regulators=tuple(sorted(set(doubted) & set(non_regulators(edges)))),
    )


def read_screen(location: Location) -> pd.DataFrame:
    path = existing_path(location)
    return _read_table(path / "screen.csv" if path.is_dir() else path, _SCREEN, "screen")


def check_screen(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty or _SCREEN.keys() - set(table):
        raise InputError("Give as the screen a table from model.screen(), with at least one row.")
    return table


def _read_table(path: Path, columns: dict[str, type], command: str) -> pd.DataFrame:
    try:
        # Only an empty field is missing, since a gene may be named NA.
        types = dict.fromkeys(_NAMES, str) | columns
        table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
        if missing := columns.keys() - set(table):
            raise ValueError(f"it lacks the columns {listing(sorted(missing))}")
        if table.empty:
            raise ValueError("it has no rows")
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is not what `burstflow {command}` writes ({error}). Run that command again."
        ) from error
    return table.assign(**table.filter(_NAMES).map(clean, na_action="ignore"))


def read_validation(location: Location) -> Validation:
    """Read the `validation.csv` that `burstflow validate` wrote."""
    path = existing_path(location)
    try:
        table = pd.read_csv(path, dtype=_VALIDATION, keep_default_na=False, na_values=[""])
        measures, needed = set(table.get("measure", ())), {"held_out", "measure", "data"}
        if CORRELATION in measures:
            needed |= {"left_out", *EFFECT_PREDICTORS, "reliability", "clear"}
        if "sample" in set(table.get("held_out", ())):
            needed |= {OTHER_SAMPLES}
        if missing := {*needed, *NUMERIC_COLUMNS} - set(table.columns):
            raise ValueError(f"it lacks the columns {listing(sorted(missing))}")
        if not measures & {ENERGY, CORRELATION, FATE_ERROR}:
            raise ValueError("it has neither energy distances nor correlations")
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is not a validation ({error}). Make one with `burstflow validate`."
        ) from error
    return Validation(table.assign(**table.filter(["left_out"]).map(clean, na_action="ignore")))
