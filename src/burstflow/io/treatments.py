"""The knock-outs and over-expressions that are present in the data."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from burstflow.errors import InputError
from burstflow.io.columns import columns_named, is_blank, obs_column, tidy, to_labels
from burstflow.io.design import TREATMENT_KINDS
from burstflow.io.genes import GeneNames, split_genes
from burstflow.io.maps import check_map, read_pairs, translate
from burstflow.io.names import counted, listing
from burstflow.io.options import SKIP, ReadOptions

# WT1 and NT5 are genes, so a number needs a separator after such short words.
_UNTREATED = re.compile(
    r"(sg|sh|si|g)?[-_ ]?(((neg(ative)?[-_ ]?)?(ctrl|ctl|control)s?|ntc|non?[-_ ]?target(ing|ed)?"
    r"([-_ ]?control)?|scr(ambled?)?)[-_ ]?\d*|(nt|wt|wild[-_ ]?type|neg(ative)?|mock|untreated"
    r"|unperturbed|none|false|0)([-_ ]\d+)?)"
)
_OF_UNKNOWN_KIND = ("perturbation", "target_gene", "gene_target", "guide", "sgrna", "genotype")
# A gene whose transcription falls below this share of the usual has lost its mRNA.
_SILENCED = 0.25


class Treatment(NamedTuple):
    """Genes, by their places among those measured."""

    ko: tuple[int, ...] = ()
    oe: tuple[int, ...] = ()


def read_treatments(
    obs: pd.DataFrame, genes: GeneNames, options: ReadOptions
) -> tuple[np.ndarray, list[Treatment], list[str]]:
    """Each cell's treatment (0 for none, -1 to be skipped), the treatments, and notes."""
    columns = [obs_column(obs, key, options.get(key)) for key in ("ko_key", "oe_key")]
    if all(column is None for column in columns):
        hints = [
            f"obs[{column.name!r}] is not used. If it names treated genes, give it to --ko-key or "
            "--oe-key."
            for column in columns_named(obs, _OF_UNKNOWN_KIND)
        ]
        return np.zeros(len(obs), int), [Treatment()], hints
    meanings = read_pairs("--treatment-map", options.get("treatment_map"))
    labels = [str(label) for one in columns if one is not None for label in one.unique()]
    check_map("--treatment-map", meanings, labels)
    (ko_codes, ko, notes), (oe_codes, oe, oe_notes) = (
        _read_targets(column, what, len(obs), genes, meanings)
        for column, what in zip(columns, ("Knock-outs", "Over-expressions"), strict=True)
    )
    pairs, codes = np.unique(ko_codes * len(oe) + oe_codes, return_inverse=True)
    both = [(ko[pair // len(oe)], oe[pair % len(oe)]) for pair in pairs]
    found = [None if out is None or up is None else Treatment(out, up) for out, up in both]
    treatments = sorted(
        {Treatment(), *(one for one in found if one is not None)},
        key=lambda one: [genes.names[list(part)].tolist() for part in one],
    )
    for treatment in treatments:
        check_treatment(treatment, genes)
    places = {treatment: place for place, treatment in enumerate(treatments)}
    index = np.array([-1 if one is None else places[one] for one in found])[codes]
    skipped = [f"Left out {(index < 0).sum():,} cells whose treatment is to be skipped."]
    return index, treatments, notes + oe_notes + skipped * bool((index < 0).any())


def check_treatment(treatment: Treatment, genes: GeneNames) -> None:
    if both := sorted(set(treatment.ko) & set(treatment.oe)):
        raise InputError(
            f"{listing(genes.names[both])} cannot be knocked out and over-expressed in the same "
            "cells. Keep one of the two."
        )


def _read_targets(
    column: pd.Series | None, what: str, n_cells: int, genes: GeneNames, meanings: dict[str, str]
) -> tuple[np.ndarray, list[tuple[int, ...] | None], list[str]]:
    """Each cell's label, and each label's genes or None to skip it."""
    if column is None:
        return np.zeros(n_cells, int), [()], []
    labels, where = to_labels(column), f"obs[{column.name!r}]"

    def names_in(text: str) -> list[str]:
        if len(genes.candidates(text)) and text != "0":
            return [text]
        if is_blank(text) or _UNTREATED.fullmatch(tidy(text)):
            return []
        parts = split_genes(text)
        return parts if parts == [text] else [name for part in parts for name in names_in(part)]

    texts = translate(list(labels.categories), meanings)
    named = [None if tidy(text) == SKIP else names_in(text) for text in texts]
    wanted = sorted({name for names in named for name in names or ()})
    # An unmeasured target is in no network, and its cells are not untreated either.
    remedy = f"Say what the label means with --treatment-map LABEL=GENE, =none or ={SKIP}."
    places, notes = genes.require(wanted, where, remedy)
    place = dict(zip(wanted, places.tolist(), strict=True))
    targets = [
        None if names is None else tuple(sorted({place[n] for n in names}, key=genes.names.item))
        for names in named
    ]
    controls = [
        label or "blank" for label, one in zip(labels.categories, targets, strict=True) if one == ()
    ]
    size = counted(len(set(places)), "gene")
    note = f"{what} are {where}, of {size}; untreated: {listing(controls)}."
    return labels.codes.astype(int), targets, [note, *notes]


def treatment_table(treatments: tuple[Treatment, ...], genes: np.ndarray) -> np.ndarray:
    """As `Design.treatments` over these genes, with every knock-out whole."""
    table = np.zeros((len(treatments), len(genes)), np.int8)
    for row, treatment in zip(table, treatments, strict=True):
        for kind, targets in treatment._asdict().items():
            row[np.isin(genes, targets)] = TREATMENT_KINDS.index(kind)
    return table


def keeps_mrna(
    counts: np.ndarray, knocked_out: np.ndarray, usual: np.ndarray, hours: np.ndarray, decay: float
) -> bool:
    """Whether one gene is still transcribed where it is knocked out, beside the `usual` cells.

    Even a whole knock-out leaves the mRNA of the first time to decay, so that is set aside.
    """
    left = counts[hours == 0].mean() * np.exp(-decay * hours)
    # Where no usual cells share a time, the latest before them stand in, or else the first time's.
    level, made, expected = counts[hours == 0].mean(), 0.0, 0.0
    for hour in np.unique(hours[hours > 0]):
        treated, others = knocked_out & (hours == hour), usual & (hours == hour)
        level = counts[others].mean() if others.any() else level
        made += (counts - left)[treated].sum()
        expected += (level - left[treated]).sum()
    return made > _SILENCED * max(expected, 0)
