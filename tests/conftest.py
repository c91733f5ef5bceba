import hypothesis
import jax
import pytest

import burstflow as bf

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give tests that share slow fixtures to one worker: each file's, and all of the report's."""
    for item in items:
        shared = item.path.parent if item.path.parent.name == "reporting" else item.path
        item.add_marker(pytest.mark.xdist_group(shared.stem))


@pytest.fixture(scope="session", autouse=True)
def _share_compiled_code(tmp_path_factory, worker_id):
    """Workers and their commands reuse what any of them compiles, and leave the home alone."""
    own = tmp_path_factory.getbasetemp()
    cache = (own if worker_id == "master" else own.parent) / "cache"
    jax.config.update("jax_compilation_cache_dir", str(cache / "compiled"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BURSTFLOW_CACHE_DIR", str(cache))
        yield


@pytest.fixture(scope="session")
def truth():
    return bf.datasets.benchmark_network("FN4")


@pytest.fixture(scope="session")
def _course(truth):
    course = bf.datasets.time_course(truth, rng=1)
    course.obs["cell_type"] = ["late" if mode else "early" for mode in course.layers["mode"][:, 3]]
    return course


@pytest.fixture
def course(_course):
    """A time course of FN4, which a test may change."""
    return _course.copy()


@pytest.fixture(scope="session")
def paper_fit(_course):
    return bf.fit(_course, calibrate=False)


@pytest.fixture(scope="session")
def fitted(_course):
    """The default fit: calibrated, with an ensemble."""
    return bf.fit(_course)
