"""A model that can be read, simulated, perturbed and saved, whether fitted or built by hand."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self, Unpack, get_args

import anndata as ad
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from burstflow import defaults
from burstflow.analysis.cells.export import gene_table, network_adata
from burstflow.analysis.cells.simulation import check_request, simulate_experiment
from burstflow.analysis.network.edges import edge_table
from burstflow.analysis.network.regulators import describe_unknown
from burstflow.analysis.perturbation.interventions import (
    PerturbationOptions,
    check_against_background,
    make_background,
    make_plan,
    make_protocols,
)
from burstflow.analysis.perturbation.prediction import Perturbation, predict_perturbation
from burstflow.analysis.perturbation.reference import Reference, make_reference
from burstflow.analysis.perturbation.screen import ScreenRequest, run_screen
from burstflow.analysis.summary import Overview, overview
from burstflow.analysis.validation.drift import drift
from burstflow.api.cluster import Cluster
from burstflow.api.execution import Seed, generator_from, reporting, running, seed_from
from burstflow.defaults import SimulationMethod
from burstflow.errors import InputError
from burstflow.inference.record import OutsideGenes
from burstflow.io.model_file.container import pack_model
from burstflow.io.outputs import export_writer, h5ad_writer, write_outputs
from burstflow.io.reading import read_course
from burstflow.model.system import System
from burstflow.names import locate
from burstflow.options import Location, ReadOptions
from burstflow.progress import Progress

# An interval over a dozen members and five replicates needs at least this many cells.
_FEWEST_COMPARED_CELLS = 50


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A gene network with its kinetics. `from_weights` builds one, and `fit` a `FittedModel`.

    Methods that draw random numbers take `rng`, a seed or a NumPy generator. Long ones take
    `progress`: whether to show a bar in a terminal, or a function to report to.
    """

    system: System
    default_sample: int = field(default=0, kw_only=True)

    @property
    def genes(self) -> list[str]:
        """The genes of the network, in the order of the data."""
        return [self.system.genes[index] for index in self.system.gene_order]

    @property
    def times(self) -> list[float]:
        """The measured times, in `time_unit`."""
        return [float(time) for time in self.system.clock.times]

    @property
    def time_unit(self) -> str:
        """The unit of all times: `"min"`, `"h"` or `"d"`."""
        return self.system.clock.unit

    @property
    def samples(self) -> list[str]:
        """The samples' names. Predictions are for the first, unless they are given `sample=`."""
        return [sample.name for sample in self.system.samples]

    @property
    def stimuli(self) -> list[str]:
        """The names of the stimuli."""
        return list(self.system.stimuli)

    def for_sample(self, sample: str) -> Self:
        """Give the same model, whose edges, predictions, figures and report are for this sample.

        The choice is not saved: a model's file has every sample.

        Args:
            sample: A sample's name, or that of a condition which has its own network.
        """
        return replace(self, default_sample=self._index_of(sample))

    def edges(self) -> pd.DataFrame:
        """List every directed pair by `score`, with its `source`, `target` and signed `weight`."""
        return edge_table(self.system)

    def kinetics(self) -> pd.DataFrame:
        """List each gene's decay rates per hour, `d0` and `d1`, and its burst parameters."""
        return gene_table(self.system)

    def simulate(
        self,
        times: ArrayLike | None = None,
        n_cells: int = defaults.SIMULATED_CELLS,
        *,
        sample: str | None = None,
        method: SimulationMethod = "exact",
        hidden: bool = False,
        rng: Seed = 0,
        progress: bool | Progress = True,
        **perturbation: Unpack[PerturbationOptions],
    ) -> ad.AnnData:
        """Run the model from the first time.

        Args:
            times: The times to record, on the data's axis. The default is the measured times.
            n_cells: The number of cells. They are followed through time: see `obs["lineage"]`.
            sample: The sample whose starting cells, stimuli and batch effects are used. The default
                is the first.
            method: `"exact"` for the stochastic model; `"stepped"` for a close and much faster
                approximation, which predictions use; or `"ode"` for the deterministic limit.
            hidden: Also return the true `mrna`, `activity` and `mode` of every gene, as layers.
            **perturbation: Any of `ko`, `protein_ko` and `oe` (genes); `kd` (the share of each
                gene that remains); `start` and `end` for all of those; `interventions`, each with
                its own timing; and `stimulus` (a level, or a mapping from times to levels; with
                several stimuli, one of those for each name).

        Returns:
            Counts in `X`, with `layers["protein"]` and `obs["time"]`.
        """
        locate(method, get_args(SimulationMethod), "method")
        system = self._system_of(sample)
        recorded = check_request(system, times, n_cells)
        plan = make_plan(system, perturbation, recorded[-1], self._outside_genes)
        _, protocol = make_protocols(system, plan)
        seed = seed_from(rng)
        with reporting(progress) as report:
            simulation = simulate_experiment(
                system,
                protocol,
                recorded,
                n_cells,
                generator_from(seed),
                hidden,
                report,
                method,
                first_member=seed,
            )
        if len(self.samples) > 1:
            simulation.obs["sample"] = pd.Categorical([system.samples[0].name] * simulation.n_obs)
        simulation.uns["condition"] = str(plan)
        if plan.genes and (barred := sorted(plan.genes & self._non_regulators)):
            (simulation.uns["caution"],) = describe_unknown(barred, barred)
        return simulation

    def perturb(
        self,
        *,
        background: PerturbationOptions | None = None,
        times: ArrayLike | None = None,
        n_cells: int = defaults.PERTURBED_CELLS,
        sample: str | None = None,
        rng: Seed = 0,
        progress: bool | Progress = True,
        **perturbation: Unpack[PerturbationOptions],
    ) -> Perturbation:
        """Compare a perturbation, given as for `simulate`, with the wild type.

        Args:
            background: A condition that the perturbed and the control cells share, with the
                keys of a perturbation. `{"stimulus": 0}` keeps both without the stimulus.

        Returns:
            The change in every gene (`genes`) and in every cell type's share (`fates`).
        """
        system = self._system_of(sample)
        recorded = check_request(system, times, n_cells, _FEWEST_COMPARED_CELLS)
        plan = make_plan(system, perturbation, recorded[-1], self._outside_genes)
        shared = make_background(system, background, recorded[-1], self._outside_genes)
        check_against_background(system, plan, shared)
        if not plan:
            raise InputError("Name something to perturb, as with --ko GENE (ko=) or --oe (oe=).")
        with reporting(progress) as report:
            return predict_perturbation(
                system, self.reference, plan, shared, recorded, n_cells, seed_from(rng), report
            )

    def screen(
        self,
        target: str | Iterable[str] | None = None,
        *,
        pairs: bool = False,
        genes: Iterable[str] | None = None,
        background: PerturbationOptions | None = None,
        time: float | None = None,
        n_cells: int = defaults.SCREENED_CELLS,
        sample: str | None = None,
        rng: Seed = 0,
        progress: bool | Progress = True,
        cluster: Cluster | None = None,
        checkpoint: Location | None = None,
    ) -> pd.DataFrame:
        """Rank the knock-out and the over-expression of every gene.

        Args:
            target: A cell type, whose change of share is the `effect`; or a gene, or a list of
                genes, whose change in mean log1p count is. By default the effect is the length of
                the shift in the other genes' mean log1p counts.
            pairs: Also look for synergistic pairs. Those that are found come first.
            genes: The genes to try. By default, all that the background leaves alone.
            background: A condition that all the cells share, as for `perturb`.
            time: When to read the effect. By default it is read at the last measured time, and
                its `peak_time` is sought among up to four measured times.
            n_cells: The number of cells for each condition.
            sample: The sample to simulate, as for `simulate`.
            cluster: A dask client, or a scheduler's address, to run the conditions on.
            checkpoint: A folder that keeps each finished condition, for a second call to resume.
        """
        wanted = self.times[-1] if time is None else time
        (read_at,) = check_request(self.system, [wanted], n_cells, _FEWEST_COMPARED_CELLS)
        system, seed = self._system_of(sample), seed_from(rng)
        shared = make_background(system, background, read_at, self._outside_genes)
        if genes is None:
            genes = [gene for gene in self.genes if gene not in shared.genes]
        knock_outs = make_plan(system, {"ko": genes}, np.inf, self._outside_genes)
        check_against_background(system, knock_outs, shared)
        tried = knock_outs.genes
        if read_at == self.times[0] or len(tried) < (2 if pairs else 1):
            raise InputError("A screen needs a time after the first, and a gene (two for pairs).")
        earlier = tuple(system.clock.spread_times[:-1].tolist()) if time is None else ()
        request = ScreenRequest(
            tuple(sorted(tried)),
            target if target is None or isinstance(target, str) else tuple(target),
            pairs,
            read_at,
            n_cells,
            seed,
            shared,
            earlier,
        )
        with (
            reporting(progress) as report,
            running(cluster, checkpoint, (system, request)) as units,
        ):
            return run_screen(system, self.reference, request, report, units)

    def drift(self, *, rng: Seed = 0, progress: bool | Progress = True) -> float | None:
        """Measure how far the cells move with no stimulus, as a share of how far they move with it.

        It is near 0 if the starting state sustains itself, and near 1 if the cells change anyway.
        It is None if there is no stimulus, or if the cells do not move in either case.
        """
        with reporting(progress) as report:
            return drift(self._system_of(None), seed_from(rng), progress=report)

    def export(self, path: Location, format: str | None = None, *, overwrite: bool = False) -> None:
        """Write the network as `"beeline"` or `"graphml"`. By default, the suffix decides."""
        file = Path(path).expanduser()
        writer = export_writer(self.edges(), self.system.stimuli, file, format)
        write_outputs({file: writer}, overwrite)

    def to_adata(self) -> ad.AnnData:
        """Return the kinetics in `var`, and the weights in `varp`, with regulators in rows."""
        return network_adata(self.system)

    def save(self, path: Location, *, overwrite: bool = False) -> None:
        """Write one `.h5ad` file, which `load` and plain `anndata.read_h5ad` both open."""
        write_outputs({Path(path).expanduser(): h5ad_writer(self.to_saved())}, overwrite)

    def to_saved(self) -> ad.AnnData:
        """Make the AnnData that `save` writes."""
        return pack_model(self.to_adata(), self.system, None)

    @property
    def _outside_genes(self) -> OutsideGenes | None:
        return None

    @property
    def _non_regulators(self) -> frozenset[str]:
        return frozenset()

    def _system_of(self, sample: str | None) -> System:
        return self.system.for_sample(self._index_of(sample))

    def _index_of(self, sample: str | None) -> int:
        if sample is None:
            return self.default_sample
        if sample not in self.samples and sample in self.system.networks:
            return self.system.networks[sample]
        return locate(sample, self.samples, "sample")

    @cached_property
    def reference(self) -> Reference:
        """With no real cells, the model's own wild type stands in for them."""
        course = read_course(
            self.simulate(n_cells=200, method="stepped", progress=False), ReadOptions()
        )
        return make_reference(self.system, course, course.cells.depth, seed=0)

    def _overview(self) -> Overview:
        return overview("Model", self.system, self.edges())

    def __repr__(self) -> str:
        return str(self._overview())

    def _repr_html_(self) -> str:
        return self._overview().html()
