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


def _edges(model: bf.Model) -> pd.DataFrame:
    return model.edges().query("score > 0")[["source", "target", "weight"]]


def _rebuilt(model: bf.Model, edges: pd.DataFrame | None = None, **changes: Any) -> bf.Model:
    kinetics = model.kinetics().rename(columns={"d0": "mrna_decay", "d1": "protein_decay"})
    options = dict(kinetics.drop(columns="modes").items()) | {"times": _TIMES, "burn_in": 48}
    table = _edges(model) if edges is None else edges
    return bf.from_weights(table, genes=model.genes, **options | changes)


def _joined(parts: dict[str, ad.AnnData], column: str) -> ad.AnnData:
    return ad.concat(parts, label=column, merge="first", uns_merge="first", index_unique="-")


def samples(seed: int) -> Case:
    """Three samples that differ in their basal logits, and in how well each gene is counted."""
    model, rng = bf.datasets.random_signed_network(_GENES, rng=seed), np.random.default_rng(seed)
    kinetics, parts = model.kinetics(), {}
    for name in "ABC":
        own = _rebuilt(
            model,
            basal=kinetics["basal"] + rng.normal(0, 1.5, _GENES),
            burst_size=kinetics["burst_size"] * rng.lognormal(0, 0.5, _GENES),
        )
        parts[name] = bf.datasets.time_course(own, n_cells=_CELLS // 2, rng=rng)
    return Case(_joined(parts, "sample"), _edges(model), ignored={"sample_key": "none"})


def knock_outs(seed: int) -> Case:
    """Untreated cells, and after the first time cells with one of four knock-outs."""
    model, rng = bf.datasets.random_signed_network(_GENES, rng=seed), np.random.default_rng(seed)
    regulators = np.setdiff1d(_edges(model)["source"], model.stimuli)
    parts = {"control": bf.datasets.time_course(model, n_cells=_CELLS // 2, rng=rng)}
    for gene in rng.choice(regulators, 4, replace=False):
        parts[gene] = bf.datasets.time_course(model, _TIMES[1:], _CELLS // 4, rng=rng, ko=gene)
    return Case(_joined(parts, "ko"), _edges(model), ignored={"ko_key": "none"})


def stimuli(seed: int) -> Case:
    """Dox until 36 h, and then serum, which takes over three genes from their regulators.

    Only edges between genes are judged, since a fit that ignores the schedule has other stimuli.
    """
    model, rng = bf.datasets.random_tree(_GENES, rng=seed), np.random.default_rng(seed)
    edges = _edges(model).replace("stimulus", "dox")
    edges.loc[rng.choice(edges.index[edges["source"] != "dox"], 3, replace=False), "source"] = (
        "serum"
    )
    model = _rebuilt(model, edges, stimuli={"dox": {0: 1, 36: 0}, "serum": {36: 1}}, burn_in=5)
    schedule = pd.DataFrame({"time": [0, 36], "dox": [1, 0], "serum": [0, 1]})
    data = bf.datasets.time_course(model, n_cells=_CELLS, rng=rng)
    return Case(data, edges[edges["source"].isin(model.genes)], stated={"stimulus": schedule})


def growth(seed: int) -> Case:
    """A tree, beside four switches that nothing regulates but that change how fast cells grow."""
    tree, switches = bf.datasets.random_tree(_GENES - 4, rng=seed), ["s1", "s2", "s3", "s4"]
    model = bf.from_weights(
        [*_edges(tree).itertuples(index=False), *((gene, gene, 7.6) for gene in switches)],
        basal=dict.fromkeys(tree.genes, -5) | dict.fromkeys(switches, -3.6),
        mrna_decay=0.25,
        protein_decay=0.05,
        growth=dict(zip(switches, [0.05, 0.04, -0.04, -0.05], strict=True)),
        times=_TIMES,
        burn_in=400,
    )
    crowd = bf.datasets.time_course(model, n_cells=4 * _CELLS, rng=seed)
    return Case(crowd[::4].copy(), _edges(model), ignored={"growth_key": "none"})


def modes(seed: int) -> Case:
    """Half of the genes have a middle mode, with a regulator of its own."""
    tree, rng = bf.datasets.random_tree(_GENES, rng=seed), np.random.default_rng(seed)
    edges = _edges(tree).assign(mode="top")
    graded = rng.choice(tree.genes, _GENES // 2, replace=False)
    for gene in graded:
        taken = [gene, *edges.loc[edges["target"] == gene, "source"]]
        edges.loc[len(edges)] = rng.choice(np.setdiff1d(tree.genes, taken)), gene, 12.0, "middle"
    is_graded = np.isin(tree.genes, graded)
    model = _rebuilt(
        tree,
        edges,
        middle=dict.fromkeys(graded, 0.25),
        peak_shape=np.where(is_graded, 24, 2),
        burst_size=np.where(is_graded, 5, 50),
        burn_in=5,
    )
    data = bf.datasets.time_course(model, n_cells=_CELLS, rng=rng)
    return Case(data, edges, ignored={"max_modes": 2})


def _with_prior(seed: int, true_share: float) -> Case:
    model, rng = bf.datasets.random_signed_network(_GENES, rng=seed), np.random.default_rng(seed)
    data, truth = bf.datasets.time_course(model, n_cells=_CELLS, rng=rng), _edges(model)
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
