"""Where Deskhand keeps what it can download again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("DESKHAND_CACHE") or user_cache_path("deskhand")).resolve()
