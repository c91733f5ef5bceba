import typer

from benchmarks.accuracy import accuracy
from benchmarks.agreement import agreement
from benchmarks.cases import cases
from benchmarks.designs import designs
from benchmarks.fidelity import fidelity
from benchmarks.honesty import null, repeatability
from benchmarks.knock_outs import knock_outs
from benchmarks.lineages import lineages
from benchmarks.pairs import pairs
from benchmarks.renge import renge
from benchmarks.report_size import report_size
from benchmarks.robustness import robustness
from benchmarks.scale import gpu, scale
from benchmarks.signed import signed
from benchmarks.speed import speed
from benchmarks.transcriptome import gene_choice, transcriptome
from benchmarks.velocity import velocity
from benchmarks.verdicts import verdicts

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
networks = accuracy, signed, robustness, null, repeatability, designs, transcriptome, gene_choice
predictions = fidelity, agreement, velocity, lineages, knock_outs, pairs, cases, renge, verdicts
for command in (*networks, *predictions, speed, scale, gpu, report_size):
    app.command()(command)
app()
