import numpy as np
import pandas as pd
import pytest
from scipy.special import logit, softmax

import burstflow as bf


def test_past_two_modes_a_weight_is_the_effect_on_the_mean_burst_rate():
    rows = [("a", "g", 10, "top"), ("b", "g", 20, "middle"), ("a", "b", -3, "top")]
    table = pd.DataFrame(rows, columns=["source", "target", "weight", "mode"])
    model = bf.from_weights(table, middle={"g": 0.3})
    edges = model.edges().set_index(["source", "target"])

    def log_odds(a, b):
        return logit([0, 0.3, 1] @ softmax([0 * a, -5 + 20 * b + 0 * a, -5 + 10 * a], axis=0))

    a = model.system.typical_sources[1].astype(float)
    expected = np.mean(log_odds(a, 1) - log_odds(a, 0))
    assert edges.loc[("b", "g"), "weight"] == pytest.approx(expected, abs=1e-3)
    assert edges.loc[("a", "b"), "weight"] == -3
    assert edges["score"].head(4).tolist() == [20, 10, 3, 0]
