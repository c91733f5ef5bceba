"""Building the table of cells, with one checked row for each cell in a canonical order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from burstflow.data.cells import CellTable
from burstflow.data.limits import WHOLE_PANEL, WIDEST_PANEL
from burstflow.data.raw import Treatment
from burstflow.errors import InputError
from burstflow.io.annotations.arms import read_arms
from burstflow.io.annotations.samples import (
    default_sample_first,
    read_networks,
    read_samples,
    split_samples,
    without_small_groups,
)
from burstflow.io.annotations.times import check_times, parse_unit, read_times, unit_in_name
from burstflow.io.annotations.treatments import UNTREATED, read_treatments
from burstflow.io.annotations.unused import check_unused_columns
from burstflow.io.columns import (
    ignored_columns,
    is_blank,
    obs_column,
    to_labels,
    to_numbers,
    without_columns,
)
from burstflow.io.formats.counts import CountMatrix
from burstflow.io.genes import GeneNames
from burstflow.model.system import HOURS_PER_UNIT
from burstflow.names import listing
from burstflow.options import ReadOptions

# A barcode with less than this share of a typical cell's counts is an empty droplet.
_EMPTY_DROPLET = 0.05
# These rates per hour are doublings in 7 hours, which few animal cells reach, and in 14 minutes.
_FAST_GROWTH = 0.1
_FASTEST_GROWTH = 3.0
_CELLS_PER_BLOCK = 2**13
# These columns break ties between cells first, and in this order.
_TIE_BREAKS = ("depth", "treatment", "growth_rate", "sample")


ColumnReader = Callable[[pd.Series, str, ReadOptions], tuple[np.ndarray, str]]
"""A function that turns a column of obs, given the unit of time, into checked values and a note."""


@dataclass(frozen=True)
class AnnotatedCells:
    """The table of cells, with what its times and indices stand for."""

    table: CellTable
    time_unit: str
    samples: tuple[str, ...]
    arms: tuple[str | None, ...]
    """Each sample's arm, which is None for the control. It is empty if there are no arms."""
    networks: tuple[str, ...]
    treatments: tuple[Treatment, ...]
    notes: tuple[str, ...]


