"""Filling in the page. The templates escape every value, so users' names stay text."""

import platform
from dataclasses import asdict
from importlib.metadata import version

import jinja2
import pandas as pd

from burstflow import plotting
from burstflow.analysis.edges import between_genes
from burstflow.io.names import listing
from burstflow.plotting import palette
from burstflow.plotting.wiring import has_confidence
from burstflow.progress import Progress
from burstflow.reporting.claims import driver_claims, prediction_claim
from burstflow.reporting.explorer import explorer_data, gene_facts
from burstflow.reporting.findings import Findings
from burstflow.reporting.pictures import picture

_PROTEINS = 24


def render_page(findings: Findings, progress: Progress) -> str:
    progress("Drawing the report", 0, 1)
    model, given = findings.model, findings.given
    predictions = [*findings.suggested, *given.perturbations]
    template = _environment().get_template("report.html")
    return template.render(
        vars(findings),
        calibrated=has_confidence(findings.edges),
        links=between_genes(findings.edges),
        drivers=driver_claims(findings),
        predictions=[(prediction_claim(findings, result), result) for result in predictions],
        genes=gene_facts(findings).loc[findings.quality.genes.index],
        leading_genes=[model.genes[gene] for gene in findings.comparison.most_changing(_PROTEINS)],
        explorer=explorer_data(findings),
        settings=pd.json_normalize(asdict(model.fit.settings)).to_dict("records")[0],
        written_by=f"burstflow {version('burstflow')} on Python {platform.python_version()}",
    )


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["listing"] = listing
    environment.globals.update(pl=plotting, palette=palette, picture=picture)
    return environment
