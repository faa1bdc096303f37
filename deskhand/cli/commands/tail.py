"""deskhand tail"""

import json
import sys
from collections.abc import Generator
from contextlib import closing
from itertools import islice
from typing import Annotated

import typer

from deskhand.app.bootstrap import open_app
from deskhand.app.settings import read_environment
from deskhand.cli.output import show_json
from deskhand.domain.errors import InputError
from deskhand.domain.topics import BLOCKED, DEAD_LETTERS, KAFKA_TOPICS, REVIEW, VERIFIED, Topic

_DEFAULT_TOPICS = [VERIFIED, REVIEW, BLOCKED, DEAD_LETTERS]


def tail(
    topics: Annotated[
        list[str] | None, typer.Argument(show_default="the three verdict topics and dead-letters")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    new: Annotated[bool, typer.Option("--new", help="Only new events. Implies --follow.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
) -> None:
    """Print the events on some topics as JSON Lines."""
    with closing(_values(topics or [], from_start=not new, follow=follow or new)) as values:
        for value in islice(values, limit):
            try:
                show_json(json.loads(value or "null"))
            except (ValueError, RecursionError):
                show_json((value or b"").decode(errors="replace"))
            sys.stdout.flush()


def _values(
    names: list[str], *, from_start: bool, follow: bool
) -> Generator[bytes | None, None, None]:
    environment = read_environment()
    named = [_topic(name.removeprefix(environment.topic_prefix)) for name in names]
    topics = named or _DEFAULT_TOPICS
    if broker := environment.broker:
        broker.ensure_topics()
        yield from broker.read(topics, from_start=from_start, follow=follow)
        return
    with open_app(environment) as app:
        events = app.stores.history.read(
            [each.name for each in topics], from_start=from_start, follow=follow
        )
        yield from (event.to_json().encode() for event in events)


def _topic(name: str) -> Topic:
    known = {topic.name: topic for topic in KAFKA_TOPICS}
    if name not in known:
        raise InputError(f"There is no topic {name}. Choose from: {', '.join(known)}.")
    return known[name]
