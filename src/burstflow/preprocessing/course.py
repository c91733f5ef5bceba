"""Turning raw data into a time course: depth, the network's genes and the kinds of knock-out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from burstflow.data.cells import concatenate_cells
from burstflow.data.course import OtherGenes, TimeCourse
from burstflow.data.design import Design
from burstflow.data.knowledge import GrowthSignatures
from burstflow.data.limits import MOST_NETWORK_COUNTS, WIDEST_PANEL, check_limit
from burstflow.data.raw import RawData
from burstflow.errors import InputError
from burstflow.names import listing
from burstflow.preprocessing.choice import choose_genes
from burstflow.preprocessing.depth import estimate_depth
from burstflow.preprocessing.growth import estimate_growth
from burstflow.preprocessing.knock_outs import treatment_table, with_knock_out_kinds
from burstflow.preprocessing.regulators import (
    check_listed_regulators,
    mark_regulators,
    stated_regulators,
)

_IN_PANEL = "in the panel"


def make_course(
    raw: RawData, genes: Sequence[str] | None = None
) -> tuple[TimeCourse, OtherGenes | None]:
    """Return the time course of the network's genes, and the counts of the other genes.

    With `genes`, the course has exactly those genes: none is chosen, and no cell is added.
    """
    by_name = np.argsort(raw.genes, stable=True)
    names, matrix = raw.genes[by_name], _canonical_matrix(raw, by_name)
    depth, depth_notes = _depth(raw, matrix)
    if genes is None:
        raw = _without_empty_samples(raw)
        reasons, choice_notes = _choose(raw, matrix, by_name, depth)
        check_listed_regulators(raw, by_name[list(reasons)])
    else:
        reasons, choice_notes = dict.fromkeys(np.isin(names, genes).nonzero()[0], _IN_PANEL), []
    chosen = np.array(sorted(reasons))
    size = len(depth) * len(chosen)
    check_limit("The network", size, "counts", MOST_NETWORK_COUNTS, "Keep fewer cells or genes")
    read = f"{len(depth):,} cells, {len(names):,} genes and {len(raw.clock.times)} times"
    notes = [f"Read {read}; counts are {raw.origin}.", *raw.notes, *depth_notes, *choice_notes]

    raw = replace(raw, cells=raw.cells.assign(depth=depth.astype(np.float32)))
    if (signatures := raw.growth_signatures) is not None:
        column = np.argsort(by_name)
        in_matrix = GrowthSignatures(column[signatures.proliferation], column[signatures.death])
        rates = estimate_growth(matrix, depth, in_matrix)
        raw = replace(raw, cells=raw.cells.assign(growth_rate=rates))
        notes.append(
            f"Net growth is estimated from {len(signatures.proliferation)} genes of proliferation "
            f"and {len(signatures.death)} of death."
        )
    if genes is None and raw.ko_start is not None:
        raw, positions, start_note = _with_earlier_start(raw, raw.ko_start)
        matrix, notes = matrix[positions], [*notes, start_note]
    counts, why = matrix[:, chosen].toarray(), tuple(reasons[gene] for gene in chosen)
    course = with_knock_out_kinds(_assemble(raw, counts, by_name[chosen], why, notes), raw.ko_kind)

    rest = ~pd.Index(names).duplicated(keep=False)
    rest[chosen] = False
    if genes is not None or not rest.any():
        return course, None
    return course, OtherGenes(tuple(names[rest].tolist()), matrix[:, rest])


def _without_empty_samples(raw: RawData) -> RawData:
    """Drop any sample that lost all its cells when a part of the data was taken."""
    present, sample = np.unique(raw.cells.sample, return_inverse=True)
    return replace(
        raw,
        cells=raw.cells.assign(sample=sample.astype(np.int32)),
        samples=tuple(raw.samples[index] for index in present),
        networks=tuple(raw.networks[index] for index in present if raw.networks),
        schedule=replace(raw.schedule, levels=raw.schedule.levels[present]),
    )


def _canonical_matrix(raw: RawData, by_name: np.ndarray) -> sparse.csr_array:
    """Copy the counts of the kept cells once, with the genes in alphabetical order."""
    rows = raw.matrix[raw.cells.row]
    columns = np.argsort(by_name).astype(rows.indices.dtype)[rows.indices]
    matrix = sparse.csr_array((rows.data, columns, rows.indptr), rows.shape)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _depth(raw: RawData, matrix: sparse.csr_array) -> tuple[np.ndarray, list[str]]:
    if "depth" in raw.cells.columns:
        return raw.cells.depth / raw.cells.depth.mean(), []
    if matrix.shape[1] > WIDEST_PANEL:
        note = "Depth is estimated from all the measured genes."
        return estimate_depth(matrix, raw.time_index), [note]
    note = (
        "Sequencing depth is not given, and a panel cannot show it. If a column has each cell's "
        "total over the whole transcriptome, name it with --depth-key."
    )
    return np.ones(matrix.shape[0]), [note]


def _choose(
    raw: RawData, matrix: sparse.csr_array, by_name: np.ndarray, depth: np.ndarray
) -> tuple[dict[int, str], list[str]]:
    """Return the network's columns of `matrix`, each with its reason, and notes."""
    column = np.argsort(by_name)
    kept = {int(column[gene]): reason for gene, reason in raw.kept.items()}
    if raw.panel is not None:
        return dict.fromkeys(column[raw.panel].tolist(), _IN_PANEL) | kept, []
    names = pd.Index(raw.genes[by_name])
    choice = choose_genes(
        matrix,
        names.tolist(),
        raw.time_index,
        depth,
        cell_types=raw.cells.cell_type,
        samples=raw.cells.sample,
        treatments=raw.cells.treatment,
        among=np.isin(by_name, raw.offered),
        keep=names[list(kept)].tolist(),
        regulators=raw.genes[stated_regulators(raw)].tolist(),
        prefer_families=raw.regulator_rule != "listed",
        n_genes=raw.n_genes and max(raw.n_genes, len(kept)),
    )
    if not len(choice.columns):
        raise InputError("No gene could be chosen. Name those to model with --genes (genes=).")
    notes = [choice.note]
    if len(shared := names[names.duplicated()].unique()):
        notes.append(f"Left out the genes that share a name: {listing(shared)}.")
    return dict(zip(choice.columns.tolist(), choice.reasons, strict=True)) | kept, notes


