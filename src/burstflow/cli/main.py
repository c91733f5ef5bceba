"""The entry point, and the exit codes."""

import gc
import os
import signal
import sys
from typing import Annotated

import typer

import burstflow as bf
from burstflow.cli import fitting, predicting, sharing
from burstflow.cli.arguments import spread_times
from burstflow.cli.process import configure_process

_INTERRUPTED, _TERMINATED = 128 + signal.SIGINT, 128 + signal.SIGTERM
_OBJECTS_PER_COLLECTION = 200_000

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    fitting.demo,
    fitting.fit,
    predicting.simulate,
    predicting.perturb,
    predicting.screen,
    predicting.suggest,
    fitting.validate,
    sharing.export,
    sharing.report,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"burstflow {bf.__version__}")
        raise typer.Exit


@app.callback(help=bf.__doc__)
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def run(words: list[str]) -> None:
    """Exit with 0 on success, 1 on a refusal, 2 on wrong usage, and 130 on an interrupt."""
    try:
        app(spread_times(words), prog_name="burstflow")
    except bf.BurstflowError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print("Error: There is not enough memory. Use fewer cells or genes.", file=sys.stderr)
        sys.exit(1)


def main() -> None:
    configure_process()
    # Imports and tracing make millions of lasting objects, which need not be scanned so often.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # An exception, unlike the default, lets the command remove its temporary files.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    try:
        run(sys.argv[1:])
    except SystemExit as ending:
        if ending.code in (_INTERRUPTED, _TERMINATED):
            # All is tidied by now, and Python would wait for threads that are in compiled code.
            sys.stdout.flush()
            os._exit(ending.code)
        gc.freeze()  # A last collection would take longer than some commands do.
        raise
