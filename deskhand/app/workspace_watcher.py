"""Notices that the workspace's files have changed, and checks them before they are used."""

from collections.abc import Mapping
from pathlib import Path

from deskhand.domain.errors import InputError
from deskhand.workspace.loader import parse_workspace, read_files
from deskhand.workspace.settings import Workspace


class WorkspaceWatcher:
    def __init__(self, folder: Path, in_use: Workspace) -> None:
        self._folder, self._models = folder, in_use.settings.models
        self._last_read: Mapping[str, str] | str = in_use.files
        self._last_checked: Mapping[str, str] | str = in_use.files

    def changed(self) -> Workspace | None:
        """Returns the new workspace if the files changed. Raises once for each invalid version."""
        before, self._last_read = self._last_read, self._read()
        # Wait until two reads agree, since a checkout may be half done.
        if self._last_read != before or self._last_read == self._last_checked:
            return None
        self._last_checked = self._last_read
        if isinstance(self._last_read, str):
            raise InputError(self._last_read)
        workspace = parse_workspace(self._last_read, self._folder)
        if workspace.settings.models != self._models:
            raise InputError("[models] has changed, which takes a restart of every worker.")
        return workspace

    def try_again(self) -> None:
        self._last_checked = ""

    def _read(self) -> Mapping[str, str] | str:
        """The files, or why they cannot be read."""
        try:
            return read_files(self._folder)
        except (InputError, OSError) as error:
            return str(error)
