"""One small experiment that has every design at once, through fitting, prediction and saving."""

from dataclasses import asdict

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import burstflow as bf
from tests.builders import small_fit
from tests.io.test_model_file import assert_same

TIMES = [0, 12, 24, 48, 72]
SCHEDULE = pd.DataFrame({"time": [0, 24], "dox": [1, 0], "serum": [0, 1]})
EDGES = pd.DataFrame(
    [
        ("dox", "a", 10, "top"),
        ("a", "b", 12, "top"),
        ("dox", "graded", 10, "middle"),
        ("serum", "graded", 10, "top"),
        ("switch", "switch", 7.6, "top"),
    ],
    columns=["source", "target", "weight", "mode"],
)


def truth(gain=1.0):
    return bf.from_weights(
        EDGES,
        genes=["a", "b", "graded", "switch", "steady"],
        basal=[-5, -5, -5, -2.9, 3],
        mrna_decay=0.25,
        protein_decay=0.05,
        peak_shape=[3, 3, 20, 2, 3],
        burst_size=[20, 20, 5, 30, 20 * gain],
        middle={"graded": 0.3},
        growth={"switch": -0.04},
        stimuli={"dox": {0: 1, 24: 0}, "serum": {24: 1}},
        times=TIMES,
        burn_in=300,
    )


@pytest.fixture(scope="module")
def data():
    """Sample B counts one gene three times as well, and skips a time. Edited cells begin late."""
    plans = [
        ("A", "control", truth(), TIMES, {}),
        ("A", "a", truth(), TIMES[1:], {"ko": "a"}),
        ("B", "control", truth(3), [0, 12, 48, 72], {}),
    ]
    parts = []
    for seed, (sample, label, model, times, perturbation) in enumerate(plans):
        # Growth makes relatives of a small population, so the cells are sampled from a large one.
        many = bf.datasets.time_course(model, times, 8 * 120, rng=seed, **perturbation)
        parts.append(many[::8].copy())
        parts[-1].obs[["sample", "ko"]] = sample, label
    return ad.concat(parts, merge="first", uns_merge="first", index_unique="-")


@pytest.fixture(scope="module")
def calibrated(data):
    prior = pd.DataFrame({"source": ["a", "steady"], "target": ["b", "a"], "weight": 1})
    return bf.fit(data, stimulus=SCHEDULE, prior=prior)


@pytest.fixture(scope="module")
def uncalibrated(data):
    return bf.fit(data, stimulus=SCHEDULE, calibrate=False)


@pytest.fixture(params=["calibrated", "uncalibrated"])
def model(request):
    return request.getfixturevalue(request.param)


def mean_at(cells, gene, time):
    return float(cells[cells.obs["time"] == time, gene].X.mean())


def test_the_planted_edges_and_modes_are_found(model):
    weight = model.edges().set_index(["source", "target"])["weight"]
    assert min(weight["dox", "a"], weight["a", "b"], weight["serum", "graded"]) > 2
    assert model.kinetics().query("modes != 2")["modes"].to_dict() == {"graded": 3}


def test_neither_batch_nor_growth_nor_the_prior_makes_an_edge(calibrated):
    edges = calibrated.edges().query("source != target")
    assert not edges.query("target in ('steady', 'switch') or source == 'steady'")[
        "confident"
    ].any()
    assert sorted(edges.query("in_prior")["source"]) == ["a", "steady"]


def test_transport_stays_within_a_group_but_for_its_start(model, data):
    links = model.to_adata().obsp["coupling"].tocoo()
    source, target = (data.obs.iloc[cells].reset_index() for cells in links.coords)
    assert (source["sample"] == target["sample"]).all()
    assert ((source["ko"] == target["ko"]) | (source["time"] == 0)).all()
    assert links.data[source["ko"] != target["ko"]].sum() < 1e-3
    assert set(target["time"][(source["sample"] == "B") & (source["time"] == 12)]) == {48}
    np.testing.assert_allclose(model.fates().sum(axis=1), 1)
    ancestors = model.ancestors((data.obs["ko"] == "a") & (data.obs["time"] == 72))
    assert ancestors[data.obs.eval("sample == 'A' and time == 0")].sum() == pytest.approx(1)


def test_an_untreated_cells_descendants_are_untreated(model, data):
    descendants = model.descendants(data.obs.eval("sample == 'A' and time == 0"))
    assert descendants[data.obs["ko"] == "a"].sum() == 0


