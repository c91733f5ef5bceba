"""The edge table in the formats of other tools."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from burstflow.errors import InputError
from burstflow.io.names import locate
from burstflow.io.outputs import Writer, csv_writer

FORMATS = ("beeline", "graphml")
_BY_NAME = {"rankededges.csv": "beeline", ".graphml": "graphml"}


def export_writer(
    edges: pd.DataFrame, stimuli: Sequence[str], path: Path, format: str | None = None
) -> Writer:
    """Without a `format`, the name of the file must give it."""
    format = format or _BY_NAME.get(path.name.lower()) or _BY_NAME.get(path.suffix.lower())
    if format is None:
        raise InputError(f"Say what {path} should be with --format beeline or graphml (format=).")
    if FORMATS[locate(format.lower(), FORMATS, "format")] == "beeline":
        return csv_writer(ranked_edges(edges, stimuli), separator="\t")
    return graphml_writer(edges, stimuli)


def ranked_edges(edges: pd.DataFrame, stimuli: Sequence[str]) -> pd.DataFrame:
    """BEELINE knows no stimuli, and ranks by `EdgeWeight`, which is therefore the score."""
    among_genes = edges.loc[~edges["source"].isin(stimuli), ["source", "target", "score"]]
    return among_genes.set_axis(["Gene1", "Gene2", "EdgeWeight"], axis=1)


def graphml_writer(edges: pd.DataFrame, stimuli: Sequence[str]) -> Writer:
    """Every node, and each edge that has a weight, with the table's columns as attributes."""
    import networkx as nx

    graph = nx.DiGraph()
    for name in sorted({*edges["source"], *edges["target"]}):
        graph.add_node(name, name=name, kind="stimulus" if name in stimuli else "gene")
    for edge in edges[edges["weight"] != 0].to_dict("records"):
        interaction = "activates" if edge["weight"] > 0 else "represses"
        graph.add_edge(edge.pop("source"), edge.pop("target"), **edge, interaction=interaction)
    return lambda path: nx.write_graphml(graph, path)
