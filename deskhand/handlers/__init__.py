"""The stages. Each takes a batch with one event per conversation, and returns their outputs."""

from collections.abc import Callable, Sequence
from datetime import datetime

from deskhand.domain.base import Model
from deskhand.domain.ports import Job

Outputs = list[list[Model]]
Stage = Callable[[Sequence[Job], datetime], Outputs]
"""Raises InputError for an invalid event, and UnavailableError if the batch should be retried."""
