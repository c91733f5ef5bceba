import anndata as ad
import numpy as np
import pandas as pd
import pytest

import burstflow as bf
from tests.io.helpers import assert_same, read, said


@pytest.fixture
def cells(panel):
    panel.obs["time"] = np.repeat([0, 12, 24], 20)
    panel.obs["dataset_id"] = ["wt", "wt", "mutant", "mutant"] * 15
    return panel


@pytest.fixture
def project(cells, tmp_path):
    def save(**sheets):
        (tmp_path / "Data").mkdir(exist_ok=True)
        cells.write_h5ad(tmp_path / "Data/data.h5ad")
        with pd.ExcelWriter(tmp_path / "Data/CardamomOT_inputs.xlsx") as book:
            # The template has every sheet, with nothing below its header.
            for name, columns in ({"population_sizes": {"time": [], "n": []}} | sheets).items():
                pd.DataFrame(columns).to_excel(book, sheet_name=name, index=False)
        return tmp_path

    return save


def test_a_workbook_is_the_same_design_as_the_options(project, cells):
    folder = project(
        perturbation_inference={
            "sample_id": ["all", "mutant", "absent"],
            "KO": [None, "Sox2", "NA"],
            "OV": [None, "Sept2", None],
            "STIM1": ["responders", None, None],
            "RATE1": [None] * 3,
        },
        stimulus_inference_schedule={
            "sample_id": [None] * 3,
            "time": [0, 12, 24],
            "stimulus_1": [0, 1, 0],
            "stimulus_2": [None] * 3,
        },
        proliferation_rates={"cell_type": ["early", "late"], "net_rate_per_hour": [0.03, -0.01]},
        gene_lists={"genes_queries": ["Nkx2-5", "Absent"], "responders": ["Sox2", "a/b"]},
        model_parameters={"parameter": ["n_iter"], "value": [10]},
    )
    cells.obs["ko"], cells.obs["oe"] = (["", "", gene, gene] * 15 for gene in ("Sox2", "Sept2"))
    cells.obs["proliferation_net_rate"] = [0.03, -0.01] * 30
    options = {
        "time_unit": "h",
        "stimulus": pd.DataFrame({"time": [0, 12], "stimulus": [1, 0]}),
        "stimulus_targets": {"stimulus": ["Sox2", "a/b"]},
        "genes": ["Nkx2-5"],
    }
    assert_same(course := read(folder), read(cells, **options))
    assert course.design.stimuli.targets.sum() == 2
    for words in ("Not used: model_parameters.", "samples absent", "list: Absent"):
        assert words in said(course)


def levels_by_gap(course):
    protocols = map(course.design.protocol, range(len(course.design.samples)))
    levels = [one.until(np.array([0, 6, 18])).stimulus[:, 0].tolist() for one in protocols]
    return dict(zip(course.design.samples, levels, strict=True))


def test_a_samples_own_rows_replace_the_default_and_the_last_repeats(project):
    rows = {"sample_id": ["all"] * 3 + ["mutant"] * 2, "stimulus_1": [0, 1, 0, 0, 0.5]}
    expected = {"wt": [0, 1, 0], "mutant": [0, 0.5, 0.5]}
    assert levels_by_gap(read(project(stimulus_inference_schedule=rows))) == expected


def test_a_lone_sample_keeps_its_own_schedule(project, cells):
    cells.obs["dataset_id"] = "wt"
    rows = {"sample_id": ["wt"] * 3 + ["mutant"], "stimulus_1": [0, 1, 0, 1]}
    assert levels_by_gap(read(project(stimulus_inference_schedule=rows))) == {"wt": [0, 1, 0]}


def test_signatures_give_growth_only_where_no_rates_are_stated(project, cells):
    lists = {"death_signatures": ["Sox2"]}
    assert np.ptp(read(project(gene_lists=lists)).cells.growth_rate) > 0
    cells.obs["proliferation_net_rate"] = 0.01
    np.testing.assert_allclose(read(project(gene_lists=lists)).cells.growth_rate, 0.01)


def test_their_schedule_as_an_option_holds_up_to_its_times(cells, write):
    schedule = write("time,stimulus_1\n24,0\n0,0\n12,1\n")
    assert levels_by_gap(read(cells, stimulus=schedule, time_unit="h"))["wt"] == [0, 1, 0]
    with pytest.raises(bf.InputError, match="beside Serum"):
        read(cells, stimulus=write("time,stimulus_1,Serum\n0,0,1\n12,1,1\n"), time_unit="h")


