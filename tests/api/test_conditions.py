import anndata as ad
import numpy as np
import pandas as pd
import pytest

import burstflow as bf
from burstflow.data.groups import group_cells
from tests.io.helpers import read

SHARED = [("stimulus", "g1", 10), ("g1", "g2", 10), ("g2", "g4", 10)]


@pytest.fixture(scope="module")
def data():
    """In the mutant, g1 no longer activates g3."""
    rates = {"genes": ["g1", "g2", "g3", "g4"], "mrna_decay": 0.25, "protein_decay": 0.05}
    networks = {"wild": [*SHARED, ("g1", "g3", 10)], "<mutant>": SHARED}
    parts = {
        name: bf.datasets.time_course(
            bf.from_weights(edges, **rates), [0, 12, 24, 48, 96], n, rng=20 + n
        )
        for n, (name, edges) in zip([101, 100], networks.items(), strict=True)
    }
    return ad.concat(parts, label="genotype", index_unique="-", merge="first")


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    bf.fit(data, network_key="genotype").save(path := tmp_path_factory.mktemp("fit") / "model.h5ad")
    return bf.load(path)


def test_the_lost_edge_is_the_only_confident_difference(model):
    table = model.rewiring()
    (row,) = table.query("confident").itertuples()
    assert (row.source, row.target, row.condition, row.reference) == (
        "g1",
        "g3",
        "<mutant>",
        "wild",
    )
    assert row.lower < row.difference < row.upper < -3
    np.testing.assert_allclose(
        table["weight"] - table["reference_weight"], table["difference"], atol=1e-6
    )
    turned = model.for_sample("<mutant>").rewiring().query("confident")
    assert turned["difference"].tolist() == pytest.approx([-row.difference])
    assert "1 confident difference" in model.summary()


def test_edges_and_predictions_follow_the_condition(model):
    mutant = model.for_sample("<mutant>")
    weights = [one.edges().set_index(["source", "target"])["weight"] for one in (model, mutant)]
    assert weights[0]["g1", "g3"] > 4 > 2 > abs(weights[1]["g1", "g3"])
    assert min(one["g1", "g2"] for one in weights) > 4
    results = [one.perturb(ko="g1", times=[96], n_cells=200).genes for one in (model, mutant)]
    changes = [result.set_index("gene")["change"] for result in results]
    assert changes[0]["g3"] < -2 < -0.7 < changes[1]["g3"]
    named = model.perturb(ko="g1", times=[96], n_cells=200, sample="<mutant>").genes
    pd.testing.assert_frame_equal(named, results[1])


def test_the_report_shows_one_condition_and_the_differences(model, tmp_path):
    page = bf.report(
        model, tmp_path / "report.html", sample="<mutant>", n_suggestions=0
    ).read_text()
    assert "predictions of <b>&lt;mutant&gt;</b>" in page
    assert "<td>g1 to g3</td>" in page
    assert "--sample=&lt;mutant&gt;" in page


def test_conditions_split_samples_and_may_share_the_first_cells(data):
    data = data.copy()
    data.obs["batch"] = np.resize(["a", "b"], data.n_obs)
    data.obs["genotype"] = data.obs["genotype"].where(data.obs["time"] > 0)
    design = read(data, network_key="genotype").design
    assert dict(zip(design.samples, design.networks, strict=True)) == {
        f"{batch} {name}": name for batch in "ab" for name in ("wild", "<mutant>")
    }


def test_each_line_starts_from_its_own_cells_and_the_wild_type_is_the_reference(data):
    data = data.copy()
    data.obs["sample"] = data.obs["genotype"].map({"wild": "larger", "<mutant>": "smaller"})
    names = data.obs["genotype"].map({"wild": "edited", "<mutant>": "WT"})
    data.obs["genotype"] = names.where(data.obs["time"] > 0)
    design = read(data, network_key="genotype").design
    assert (design.samples, design.networks) == (("smaller", "larger"), ("WT", "edited"))


def test_what_cannot_be_compared_is_refused(data, paper_fit):
    with pytest.raises(bf.InputError, match="needs calibration"):
        bf.fit(data, network_key="genotype", calibrate=False)
    with pytest.raises(bf.InputError, match="two or more conditions"):
        bf.fit(data[data.obs["genotype"] == "wild"], network_key="genotype")
    with pytest.raises(bf.InputError, match="has one network"):
        paper_fit.rewiring()


def test_many_groups_share_out_a_large_pool_of_first_cells():
    genes = [f"g{number}" for number in range(20)]
    obs = pd.DataFrame({"day": [0] * 8192 + [1] * 200, "ko": [""] * 8192 + genes * 10})
    counts = np.random.default_rng(0).poisson(3, (len(obs), 20))
    data = ad.AnnData(counts, obs=obs.rename(index=str), var=pd.DataFrame(index=genes))
    borrowed = [one.index[one.spans[0]] for one in group_cells(read(data)).groups if one.borrowed]
    assert list(map(len, borrowed)) == [1024] * 20
    assert len(np.unique(borrowed)) == 8192
