"""One feature, called twice from Python in a process of its own. `features` runs this."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import anndata as ad

import burstflow as bf
from burstflow.io.reading import read_raw_data
from burstflow.preprocessing.course import make_course


def _fit_by_stage(data: Path) -> dict[str, float]:
    stages, since = {}, ("Starting and reading", time.perf_counter())

    def note(stage: str, *_: int) -> None:
        nonlocal since
        stages[since[0]] = stages.get(since[0], 0) + (now := time.perf_counter()) - since[1]
        since = stage, now

    bf.fit(data, progress=note)
    note("")
    return stages


def _prepare(feature: str, folder: Path) -> Callable[[], object]:
    """Reads what the call starts from, so that this is not timed."""
    data, saved = folder / "data.h5ad", folder / "fit/model.h5ad"
    raw = read_raw_data(data, {}) if feature == "gene choice" else None
    cells = ad.read_h5ad(data) if feature == "annotate" else None
    model = bf.load(saved)
    return {
        "reading": lambda: read_raw_data(data, {}),
        "gene choice": lambda: make_course(raw),
        "fit": lambda: _fit_by_stage(data),
        "simulate": model.simulate,
        "perturb": lambda: model.perturb(ko=model.genes[0]),
        "screen": model.screen,
        "suggest": model.suggest,
        "shifts": lambda: model.shifts(ko=model.genes[0]),
        "fates": model.fates,
        "annotate": lambda: model.annotate(cells, overwrite=True),
        "validate": lambda: bf.validate(data),
        "report": lambda: bf.report(model, folder / "report.html", overwrite=True),
        "save": lambda: model.save(folder / "copy.h5ad", overwrite=True),
        "load": lambda: bf.load(saved),
    }[feature]


def _time(call: Callable[[], object]) -> dict[str, float]:
    start, result = time.perf_counter(), call()
    return {"whole": time.perf_counter() - start, **(result if isinstance(result, dict) else {})}


if __name__ == "__main__":
    call = _prepare(sys.argv[1], folder := Path(sys.argv[2]))
    (folder / "seconds.json").write_text(json.dumps({"cold": _time(call), "warm": _time(call)}))
