"""Where compiled code and downloads are kept between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """`BURSTFLOW_CACHE_DIR` if it is set, or else the platform's cache folder for this user."""
    return Path(os.environ.get("BURSTFLOW_CACHE_DIR") or user_cache_path("burstflow"))
