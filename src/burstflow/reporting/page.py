"""Filling in the page. The templates escape every value, so users' names stay text."""

import platform
import warnings
from base64 import b64encode
from collections.abc import Callable
from datetime import date
from importlib.metadata import version
from io import BytesIO
from typing import Any

import jinja2
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from burstflow import plotting
from burstflow.analysis.checksums import model_checksum
from burstflow.analysis.network.regulators import (
    between_genes,
    describe_regulator_rule,
    describe_small_edges,
    describe_unknown,
    has_confidence,
)
from burstflow.io.model_file.fit_keys import store_settings
from burstflow.names import listing
from burstflow.options import DATA_FILE
from burstflow.plotting import canvas, palette
from burstflow.progress import Progress
from burstflow.reporting.claims import driver_claims, prediction_claim, spelt_out
from burstflow.reporting.commands import commands_for
from burstflow.reporting.explorer import explorer_data, gene_facts
from burstflow.reporting.findings import Findings

_PROTEINS = 24
# Text stays text, for the browser to set in its own fonts. The salt makes the file repeatable.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "burstflow"}
# This is the resolution of scatter plots' dots, which are stored as pixels.
_DPI = 160
_METADATA = "Creator", "Date", "Format", "Type"


def render_page(findings: Findings, model_file: str | None, progress: Progress) -> str:
    progress("Drawing the report", 0, 1)
    model, given = findings.model, findings.given
    sample = given.sample if model.default_sample else None
    predictions = [*findings.suggested, *given.perturbations]
    template = _environment().get_template("report.html")
    return template.render(
        vars(findings),
        calibrated=has_confidence(findings.edges),
        links=between_genes(findings.edges),
        regulator_rule=describe_regulator_rule(model.fit),
        small_edges=describe_small_edges(model.edges()),
        condition=model.system.samples[model.default_sample].network,
        rewiring=model.rewiring().query("confident") if len(model.system.networks) > 1 else None,
        why_unknown=describe_unknown(findings.unknown, findings.non_regulators),
        drivers=driver_claims(findings),
        predictions=[(prediction_claim(findings, result), result) for result in predictions],
        genes=gene_facts(findings).loc[findings.quality.genes.index],
        leading_genes=[model.genes[gene] for gene in findings.comparison.most_changing(_PROTEINS)],
        explorer=explorer_data(findings),
        settings=store_settings(model.fit.settings) | dict(model.fit.options),
        data_file=model.fit.options.get(DATA_FILE),
        model_file=model_file,
        checksum=model_checksum(model.system),
        date=date.today().isoformat(),
        commands=commands_for(model.fit, model_file or "model.h5ad", given.target, sample),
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
    environment.filters.update(listing=listing, spelt_out=spelt_out)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(pl=plotting, palette=palette, picture=picture)
    return environment


def picture(draw: Callable[..., Axes | Figure], *arguments: Any, **options: Any) -> str:
    """Draw a figure in matplotlib's default style, and encode it as a data URL."""
    with (
        matplotlib.style.context(["default", _STYLE]),
        canvas.detached(),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        drawn, image = draw(*arguments, **options), BytesIO()
        figure = drawn if isinstance(drawn, Figure) else canvas.figure_of(drawn)
        figure.savefig(image, format="svg", dpi=_DPI, metadata=dict.fromkeys(_METADATA))
    return f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
