"""The options that say how to read the data, which `fit` and `validate` share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

Command = Callable[..., None]


def _option(kind: Any, metavar: str, text: str, default: str | bool = False) -> Any:
    return Annotated[kind | None, Option(help=text, metavar=metavar, show_default=default)]


_OPTIONS = {
    "obs": _option(Path, "FILE", "A table of cells by name, with their times and the like."),
    "layer": _option(str, "LAYER", "The layer with raw counts.", "looked for"),
    "round_counts": Annotated[
        bool | None, Option("--round-counts", help="Round counts corrected for ambient RNA.")
    ],
    "time_key": _option(str, "COLUMN", "The column of obs with times.", "time"),
    "time_unit": _option(str, "h|d|min", "The unit of the times."),
    "time_map": _option(list[str], "LABEL=TIME", "A label's time, or skip; or a file of such."),
    "rate_unit": _option(str, "h|d|min", "What d0, d1 and growth rates are per.", "h"),
    "cell_type_key": _option(str, "COLUMN", "The column with cell types.", "cell_type"),
    "depth_key": _option(str, "COLUMN", "The column with sequencing depth.", "depth"),
    "genes": _option(Path, "FILE", "Genes that are always modelled, one to a line."),
    "n_genes": _option(int, "N", "The size of the network, at most 500.", "by the evidence"),
    "half_lives": _option(str, "FILE|NAME", "A table, or schwanhausser2011 or mathieson2018."),
    "prior": _option(str, "FILE", "Expected edges, as a list or a matrix."),
    "stimulus": _option(str, "FILE|none", "The stimuli over time.", "on after the first time"),
    "stimulus_penalty": _option(list[str], "[NAME=]FACTOR", "Penalise the stimuli's edges more."),
    "sample_key": _option(str, "COLUMN|none", "The column that names time courses.", "looked for"),
    "ko_key": _option(str, "COLUMN|none", "The column with knocked-out genes.", "ko"),
    "oe_key": _option(str, "COLUMN|none", "The column with over-expressed genes.", "oe"),
    "treatment_map": _option(list[str], "LABEL=GENE", "A label's gene, none or skip; or a file."),
    "ko_kind": _option(str, "whole|protein", "What a knock-out removes.", "as the mRNA shows"),
    "ko_start": _option(str, "TIME", "When the treatments began.", "first time"),
    "growth_key": _option(str, "COLUMN|none", "The column with net growth rates.", "looked for"),
}


def with_data_options(command: Command) -> Command:
    """Give a command that takes `**options` one command-line option for each of `ReadOptions`."""

    @wraps(command)
    def run(**values: Any) -> None:
        command(**values)

    *own, _ = inspect.signature(command).parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *shared]}
    return run


def input_files(data: Path, options: dict[str, Any]) -> list[Path]:
    """The files that a command reads, and so must never replace."""
    values = [
        v for value in options.values() for v in (value if isinstance(value, list) else [value])
    ]
    return [data, *(Path(value) for value in values if isinstance(value, str | Path))]
