"""Gene networks, hidden proteins and simulations from single-cell RNA time courses."""

from importlib import import_module
from typing import TYPE_CHECKING

from burstflow.errors import BurstflowError, FitError, InputError, OutputError

if TYPE_CHECKING:
    from burstflow import datasets
    from burstflow import plotting as pl
    from burstflow.analysis.perturbation.interventions import Intervention
    from burstflow.analysis.validation.result import Validation
    from burstflow.api.building import from_weights
    from burstflow.api.fitted import FittedModel
    from burstflow.api.fitting import fit, validate
    from burstflow.api.loading import load
    from burstflow.api.model import Model
    from burstflow.reporting.writing import report

__all__ = [
    "BurstflowError",
    "FitError",
    "FittedModel",
    "InputError",
    "Intervention",
    "Model",
    "OutputError",
    "Validation",
    "datasets",
    "fit",
    "from_weights",
    "load",
    "pl",
    "report",
    "validate",
]

# JAX and AnnData take seconds to import, so they wait until a name is first used.
_MODULE_OF = {
    "FittedModel": "api.fitted",
    "Intervention": "analysis.perturbation.interventions",
    "Model": "api.model",
    "Validation": "analysis.validation.result",
    "fit": "api.fitting",
    "from_weights": "api.building",
    "load": "api.loading",
    "validate": "api.fitting",
    "report": "reporting.writing",
}
_PACKAGES = {"datasets": "datasets", "pl": "plotting"}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in _PACKAGES:
        return import_module(f"{__name__}.{_PACKAGES[name]}")
    if name in _MODULE_OF:
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
