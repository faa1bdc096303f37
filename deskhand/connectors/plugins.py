"""Opens a configured source or connection by its type. Other packages add types by entry points."""

from importlib.metadata import entry_points
from typing import Any

from pydantic import ValidationError

from deskhand.connectors.contract import Connector
from deskhand.domain.errors import InputError, describe
from deskhand.domain.ports import RecordSource
from deskhand.workspace.settings import Connection, SourceSettings


def open_source(name: str, settings: SourceSettings) -> RecordSource:
    source: RecordSource = _load_plugin("source", "sources", name, settings.type, settings.options)
    return source


def open_connector(name: str, settings: Connection) -> Connector:
    connector: Connector = _load_plugin("connection", "connectors", name, settings.type, settings)
    return connector


def _load_plugin(noun: str, group: str, name: str, type: str, given: object) -> Any:
    types = entry_points(group=f"deskhand.{group}")
    place = f"deskhand.toml, [{noun}s.{name}]"
    if type not in types.names:
        known = ", ".join(sorted(types.names))
        raise InputError(f"{place}: there is no {noun} type {type!r}; use one of {known}.")
    try:
        return types[type].load()(given)
    except ValidationError as error:
        raise InputError(f"{place}: {describe(error)}.") from None
    except Exception as error:
        raise InputError(f"{place}: {error}.") from error