def _with_earlier_start(raw: RawData, start: float) -> tuple[RawData, np.ndarray, str]:
    """Put copies of the earliest untreated cells at `start`. Also return each cell's old index."""
    times, untreated = raw.cells.time, raw.cells.treatment == 0
    earliest = times[untreated].min()
    copied = np.flatnonzero(untreated & (times == earliest))
    originals = raw.cells.take(copied)
    copies = originals.assign(
        time=np.full(len(copied), float(start)),
        name=np.char.add(originals.name, f"@{start:g}{raw.time_unit}"),
        row=originals.row + raw.matrix.shape[0],
    )
    note = (
        f"The treatments began at {start:g} {raw.time_unit}. Copies of the {len(copied):,} "
        f"untreated cells of time {earliest:g} stand for that time."
    )
    positions = np.concatenate([copied, np.arange(len(times))])
    return replace(raw, cells=concatenate_cells([copies, raw.cells])), positions, note


def _stimulus_targets(raw: RawData, genes: np.ndarray) -> np.ndarray | None:
    if raw.stimulus_targets is None:
        return None
    if (idle := ~(targets := raw.stimulus_targets[:, genes]).any(axis=1)).any():
        raise InputError(
            f"No target of {listing(np.array(raw.schedule.names)[idle])} is in the network. Name "
            "some with --genes (genes=)."
        )
    return targets


def _assemble(
    raw: RawData, counts: np.ndarray, genes: np.ndarray, reasons: tuple[str, ...], notes: list[str]
) -> TimeCourse:
    (mrna_decay, mrna_note), (protein_decay, protein_note) = (one.of(genes) for one in raw.decay)
    prior, *prior_notes = (None,) if raw.prior is None else raw.prior.among(genes)
    regulators, regulator_rule, regulator_note = mark_regulators(raw, genes)
    design = Design(
        samples=raw.samples,
        networks=raw.networks,
        treatments=treatment_table(raw.treatments, genes),
        requested=treatment_table(raw.requested, genes),
        requested_remaining=raw.requested_remaining[:, genes],
        requested_times=raw.requested_times,
        stimuli=replace(raw.schedule.on(raw.clock), targets=_stimulus_targets(raw, genes)),
        prior=prior,
        regulators=regulators,
        regulator_rule=regulator_rule,
        start_state=raw.start_state,
    )
    return TimeCourse(
        counts=counts,
        cells=raw.cells,
        genes=tuple(raw.genes[genes].tolist()),
        gene_order=np.argsort(genes),
        mrna_decay=mrna_decay,
        protein_decay=protein_decay,
        reasons=reasons,
        design=design,
        clock=raw.clock,
        notes=(*notes, regulator_note, mrna_note, protein_note, *prior_notes),
    )
