"""The command that shows the whole tool on real data."""

from pathlib import Path

import burstflow as bf
from burstflow.cli import arguments as arg
from burstflow.cli.fitting import FIT_FILES, fit_writers
from burstflow.cli.predicting import PERTURBATION_FILES, perturbation_writers
from burstflow.cli.process import progress_display

_REPORT = "report.html"


def demo(
    out: arg.OutFolder = Path("burstflow-demo"),
    calibrate: arg.Calibrate = True,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Fit real data, predict one perturbation, and write a report.

    The data are mouse stem cells after retinoic acid, from Semrau et al. 2017.
    """
    from burstflow.io.outputs import check_outputs, h5ad_writer, write_outputs

    names = [*FIT_FILES, "simulation.h5ad", *PERTURBATION_FILES, _REPORT]
    check_outputs([out / name for name in names], overwrite)
    progress = progress_display()
    model = bf.fit(bf.datasets.semrau(), calibrate=calibrate, rng=seed, progress=progress)
    simulation = model.simulate(rng=seed, progress=progress)
    perturbation = model.perturb(oe="Dnmt3a", rng=seed, progress=progress)
    writers = fit_writers(model, out) | perturbation_writers(perturbation, out)
    write_outputs(writers | {out / "simulation.h5ad": h5ad_writer(simulation)}, overwrite)
    print(model.summary(progress=progress), perturbation, sep="\n")
    bf.report(
        model,
        out / _REPORT,
        perturbations=perturbation,
        overwrite=overwrite,
        rng=seed,
        progress=progress,
    )
    print(f"Wrote {', '.join(names)} in {out}\nOpen {out / _REPORT} in a browser.")
