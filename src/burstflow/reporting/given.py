"""The results that the user already has, read and checked against the model."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from burstflow.analysis.cells.cell_types import name_cells
from burstflow.analysis.checksums import fit_checksum, model_checksum
from burstflow.analysis.perturbation.interventions import NO_BACKGROUND, background_of
from burstflow.analysis.perturbation.prediction import Perturbation
from burstflow.analysis.validation.result import Validation
from burstflow.api.fitted import FittedModel
from burstflow.errors import InputError
from burstflow.io.results import check_screen, read_perturbation, read_screen, read_validation
from burstflow.names import listing, locate
from burstflow.options import Location


@dataclass(frozen=True)
class Given:
    """The results and options that the user gave to the report."""

    validation: Validation | None
    same_data: bool
    """Whether the validation is of the model's own data, design, rates and method."""
    passed_over: bool
    """Whether a validation beside the model was left out because it is of another fit."""
    perturbations: list[Perturbation]
    screen: pd.DataFrame | None
    target: str | None
    n_suggestions: int
    sample: str
    """The sample that the page is about."""

    @property
    def suggests_from_screen(self) -> bool:
        """Suggestions are for the page's sample as it was measured, with no background."""
        if self.screen is None or set(self.screen.get("sample", ())) - {self.sample}:
            return False
        return background_of(self.screen) == NO_BACKGROUND


def files_among(*items: object) -> list[Path]:
    """List the paths among these items, and the tables in those that are folders."""
    paths = [Path(item).expanduser() for item in items if isinstance(item, str | PathLike)]
    return [*paths, *(table for path in paths for table in path.glob("*.csv"))]


def check_given(
    model: FittedModel,
    folder: Path | None,
    validation: Validation | Location | None,
    perturbations: Sequence[Perturbation | Location],
    screen: pd.DataFrame | Location | None,
    target: str | None,
    n_suggestions: int,
) -> Given:
    """Read and check what the user gave. `folder` is where the model's file lies."""
    if not isinstance(n_suggestions, Integral) or n_suggestions < 0:
        raise InputError(f"Give a whole number of suggestions, 0 or more; got {n_suggestions!r}.")
    types = np.unique(name_cells(model.fit.course, model.fit.settings.seed)).tolist()
    if target is not None:
        locate(target, types, "cell type")
    results = [
        one if isinstance(one, Perturbation) else read_perturbation(one, model.fit, model.edges())
        for one in perturbations
    ]
    for result in results:
        genes = result.genes.query("in_network")["gene"]
        _check_names(f"The perturbation {result.condition!r}", genes, model.genes)
        _check_names(f"The perturbation {result.condition!r}", result.fates["cell_type"], types)
        _check_source(f"The perturbation {result.condition!r}", result.fates, model)
    if screen is not None:
        if target is not None:
            raise InputError("A screen has its own target. Give a screen or a target, not both.")
        screen = check_screen(screen) if isinstance(screen, pd.DataFrame) else read_screen(screen)
        _check_names(
            "The screen", screen.filter(["gene", "partner"]).melt()["value"].dropna(), model.genes
        )
        target = screen["target"].iloc[0] if "label_accuracy" in screen else None
        _check_names("The screen", filter(None, [target]), types)
        _check_source("The screen", screen, model)
    found = _find_validation(model, folder, validation)
    return Given(
        *found, results, screen, target, n_suggestions, model.samples[model.default_sample]
    )


def _find_validation(
    model: FittedModel, folder: Path | None, given: Validation | Location | None
) -> tuple[Validation | None, bool, bool]:
    def matches(validation: Validation) -> bool:
        return set(validation.table["data"]) == {fit_checksum(model.fit.course, model.fit.settings)}

    if given is not None:
        validation = given if isinstance(given, Validation) else read_validation(given)
        return validation, matches(validation), False
    if folder is None or not (beside := folder / "validation.csv").exists():
        return None, False, False
    with suppress(InputError):  # Nobody asked for this file, so it must not stop the report.
        if matches(validation := read_validation(beside)):
            return validation, True, False
    return None, False, True


def _check_source(what: str, table: pd.DataFrame, model: FittedModel) -> None:
    if set(table.get("model", ())) - {model_checksum(model.system)}:
        raise InputError(f"{what} is of another model. Make it again with this model.")


def _check_names(what: str, names: Iterable[str], known: Iterable[str]) -> None:
    if foreign := set(names) - set(known):
        raise InputError(
            f"{what} is of another model: this one has no {listing(sorted(foreign))}. "
            "Make it again with this model."
        )
