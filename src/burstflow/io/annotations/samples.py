"""Reading each cell's sample, and checking that the groups of cells are large enough."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from burstflow.data.cells import CellTable
from burstflow.data.design import ONLY_SAMPLE
from burstflow.data.limits import FEWEST_CELLS_PER_GROUP, MOST_GROUPS, check_limit
from burstflow.errors import InputError
from burstflow.io.columns import obs_columns, tidy, to_labels
from burstflow.io.maps import translate
from burstflow.io.tables import Table
from burstflow.names import listing
from burstflow.options import USUAL_NAMES


def read_samples(
    obs: pd.DataFrame, times: np.ndarray, key: str | None
) -> tuple[pd.Categorical, pd.Series | None, list[str]]:
    """Read each cell's sample, from the first likely column whose values are time courses.

    Also return that column, and notes.
    """
    notes = []
    for column in obs_columns(obs, "sample_key", key):
        labels, where = to_labels(column), f"obs[{column.name!r}]"
        if len(labels.categories) == 1:
            if key is not None and labels[0]:
                return labels, column, []
            continue
        seen = pd.DataFrame({"sample": labels.codes, "time": times}).drop_duplicates()
        courses = seen[seen["sample"].duplicated(keep=False)]
        if courses.empty:
            notes.append(f"Each value of {where} holds one time, so these libraries are pooled.")
        elif key is None and not courses["time"].duplicated().any():
            notes.append(
                f"The values of {where} do not run side by side in time, so they are pooled. "
                "--sample-key would keep them apart."
            )
        elif "" in labels.categories:
            raise InputError(
                f"{where} is taken as the sample, but {(labels == '').sum():,} cells have none. "
                "Give them one, or pool the samples with --sample-key none (sample_key=)."
            )
        else:
            note = f"Samples are {where}. To pool them, give --sample-key none."
            return labels, column, [*notes, note]
    return pd.Categorical.from_codes(np.zeros(len(obs), int), [ONLY_SAMPLE]), None, notes


def split_samples(samples: pd.Categorical, labels: np.ndarray) -> pd.Categorical:
    """Make a sample of each label of each sample, under the shortest names that keep them apart."""
    pairs = pd.DataFrame({"sample": np.asarray(samples, str), "label": labels})
    if list(samples.categories) == [ONLY_SAMPLE]:
        return pd.Categorical(labels)
    if pairs.groupby("sample")["label"].nunique().max() == 1:
        return samples
    return pd.Categorical(pairs["sample"] + " " + pairs["label"])


def read_networks(column: pd.Series, times: np.ndarray, samples: pd.Categorical) -> np.ndarray:
    """Read each cell's condition. A first cell with none joins the commonest of its own sample."""
    labels, is_later = pd.Series(np.asarray(to_labels(column), object)), times > times.min()
    later = sorted(set(labels[is_later]))
    if "" in later or len(later) < 2:
        raise InputError(
            f"obs[{column.name!r}] gives the networks (--network-key), so every cell after the "
            f"first time needs one of two or more conditions. It has: {listing(map(repr, later))}."
        )
    commonest = labels[is_later].groupby(samples.codes[is_later]).agg(lambda own: own.mode()[0])
    stand_in = commonest.reindex(samples.codes, fill_value=labels[is_later].mode()[0])
    return np.where(labels.isin(later), labels, stand_in).astype(str)


def find_samples(table: Table, column: pd.Series, samples: Sequence[str]) -> np.ndarray:
    """Return the index among `samples` of each one that a table names."""
    named = translate(column.tolist(), {sample: sample for sample in samples})
    positions = pd.Index(samples).get_indexer(named)
    table.check(
        column, positions >= 0, f"one of the data's samples (--sample-key): {listing(samples)}"
    )
    return positions


def is_for_all_samples(column: pd.Series) -> np.ndarray:
    return np.asarray(column.map(tidy).isin(["", "all"]))


def rows_by_sample(table: Table, samples: Sequence[str]) -> list[np.ndarray]:
    """Give the positions of each sample's own rows, or else of those for a blank or `all`."""
    owners = np.full(len(table.frame), -1)
    if (column := table.find(USUAL_NAMES["sample_key"])) is not None:
        is_own = ~is_for_all_samples(column)
        owners[is_own] = find_samples(table, column[is_own], samples)
    return [np.flatnonzero(owners == (at if at in owners else -1)) for at in range(len(samples))]


def without_small_groups(cells: CellTable) -> tuple[CellTable, list[str]]:
    """Keep the cells that have enough others of their sample, treatment and time."""
    time_index, times = pd.factorize(cells.time)
    snapshot, _ = pd.factorize(pd.factorize(cells.group)[0] * len(times) + time_index)
    large = np.bincount(snapshot)[snapshot] >= FEWEST_CELLS_PER_GROUP
    if large.all():
        return cells, []
    note = (
        f"Left out {(~large).sum():,} cells that are among fewer than {FEWEST_CELLS_PER_GROUP} of "
        "their sample, treatment and time."
    )
    return cells.take(large), [note]


def check_groups(cells: CellTable, starts_earlier: bool) -> None:
    """Refuse a design with too many groups, or with a group that has no cells to start from."""
    groups, times = cells.group, cells.time
    n_groups, is_first = len(np.unique(groups)), times == times.min()
    remedy = "Pool the samples (--sample-key none), or keep fewer treatments (--treatment-map)"
    check_limit("The design", n_groups, "pairs of sample and treatment", MOST_GROUPS, remedy)
    untreated = cells.treatment == 0
    if starts_earlier and not untreated.any():
        raise InputError(
            "--ko-start needs untreated cells to stand for that time, and there are none. Name "
            "the label of the controls with --treatment-map LABEL=none (treatment_map=)."
        )
    all_present = len(np.unique(groups[is_first])) == n_groups
    if not (starts_earlier or all_present or untreated[is_first].any()):
        raise InputError(
            f"Some samples or treatments have no cells at the first time, {times.min():g}, and it "
            "has no untreated cells for them to start from. Add some, or say when the treatments "
            "began with --ko-start (ko_start=)."
        )


def default_sample_first(
    cells: CellTable, names: Sequence[str], controls: Collection[str], wild: Collection[str]
) -> tuple[CellTable, tuple[str, ...]]:
    """Renumber the samples that have cells, by falling number of untreated later cells.

    The samples of a control arm come last, since predictions are for the stimulated cells.
    Otherwise those of a `wild` type come first, since other networks are compared with theirs.
    """
    later = (cells.treatment == 0) & (cells.time > cells.time.min())
    present, index = np.unique(cells.sample, return_inverse=True)
    is_control = np.array([names[at] in controls for at in present])
    is_other = np.array([names[at] not in wild for at in present])
    order = np.lexsort((-np.bincount(index, later), is_other, is_control))
    renumbered = cells.assign(sample=np.argsort(order)[index].astype(np.int32))
    return renumbered, tuple(names[sample] for sample in present[order])
