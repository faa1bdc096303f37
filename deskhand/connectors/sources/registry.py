"""Opens a configured source by its type. Other packages add types through an entry point."""

from importlib.metadata import entry_points

from pydantic import ValidationError

from deskhand.domain.errors import InputError, describe
from deskhand.domain.ports import RecordSource
from deskhand.domain.workspace import Source

ENTRY_POINT_GROUP = "deskhand.sources"


def open_source(name: str, settings: Source) -> RecordSource:
    types = entry_points(group=ENTRY_POINT_GROUP)
    place = f"deskhand.toml, [sources.{name}]"
    if settings.type not in types.names:
        known = ", ".join(sorted(types.names))
        raise InputError(f"{place}: there is no source type {settings.type!r}; use one of {known}.")
    try:
        source: RecordSource = types[settings.type].load()(settings.options)
    except ValidationError as error:
        raise InputError(f"{place}: {describe(error)}.") from None
    except Exception as error:
        raise InputError(f"{place}: {error}.") from error
    return source
