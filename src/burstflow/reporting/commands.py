"""The commands that the page shows. They name files without folders, since a report gets mailed."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from burstflow.defaults import MOST_MODES
from burstflow.inference.record import Fit
from burstflow.options import A_LIST, A_TABLE, DATA_FILE, READ_OPTIONS


@dataclass(frozen=True)
class Commands:
    screen: str
    suggest: str
    validate: list[str]
    """Two commands or, if the data or an option were not in a file, one line of Python."""


def commands_for(fit: Fit, model_file: str, target: str | None, sample: str | None) -> Commands:
    chosen = {"target": target, "sample": sample}
    aim = [f"--{name}={value}" for name, value in chosen.items() if value is not None]
    validate = ['bf.report(model, "validated.html", validation=bf.validate(adata))']
    if validation := _validation(fit):
        words = "--validation", "validation/validation.csv", "--out", "validated.html", *aim
        validate = [validation, _command("report", model_file, *words)]
    return Commands(
        _command("screen", model_file, "--out", "screen", *aim),
        _command("suggest", model_file, "--out", "experiments", *aim),
        validate,
    )


def _command(name: str, file: str, *words: str) -> str:
    return shlex.join(["burstflow", name, f"./{file}" if file.startswith("-") else file, *words])


def _validation(fit: Fit) -> str | None:
    options, settings = dict(fit.options), fit.settings
    data = options.pop(DATA_FILE, None)
    flags = [_flags(name, value) for name, value in options.items()]
    if not data or None in flags:
        return None
    words = [word for own in flags for word in own or ()]
    words += ["--no-calibrate"] * (settings.calibration is None)
    words += [f"--max-modes={settings.most_modes}"] * (settings.most_modes != MOST_MODES)
    return _command("validate", data, "--out", "validation", *words)


def _flags(name: str, value: str) -> list[str] | None:
    """Turn a recorded option back into flags. Give None if it was an object, and not a file."""
    flag, kind = f"--{name.replace('_', '-')}", READ_OPTIONS[name].command_type
    if value in (A_LIST, A_TABLE) or (kind != list[str] and ", " in value):
        return None
    if kind is Path and not Path(value).suffix:
        return None
    if kind is bool:
        return [flag] * (value == "True")
    return [f"{flag}={part}" for part in value.split(", ")]
