import typer

from benchmarks.agreement import agreement, short_steps
from benchmarks.designs import designs
from benchmarks.fates import clones, growth_signatures
from benchmarks.features import features
from benchmarks.fidelity import fidelity
from benchmarks.honesty import null, repeatability
from benchmarks.kernels import kernels
from benchmarks.knock_downs import knock_downs
from benchmarks.knock_outs import knock_outs
from benchmarks.modules import modules, target_genes
from benchmarks.pairs import pairs
from benchmarks.paper.accuracy import nine_networks
from benchmarks.paper.whole import PARTS, paper
from benchmarks.release import release
from benchmarks.renge import renge
from benchmarks.report_size import report_size
from benchmarks.rewiring import rewiring
from benchmarks.scale import gpu, scale, tenfold
from benchmarks.signed import many_cells, signed, wrong_rates
from benchmarks.speed import speed
from benchmarks.suggestions import suggestions
from benchmarks.transcriptome import gene_choice, transcriptome
from benchmarks.verdicts import verdicts

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
networks = (
    nine_networks,
    signed,
    many_cells,
    wrong_rates,
    null,
    repeatability,
    designs,
    transcriptome,
    gene_choice,
)
predictions = (
    fidelity,
    agreement,
    short_steps,
    knock_downs,
    knock_outs,
    modules,
    target_genes,
    pairs,
    renge,
    verdicts,
)
designed = clones, rewiring, growth_signatures, suggestions
costs = speed, release, features, kernels, scale, tenfold, gpu, report_size
for command in (paper, *PARTS, *networks, *designed, *predictions, *costs):
    app.command()(command)
app()
