"""Checksums that tie a table of results to the data or the model that it came from."""

import zlib
from collections.abc import Iterable
from dataclasses import astuple

import jax
import numpy as np

from burstflow.data.course import TimeCourse
from burstflow.inference.settings import Settings
from burstflow.model.system import System


def fit_checksum(course: TimeCourse, settings: Settings) -> str:
    """Cover all that the user chooses about a fit, apart from its seed."""
    cells, design = course.cells, course.design
    counts = course.genes, course.counts, course.clock.measured_hours[course.time_index]
    columns = cells.sample, cells.treatment, cells.depth, cells.growth_rate, cells.clone
    rates = course.mrna_decay, course.protein_decay
    treatment = design.treatments, astuple(design.stimuli), design.start_state, design.networks
    prior = design.prior and astuple(design.prior), design.regulators, design.regulator_rule
    method = settings.calibration is not None, settings.most_modes
    return _checksum(jax.tree.leaves([counts, columns, rates, treatment, prior, method]))


def model_checksum(system: System) -> str:
    return _checksum(jax.tree.leaves([system.genes, system.parameters]))


def _checksum(parts: Iterable[object]) -> str:
    """Numbers count in single precision, so that saving and loading them changes nothing."""
    checksum = 0
    for part in parts:
        data = part.encode() if isinstance(part, str) else np.asarray(part, "<f4").tobytes()
        checksum = zlib.crc32(data + b"\n", checksum)
    return f"crc-{checksum:08x}"
