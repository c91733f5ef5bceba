"""The constants of inference that were tuned, each with the data that it was set on.

Their values are saved with every model. Constants that only bound memory, or keep arithmetic
finite, stay beside their code.
"""

from dataclasses import dataclass, field
from typing import Any

_NETWORKS = "Replicates 2 to 5 of the paper's networks, and signed networks of 16 genes."
_DESIGNS = "Simulated experiments with the design that the constant is for."
_LINEAGES = "Simulated cells whose true proteins and descendants are known."
_KNOCK_DOWNS = "Real knock-downs in the cells of Semrau and of Klein, and signed networks."
_NULLS = "Signed networks, and unregulated genes with library effects, a cycle or two cell types."
_RENGE = "RENGE's knock-outs of PRDM14, NANOG and RUNX1T1, left out together, and signed networks."
_SEMRAU = "Held-out cells of the Semrau time course."


def _tuned(value: float, set_on: str) -> Any:
    return field(default=value, metadata={"set_on": set_on})


@dataclass(frozen=True)
class Tuning:
    # The mixture
    mode_separation: float = _tuned(2.5, _DESIGNS)
    """Neighbouring modes of a gene lie at least this many standard deviations apart."""
    smallest_mode_share: float = _tuned(0.2, _DESIGNS)
    """Each mode holds at least this share of the cells at some time."""
    mode_gain_per_cell: float = _tuned(0.02, _DESIGNS)
    """A further mode must raise the log-likelihood by this much for each cell."""

    # The paper's stages
    count_weight: float = _tuned(0.6, _NETWORKS)
    """The weight of a cell's count in its mRNA proxy. Its mode's level has the rest."""
    network_weight: float = _tuned(0.5, _NETWORKS)
    """The weight of the network's log odds in assigning a mode, beside 1 for the count's."""
    first_protein_share: float = _tuned(0.7, _NETWORKS)
    """The first time's proteins, whose past is unknown, as a share of their mRNA proxy."""
    lowest_temperature: float = _tuned(0.1, _NETWORKS)
    """The loop's entropic regularisation falls to this."""
    last_pass_temperature: float = _tuned(0.5, _LINEAGES)
    sample_penalty: float = _tuned(0.2, _DESIGNS)
    """The L1 weight of a sample's own basal logits, as a share of an edge's."""
    rate_observations: float = _tuned(30, _NETWORKS)
    """The trajectories count as this many independent observations of each decay rate."""

    # A prior network
    deepest_discount: float = _tuned(0.1, _DESIGNS)
    discount_pseudoweight: float = _tuned(10.0, _DESIGNS)
    """This much weight is added to both sides of the prior's agreement with the fit."""
    discount_power: float = _tuned(1.3, _DESIGNS)
    unlisted_share: float = _tuned(0.4, _DESIGNS)
    """This share of the discount, on the log scale, is charged to the unlisted edges instead."""

    # Clones, and a network for each condition
    barcode_error: float = _tuned(0.05, _DESIGNS)
    """The prior probability that a cell's barcode is not that of its clone."""
    clone_weight: float = _tuned(2.5, _DESIGNS)
    """The weight of the covariance between relatives in the likelihood."""
    rewiring_cost: float = _tuned(2.2, _DESIGNS)
    """The L1 weight of a difference between two conditions, over that of an edge."""
    rewiring_concavity: float = _tuned(1.0, _DESIGNS)
    """That weight is divided by `1 + concavity |difference|`, since changes are few and large."""

    # Calibration's likelihood
    saturation: float = _tuned(2.5, _NETWORKS)
    """A count's feature is `(1 - l)^X`, and `l` is this over the gene's mean count when active."""
    largest_feature_scale: float = _tuned(0.7, _NETWORKS)
    variance_floor: float = _tuned(0.015, _NETWORKS)
    """This is added to the diagonal of the simulated and of the observed covariance."""
    broad_scale: float = _tuned(0.25, _NETWORKS)
    """The broad feature has this share of `l`, so that it saturates at higher counts."""
    broad_variance_floor: float = _tuned(0.002, _NETWORKS)
    broad_sharpness: float = _tuned(4, _SEMRAU)
    """This is `k` in the broad feature's loss, `log(1 + k z^2) / 4`."""
    broad_weight: float = _tuned(1.0, _NETWORKS)
    trusted_cells: float = _tuned(400, _NETWORKS)
    """A snapshot may count as this many cells, however poorly the model fits."""
    misfit_tolerance: float = _tuned(2.0, _NETWORKS)
    """More cells count until the summed misfit is this multiple of what sampling gives."""
    floor_power: float = _tuned(0.7, _NETWORKS)
    """Beyond the trusted cells, the variance floor falls as this power of their number."""

    # Variation that is not regulation
    library_caution: float = _tuned(0.85, _NULLS)
    """The library factors' prior has this share of the variance that their roughness shows."""
    library_pace: float = _tuned(0.015, _NULLS)
    largest_library_spread: float = _tuned(0.4, _NULLS)
    """Beyond this, the library factors would take over real changes that are fast."""
    hidden_factors: int = _tuned(2, _NULLS)
    loading_penalty: float = _tuned(5.0, _NULLS)
    """The L1 weight of a hidden factor's loading, for 1,000 cells."""
    loading_jitter: float = _tuned(0.03, _NULLS)

    # Calibration's priors
    rest_weight: float = _tuned(0.2, _NETWORKS)
    """Each first cell counts this much towards the assumption that it is at rest."""
    most_inherited_protein: float = _tuned(1.5, "Fits of the Semrau time course.")
    """A starting protein is at most this multiple of what full activity sustains."""
    ridge_per_gene: float = _tuned(0.0012, _NETWORKS)
    in_degree_power: float = _tuned(2.0, _NETWORKS)
    in_degree_pseudoweight: float = _tuned(3, _NETWORKS)
    sign_power: float = _tuned(0.4, _NETWORKS)
    sign_pseudoweight: float = _tuned(10, _NETWORKS)
    concavity: float = _tuned(0.2, _NETWORKS)
    """The L1 weight of an edge `w` is divided by `1 + concavity |w|`."""
    speed_cost: float = _tuned(0.45, _NETWORKS)
    """The log of a speed-up of stated rates costs this share of the edges' L1 penalty."""
    library_depth_scale: float = _tuned(0.14, _NETWORKS)
    """The scale of the Student prior on each library's hidden log depth."""
    depth_genes: float = _tuned(5, _NETWORKS)
    """With about this many genes or fewer, a change of all of them is not put down to depth."""
    depth_spread_penalty: float = _tuned(5.0, _NETWORKS)

    non_regulator_cost: float = _tuned(30, _KNOCK_DOWNS)
    """The factor on the L1 weight of an edge from a gene outside the families of regulators."""
    coexpression_size: float = _tuned(10, _KNOCK_DOWNS)
    """A pattern of co-expression has weights of this size, over the number of regulators."""
    coexpression_ridge: float = _tuned(1.5, _KNOCK_DOWNS)
    """The ridge penalty, for each cell, of the regressions that make those patterns."""
    coexpression_limit: float = _tuned(0.3, _KNOCK_DOWNS)
    """Co-expression adds at most this to a weight, so that alone it makes no edge confident."""
    agreement_discount: float = _tuned(0.4, _NETWORKS)
    """The log of an edge's L1 weight falls by up to this, where co-expression has its sign."""
    disagreement_cost: float = _tuned(2.0, _RENGE)
    """It rises by up to this, where co-expression has the other sign."""

    # A steady start
    control_weight: float = _tuned(2, _KNOCK_DOWNS)
    """The simulated control counts as this many times the cells of the first time."""
    first_control_weight: float = _tuned(0.03, _NETWORKS)
    control_ramp: float = _tuned(0.6, _NETWORKS)
    """Over this share of a trial's steps, the control's weight rises from the share above."""
    steady_penalty: float = _tuned(1.25, _KNOCK_DOWNS)
    """The L1 weight for one group of 1,000 cells."""
    cell_penalty_power: float = _tuned(0.35, _NETWORKS)
    """That weight grows as this power of the number of cells."""
    group_penalty_power: float = _tuned(0.65, _RENGE)
    """That weight grows as this power of the number of groups."""
    stimulus_barrier: float = _tuned(30, _KNOCK_DOWNS)
    """A stimulus's edge has this much more than a gene's L1 weight, while it is near 0."""
    stimulus_reach: float = _tuned(0.3, _KNOCK_DOWNS)
    """The barrier is halved when the stimuli's absolute weights sum to this for each gene."""
    steady_margin: float = _tuned(0.65, "Semrau, Klein and RENGE, which are at rest, and Kameneva.")
    """A moving start must lower the held-out loss by this much for each gene and 1,000 cells."""

    # Calibration's optimiser
    momentum: float = _tuned(0.8, _NETWORKS)
    second_momentum: float = _tuned(0.98, _NETWORKS)
    adam_epsilon: float = _tuned(1.0, _NETWORKS)
    """It is large, so that a parameter that the data barely constrain does not wander."""
    basis_retention: float = _tuned(0.99, _NETWORKS)
    """The gradients' covariance keeps this share of its weight from one step to the next."""
    steps_per_basis: int = _tuned(25, _NETWORKS)
    proximal_rounds: int = _tuned(3, _NETWORKS)
    last_pace: float = _tuned(0.3, _NETWORKS)
    """The network's step size decays to this share over a run."""
    typical_lifetimes: float = _tuned(20, _NETWORKS)
    """A course tends to last about this many lifetimes of mRNA."""
    speed_reach: float = _tuned(5, _NETWORKS)
    """A trial finds rates that are off by up to this factor."""
    warm_up_steps: int = _tuned(20, _NETWORKS)
    averaged_share: float = _tuned(0.4, _NETWORKS)
    """The result is the mean over this share of the steps, which are the last."""
    genes_at_full_step: float = _tuned(14, "The agreement of two seeds on about 100 genes.")
    covariance_retention: float = _tuned(0.8, _NETWORKS)
    """The pooled covariance keeps this share of its weight from one step to the next."""
    fewest_particles: int = _tuned(128, _NETWORKS)
    particles_per_gene: float = _tuned(1.9, _NETWORKS)
    """The pooled covariance stands for at least this many particles for each gene."""
    cells_per_particle: float = _tuned(3.5, _NETWORKS)
    group_pace: float = _tuned(0.5, _DESIGNS)
    """The step sizes are divided by this power of the number of groups."""
    most_effort: float = _tuned(3, _DESIGNS)
    """Many groups take up to this many times the steps of one."""
    step_tolerance: float = _tuned(1.4, "The run time of one replicate of Trees100.")
    """A simulated step may be this many times too long before the grid counts as coarse."""

    # The ensemble, and the cells that it traces
    held_out_share: float = _tuned(0.2, _NETWORKS)
    penalty_spread: float = _tuned(0.3, _NETWORKS)
    """The standard deviation of the log of each member's random factor on each edge's penalty."""
    ridge: float = _tuned(0.002, _LINEAGES)
    """The ridge penalty, for each cell, of regressions on bounded features of the counts."""
    residual_floor: float = _tuned(0.005, _LINEAGES)
    protein_scale: float = _tuned(0.2, _LINEAGES)
    """The final transport measures a descendant's error in protein on this scale."""
    tracing_temperature: float = _tuned(0.2, _LINEAGES)
    """At 1 the coupling is near the model's posterior. Lower, it favours the likeliest links."""


TUNING = Tuning()
