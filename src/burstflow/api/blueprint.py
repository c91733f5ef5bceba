"""Checking what the user gives for a model that is built by hand."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from burstflow.errors import InputError
from burstflow.io.names import listing, locate
from burstflow.model.conditions import Protocol, unperturbed

Edges: TypeAlias = pd.DataFrame | Sequence[tuple[str, str, float]]
PerGene: TypeAlias = float | Sequence[float] | np.ndarray | Mapping[str, float] | pd.Series
"""One value for all genes, one for each in order, or one for each by name."""


def weight_table(edges: Edges) -> pd.DataFrame:
    columns = ["source", "target", "weight"]
    try:
        table = (
            edges if isinstance(edges, pd.DataFrame) else pd.DataFrame([*edges], columns=columns)
        )
    except (TypeError, ValueError):
        raise InputError("Give the edges as a DataFrame, or as (source, target, weight).") from None
    if missing := [column for column in columns if column not in table]:
        raise InputError(
            f"The weight table needs the columns {listing(columns)}; it lacks {listing(missing)}."
        )
    weight = pd.to_numeric(table["weight"], errors="coerce").astype(float)
    table = table.assign(to_middle=table["mode"] == "middle" if "mode" in table else False)
    repeated = table.duplicated([*columns[:2], "to_middle"])
    bad = ~np.isfinite(weight) | table[columns].isna().any(axis=1) | repeated
    if bad.any():
        pairs = (
            f"{source} -> {target}" for source, target in table.loc[bad, columns[:2]].to_numpy()
        )
        raise InputError(
            f"Each edge needs two names and one finite weight, given once. See {listing(pairs)}."
        )
    return table[columns[:2]].astype(str).assign(weight=weight, to_middle=table["to_middle"])


def per_gene(label: str, value: PerGene, genes: list[str], low: float, high: float) -> np.ndarray:
    if isinstance(value, Mapping | pd.Series):
        if missing := [gene for gene in genes if gene not in value]:
            raise InputError(f"{label} has no value for {listing(missing)}.")
        value = [value[gene] for gene in genes]
    values = np.asarray(value, np.float32)
    if values.shape not in ((), (len(genes),)) or not ((values >= low) & (values <= high)).all():
        raise InputError(
            f"{label} must be from {low:g} to {high:g}: one value, or one for each of the "
            f"{len(genes)} genes. Got {value!r}."
        )
    return np.broadcast_to(values, len(genes))


def for_some_genes(
    values: Mapping[str, float], genes: list[str], others: float
) -> dict[str, float]:
    for gene in values:
        locate(gene, genes, "gene")
    return {gene: values.get(gene, others) for gene in genes}


def scheduled(
    stimuli: Mapping[str, Mapping[float, float]], first_hour: float, n_genes: int
) -> Protocol:
    """Each stimulus is off until its schedule says otherwise."""
    changes = np.unique([time for schedule in stimuli.values() for time in schedule])
    levels = np.zeros((len(changes) + 1, len(stimuli)))
    for column, schedule in enumerate(stimuli.values()):
        for time, level in sorted(schedule.items()):
            levels[1 + np.searchsorted(changes, time) :, column] = level
    if not (np.isfinite(changes).all() and ((levels >= 0) & (levels <= 1)).all()):
        raise InputError(f"Stimuli need finite times and levels from 0 to 1; got {stimuli}.")
    return Protocol(changes - float(first_hour), unperturbed(levels, n_genes))