def read_cells(found: CountMatrix, genes: GeneNames, options: ReadOptions) -> AnnotatedCells:
    obs = without_columns(found.obs, ignored_columns(options))
    if (time_column := obs_column(obs, "time_key", options.get("time_key"))) is None:
        raise InputError(
            "No column of obs is named 'time'. Name the one that holds each cell's time with "
            "--time-key (time_key=), or give times in a cell table (--obs) or a sample sheet. "
            f"The columns are: {listing(obs.columns)}."
        )
    times, unit, notes = read_times(time_column, found, options)
    columns = {"name": obs.index.to_numpy(str), "row": np.arange(len(obs)), "time": times}
    cells = CellTable(columns).take(~np.isnan(times))
    if len(genes.names) > WIDEST_PANEL:
        totals = _weighted_sums(found.matrix, np.ones(len(genes.names), np.int64))[cells.row]
        if (empty := _empty_droplets(totals, cells.time)).any():
            most = totals[empty].max()
            notes.append(f"Left out {empty.sum():,} empty droplets, of at most {most:,} counts.")
            cells = cells.take(~empty)
    check_times(cells.time, unit, time_column.name)

    design = obs.iloc[cells.row].drop(columns=time_column.name)
    labels, column, sample_notes = read_samples(design, cells.time, options.get("sample_key"))
    if (arms := read_arms(design, cells.time, column, options)) is not None:
        labels = split_samples(labels, arms.labels)
        sample_notes.append(arms.note)
        options = {**options, "control": arms.control}
    networks = None
    if (
        column := obs_column(design, "network_key", options.get("network_key", "none"))
    ) is not None:
        networks = read_networks(column, cells.time, labels)
        labels = split_samples(labels, networks)
        sample_notes.append(f"Each condition of obs[{column.name!r}] has its own network.")
        design = design.drop(columns=column.name)
    arm_of = {} if arms is None else dict(zip(labels, arms.labels.tolist(), strict=True))
    network_of = {} if networks is None else dict(zip(labels, networks.tolist(), strict=True))
    treatment, treatments, treatment_notes = read_treatments(design, genes, options)
    cells = cells.assign(sample=labels.codes, treatment=treatment).take(treatment >= 0)
    check_unused_columns(design[treatment >= 0], cells.time, cells.group, genes, options)
    cells, group_notes = without_small_groups(cells)
    design_notes = sample_notes + treatment_notes + group_notes
    try:
        check_times(cells.time, unit, time_column.name)
    except InputError as error:
        several = len(labels.categories) > 1
        remedy = " To pool the samples, give --sample-key none." if several else ""
        raise InputError(f"{' '.join(design_notes)} After that: {error}{remedy}") from None
    controls = [sample for sample, arm in arm_of.items() if arms and arm == arms.control]
    wild = [sample for sample, name in network_of.items() if UNTREATED.fullmatch(name.lower())]
    cells, samples = default_sample_first(cells, labels.categories.tolist(), controls, wild)
    present = np.union1d(cells.treatment, 0)
    cells = cells.assign(treatment=np.searchsorted(present, cells.treatment).astype(np.int32))

    cells, column_notes = _with_optional_columns(cells, obs.iloc[cells.row], unit, options)
    return AnnotatedCells(
        table=cells.take(_canonical_order(cells, found.matrix, genes.names)),
        time_unit=unit,
        samples=samples,
        arms=tuple(None if one in controls else arm_of[one] for one in samples if arm_of),
        networks=tuple(network_of[sample] for sample in samples if network_of),
        treatments=tuple(treatments[position] for position in present),
        notes=(*notes, *design_notes, *column_notes),
    )


