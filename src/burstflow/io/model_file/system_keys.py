"""The keys of model format 2 that hold a model that can be run."""

from collections.abc import Mapping

import numpy as np

from burstflow.io.model_file.values import CheckedArrays, Stored, restore_names, store_names
from burstflow.model.conditions import Clamp, Condition, Protocol
from burstflow.model.ensemble import HiddenDepth, SampleEffects
from burstflow.model.growth import Growth
from burstflow.model.parameters import CellState, Kinetics, Network, Parameters
from burstflow.model.system import Clock, Sample, System


def store_system(system: System) -> Stored:
    network, kinetics = system.parameters.network, system.parameters.kinetics
    stored = {
        "genes": store_names(system.genes),
        "gene_order": system.gene_order,
        "stimuli": store_names(system.stimuli),
        "times": system.clock.times,
        "time_unit": system.clock.unit,
        "burn_in": system.burn_in,
        "weights": network.weights,
        "stimulus_weights": network.stimulus_weights,
        "basal": network.basal,
        "mrna_decay": kinetics.mrna_decay,
        "protein_decay": kinetics.protein_decay,
        "peak_shape": kinetics.peak_shape,
        "burst_size": kinetics.burst_size,
        "levels": kinetics.levels,
        "samples": {str(at): _store_sample(one) for at, one in enumerate(system.samples)},
        "treated": {str(at): _store_sample(one) for at, one in enumerate(system.treated)},
    }
    if (growth := system.parameters.growth) is not None:
        stored |= {"growth_weights": growth.weights, "growth_saturation": growth.saturation}
    if system.typical_sources is not None:
        stored["typical_sources"] = system.typical_sources
    return stored


def restore_system(stored: Stored) -> System:
    genes, stimuli = restore_names(stored["genes"]), restore_names(stored["stimuli"])
    sizes = {"genes": len(genes), "stimuli": len(stimuli), "samples": len(stored["samples"])}
    read = CheckedArrays(stored, sizes | {"sources": len(genes) + len(stimuli)})
    network = Network(
        weights=read("weights", "members layers genes genes"),
        stimulus_weights=read("stimulus_weights", "members layers stimuli genes"),
        basal=read("basal", "members samples layers genes"),
    )
    read.sizes["modes"] = read.sizes["layers"] + 1
    kinetics = Kinetics(
        mrna_decay=read("mrna_decay", "members genes"),
        protein_decay=read("protein_decay", "members genes"),
        peak_shape=read("peak_shape", "members genes"),
        burst_size=read("burst_size", "members genes"),
        levels=read("levels", "members modes genes"),
    )
    growth, typical = None, None
    if "growth_weights" in stored:
        axes = "members genes"
        growth = Growth(read("growth_weights", axes), read("growth_saturation", axes))
    if "typical_sources" in stored:
        typical = read("typical_sources", "sources cells")
    clock = Clock(read("times", "times"), str(stored["time_unit"]))

    def samples(numbered: Stored) -> tuple[Sample, ...]:
        return tuple(_restore_sample(numbered[str(at)], read.sizes) for at in range(len(numbered)))

    return System(
        genes=genes,
        gene_order=read("gene_order", "genes"),
        stimuli=stimuli,
        parameters=Parameters(network, kinetics, growth),
        samples=samples(stored["samples"]),
        clock=clock,
        burn_in=float(read("burn_in", "")),
        typical_sources=typical,
        treated=samples(stored["treated"]),
    )


def _store_sample(sample: Sample) -> Stored:
    conditions, effects = sample.protocol.conditions, sample.effects
    stored = {
        "name": sample.name,
        "changes": sample.protocol.changes,
        "stimulus": conditions.stimulus,
        "basal_index": conditions.sample,
        "burst_scale": conditions.bursts.scale,
        "burst_offset": conditions.bursts.offset,
        "protein_scale": conditions.protein.scale,
        "protein_offset": conditions.protein.offset,
        "depths": sample.depths,
        "start_mrna": effects.start.mrna,
        "start_protein": effects.start.protein,
        "depth_log_mean": effects.hidden_depth.log_mean,
        "depth_spread": effects.hidden_depth.spread,
        "depth_tail": effects.hidden_depth.tail,
        "batch_factor": effects.batch_factor,
        "library_factor": effects.library_factor,
    }
    if effects.loadings.size:
        stored["loadings"] = effects.loadings
    if sample.network:
        stored["network"] = sample.network
    if effects.weight_change is not None:
        stored["weight_change"] = effects.weight_change
    return stored


def _restore_sample(stored: Stored, sizes: Mapping[str, int]) -> Sample:
    no_library_effect = np.ones([sizes[axis] for axis in ("members", "times", "genes")], np.float32)
    stored = {"library_factor": no_library_effect, "loadings": no_library_effect[:, :0], **stored}
    read = CheckedArrays(stored, {**sizes, "periods": len(stored["changes"]) + 1})
    conditions = Condition(
        stimulus=read("stimulus", "periods stimuli"),
        sample=read("basal_index", "periods"),
        bursts=Clamp(read("burst_scale", "periods genes"), read("burst_offset", "periods genes")),
        protein=Clamp(
            read("protein_scale", "periods genes"), read("protein_offset", "periods genes")
        ),
    )
    change = None
    if "weight_change" in stored:
        change = read("weight_change", "members layers sources genes")
    effects = SampleEffects(
        start=CellState(
            mrna=read("start_mrna", "members genes starts"),
            protein=read("start_protein", "members genes starts"),
        ),
        hidden_depth=HiddenDepth(
            log_mean=read("depth_log_mean", "members times"),
            spread=read("depth_spread", "members"),
            tail=read("depth_tail", "members"),
        ),
        batch_factor=read("batch_factor", "members genes"),
        library_factor=read("library_factor", "members times genes"),
        loadings=read("loadings", "members factors genes"),
        weight_change=change,
    )
    protocol = Protocol(read("changes", "changes"), conditions)
    depths, network = read("depths", "times quantiles"), str(stored.get("network", ""))
    return Sample(str(stored["name"]), protocol, depths, effects, network)
