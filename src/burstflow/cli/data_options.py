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
    "time_key": _option(str, "COLUMN", "The column of obs with times.", "time"),
    "time_unit": _option(str, "h|d|min", "The unit of the times."),
    "layer": _option(str, "LAYER", "The layer with raw counts.", "looked for"),
    "cell_type_key": _option(str, "COLUMN", "The column with cell types.", "cell_type"),
    "depth_key": _option(str, "COLUMN", "The column with sequencing depth.", "depth"),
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
    return [data, *(Path(value) for value in options.values() if isinstance(value, str | Path))]
