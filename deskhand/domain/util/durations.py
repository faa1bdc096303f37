"""Lengths of time as workspace files spell them (500ms, 30s, 15m, 4h, 7d), and as servers do."""

import re
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Annotated, Any

from pydantic import BeforeValidator

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"(\d{1,5}(?:\.\d+)?) ?(ms|s|m|h|d)")


def parse_duration(given: Any) -> timedelta:
    if isinstance(given, timedelta):
        return given
    match = _DURATION.fullmatch(str(given).strip().lower())
    if not match:
        raise ValueError('write a length of time like "30s", "15m", "4h" or "7d"')
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2]])


def seconds_to_wait(retry_after: str) -> float | None:
    """From the header Retry-After, which holds seconds or a date."""
    try:
        if retry_after.strip().replace(".", "", 1).isdecimal():
            return float(retry_after)
        return max((parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds(), 0)
    except (ValueError, TypeError):
        return None


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
