import pytest

import burstflow as bf
from burstflow.plotting.canvas import detached


@pytest.fixture(autouse=True)
def _keep_figures_from_pyplot():
    with detached():
        yield


@pytest.fixture(scope="package")
def comparison(fitted):
    return bf.pl.compare(fitted)
