"""Remembers the --base-url of each file or folder of docs."""

import os
from pathlib import Path
from urllib.parse import quote

from deskhand.store.repositories.base_urls import BaseUrlStore


class DocBaseUrls:
    def __init__(self, store: BaseUrlStore, tenant: str, workspace: Path) -> None:
        self._store, self._tenant, self._workspace = store, tenant, workspace.resolve()

    def remembered(self, path: Path) -> str | None:
        """The one last given for this path, or its place under that of the nearest folder above."""
        here, by_origin = path.resolve(), self._store.by_origin(self._tenant)
        given = {self._workspace / origin: url for origin, url in by_origin.items()}
        nearest = next((each for each in (here, *here.parents) if each in given), here)
        if nearest == here or not given[nearest]:
            return given.get(nearest) or None
        folders = (here if here.is_dir() else here.parent).relative_to(nearest).parts
        return "/".join((given[nearest].rstrip("/"), *(quote(os.fsencode(e)) for e in folders), ""))

    def remember(self, origin: str, base_url: str) -> None:
        """An empty one says that the origin is not published."""
        self._store.save(self._tenant, origin, base_url)

    def rename(self, old: str, new: str) -> None:
        self._store.rename_origin(self._tenant, old, new)
