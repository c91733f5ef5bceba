"""A model and its cells as one AnnData, in the user's own order of cells and genes."""

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

from burstflow.analysis.cell_types import name_cells
from burstflow.analysis.fates import fate_probabilities
from burstflow.analysis.velocity import cell_velocities
from burstflow.analysis.weights import member_weights
from burstflow.io.groups import design_columns
from burstflow.io.model_file import Fit
from burstflow.model.parameters import count_modes
from burstflow.model.system import System


def gene_table(system: System) -> pd.DataFrame:
    """Each gene's kinetics, averaged over the ensemble. `d0` and `d1` are per hour."""
    parameters = system.parameters
    n_modes = count_modes(parameters.kinetics.levels[0])
    columns = {
        "d0": parameters.kinetics.mrna_decay,
        "d1": parameters.kinetics.protein_decay,
        "peak_shape": parameters.kinetics.peak_shape,
        "burst_size": parameters.kinetics.burst_size,
        "floor": parameters.kinetics.levels[:, 0],
        "basal": parameters.network.basal[:, :, 0].mean(axis=1),
    }
    means = {name: values.mean(axis=0) for name, values in columns.items()}
    return pd.DataFrame(means | {"modes": n_modes}, index=list(system.genes)).iloc[
        system.gene_order
    ]


def network_adata(system: System) -> ad.AnnData:
    """The genes and their network, with no cells."""
    order, n_stimuli = system.gene_order, len(system.stimuli)
    weights = member_weights(system).mean(axis=0)[:, order]
    return ad.AnnData(
        np.zeros((0, len(order)), np.int32),
        var=gene_table(system),
        varp={"weight": weights[n_stimuli:][order]},
        varm={"stimulus_weight": weights[:n_stimuli].T},
        uns={"time_unit": system.clock.unit},
    )


def fitted_adata(system: System, fit: Fit) -> ad.AnnData:
    course, hidden, network = fit.course, fit.inference.hidden, network_adata(system)
    cells, place = course.cell_order, np.ix_(course.cell_order, course.gene_order)
    obs = pd.DataFrame(
        {"time": course.clock.times[course.time_index], "depth": course.depth}, course.cell_names
    )
    obs = obs.assign(**design_columns(course, np.arange(len(obs))))
    labels = pd.Categorical(name_cells(course, fit.settings.seed))
    obs["cluster" if course.cell_types is None else "cell_type"] = labels
    fate_names, fates = fate_probabilities(fit, np.asarray(labels))
    velocities = cell_velocities(system, fit)
    layers = {
        "protein": hidden.protein,
        "activity": hidden.activity,
        "mode": hidden.mode,
        "Ms": velocities.mrna,
        "velocity": velocities.mrna_velocity,
        "protein_velocity": velocities.protein_velocity,
    }
    return ad.AnnData(
        course.counts[place],
        obs=obs.iloc[cells],
        layers={name: values.T[place] for name, values in layers.items()},
        obsp={"coupling": sparse.csr_matrix(hidden.coupling[cells][:, cells])},
        obsm={"fates": fates[cells]},
        var=network.var.assign(reason=np.array(course.reasons)[course.gene_order]),
        varp=network.varp,
        varm=network.varm,
        uns={**network.uns, "fate_names": fate_names},
    )
