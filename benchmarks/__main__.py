import typer

from benchmarks.accuracy import accuracy
from benchmarks.speed import speed
from benchmarks.velocity import velocity

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (accuracy, velocity, speed):
    app.command()(command)
app()
