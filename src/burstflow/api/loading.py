"""Opening a saved model, which needs none of the code that fits one."""

from burstflow.api.fitted import FittedModel
from burstflow.api.model import Model
from burstflow.io.model_file.container import read_model
from burstflow.options import Location


def load(path: Location) -> Model:
    """Open a model that `save` or `burstflow fit` wrote. A fitted one is a `FittedModel` again."""
    system, origin = read_model(path)
    return Model(system) if origin is None else FittedModel(system, origin)
