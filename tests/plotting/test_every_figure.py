"""What holds for all figures: names stay text, settings stay put, and mistakes are explained."""

from contextvars import Context
from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import burstflow as bf
from tests.awkward import GENES, TYPES, awkward_fit, validation_of


@pytest.fixture(scope="module")
def awkward(_course):
    return awkward_fit(_course)


def texts_of(drawn):
    """What a reader sees, from the figure as it is rendered."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        drawn.figure.savefig(image := BytesIO(), format="svg")
    return "\n".join(
        filter(None, (e.text for e in ElementTree.fromstring(image.getvalue()).iter()))
    )


def test_names_stay_text_and_no_setting_changes(awkward):
    before, types = dict(matplotlib.rcParams), list(TYPES.values())
    comparison = bf.pl.compare(awkward)
    result = awkward.perturb(ko=GENES[3], n_cells=200)
    for drawn, names in [
        (bf.pl.network(awkward), GENES),
        (bf.pl.neighbourhood(awkward, GENES[3]), GENES[3:]),
        (bf.pl.weight_matrix(awkward), GENES),
        (bf.pl.regulators(awkward), [GENES[0], GENES[3]]),
        (bf.pl.profiles(comparison), GENES),
        (bf.pl.marginals(comparison, times=24), GENES),
        (bf.pl.embedding(comparison, "pca", color="cell_type"), types),
        (bf.pl.velocity(awkward, "pca", space="mrna", color="cell_type"), types),
        (bf.pl.shares(comparison), types),
        (bf.pl.fates(awkward), types),
        (bf.pl.proteins(awkward), GENES),
        (bf.pl.perturbation(result), [GENES[3], *types]),
        (bf.pl.gene_changes(result, GENES), GENES),
        (bf.pl.screen(awkward.screen(types[0], n_cells=200)), [*GENES, types[0]]),
    ]:
        seen = texts_of(drawn)
        assert [name for name in names if name not in seen] == []
    assert dict(matplotlib.rcParams) == before


def test_the_four_ways_are_the_columns_of_the_table(paper_fit):
    result = paper_fit.perturb(ko="g3", times=[48, 50], n_cells=200)
    table = result.fates.query("time == 48")
    bars = [list(one.datavalues) for one in bf.pl.perturbation(result, 48).containers]
    assert bars == table[["data", "wild_type", "single_gene", "perturbed"]].T.to_numpy().tolist()
    assert len(bf.pl.perturbation(result).containers) == 3  # No cell was measured at 50.


def test_long_names_do_not_squeeze_the_axes(paper_fit):
    result = paper_fit.perturb(ko="g3", times=[48], n_cells=200)
    long = replace(result, fates=result.fates.assign(cell_type=result.fates["cell_type"] * 20))
    axes = [bf.pl.perturbation(one) for one in (result, long)]
    for ax in axes:
        ax.figure.draw_without_rendering()
    assert axes[1].bbox.width == pytest.approx(axes[0].bbox.width, rel=0.1)


def test_a_screen_marks_predictions_in_doubt(paper_fit):
    table = paper_fit.screen(n_cells=200).assign(extrapolated=False, unknown=False)
    table.loc[1, "extrapolated"], table.loc[2, "unknown"] = True, True
    (bars,) = (ax := bf.pl.screen(table, n_conditions=4)).containers
    assert list(bars.datavalues) == list(table["effect"][:4])
    assert [bool(bar.get_hatch()) for bar in bars] == [False, True, True, False]
    assert len(ax.get_legend().get_texts()) == 2


def test_convergence_and_validation_show_their_records(fitted):
    assert list(bf.pl.convergence(fitted).lines[0].get_ydata()) == list(fitted.convergence.movement)
    validation = validation_of(fitted)
    bars = [list(ax.containers[0].datavalues) for ax in bf.pl.validation(validation).axes]
    assert bars == validation.summary.to_numpy().tolist()


@pytest.mark.parametrize("draw", [bf.pl.profiles, bf.pl.proteins, bf.pl.weight_matrix])
def test_a_model_built_by_hand_is_drawn_without_data(truth, draw):
    seen = texts_of(draw(truth, ["g2"]))
    assert "g2" in seen
    assert "data" not in seen


@pytest.mark.parametrize(
    "draw", [bf.pl.correlations, bf.pl.fates, bf.pl.velocity, bf.pl.convergence]
)
def test_a_figure_of_the_data_refuses_a_model_built_by_hand(truth, draw):
    with pytest.raises(bf.InputError, match="built by hand"):
        draw(truth)


@pytest.mark.parametrize(
    "name", ["network", "neighbourhood", "weight_matrix", "profiles", "marginals", "proteins"]
)
def test_an_unknown_gene_gets_near_matches(truth, name):
    with pytest.raises(bf.InputError, match="Did you mean 'g1'"):
        getattr(bf.pl, name)(truth, "G1")


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda model: bf.pl.network(model.edges()), "type DataFrame"),
        (lambda model: bf.pl.network(model, n_edges=0), "n_edges must be"),
        (lambda model: bf.pl.profiles(model, []), "at least one gene"),
        (lambda model: bf.pl.profiles(model, ax=Figure().add_subplot()), "has 4 panels"),
        (lambda model: bf.pl.marginals(model, times=[25]), "Choose from 0, 6"),
        (lambda model: bf.pl.embedding(model, "UMAP"), "Did you mean 'umap'"),
        (lambda model: bf.pl.velocity(model, color="type"), "Did you mean 'cell_type'"),
        (bf.pl.perturbation, "model.perturb"),
        (bf.pl.screen, "model.screen"),
        (bf.pl.validation, "bf.validate"),
    ],
)
def test_a_mistake_is_explained(paper_fit, draw, cause):
    with pytest.raises(bf.InputError, match=cause):
        draw(paper_fit)


def test_a_new_figure_belongs_to_pyplot(truth):
    ax = Context().run(bf.pl.network, truth)  # Outside these tests' own `detached`.
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)
