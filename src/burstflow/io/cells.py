"""One checked row for each cell that is kept, in a canonical order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from burstflow.errors import InputError
from burstflow.io.columns import obs_column, to_labels, to_numbers
from burstflow.io.counts import Counts
from burstflow.io.genes import GeneNames
from burstflow.io.knowledge.rates import rate_unit
from burstflow.io.limits import WHOLE_PANEL, WIDEST_PANEL
from burstflow.io.names import listing
from burstflow.io.options import ReadOptions
from burstflow.io.samples import default_first, in_large_groups, read_samples
from burstflow.io.times import check_times, read_times
from burstflow.io.treatments import Treatment, read_treatments
from burstflow.model.system import HOURS_PER_UNIT

_EMPTY_DROPLET = 0.05  # Of a typical cell's counts.
_FASTEST_GROWTH = 3.0  # Per hour: a doubling in 14 minutes.
_CELLS_PER_BLOCK = 2**13


@dataclass(frozen=True)
class Cells:
    table: pd.DataFrame
    """`row` in the file, `name`, `time`, `sample`, `treatment`; maybe `type`, `depth`, `growth`."""
    time_unit: str
    treatments: tuple[Treatment, ...]
    notes: tuple[str, ...]


def read_cells(found: Counts, genes: GeneNames, options: ReadOptions) -> Cells:
    obs = found.obs
    if (time_column := obs_column(obs, "time_key", options.get("time_key"))) is None:
        raise InputError(
            "No column of obs is named 'time'. Name the one that holds each cell's time with "
            "--time-key (time_key=), or give times in a cell table (--obs) or a sample sheet. "
            f"The columns are: {listing(obs.columns)}."
        )
    times, unit, notes = read_times(time_column, found, options)
    cells = pd.DataFrame({"row": np.arange(len(obs)), "time": times})[~np.isnan(times)]
    if len(genes.names) > WIDEST_PANEL:
        totals = _weighted_sums(found.matrix, np.ones(len(genes.names), np.int64))[cells["row"]]
        if (empty := _empty_droplets(totals, cells["time"].to_numpy())).any():
            most = totals[empty].max()
            notes.append(f"Left out {empty.sum():,} empty droplets, of at most {most:,} counts.")
            cells = cells[~empty]
    check_times(cells["time"].to_numpy(), unit, time_column.name)

    obs = obs.iloc[cells["row"]]
    samples, sample_notes = read_samples(obs, cells["time"].to_numpy(), options.get("sample_key"))
    index, treatments, treatment_notes = read_treatments(obs, genes, options)
    cells = cells.assign(sample=samples, treatment=index)[index >= 0]
    large, group_notes = in_large_groups(cells)
    cells = cells[large]
    try:
        check_times(cells["time"].to_numpy(), unit, time_column.name)
    except InputError as error:
        causes = " ".join(sample_notes + treatment_notes + group_notes)
        remedy = " To pool the samples, give --sample-key none." * (len(samples.categories) > 1)
        raise InputError(f"{causes} After that: {error}{remedy}") from None
    present = np.union1d(cells["treatment"], 0)
    cells = cells.assign(
        sample=default_first(cells), treatment=np.searchsorted(present, cells["treatment"])
    )

    described, description_notes = _describe(found.obs.iloc[cells["row"]], options)
    cells = cells.assign(**described)
    notes += sample_notes + treatment_notes + group_notes + description_notes
    cells = cells.iloc[_canonical_order(cells, found.matrix, genes.names)]
    return Cells(cells, unit, tuple(treatments[place] for place in present), tuple(notes))


def _empty_droplets(totals: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Barcodes with a small share of the counts of their time's typical cell.

    Empty droplets may far outnumber cells, so the typical cell is that of the median molecule.
    """
    empty = totals == 0
    for cells in pd.Series(times).groupby(times).indices.values():
        ranked = np.sort(totals[cells])
        typical = ranked[np.searchsorted(np.cumsum(ranked), ranked.sum() / 2)]
        # Nor may one giant cell make all the others look empty.
        empty[cells] |= totals[cells] < _EMPTY_DROPLET * min(typical, ranked[-10:][0])
    return empty


def _describe(obs: pd.DataFrame, options: ReadOptions) -> tuple[dict[str, np.ndarray], list[str]]:
    columns, notes = {"name": obs.index.to_numpy(str)}, []
    if (types := obs_column(obs, "cell_type_key", options.get("cell_type_key"))) is None:
        notes.append("No cell types are given, so predictions use clusters.")
    else:
        labels = np.asarray(to_labels(types), str)
        columns["type"] = np.where(blank := labels == "", "unknown", labels)
        missing = f"; {blank.sum()} cells have none, and count as 'unknown'" * bool(blank.any())
        notes.append(f"Cell types are obs[{types.name!r}]{missing}.")
    if (depth := obs_column(obs, "depth_key", options.get("depth_key"))) is not None:
        columns["depth"] = values = to_numbers(depth)
        good = np.isfinite(values) & (values > 0)
        _check(depth, good, "sequencing depth", "a positive number", "--depth-key")
        notes.append(f"Depth is obs[{depth.name!r}].")
    if (growth := obs_column(obs, "growth_key", options.get("growth_key"))) is not None:
        columns["growth"] = values = to_numbers(growth) / HOURS_PER_UNIT[unit := rate_unit(options)]
        wanted = f"a rate within {_FASTEST_GROWTH:g} per hour of zero (see --rate-unit)"
        _check(growth, abs(values) <= _FASTEST_GROWTH, "net growth", wanted, "--growth-key")
        notes.append(f"Net growth is obs[{growth.name!r}], per {unit}.")
    return columns, notes


def _check(column: pd.Series, good: np.ndarray, meaning: str, wanted: str, option: str) -> None:
    if not good.all():
        raise InputError(
            f"obs[{column.name!r}] is taken as {meaning}, but is not {wanted} in {(~good).sum()} "
            f"cells, as with {str(column[~good].iloc[0])!r}. Mend it, or give {option} another "
            "column or none."
        )


def _canonical_order(
    cells: pd.DataFrame, matrix: sparse.csr_array, genes: np.ndarray
) -> np.ndarray:
    """By time and then by content. Names come last, since they may only be row numbers."""
    if len(genes) <= WHOLE_PANEL:
        # As big-endian bytes a cell's counts are one key, which sorts far faster than many.
        counts = matrix.toarray()[:, np.argsort(genes)[::-1]].astype(">u4", order="C")
        content = counts.view(f"S{4 * len(genes)}").ravel()
    else:
        # Too many to sort by each, so by a fingerprint in which a gene's weight goes by its name.
        weights = np.random.default_rng(0).integers(2**31, size=len(genes))
        by_name = weights[np.unique(genes, return_inverse=True)[1]]
        content = _weighted_sums(matrix, by_name)
    labels = [cells[key].to_numpy(str) for key in ("name", "type") if key in cells]
    numbers = [cells[key] for key in ("growth", "treatment", "depth") if key in cells]
    return np.lexsort(
        (*labels, cells["sample"].cat.codes, *numbers, content[cells["row"]], cells["time"])
    )


def _weighted_sums(matrix: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    """In blocks, since the product makes a 64-bit copy of the counts."""
    starts = range(0, matrix.shape[0], _CELLS_PER_BLOCK)
    return np.concatenate([matrix[at : at + _CELLS_PER_BLOCK] @ weights for at in starts])
