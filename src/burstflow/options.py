"""The options that say how to read the data, each declared once for Python and the command line.

This module imports nothing heavy, so that `--help` is instant.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypedDict

if TYPE_CHECKING:
    import pandas as pd


type Location = str | PathLike[str]
type Tabular = Location | pd.DataFrame

SKIP = "skip"
"""In a map of labels, this leaves the label's cells out."""

DATA_FILE = "data"
"""In a fit's record of its options, this is the key of the data file's name."""
A_TABLE, A_LIST = "a table", "a list"
"""In that record, these stand for values that were not written out."""

_TIME_WORDS = ("time", "timepoint", "day", "days", "hour", "hours", "hpf", "hpi", "dpf", "dpi")
_TIME_UNITS = ("h", "hr", "hrs", "hour", "hours", "d", "day", "days", "min", "minutes")
_TIME_COLUMNS = (
    *_TIME_WORDS,
    *(f"{word}_{unit}" for word in ("time", "timepoint") for unit in _TIME_UNITS),
)
_SAMPLE_COLUMNS = ("dataset_id", "sample", "sample_id", "batch", "replicate", "donor", "orig.ident")
ARM_COLUMNS = (
    "condition", "conditions", "treatment", "treatments", "treated", "arm", "stim", "stimulus",
    "stimulation", "stimulated", "drug", "compound", "dose", "medium", "media", "genotype",
    "perturbation", "perturbations", "perturbed", "experimental_condition", "treatment_group",
)  # fmt: skip
"""The columns of obs that may divide an experiment into arms."""
GUIDE_COLUMNS = (
    "target_gene", "gene_target", "perturbed_gene", "guide", "guides", "guide_id", "guide_ids",
    "guide_identity", "sgrna", "grna", "shrna", "sirna", "feature_call", "knockdown", "kd",
)  # fmt: skip
"""The columns of obs that may name treated genes, without saying how they were treated."""


@dataclass(frozen=True)
class ReadOption:
    """The help text of one option, and its form on the command line."""

    metavar: str
    help: str
    default: str | None = None
    """The behaviour without the option, in words."""
    command_type: object = str
    usual_columns: tuple[str, ...] = ()
    """The columns of obs that are tried when an option that names a column is not given."""


def _column(content: str, *usual: str, default: str | None = None) -> ReadOption:
    text = f"The column of obs with {content}."
    return ReadOption("COLUMN|none", text, default or usual[0], usual_columns=usual)


