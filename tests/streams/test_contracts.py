import json
from pathlib import Path

import jsonschema
import pytest

from deskhand.domain.events import parse_event
from deskhand.domain.topics import KAFKA_TOPICS, TOPICS
from deskhand.streams.kafka.asyncapi import documents

DOCS = Path(__file__).parents[2] / "docs"
RELEASED = [
    json.loads(line)
    for line in Path(__file__).with_name("events.v1.jsonl").read_text().splitlines()
]


def test_the_published_schemas_are_current():
    """Run `make schemas` after changing a contract."""
    for name, content in documents().items():
        assert json.loads((DOCS / name).read_text()) == content, name


def test_every_topic_is_documented_and_has_an_example():
    page = (DOCS / "reference" / "events.md").read_text()

    assert [topic.name for topic in KAFKA_TOPICS if f"| `{topic.name}` |" not in page] == []
    assert {parse_event(each).topic.name for each in RELEASED} == TOPICS.keys()


@pytest.mark.parametrize("stored", RELEASED, ids=lambda each: each["type"])
def test_an_event_of_version_1_opens_whole_and_fits_its_schema(stored):
    event = parse_event(stored)

    assert _holds(json.loads(event.to_json()), stored)
    if not event.topic.timer:
        jsonschema.validate(stored, documents()[f"schemas/{event.topic.name}.v1.json"])


def test_the_tickets_schema_takes_a_bare_ticket():
    schema = documents()["schemas/tickets.v1.json"]

    jsonschema.validate({"text": "hello"}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"text": 5}, schema)


def _holds(now, then):
    """A later release may add fields."""
    if isinstance(then, dict):
        return all(_holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(_holds, now, then))
    return now == then
