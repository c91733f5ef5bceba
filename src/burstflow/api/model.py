"""A model that can be read, simulated and saved, whether fitted or built by hand."""

from dataclasses import dataclass
from pathlib import Path

import anndata as ad
import pandas as pd
from numpy.typing import ArrayLike

from burstflow.analysis.edges import edge_table
from burstflow.analysis.export import gene_table, network_adata
from burstflow.analysis.simulation import recorded_times, simulate_experiment
from burstflow.api.options import Seed, generator_from, reporting
from burstflow.io.files import Location
from burstflow.io.model_file import pack_model
from burstflow.io.outputs import h5ad_writer, write_outputs
from burstflow.model.system import System
from burstflow.progress import Progress


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A gene network with its kinetics. `from_weights` builds one, and `fit` a `FittedModel`."""

    system: System

    @property
    def genes(self) -> list[str]:
        return [self.system.genes[index] for index in self.system.gene_order]

    @property
    def times(self) -> list[float]:
        """The measured times, in `time_unit`."""
        return [float(time) for time in self.system.clock.times]

    @property
    def time_unit(self) -> str:
        return self.system.clock.unit

    def edges(self) -> pd.DataFrame:
        """Every directed pair once, best first: `source`, `target`, signed `weight`, `score`."""
        return edge_table(self.system)

    def kinetics(self) -> pd.DataFrame:
        """A row for each gene, with its decay rates `d0` and `d1` per hour and its bursts."""
        return gene_table(self.system)

    def simulate(
        self,
        times: ArrayLike | None = None,
        n_cells: int = 500,
        *,
        hidden: bool = False,
        rng: Seed = 0,
        progress: bool | Progress = True,
    ) -> ad.AnnData:
        """Run the exact stochastic model from the first time.

        Args:
            times: What to record, on the data's own time axis. By default, the measured times.
            n_cells: Cells at each time. The same cells are followed: see `obs["lineage"]`.
            hidden: Also return the true `mrna`, `activity` and `mode` of every gene, as layers.
            rng: A seed or a NumPy generator.
            progress: Whether to show a bar in a terminal, or a function to report to.

        Returns:
            Counts in `X`, with `layers["protein"]` and `obs["time"]`.
        """
        recorded = recorded_times(self.system, times, n_cells)
        with reporting(progress) as report:
            return simulate_experiment(
                self.system, self.system.protocol, recorded, n_cells, generator_from(rng),
                hidden=hidden, progress=report,
            )  # fmt: skip

    def to_adata(self) -> ad.AnnData:
        """The genes' kinetics in `var`, and the weights in `varp`, with regulators in rows."""
        return network_adata(self.system)

    def save(self, path: Location, *, overwrite: bool = False) -> None:
        """Write one `.h5ad` file, which `load` and plain `anndata.read_h5ad` both open."""
        write_outputs({Path(path).expanduser(): h5ad_writer(self.to_saved())}, overwrite)

    def to_saved(self) -> ad.AnnData:
        """The AnnData that `save` writes."""
        return pack_model(self.to_adata(), self.system, None)

    def __repr__(self) -> str:
        first, *_, last = self.times
        span = f"{first:g} to {last:g} {self.time_unit}"
        return f"{type(self).__name__}({len(self.genes)} genes, {span})"
