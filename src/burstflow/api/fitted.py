"""A model together with the cells that it was fitted on."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Unpack

import anndata as ad
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from burstflow import defaults
from burstflow.analysis.cells.annotation import annotate
from burstflow.analysis.cells.cell_types import name_cells
from burstflow.analysis.cells.export import fitted_adata
from burstflow.analysis.cells.fates import couplings_by_gap, fate_probabilities, trace
from burstflow.analysis.cells.simulation import check_request, replay_experiment
from burstflow.analysis.methods import methods_paragraph
from burstflow.analysis.network.edges import edge_table, target_edge_table
from burstflow.analysis.network.regulators import describe_unknown, non_regulators
from burstflow.analysis.network.rewiring import rewiring_table
from burstflow.analysis.perturbation.effects import measure_of
from burstflow.analysis.perturbation.experiments import FEWEST_MEMBERS, suggest_experiments
from burstflow.analysis.perturbation.interventions import (
    Intervention,
    PerturbationOptions,
    make_plan,
)
from burstflow.analysis.perturbation.reference import Reference, fitted_reference
from burstflow.analysis.perturbation.screen import single_interventions
from burstflow.analysis.perturbation.shifts import cell_shifts
from burstflow.analysis.perturbation.survey import Survey, run_survey
from burstflow.analysis.summary import Overview, overview, summarise
from burstflow.analysis.validation.drift import describe_drift
from burstflow.analysis.validation.quality import FitQuality, assess_fit
from burstflow.api.execution import Seed, generator_from, reporting, seed_from
from burstflow.api.model import Model
from burstflow.arrays import single_precision
from burstflow.data.design import TREATMENT_KINDS
from burstflow.data.groups import each_group, with_start
from burstflow.data.limits import LONGEST_HOURS
from burstflow.errors import InputError
from burstflow.inference.record import Convergence, Fit, OutsideGenes
from burstflow.io.genes import name_genes
from burstflow.io.model_file.container import pack_model
from burstflow.model.conditions import Kind
from burstflow.model.ensemble import count_members
from burstflow.model.system import HOURS_PER_UNIT, System
from burstflow.names import listing
from burstflow.progress import Progress


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel(Model):
    """A model that `fit` returned, with the cells that it was fitted on."""

    fit: Fit

    @property
    def convergence(self) -> Convergence:
        """Whether the loop `converged`, and the `reason` that it stopped."""
        return self.fit.convergence

    @property
    def requested_conditions(self) -> list[list[Intervention]]:
        """The conditions that a project folder lists, each as `perturb` takes `interventions`."""
        genes, design = self.fit.course.genes, self.fit.course.design
        kinds: tuple[Kind, ...] = ("ko", "oe")
        return [
            [
                Intervention(genes[at], "kd", round(float(remaining[at]), 6))
                if remaining[at]
                else Intervention(genes[at], kind)
                for kind in kinds
                for at in np.flatnonzero(codes == TREATMENT_KINDS.index(kind))
            ]
            for codes, remaining in zip(design.requested, design.requested_remaining, strict=True)
        ]

    def edges(self) -> pd.DataFrame:
        """List every directed pair once, in order of score.

        Columns:
            source, target: The regulator and its target. The default stimulus is `stimulus`.
            weight: The signed effect on the target's logit, averaged over the ensemble.
            score: The size of the weight, discounted as far as the members disagree.
            confident: Whether the probability is at least 0.8. It needs calibration.
            probability: The chance that the edge is there, with this sign, as measured on
                simulated networks. Only with calibration.
            stability: The share of the members that have the edge. Only with calibration.
            lower, upper: A 90% interval for the weight. Only with calibration.
            unknown: The source's targets could not be estimated: it varies too little, or is a
                `non_regulator`.
            non_regulator: The choice of `regulators` left the source without targets. Only with
                calibration, and if some gene is not a regulator.
            alternatives: Other sources that the data cannot tell from this one, for this target.
            in_prior: Whether the prior network lists the edge. Only with a prior.
        """
        return self._edges.copy()

    def rewiring(self) -> pd.DataFrame:
        """List how each edge differs between the conditions of `network_key`, in order of score.

        Columns:
            source, target: The edge.
            condition, reference: The two conditions. The reference is that of `for_sample`, or
                else of the first sample.
            weight, reference_weight, difference: The weight in each, and the first less the second.
            lower, upper: A 90% interval for the difference.
            score, stability, probability, confident: As in `edges`, but of the difference.
        """
        return rewiring_table(self.system, self.default_sample)

    def target_edges(self) -> pd.DataFrame:
        """List the regulators of the measured genes outside the network, in order of score."""
        return target_edge_table(self.fit)

    def quality(self, *, rng: Seed = 0, progress: bool | Progress = True) -> FitQuality:
        """Simulate from the first time, and measure the distance to the real cells."""
        with reporting(progress) as report:
            return assess_fit(self.system, self.fit, generator_from(rng), report)

    def replay(
        self,
        n_cells: int = defaults.SIMULATED_CELLS,
        *,
        rng: Seed = 0,
        progress: bool | Progress = True,
    ) -> ad.AnnData:
        """Simulate the experiment as it was measured: `n_cells` at each time, which are shared
        among the samples and the treatments as the real cells are."""
        check_request(self.system, None, n_cells)
        with reporting(progress) as report:
            return replay_experiment(
                self.system, self.fit.course, n_cells, generator_from(rng), report, "exact"
            )

    def summary(self, *, progress: bool | Progress = True) -> str:
        """Say what was read and assumed, how the fit ended, and whether it reproduces the data."""
        with reporting(progress) as report:
            quality = self.quality(progress=report)
            drift = describe_drift(
                self._system_of(None), self.fit.course.design.start_state, 0, report
            )
        return summarise(self.system, self.fit, self.edges(), quality, drift)

    def methods(self) -> str:
        """Write a paragraph for a paper, with the data, settings, versions and citations."""
        return methods_paragraph(self.system, self.fit)

    def suggest(
        self,
        n: int = defaults.EXPERIMENTS,
        target: str | Iterable[str] | None = None,
        *,
        genes: Iterable[str] | None = None,
        sample: str | None = None,
        rng: Seed = 0,
        progress: bool | Progress = True,
    ) -> pd.DataFrame:
        """Choose the `n` experiments that would settle most of the model's uncertainty.

        Args:
            target: A cell type, a gene or a list of genes, whose control is what matters. By
                default it is the effect of every knock-out on every gene.
            genes: The genes that could be perturbed. By default they are the regulators.

        Columns:
            condition, gene, kind, time: The knock-out or over-expression, and when to measure it.
            gain: The share of the uncertainty that it would settle, after the rows above it.
            watch: The genes that would show the answer.
            separates: The rival explanations that it tells apart.
        """
        system = self._system_of(sample)
        if count_members(system.ensemble) < FEWEST_MEMBERS:
            raise InputError("Suggestions need an ensemble. Fit again without --no-calibrate.")
        if not (isinstance(n, Integral) and n >= 1):
            raise InputError(f"The number of experiments must be 1 or more; got {n!r}.")
        measure = measure_of(target, self.reference.classifier, system.genes)
        if genes is not None:
            genes = make_plan(system, {"ko": genes}, np.inf, self._outside_genes).genes
            if not genes:
                raise InputError("Name at least one gene that could be perturbed.")
        with reporting(progress) as report:
            survey = survey_of(self, system, genes, seed_from(rng), report)
        return suggest_experiments(system, survey, measure, int(n))

    def shifts(
        self, *, after: float | None = None, **perturbation: Unpack[PerturbationOptions]
    ) -> pd.DataFrame:
        """Predict how a perturbation would change each real cell, as cells by genes.

        Each value is a change in log1p expected count, against the same cell left alone.

        Args:
            after: How long the perturbation acts, in `time_unit`. The default is one lifetime of a
                typical protein.
            **perturbation: A perturbation, as for `simulate`. It begins at each cell's own time.
        """
        if not (plan := make_plan(self.system, perturbation, np.inf, self._outside_genes)):
            raise InputError("Name something to perturb, as with ko= or oe=.")
        for limit in ("start", "end"):
            if any(getattr(one, limit) is not None for one in plan.interventions):
                raise InputError(f"A shift begins at each cell's own time, so it takes no {limit}.")
        if barred := sorted(plan.genes & self._non_regulators):
            raise InputError(*describe_unknown(barred, barred))
        if after is None:
            hours = float(1 / np.median(self.system.parameters.kinetics.protein_decay))
        elif (
            isinstance(after, Real) and 0 < after * HOURS_PER_UNIT[self.time_unit] <= LONGEST_HOURS
        ):
            hours = float(after) * HOURS_PER_UNIT[self.time_unit]
        else:
            raise InputError(f"after must be a positive time, of ten years at most; got {after!r}.")
        shifts = single_precision(cell_shifts)(self.system, self.fit, plan, hours)
        return pd.DataFrame(self.fit.course.to_user_order(shifts), self._cell_names, self.genes)

    def annotate(
        self, adata: ad.AnnData, *, prefix: str = "burstflow_", overwrite: bool = False
    ) -> None:
        """Write the results into your own AnnData, matching cells and genes by name.

        Each key starts with `prefix`. `obs` gets a `fate_` column for each cell type; `obsm` gets
        `protein`, `activity`, `velocity` and `protein_velocity`, as tables of the network's genes;
        `obsp` gets `coupling`; `var` gets `in_network`, `d0` and `d1`; and `uns` gets `edges`.
        Cells and genes that were not fitted have NaN.

        Raises:
            InputError: One of those keys exists, and `overwrite` is false. Nothing is then written.
        """
        if not isinstance(adata, ad.AnnData) or adata.is_view:
            raise InputError("Give an AnnData that is not a view. Make one with adata.copy().")
        genes = pd.Index(name_genes(pd.DataFrame(adata.var))[0].names)
        annotate(adata, genes, self.to_adata(), self.edges(), prefix, overwrite)

    def fates(self) -> pd.DataFrame:
        """Give the probability that each real cell's last descendant is of each cell type."""
        course = self.fit.course
        types, chances = fate_probabilities(self.fit, name_cells(course, self.fit.settings.seed))
        return pd.DataFrame(course.cells.to_user_order(chances), self._cell_names, types)

    def descendants(self, cells: ArrayLike) -> pd.Series:
        """Give the distribution of these cells' descendants, which sums to 1 at each later time.

        Args:
            cells: Names, positions, or a boolean mask over the fitted cells.
        """
        return self._trace(cells, forwards=True)

    def ancestors(self, cells: ArrayLike) -> pd.Series:
        """Give the distribution of these cells' ancestors, which sums to 1 at each earlier time."""
        return self._trace(cells, forwards=False)

    def couplings(self, sample: str | None = None) -> dict[tuple[float, float], sparse.csr_matrix]:
        """Give a matrix of transition probabilities for each pair of consecutive times.

        Args:
            sample: Keep only this sample's untreated cells (or, if it has none, those of its first
                treatment), and the cells that they start from.
        """
        cells = self.fit.course.cells
        positions = cells.to_user_order(np.arange(len(cells)))
        return couplings_by_gap(self.fit, positions[self._cells_of(sample)])

    def to_cellrank(self, sample: str | None = None) -> Any:
        """Make a CellRank `RealTimeKernel` from the couplings. It needs the `cellrank` package."""
        from cellrank.kernels import RealTimeKernel

        adata = self.to_adata()[self._cells_of(sample)].copy()
        adata.obs_names_make_unique()
        adata.obs["time"] = adata.obs["time"].astype("category")
        return RealTimeKernel(adata, "time", couplings=self.couplings(sample))

    def to_adata(self) -> ad.AnnData:
        """Return the real cells, with their proteins, modes, velocities, couplings and fates."""
        return fitted_adata(self.system, self.fit)

    def to_saved(self) -> ad.AnnData:
        return pack_model(self.to_adata(), self.system, self.fit)

    @cached_property
    def reference(self) -> Reference:
        """The real cells and their classifier, which predictions are compared with."""
        return fitted_reference(self.system, self.fit, self._non_regulators)

    @cached_property
    def _edges(self) -> pd.DataFrame:
        return edge_table(self._system_of(None), self.fit)

    @property
    def _outside_genes(self) -> OutsideGenes | None:
        return self.fit.outside

    @property
    def _non_regulators(self) -> frozenset[str]:
        if self.fit.course.design.regulators.all():
            return frozenset()  # This spares a prediction the work of the edge table.
        return frozenset(non_regulators(self._edges))

    def _overview(self) -> Overview:
        return overview("FittedModel", self.system, self.edges(), self.fit)

    def _cells_of(self, sample: str | None) -> np.ndarray:
        """Mark the cells that `couplings` keeps for a sample, in the user's order."""
        course = self.fit.course
        if sample is None:
            return np.ones(len(course.cells), bool)
        index = self._index_of(sample)
        cells = next(cells for own, _, cells in each_group(course.cells) if own == index)
        chosen = np.isin(np.arange(len(course.cells)), with_start(course, cells))
        return course.cells.to_user_order(chosen)

    @property
    def _cell_names(self) -> np.ndarray:
        return self.fit.course.cells.to_user_order(self.fit.course.cells.name)

    def _trace(self, cells: ArrayLike, forwards: bool) -> pd.Series:
        table = self.fit.course.cells
        chosen = table.from_user_order(_choose_cells(cells, self._cell_names))
        traced = trace(self.fit, chosen.astype(float), forwards)
        if not traced.any():
            raise InputError(f"These cells are all of the {'last' if forwards else 'first'} time.")
        return pd.Series(table.to_user_order(traced), self._cell_names)


