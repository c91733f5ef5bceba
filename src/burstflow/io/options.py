"""The options that say how to read the data, which `fit` and `validate` share."""

import inspect
import textwrap
from collections.abc import Callable
from typing import TypedDict, TypeVar

from burstflow.io.names import locate

Function = TypeVar("Function", bound=Callable[..., object])


class ReadOptions(TypedDict, total=False):
    """Options for the data:
    time_key: The column of `obs` with each cell's time. By default, `time`.
    time_unit: `"h"`, `"d"` or `"min"`. Needed unless the column's name gives it, or `var` has
        the decay rates `d0` and `d1`.
    layer: Where the raw counts are. By default they are looked for.
    cell_type_key: The column of `obs` with cell types. By default, `cell_type` if it is there.
    depth_key: The column of `obs` with sequencing depth. By default, `depth` if it is there.
    """

    time_key: str | None
    time_unit: str | None
    layer: str | None
    cell_type_key: str | None
    depth_key: str | None


def check_options(options: ReadOptions) -> None:
    for name in options:
        locate(name, list(ReadOptions.__annotations__), "option")


def documents_options(function: Function) -> Function:
    """Add the options to the docstring of a function that takes `**options`."""
    title, _, options = (inspect.getdoc(ReadOptions) or "").partition("\n")
    function.__doc__ = f"{inspect.getdoc(function)}\n\n{title}\n{textwrap.indent(options, '    ')}"
    return function
