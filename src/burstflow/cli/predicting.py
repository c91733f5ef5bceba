"""The commands that run a saved model."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import burstflow as bf
from burstflow import defaults
from burstflow.cli import arguments as arg
from burstflow.cli.process import Scheduler, checkpoint_in, progress_display

if TYPE_CHECKING:
    from burstflow.analysis.perturbation.interventions import PerturbationOptions
    from burstflow.analysis.perturbation.prediction import Perturbation
    from burstflow.io.outputs import Writer

PERTURBATION_FILES = ("genes.csv", "fates.csv")
_ROWS_SHOWN = 10
_UNKNOWN_MARKS = ("unknown", "non_regulator")

Target = Annotated[
    list[str] | None,
    Option(
        help="A cell type or a gene. Repeat it for a signature of genes.",
        show_default="the whole population",
    ),
]
SampleName = Annotated[
    str | None, Option(help="The sample to simulate.", show_default="the model's first")
]


def simulate(
    model: arg.ModelFile,
    out: Annotated[Path, Option(help="The .h5ad file to write.")],
    cells: arg.CellCount = defaults.SIMULATED_CELLS,
    times: arg.Times = None,
    ko: arg.KnockOuts = None,
    protein_ko: arg.ProteinKnockOuts = None,
    oe: arg.OverExpressions = None,
    kd: arg.KnockDowns = None,
    start: arg.Start = None,
    end: arg.End = None,
    stimulus: arg.StimulusChanges = None,
    sample: SampleName = None,
    method: Annotated[
        defaults.SimulationMethod,
        Option(help="stepped is close to exact and much faster. ode has no noise."),
    ] = "exact",
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Simulate cells from a model."""
    from burstflow.io.outputs import claimed, h5ad_writer, write_outputs

    with claimed([out], overwrite, inputs=[model]):
        options = _perturbation(ko, protein_ko, oe, kd, start, end, stimulus)
        simulation = bf.load(model).simulate(
            times,
            cells,
            sample=sample,
            method=method,
            rng=seed,
            progress=progress_display(),
            **options,
        )
        write_outputs({out: h5ad_writer(simulation)}, overwrite)
    print(f"Wrote {simulation.n_obs:,} cells ({simulation.uns['condition']}) to {out}")
    if "caution" in simulation.uns:
        print(f"Caution: {simulation.uns['caution']}")


