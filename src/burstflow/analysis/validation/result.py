"""What `validate` returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from burstflow.analysis.validation.clones import FATE_ERROR
from burstflow.analysis.validation.scoring import NUMERIC_COLUMNS, OTHER_SAMPLES, PREDICTORS
from burstflow.analysis.validation.treatments import CORRELATION, EFFECT_PREDICTORS
from burstflow.analysis.validation.verdict import Judgement, Verdict, judge_validation


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """How well refitted models predict what was held out, beside simple baselines."""

    table: pd.DataFrame
    """A row for each `held_out` ("cells", "time" or "sample"), `time` and `measure`, with distances
    for which lower is better. A held-out "treatment" has one row, of correlations."""

    @property
    def verdict(self) -> Verdict:
        """One of "good", "mixed" and "bad"; or "untested", if nothing clear was held out."""
        return self.judgement.verdict

    @property
    def explanation(self) -> tuple[str, ...]:
        """The verdict and its grounds, in sentences."""
        return (self.judgement.headline, *self.judgement.grounds)

    @property
    def summary(self) -> pd.DataFrame:
        """Each distance's mean over the times, and the mean correlation of the clear treatments."""
        counted = self.table[self.table["clear"].ne(False)] if "clear" in self.table else self.table
        columns = dict.fromkeys([*PREDICTORS, OTHER_SAMPLES, *EFFECT_PREDICTORS])
        by_test = counted.groupby(["held_out", "measure"], sort=False)
        return by_test[[name for name in columns if name in counted]].mean()

    @property
    def treatments(self) -> pd.DataFrame:
        """Each held-out treatment's correlation of predicted with measured effects on other genes.

        The predictions are those of the `model`, the mean of the `other_treatments`, and
        `co_expression`. `reliability` is the share of the measured effect that is not noise, and
        only a treatment whose effect is `clear` counts in the verdict.
        """
        rows = self.table[self.table["measure"] == CORRELATION]
        rows = rows.reindex(columns=["left_out", *EFFECT_PREDICTORS, "reliability", "clear"])
        return rows.astype({"clear": bool}).set_index("left_out").rename_axis("treatment")

    @property
    def distances(self) -> pd.DataFrame:
        """The part of `summary` that holds distances. It is empty for treatments alone."""
        kept = self.summary.drop(columns=list(EFFECT_PREDICTORS[1:]), errors="ignore")
        return kept[~kept.index.get_level_values("measure").isin([CORRELATION, FATE_ERROR])]

    @property
    def clones(self) -> pd.DataFrame:
        """The error of the fates of held-out clones' cells, at each time before the last.

        The predictions are those of the `model`, of plain `transport`, and the last time's shares
        for every cell (`unchanging`). It is empty if no clones were held out.
        """
        rows = self.table[self.table["measure"] == FATE_ERROR]
        return rows.set_index("time")[["model", "transport", "unchanging"]]

    @cached_property
    def judgement(self) -> Judgement:
        return judge_validation(self.table)

    def __repr__(self) -> str:
        tables = {
            "Distance to what was held out (lower is better)": self.distances,
            "Correlation with the effects of held-out treatments (higher is better)": (
                self.treatments.rename_axis(None)
            ),
            "Error of the fates of held-out clones (lower is better)": self.clones,
        }
        sections = [
            [title, *table.to_string(float_format="{:.3f}".format, na_rep="").splitlines()]
            for title, table in tables.items()
            if len(table)
        ]
        return "\n".join(map("\n  ".join, [*sections, list(self.explanation)]))


def join_folds(tables: Iterable[pd.DataFrame], checksum: str) -> Validation:
    """Join the folds' rows, and stamp each with the verdict and the checksum of what was fitted."""
    table = pd.concat(tables, ignore_index=True)
    if (is_time := table["held_out"] == "time").any():
        # Times are held out in pairs, so they come out of order, and one of them may come twice.
        by_time = (
            table[is_time].drop_duplicates(["time", "measure"]).sort_values("time", kind="stable")
        )
        by_time.index = table.index[is_time][: len(by_time)]
        table = pd.concat([table[~is_time], by_time]).sort_index(ignore_index=True)
    usual = ["held_out", "time", "measure", *NUMERIC_COLUMNS]
    table = table.reindex(columns=list(dict.fromkeys([*usual, *table])))
    return Validation(table.assign(verdict=Validation(table).verdict, data=checksum))