@pytest.mark.parametrize(
    ("sheet", "columns", "name"),
    [
        ("perturbation_inference", {"sample_id": ["all"], "RATE1": ["Sox2+"]}, ":RATE1"),
        ("perturbation_simulation", {"KO": ["Sox2"], "STIM1": ["NA+"]}, ":STIM1"),
        ("stimulus_simulation_schedule", {"scenario": ["pulse"], "stimulus_1": [1]}, ""),
        ("gene_lists", {"senescence_signatures": ["Sox2"]}, ":senescence_signatures"),
        ("population_sizes", {"time": [0, 12], "n": [100, 300]}, ""),
        ("transition_rates", {"from": ["early"], "late": [0.1]}, ""),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name_or_left_out(project, sheet, columns, name):
    with pytest.raises(bf.InputError, match=f"--ignore-sheet {sheet}{name} "):
        read(folder := project(**{sheet: columns}))
    assert len(read(folder, ignore_sheet=sheet + name).cells) == 60
    with pytest.raises(bf.InputError, match="does not have filled"):
        read(folder, ignore_sheet="times")


def test_their_lineages_and_network_conditions_are_our_options(project, cells):
    cells.obs["lineage"], cells.obs["network_condition"] = (
        ["a", "b", ""] * 20,
        cells.obs["dataset_id"],
    )
    options = {"clone_key": "lineage", "network_key": "network_condition", "time_unit": "h"}
    assert_same(course := read(folder := project()), read(cells, **options))
    assert set(course.design.networks) == {"wt", "mutant"}
    assert set(course.cells.clone) == {-1, 1, 2}
    plain = read(folder, ignore_column=["lineage", "network_condition"])
    assert (plain.design.networks, plain.cells.clone) == ((), None)


def test_held_out_samples_test_cells_and_later_times_are_not_fitted(project, cells):
    cells.obs["dataset_id"] = (["wt"] * 14 + ["mutant"] * 6) * 3
    cells.obs["split"] = (["test"] * 2 + ["train"] * 18) * 3
    folder = project(
        perturbation_inference={
            "sample_id": ["mutant"],
            "KO": ["Sox2"],
            "remove_from_inference": "x",
        },
        times={"times_inference": [0, 12]},
    )
    kept = cells.obs.query("dataset_id == 'wt' and split == 'train' and time <= 12")
    assert set(read(folder).cells.name) == set(kept.index)


def test_requests_and_stimulus_targets_reach_the_saved_model(project, course, tmp_path):
    course.var_names = ["Sox2", "Nkx2-5", "Sept2", "a/b"]
    folder = project(
        perturbation_simulation={"KO": ["Sox2-80,Nkx2-5", None], "OV": [None, "Sept2"]},
        perturbation_inference={"sample_id": ["all"], "STIM1": ["Sox2"]},
        times={"times_simulation": [6, 48]},
    )
    course.write_h5ad(folder / "Data/data.h5ad")
    bf.fit(folder, calibrate=False).save(tmp_path / "model.h5ad")
    model = bf.load(tmp_path / "model.h5ad")
    conditions = [list(map(str, condition)) for condition in model.requested_conditions]
    assert conditions == [["ko Nkx2-5", "kd Sox2 to 20%"], ["oe Sept2"]]
    assert model.fit.course.design.requested_times.tolist() == [6, 48]
    assert model.fit.course.design.stimuli.targets.sum() == 1
    assert set(model.edges().query("source == 'stimulus' and weight != 0")["target"]) <= {"Sox2"}


def test_only_a_size_above_one_fixes_a_sign_in_their_prior(project, write):
    folder = project()
    write(",Sox2,Sept2,NA\nSox2,0,-0.5,2\nSept2,-3,0,0.25\n", "cardamomOT/ref_network.csv")
    course = read(folder)
    prior, sources = course.design.prior, ["stimulus", *course.genes]
    strength, sign = (
        pd.DataFrame(one, sources, course.genes) for one in (prior.strength, prior.sign)
    )
    edges = [("Sox2", "Sept2"), ("Sox2", "NA"), ("Sept2", "Sox2"), ("Sept2", "NA")]
    assert [strength.loc[edge] for edge in edges] == [0.5, 1, 1, 0.25]
    assert [sign.loc[edge] for edge in edges] == [0, 1, -1, 0]


def test_the_whole_transcriptome_gives_depth_to_the_panel(project, cells):
    rng, depth = np.random.default_rng(0), np.tile([1, 3], 30)
    others = ad.AnnData(rng.poisson(depth[:, None], (60, 1200)), obs=cells.obs[[]])
    ad.concat([others, cells], axis=1)[::-1].copy().write_h5ad(
        (folder := project()) / "Data/data_complete.h5ad"
    )
    course = read(folder)
    assert set(course.genes) == set(cells.var_names)
    np.testing.assert_allclose(course.cells.to_user_order(course.cells.depth), depth / 2, rtol=0.15)


def test_ignoring_a_sheet_needs_a_workbook(cells):
    with pytest.raises(bf.InputError, match="these data have none"):
        read(cells, ignore_sheet="times")
