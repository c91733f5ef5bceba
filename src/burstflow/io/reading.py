"""From the user's data and options to a checked study. Nothing of the user's is ever changed."""

from dataclasses import replace
from numbers import Integral

import anndata as ad
import numpy as np
import pandas as pd

from burstflow.errors import InputError
from burstflow.io.cells import Cells, read_cells
from burstflow.io.columns import is_off, tidy
from burstflow.io.course import TimeCourse
from burstflow.io.files import Location
from burstflow.io.formats.projects import Listed, Project, open_project
from burstflow.io.genes import GeneNames, name_genes, read_gene_list
from burstflow.io.knowledge.priors import read_prior
from burstflow.io.knowledge.rates import read_decay
from burstflow.io.knowledge.stimuli import read_schedule
from burstflow.io.limits import MOST_GENES, WHOLE_PANEL, check_limit
from burstflow.io.making import make_course
from burstflow.io.names import listing, locate
from burstflow.io.options import ReadOptions, given_options
from burstflow.io.samples import check_groups
from burstflow.io.study import Study
from burstflow.io.times import parse_moments
from burstflow.io.treatments import Treatment, check_treatment
from burstflow.model.system import Clock

__all__ = ["ReadOptions", "make_course", "read_course", "read_study"]


def read_course(data: ad.AnnData | Location, options: ReadOptions) -> TimeCourse:
    """Both phases at once, for a panel: whatever fits in a network is kept whole."""
    study = read_study(data, options)
    if study.n_genes is None and study.panel is None and len(study.genes) <= MOST_GENES:
        study = replace(study, panel=_distinct(np.arange(len(study.genes)), study.genes))
    return make_course(study)[0]


def read_study(data: ad.AnnData | Location, options: ReadOptions) -> Study:
    options = given_options(options)
    n_genes = options.get("n_genes")
    if n_genes is not None and not (isinstance(n_genes, Integral) and 1 <= n_genes <= MOST_GENES):
        raise InputError(f"--n-genes (n_genes=) must be from 1 to {MOST_GENES}; got {n_genes!r}.")
    if (kind := options.get("ko_kind")) is not None:
        locate(kind, ("whole", "protein"), "kind of knock-out")
    try:
        return _checked(open_project(data, options))
    except MemoryError:
        raise InputError(
            "The data do not fit in the memory that this process may use. Allow it more, or keep "
            "a random share of the cells."
        ) from None


def _checked(project: Project) -> Study:
    found, options = project.found, project.options
    genes, name_notes = name_genes(found.var)
    cells = read_cells(found, genes, options)
    if not found.matrix.data.any():
        raise InputError(f"Every count in {found.place} is zero, so there is nothing to fit.")
    clock = Clock(np.unique(cells.table["time"]), cells.time_unit)
    ko_start = _read_ko_start(options.get("ko_start"), clock, cells)
    check_groups(cells.table, starts_earlier=ko_start is not None)

    samples = tuple(cells.table["sample"].cat.categories)
    schedule, stimulus_notes = read_schedule(clock, samples, options)
    if clash := np.intersect1d(schedule.names, genes.names).tolist():
        raise InputError(f"A gene is named {clash[0]!r}, which names the stimulus. Rename either.")
    decay, decay_notes = read_decay(found.var, genes, options)
    prior, prior_notes = None, tuple[str, ...]()
    if (source := options.get("prior")) is not None and not is_off(source):
        prior, prior_notes = read_prior(source, genes, schedule.names)

    kept, conditions, kept_notes = _kept_genes(project, genes, cells.treatments)
    _distinct(np.array([*kept], int), genes.names)
    offered = np.arange(len(genes.names)) if found.panel is None else found.panel
    whole = len(offered) <= (n_genes if (n_genes := options.get("n_genes")) else WHOLE_PANEL)
    panel = _distinct(np.union1d(offered, [*kept]).astype(int), genes.names) if whole else None
    n_required = len(kept if panel is None else panel)
    check_limit("The network", n_required, "named genes", MOST_GENES, "Name fewer")
    return Study(
        matrix=found.matrix,
        place=found.place,
        genes=genes.names,
        offered=offered,
        panel=panel,
        kept=kept,
        n_genes=n_genes,
        decay=decay,
        prior=prior,
        cells=cells.table,
        time_unit=cells.time_unit,
        schedule=schedule,
        treatments=cells.treatments,
        ko_kind=options.get("ko_kind"),
        ko_start=ko_start,
        conditions=conditions,
        notes=found.notes
        + name_notes
        + cells.notes
        + stimulus_notes
        + kept_notes
        + decay_notes
        + prior_notes,
    )


def _distinct(panel: np.ndarray, names: np.ndarray) -> np.ndarray:
    if (repeated := pd.Index(names).duplicated(keep=False)[panel]).any():
        raise InputError(
            f"These gene names occur more than once: {listing(np.unique(names[panel][repeated]))}. "
            "Merge or rename the copies."
        )
    return panel


def _read_ko_start(given: float | str | None, clock: Clock, cells: Cells) -> float | None:
    if given is None:
        return None
    if len(cells.treatments) == 1:
        raise InputError("--ko-start needs treated cells. Name their column with --ko-key.")
    start = parse_moments([tidy(given)])[0].in_unit(clock.unit)
    if not -np.inf < start <= clock.times[0]:
        raise InputError(
            f"--ko-start (ko_start=) must be a time no later than the first, {clock.times[0]:g} "
            f"{clock.unit}; got {given!r}."
        )
    return start if clock.hours(start) < 0 else None


def _kept_genes(
    project: Project, genes: GeneNames, treatments: tuple[Treatment, ...]
) -> tuple[dict[int, str], tuple[Listed, ...], tuple[str, ...]]:
    """The genes that must be in the network, and the project's conditions under their names."""
    given = project.options.get("genes")
    listed = [*project.genes, *([] if given is None else read_gene_list(given))]
    named, notes = genes.require(listed, "the list of genes")
    targets = [name for condition in project.conditions for part in condition for name in part]
    places, target_notes = genes.require(targets, "the KO_OV lists")
    place = dict(zip(targets, places.tolist(), strict=True))
    conditions = []
    for condition in project.conditions:
        treatment = Treatment(
            *(tuple(sorted({place[name] for name in part})) for part in condition)
        )
        check_treatment(treatment, genes)
        conditions.append(
            Listed(*(tuple(sorted(genes.names[[*part]].tolist())) for part in treatment))
        )
    kept = dict.fromkeys(places.tolist(), "in a condition to predict")
    kept |= {gene: "treated in the data" for one in treatments for part in one for gene in part}
    kept |= dict.fromkeys(named.tolist(), "named by the user")
    return kept, tuple(dict.fromkeys(conditions)), notes + target_notes
