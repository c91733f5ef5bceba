"""The recipe for Schiebinger's data, on a simulated reprogramming of the same shape.

The network is invented. It has the study's two stimuli and its 39 times, and in it more Obox6 or
Zfp42 makes more stem cells. The names say nothing about the real genes.
"""

import numpy as np
import pandas as pd
from anndata import AnnData

import burstflow as bf
from benchmarks.commands import run_command
from benchmarks.paper.charts import FOLDER, Out
from benchmarks.scoring import score_network, show

_DAYS = np.union1d(np.arange(0, 18.5, 0.5), [8.25, 8.75])
_STIMULI = "time,Dox,Serum\nD0,1,1\nD8,0,1\n"
_N_GENES = 110
_OVER_EXPRESSED = "Obox6", "Zfp42"
_BASAL = {"Fibroblast": 3, "Transient": -5, "Obox6": -5, "Zfp42": -6, "Stem": -5, "Stromal": -5}
_CORE = [
    ("Dox", "Fibroblast", -8), ("Serum", "Fibroblast", -4), ("Dox", "Transient", 9),
    ("Transient", "Obox6", 4), ("Obox6", "Zfp42", 8), ("Zfp42", "Zfp42", 9), ("Zfp42", "Stem", 10),
    ("Serum", "Stromal", 7), ("Dox", "Stromal", -8), ("Zfp42", "Stromal", -10),
    ("Stromal", "Zfp42", -4),
]  # fmt: skip


def true_model() -> bf.Model:
    """Six core genes. Each of the others follows one of them."""
    rng, edges, basal = np.random.default_rng(0), list(_CORE), dict(_BASAL)
    for number in range(_N_GENES - len(_BASAL)):
        sign = rng.choice([1, -1], p=[0.7, 0.3])
        edges.append((rng.choice(list(_BASAL)), f"g{number}", sign * rng.uniform(7, 11)))
        basal[f"g{number}"] = -4 * sign
    stimuli = {"Dox": {0: 1, 8 * 24: 0}, "Serum": {0: 1}}
    return bf.from_weights(
        edges, basal=basal, burst_size=5, floor=0.01, stimuli=stimuli, times=24 * _DAYS, burn_in=200
    )


def cell_types(cells: AnnData) -> pd.Series:
    """By the most abundant of four marker proteins."""
    markers = {"Fibroblast": "MEF", "Transient": "MET", "Stem": "iPSC", "Stromal": "stromal"}
    return cells.to_df("protein")[list(markers)].idxmax(axis=1).map(markers)


def reprogramming(cells: int = 300, out: Out = FOLDER) -> None:
    """The recipe for Schiebinger's data, by the command line, on a simulation of their shape."""
    truth, folder = true_model(), out / "reprogramming"
    course = bf.datasets.time_course(truth, n_cells=cells, depth_spread=0.4)
    obs = pd.DataFrame({"day": course.obs["time"] / 24, "cell_type": cell_types(course)})
    folder.mkdir(parents=True, exist_ok=True)
    AnnData(course.X, obs=obs, var=course.var[[]]).write_h5ad(folder / "counts.h5ad")
    (folder / "stimuli.csv").write_text(_STIMULI)
    (folder / "genes.txt").write_text("\n".join(_OVER_EXPRESSED))

    def run(*words: object, into: str) -> None:
        run_command(*words, "--out", folder / into, "--overwrite", cache=folder / "compiled")

    given = "--stimulus", folder / "stimuli.csv", "--genes", folder / "genes.txt"
    run(
        "fit",
        folder / "counts.h5ad",
        "--time-key",
        "day",
        "--n-genes",
        _N_GENES,
        *given,
        into="fit",
    )
    edges = pd.read_csv(folder / "fit/edges.csv")
    print(f"Average precision: {score_network(edges, course.uns['true_edges'])['ap']:.2f}")

    def true_share(**perturbation: str) -> float:
        last = truth.simulate(truth.times[-1:], 2048, **perturbation)
        return (cell_types(last) == "iPSC").mean()

    rows = {}
    for gene in _OVER_EXPRESSED:
        run("perturb", folder / "fit/model.h5ad", "--oe", gene, "--times", 18, into=gene)
        found = pd.read_csv(folder / gene / "fates.csv").set_index("cell_type").loc["iPSC"]
        true = {"true wild type": true_share(), "true perturbed": true_share(oe=gene)}
        rows[gene] = true | found["data":"upper"].to_dict()
    show("The share of iPSC on day 18", pd.DataFrame(rows).T)
