"""Reading each cell's time, and the unit that it is in."""

import re

import anndata as ad
import numpy as np
import pandas as pd

from burstflow.errors import InputError
from burstflow.io.names import listing
from burstflow.model.system import HOURS_PER_UNIT, Clock

FEWEST_CELLS_PER_TIME = 10
MOST_TIMES = 200

_UNIT_WORDS = {
    **dict.fromkeys(["min", "mins", "minute", "minutes"], "min"),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours", "hpf", "hpi"], "h"),
    **dict.fromkeys(["d", "day", "days", "dpf", "dpi"], "d"),
}


def read_times(
    column: pd.Series, unit: str | None, adata: ad.AnnData
) -> tuple[Clock, np.ndarray, str]:
    """The clock, each cell's place on it, and a note on where the unit came from."""
    values = _numbers(column)
    times, index, sizes = np.unique(values, return_inverse=True, return_counts=True)
    unit, reason = _choose_unit(str(column.name), unit, adata)
    clock = Clock(times, unit)
    _check_design(clock, sizes, str(column.name))
    return clock, index, f"Times are obs[{column.name!r}], in {unit} ({reason})."


def parse_unit(unit: str) -> str:
    if unit.lower() not in _UNIT_WORDS:
        raise InputError(f"The time unit must be one of {listing(HOURS_PER_UNIT)}, not {unit!r}.")
    return _UNIT_WORDS[unit.lower()]


def _numbers(column: pd.Series) -> np.ndarray:
    # Going through text reads a single-precision 0.1 as 0.1, and refuses dates and booleans.
    labels = column.astype(str)
    values = pd.to_numeric(labels, errors="coerce").to_numpy(float)
    if not (readable := np.isfinite(values)).all():
        found = labels[~readable].fillna("nan").value_counts()
        raise InputError(
            f"obs[{column.name!r}] has times that are missing or not numbers: "
            f"{listing(f'{label!r} ({cells} cells)' for label, cells in found.items())}. "
            "Give those cells a numeric time, or leave them out."
        )
    return values


def _choose_unit(key: str, unit: str | None, adata: ad.AnnData) -> tuple[str, str]:
    if unit is not None:
        return parse_unit(unit), "as given"
    words = re.findall(r"\d*(?:[A-Z]?[a-z]+|[A-Z]+)", key)  # The D of "3D" is no word.
    named = {_UNIT_WORDS[word.lower()] for word in words if word.lower() in _UNIT_WORDS}
    if len(named) == 1:
        return named.pop(), "from the column's name"
    if isinstance(stated := adata.uns.get("time_unit"), str):
        return parse_unit(stated), "from uns['time_unit']"
    if {"d0", "d1"} <= set(adata.var):
        return "h", "the convention for files with d0 and d1"
    raise InputError(
        f"The times in obs[{key!r}] have no unit, and a wrong guess would be off by a factor of "
        "24. Give it with --time-unit h, d or min (time_unit=)."
    )


def _check_design(clock: Clock, sizes: np.ndarray, key: str) -> None:
    if len(sizes) < 2:
        raise InputError(
            f"obs[{key!r}] holds a single time, {clock.times[0]:g}. A fit needs cells from at "
            "least two times."
        )
    if len(sizes) > MOST_TIMES or np.diff(clock.hours(clock.times)).min() <= 0:
        raise InputError(
            f"obs[{key!r}] has {len(sizes):,} distinct times. The limit is {MOST_TIMES}, at least "
            "a second apart: round them, or group a continuous pseudotime into bins."
        )
    if (few := sizes < FEWEST_CELLS_PER_TIME).any():
        found = (
            f"{time:g} has {size}" for time, size in zip(clock.times[few], sizes[few], strict=True)
        )
        raise InputError(
            f"Each time needs at least {FEWEST_CELLS_PER_TIME} cells, but time {listing(found)}. "
            "Merge such a time with a neighbour, or leave it out."
        )
