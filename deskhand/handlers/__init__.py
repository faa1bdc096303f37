"""The stages. Each takes a batch of events, one a conversation, and says what follows from each."""

from collections.abc import Callable, Sequence
from datetime import datetime

from deskhand.domain.base import Model
from deskhand.domain.ports import Job

Outputs = list[list[Model]]
Stage = Callable[[Sequence[Job], datetime], Outputs]
"""Raises InputError for an event that makes no sense, and UnavailableError to be tried again."""
