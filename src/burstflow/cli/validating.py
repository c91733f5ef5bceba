"""The command that judges the method on the user's own data."""

from typing import Any

import burstflow as bf
from burstflow.cli import arguments as arg
from burstflow.cli.data_options import input_files, with_data_options
from burstflow.cli.process import progress_display
from burstflow.cli.running import Scheduler
from burstflow.defaults import MOST_MODES

VALIDATION_FILE = "validation.csv"


@with_data_options
def validate(
    data: arg.Data,
    out: arg.OutFolder,
    calibrate: arg.Calibrate = True,
    max_modes: arg.MaxModes = MOST_MODES,
    seed: arg.Seed = 0,
    cluster: Scheduler = None,
    overwrite: arg.Overwrite = False,
    **options: Any,
) -> None:
    """Refit with cells and times held out, and write validation.csv.

    It ends with a verdict, and exits with 0 whatever that is.
    """
    from burstflow.io.outputs import check_outputs, csv_writer, write_outputs

    check_outputs([out / VALIDATION_FILE], overwrite, input_files(data, options))
    result = bf.validate(
        data,
        calibrate=calibrate,
        max_modes=max_modes,
        rng=seed,
        progress=progress_display(),
        cluster=cluster,
        **options,
    )
    write_outputs({out / VALIDATION_FILE: csv_writer(result.table)}, overwrite)
    print(f"Wrote {VALIDATION_FILE} in {out}", result, sep="\n")
