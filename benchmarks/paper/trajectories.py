"""Figure 5, S6 and S7: velocities, hidden proteins and couplings."""

from pathlib import Path

import anndata as ad
import pandas as pd
from sklearn.decomposition import PCA

import burstflow as bf
from benchmarks.paper.charts import FOLDER, Out, add_key, bars, keep, panels
from benchmarks.paper.lineages import score_couplings
from benchmarks.paper.variants import DEFAULT, PAPER_STAGES
from benchmarks.paper.velocity import score_hidden_state
from benchmarks.published import SMALL_NETWORKS
from benchmarks.scoring import show, verdict

# As the paper's text has them: what CardamomOT exceeds, and what Reference Fitting reaches.
_QUOTED = {"mRNA velocity": (0.8, 0.0), "protein velocity": (0.75, 0.4)}
_LINEAGE_REPLICATES = 3


def trajectories(replicates: int = 5, out: Out = FOLDER) -> None:
    """Figure 5, S6 and S7: velocities, hidden proteins and couplings, against the truth."""
    states, links, examples = [], [], {}
    for network in SMALL_NETWORKS:
        truth = bf.datasets.benchmark_network(network)
        for seed in range(replicates):
            run, data = {"network": network, "seed": seed}, bf.datasets.time_course(truth, rng=seed)
            for method, model in _fit(data).items():
                states.append(run | {"method": method} | score_hidden_state(model, truth, data))
                examples.setdefault(network, (model, data))
            if seed < _LINEAGE_REPLICATES:
                followed = bf.datasets.time_course(truth, lineages=True, rng=seed)
                links += [run | row for row in score_couplings(_fit(followed), followed)]
    keep(states := pd.DataFrame(states), out, "velocities")
    keep(links := pd.DataFrame(links), out, "couplings")
    _draw_scores(states, links, out)
    _draw_examples(examples, out)
    _judge(states, links)


def _fit(data: ad.AnnData) -> dict[str, bf.FittedModel]:
    return {DEFAULT: bf.fit(data), PAPER_STAGES: bf.fit(data, calibrate=False)}


def _draw_scores(states: pd.DataFrame, links: pd.DataFrame, out: Path) -> None:
    axes = panels(2, 2, (4.6, 2.7))
    for ax, (measure, (authors, rival)) in zip(axes, _QUOTED.items(), strict=False):
        bars(ax, states, "network", measure)
        for name, level, style in [
            ("CardamomOT", authors, "--"),
            ("Reference Fitting", rival, ":"),
        ]:
            ax.axhline(level, color="black", linestyle=style)
            ax.text(3.55, level + 0.02, f"{name}\n(quoted)", fontsize=8)
        ax.set(title=f"Weighted cosine: {measure}", ylabel="", xlim=(-0.5, 5), ylim=(-0.05, 1))
    for ax, space in zip(axes[2:], ("in log counts", "in proteins"), strict=True):
        bars(ax, links, "network", space)
        ax.set(title=f"Descendants, {space}", ylabel="Distance to the true one")
    add_key(axes[-1])
    keep(axes[0].figure, out, "figure-5-scores")


def _draw_examples(examples: dict[str, tuple[bf.FittedModel, ad.AnnData]], out: Path) -> None:
    for space in ("mrna", "protein"):
        streams = bf.pl.velocity(examples["CN5"][0], space=space)
        keep(streams.figure, out, f"figure-5-CN5-{space}")
    axes = iter(panels(len(examples), 2, (2.8, 2.3), sharex="row", sharey="row"))
    for network, (model, data) in examples.items():
        plane = PCA(2).fit(data.layers["protein"])
        for name, cells in {"true": data, "inferred": model.to_adata()}.items():
            ax = next(axes)
            dots = ax.scatter(*plane.transform(cells.layers["protein"]).T, 3, cells.obs["time"])
            ax.set(title=f"{network}: {name} proteins", xticks=[], yticks=[])
    ax.figure.colorbar(dots, ax=ax.figure.axes, label="Time (h)", shrink=0.3)
    keep(ax.figure, out, "supplement-proteins")


def _judge(states: pd.DataFrame, links: pd.DataFrame) -> None:
    hidden, apart = (
        runs.drop(columns="seed").groupby(["method", "network"], sort=False).mean()
        for runs in (states, links)
    )
    show("Against the true hidden state", hidden)
    show("Distance to the true descendant", apart)
    for method in (DEFAULT, PAPER_STAGES):
        for measure, (target, _) in _QUOTED.items():
            verdict(
                f"lowest {measure}, {method}", hidden.loc[method][measure].min(), at_least=target
            )
    baseline = apart.drop([DEFAULT, PAPER_STAGES], level="method").groupby("network").min()
    verdict(
        "worst ratio to the best baseline", (apart.loc[DEFAULT] / baseline).max(None), at_most=1
    )
