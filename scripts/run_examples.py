"""Runs the `sh` and `python` examples of some pages, as a reader would type them.

    scripts/run python scripts/run_examples.py PAGE... [--pictures FOLDER]

Each page starts in an empty folder, with a small time course as the reader's `counts.h5ad`.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

import burstflow as bf
from burstflow.cli.process import configure_process

_GENES, _HOURS = ["Sox2", "Pou5f1", "Dnmt3a", "Col4a2", "Hoxb2"], [0, 24, 96]


def _blocks(page: Path, language: str) -> str:
    """Those that run from a clone are left out: the demo has a test, and CI runs the tests."""
    blocks = re.findall(f"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return "\n".join(block for block in blocks if not block.startswith("scripts/"))


def run_examples(pages: list[Path], pictures: Path | None = None) -> None:
    configure_process()
    os.environ["MPLBACKEND"] = "agg"
    cells = bf.datasets.semrau()
    for page in pages:
        with tempfile.TemporaryDirectory() as folder:
            cells[cells.obs["time"].isin(_HOURS), _GENES].write_h5ad(Path(folder, "counts.h5ad"))
            subprocess.run([sys.executable, "-c", _blocks(page, "python")], cwd=folder, check=True)
            subprocess.run(["bash", "-ec", _blocks(page, "sh")], cwd=folder, check=True)
            for picture in Path(folder).glob("*.png") if pictures else ():
                shutil.copy(picture, pictures)


if __name__ == "__main__":
    typer.run(run_examples)
