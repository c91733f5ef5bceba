"""A paragraph that says how a fit was made, for the methods section of a paper."""

from burstflow.analysis.network.probability import CONFIDENT_PROBABILITY
from burstflow.analysis.network.regulators import describe_regulator_rule
from burstflow.inference.record import Fit
from burstflow.model.system import System
from burstflow.names import counted

_CARDAMOM_OT = "Maugé and Ventre 2026, PLOS Computational Biology, doi:10.1371/journal.pcbi.1014838"
_WADDINGTON_OT = "Schiebinger et al. 2019, Cell 176:928"


def methods_paragraph(system: System, fit: Fit) -> str:
    course, (first, *_, last) = fit.course, system.clock.times
    versions = dict(one.split("==") for one in fit.versions)
    software = f"burstflow {versions.pop('burstflow', '')}".strip()
    options = "; ".join(f"{name}: {value}" for name, value in fit.options.items())
    sentences = [
        f"A mechanistic model of transcriptional bursting was fitted to {len(course.cells):,} "
        f"cells and {counted(len(course.genes), 'gene')}, measured at {len(system.clock.times)} "
        f"times from {first:g} to {last:g} {system.clock.unit}, with {software}, which builds on "
        f"CardamomOT ({_CARDAMOM_OT}).",
        *_design(system, fit),
        *_inference(fit),
        f"The random seed was {fit.settings.seed}, and genes had at most {fit.settings.most_modes} "
        "modes.",
        f"The options were {options}." if options else "",
        "The libraries were " + ", ".join(map(" ".join, versions.items())) + ".",
    ]
    return " ".join(filter(None, sentences))


def _design(system: System, fit: Fit) -> list[str]:
    design, cells = fit.course.design, fit.course.cells
    is_estimated = any(note.startswith("Net growth is estimated") for note in fit.course.notes)
    source = f"estimated from gene signatures ({_WADDINGTON_OT})" if is_estimated else "given"
    facts = {
        f"The fit had {len(design.samples)} samples, each with its own batch effects.": (
            len(design.samples) > 1 and fit.calibration is not None
        ),
        f"The model included {counted(len(design.treatments) - 1, 'perturbation')} of the cells.": (
            len(design.treatments) > 1
        ),
        f"The conditions {', '.join(system.networks)} had networks of their own, with a penalty "
        "on their differences.": bool(system.networks),
        "Lineage barcodes constrained the couplings between times.": cells.clone is not None,
        f"Net growth rates were {source}.": cells.growth_rate is not None,
        "A prior network lowered the penalty on its edges.": design.prior is not None,
    }
    return [sentence for sentence, holds in facts.items() if holds]


def _inference(fit: Fit) -> list[str]:
    if (calibration := fit.calibration) is None:
        return ["The network was inferred by alternating optimal transport and sparse regression."]
    start = "were" if calibration.steady_start else "were not"
    return [
        f"An ensemble of {calibration.members.sum()} sparse networks was calibrated on subsamples "
        "of the cells, by matching the moments of simulated and measured counts.",
        describe_regulator_rule(fit),
        f"The first time's cells {start} assumed to be at a steady state.",
        f"An edge was called confident at a probability of {CONFIDENT_PROBABILITY} or more, as "
        "calibrated on simulated networks.",
    ]
