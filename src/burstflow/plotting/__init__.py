"""Figures, as `bf.pl`.

A function that draws one panel returns its Axes, and takes `ax=`. One that draws several returns
the Figure, and takes as `ax=` an Axes for each panel.
"""

from burstflow.plotting.checks import convergence, held_out_treatments, validation
from burstflow.plotting.comparison import Comparison, compare
from burstflow.plotting.dynamics import fates, proteins, shares
from burstflow.plotting.embeddings import embedding, shifts, velocity
from burstflow.plotting.fidelity import correlations, marginals, profiles
from burstflow.plotting.graphs import neighbourhood, network
from burstflow.plotting.predictions import gene_changes, perturbation, screen
from burstflow.plotting.weights import regulators, weight_matrix

__all__ = [
    "Comparison",
    "compare",
    "convergence",
    "correlations",
    "embedding",
    "fates",
    "gene_changes",
    "held_out_treatments",
    "marginals",
    "neighbourhood",
    "network",
    "perturbation",
    "profiles",
    "proteins",
    "regulators",
    "screen",
    "shares",
    "shifts",
    "validation",
    "velocity",
    "weight_matrix",
]
