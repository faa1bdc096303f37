"""The team's own systems that the stages call: live sources of records, and workflows."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass

from deskhand.connectors.plugins import open_source
from deskhand.connectors.workflows import HttpWorkflows
from deskhand.context.live_sources import LiveSource
from deskhand.domain.ports import Workflows
from deskhand.workspace.settings import Settings


@dataclass(frozen=True)
class Integrations:
    sources: Mapping[str, LiveSource]
    workflows: Workflows


def open_integrations(settings: Settings, exit_stack: ExitStack) -> Integrations:
    sources = {}
    for kind, each in settings.sources.items():
        source = open_source(kind, each)
        if close := getattr(source, "close", None):
            exit_stack.callback(close)
        sources[kind] = LiveSource(kind, source, each)
    return Integrations(sources, HttpWorkflows(settings.workflows))
