"""Changes of the stimuli, as users write them."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from burstflow.errors import InputError
from burstflow.io.names import listing, locate
from burstflow.model.system import System

Schedule = float | Mapping[float, float]
"""A level throughout, or the level from each of some times on."""


class StimulusChange(NamedTuple):
    time: float
    name: str
    level: float


def read_schedules(
    system: System, schedules: Schedule | Mapping[str, Schedule] | None
) -> tuple[StimulusChange, ...]:
    if schedules is None or not (entries := _entries(system, schedules)):
        return ()
    if not system.stimuli:
        raise InputError("This model has no stimulus to change.")
    if not all(isinstance(key, str) for key in entries):
        if len(system.stimuli) > 1:
            raise InputError(
                f"Say which stimulus changes: {listing(system.stimuli)}. Write --stimulus-from "
                f"{system.stimuli[0]}:TIME=LEVEL, or stimulus={{{system.stimuli[0]!r}: ...}}."
            )
        entries = {system.stimuli[0]: entries}
    first, changes = system.clock.times[0], []
    for name, schedule in entries.items():
        locate(name, system.stimuli, "stimulus")
        for time, level in _entries(system, schedule).items():
            numeric = isinstance(time, Real) and isinstance(level, Real)
            if not (numeric and first <= time and 0 <= level <= 1):
                raise InputError(
                    f"The stimulus needs levels from 0 to 1, at times from {first:g} on; got "
                    f"{schedule}."
                )
            changes.append(StimulusChange(time, name, level))
    return tuple(sorted(changes))


def _entries(system: System, schedule: Any) -> dict[Any, Any]:
    return (
        dict(schedule.items()) if hasattr(schedule, "items") else {system.clock.times[0]: schedule}
    )
