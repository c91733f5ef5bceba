from itertools import combinations

import hypothesis.strategies as st
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionStyle, FancyArrowPatch

import burstflow as bf
from burstflow.plotting import palette
from burstflow.plotting.layout import BOX_HEIGHT, arrange, bends_of, boxes_at

EDGES = [("stimulus", "c", 9), ("c", "a", 0.2), ("c", "b", -4), ("a", "c", -2), ("b", "b", 3)]


@pytest.fixture(scope="module")
def small():
    return bf.from_weights(EDGES)


def arrows_of(ax):
    """Each arrow's source, target and sign, as a reader would take them from the picture."""
    names = {text.get_position(): text.get_text() for text in ax.texts}
    signs = {palette.ACTIVATION: 1, palette.REPRESSION: -1}
    return {
        (*(names[end] for end in arrow._posA_posB), signs[to_hex(arrow.get_edgecolor())]): arrow
        for arrow in ax.get_children()
        if isinstance(arrow, FancyArrowPatch)
    }


def test_the_network_has_each_edge_with_its_direction_and_sign(small):
    ax = bf.pl.network(small)
    assert set(arrows_of(ax)) == {(a, b, np.sign(weight)) for a, b, weight in EDGES if a != b}
    assert "activates itself" in [text.get_text() for text in ax.get_legend().get_texts()]
    assert set(arrows_of(bf.pl.network(small, n_edges=1))) == {("stimulus", "c", 1)}
    assert set(arrows_of(bf.pl.network(small, ["a", "b"]))) == set()


def test_only_confident_edges_are_solid(fitted):
    edges = fitted.edges().query("confident and source != target")
    confident = set(zip(edges["source"], edges["target"], np.sign(edges["weight"]), strict=True))
    drawn = arrows_of(bf.pl.network(fitted))
    assert {edge for edge, arrow in drawn.items() if arrow.get_linestyle() == "-"} == confident
    assert set(arrows_of(bf.pl.network(fitted, confident=True))) == confident != set()


def test_an_uncalibrated_network_says_so(paper_fit):
    assert "Not calibrated" in bf.pl.network(paper_fit).get_title("left")
    assert bf.pl.network(paper_fit, confident=True).texts[0].get_text() == "No confident edges"


def test_a_neighbourhood_has_regulators_on_the_left_and_targets_on_the_right(small):
    texts = bf.pl.neighbourhood(small, "c").texts
    sides = {(text.get_text(), np.sign(text.get_position()[0])) for text in texts}
    assert sides == {("c", 0), ("stimulus", -1), ("a", -1), ("a", 1), ("b", 1)}


def test_the_matrix_has_regulators_in_rows(small):
    ax = bf.pl.weight_matrix(small)
    rows, columns = ([t.get_text() for t in axis.get_ticklabels()] for axis in (ax.yaxis, ax.xaxis))
    shown = pd.DataFrame(ax.images[0].get_array(), rows, columns).stack()
    assert shown[shown != 0].to_dict() == pytest.approx({(a, b): w for a, b, w in EDGES})


def test_regulators_are_ranked_without_self_edges_or_stimuli(small):
    ax = bf.pl.regulators(small)
    assert [text.get_text() for text in ax.get_yticklabels()] == ["c", "a"]
    assert [bar.get_width() for bar in ax.containers[0]] == pytest.approx([4.2, 2])


@given(st.lists(st.text("iWx1", min_size=1, max_size=15), min_size=1, max_size=25, unique=True))
def test_no_box_covers_another(names):
    ends = np.random.default_rng(len(names)).choice(names, (len(names), 2))
    boxes = arrange(names, pd.DataFrame(ends, columns=["source", "target"]))
    for one, other in combinations(boxes.itertuples(), 2):
        apart = abs(one.x - other.x) > (one.width + other.width) / 2
        assert apart or abs(one.y - other.y) > BOX_HEIGHT


def test_an_edge_bends_around_a_box_in_its_way():
    boxes = boxes_at(["a", "b", "c"], np.array([[0, 0], [60, -8], [120, 0]]))
    (bend,) = bends_of(boxes, pd.DataFrame({"source": ["a"], "target": ["c"]}))
    curve = ConnectionStyle.Arc3(bend).connect((0, 0), (120, 0))
    middle = [0.25, 0.5, 0.25] @ curve.vertices
    assert abs(middle[1] + 8) > BOX_HEIGHT / 2


@pytest.mark.parametrize("draw", [bf.pl.network, bf.pl.weight_matrix])
def test_a_hundred_names_are_legible(draw):
    ax = draw(bf.from_weights([(f"Gene{n // 3}", f"Gene{n}", 5) for n in range(1, 100)]))
    ax.figure.draw_without_rendering()
    texts = list(ax.texts) or ax.get_yticklabels()
    assert len(texts) >= 100
    assert min(text.get_fontsize() for text in texts) >= 7
    extents = [text.get_window_extent() for text in texts]
    assert not any(one.overlaps(other) for one, other in combinations(extents, 2))


def test_a_given_axes_is_drawn_on(small):
    ax = Figure().add_subplot()
    assert bf.pl.network(small, ax=ax) is ax
    assert len(ax.texts) == 4
