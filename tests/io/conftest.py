import anndata as ad
import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def panel():
    """Sixty cells at three times, in days, with genes whose names are easily mangled."""
    genes = ["Sox2", "NA", "nan", "Nkx2-5", "a/b", "=x", "<b>", "Sept2"]
    counts = np.random.default_rng(0).poisson(4, (60, len(genes)))
    obs = pd.DataFrame(
        {"time": np.repeat(["D0", "D2", "D10"], 20), "cell_type": ["early", "late"] * 30},
        [f"AAAC{cell}-1" for cell in range(60)],
    )
    return ad.AnnData(counts, obs=obs, var=pd.DataFrame(index=genes))


@pytest.fixture
def write(tmp_path):
    def text_file(text, name="table.csv"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return text_file
