"""Gets from the user who may read the docs that do not say."""

import sys

import typer

from deskhand.cli.output import counted, note
from deskhand.domain.audience import INTERNAL, Audience, parse_audiences
from deskhand.domain.errors import InputError
from deskhand.handlers.intake.skipped_rows import Skipped

_IDS_SHOWN = 5
_AUDIENCE_HINT = (
    "Give --audience public if anyone may read them, or --audience internal if only staff may. "
    'Or write `audience:` in each doc, or set `audience = "…"` under [docs] in deskhand.toml'
)


def parse_audience_option(given: str | None) -> Audience | None:
    try:
        return None if given is None else _parse(given)
    except ValueError as error:
        raise InputError(f"--audience: {error}.") from None


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask_audience(place: str, ids: list[str]) -> Audience:
    note(f"{place}: nobody has said who may read {_listed(ids)}.")
    note("public is anyone who writes in, customers is verified customers, internal is staff.")
    question = "Audience for these, and for later docs there that state none"
    while True:
        try:
            return _parse(typer.prompt(question, default=INTERNAL, err=True))
        except ValueError as error:
            note(f"{error}.")


def lacking_audience(place: str, ids: list[str]) -> Skipped:
    return Skipped(place, f"nobody has said who may read {_listed(ids)}. {_AUDIENCE_HINT}")


def _listed(ids: list[str]) -> str:
    more = ", …" if len(ids) > _IDS_SHOWN else ""
    return f"{counted(len(ids), 'doc')} ({', '.join(ids[:_IDS_SHOWN])}{more})"


def _parse(given: str) -> Audience:
    """A blank answer is parsed again in quotes, to raise the usual "not an audience" error."""
    return parse_audiences(given) or parse_audiences([repr(given)])
