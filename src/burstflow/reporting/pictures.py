"""The figures of `bf.pl`, as images inside the page."""

import warnings
from base64 import b64encode
from collections.abc import Callable
from io import BytesIO
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from burstflow.plotting import canvas

# Text stays text, for the browser to set in its own fonts. The salt makes the file repeatable.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "burstflow"}
# Of the dots in a scatter plot, which are kept as pixels.
_DPI = 160
_METADATA = "Creator", "Date", "Format", "Type"


def picture(draw: Callable[..., Axes | Figure], *arguments: Any, **options: Any) -> str:
    """A figure as the address of an image, in the same style whatever the user's own."""
    with (
        matplotlib.style.context(["default", _STYLE]),
        canvas.detached(),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        drawn, image = draw(*arguments, **options), BytesIO()
        figure = drawn if isinstance(drawn, Figure) else canvas.figure_of(drawn)
        figure.savefig(image, format="svg", dpi=_DPI, metadata=dict.fromkeys(_METADATA))
    return f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