def perturb(
    model: arg.ModelFile,
    out: arg.OutFolder,
    ko: arg.KnockOuts = None,
    protein_ko: arg.ProteinKnockOuts = None,
    oe: arg.OverExpressions = None,
    kd: arg.KnockDowns = None,
    start: arg.Start = None,
    end: arg.End = None,
    stimulus: arg.StimulusChanges = None,
    background_stimulus: arg.BackgroundStimulus = None,
    background_ko: arg.BackgroundKnockOuts = None,
    background_oe: arg.BackgroundOverExpressions = None,
    times: arg.Times = None,
    cells: arg.CellCount = defaults.PERTURBED_CELLS,
    sample: SampleName = None,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Predict a perturbation, and write genes.csv and fates.csv."""
    from burstflow.io.outputs import claimed, write_outputs

    with claimed([out / name for name in PERTURBATION_FILES], overwrite, inputs=[model]):
        options = _perturbation(ko, protein_ko, oe, kd, start, end, stimulus)
        result = bf.load(model).perturb(
            background=_background(background_stimulus, background_ko, background_oe),
            times=times,
            n_cells=cells,
            sample=sample,
            rng=seed,
            progress=progress_display(),
            **options,
        )
        write_outputs(perturbation_writers(result, out), overwrite)
    print(f"{result}\nWrote {' and '.join(PERTURBATION_FILES)} in {out}")


def screen(
    model: arg.ModelFile,
    out: arg.OutFolder,
    target: Target = None,
    pairs: Annotated[bool, Option("--pairs", help="Also look for synergistic pairs.")] = False,
    gene: Annotated[list[str] | None, Option(help="Try only this gene. May be repeated.")] = None,
    background_stimulus: arg.BackgroundStimulus = None,
    background_ko: arg.BackgroundKnockOuts = None,
    background_oe: arg.BackgroundOverExpressions = None,
    time: Annotated[
        float | None, Option(help="When to read the effect.", show_default="last time")
    ] = None,
    cells: Annotated[int, Option(help="Cells for each condition.")] = defaults.SCREENED_CELLS,
    sample: SampleName = None,
    seed: arg.Seed = 0,
    cluster: Scheduler = None,
    overwrite: arg.Overwrite = False,
) -> None:
    """Rank perturbations of every gene, and write screen.csv."""
    from burstflow.analysis.network.regulators import describe_unknown
    from burstflow.io.outputs import claimed, csv_writer, write_outputs

    path = out / "screen.csv"
    background = _background(background_stimulus, background_ko, background_oe)
    with claimed([path], overwrite, inputs=[model]), checkpoint_in(out, "screen") as checkpoint:
        table = bf.load(model).screen(
            _target(target),
            pairs=pairs,
            genes=gene,
            background=background,
            time=time,
            n_cells=cells,
            sample=sample,
            rng=seed,
            progress=progress_display(),
            cluster=cluster,
            checkpoint=checkpoint,
        )
        write_outputs({path: csv_writer(table)}, overwrite)
    if background_stimulus or background_ko or background_oe:
        print(f"Background: {table['background'].iloc[0]}. The control cells have it too.")
    shown = table.filter(
        [
            "condition",
            "effect",
            "lower",
            "upper",
            "peak_time",
            "peak_effect",
            "synergy",
            "extrapolated",
            "unknown",
        ]
    )
    for _, rows in shown.groupby(table["condition"].str.contains(" + ", regex=False)):
        best = rows.head(_ROWS_SHOWN).dropna(axis=1)
        print(best.to_string(index=False, float_format="{:.3f}".format))
    singles = table[table["partner"].isna()] if "partner" in table else table
    unknown, barred = (sorted(set(singles.query(mark)["gene"])) for mark in _UNKNOWN_MARKS)
    for sentence in describe_unknown(unknown, barred):
        print(sentence)
    if "label_accuracy" in table:
        accuracy = table["label_accuracy"].iloc[0]
        print(f"The classifier of cell types is {accuracy:.0%} accurate on held-out real cells.")
    print(f"Wrote {len(table)} conditions to {path}")


def suggest(
    model: arg.ModelFile,
    out: arg.OutFolder,
    n: Annotated[int, Option("--n", help="The number of experiments.")] = defaults.EXPERIMENTS,
    target: Target = None,
    gene: Annotated[list[str] | None, Option(help="Try only this gene. May be repeated.")] = None,
    sample: SampleName = None,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Choose the experiments that would teach the most, and write suggestions.csv."""
    from burstflow.io.outputs import claimed, csv_writer, write_outputs

    with claimed([path := out / "suggestions.csv"], overwrite, inputs=[model]):
        if not isinstance(loaded := bf.load(model), bf.FittedModel):
            raise bf.InputError(f"{model} was built by hand, so it has no doubts to settle.")
        table = loaded.suggest(
            n, _target(target), genes=gene, sample=sample, rng=seed, progress=progress_display()
        )
        write_outputs({path: csv_writer(table)}, overwrite)
    for row in table.itertuples():
        print(
            f"{row.condition}, measured at {row.time:g} {loaded.time_unit}, would settle "
            f"{row.gain:.0%} of the uncertainty: {row.separates}. Watch {row.watch}."
        )


def _target(names: list[str] | None) -> str | list[str] | None:
    return names[0] if names and len(names) == 1 else names or None


def perturbation_writers(result: Perturbation, out: Path) -> dict[Path, Writer]:
    from burstflow.io.outputs import csv_writer

    tables = zip(PERTURBATION_FILES, (result.genes, result.fates), strict=True)
    return {out / name: csv_writer(table) for name, table in tables}


def _perturbation(
    ko: list[str] | None,
    protein_ko: list[str] | None,
    oe: list[str] | None,
    kd: list[str] | None,
    start: float | None,
    end: float | None,
    stimulus: list[str] | None,
) -> PerturbationOptions:
    return {
        "ko": ko or [],
        "protein_ko": protein_ko or [],
        "oe": oe or [],
        "kd": arg.assignments("--kd", "GENE=SHARE, as in Sox2=0.3", kd, str),
        "start": start,
        "end": end,
        "stimulus": _schedules("--stimulus-from", stimulus),
    }


def _background(
    stimulus: list[str] | None, ko: list[str] | None, oe: list[str] | None
) -> PerturbationOptions:
    genes: PerturbationOptions = {"ko": ko or [], "oe": oe or []}
    if stimulus is not None and len(stimulus) == 1:
        with suppress(ValueError):  # A plain number is the level throughout.
            return {**genes, "stimulus": float(stimulus[0])}
    return {**genes, "stimulus": _schedules("--background-stimulus", stimulus)}


def _schedules(option: str, texts: list[str] | None) -> Any:
    """Read `TIME=LEVEL` or, where there are several stimuli, `NAME:TIME=LEVEL`."""

    def name_and_time(text: str) -> tuple[str, float]:
        name, _, time = text.rpartition(":")
        return name, float(time)

    schedules: dict[str, dict[float, float]] = {}
    form = "[NAME:]TIME=LEVEL with plain numbers, as in 48=0"
    for (name, time), level in arg.assignments(option, form, texts, name_and_time).items():
        schedules.setdefault(name, {})[time] = level
    return schedules[""] if list(schedules) == [""] else schedules
