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
from benchmarks.robustness import robustness
from benchmarks.scale import gpu, scale
from benchmarks.signed import signed
from benchmarks.speed import speed
from benchmarks.velocity import velocity

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
networks = accuracy, signed, robustness, null, repeatability, designs
predictions = fidelity, agreement, velocity, lineages, knock_outs, pairs, cases, renge
for command in (*networks, *predictions, speed, scale, gpu):
    app.command()(command)
app()
