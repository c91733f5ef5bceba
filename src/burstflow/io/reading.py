"""Reading the user's data and options into checked raw data. The input is never changed."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import cast, get_args

import anndata as ad
import numpy as np
import pandas as pd

from burstflow.data.course import TimeCourse
from burstflow.data.design import StartState
from burstflow.data.limits import MOST_GENES, WHOLE_PANEL, check_limit
from burstflow.data.raw import NAMED_BY_USER, RawData, Treatment
from burstflow.errors import InputError
from burstflow.io.annotations.cells import AnnotatedCells, read_cells
from burstflow.io.annotations.samples import check_groups
from burstflow.io.annotations.times import parse_time_labels
from burstflow.io.annotations.treatments import check_treatment
from burstflow.io.columns import is_off, tidy
from burstflow.io.files import file_of
from burstflow.io.genes import GeneNames, check_gene_file, name_genes, read_gene_list
from burstflow.io.knowledge.growth import read_growth
from burstflow.io.knowledge.priors import read_prior
from burstflow.io.knowledge.rates import read_decay
from burstflow.io.knowledge.regulators import read_regulators
from burstflow.io.knowledge.stimuli import read_schedule, read_stimulus_targets
from burstflow.io.projects.opening import open_project
from burstflow.io.projects.perturbations import split_partial
from burstflow.io.projects.project import Project
from burstflow.model.system import Clock
from burstflow.names import listing, locate
from burstflow.options import A_LIST, A_TABLE, DATA_FILE, READ_OPTIONS, Location, ReadOptions
from burstflow.preprocessing.course import make_course


def read_course(data: ad.AnnData | Location, options: ReadOptions) -> TimeCourse:
    """Read and preprocess data in one call, keeping all the genes if they fit in a network."""
    raw = read_raw_data(data, options)
    if raw.n_genes is None and raw.panel is None and len(raw.genes) <= MOST_GENES:
        raw = replace(raw, panel=_require_distinct(np.arange(len(raw.genes)), raw.genes))
    return make_course(raw)[0]


def read_raw_data(data: ad.AnnData | Location, options: ReadOptions) -> RawData:
    """Read and check the data and every option, without estimating anything from the counts."""
    options = _given_options(options)
    n_genes = options.get("n_genes")
    if n_genes is not None and not (isinstance(n_genes, Integral) and 1 <= n_genes <= MOST_GENES):
        raise InputError(f"--n-genes (n_genes=) must be from 1 to {MOST_GENES}; got {n_genes!r}.")
    if (kind := options.get("ko_kind")) is not None:
        locate(kind, ("whole", "protein"), "kind of knock-out")
    if (state := options.get("start_state", "auto")) not in get_args(StartState):
        raise InputError(
            f"--start-state (start_state=) must be steady, moving or auto; got {state!r}."
        )
    try:
        named = {DATA_FILE: data} if isinstance(data, str | PathLike) else {}
        return _read_project(open_project(data, options), _as_text({**named, **options}))
    except MemoryError:
        raise InputError(
            "The data do not fit in the memory that this process may use. Allow it more, or keep "
            "a random share of the cells."
        ) from None


def _given_options(options: ReadOptions) -> ReadOptions:
    """Keep the options that are not None, and refuse any that is unknown."""
    for name in options:
        locate(name, list(READ_OPTIONS), "option")
    return cast(ReadOptions, {name: value for name, value in options.items() if value is not None})


def _as_text(options: Mapping[str, object]) -> dict[str, str]:
    """Describe the options for the record. A model gets shared, so a file's folder is left out."""

    def text(value: object) -> str:
        if isinstance(value, str | PathLike):
            return Path(value).name if os.path.exists(file_of(value)) else str(value)
        if isinstance(value, pd.DataFrame):
            return A_TABLE
        if isinstance(value, Mapping):
            return ", ".join(f"{key}={item}" for key, item in value.items())
        if isinstance(value, Iterator):
            return A_LIST  # Reading it here would use it up.
        return f"[{', '.join(map(text, value))}]" if isinstance(value, Iterable) else str(value)

    return {name: text(value) for name, value in options.items()}