def test_cells_that_die_faster_are_fewer_of_the_ancestors(model, data):
    first = data.obs.eval("sample == 'A' and time == 0").to_numpy()
    ancestors = model.ancestors(data.obs.eval("sample == 'A' and ko == 'control' and time == 72"))
    rate = data.obs["proliferation_net_rate"].to_numpy()[first]
    assert ancestors[first] @ rate > rate.mean() + 0.2 * rate.std()


def test_a_knocked_out_cell_has_no_protein(model, data):
    assert (model.to_adata()[data.obs["ko"] == "a", "a"].layers["protein"] == 0).all()


def test_couplings_for_cellrank_need_a_sample_where_times_are_skipped(calibrated):
    with pytest.raises(bf.InputError, match="sample="):
        calibrated.couplings()
    couplings = calibrated.couplings("B")
    assert list(couplings) == [(0, 12), (12, 48), (48, 72)]
    np.testing.assert_allclose(couplings[12, 48].sum(axis=1), 1)


def test_each_sample_is_simulated_with_its_batch_effect_and_growth(calibrated, data):
    one, other = (calibrated.simulate([0, 48, 72], 6144, sample=name) for name in "AB")
    assert mean_at(other, "steady", 48) / mean_at(one, "steady", 48) == pytest.approx(3, rel=0.2)
    assert mean_at(one, "switch", 72) < 0.6 * mean_at(one, "switch", 0)
    with pytest.raises(bf.InputError, match="no sample named 'C'"):
        calibrated.simulate(sample="C")


def test_the_replay_has_the_groups_of_the_data_and_reproduces_every_gene(calibrated):
    groups = calibrated.replay(300).obs.groupby(["time", "sample", "treatment"], observed=True)
    assert groups.size()[24].to_dict() == {("A", "wild type"): 150, ("A", "ko a"): 150}
    assert calibrated.quality().failed_genes == []


def test_a_treated_group_is_replayed_from_its_own_cells_at_its_own_depth(data):
    control = data[data.obs["ko"] == "control"]
    edited = control[control.obs["sample"] == "A"].copy()
    edited.X, edited.obs[["depth", "ko"]] = 3 * edited.X, (3.0, "a")
    edited.X[edited.obs["time"] == 0, edited.var_names.get_loc("b")] = 240
    both = ad.concat([control, edited], merge="first", index_unique="-")
    cells = bf.fit(both, stimulus=SCHEDULE, calibrate=False).replay(300)
    means = cells.to_df().assign(depth=cells.obs["depth"])[cells.obs["time"] == 0]
    means = means.groupby(cells.obs["treatment"] != "wild type").mean()
    np.testing.assert_allclose(means["depth"] * both.obs["depth"].mean(), [1, 3], rtol=1e-6)
    assert means["b"].tolist() == pytest.approx([0, 240], abs=15)


def test_each_stimulus_can_be_changed_by_name(calibrated):
    change = calibrated.perturb(stimulus={"dox": 0}, times=[24]).genes.set_index("gene")["change"]
    assert change["a"] < -2
    with pytest.raises(bf.InputError, match="Say which stimulus"):
        calibrated.simulate(stimulus={12: 0})


def test_it_comes_back_whole_from_its_file(model, tmp_path):
    model.save(tmp_path / "model.h5ad")
    loaded = bf.load(tmp_path / "model.h5ad")
    assert_same(asdict(loaded), asdict(model))
    again, before = (one.simulate(n_cells=20, sample="B").X for one in (loaded, model))
    np.testing.assert_array_equal(again, before)


def test_without_a_stimulus_and_with_a_sample_that_is_only_a_start(course):
    rank = course.obs.groupby("time").cumcount()
    course.obs["sample"] = np.where(course.obs["time"] == 0, "start", np.where(rank < 50, "A", "B"))
    model = small_fit(course, stimulus="none")
    assert set(model.edges()["source"]) == set(model.genes)
    assert np.isfinite(model.to_adata().layers["velocity"]).all()
    assert np.isfinite(model.quality().distances.to_numpy()).all()
    with pytest.raises(bf.InputError, match="no stimulus"):
        model.simulate(stimulus=0)


def test_a_held_protein_has_no_velocity_and_a_late_stimulus_is_unknown(data):
    schedule = SCHEDULE.assign(time=[0, 72])
    model = bf.fit(data, stimulus=schedule, ko_kind="protein", calibrate=False)
    velocity = model.to_adata().to_df("protein_velocity")["a"]
    assert (velocity[data.obs["ko"] == "a"] == 0).all()
    assert velocity[data.obs["ko"] != "a"].any()
    unknown = model.edges().groupby("source")["unknown"].all()
    assert (unknown["dox"], unknown["serum"]) == (False, True)
