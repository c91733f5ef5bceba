"""Small inputs that several test files need."""

from dataclasses import replace

import jax
import numpy as np

import burstflow as bf
from burstflow.data.cells import CellTable
from burstflow.data.groups import CellGroup, GroupedCells
from burstflow.inference.padded import sample_padded
from burstflow.inference.pipeline import fit_course
from burstflow.inference.settings import SMALL_ENSEMBLE, Settings
from burstflow.io.reading import read_course
from burstflow.model.conditions import Protocol, perturbed, unperturbed
from burstflow.model.parameters import select


def small_fit(data, **options):
    """A calibrated fit with two members, for checks that do not depend on the ensemble's size."""
    return bf.FittedModel(*fit_course(read_course(data, options), Settings(0, SMALL_ENSEMBLE)))


def parameters_of(model):
    return jax.tree.map(jax.numpy.asarray, select(model.system.ensemble.parameters, 0))


def group_of(counts_by_time, depth=None, times=None):
    """From one genes-by-cells array for each time."""
    counts = np.concatenate(counts_by_time, axis=1)
    return CellGroup(
        counts=counts,
        cells=CellTable(
            {"depth": np.float32(np.ones(counts.shape[1]) if depth is None else depth)}
        ),
        index=np.arange(counts.shape[1]),
        time_index=np.arange(len(counts_by_time)),
        sizes=np.array([cells.shape[1] for cells in counts_by_time]),
        times=12.0 * np.arange(len(counts_by_time)) if times is None else np.asarray(times, float),
        protocol=Protocol(np.zeros(1), unperturbed([[0], [1]], len(counts))),
    )


def knocked_out(group, gene):
    conditions = perturbed(group.protocol.conditions, np.ones(2, bool), gene, "ko")
    return replace(group, protocol=replace(group.protocol, conditions=conditions))


def alone(snapshots):
    return GroupedCells(snapshots.times, (snapshots,))


def padded_cells(counts_by_time, depth=None):
    return sample_padded(alone(group_of(counts_by_time, depth)), 2048, np.random.default_rng(0))


def cells_at(adata, time):
    return adata[adata.obs["time"] == time]


def rewired(model, change, regulators=None, rule="all"):
    """A fitted model with other weights and regulators.

    `change` edits, in place, the weights of members by regulators by targets.
    """
    network, course = model.system.parameters.network, model.fit.course
    weights = np.array(network.weights)
    change(weights[:, 0])
    parameters = replace(model.system.parameters, network=replace(network, weights=weights))
    mask = np.isin(course.genes, regulators or course.genes)
    course = replace(course, design=replace(course.design, regulators=mask, regulator_rule=rule))
    return replace(
        model,
        system=replace(model.system, parameters=parameters),
        fit=replace(model.fit, course=course),
    )
