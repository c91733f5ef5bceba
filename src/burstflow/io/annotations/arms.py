"""Reading the arms of an experiment: a control that got no stimulus, and those that got one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from burstflow.errors import InputError
from burstflow.io.columns import columns_named, is_off, obs_column, plain, to_labels
from burstflow.io.maps import label_key
from burstflow.names import listing
from burstflow.options import ARM_COLUMNS, ReadOptions

_VEHICLE = re.compile(r"dmso|vehicle|veh|pbs|etoh|ethanol|untreated|unstim(ulated)?|nodrug")
_CONTROL = re.compile(r"control|ctrl|ctl|mock|none|false|no")
# Beside `mutant`, a control may have had the stimulus too. Beside these words, it has not.
_STIMULATED = re.compile(r"treat(ed|ment)|stim(ulated|ulus|ulation)?|drug|compound")


@dataclass(frozen=True)
class Arms:
    column: str
    labels: np.ndarray
    """Each cell's arm."""
    control: str

    @property
    def note(self) -> str:
        return (
            f"The arms are obs[{self.column!r}], and {self.control} got no stimulus. To pool them, "
            "give --control none."
        )


def read_arms(
    obs: pd.DataFrame, times: np.ndarray, sample_column: pd.Series | None, options: ReadOptions
) -> Arms | None:
    """Find the control arm that `--control` names, or that a column plainly states."""
    if is_off(given := options.get("control")):
        return None
    likely = [*columns_named(obs, ARM_COLUMNS), *([] if sample_column is None else [sample_column])]
    is_later = times > times.min()
    if given is not None:
        column, control = _find_label(obs, likely, str(given))
        return _arms(column, control, is_later)
    if "stimulus" in options:  # The user's schedule may hold for every arm, or only for some.
        return None
    for column in likely:
        if (plain_control := _plain_control(column, is_later)) is not None:
            return _arms(column, plain_control, is_later)
    return None


def is_control_label(label: str) -> bool:
    return bool(_VEHICLE.fullmatch(plain(label)) or _CONTROL.fullmatch(plain(label)))


def _plain_control(column: pd.Series, is_later: np.ndarray) -> str | None:
    """Return the control's label, if the column has two arms of which one plainly got nothing."""
    labels = np.unique(np.asarray(to_labels(column), str)[is_later]).tolist()
    controls = [label for label in labels if is_control_label(label)]
    if len(labels) != 2 or len(controls) != 1 or "" in labels:
        return None
    names_stimulus = any(_STIMULATED.fullmatch(plain(word)) for word in (column.name, *labels))
    return controls[0] if names_stimulus or _VEHICLE.fullmatch(plain(controls[0])) else None


def _find_label(
    obs: pd.DataFrame, likely: Sequence[pd.Series], given: str
) -> tuple[pd.Series, str]:
    """Find the column that has this label. `COLUMN=LABEL` names the column too."""
    name, _, label = given.rpartition("=")
    named = obs_column(obs, "control", name) if name else None
    for columns in [[named]] if name else [likely, [column for _, column in obs.items()]]:
        found = {
            column.name: (column, own)
            for column in columns
            if column is not None and (own := _spelling(column, label)) is not None
        }
        if len(found) == 1:
            return next(iter(found.values()))
        if found:
            raise InputError(
                f"Several columns of obs have the label {label!r}: {listing(found)}. Say which "
                f"holds the arms, as in --control {next(iter(found))}={label} (control=)."
            )
    known = "".join(
        f" obs[{column.name!r}] has {listing(to_labels(column).categories)}."
        for column in ([named] if named is not None else likely)
    )
    raise InputError(f"--control (control=) is {label!r}, but no cell has that label.{known}")


def _spelling(column: pd.Series, label: str) -> str | None:
    labels = to_labels(column).categories.tolist()
    return next((own for own in labels if label_key(own) == label_key(label)), None)


def _arms(column: pd.Series, control: str, is_later: np.ndarray) -> Arms:
    labels, where = np.asarray(to_labels(column), object), f"obs[{column.name!r}]"
    later = set(labels[is_later])
    if "" in later:
        raise InputError(
            f"{where} gives the arms, but {(labels[is_later] == '').sum():,} cells after the first "
            "time have none. Label them, or pool the arms with --control none (control=)."
        )
    if not later - {control}:
        raise InputError(f"In {where}, no arm other than {control!r} follows the first time.")
    # Cells that were taken before the arms parted have had no stimulus, whatever their label.
    before = control if control in later else min(later)
    labels[~pd.Series(labels).isin(later)] = before
    return Arms(str(column.name), labels.astype(str), control)
