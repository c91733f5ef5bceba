"""The keys of model format 2 that record a fit: its data, its settings and what it learnt."""

from dataclasses import asdict, fields, is_dataclass, replace
from typing import Any

import anndata as ad
import numpy as np
from scipy import sparse

from burstflow.data.cells import CellTable
from burstflow.data.course import TimeCourse
from burstflow.data.design import Design, PriorNetwork, Stimuli
from burstflow.inference.hidden import HiddenState
from burstflow.inference.mixture.fitting import Mixture
from burstflow.inference.record import Calibration, Convergence, Fit, OutsideGenes
from burstflow.inference.settings import Settings
from burstflow.io.model_file.values import (
    Stored,
    restore_column,
    restore_names,
    store_column,
    store_names,
)
from burstflow.model.system import System
from burstflow.model.targets import Response, TargetFit, Targets

HIDDEN_LAYERS = ("protein", "activity", "mode")
"""These are not copied into `uns`, since they are large and the AnnData has them as layers."""


def store_fit(fit: Fit) -> Stored:
    """Return the groups of keys that only a fitted model has."""
    columns = fit.course.cells.columns.items()
    stored = {
        "cells": {name: store_column(values) for name, values in columns if name != "name"},
        "data": _store_course(fit.course),
        "options": dict(fit.options),
        "settings": store_settings(fit.settings),
        "tuning": dict(fit.tuning),
        "fit": {
            "versions": store_names(fit.versions),
            "device": fit.device,
            "mixture_shapes": fit.mixture.shapes,
            "mixture_burst_size": fit.mixture.burst_size,
            "mixture_shares": fit.mixture.shares,
            "mean_count": fit.mixture.mean_count,
            "loop_converged": fit.convergence.converged,
            "loop_reason": fit.convergence.reason,
            "loop_movement": fit.convergence.movement,
            "loop_transport_converged": fit.convergence.transport_converged,
            "total_depth": fit.hidden.depth,
            "transport_converged": fit.hidden.transport_converged,
        },
    }
    if (calibration := fit.calibration) is not None:
        stored["calibration"] = {
            "held_out_loss": calibration.held_out_loss,
            "members": calibration.members,
            "diverged": calibration.diverged,
            "steps": calibration.n_steps,
            "steps_suffice": calibration.steps_suffice,
            "steady_start": calibration.steady_start,
            "most_cells": calibration.most_cells,
        }
    if (outside := fit.outside) is not None:
        names = {
            "explained": store_names(outside.explained),
            "unexplained": store_names(outside.unexplained),
        }
        stored["outside"] = names | ({} if outside.fits is None else _store_targets(outside.fits))
    return stored


def restore_fit(stored: Stored, system: System, adata: ad.AnnData) -> Fit:
    cells = CellTable({name: restore_column(values) for name, values in stored["cells"].items()})
    rows, genes = cells.from_user_order(np.arange(len(cells))), np.argsort(system.gene_order)
    cells, entries = cells.assign(name=adata.obs_names.to_numpy(str)[rows]), np.ix_(rows, genes)
    protein, activity, mode = (np.asarray(adata.layers[name])[entries].T for name in HIDDEN_LAYERS)
    fit, calibration, outside = stored["fit"], stored.get("calibration"), stored.get("outside")
    return Fit(
        course=_restore_course(stored["data"], np.asarray(adata.X)[entries], cells, system),
        options=dict(stored["options"]),
        settings=restore_settings(stored["settings"]),
        tuning={name: np.asarray(value).item() for name, value in stored["tuning"].items()},
        versions=restore_names(fit["versions"]),
        device=str(fit["device"]),
        mixture=Mixture(
            shapes=fit["mixture_shapes"],
            burst_size=fit["mixture_burst_size"],
            shares=fit["mixture_shares"],
            mean_count=fit["mean_count"],
        ),
        convergence=Convergence(
            converged=bool(fit["loop_converged"]),
            reason=str(fit["loop_reason"]),
            movement=fit["loop_movement"],
            transport_converged=float(fit["loop_transport_converged"]),
        ),
        calibration=None if calibration is None else _restore_calibration(calibration),
        hidden=HiddenState(
            protein=protein,
            activity=activity,
            mode=mode,
            depth=fit["total_depth"],
            coupling=sparse.csr_array(adata.obsp["coupling"])[rows][:, rows],
            transport_converged=float(fit["transport_converged"]),
        ),
        outside=None if outside is None else _restore_outside(outside),
    )


