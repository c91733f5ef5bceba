import numpy as np
import pandas as pd
import pytest

import burstflow as bf


def test_a_model_gives_back_its_table_and_its_kinetics():
    model = bf.from_weights([("stimulus", "z", 8), ("z", "a", -3)], burst_size={"a": 5, "z": 9})
    assert model.genes == ["z", "a"]
    assert model.edges().head(2)[["source", "target", "weight"]].to_numpy().tolist() == [
        ["stimulus", "z", 8],
        ["z", "a", -3],
    ]
    assert model.kinetics()["burst_size"].to_dict() == {"z": 9, "a": 5}
    pd.testing.assert_frame_equal(bf.from_weights(model.edges()).edges(), model.edges())


@pytest.mark.parametrize(
    ("edges", "options", "cause"),
    [
        ([("a", "b", 1), ("a", "b", 2)], {}, "a -> b"),
        ([("a", "b", "strong")], {}, "a -> b"),
        ([("a", "stimulus", 1)], {}, "no gene named 'stimulus'"),
        ([("Sox2", "sox1", 1)], {"genes": ["Sox2", "Sox1"]}, "Did you mean 'Sox1'"),
        (pd.DataFrame({"source": ["a"], "target": ["b"]}), {}, "lacks weight"),
        ([("a", "b", 1)], {"mrna_decay": -1}, "mrna_decay"),
        ([("a", "b", 1)], {"basal": [1, 2, 3]}, "basal"),
        ([("a", "b", 1)], {"floor": {"a": 0.1}}, "no value for b"),
        ([], {}, "distinct genes"),
    ],
)
def test_a_faulty_description_is_refused(edges, options, cause):
    with pytest.raises(bf.InputError, match=cause):
        bf.from_weights(edges, **options)


def test_a_simulation_is_seeded_and_on_the_asked_times(truth):
    simulation = truth.simulate([48, 0, 200], 7, rng=3)
    assert simulation.obs["time"].tolist() == [0] * 7 + [48] * 7 + [200] * 7
    assert simulation.layers["protein"].shape == simulation.shape == (21, 4)
    np.testing.assert_array_equal(simulation.X, truth.simulate([0, 48, 200], 7, rng=3).X)
    assert (simulation.X != truth.simulate([0, 48, 200], 7, rng=4).X).any()


@pytest.mark.parametrize(
    ("times", "n_cells"),
    [
        ([-1], 5),
        ([], 5),
        ([np.nan], 5),
        ([1e12], 5),
        (["late"], 5),
        ([6], 0),
        ([6], 2.5),
        ([6], 10**9),
    ],
)
def test_an_impossible_simulation_is_refused(truth, times, n_cells):
    with pytest.raises(bf.InputError):
        truth.simulate(times, n_cells)
