"""Who may see what. A reader sees a source only if they hold one of its audiences."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from deskhand.domain.base import storable

PUBLIC = "public"
CUSTOMERS = "customers"
INTERNAL = "internal"

Audience = tuple[str, ...]

_AUDIENCE = re.compile(r"public|customers|internal|(plan|segment|team|customer):\S.*")


def audience(kind: str, name: object) -> str:
    """Customer ids are matched exactly; plans, segments and teams in any letter case."""
    cleaned = storable(str(name)).strip()
    return f"{kind}:{cleaned if kind == 'customer' else cleaned.casefold()}"


def parse_audiences(given: Any) -> tuple[str, ...]:
    """Reads a list, or "plan:pro, plan:business". An unknown word is refused, never guessed."""
    names = re.split(r"[,;]", given) if isinstance(given, str) else given
    if not isinstance(names, list | tuple):
        raise ValueError("must be a word or a list of words, such as public or plan:pro")
    return tuple(sorted({_parse_one(str(name)) for name in names if str(name).strip()}))


def _parse_one(name: str) -> str:
    kind, colon, rest = name.partition(":")
    kind = kind.strip().casefold()
    parsed = audience(kind, rest) if colon else kind
    if not _AUDIENCE.fullmatch(parsed):
        raise ValueError(
            f"{name.strip()!r} is not an audience; use public, customers, internal, "
            "plan:NAME, segment:NAME, team:NAME or customer:ID"
        )
    return parsed


def may_see(held: Iterable[str], audiences: Iterable[str]) -> bool:
    return not set(held).isdisjoint(audiences)


def is_staff_only(audiences: Iterable[str]) -> bool:
    return all(name == INTERNAL or name.startswith("team:") for name in audiences)


def is_narrower(new: Audience, old: Audience) -> bool:
    """Whether some customer loses sight of a doc, and none gains it."""
    if new == old or PUBLIC in new or is_staff_only(old):
        return False
    is_broad = PUBLIC in old or (CUSTOMERS in old and CUSTOMERS not in new)
    return is_broad or is_staff_only(new) or set(new) < set(old)


@dataclass(frozen=True)
class StatedAccess:
    """What a doc itself says about who may read it. `flag` and `hint` are shown to the user."""

    stated: Audience | None = None
    flag: str | None = None
    """A sign of privacy in its metadata, such as `private: true`. It outranks any audience."""
    hint: str | None = None
    """A sign of privacy in its name or wording. It gives way to a stated, restricted audience."""

    def audience(self, default: Audience | None) -> Audience | None:
        """The audience that applies, or None if neither the doc nor the default gives one."""
        if self.flag:
            return (INTERNAL,)
        given = self.stated or default
        if not self.hint or (self.stated and PUBLIC not in self.stated):
            return given
        return given if given and is_staff_only(given) else (INTERNAL,)


Audiences = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(parse_audiences)]
