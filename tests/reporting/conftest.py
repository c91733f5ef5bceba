import sys

import pytest

import burstflow as bf
from burstflow.cli.main import run
from burstflow.io.outputs import csv_writer
from tests.awkward import GENES, TYPES, awkward_fit, validation_of


def command(*words):
    with pytest.raises(SystemExit) as stop:
        run([str(word) for word in words])
    assert stop.value.code == 0


@pytest.fixture(scope="session")
def plain_report(fitted, tmp_path_factory):
    """The default report of a calibrated fit. It must not need UMAP, which is slow to start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "umap", None)
        return bf.report(fitted, tmp_path_factory.mktemp("plain") / "report.html")


@pytest.fixture(scope="session")
def bad_report(_course, tmp_path_factory):
    """The report of cells whose times were shuffled, and whose first gene is silent."""
    course = _course.copy()
    course.obs["time"] = course.obs["time"].sample(frac=1, random_state=0).to_numpy()
    course.X[:, 0] = 0
    path = tmp_path_factory.mktemp("bad") / "report.html"
    return bf.report(bf.fit(course, calibrate=False), path)


@pytest.fixture(scope="session")
def awkward_folder(_course, tmp_path_factory):
    """An uncalibrated fit with awkward names, all that the commands make of it, and its report."""
    folder, model = tmp_path_factory.mktemp("awkward"), awkward_fit(_course)
    model.save(file := folder / "model.h5ad")
    csv_writer(validation_of(model).table)(folder / "validation.csv")
    command("perturb", file, "--out", folder, f"--ko={GENES[2]}", "--cells", 200)
    command("screen", file, "--out", folder, "--target", TYPES["late"], "--cells", 200)
    given = "--perturbation", folder, "--screen", folder / "screen.csv", "--suggestions", 1
    command("report", file, "--out", folder / "report.html", *given)
    return folder
