"""The options that say how to read the data, which `fit` and `validate` share."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, TypedDict, TypeVar, cast

import pandas as pd

from burstflow.io.files import Location
from burstflow.io.names import locate

Function = TypeVar("Function", bound=Callable[..., object])

SKIP = "skip"
"""In a map of labels, this leaves the label's cells out."""


class ReadOptions(TypedDict, total=False):
    """Options for the data. A table is a path or a DataFrame; `"none"` switches a column off.

    Attributes:
        obs: A table of cells by name, whose columns join `obs`.
        layer: Where the raw counts are. By default they are looked for.
        round_counts: Round fractional counts, such as those corrected for ambient RNA.
        time_key: The column of `obs` with each cell's time. By default, `time`.
        time_unit: `"h"`, `"d"` or `"min"`. Needed unless the labels or the column's name give it,
            or `var` has the decay rates `d0` and `d1`.
        time_map: The time of each label that gives none, or `"skip"` to leave its cells out.
        rate_unit: The unit that `d0`, `d1` and growth rates are per. By default, `"h"`.
        cell_type_key: The column with cell types. By default, `cell_type` if it is there.
        depth_key: The column with sequencing depth. By default, `depth` if it is there.
        genes: Genes that are always modelled, or a file of them.
        n_genes: The size of the network, at most 500. By default a panel of up to 150 genes is kept
            whole, and from more the evidence decides.
        half_lives: A table, or `"schwanhausser2011"` or `"mathieson2018"` to download one.
        prior: A table of expected edges, or a matrix with regulators in rows.
        stimulus: A table of the stimuli's levels over time, or `"none"`. By default one stimulus
            comes on after the first time.
        stimulus_penalty: A factor on the penalty of the stimuli's edges, for all or by name.
        sample_key: The column that tells time courses apart. By default, `dataset_id`, `sample` or
            `batch`, if it does.
        ko_key: The column with each cell's knocked-out genes. By default, `ko` if it is there.
        oe_key: The same for over-expressed genes. By default, `oe`.
        treatment_map: For a label in those columns, its genes, `"none"` or `"skip"`.
        ko_kind: `"whole"` or `"protein"`. By default, as each gene's remaining mRNA shows.
        ko_start: When the treatments began, if that was before the first measured time.
        growth_key: The column with divisions less deaths. By default, `proliferation_net_rate`.
    """

    obs: Location | pd.DataFrame | None
    layer: str | None
    round_counts: bool
    time_key: str | None
    time_unit: str | None
    time_map: Mapping[str, float | str] | Location | None
    rate_unit: str | None
    cell_type_key: str | None
    depth_key: str | None
    genes: Iterable[str] | Location | None
    n_genes: int | None
    half_lives: Location | pd.DataFrame | None
    prior: Location | pd.DataFrame | None
    stimulus: Location | pd.DataFrame | None
    stimulus_penalty: float | Mapping[str, float] | None
    sample_key: str | None
    ko_key: str | None
    oe_key: str | None
    treatment_map: Mapping[str, str] | Location | None
    ko_kind: Literal["whole", "protein"] | None
    ko_start: float | str | None
    growth_key: str | None


def given_options(options: ReadOptions) -> ReadOptions:
    """Those that are not None. An unknown one is refused."""
    for name in options:
        locate(name, list(ReadOptions.__annotations__), "option")
    return cast(ReadOptions, {name: value for name, value in options.items() if value is not None})


def documents_options(function: Function) -> Function:
    """Add the options to the docstring of a function that takes `**options`."""
    options = (inspect.getdoc(ReadOptions) or "").replace("Attributes:", "Keyword Args:")
    function.__doc__ = f"{inspect.getdoc(function)}\n\n{options}"
    return function
