"""Lengths of time as workspace files spell them: 500ms, 30s, 15m, 4h, 7d."""

import re
from datetime import timedelta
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


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
