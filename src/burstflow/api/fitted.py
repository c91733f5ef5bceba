"""A model together with the cells that it was fitted on."""

from dataclasses import dataclass

import anndata as ad
import pandas as pd

from burstflow.analysis.edges import edge_table
from burstflow.analysis.export import fitted_adata
from burstflow.analysis.quality import FitQuality, assess_fit
from burstflow.analysis.summary import summarise
from burstflow.api.model import Model
from burstflow.api.options import Seed, generator_from, reporting
from burstflow.inference.loop import Convergence
from burstflow.io.model_file import Fit, pack_model
from burstflow.progress import Progress


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel(Model):
    """What `fit` returns."""

    fit: Fit

    @property
    def convergence(self) -> Convergence:
        """Whether the loop `converged`, and the `reason` that it stopped."""
        return self.fit.inference.convergence

    def edges(self) -> pd.DataFrame:
        """Every directed pair once, best first.

        Columns:
            source, target: The default stimulus is the source `stimulus`.
            weight: The signed effect on the target's logit, averaged over the ensemble.
            score: The ranking.
            confident: Whether the ensemble agrees on the edge. Never, without calibration.
            stability: The share of the members that have the edge. Only with calibration.
            lower, upper: A 90% interval for the weight. Only with calibration.
            unknown: The data never see the source vary, so its edges are unknown, not absent.
            alternatives: Other sources that the data cannot tell from this one, for this target.
        """
        return edge_table(self.system, self.fit)

    def quality(self, *, rng: Seed = 0, progress: bool | Progress = True) -> FitQuality:
        """Simulate freely, and measure the distance to the real cells beside its floor."""
        with reporting(progress) as report:
            return assess_fit(self.system, self.fit.course, generator_from(rng), report)

    def summary(self, *, progress: bool | Progress = True) -> str:
        """What was read and assumed, how the fit ended, and how well it gives back the data."""
        return summarise(self.fit, self.edges(), self.quality(progress=progress))

    def to_adata(self) -> ad.AnnData:
        """The real cells, with their proteins, modes, velocities and couplings."""
        return fitted_adata(self.system, self.fit)

    def to_saved(self) -> ad.AnnData:
        return pack_model(self.to_adata(), self.system, self.fit)
