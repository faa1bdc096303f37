"""Finds the tenant that a message or row names, however its producer spelled the field."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from deskhand.domain.errors import InputError

_TENANT_FIELD = re.compile(r"(?:ce|x)?tenant(?:id)?")
_FALLBACK_TENANT_FIELD = re.compile(r"(?:ce|x)?tenant(?:key|code|slug|name)")


def tenants_named(fields: Mapping[str, Any]) -> list[str]:
    """Reads `tenant`, `tenant_id`, `X-Tenant-Id` and the like.

    Only without one of those does it take `tenant_name`, or the `tenant` of an object such as
    `metadata`. A record's `values` are the team's own data, and are never searched.
    """
    nested = [each for name, each in fields.items() if isinstance(each, dict) and name != "values"]
    return (
        list(_find(fields, _TENANT_FIELD))
        or list(_find(fields, _FALLBACK_TENANT_FIELD))
        or [name for each in nested for name in _find(each, _TENANT_FIELD)]
    )


def single_tenant(names: Iterable[str]) -> str | None:
    distinct = list(dict.fromkeys(names))
    if len(distinct) > 1:
        first, second = (repr(name[:70]) for name in distinct[:2])
        raise InputError(f"it names different tenants, {first} and {second}")
    return distinct[0] if distinct else None


def _find(fields: Mapping[str, Any], pattern: re.Pattern[str]) -> Iterator[str]:
    for name, value in fields.items():
        if pattern.fullmatch(re.sub(r"[\W_]", "", name[:40].casefold())):
            stated = value.get("id", value) if isinstance(value, dict) else value
            if stated is not None and (text := str(stated).strip()):
                yield text
