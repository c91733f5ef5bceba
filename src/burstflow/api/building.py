"""Building a model by hand, from a table of weights."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from burstflow.api.blueprint import (
    Edges,
    PerGene,
    for_some_genes,
    per_gene,
    scheduled,
    weight_table,
)
from burstflow.api.model import Model
from burstflow.errors import InputError
from burstflow.io.design import ONLY_SAMPLE
from burstflow.io.names import listing, locate
from burstflow.model.ensemble import plain_batch
from burstflow.model.growth import Growth
from burstflow.model.parameters import (
    DEFAULT_MRNA_DECAY,
    DEFAULT_PROTEIN_DECAY,
    Cells,
    Kinetics,
    Parameters,
    count_modes,
    network_of,
    stack,
    used_layers,
)
from burstflow.model.system import STIMULUS, TYPICAL_CELLS, Clock, Sample, System

# Scaled mRNA at which a gene has most of its effect on growth.
_ABUNDANT_MRNA = 0.4


def from_weights(
    edges: Edges,
    *,
    genes: Sequence[str] | None = None,
    basal: PerGene = -5.0,
    mrna_decay: PerGene = DEFAULT_MRNA_DECAY,
    protein_decay: PerGene = DEFAULT_PROTEIN_DECAY,
    peak_shape: PerGene = 2.0,
    burst_size: PerGene = 50.0,
    floor: PerGene = 0.0,
    middle: Mapping[str, float] | None = None,
    growth: Mapping[str, float] | None = None,
    stimuli: Mapping[str, Mapping[float, float]] | None = None,
    times: Sequence[float] = (0, 6, 12, 24, 36, 48, 60, 72, 84, 96),
    burn_in: float = 5.0,
) -> Model:
    """Build a model whose cells start empty, `burn_in` hours before the first time.

    Args:
        edges: Columns `source`, `target` and `weight`, or such triples. A source may be a stimulus.
        genes: All genes, in order. By default, those of the table as they first appear.
        basal: The logit of a gene's activity with no regulator present.
        mrna_decay: Per hour.
        protein_decay: Per hour.
        peak_shape: Bursts per mRNA lifetime at full activity.
        burst_size: Mean counts in a burst.
        floor: The lowest burst rate, as a share of the highest.
        middle: The level of a third mode, for some genes. An edge acts on that mode's logit, and
            not on the highest's, if it has `middle` in a column `mode`.
        growth: What some genes add to a cell's growth rate per hour, while they are expressed.
        stimuli: The level of each from some times on. By default, `stimulus` from the first time.
        times: The hours that `simulate` records by default.
        burn_in: In hours.
    """
    table, hours = weight_table(edges), np.unique(np.asarray(times, float))
    if len(hours) < 2 or not np.isfinite(hours).all() or not 0 <= burn_in < np.inf:
        raise InputError("Give two or more finite times, and a burn-in of 0 hours or more.")
    stimuli = {STIMULUS: {hours[0]: 1}} if stimuli is None else stimuli
    named = dict.fromkeys(table[["source", "target"]].to_numpy().ravel())
    names = [name for name in named if name not in stimuli] if genes is None else list(genes)
    if not names or len({*names, *stimuli}) < len(names) + len(stimuli):
        raise InputError(
            f"A model needs distinct genes, none named as a stimulus; got {listing(names)}."
        )
    by_name = np.argsort(names)
    ordered = tuple(names[index] for index in by_name)

    def each(label: str, value: PerGene, low: float = 1e-9, high: float = 1e9) -> np.ndarray:
        return per_gene(label, value, names, low, high)[by_name]

    ones = np.ones(len(names), np.float32)
    third = [each("middle", for_some_genes(middle, names, 1), high=1)] if middle else []
    levels = np.stack([each("floor", floor, 0, 1), *third, ones])
    if (np.diff(levels, axis=0) < 0).any():
        raise InputError("A gene's middle level must not be below its floor.")
    kinetics = Kinetics(
        mrna_decay=each("mrna_decay", mrna_decay),
        protein_decay=each("protein_decay", protein_decay),
        peak_shape=each("peak_shape", peak_shape),
        burst_size=each("burst_size", burst_size),
        levels=levels,
    )
    weights = _weights(table, (*stimuli, *ordered), ordered, count_modes(levels))
    network = network_of(weights, each("basal", basal, -1e9)[None, None], used_layers(levels))
    rates = each("growth", for_some_genes(growth or {}, names, 0), -1, 1)
    parameters = Parameters(
        network, kinetics, Growth(rates, ones / _ABUNDANT_MRNA) if growth else None
    )
    empty = np.zeros((len(names), 1), np.float32)
    sample = Sample(
        name=ONLY_SAMPLE,
        protocol=scheduled(stimuli, hours[0], len(names)),
        depths=np.ones((len(hours), 1), np.float32),
        batch=stack([plain_batch(Cells(empty, empty), len(hours))]),
    )
    # With no real cells, every source is as likely to be on as off.
    typical = np.random.default_rng(0).integers(2, size=(weights.shape[1], TYPICAL_CELLS))
    return Model(
        System(
            genes=ordered,
            gene_order=np.argsort(by_name),
            stimuli=tuple(stimuli),
            parameters=stack([parameters]),
            samples=(sample,),
            clock=Clock(hours, "h"),
            burn_in=float(burn_in),
            typical_sources=typical.astype(np.float32) if middle else None,
        )
    )


def _weights(
    table: pd.DataFrame, sources: tuple[str, ...], genes: tuple[str, ...], n_modes: np.ndarray
) -> np.ndarray:
    weights = np.zeros((n_modes.max() - 1, len(sources), len(genes)), np.float32)
    for source, target, weight, to_middle in table.itertuples(index=False):
        gene = locate(target, genes, "gene")
        if (layer := n_modes[gene] - 2 - to_middle) < 0:
            raise InputError(f"An edge acts on the middle mode of {target}: give it with middle=.")
        weights[layer, locate(source, sources, "gene"), gene] = weight
    return weights
