"""What lineage barcodes, and growth from signatures, do for the fates of early cells."""

import anndata as ad
import jax
import numpy as np
import pandas as pd

import burstflow as bf
from benchmarks.scoring import score_network, show, verdict
from benchmarks.signed import FIRST_UNTUNED_SEED
from burstflow.arrays import random_key
from burstflow.model import exact
from burstflow.model.parameters import select
from burstflow.model.population import simulate_population
from burstflow.preprocessing.growth import DEATH_GENES

_CLONES = 150
_SISTER_HOURS = 6.0
_EARLY = "12 <= time <= 48"
_DEATH_RATE = 0.04


def with_sisters(model: bf.Model, seed: int) -> ad.AnnData:
    """Follow each clone through time. The cell that is sequenced left its line six hours before."""
    system, rng = model.system, np.random.default_rng(seed)
    parameters, hours = select(system.parameters, 0), system.clock.measured_hours
    divisions = np.maximum(hours - _SISTER_HOURS, 0)
    distinct, at = np.unique(divisions, return_inverse=True)
    lines = simulate_population(system, system.protocol, distinct, _CLONES, rng).cells
    keys = jax.random.split(random_key([0, seed]), len(hours))
    sisters = [
        exact.advance(parameters, select(lines, line), system.protocol.after(0), lead, key)[0]
        for line, lead, key in zip(at, np.float32(hours - divisions), keys, strict=True)
    ]
    order, unit = system.gene_order, parameters.kinetics.peak_count[:, None]
    obs = pd.DataFrame(
        {"time": np.repeat(hours, _CLONES), "line": np.tile(np.arange(_CLONES), len(hours))}
    )
    return ad.AnnData(
        rng.poisson(np.hstack([unit * one.mrna for one in sisters])[order].T),
        obs=obs.rename(index=str),
        var=model.kinetics()[["d0", "d1"]],
        layers={"protein": np.hstack([one.protein for one in sisters])[order].T},
        uns={"true_edges": model.edges().query("weight != 0")[["source", "target", "weight"]]},
    )


def barcoded(data: ad.AnnData, share: float, wrong: float, seed: int) -> ad.AnnData:
    """Give this share of the clones a barcode. This share of their cells gets another's."""
    rng, line, n_barcodes = np.random.default_rng(seed), data.obs["line"], int(share * _CLONES)
    read = np.where(
        rng.random(len(line)) < wrong, rng.integers(n_barcodes or 1, size=len(line)), line
    )
    data = data.copy()
    data.obs["clone"] = np.where(line < n_barcodes, read, np.nan)
    return data


def _with_branches(data: ad.AnnData, line: str) -> ad.AnnData:
    """Type each cell of BN8 by its branch, and note the branch in which its line ends."""
    protein = data.to_df("protein")
    data.obs["cell_type"] = np.where(protein["g2"] > protein["g3"], "g2", "g3")
    data.obs["fate"] = data.obs.groupby(line)["cell_type"].transform("last")
    return data


def _fate_error(data: ad.AnnData, **options: object) -> float:
    """The mean probability that an early cell is given of the branch that it does not end in."""
    fates, early = bf.fit(data, **options).fates(), data.obs.query(_EARLY)
    return float((fates.loc[early.index, "g2"] - (early["fate"] == "g2")).abs().mean())


def clones(replicates: int = 5, first_seed: int = FIRST_UNTUNED_SEED) -> None:
    """Barcodes on half of the cells: fates on BN8, and the edges of signed networks of 12 genes."""
    designs, rows = {"none": (0, 0), "half": (0.5, 0), "5% wrong": (0.5, 0.05)}, []
    for seed in range(first_seed, first_seed + replicates):
        branching = _with_branches(with_sisters(bf.datasets.benchmark_network("BN8"), seed), "line")
        signed = with_sisters(bf.datasets.random_signed_network(12, rng=seed), seed)
        for name, design in designs.items():
            edges = bf.fit(barcoded(signed, *design, seed)).edges()
            precision = score_network(edges, signed.uns["true_edges"])["ap"]
            rows.append([name, _fate_error(barcoded(branching, *design, seed)), precision])
    runs = pd.DataFrame(rows, columns=["barcodes", "fate error", "ap"])
    show("Mean over the seeds", table := runs.groupby("barcodes", sort=False).mean())
    gain = table - table.loc["none"]
    fall = -gain.loc["half", "fate error"] / table.loc["none", "fate error"]
    verdict("fall in the error of fates", fall, at_least=1 / 3)
    verdict("gain in average precision", gain.loc["half", "ap"], at_least=0.05)
    # A loss is no gain, so no share of it can meet the target.
    helps = gain.loc["half"] * [-1, 1] > 0
    for measure, kept in (gain.loc["5% wrong"] / gain.loc["half"].where(helps)).items():
        verdict(f"share of the gain in {measure} that wrong barcodes leave", kept, at_least=0.8)


def dying_branch(seed: int) -> ad.AnnData:
    """BN8, whose cells die as they make g4. Twenty genes of the death signature follow suit."""
    rng, n_lines = np.random.default_rng(seed), 16 * _CLONES
    model = bf.datasets.benchmark_network("BN8")
    data = bf.datasets.time_course(model, n_cells=n_lines, lineages=True, rng=rng)
    data = _with_branches(data, "lineage")
    dying = data.to_df("protein")["g4"].clip(0, 1).to_numpy()
    data.obs["net_rate"] = -_DEATH_RATE * dying
    by_time = data.obs["net_rate"].to_numpy().reshape(-1, n_lines)
    steps = np.diff(model.times)[:, None] * (by_time[1:] + by_time[:-1]) / 2
    survival = np.exp(np.vstack([np.zeros(n_lines), steps]).cumsum(axis=0))
    drawn = np.concatenate(
        [
            time * n_lines + rng.choice(n_lines, _CLONES, replace=False, p=chance / chance.sum())
            for time, chance in enumerate(survival)
        ]
    )
    markers = rng.negative_binomial(2, 2 / (2 + 0.5 + 1.5 * dying[drawn, None]), (len(drawn), 20))
    var = data.var[["d0", "d1"]].reindex([*data.var_names, *DEATH_GENES[:20]])
    obs = data.obs[["time", "cell_type", "fate", "net_rate"]].iloc[drawn]
    return ad.AnnData(np.hstack([data.X[drawn], markers]), obs=obs, var=var)


def growth_signatures(replicates: int = 5, first_seed: int = FIRST_UNTUNED_SEED) -> None:
    """The error of early cells' fates with no growth, with signatures, and with the true rates."""
    designs = {
        "none": {},
        "signatures": {"growth": "cell-cycle"},
        "true": {"growth_key": "net_rate"},
    }
    network = {"genes": bf.datasets.benchmark_network("BN8").genes, "n_genes": 1}
    table = pd.DataFrame(
        {name: _fate_error(data, **network, **options) for name, options in designs.items()}
        for data in map(dying_branch, range(first_seed, first_seed + replicates))
    )
    show("Error of early cells' fates", table)
    gain = table["none"].mean() - table.mean()
    verdict("share of the true rates' gain", gain["signatures"] / gain["true"], at_least=2 / 3)
