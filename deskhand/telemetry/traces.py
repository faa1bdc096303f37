"""OpenTelemetry traces: one for each message, with a span for each event that a stage handles.

The ids follow from the events' own, so a trace spans topics, workers and timers with no header.
"""

import os
import threading
from importlib.metadata import version

from opentelemetry.context import Context as TraceContext
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import TraceIdRatioBased
from opentelemetry.trace import (
    NonRecordingSpan,
    SpanContext,
    SpanKind,
    StatusCode,
    TraceFlags,
    set_span_in_context,
)

from deskhand.domain.base import digest
from deskhand.domain.events import AnyEvent, about
from deskhand.domain.payloads import DeadLetter
from deskhand.telemetry.batches import Batch


class _PresetIdGenerator(IdGenerator, threading.local):
    trace = span = 0

    def generate_trace_id(self) -> int:
        return self.trace

    def generate_span_id(self) -> int:
        return self.span


class Traces:
    """The exporter takes its settings from the standard OTEL_ variables."""

    def __init__(self, share: float) -> None:
        name = os.environ.get("OTEL_SERVICE_NAME") or "deskhand"
        self._ids = _PresetIdGenerator()
        self._provider = TracerProvider(
            # Sampled by trace id alone, so that every worker keeps or drops the same traces.
            sampler=TraceIdRatioBased(share),
            resource=Resource.create(
                {"service.name": name, "service.version": version("deskhand")}
            ),
            id_generator=self._ids,
        )
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("deskhand")

    def close(self) -> None:
        self._provider.shutdown()

    def __call__(self, batch: Batch) -> None:
        failed = {e.causationid for e in batch.outputs if isinstance(e.data, DeadLetter)}
        start = int(batch.started_at.timestamp() * 1e9)
        for event in batch.inputs:
            self._ids.trace, self._ids.span = _trace_id(event), _span_id(event.id)
            attributes: dict[str, str | int] = {
                "messaging.destination.name": event.topic.name,
                "messaging.message.id": event.id,
                "messaging.message.conversation_id": event.subject,
                "messaging.batch.message_count": len(batch.inputs),
                "deskhand.tenant": event.tenant,
            }
            span = self._tracer.start_span(
                batch.stage, _parent(event), SpanKind.CONSUMER, attributes, start_time=start
            )
            if event.id in failed:
                span.set_status(StatusCode.ERROR)
            span.end(start + int(batch.seconds * 1e9))


def _trace_id(event: AnyEvent) -> int:
    """From the message's id. A review concerns no single message, so it has its own trace."""
    refs = about(event)
    return int(digest(refs["message"] if refs else event.causationid or event.id), 16)


def _span_id(event_id: str) -> int:
    return int(digest("span", event_id)[:16], 16)


def _parent(event: AnyEvent) -> TraceContext:
    if event.causationid is None:
        return TraceContext()
    sampled = TraceFlags(TraceFlags.SAMPLED)
    parent = SpanContext(_trace_id(event), _span_id(event.causationid), True, sampled)
    return set_span_in_context(NonRecordingSpan(parent), TraceContext())