def store_settings(settings: Settings) -> Stored:
    """Flatten the settings to keys such as `seed` and `loop.penalty`."""
    stored: Stored = {"calibrate": settings.calibration is not None}
    for name, value in asdict(settings).items():
        if isinstance(value, dict):
            stored |= {f"{name}.{key}": item for key, item in value.items()}
        elif value is not None:
            stored[name] = value
    return {
        key: list(value) if isinstance(value, tuple) else value for key, value in stored.items()
    }


def restore_settings(stored: Stored) -> Settings:
    """Rebuild the settings from their flat keys. A key that is missing takes its default."""

    def updated(record: Any, prefix: str) -> Any:
        values = {}
        for name in (field.name for field in fields(record)):
            if is_dataclass(default := getattr(record, name)):
                values[name] = updated(default, f"{prefix}{name}.")
            elif prefix + name in stored:
                value = np.asarray(stored[prefix + name]).tolist()
                values[name] = tuple(value) if isinstance(value, list) else value
        return replace(record, **values)

    settings = updated(Settings(), "")
    return settings if stored.get("calibrate", True) else replace(settings, calibration=None)


def _store_course(course: TimeCourse) -> Stored:
    design = course.design
    stored = {
        "mrna_decay": course.mrna_decay,
        "protein_decay": course.protein_decay,
        "reasons": store_names(course.reasons),
        "notes": store_names(course.notes),
        "treatments": design.treatments,
        "requested": design.requested,
        "requested_remaining": design.requested_remaining,
        "requested_times": design.requested_times,
        "stimulus_changes": design.stimuli.changes,
        "stimulus_levels": design.stimuli.levels,
        "stimulus_penalty": design.stimuli.penalty,
        "regulators": design.regulators,
        "regulator_rule": design.regulator_rule,
        "start_state": design.start_state,
    }
    if design.stimuli.targets is not None:
        stored["stimulus_targets"] = design.stimuli.targets
    if design.prior is not None:
        stored |= {"prior_strength": design.prior.strength, "prior_sign": design.prior.sign}
    return stored


def _restore_course(
    stored: Stored, counts: np.ndarray, cells: CellTable, system: System
) -> TimeCourse:
    prior = None
    if "prior_strength" in stored:
        prior = PriorNetwork(strength=stored["prior_strength"], sign=stored["prior_sign"])
    design = Design(
        samples=tuple(sample.name for sample in system.samples),
        networks=tuple(sample.network for sample in system.samples if sample.network),
        treatments=stored["treatments"],
        requested=stored["requested"],
        requested_remaining=stored.get(
            "requested_remaining", np.zeros_like(stored["requested"], np.float32)
        ),
        requested_times=stored.get("requested_times", np.zeros(0)),
        stimuli=Stimuli(
            names=system.stimuli,
            changes=stored["stimulus_changes"],
            levels=stored["stimulus_levels"],
            penalty=stored["stimulus_penalty"],
            targets=stored.get("stimulus_targets"),
        ),
        prior=prior,
        regulators=stored.get("regulators", np.ones(len(system.genes), bool)),
        regulator_rule=stored.get("regulator_rule", "all"),
        start_state=stored.get("start_state", "auto"),
    )
    return TimeCourse(
        counts=counts,
        cells=cells,
        genes=system.genes,
        gene_order=system.gene_order,
        mrna_decay=stored["mrna_decay"],
        protein_decay=stored["protein_decay"],
        reasons=restore_names(stored["reasons"]),
        design=design,
        clock=system.clock,
        notes=restore_names(stored["notes"]),
    )


def _restore_calibration(stored: Stored) -> Calibration:
    return Calibration(
        held_out_loss=stored["held_out_loss"],
        members=stored["members"],
        diverged=int(stored["diverged"]),
        n_steps=int(stored["steps"]),
        steps_suffice=bool(stored["steps_suffice"]),
        steady_start=bool(stored.get("steady_start", False)),
        most_cells=float(stored.get("most_cells", 400)),
    )


def _store_targets(targets: Targets) -> Stored:
    return {
        key: {
            "sources": fit.response.sources,
            "weights": fit.response.weights,
            "basal": fit.response.basal,
            "floor": fit.response.floor,
            "peak": fit.peak,
            "dispersion": fit.dispersion,
            "improvement": fit.improvement,
        }
        for key, fit in (("best", targets.best), ("alternative", targets.alternative))
    }


def _restore_outside(stored: Stored) -> OutsideGenes:
    def target_fit(fit: Stored) -> TargetFit:
        response = Response(fit["sources"], fit["weights"], fit["basal"], fit["floor"])
        return TargetFit(response, fit["peak"], fit["dispersion"], fit["improvement"])

    fits = None
    if "best" in stored:
        fits = Targets(target_fit(stored["best"]), target_fit(stored["alternative"]))
    return OutsideGenes(
        restore_names(stored["explained"]), fits, restore_names(stored["unexplained"])
    )
