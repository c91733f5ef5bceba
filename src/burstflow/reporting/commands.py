"""The commands that the page shows. They name files without folders, since a report gets mailed."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass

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
    aim = _flags({"target": target, "sample": sample})
    options = {name: _value(name, text) for name, text in fit.options.items() if name != DATA_FILE}
    if fit.settings.calibration is None:
        options["calibrate"] = False
    if fit.settings.most_modes != MOST_MODES:
        options["max_modes"] = fit.settings.most_modes
    if (data := fit.options.get(DATA_FILE)) and all(map(_fits_a_flag, options.items())):
        found = "--validation", "validation/validation.csv"
        validate = [
            _command("validate", data, "--out", "validation", *_flags(options)),
            _command("report", model_file, *found, "--out", "validated.html", *aim),
        ]
    else:
        keywords = "".join(f", {name}={_python(value)}" for name, value in options.items())
        call = f"bf.validate({repr(data) if data else 'adata'}{keywords})"
        validate = [f"bf.report(model, 'validated.html', validation={call})"]
    return Commands(
        _command("screen", model_file, "--out", "screen", *aim),
        _command("suggest", model_file, "--out", "experiments", *aim),
        validate,
    )


def _command(name: str, file: str, *words: str) -> str:
    return shlex.join(["burstflow", name, f"./{file}" if file.startswith("-") else file, *words])


def _value(name: str, text: str) -> object:
    """Read an option back from the fit's record. An ellipsis stands for one that it lacks."""
    kind = READ_OPTIONS[name].command_type
    if text in (A_LIST, A_TABLE) or "[" in text[1:]:
        return ...
    if text.startswith("[") or kind == list[str]:
        return [item for item in text.removeprefix("[").removesuffix("]").split(", ") if item]
    if kind is bool:
        return text == "True"
    return int(text) if kind is int else text


def _python(value: object) -> str:
    return "..." if value is ... else repr(value)


def _fits_a_flag(option: tuple[str, object]) -> bool:
    name, value = option
    if isinstance(value, list):
        return READ_OPTIONS[name].command_type == list[str]
    return value is not ...


def _flags(options: Mapping[str, object]) -> list[str]:
    flags = []
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            flags += [f"--{flag}"] if value else ["--no-calibrate"] * (name == "calibrate")
        elif value is not None:
            flags += [f"--{flag}={one}" for one in (value if isinstance(value, list) else [value])]
    return flags
