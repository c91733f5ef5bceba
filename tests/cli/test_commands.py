import subprocess
import sys

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import burstflow as bf
from burstflow.cli.main import run
from burstflow.options import ReadOptions


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, course, paper_fit):
    """Runs a command line beside data.h5ad and model.h5ad, and gives its exit code and output."""
    monkeypatch.chdir(tmp_path)
    course.write_h5ad("data.h5ad")
    paper_fit.save("model.h5ad")

    def call(line):
        with pytest.raises(SystemExit) as stop:
            run(line.split())
        return stop.value.code, "".join(capsys.readouterr())

    return call


def test_fit_writes_what_python_returns(command, paper_fit):
    code, output = command("fit data.h5ad --out results --no-calibrate")
    assert code == 0
    assert "Read 1,000 cells" in output
    assert "Inferring trajectories" in output
    pd.testing.assert_frame_equal(
        pd.read_csv("results/edges.csv", keep_default_na=False), paper_fit.edges()
    )
    pd.testing.assert_frame_equal(bf.load("results/model.h5ad").edges(), paper_fit.edges())


def test_a_projects_listed_conditions_are_predicted(command, tmp_path, paper_fit):
    (data := tmp_path / "project/Data").mkdir(parents=True)
    (tmp_path / "data.h5ad").rename(data / "data.h5ad")
    (data / "KO_OV_list.txt").write_text("KO\tOV\nG1\t0\n0\tG1\n")
    assert command("fit project --out results --no-calibrate")[0] == 0
    genes, fates = (pd.read_csv(f"results/conditions_{name}.csv") for name in ("genes", "fates"))
    assert set(genes["condition"]) == set(fates["condition"]) == {"ko g1", "oe g1"}
    found = fates[fates["condition"] == "ko g1"]
    pd.testing.assert_frame_equal(found, paper_fit.perturb(ko="g1").fates)
    reasons = pd.read_csv("results/network_genes.csv")["reason"].tolist()
    assert reasons == ["in a condition to predict"] + ["in the panel"] * 3


def test_export_writes_the_models_edges(command, paper_fit):
    assert command("export model.h5ad --out edges.txt --format beeline")[0] == 0
    best = paper_fit.edges().query("source != 'stimulus'").iloc[0]
    first = pd.read_csv("edges.txt", sep="\t").iloc[0].tolist()
    assert first == [best["source"], best["target"], pytest.approx(best["score"])]


def test_every_data_option_is_on_the_command_line_and_documented(command, course):
    _, output = command("fit --help")
    for name in ReadOptions.__annotations__:
        assert f"--{name.replace('_', '-')} " in output
        assert f"    {name}: " in bf.fit.__doc__
    with pytest.raises(bf.InputError, match="Did you mean 'time_unit'"):
        bf.fit(course, time_units="h")


@pytest.mark.parametrize(
    "times", ["--times 0 24 96", "--times 0,24,96", "--times=0 --times 24 --times 96"]
)
def test_simulate_writes_what_python_returns(command, paper_fit, times):
    assert command(f"simulate model.h5ad {times} --cells 20 --seed 3 --out cells.h5ad")[0] == 0
    np.testing.assert_array_equal(
        ad.read_h5ad("cells.h5ad").X, paper_fit.simulate([0, 24, 96], 20, rng=3).X
    )


def test_perturb_writes_what_python_returns(command, paper_fit):
    line = "--ko g1 --kd g2=0.25 --start 12 --end 60 --stimulus-from 48=0 --cells 200"
    assert command(f"perturb model.h5ad --out results {line}")[0] == 0
    result = paper_fit.perturb(
        ko="g1", kd={"g2": 0.25}, start=12, end=60, stimulus={48: 0}, n_cells=200
    )
    pd.testing.assert_frame_equal(pd.read_csv("results/genes.csv"), result.genes)
    pd.testing.assert_frame_equal(pd.read_csv("results/fates.csv"), result.fates)


