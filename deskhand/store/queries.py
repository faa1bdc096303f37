"""Named queries, kept in a folder sql/ beside the module that runs them."""

import re
from importlib.resources import files


def load_queries(package: str, name: str) -> dict[str, str]:
    source = (files(package) / "sql" / f"{name}.sql").read_text("utf-8")
    _, *parts = re.split(r"^-- name: (\w+)\n", source, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))
