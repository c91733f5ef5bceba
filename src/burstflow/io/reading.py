"""From an AnnData to a checked time course. The AnnData is never changed."""

from collections.abc import Sequence

import anndata as ad
import numpy as np
import pandas as pd

from burstflow.errors import InputError
from burstflow.io.counts import find_counts
from burstflow.io.course import TimeCourse
from burstflow.io.design import plain_design
from burstflow.io.files import Location, read_h5ad
from burstflow.io.names import listing, locate
from burstflow.io.options import ReadOptions, check_options
from burstflow.io.study import Study
from burstflow.io.times import read_times
from burstflow.io.transcriptome import OtherGenes
from burstflow.model.parameters import DEFAULT_MRNA_DECAY, DEFAULT_PROTEIN_DECAY
from burstflow.model.system import STIMULUS

MOST_GENES = 500
_FASTEST_DECAY = 60.0  # Per hour: a half-life of 42 seconds.
_TIME_KEYS = ("time", "timepoint", "time_point", "day", "days", "hour", "hours")
_CELL_TYPE_KEYS = ("cell_type", "celltype")
_DEPTH_KEYS = ("depth", "depth_factor", "rd", "size_factor", "size_factors")


def read_course(data: ad.AnnData | Location, options: ReadOptions) -> TimeCourse:
    return make_course(read_study(data, options))[0]


def read_study(data: ad.AnnData | Location, options: ReadOptions) -> Study:
    check_options(options)
    adata = data if isinstance(data, ad.AnnData) else read_h5ad(data)
    if 0 in adata.shape:
        raise InputError(f"The data are empty: {adata.n_obs} cells by {adata.n_vars} genes.")
    time_column = _column(adata.obs, options.get("time_key"), _TIME_KEYS)
    if time_column is None:
        raise InputError(
            "No column of obs is named 'time'. Name the one that holds each cell's time with "
            f"--time-key (time_key=). The columns are: {listing(adata.obs.columns)}."
        )
    clock, time_index, time_note = read_times(time_column, options.get("time_unit"), adata)
    types = _column(adata.obs, options.get("cell_type_key"), _CELL_TYPE_KEYS)
    cell_types = None if types is None else types.astype(object).fillna("unknown").to_numpy(str)
    depth, depth_note = _read_depth(
        _column(adata.obs, options.get("depth_key"), _DEPTH_KEYS), adata.n_obs
    )

    found = find_counts(adata, options.get("layer"))
    genes = _gene_names(found.var.index)
    by_name = np.argsort(genes)
    chosen = found.matrix[:, by_name]
    counts = (chosen if isinstance(chosen, np.ndarray) else chosen.toarray()).astype(np.int32)
    if not counts.any():
        raise InputError(f"Every count in {found.place} is zero, so there is nothing to fit.")
    mrna_decay, mrna_note = _read_decay(adata.var, genes, "d0", DEFAULT_MRNA_DECAY)
    protein_decay, protein_note = _read_decay(adata.var, genes, "d1", DEFAULT_PROTEIN_DECAY)

    cell_names = adata.obs_names.to_numpy(str)
    labels = () if cell_types is None else (cell_types,)
    cells = np.lexsort((cell_names, *labels, depth, *counts.T, time_index))
    size = f"{len(cells):,} cells, {len(genes)} genes and {len(clock.times)} times"
    read_note = f"Read {size}; counts are {found.place}."
    first = np.zeros(len(cells), np.int32)
    return Study(
        matrix=found.matrix,
        genes=genes,
        mrna_decay=mrna_decay,
        protein_decay=protein_decay,
        rows=cells,
        cell_names=cell_names[cells],
        time_index=time_index[cells],
        sample_index=first,
        treatment_index=first,
        depth=depth[cells],
        cell_types=None if cell_types is None else cell_types[cells],
        clock=clock,
        notes=(read_note, time_note, _type_note(types), depth_note, mrna_note, protein_note),
    )


