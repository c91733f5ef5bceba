"""Opening the user's files."""

from os import PathLike
from pathlib import Path

import anndata as ad

from burstflow.errors import InputError

Location = str | PathLike[str]


def existing_path(location: Location) -> Path:
    path = Path(location).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    return path


def read_h5ad(location: Location) -> ad.AnnData:
    path = existing_path(location)
    try:
        return ad.read_h5ad(path)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read as an .h5ad file: it may be of another kind, or cut short "
            f"({str(error).splitlines()[0]})."
        ) from error