class ReadOptions(TypedDict, total=False):
    """A table is a path or a DataFrame, and `"none"` switches a column off."""

    obs: Annotated[
        "Tabular | None",
        ReadOption("FILE", "A table of cells by name, whose columns join obs.", command_type=Path),
    ]
    ignore_column: Annotated[
        str | Iterable[str] | None,
        ReadOption("COLUMN", "A column of obs to do without. May be repeated.", None, list[str]),
    ]
    ignore_sheet: Annotated[
        str | Iterable[str] | None,
        ReadOption(
            "SHEET[:COLUMN]",
            "A part of a CardamomOT project's workbook to do without. May be repeated.",
            command_type=list[str],
        ),
    ]
    layer: Annotated[str | None, ReadOption("LAYER", "The layer with raw counts.", "looked for")]
    round_counts: Annotated[
        bool,
        ReadOption("", "Round counts that were corrected for ambient RNA.", command_type=bool),
    ]
    time_key: Annotated[
        str | None,
        ReadOption("COLUMN", "The column of obs with times.", "time", usual_columns=_TIME_COLUMNS),
    ]
    time_unit: Annotated[
        str | None,
        ReadOption(
            "h|d|min",
            "The unit of the times. It is needed unless the labels or the column's name give it, "
            "or var has the decay rates d0 and d1.",
        ),
    ]
    time_map: Annotated[
        Mapping[str, float | str] | Location | None,
        ReadOption(
            "LABEL=TIME",
            "The time of a label that gives none, or skip to leave its cells out; or a file of "
            "such pairs.",
            command_type=list[str],
        ),
    ]
    rate_unit: Annotated[
        str | None, ReadOption("h|d|min", "The unit that d0, d1 and growth rates are per.", "h")
    ]
    cell_type_key: Annotated[str | None, _column("cell types", "cell_type", "cell_types")]
    depth_key: Annotated[
        str | None,
        _column("sequencing depth", "depth", "depth_factor", "rd", "size_factor", "size_factors"),
    ]
    genes: Annotated[
        Iterable[str] | Location | None,
        ReadOption("FILE", "Genes that are always modelled.", command_type=Path),
    ]
    n_genes: Annotated[
        int | None,
        ReadOption(
            "N",
            "The size of the network, at most 500.",
            "a panel of up to 150 genes is kept whole, and from more the evidence decides",
            int,
        ),
    ]
    regulators: Annotated[
        Iterable[str] | Location | None,
        ReadOption(
            "FILE|all|auto",
            "The genes that carry the network. In calibration, others need much stronger evidence.",
            "auto, which takes transcription and chromatin factors if the genes have human or "
            "mouse symbols, and otherwise all",
        ),
    ]
    half_lives: Annotated[
        "Tabular | None",
        ReadOption(
            "FILE|NAME",
            "A table of half-lives, or schwanhausser2011 or mathieson2018 to download one.",
        ),
    ]
    prior: Annotated[
        "Tabular | None",
        ReadOption("FILE", "Expected edges, as a list or as a matrix with regulators in rows."),
    ]
    stimulus: Annotated[
        "Tabular | None",
        ReadOption(
            "FILE|none",
            "A table of the stimuli's levels over time, or none.",
            "one stimulus comes on after the first time",
        ),
    ]
    stimulus_penalty: Annotated[
        float | Mapping[str, float] | None,
        ReadOption(
            "[NAME=]FACTOR",
            "A factor on the penalty of the stimuli's edges, for all or by name.",
            command_type=list[str],
        ),
    ]
    stimulus_targets: Annotated[
        Mapping[str, Iterable[str]] | None,
        ReadOption(
            "NAME=GENE,...",
            "The only genes of the network that a stimulus may act on directly. May be repeated.",
            command_type=list[str],
        ),
    ]
    start_state: Annotated[
        Literal["steady", "moving", "auto"] | None,
        ReadOption(
            "steady|moving|auto",
            "Whether the first time's cells would stay as they are with no stimulus.",
            "auto",
        ),
    ]
    sample_key: Annotated[
        str | None, _column("each cell's time course", *_SAMPLE_COLUMNS, default="looked for")
    ]
    control: Annotated[
        str | None,
        ReadOption(
            "[COLUMN=]LABEL|none",
            "The label of the arm that got no stimulus.",
            "a vehicle such as DMSO, if a column such as condition has one beside one other arm",
        ),
    ]
    network_key: Annotated[
        str | None,
        ReadOption("COLUMN", "The column of obs with conditions that each get their own network."),
    ]
    clone_key: Annotated[
        str | None, _column("lineage barcodes", "clone", "clone_id", "lineage_barcode")
    ]
    ko_key: Annotated[
        str | None, _column("knocked-out genes", "ko", "knockout", "ko_gene", "gene_ko")
    ]
    oe_key: Annotated[
        str | None, _column("over-expressed genes", "oe", "overexpression", "oe_gene", "gene_oe")
    ]
    treatment_map: Annotated[
        Mapping[str, str] | Location | None,
        ReadOption(
            "LABEL=GENE",
            "The genes that a treatment's label means, or none, or skip; or a file of such pairs.",
            command_type=list[str],
        ),
    ]
    ko_kind: Annotated[
        Literal["whole", "protein"] | None,
        ReadOption(
            "whole|protein", "What a knock-out removes.", "as each gene's remaining mRNA shows"
        ),
    ]
    ko_start: Annotated[
        float | str | None, ReadOption("TIME", "When the treatments began.", "the first time")
    ]
    growth: Annotated[
        "Tabular | Mapping[str, float] | Mapping[str, Iterable[str]] | None",
        ReadOption(
            "cell-cycle|FILE",
            "Estimate growth from built-in signatures for human and mouse; or a table of your own "
            "signatures (proliferation, death), or of rates (cell_type, rate).",
        ),
    ]
    growth_key: Annotated[str | None, _column("net growth rates", "proliferation_net_rate")]
    growth_unit: Annotated[
        str | None, ReadOption("h|d|min", "The unit that growth rates are per.", "the rate unit")
    ]


READ_OPTIONS: dict[str, ReadOption] = {
    name: annotation.__metadata__[0] for name, annotation in ReadOptions.__annotations__.items()
}
USUAL_NAMES = {
    name: option.usual_columns for name, option in READ_OPTIONS.items() if option.usual_columns
}


def describe_option(option: ReadOption) -> str:
    return option.help if option.default is None else f"{option.help} Default: {option.default}."


def documents_options[Function: Callable[..., object]](function: Function) -> Function:
    """Add the options to the docstring of a function that takes `**options`."""
    lines = [f"    {name}: {describe_option(option)}" for name, option in READ_OPTIONS.items()]
    parts = inspect.getdoc(function), ReadOptions.__doc__, "\n".join(["Keyword Args:", *lines])
    function.__doc__ = "\n\n".join(part for part in parts if part)
    return function
