"""Notices that the workspace's files have changed, and checks them before they are used."""

from collections.abc import Mapping
from pathlib import Path

from deskhand.domain.errors import InputError
from deskhand.workspace.loader import parse_workspace, read_files
from deskhand.workspace.settings import Workspace


class WorkspaceWatcher:
    def __init__(self, folder: Path, in_use: Workspace) -> None:
        self._folder, self._models = folder, in_use.settings.models
        self._seen: Mapping[str, str] | str = in_use.files
        self._judged: Mapping[str, str] | str = in_use.files

    def changed(self) -> Workspace | None:
        """Raises once for each version that cannot be used."""
        before, self._seen = self._seen, self._read()
        # A checkout that is half done looks different the next time.
        if self._seen != before or self._seen == self._judged:
            return None
        self._judged = self._seen
        if isinstance(self._seen, str):
            raise InputError(self._seen)
        workspace = parse_workspace(self._seen, self._folder)
        if workspace.settings.models != self._models:
            raise InputError("[models] has changed, which takes a restart of every worker.")
        return workspace

    def try_again(self) -> None:
        self._judged = ""

    def _read(self) -> Mapping[str, str] | str:
        """The files, or why they cannot be read."""
        try:
            return read_files(self._folder)
        except (InputError, OSError) as error:
            return str(error)
