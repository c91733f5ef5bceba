"""Simulated experiments that each call for one design, with options that state or ignore it."""

from dataclasses import dataclass, field
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd

import burstflow as bf

_GENES = 12
_TIMES = (0, 5, 12, 22, 36, 52, 72, 96)
_CELLS = 150


@dataclass(frozen=True)
class Case:
    data: ad.AnnData
    truth: pd.DataFrame
    stated: dict[str, Any] = field(default_factory=dict)
    ignored: dict[str, Any] = field(default_factory=dict)


def edges_of(model: bf.Model) -> pd.DataFrame:
    return model.edges().query("score > 0")[["source", "target", "weight"]]


def rebuilt(model: bf.Model, edges: pd.DataFrame | None = None, **changes: Any) -> bf.Model:
    kinetics = model.kinetics().rename(columns={"d0": "mrna_decay", "d1": "protein_decay"})
    options = dict(kinetics.drop(columns="modes").items()) | {"times": _TIMES, "burn_in": 48}
    table = edges_of(model) if edges is None else edges
    return bf.from_weights(table, genes=model.genes, **options | changes)


def joined(parts: dict[str, ad.AnnData], column: str) -> ad.AnnData:
    return ad.concat(parts, label=column, merge="first", uns_merge="first", index_unique="-")


def samples(seed: int) -> Case:
    """Three samples that differ in their basal logits, and in how well each gene is counted."""
    model, rng = bf.datasets.random_signed_network(_GENES, rng=seed), np.random.default_rng(seed)
    kinetics, parts = model.kinetics(), {}
    for name in "ABC":
        own = rebuilt(
            model,
            basal=kinetics["basal"] + rng.normal(0, 1.5, _GENES),
            burst_size=kinetics["burst_size"] * rng.lognormal(0, 0.5, _GENES),
        )
        parts[name] = bf.datasets.time_course(own, n_cells=_CELLS // 2, rng=rng)
    return Case(joined(parts, "sample"), edges_of(model), ignored={"sample_key": "none"})


def knock_outs(seed: int) -> Case:
    """Untreated cells, and after the first time cells with one of four knock-outs."""
    model, rng = bf.datasets.random_signed_network(_GENES, rng=seed), np.random.default_rng(seed)
    regulators = np.setdiff1d(edges_of(model)["source"], model.stimuli)
    parts = {"control": bf.datasets.time_course(model, n_cells=_CELLS // 2, rng=rng)}
    for gene in rng.choice(regulators, 4, replace=False):
        parts[gene] = bf.datasets.time_course(model, _TIMES[1:], _CELLS // 4, rng=rng, ko=gene)
    return Case(joined(parts, "ko"), edges_of(model), ignored={"ko_key": "none"})


def stimuli(seed: int) -> Case:
    """Dox until 36 h, and then serum, which takes over three genes from their regulators.

    Only edges between genes are judged, since a fit that ignores the schedule has other stimuli.
    """
    model, rng = bf.datasets.random_tree(_GENES, rng=seed), np.random.default_rng(seed)
    edges = edges_of(model).replace("stimulus", "dox")
    edges.loc[rng.choice(edges.index[edges["source"] != "dox"], 3, replace=False), "source"] = (
        "serum"
    )
    model = rebuilt(model, edges, stimuli={"dox": {0: 1, 36: 0}, "serum": {36: 1}}, burn_in=5)
    schedule = pd.DataFrame({"time": [0, 36], "dox": [1, 0], "serum": [0, 1]})
    data = bf.datasets.time_course(model, n_cells=_CELLS, rng=rng)
    return Case(data, edges[edges["source"].isin(model.genes)], stated={"stimulus": schedule})


def _beside_switches(
    model: bf.Model, switches: list[str], more: pd.DataFrame | None = None, **options: Any
) -> bf.Model:
    """A switch activates itself, and has long been on in about half of the cells."""
    loops = pd.DataFrame({"source": switches, "target": switches, "weight": 7.6})
    edges = pd.concat([edges_of(model), loops, more])
    genes = np.unique(edges["target"])
    return bf.from_weights(
        edges,
        genes=genes.tolist(),
        basal=dict.fromkeys(genes, -5)
        | dict.fromkeys(switches, -2.9)
        | dict(model.kinetics()["basal"]),
        mrna_decay=0.25,
        protein_decay=0.05,
        times=_TIMES,
        burn_in=400,
        **options,
    )


def growth(seed: int) -> Case:
    """The branching network BN8, in which the cells of one branch die."""
    branching = bf.datasets.benchmark_network("BN8")
    model = rebuilt(branching, growth={"g2": -0.04, "g4": -0.04}, burn_in=5)
    # A part of a larger population, so that few of the cells are siblings.
    crowd = bf.datasets.time_course(model, n_cells=4 * _CELLS, rng=seed)
    return Case(crowd[::4].copy(), edges_of(model), ignored={"growth_key": "none"})


def modes(seed: int) -> Case:
    """In five genes, one switch turns on the highest mode, and another holds a middle one."""
    rng, switches = np.random.default_rng(seed), ["s1", "s2", "s3"]
    graded = [f"m{number}" for number in range(1, 6)]
    rows = [
        (source, gene, weight, mode)
        for gene in graded
        for source, weight, mode in zip(
            rng.permutation(switches)[:2], (10, 20), ("top", "middle"), strict=True
        )
    ]
    is_graded = np.repeat([False, True, False], [4, 5, 3])
    model = _beside_switches(
        bf.datasets.random_tree(4, rng=seed),
        switches,
        pd.DataFrame(rows, columns=["source", "target", "weight", "mode"]),
        middle=dict.fromkeys(graded, 0.3),
        peak_shape=np.where(is_graded, 20, 2),
        burst_size=np.where(is_graded, 5, 50),
    )
    data = bf.datasets.time_course(model, n_cells=_CELLS, rng=rng)
    return Case(data, edges_of(model), ignored={"max_modes": 2})


def _with_prior(seed: int, true_share: float) -> Case:
    model, rng = bf.datasets.random_signed_network(_GENES, rng=seed), np.random.default_rng(seed)
    data, truth = bf.datasets.time_course(model, n_cells=_CELLS, rng=rng), edges_of(model)
    pairs = model.edges().query("source != target and source != 'stimulus'")
    right = pairs.query("weight != 0").sample(frac=true_share, random_state=seed)
    guessed = pairs.drop(right.index).sample(len(truth) - len(right), random_state=seed)
    guessed["weight"] = rng.choice([-1, 1], len(guessed))
    prior = pd.concat([right, guessed])[["source", "target", "weight"]]
    return Case(data, truth, stated={"prior": prior.assign(weight=np.sign(prior["weight"]))})


def good_prior(seed: int) -> Case:
    """As many edges as the network has: 70% of the true ones, and random pairs for the rest."""
    return _with_prior(seed, 0.7)


def random_prior(seed: int) -> Case:
    return _with_prior(seed, 0)


CASES = {
    make.__name__.replace("_", " "): make
    for make in (samples, knock_outs, stimuli, growth, modes, good_prior, random_prior)
}