def _empty_droplets(totals: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Mark the barcodes that have a small share of the counts of their time's typical cell.

    Empty droplets may far outnumber cells, so the typical cell is that of the median molecule.
    """
    empty = totals == 0
    for cells in pd.Series(times).groupby(times).indices.values():
        ranked = np.sort(totals[cells])
        typical = ranked[np.searchsorted(np.cumsum(ranked), ranked.sum() / 2)]
        # The tenth largest total is a cap, so that one giant cell cannot make others look empty.
        empty[cells] |= totals[cells] < _EMPTY_DROPLET * min(typical, ranked[-10:][0])
    return empty


def _cell_types(column: pd.Series, time_unit: str, options: ReadOptions) -> tuple[np.ndarray, str]:
    labels = np.asarray(to_labels(column), str)
    blank = labels == ""
    missing = f"; {blank.sum()} cells have none, and count as 'unknown'" if blank.any() else ""
    return np.where(blank, "unknown", labels), f"Cell types are obs[{column.name!r}]{missing}."


def _depths(column: pd.Series, time_unit: str, options: ReadOptions) -> tuple[np.ndarray, str]:
    depth = to_numbers(column)
    if (is_bad := ~(np.isfinite(depth) & (depth > 0))).any():
        raise InputError(
            f"obs[{column.name!r}] is taken as sequencing depth, but is not a positive number in "
            f"{is_bad.sum()} cells, as with {str(column[is_bad].iloc[0])!r}. Mend it, or give "
            "--depth-key another column or none."
        )
    return depth, f"Depth is obs[{column.name!r}]."


def _growth_rates(
    column: pd.Series, time_unit: str, options: ReadOptions
) -> tuple[np.ndarray, str]:
    rates, unit = growth_per_hour(column, f"obs[{column.name!r}]", time_unit, options)
    return rates, f"Net growth is obs[{column.name!r}], per {unit}."


def growth_per_hour(
    column: pd.Series, where: str, time_unit: str, options: ReadOptions
) -> tuple[np.ndarray, str]:
    """Read and check net growth rates. Also return the unit that they were given per."""
    stated = options.get("growth_unit") or unit_in_name(column.name) or options.get("rate_unit")
    rates = to_numbers(column) / HOURS_PER_UNIT[unit := parse_unit(stated or "h", "rate unit")]
    if not stated and time_unit == "d" and (high := np.quantile(abs(rates), 0.95)) > _FAST_GROWTH:
        raise InputError(
            f"The times are in days, and the growth rates in {where} reach {high:.2g}, which per "
            f"hour would be a doubling in {np.log(2) / high:.1f} h. Give their unit with "
            "--growth-unit d or h (growth_unit=)."
        )
    if (is_bad := ~(abs(rates) <= _FASTEST_GROWTH)).any():
        raise InputError(
            f"{where} is taken as net growth, but is not a rate within {_FASTEST_GROWTH:g} per "
            f"hour of zero (see --growth-unit) in {is_bad.sum()} cells, as with "
            f"{str(column[is_bad].iloc[0])!r}. Mend it, or do without: --growth-key none."
        )
    return rates.astype(np.float32), unit


def _clones(column: pd.Series, time_unit: str, options: ReadOptions) -> tuple[np.ndarray, str]:
    labels = to_labels(column, keep_case=True)
    is_barcode = np.array([not is_blank(label) and label != "-1" for label in labels.categories])
    clone = np.where(is_barcode[labels.codes], labels.codes, -1).astype(np.int32)
    return clone, (
        f"Clones are obs[{column.name!r}]: {is_barcode.sum():,} barcodes, on "
        f"{(clone >= 0).sum():,} cells."
    )


_OPTIONAL_COLUMNS: dict[str, tuple[str, ColumnReader]] = {
    "cell_type": ("cell_type_key", _cell_types),
    "depth": ("depth_key", _depths),
    "growth_rate": ("growth_key", _growth_rates),
    "clone": ("clone_key", _clones),
}
"""Each optional column, with the option that names it and the function that reads it."""


def _with_optional_columns(
    cells: CellTable, obs: pd.DataFrame, time_unit: str, options: ReadOptions
) -> tuple[CellTable, list[str]]:
    columns, notes = {}, []
    if options.get("growth") is not None:
        options = {**options, "growth_key": "none"}
    for name, (option, read) in _OPTIONAL_COLUMNS.items():
        if (column := obs_column(obs, option, options.get(option))) is not None:
            columns[name], note = read(column, time_unit, options)
            notes.append(note)
    if "cell_type" not in columns:
        notes.insert(0, "No cell types are given, so predictions use clusters.")
    return cells.assign(**columns), notes


def _canonical_order(cells: CellTable, matrix: sparse.csr_array, genes: np.ndarray) -> np.ndarray:
    """Sort by time, then by counts, and then by every other column."""
    if len(genes) <= WHOLE_PANEL:
        # As big-endian bytes a cell's counts are one key, which sorts far faster than many.
        counts = matrix.toarray()[:, np.argsort(genes)[::-1]].astype(">u4", order="C")
        content = counts.view(f"S{4 * len(genes)}").ravel()
    else:
        # With many genes, sort by a hash of the counts, whose weights follow the genes' names.
        weights = np.random.default_rng(0).integers(2**31, size=len(genes))
        by_name = weights[np.unique(genes, return_inverse=True)[1]]
        content = _weighted_sums(matrix, by_name)
    others = sorted(cells.columns.keys() - {"time", *_TIE_BREAKS, "name", "row"})
    # Names come last, since they may only be row numbers.
    ties = [cells.columns[key] for key in (*_TIE_BREAKS, *others, "name") if key in cells.columns]
    return np.lexsort((*reversed(ties), content[cells.row], cells.time))


def _weighted_sums(matrix: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    """Return `matrix @ weights`, in blocks because the product copies the counts to 64 bits."""
    starts = range(0, matrix.shape[0], _CELLS_PER_BLOCK)
    return np.concatenate([matrix[at : at + _CELLS_PER_BLOCK] @ weights for at in starts])
