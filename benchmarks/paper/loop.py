"""S8 and S11: how the loop converges, and how fine its grid of switch times must be."""

import pandas as pd

import burstflow as bf
from benchmarks.paper.charts import FOLDER, Out, add_key, keep, lines, panels
from benchmarks.paper.variants import after_rounds, edges_by_variant, paper_stages
from benchmarks.published import untuned_small_runs
from benchmarks.scoring import score_network, show

_ROUNDS, _POINTS, _MOVEMENT = "Rounds", "Points of the switch-time grid", "Movement of the network"
_VARIANTS = {(_ROUNDS, count): after_rounds(count) for count in (1, 2, 3, 5, 10, 20, 40)} | {
    (_POINTS, count): paper_stages(switch_points=count) for count in (1, 2, 5, 10, 25, 50)
}


def loop(replicates: int = 6, out: Out = FOLDER) -> None:
    """S8 and S11: the paper's stages, by rounds of the loop and by grid of switch times."""
    rows, moves = [], []
    for network, replicate, data in untuned_small_runs(replicates):
        run = {"network": network, "replicate": replicate}
        for (setting, count), edges in edges_by_variant(data, _VARIANTS):
            ap = score_network(edges, data.uns["true_edges"])["ap"]
            rows.append(run | {"setting": setting, "count": count, "Average precision": ap})
        movement = bf.fit(data, calibrate=False).convergence.movement
        moves += [run | {_ROUNDS: at, _MOVEMENT: size} for at, size in enumerate(movement, 1)]
    keep(runs := pd.DataFrame(rows), out, "loop")
    keep(movements := pd.DataFrame(moves), out, "loop-movement")

    moving, *scored = panels(1, 3, (3.4, 3.2))
    lines(moving, movements, _ROUNDS, _MOVEMENT, "network")
    moving.set_yscale("log")
    for ax, (setting, own) in zip(scored, runs.groupby("setting", sort=False), strict=True):
        lines(ax, own, "count", "Average precision", "network")
        ax.set(xlabel=setting, xscale="log", ylim=(0.4, 1.02))
        ax.set_xticks(counts := own["count"].unique(), counts)
        ax.minorticks_off()
        table = own.pivot_table("Average precision", "count", "network", sort=False)
        show(setting, table.assign(mean=table.mean(axis=1)))
    add_key(moving)
    keep(moving.figure, out, "supplement-loop")
    last = movements.groupby(["network", "replicate"], sort=False)[_ROUNDS].max()
    show("Rounds until the loop stops", last.groupby("network", sort=False).agg(["min", "max"]))
