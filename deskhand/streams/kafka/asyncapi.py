"""Generates JSON Schemas and an AsyncAPI document from the event contracts.

`python -m deskhand.streams.kafka.asyncapi FOLDER` writes them.
"""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import models_json_schema

from deskhand.domain.events import SCHEMA_VERSION, Event
from deskhand.domain.topics import KAFKA_TOPICS, TICKETS, Topic

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_COMPONENTS = "#/components/schemas/"


def documents() -> dict[str, Any]:
    """The content of each file, by its path."""
    schemas = {
        f"schemas/{topic.name}.v{SCHEMA_VERSION}.json": _schema(topic) for topic in KAFKA_TOPICS
    }
    return {"asyncapi.json": _asyncapi(), **schemas}


def _schema(topic: Topic) -> dict[str, Any]:
    prefix = "#/$defs/"
    return {"$schema": _DIALECT, **_message(topic, prefix), "$defs": _definitions([topic], prefix)}


def _definitions(topics: list[Topic], prefix: str) -> dict[str, Any]:
    models = [(topic.payload, "validation") for topic in topics]
    _, schema = models_json_schema(models, ref_template=prefix + "{model}")  # type: ignore[arg-type]
    definitions: dict[str, Any] = _without_discriminators(schema["$defs"])
    if TICKETS in topics:
        # Deskhand gives an id to a ticket that has none.
        del definitions["Ticket"]["required"]
    return definitions


def _without_discriminators(schema: Any) -> Any:
    """Pydantic writes OpenAPI's form of this keyword, which AsyncAPI does not allow."""
    if isinstance(schema, dict):
        return {k: _without_discriminators(v) for k, v in schema.items() if k != "discriminator"}
    if isinstance(schema, list):
        return [_without_discriminators(each) for each in schema]
    return schema


def _message(topic: Topic, prefix: str) -> dict[str, Any]:
    payload = {"$ref": prefix + topic.payload.__name__}
    envelope = TypeAdapter(Event[Any]).json_schema()
    envelope.pop("$defs", None)
    envelope["title"] = topic.event_type
    envelope["properties"] |= {"type": {"const": topic.event_type}, "data": payload}
    if not topic.inbound:
        return envelope
    bare = {"allOf": [payload], "not": {"required": ["specversion"]}}
    return {"title": topic.event_type, "anyOf": [envelope, bare]}


def _asyncapi() -> dict[str, Any]:
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Deskhand", "version": str(SCHEMA_VERSION)},
        "defaultContentType": "application/json",
        "channels": {topic.name: _channel(topic) for topic in KAFKA_TOPICS},
        "operations": {
            topic.name: {
                "action": "receive" if topic.inbound else "send",
                "channel": {"$ref": f"#/channels/{topic.name}"},
            }
            for topic in KAFKA_TOPICS
        },
        "components": {"schemas": _definitions(list(KAFKA_TOPICS), _COMPONENTS)},
    }


def _channel(topic: Topic) -> dict[str, Any]:
    return {
        "address": "{prefix}" + topic.name,
        "parameters": {"prefix": {"default": "deskhand."}},
        "messages": {
            topic.event: {"name": topic.event_type, "payload": _message(topic, _COMPONENTS)}
        },
    }


if __name__ == "__main__":
    for name, content in documents().items():
        path = Path(sys.argv[1]) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content, indent=1) + "\n")