def test_screen_writes_what_python_returns(command, paper_fit):
    assert command("screen model.h5ad --out results --target late --cells 200")[0] == 0
    expected = paper_fit.screen("late", n_cells=200)
    pd.testing.assert_frame_equal(pd.read_csv("results/screen.csv"), expected)


@pytest.mark.parametrize("stimulus", ["0", "0=0"])
def test_a_background_reaches_the_tables_and_the_printed_text(command, paper_fit, stimulus):
    shared = f"--background-stimulus {stimulus} --background-oe g1 --cells 200 --out results"
    for line in ("perturb model.h5ad --ko g3", "screen model.h5ad --gene g3"):
        code, output = command(f"{line} {shared}")
        assert code == 0
        assert "Background: oe g1 + stimulus 0 from 0" in output
    result = paper_fit.perturb(ko="g3", background={"stimulus": 0, "oe": "g1"}, n_cells=200)
    pd.testing.assert_frame_equal(pd.read_csv("results/genes.csv"), result.genes)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit missing.h5ad --out results", "does not exist"),
        ("fit data.h5ad --out results --time-key hour", "no column of obs named 'hour'"),
        ("fit data.h5ad --out .", "already exists"),
        ("fit data.h5ad --out . --prior edges.csv --overwrite", "is the input"),
        ("fit data.h5ad --out results --max-modes 1", "from 2 to"),
        ("fit data.h5ad --out results --time-map 0=1 --time-map 0=2", "several values"),
        ("fit data.h5ad --out results --stimulus-penalty Dox=2", "no stimulus named 'Dox'"),
        ("export model.h5ad --out network.txt", "--format"),
        ("demo --out .", "already exists"),
        ("simulate model.h5ad --out cells.h5ad --ko G1", "Did you mean 'g1'"),
        ("simulate model.h5ad --out cells.h5ad --kd g1", "GENE=SHARE"),
        ("perturb model.h5ad --out results", "Name something"),
        (
            "screen model.h5ad --out results --background-stimulus off",
            "--background-stimulus takes",
        ),
        ("screen model.h5ad --out results --target lat", "Did you mean 'late'"),
        ("simulate data.h5ad --out cells.h5ad", "not a burstflow model"),
        ("simulate model.h5ad --out data.h5ad", "already exists"),
        ("simulate model.h5ad --out model.h5ad --overwrite", "is the input"),
        ("simulate model.h5ad --out cells.h5ad --times -5", "first time"),
    ],
)
def test_a_refusal_is_one_line_before_any_work(command, tmp_path, line, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, output = command(line)
    assert code == 1
    assert output.startswith("Error: ")
    assert output.count("\n") == 1
    assert cause in output
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_imports_nothing_heavy():
    script = "import sys, burstflow.cli.main; print({'jax', 'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_simulate_takes_a_method(command, paper_fit):
    assert command("simulate model.h5ad --method stepped --cells 20 --out cells.h5ad")[0] == 0
    expected = paper_fit.simulate(n_cells=20, method="stepped").X
    np.testing.assert_array_equal(ad.read_h5ad("cells.h5ad").X, expected)


def test_the_demo_fits_predicts_and_reports(command, course, tmp_path, monkeypatch):
    # The real cells take minutes, and `.ci/run` fits and reports them when it runs the tutorial.
    course.var_names = ["Dnmt3a", "g2", "g3", "g4"]
    monkeypatch.setattr(bf.datasets, "semrau", lambda: course)
    code, output = command("demo --no-calibrate --out demo")
    assert code == 0
    assert "energy distance" in output
    assert "Perturbation: oe Dnmt3a" in output
    assert len(pd.read_csv("demo/edges.csv")) == 5 * 4
    assert bf.load("demo/model.h5ad").to_adata().shape == course.shape
    assert "Over-express Dnmt3a" in (tmp_path / "demo/report.html").read_text(encoding="utf-8")
