"""What one perturbation does to every gene and to every cell type."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Float

from burstflow.analysis.cells.depth import scale_to_last_depth
from burstflow.analysis.checksums import model_checksum
from burstflow.analysis.network.regulators import describe_unknown
from burstflow.analysis.perturbation.conclusions import Conclusions, conclude
from burstflow.analysis.perturbation.effects import Estimate, estimate_mean
from burstflow.analysis.perturbation.interventions import (
    NO_BACKGROUND,
    Plan,
    describe_background,
    make_protocols,
)
from burstflow.analysis.perturbation.paired import ControlRun, run_controls
from burstflow.analysis.perturbation.reference import EXTRAPOLATED_SHARE, Reference
from burstflow.analysis.perturbation.sequencing import SequencedCells
from burstflow.analysis.perturbation.targets import target_changes
from burstflow.model.ensemble import count_members
from burstflow.model.system import System
from burstflow.names import listing
from burstflow.progress import Progress, silent

_CELLS_PER_TYPE = 100
_REPLICATES = 5


@dataclass(frozen=True)
class Perturbation:
    """The predicted effect of a perturbation on genes and cell types.

    A `change` is perturbed minus wild type, and `lower` and `upper` bound its 90% interval. With a
    `background`, the `wild_type` columns describe cells with the background alone. In both tables,
    `extrapolated` marks a time when many cells are unlike any that was measured.
    """

    condition: str
    """The perturbation in words, such as `"ko Sox2"`."""
    genes: pd.DataFrame
    """A row for each time and gene, with the mean log1p count and its `change`. Genes that are not
    `in_network` are listed if the network's proteins explain them."""
    fates: pd.DataFrame
    """A row for each time and cell type, with its share in the `data`, the `wild_type`, the
    `single_gene` control and the `perturbed` cells, and its `change`."""
    accuracy: float
    """The out-of-bag accuracy, on real cells, of the classifier that labels simulated cells."""
    has_ensemble: bool
    """Whether the intervals include the uncertainty of the fit."""
    from_clusters: bool
    """Whether clusters stand in for cell types, since the data have none."""
    unknown: tuple[str, ...]
    """The targeted genes whose targets could not be estimated: those that vary too little in the
    data, and the `non_regulators`."""
    n_unexplained: int
    """The number of measured genes that have no regulator in the network, and no prediction."""
    background: str = NO_BACKGROUND
    """The condition that the perturbed and the control cells share, or `"none"`."""
    non_regulators: tuple[str, ...] = ()
    """The targeted genes that the choice of regulators left without targets. With any, the
    intervals span every change that is possible."""

    @property
    def why_unknown(self) -> list[str]:
        """The reasons that no prediction can be made, each with any remedy."""
        return describe_unknown(self.unknown, self.non_regulators)

    @property
    def peak_time(self) -> float:
        """The time at which the network's untargeted genes have changed most, at equal depth."""
        return float(self.fates["peak_time"].iloc[0])

    def _peak_lines(self, last: float) -> list[str]:
        if (time := self.peak_time) == last:
            return []
        found = conclude(*(table[table["time"] == time] for table in (self.genes, self.fates)))
        changes = [
            f"{row.cell_type} goes from {row.wild_type:.0%} to {row.perturbed:.0%}"
            for row in found.clear_fates().head(1).itertuples()
        ]
        if len(found.leading_genes):
            changes.append(f"the clearest changes are {_changes(found.leading_genes)}")
        when = f", when {', and '.join(changes)}" if changes else ", where no change is clear"
        return [f"The effect is largest earlier, at time {time:g}{when}."]

    def __str__(self) -> str:
        """Describe the comparison at the last time."""
        found = conclude(self.genes, self.fates)
        lines = [f"Perturbation: {self.condition}, read at time {found.time:g}"]
        if self.background != NO_BACKGROUND:
            lines.append(f"Background: {self.background}. The wild_type cells have it too.")
        if self.non_regulators:
            return "\n  ".join([*lines, "No prediction can be made.", *self.why_unknown])
        lines += [*self._fate_lines(found.fates), *self._gene_lines(found)]
        lines += [*self._peak_lines(found.time), *self._cautions()]
        return "\n  ".join(lines)

    def _fate_lines(self, fates: pd.DataFrame) -> list[str]:
        shares = fates.set_index("cell_type").loc[:, "data":"upper"].rename_axis(None)
        shares = shares.dropna(axis="columns", how="all")
        distance, spread = fates[["chi_squared", "chi_squared_spread"]].iloc[0]
        kinds = "clusters" if self.from_clusters else "cell types"
        return [
            *shares.to_string(float_format="{:.3f}".format).splitlines(),
            "single_gene: the wild type, with only the targeted genes' counts replaced.",
            f"Chi-squared against that, as a distance and not a test: {distance:.1f}"
            f" (SD between fifths of the cells: {spread:.1f}).",
            f"The classifier of {kinds} is {self.accuracy:.0%} accurate on held-out real cells.",
        ]

    def _gene_lines(self, found: Conclusions) -> list[str]:
        inside, outside = (found.clear_genes.query(q) for q in ("in_network", "not in_network"))
        lines = [f"Other genes that clearly change, in mean log1p count: {_changes(inside)}."]
        if len(uncertain := found.uncertain_genes):
            lines.append(f"Among the largest, but of uncertain sign: {_changes(uncertain)}.")
        if self.n_unexplained or not found.genes["in_network"].all():
            lines.append(
                f"Outside the network: {_changes(outside)}. Its proteins do not explain "
                f"{self.n_unexplained:,} measured genes, which have no prediction."
            )
        return lines

    def _cautions(self) -> list[str]:
        cautions = []
        if self.fates["extrapolated"].any():
            cautions.append("Many perturbed cells are unlike any that was measured.")
        if not self.has_ensemble:
            cautions.append("With no ensemble, the intervals reflect simulation noise alone.")
        return [f"Caution: {caution}" for caution in [*cautions, *self.why_unknown]]


