"""Commands, timed beside those of an earlier commit in one run."""

import subprocess
import tarfile
import tempfile
from pathlib import Path

import pandas as pd

import burstflow as bf
from benchmarks.commands import run_command
from benchmarks.published import authors_semrau
from benchmarks.scoring import show, verdict

_FIRST_RELEASE = "e290cf8"
_ROOT = Path(__file__).parent.parent
# The format of the first release, which every version opens.
_SMALL_MODEL = _ROOT / "tests/io/stored/format_1.h5ad"
_NEARLY_POISSON = "100 genes that are nearly Poisson"
_SIMULATION = "--times", 96, "--cells", 1024
_SHARES = {"screen": 1 / 2, "perturb, warm": 1 / 3, _NEARLY_POISSON: 1 / 5}
_BUILD = """
import sys, burstflow as bf
genes = [f"g{number}" for number in range(100)]
bf.from_weights([], genes=genes, peak_shape=100, mrna_decay=0.15).save(sys.argv[1])
"""


def _source_of(commit: str, folder: Path) -> Path:
    archive = folder / "source.tar"
    subprocess.run(["git", "archive", "--output", archive, commit, "src"], cwd=_ROOT, check=True)
    with tarfile.open(archive) as contents:
        contents.extractall(folder, filter="data")
    return folder / "src"


def _seconds(source: Path, data: Path, folder: Path) -> dict[str, float]:
    """Each version runs the models that it made itself. Only `perturb` finds compiled code."""

    def timed(command: str, *words: object, out: str = "out") -> float:
        line = command, *words, "--out", folder / out, "--overwrite"
        return run_command(*line, cache=folder / command, PYTHONPATH=str(source)).seconds

    folder.mkdir()
    (folder / "build.py").write_text(_BUILD)
    poisson, search_path = folder / "poisson.h5ad", f"{source}:{folder}"
    run_command(poisson, cache=folder / "build", module="build", PYTHONPATH=search_path)
    return {
        "fit": timed("fit", data),
        "screen": timed("screen", folder / "out/model.h5ad", "--target", "Neuroectoderm"),
        "perturb, warm": min(timed("perturb", _SMALL_MODEL, "--ko", "a") for _ in range(3)),
        _NEARLY_POISSON: timed("simulate", poisson, *_SIMULATION, out="x.h5ad"),
    }


def release(commit: str = _FIRST_RELEASE) -> None:
    """Time Semrau's fit and screen, a small `perturb` and a hard simulation, in two versions."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        authors_semrau().write_h5ad(data := folder / "semrau.h5ad")
        sources = {commit: _source_of(commit, folder), "now": Path(bf.__file__).parent.parent}
        table = pd.DataFrame(
            {name: _seconds(source, data, folder / name) for name, source in sources.items()}
        )
        validation = run_command("validate", data, "--out", folder, cache=folder / "validate")
        model, cells = folder / "now/poisson.h5ad", folder / "stepped.h5ad"
        stepped = run_command(
            "simulate",
            model,
            *_SIMULATION,
            "--method",
            "stepped",
            "--out",
            cells,
            cache=folder / "stepped",
        )
    show("Seconds", table)
    print(f"{_NEARLY_POISSON}, with --method stepped: {stepped.seconds:.1f} s")
    for work, share in _SHARES.items():
        verdict(
            f"{work}, share of the time", table["now"][work] / table[commit][work], at_most=share
        )
    verdict("validate, in fits", validation.seconds / table["now"]["fit"], at_most=1.5)
