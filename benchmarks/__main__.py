import typer

from benchmarks.accuracy import accuracy
from benchmarks.fidelity import fidelity
from benchmarks.honesty import null, repeatability
from benchmarks.robustness import robustness
from benchmarks.signed import signed
from benchmarks.speed import speed
from benchmarks.velocity import velocity

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (accuracy, signed, robustness, fidelity, null, repeatability, velocity, speed):
    app.command()(command)
app()