def survey_of(
    model: FittedModel, system: System, genes: Iterable[str] | None, seed: int, progress: Progress
) -> Survey:
    """Survey the knock-out and over-expression of these genes, or else of all that can regulate."""
    genes = genes or set(system.genes) - model.reference.non_regulators or system.genes
    singles, times = single_interventions(sorted(genes)), system.clock.spread_times
    return run_survey(system, model.reference.classifier, singles, times, seed, progress)


def _choose_cells(cells: ArrayLike, names: np.ndarray) -> np.ndarray:
    """Make a mask over `names`, from names, positions or a mask."""
    if (
        isinstance(cells, pd.Series)
        and cells.dtype == bool
        and not cells.index.equals(pd.Index(names))
    ):
        cells = cells.index[cells]  # A mask in another order is matched by name.
    wanted, chosen = np.atleast_1d(np.asarray(cells)), np.zeros(len(names), bool)
    if wanted.dtype.kind in "biu":
        try:
            chosen[wanted] = True
        except IndexError as error:
            raise InputError(f"The model has {len(names):,} cells: {error}.") from error
    else:
        wanted = np.unique(wanted.astype(str))
        if len(missing := np.setdiff1d(wanted, names)):
            raise InputError(f"There is no cell named {listing(missing)}.")
        if (chosen := np.isin(names, wanted)).sum() > len(wanted):
            raise InputError("Several cells share one of these names. Choose them by position.")
    if not chosen.any():
        raise InputError("No cell was chosen.")
    return chosen
