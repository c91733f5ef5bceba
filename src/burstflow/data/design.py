"""How the cells were treated, and what the user knows of the network beforehand."""

from dataclasses import dataclass
from typing import Literal, cast

import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.model.conditions import Kind, Protocol, perturbed, unperturbed

RegulatorRule = Literal["all", "families", "listed"]
StartState = Literal["steady", "moving", "auto"]

TREATMENT_KINDS = ("none", "ko", "protein_ko", "oe")
ONLY_SAMPLE = "all"
"""The name of the sample where the data have none."""


@dataclass(frozen=True)
class Stimuli:
    """The level of each stimulus over time, in each sample."""

    names: tuple[str, ...]
    changes: Float[np.ndarray, " changes"]
    """The increasing hours, from the first time, at which a level may change."""
    levels: Float[np.ndarray, "samples rows stimuli"]
    """Levels from 0 to 1. Row i holds up to and at `changes[i]`, and the last row from then on."""
    penalty: Float[np.ndarray, " stimuli"]
    """A factor on the penalty of each stimulus's edges."""
    targets: Bool[np.ndarray, "stimuli genes"] | None = None
    """The genes that each stimulus may act on directly. None allows all."""


@dataclass(frozen=True)
class PriorNetwork:
    """The edges that the user expects. The sources are the stimuli, and then the genes."""

    strength: Float[np.ndarray, "sources targets"]
    """The strength of each edge, from 0 for a pair that the prior does not list, to 1."""
    sign: Int[np.ndarray, "sources targets"]
    """The sign of each edge: 1 for activation, -1 for repression, and 0 if it is not stated."""


@dataclass(frozen=True)
class Design:
    """The samples, treatments and stimuli of an experiment, with genes in the course's order.

    Cells of one sample and one treatment form a group. A group with no cells at the first time
    starts from that time's untreated cells: those of its own sample if there are any.
    """

    samples: tuple[str, ...]
    """The samples' names. Predictions are for the first by default."""
    networks: tuple[str, ...]
    """Each sample's condition, if those have their own networks. The first is the reference."""
    treatments: Int[np.ndarray, "treatments genes"]
    """Indices into `TREATMENT_KINDS`, which hold from the first time on. Row 0 is no treatment."""
    requested: Int[np.ndarray, "conditions genes"]
    """The conditions that a project asks to have predicted, coded as the treatments are."""
    requested_remaining: Float[np.ndarray, "conditions genes"]
    """The share of its bursts that a gene keeps, where a requested knock-out is partial."""
    requested_times: Float[np.ndarray, " requested"]
    """The times of those predictions, in the user's unit. With none, they are the measured ones."""
    stimuli: Stimuli
    prior: PriorNetwork | None
    regulators: Bool[np.ndarray, " genes"]
    """The genes that carry the network. Calibration asks much more evidence of the others."""
    regulator_rule: RegulatorRule
    """Whether the regulators are all genes, the known families, or those that the user listed."""
    start_state: StartState
    """Whether the first time's cells would stay as they are with no stimulus, as the user said."""

    def protocol(self, sample: int) -> Protocol:
        """Return a sample's untreated protocol, which also has a change where treatments begin."""
        changes = np.union1d(self.stimuli.changes, [0.0])
        rows = np.searchsorted(self.stimuli.changes, np.append(changes, np.inf))
        n_genes = self.treatments.shape[1]
        return Protocol(changes, unperturbed(self.stimuli.levels[sample, rows], n_genes, sample))


def treated_protocol(wild_type: Protocol, treatment: Int[np.ndarray, " genes"]) -> Protocol:
    """Clamp the treated genes from the first time on."""
    conditions, begun = wild_type.conditions, np.append(wild_type.changes, np.inf) > 0
    for gene in np.flatnonzero(treatment).tolist():
        conditions = perturbed(
            conditions, begun, gene, cast(Kind, TREATMENT_KINDS[treatment[gene]])
        )
    return Protocol(wild_type.changes, conditions)