def _changes(genes: pd.DataFrame) -> str:
    return listing(f"{row.gene} ({row.change:+.2f})" for row in genes.itertuples())


def predict_perturbation(
    system: System,
    reference: Reference,
    plan: Plan,
    background: Plan,
    times: np.ndarray,
    n_cells: int,
    seed: int,
    progress: Progress = silent,
) -> Perturbation:
    hours = system.clock.hours(times)
    control, wild = run_controls(system, plan, background, hours, n_cells, seed, progress)
    protocols = make_protocols(control.system, plan)
    population, treated = control.run_under(protocols[1], progress)
    targeted = plan.targeted(system)
    clamped = targeted | background.targeted(system)
    outside = reference.measured.share_outside(treated.counts, wild, clamped)
    unknown, barred = plan.genes & reference.unknown_genes, plan.genes & reference.non_regulators
    accuracy = reference.classifier.accuracy
    cautions = pd.DataFrame({"time": times, "extrapolated": outside > EXTRAPOLATED_SHARE})
    cautions = cautions.assign(unknown=bool(unknown), non_regulator=bool(barred))
    cautions["peak_time"] = times[_peak(control, treated, targeted)]
    begun = times > plan.first_time(system)
    fates = _fate_changes(control, treated, targeted, times, begun, reference)
    if background:
        fates["data"] = np.nan  # The real untreated cells did not have the background.
    genes, others = _gene_changes(control, treated, targeted, times), reference.outside
    if others and others.fits is not None:
        columns = target_changes(others.fits, reference.course, control, population, protocols)
        table = _long_table(times, "gene", np.array(others.explained), columns)
        genes = pd.concat([genes, table.assign(targeted=False, in_network=False)])
    if barred:
        begins = Plan(tuple(one for one in plan.interventions if one.gene in barred)).first_time(
            system
        )
        highest = max(reference.highest_log_count, genes["wild_type"].max())
        genes = _without_bounds(genes, (genes["time"] > begins) & ~genes["targeted"], highest)
        fates = _without_bounds(fates, fates["time"] > begins, 1)
    several = len(reference.course.design.samples) > 1
    condition = f"{plan} in {system.samples[0].name}" if several else str(plan)
    labels = {"condition": condition, "background": describe_background(background)}
    labels["model"] = model_checksum(system)
    return Perturbation(
        condition=condition,
        genes=genes.merge(cautions.assign(**labels)),
        fates=fates.merge(cautions.assign(outside=outside, label_accuracy=accuracy, **labels)),
        accuracy=accuracy,
        has_ensemble=count_members(system.ensemble) > 1,
        from_clusters=reference.classifier.from_clusters,
        unknown=tuple(sorted(unknown)),
        n_unexplained=len(others.unexplained) if others else 0,
        background=labels["background"],
        non_regulators=tuple(sorted(barred)),
    )


def _peak(control: ControlRun, treated: SequencedCells, targeted: np.ndarray) -> int:
    """Find the time of the largest shift in the other genes. A tie goes to the latest."""
    scale = scale_to_last_depth(control.system, control.population.hours)
    wild, perturbed = (cells.mean_log_counts(scale) for cells in (control.sequenced, treated))
    changes = (perturbed - wild).mean(axis=1)
    return int(np.argsort(np.linalg.norm(changes * ~targeted, axis=1), kind="stable")[-1])


