"""Building a model by hand, from a table of weights."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from burstflow.api.model import Model
from burstflow.errors import InputError
from burstflow.io.design import ONLY_SAMPLE
from burstflow.io.names import listing, locate
from burstflow.model.conditions import step_stimulus
from burstflow.model.ensemble import plain_batch
from burstflow.model.parameters import (
    DEFAULT_MRNA_DECAY,
    DEFAULT_PROTEIN_DECAY,
    Cells,
    Kinetics,
    Network,
    Parameters,
    stack,
)
from burstflow.model.system import STIMULUS, Clock, Sample, System

PerGene: TypeAlias = float | Sequence[float] | np.ndarray | Mapping[str, float] | pd.Series
"""One value for all genes, one for each in order, or one for each by name."""


def from_weights(
    edges: pd.DataFrame | Sequence[tuple[str, str, float]],
    *,
    genes: Sequence[str] | None = None,
    basal: PerGene = -5.0,
    mrna_decay: PerGene = DEFAULT_MRNA_DECAY,
    protein_decay: PerGene = DEFAULT_PROTEIN_DECAY,
    peak_shape: PerGene = 2.0,
    burst_size: PerGene = 50.0,
    floor: PerGene = 0.0,
    times: Sequence[float] = (0, 6, 12, 24, 36, 48, 60, 72, 84, 96),
    burn_in: float = 5.0,
) -> Model:
    """Build a model whose cells start empty, `burn_in` hours before the stimulus comes on.

    Args:
        edges: Columns `source`, `target` and `weight`, or such triples. A source may be `stimulus`.
        genes: All genes, in order. By default, those of the table as they first appear.
        basal: The logit of a gene's activity with no regulator present.
        mrna_decay: Per hour.
        protein_decay: Per hour.
        peak_shape: Bursts per mRNA lifetime at full activity.
        burst_size: Mean counts in a burst.
        floor: The lowest burst rate, as a share of the highest.
        times: The hours that `simulate` records by default. The stimulus comes on at the first.
        burn_in: In hours.
    """
    table = _weight_table(edges)
    named = dict.fromkeys(table[["source", "target"]].to_numpy().ravel())
    names = [name for name in named if name != STIMULUS] if genes is None else list(genes)
    if not names or len(set(names)) < len(names) or STIMULUS in names:
        raise InputError(
            f"A model needs distinct genes, none named {STIMULUS!r}; got {listing(names)}."
        )
    hours = np.unique(np.asarray(times, float))
    if len(hours) < 2 or not np.isfinite(hours).all() or not 0 <= burn_in < np.inf:
        raise InputError("Give two or more finite times, and a burn-in of 0 hours or more.")
    by_name = np.argsort(names)
    ordered = tuple(names[index] for index in by_name)

    weights = np.zeros((1, len(names) + 1, len(names)), np.float32)
    for source, target, weight in table.itertuples(index=False):
        weights[
            0, locate(source, (STIMULUS, *ordered), "gene"), locate(target, ordered, "gene")
        ] = weight

    def per_gene(label: str, value: PerGene, low: float = 1e-9, high: float = 1e9) -> np.ndarray:
        return _per_gene(label, value, names, low, high)[by_name]

    kinetics = Kinetics(
        mrna_decay=per_gene("mrna_decay", mrna_decay),
        protein_decay=per_gene("protein_decay", protein_decay),
        peak_shape=per_gene("peak_shape", peak_shape),
        burst_size=per_gene("burst_size", burst_size),
        levels=np.stack([per_gene("floor", floor, 0, 1), np.ones(len(names), np.float32)]),
    )
    network = Network(weights[:, 1:], weights[:, :1], per_gene("basal", basal, -1e9)[None, None])
    empty = np.zeros((len(names), 1), np.float32)
    sample = Sample(
        name=ONLY_SAMPLE,
        protocol=step_stimulus(len(names)),
        depths=np.ones((len(hours), 1), np.float32),
        batch=stack([plain_batch(Cells(empty, empty), len(hours))]),
    )
    return Model(
        System(
            genes=ordered,
            gene_order=np.argsort(by_name),
            stimuli=(STIMULUS,),
            parameters=stack([Parameters(network, kinetics)]),
            samples=(sample,),
            clock=Clock(hours, "h"),
            burn_in=float(burn_in),
        )
    )


def _weight_table(edges: pd.DataFrame | Sequence[tuple[str, str, float]]) -> pd.DataFrame:
    columns = ["source", "target", "weight"]
    table = edges if isinstance(edges, pd.DataFrame) else pd.DataFrame(list(edges), columns=columns)
    if missing := [column for column in columns if column not in table]:
        raise InputError(
            f"The weight table needs the columns {listing(columns)}; it lacks {listing(missing)}."
        )
    weight = pd.to_numeric(table["weight"], errors="coerce").astype(float)
    bad = ~np.isfinite(weight) | table[columns].isna().any(axis=1) | table.duplicated(columns[:2])
    if bad.any():
        pairs = (
            f"{source} -> {target}" for source, target in table.loc[bad, columns[:2]].to_numpy()
        )
        raise InputError(
            f"Each edge needs two names and one finite weight, given once. See {listing(pairs)}."
        )
    return table[columns[:2]].astype(str).assign(weight=weight)


def _per_gene(label: str, value: PerGene, genes: list[str], low: float, high: float) -> np.ndarray:
    if isinstance(value, Mapping | pd.Series):
        if missing := [gene for gene in genes if gene not in value]:
            raise InputError(f"{label} has no value for {listing(missing)}.")
        value = [value[gene] for gene in genes]
    values = np.asarray(value, np.float32)
    if values.shape not in ((), (len(genes),)) or not ((values >= low) & (values <= high)).all():
        raise InputError(
            f"{label} must be one number or {len(genes)}, from {low:g} to {high:g}; got {value!r}."
        )
    return np.broadcast_to(values, len(genes))
