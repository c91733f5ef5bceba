"""Whether the experiments that `suggest` chooses teach more than other experiments do."""

import numpy as np
import pandas as pd

import burstflow as bf
from benchmarks.experiments import edges_of, joined
from benchmarks.scoring import show, verdict
from benchmarks.signed import FIRST_UNTUNED_SEED

_GENES, _CELLS, _EXPERIMENTS = 12, 150, 3


def _effects(model: bf.Model) -> pd.DataFrame:
    """Each knock-out's effect on each other gene at the last time, with a column for each."""
    runs = {
        gene: model.perturb(ko=gene, times=model.times[-1:], n_cells=384).genes.set_index("gene")
        for gene in model.genes
    }
    return pd.DataFrame({gene: run["change"].mask(run["targeted"]) for gene, run in runs.items()})


def _choices(model: bf.FittedModel, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """The rivals are knock-outs, measured at the last time. The hubs are the fitted network's."""
    edges = edges_of(model).query("source != target and source != 'stimulus'")
    hubs = edges["weight"].abs().groupby(edges["source"]).sum().nlargest(_EXPERIMENTS).index
    genes = {"random": rng.choice(model.genes, _EXPERIMENTS, replace=False), "hubs": hubs}
    return {"suggest": model.suggest(_EXPERIMENTS)} | {
        name: pd.DataFrame({"gene": own, "kind": "ko", "time": model.times[-1]})
        for name, own in genes.items()
    }


def suggestions(replicates: int = 5, first_seed: int = FIRST_UNTUNED_SEED) -> None:
    """Add three experiments, refit, and score the knock-outs of the genes that none of them had."""
    rows, with_chosen = [], []
    for seed in range(first_seed, first_seed + replicates):
        truth = bf.datasets.random_signed_network(_GENES, rng=seed)
        rng = np.random.default_rng(seed)
        course = bf.datasets.time_course(truth, n_cells=_CELLS, rng=rng)
        model, true = bf.fit(course), _effects(truth)
        before, row, whole = ((_effects(model) - true) ** 2).sum(), {}, {}
        for name, chosen in _choices(model, rng).items():
            parts = {"control": course.copy()}
            parts["control"].obs[["ko", "oe"]] = "control"
            for gene, kind, time in chosen[["gene", "kind", "time"]].itertuples(index=False):
                parts[gene] = bf.datasets.time_course(
                    truth, [time], _CELLS, rng=rng, **{kind: gene}
                )
                parts[gene].obs[["ko", "oe"]] = "control"
                parts[gene].obs[kind] = gene
            refitted = bf.fit(joined(parts, "experiment"), ko_kind="whole")
            after = ((_effects(refitted) - true) ** 2).sum()
            row[name] = 1 - after.drop(chosen["gene"]).sum() / before.drop(chosen["gene"]).sum()
            whole[name] = 1 - after.sum() / before.sum()
        rows.append(row)
        with_chosen.append(whole)
    show("Fall in the squared error of all the knock-outs", pd.DataFrame(with_chosen))
    show("Fall in the squared error of the other knock-outs", table := pd.DataFrame(rows))
    # A rival that does harm counts as none, since it would otherwise be beaten by less harm.
    fall, rival = table["suggest"].mean(), table.mean().clip(lower=0)
    verdict("lead over 1.5 times that of random genes", fall - 1.5 * rival["random"], at_least=0)
    verdict("lead over the hubs", fall - rival["hubs"], at_least=0)