def _without_bounds(table: pd.DataFrame, rows: pd.Series, highest: float) -> pd.DataFrame:
    """Widen these rows' intervals to every change that keeps the level from 0 to `highest`.

    Members that all lack a gene's edges agree on no effect, but that agreement is not evidence.
    """
    lower = np.minimum(table["lower"], -table["wild_type"])
    upper = np.maximum(table["upper"], highest - table["wild_type"])
    return table.assign(
        lower=np.where(rows, lower, table["lower"]), upper=np.where(rows, upper, table["upper"])
    )


def chi_squared(
    first: Float[np.ndarray, "*groups types"], second: Float[np.ndarray, "*groups types"]
) -> np.ndarray:
    """`n sum((p - q)^2 / (p + q))` for shares p and q, with n = 100 cells for each type.

    With n fixed, it is a distance that does not grow with the simulated cells. It is not a test.
    """
    terms = (first - second) ** 2 / np.maximum(first + second, 1e-12)
    return np.asarray(_CELLS_PER_TYPE * first.shape[-1] * terms.sum(axis=-1))


def _gene_changes(
    control: ControlRun, treated: SequencedCells, targeted: np.ndarray, times: np.ndarray
) -> pd.DataFrame:
    order = control.system.gene_order
    wild, perturbed = (
        cells[..., order].mean_log_counts().swapaxes(0, 1) for cells in (control.sequenced, treated)
    )
    change = estimate_mean(perturbed - wild, control.population.member)
    change = change.within(-wild.mean(axis=0), np.inf)
    columns = {
        "wild_type": wild.mean(axis=0),
        "perturbed": perturbed.mean(axis=0),
        "change": change.mean,
        "lower": change.lower,
        "upper": change.upper,
        "targeted": targeted[order],
        "in_network": np.array(True),
    }
    return _long_table(times, "gene", np.array(control.system.genes)[order], columns)


def _fate_changes(
    control: ControlRun,
    treated: SequencedCells,
    targeted: np.ndarray,
    times: np.ndarray,
    begun: np.ndarray,
    reference: Reference,
) -> pd.DataFrame:
    classifier, course = reference.classifier, reference.course
    runs = control.sequenced, control.sequenced.with_genes_of(treated, targeted), treated
    wild, single, perturbed = (classifier.memberships(run.counts).swapaxes(0, 1) for run in runs)
    change = estimate_mean(perturbed - wild, control.population.member)
    # By the rule of three, a change that no simulated cell showed may still befall 3 / n of them.
    unseen = 3 / len(wild) * begun[:, None]
    lower, upper = (
        np.minimum(change.lower, change.mean - unseen),
        np.maximum(change.upper, change.mean + unseen),
    )
    change = Estimate(change.mean, lower, upper).within(-wild.mean(axis=0), 1 - wild.mean(axis=0))

    measured = course.clock.measured_hours
    untreated = course.untreated(control.system.samples[0].name)
    data = np.full(change.mean.shape, np.nan)
    for row, column in np.argwhere(control.population.hours[:, None] == measured):
        if (alike := untreated & (course.time_index == column)).any():
            data[row] = classifier.shares(classifier.real[alike])

    fifths = zip(
        np.array_split(perturbed, _REPLICATES), np.array_split(single, _REPLICATES), strict=True
    )
    replicates = [chi_squared(one.mean(axis=0), other.mean(axis=0)) for one, other in fifths]
    columns = {
        "data": data,
        "wild_type": wild.mean(axis=0),
        "single_gene": single.mean(axis=0),
        "perturbed": perturbed.mean(axis=0),
        "change": change.mean,
        "lower": change.lower,
        "upper": change.upper,
        "chi_squared": chi_squared(perturbed.mean(axis=0), single.mean(axis=0))[:, None],
        "chi_squared_spread": np.std(replicates, axis=0, ddof=1)[:, None],
    }
    return _long_table(times, "cell_type", np.array(classifier.types), columns)


def _long_table(
    times: np.ndarray, key: str, names: np.ndarray, columns: dict[str, np.ndarray]
) -> pd.DataFrame:
    """Make a row for each time and name, from arrays that broadcast to times by names."""
    shape = len(times), len(names)
    every = {"time": times[:, None], key: names, **columns}
    return pd.DataFrame(
        {label: np.broadcast_to(values, shape).ravel() for label, values in every.items()}
    )
