"""Average precision on the paper's nine simulated networks."""

import pandas as pd

import burstflow as bf
from benchmarks.published import (
    NETWORKS,
    TUNING_REPLICATES,
    published_scores,
    replicates,
    simulated,
)
from benchmarks.scoring import score_network, show, verdict


def accuracy(calibrate: bool = True, network: list[str] = NETWORKS) -> None:
    """Average precision on the paper's networks, beside the authors' published scores."""
    rows = []
    for name in network:
        for replicate in replicates(name):
            data = simulated(name, replicate)
            scores = score_network(
                bf.fit(data, calibrate=calibrate).edges(), data.uns["true_edges"]
            )
            rows.append({"network": name, "replicate": replicate, **scores})
    runs = pd.DataFrame(rows)
    show(
        "Each replicate", runs.pivot(index="network", columns="replicate", values="ap").loc[network]
    )

    authors = published_scores().query("method == 'CardamomOT'")
    untuned = runs[~runs["replicate"].isin(TUNING_REPLICATES)]
    table = pd.DataFrame(
        {
            "all": runs.groupby("network")["ap"].mean(),
            "untuned": untuned.groupby("network")["ap"].mean(),
            "trapezoid": runs.groupby("network")["trapezoid"].mean(),
            "authors": authors.groupby("network")["directed_ap"].mean(),
        }
    ).loc[network]
    show("Average precision", pd.concat([table, table.mean().to_frame("mean").T]))
    verdict("mean average precision", table["all"].mean(), at_least=0.71)
    verdict(
        "worst shortfall from the authors", (table["authors"] - table["all"]).max(), at_most=0.08
    )
