"""Reading the knock-outs and over-expressions that are present in the data."""

import re

import numpy as np
import pandas as pd

from burstflow.data.raw import Treatment
from burstflow.errors import InputError
from burstflow.io.columns import is_blank, obs_column, tidy, to_labels, to_numbers
from burstflow.io.genes import GeneNames, split_genes
from burstflow.io.maps import check_map, read_pairs, translate
from burstflow.names import counted, listing
from burstflow.options import SKIP, ReadOptions

# WT1 and NT5 are genes, so a number needs a separator after such short words.
UNTREATED = re.compile(
    r"(sg|sh|si|g)?[-_ ]?(((neg(ative)?[-_ ]?)?(ctrl|ctl|control)s?|ntc|non?[-_ ]?target(ing|ed)?"
    r"([-_ ]?control)?|scr(ambled?)?)[-_ ]?\d*|(nt|wt|wild[-_ ]?type|neg(ative)?|mock|untreated"
    r"|unperturbed|none|false|0)([-_ ]\d+)?)"
)
_FLAG_AFFIX = re.compile(r"^(ko|kd|oe|sg|guide)[-_. ]|[-_. ](ko|kd|oe|knockout)$", re.IGNORECASE)

ONE_HOT = "one-hot"
"""In place of a column's name, this takes the columns of 0 and 1 that are named after genes."""


def read_treatments(
    obs: pd.DataFrame, genes: GeneNames, options: ReadOptions
) -> tuple[np.ndarray, list[Treatment], list[str]]:
    """Return each cell's treatment (0 for none, -1 to be skipped), the treatments, and notes."""
    columns = [_label_column(obs, genes, key, options.get(key)) for key in ("ko_key", "oe_key")]
    if all(column is None for column in columns):
        for option in ("treatment_map", "ko_kind"):
            if option in options:
                raise InputError(
                    f"--{option.replace('_', '-')} ({option}=) needs treated cells. Name their "
                    "column with --ko-key or --oe-key."
                )
        return np.zeros(len(obs), int), [Treatment()], []
    meanings = read_pairs("--treatment-map", options.get("treatment_map"))
    labels = [str(label) for one in columns if one is not None for label in one.unique()]
    check_map("--treatment-map", meanings, [*labels, *split_genes(" ".join(labels))])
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
    positions = {treatment: position for position, treatment in enumerate(treatments)}
    index = np.array([-1 if one is None else positions[one] for one in found])[codes]
    notes += oe_notes
    if n_skipped := (index < 0).sum():
        notes.append(f"Left out {n_skipped:,} cells whose treatment is to be skipped.")
    return index, treatments, notes


def check_treatment(treatment: Treatment, genes: GeneNames) -> None:
    if both := sorted(set(treatment.ko) & set(treatment.oe)):
        raise InputError(
            f"{listing(genes.names[both])} cannot be knocked out and over-expressed in the same "
            "cells. Keep one of the two."
        )


def one_hot_columns(obs: pd.DataFrame, genes: GeneNames) -> dict[str, str]:
    """Find the columns of 0 and 1 that are named after a gene, each with that gene."""
    named = {name: _FLAG_AFFIX.sub("", name) for name in obs if isinstance(name, str)}
    return {
        name: gene
        for name, gene in named.items()
        if genes.is_exact(gene) and set(np.nan_to_num(to_numbers(obs[name], True))) == {0, 1}
    }


def _label_column(
    obs: pd.DataFrame, genes: GeneNames, option: str, key: object
) -> pd.Series | None:
    if key != ONE_HOT:
        return obs_column(obs, option, key)
    if not (columns := one_hot_columns(obs, genes)):
        raise InputError(
            f"{ONE_HOT} needs columns of 0 and 1 that are named after measured genes. The columns "
            f"of obs are: {listing(obs.columns)}."
        )
    labels = pd.Series("", obs.index, object, ONE_HOT)
    for name, gene in columns.items():
        labels += np.where(to_numbers(obs[name], switches=True) == 1, f"{gene} ", "")
    return labels


def _read_targets(
    column: pd.Series | None, what: str, n_cells: int, genes: GeneNames, meanings: dict[str, str]
) -> tuple[np.ndarray, list[tuple[int, ...] | None], list[str]]:
    """Return each cell's label code, each label's genes (None to skip it), and notes."""
    if column is None:
        return np.zeros(n_cells, int), [()], []
    labels, where = to_labels(column, keep_case=True), f"obs[{column.name!r}]"

    def names_in(text: str, may_map: bool = True) -> list[str]:
        # A gene's own name is not mapped under another letter case, since dl is not Dl.
        if may_map and (text in meanings or not genes.is_exact(text)):
            (meaning,) = translate([text], meanings)
            if meaning != text:
                return names_in(meaning, may_map=False)
        if genes.candidates(text) and text != "0":
            return [text]
        if is_blank(text) or UNTREATED.fullmatch(tidy(text)):
            return []
        parts = split_genes(text)
        return parts if parts == [text] else [n for part in parts for n in names_in(part, may_map)]

    listed = map(names_in, labels.categories)
    named = [None if SKIP in map(tidy, names) else names for names in listed]
    wanted = sorted({name for names in named for name in names or ()})
    # An unmeasured target is in no network, and its cells are not untreated either.
    remedy = f"Say what the label means with --treatment-map LABEL=GENE, =none or ={SKIP}."
    positions, notes = genes.require(wanted, where, remedy)
    position = dict(zip(wanted, positions.tolist(), strict=True))
    targets = [
        None if names is None else tuple(sorted({position[n] for n in names}, key=genes.names.item))
        for names in named
    ]
    controls = [
        label or "blank" for label, one in zip(labels.categories, targets, strict=True) if one == ()
    ]
    size = counted(len(set(positions)), "gene")
    note = f"{what} are {where}, of {size}; untreated: {listing(controls)}."
    return labels.codes.astype(int), targets, [note, *notes]