def make_course(
    study: Study, genes: Sequence[str] | None = None
) -> tuple[TimeCourse, OtherGenes | None]:
    wanted = (
        np.arange(len(study.genes)) if genes is None else np.isin(study.genes, genes).nonzero()[0]
    )
    columns = wanted[np.argsort(study.genes[wanted])]
    chosen = study.matrix[study.rows][:, columns]
    counts = (chosen if isinstance(chosen, np.ndarray) else chosen.toarray()).astype(np.int32)
    course = TimeCourse(
        counts=counts,
        genes=tuple(study.genes[columns].tolist()),
        gene_order=np.argsort(columns),
        mrna_decay=study.mrna_decay[columns],
        protein_decay=study.protein_decay[columns],
        reasons=("in the panel",) * len(columns),
        cell_names=study.cell_names,
        cell_order=np.argsort(study.rows),
        time_index=study.time_index,
        depth=(study.depth / study.depth.mean()).astype(np.float32),
        cell_types=study.cell_types,
        design=plain_design(*counts.shape),
        clock=study.clock,
        notes=study.notes,
    )
    return course, None


def _column(obs: pd.DataFrame, key: str | None, usual_keys: tuple[str, ...]) -> pd.Series | None:
    """The column that the user named, or else the first with a usual name, in any letter case."""
    if key is not None:
        return obs.iloc[:, locate(key, list(obs.columns), "column of obs")]
    by_lower_case = {str(name).lower(): name for name in sorted(obs.columns, key=str)}
    return next((obs[by_lower_case[usual]] for usual in usual_keys if usual in by_lower_case), None)


def _type_note(types: pd.Series | None) -> str:
    if types is None:
        return "No cell types are given, so predictions use clusters."
    missing = (
        f"; {types.isna().sum()} cells have none, and count as 'unknown'" if types.hasnans else ""
    )
    return f"Cell types are obs[{types.name!r}]{missing}."


def _gene_names(index: pd.Index) -> np.ndarray:
    if len(index) > MOST_GENES:
        raise InputError(
            f"The data have {len(index):,} genes, and a network can have at most {MOST_GENES}. "
            "Keep only the genes of interest, as in adata[:, genes]."
        )
    if index.has_duplicates:
        raise InputError(
            f"These gene names occur more than once: "
            f"{listing(index[index.duplicated()].unique())}. Merge or rename the copies."
        )
    if STIMULUS in index:
        raise InputError(
            f"A gene is named {STIMULUS!r}, which names the stimulus. Rename or drop it."
        )
    return index.to_numpy(str)


def _read_depth(column: pd.Series | None, n_cells: int) -> tuple[np.ndarray, str]:
    if column is None:
        return np.ones(n_cells), "No depth is given, and a panel's own total is not taken for it."
    depth = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)
    if (bad := ~(np.isfinite(depth) & (depth > 0))).any():
        raise InputError(
            f"obs[{column.name!r}] is taken as sequencing depth, but is not a positive number in "
            f"{bad.sum()} cells. Mend or drop it, or name another with --depth-key (depth_key=)."
        )
    return depth, f"Depth is obs[{column.name!r}]."


def _read_decay(
    var: pd.DataFrame, genes: np.ndarray, key: str, default: float
) -> tuple[np.ndarray, str]:
    """Rates per hour from `var[key]`, with the default where there is none."""
    stated = (
        var[key][~var.index.duplicated()].reindex(genes) if key in var else pd.Series(np.nan, genes)
    )
    rates = pd.to_numeric(stated.astype(object), errors="coerce")
    if (bad := stated.notna() & ~rates.between(0, _FASTEST_DECAY, inclusive="right")).any():
        raise InputError(
            f"var[{key!r}] must be a decay rate per hour, above 0 and at most {_FASTEST_DECAY:g}, "
            f"but is not for {listing(genes[bad.to_numpy()])}. Mend it, or leave it blank."
        )
    molecule, given = {"d0": "mRNA", "d1": "Protein"}[key], int(rates.notna().sum())
    sources = [f"var[{key!r}], per hour, for {given} genes"] if given else []
    if given < len(genes):
        sources.append(f"a half-life of {np.log(2) / default:.0f} h for {len(genes) - given} genes")
    return rates.fillna(default).to_numpy(
        np.float32
    ), f"{molecule} decay starts from {' and '.join(sources)}."
