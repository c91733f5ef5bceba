"""From a study to a time course. All that is learnt from the counts is learnt here."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from burstflow.errors import InputError
from burstflow.io.clamps import treatment_table, with_knock_out_kinds
from burstflow.io.course import TimeCourse
from burstflow.io.design import Design
from burstflow.io.limits import MOST_NETWORK_COUNTS, WIDEST_PANEL, check_limit
from burstflow.io.names import listing
from burstflow.io.study import Study
from burstflow.io.transcriptome import OtherGenes
from burstflow.preprocessing.choice import choose_genes
from burstflow.preprocessing.depth import estimate_depth


def make_course(
    study: Study, genes: Sequence[str] | None = None
) -> tuple[TimeCourse, OtherGenes | None]:
    """With `genes`, the cells are only read on that panel: no gene is chosen and no cell added."""
    by_name = np.argsort(study.genes, stable=True)
    names, matrix = study.genes[by_name], _canonical_matrix(study, by_name)
    depth, depth_notes = _depth(study, matrix)
    if genes is None:
        # Taking a part of a study may have left a sample without cells.
        samples = study.cells["sample"].cat
        schedule = replace(study.schedule, levels=study.schedule.levels[np.unique(samples.codes)])
        cells = study.cells.assign(sample=samples.remove_unused_categories())
        study = replace(study, cells=cells, schedule=schedule)
        reasons, choice_notes = _choose(study, matrix, by_name, depth)
    else:
        reasons, choice_notes = (
            dict.fromkeys(np.isin(names, genes).nonzero()[0], "in the panel"),
            [],
        )
    chosen = np.array(sorted(reasons))
    size = len(depth) * len(chosen)
    check_limit("The network", size, "counts", MOST_NETWORK_COUNTS, "Keep fewer cells or genes")
    read = f"{len(depth):,} cells, {len(names):,} genes and {len(study.clock.times)} times"
    notes = [f"Read {read}; counts are {study.place}.", *study.notes, *depth_notes, *choice_notes]

    if genes is None and study.ko_start is not None:
        study, places, start_note = _with_start(study, study.ko_start)
        matrix, depth, notes = matrix[places], depth[places], [*notes, start_note]
    course = _assemble(study, matrix[:, chosen].toarray(), by_name[chosen], depth, notes)
    course = replace(course, reasons=tuple(reasons[gene] for gene in chosen))
    course = with_knock_out_kinds(course, study.ko_kind)

    rest = ~pd.Index(names).duplicated(keep=False)
    rest[chosen] = False
    if genes is not None or not rest.any():
        return course, None
    return course, OtherGenes(tuple(names[rest].tolist()), matrix[:, rest])


def _canonical_matrix(study: Study, by_name: np.ndarray) -> sparse.csr_array:
    """The study's cells, with the genes in alphabetical order, in a single copy."""
    rows = study.matrix[study.cells["row"].to_numpy()]
    columns = np.argsort(by_name).astype(rows.indices.dtype)[rows.indices]
    matrix = sparse.csr_array((rows.data, columns, rows.indptr), rows.shape)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _depth(study: Study, matrix: sparse.csr_array) -> tuple[np.ndarray, list[str]]:
    if "depth" in study.cells:
        depth = study.cells["depth"].to_numpy()
        return depth / depth.mean(), []
    if matrix.shape[1] > WIDEST_PANEL:
        note = "Depth is estimated from all the measured genes."
        return estimate_depth(matrix, study.time_index), [note]
    note = (
        "Sequencing depth is not given, and a panel cannot show it. If a column has each cell's "
        "total over the whole transcriptome, name it with --depth-key."
    )
    return np.ones(matrix.shape[0]), [note]


def _choose(
    study: Study, matrix: sparse.csr_array, by_name: np.ndarray, depth: np.ndarray
) -> tuple[dict[int, str], list[str]]:
    """The network's columns of `matrix`, each with its reason."""
    column = np.argsort(by_name)
    kept = {int(column[gene]): reason for gene, reason in study.kept.items()}
    if study.panel is not None:
        return dict.fromkeys(column[study.panel].tolist(), "in the panel") | kept, []
    names = pd.Index(study.genes[by_name])
    choice = choose_genes(
        matrix,
        names.tolist(),
        study.time_index,
        depth,
        cell_types=study.cell_types,
        samples=study.sample_index,
        treatments=study.treatment_index,
        among=np.isin(by_name, study.offered),
        keep=names[list(kept)].tolist(),
        regulators=() if study.prior is None else study.genes[study.prior.regulators].tolist(),
        n_genes=study.n_genes and max(study.n_genes, len(kept)),
    )
    if not len(choice.columns):
        raise InputError("No gene could be chosen. Name those to model with --genes (genes=).")
    notes = [choice.note]
    if len(shared := names[names.duplicated()].unique()):
        notes.append(f"Left out the genes that share a name: {listing(shared)}.")
    return dict(zip(choice.columns.tolist(), choice.reasons, strict=True)) | kept, notes


def _with_start(study: Study, start: float) -> tuple[Study, np.ndarray, str]:
    """Copies of the earliest untreated cells, put first; and each cell's place in `study`."""
    times, untreated = study.cells["time"].to_numpy(), study.treatment_index == 0
    earliest = times[untreated].min()
    copied = np.flatnonzero(untreated & (times == earliest))
    originals = study.cells.iloc[copied]
    copies = originals.assign(
        time=start,
        name=originals["name"] + f"@{start:g}{study.time_unit}",
        row=originals["row"] + study.matrix.shape[0],
    )
    note = (
        f"The treatments began at {start:g} {study.time_unit}, for which stand copies of the "
        f"{len(copied):,} untreated cells of time {earliest:g}."
    )
    cells = np.concatenate([copied, np.arange(len(times))])
    return replace(study, cells=pd.concat([copies, study.cells])), cells, note


def _assemble(
    study: Study, counts: np.ndarray, genes: np.ndarray, depth: np.ndarray, notes: list[str]
) -> TimeCourse:
    cells, clock = study.cells, study.clock
    (mrna_decay, mrna_note), (protein_decay, protein_note) = (one.of(genes) for one in study.decay)
    prior, *prior_notes = (None,) if study.prior is None else study.prior.among(genes)
    design = Design(
        samples=tuple(cells["sample"].cat.categories),
        sample_index=study.sample_index,
        treatments=treatment_table(study.treatments, genes),
        treatment_index=study.treatment_index,
        stimuli=study.schedule.on(clock),
        growth_rate=cells["growth"].to_numpy(np.float32) if "growth" in cells else None,
        prior=prior,
    )
    return TimeCourse(
        counts=counts,
        genes=tuple(study.genes[genes].tolist()),
        gene_order=np.argsort(genes),
        mrna_decay=mrna_decay,
        protein_decay=protein_decay,
        reasons=(),
        cell_names=study.cell_names,
        cell_order=np.argsort(cells["row"].to_numpy()),
        time_index=study.time_index,
        depth=depth.astype(np.float32),
        cell_types=study.cell_types,
        design=design,
        clock=clock,
        notes=(*notes, mrna_note, protein_note, *prior_notes),
    )