def _read_project(project: Project, given: dict[str, str]) -> RawData:
    found, options = project.found, project.options
    genes, name_notes = name_genes(found.var)
    cells = read_cells(found, genes, options)
    if not found.matrix.data.any():
        raise InputError(f"Every count in {found.origin} is zero, so there is nothing to fit.")
    clock = Clock(np.unique(cells.table.time), cells.time_unit)
    ko_start = _read_ko_start(options.get("ko_start"), clock, cells)
    check_groups(cells.table, starts_earlier=ko_start is not None)

    schedule, stimulus_notes = read_schedule(clock, cells.samples, cells.arms, options)
    if clash := np.intersect1d(schedule.names, genes.names).tolist():
        raise InputError(f"A gene is named {clash[0]!r}, which names the stimulus. Rename either.")
    decay, decay_notes = read_decay(found.var, genes, clock.unit, options)
    prior, prior_notes = None, tuple[str, ...]()
    if (source := options.get("prior")) is not None and not is_off(source):
        prior, prior_notes = read_prior(source, genes, schedule.names)
    regulator_rule, listed_regulators, regulator_notes = read_regulators(
        options.get("regulators"), genes
    )

    targets, target_notes = read_stimulus_targets(
        options.get("stimulus_targets"), schedule.names, genes
    )
    table, signatures, growth_notes = read_growth(
        cells.table, cells.samples, clock.unit, genes, options
    )
    requested, remaining, request_notes = _read_requests(project, genes)
    kept, kept_notes = _kept_genes(project, genes, cells.treatments, requested)
    _require_distinct(np.array([*kept], int), genes.names)
    offered = np.arange(len(genes.names)) if found.panel is None else found.panel
    whole = len(offered) <= (n_genes if (n_genes := options.get("n_genes")) else WHOLE_PANEL)
    panel = (
        _require_distinct(np.union1d(offered, [*kept]).astype(int), genes.names) if whole else None
    )
    n_required = len(kept if panel is None else panel)
    check_limit("The network", n_required, "named genes", MOST_GENES, "Name fewer")
    return RawData(
        matrix=found.matrix,
        origin=found.origin,
        genes=genes.names,
        offered=offered,
        panel=panel,
        kept=kept,
        n_genes=n_genes,
        decay=decay,
        prior=prior,
        regulator_rule=regulator_rule,
        listed_regulators=listed_regulators,
        cells=table,
        time_unit=cells.time_unit,
        samples=cells.samples,
        networks=cells.networks,
        schedule=schedule,
        stimulus_targets=targets,
        growth_signatures=signatures,
        start_state=options.get("start_state") or "auto",
        treatments=cells.treatments,
        ko_kind=options.get("ko_kind"),
        ko_start=ko_start,
        requested=requested,
        requested_remaining=remaining,
        requested_times=np.array([time for time in project.times if time >= clock.times[0]]),
        options=given,
        notes=found.notes
        + name_notes
        + cells.notes
        + stimulus_notes
        + target_notes
        + growth_notes
        + request_notes
        + kept_notes
        + decay_notes
        + prior_notes
        + regulator_notes,
    )


def _require_distinct(panel: np.ndarray, names: np.ndarray) -> np.ndarray:
    if (repeated := pd.Index(names).duplicated(keep=False)[panel]).any():
        raise InputError(
            f"These gene names occur more than once: {listing(np.unique(names[panel][repeated]))}. "
            "Merge or rename the copies."
        )
    return panel


def _read_ko_start(given: float | str | None, clock: Clock, cells: AnnotatedCells) -> float | None:
    if given is None:
        return None
    if len(cells.treatments) == 1:
        raise InputError("--ko-start needs treated cells. Name their column with --ko-key.")
    start = parse_time_labels([tidy(given)])[0].in_unit(clock.unit)
    if not -np.inf < start <= clock.times[0]:
        raise InputError(
            f"--ko-start (ko_start=) must be a time no later than the first, {clock.times[0]:g} "
            f"{clock.unit}; got {given!r}."
        )
    return start if clock.hours(start) < 0 else None


def _read_requests(
    project: Project, genes: GeneNames
) -> tuple[tuple[Treatment, ...], np.ndarray, tuple[str, ...]]:
    """Return the conditions to predict, what their partial knock-outs leave, and notes."""
    named = [name for condition in project.conditions for part in condition for name in part]
    split = {name: split_partial(name, genes) for name in named}
    positions, notes = genes.require([gene for gene, _ in split.values()], "the conditions")
    position = dict(zip(split, positions.tolist(), strict=True))
    requests = {}
    for condition in project.conditions:
        if partial := [name for name in condition.oe if split[name][1]]:
            raise InputError(
                f"burstflow cannot predict a partial over-expression, such as {partial[0]}. Remove "
                "it, or give --ignore-sheet perturbation_simulation (ignore_sheet=)."
            )
        treatment = Treatment(*(tuple(sorted({position[n] for n in part})) for part in condition))
        check_treatment(treatment, genes)
        remaining = np.zeros(len(genes.names), np.float32)
        remaining[[position[name] for name in condition.ko]] = [split[n][1] for n in condition.ko]
        requests[treatment, remaining.tobytes()] = remaining
    table = np.array([*requests.values()], np.float32).reshape(-1, len(genes.names))
    return tuple(treatment for treatment, _ in requests), table, notes


def _kept_genes(
    project: Project,
    genes: GeneNames,
    treatments: tuple[Treatment, ...],
    requested: tuple[Treatment, ...],
) -> tuple[dict[int, str], tuple[str, ...]]:
    """Return the genes that must be in the network, each with its reason, and notes."""
    given = project.options.get("genes")
    check_gene_file("genes", given)
    listed = [] if given is None else read_gene_list(given)
    listed += [name for name in project.genes if genes.candidates(name)]
    named, notes = genes.require(listed, "the list of genes")
    if absent := [name for name in project.genes if not genes.candidates(name)]:
        notes += (f"The data lack these genes of the project's list: {listing(absent)}.",)
    kept = {gene: "in a condition to predict" for one in requested for part in one for gene in part}
    kept |= {gene: "treated in the data" for one in treatments for part in one for gene in part}
    return kept | dict.fromkeys(named.tolist(), NAMED_BY_USER), notes
