"""The fields of a log entry in logfmt, syslog, plain text or OpenTelemetry JSON."""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from deskhand.handlers.intake.columns import key_of
from deskhand.text.months import MONTH_ABBREVIATIONS, MONTH_NUMBERS

_VALUE = r'"(?:[^"\\]++|\\.)*+"'
_KEY = r"[A-Za-z_@][\w.@-]*+"
_BARE_VALUE = rf'(?:[^\s",;]++|[,;](?!{_KEY}=))*+'
_PAIR = re.compile(rf"(?<![^\s,;(\[{{])({_KEY})=({_VALUE}|'[^'=]*+'|{_BARE_VALUE})")
_SYSLOG_5424 = re.compile(
    r"<(?P<priority>\d{1,3})>1 (?P<time>\S++) \S++ (?P<service>\S++) \S++ \S++ "
    rf'(?:-|(?P<data>(?:\[(?:{_VALUE}|[^\]"])*+\])++))(?: \ufeff?(?P<message>.*))?',
    re.DOTALL,
)
_ISO_TIME = (
    r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?: ?(?:Z\b|UTC|[-+]\d\d:?\d\d))?"
)
_LEVELS = "TRACE|DEBUG|INFO|NOTICE|WARNING|WARN|ERROR|ERR|CRITICAL|CRIT|FATAL|SEVERE"
_SYSLOG_3164 = re.compile(
    rf"(?:<(?P<priority>\d{{1,3}})>)?(?:(?P<time>{_ISO_TIME})|(?P<month>{'|'.join(MONTH_ABBREVIATIONS).title()})"
    r" {1,2}(?P<day>\d\d?) (?:(?P<year>\d{4}) )?(?P<clock>\d\d:\d\d:\d\d(?:\.\d{1,6})?)) "
    rf"(?!(?:{_LEVELS})\b)(?:[\w.-]++ )?(?:(?P<service>[\w./-]++)(?:\[\d++\])?: |(?(time)(?!)))"
    r"(?P<message>.*)",
    re.DOTALL,
)
_PLAIN = re.compile(rf"\[?(?P<time>{_ISO_TIME})\]?[ :|-]*+(?P<message>.*)", re.DOTALL)
_LEVEL_WORD = re.compile(rf"\b(?:{_LEVELS})\b|(?<=\[)(?i:{_LEVELS})(?=\])")
_SYSLOG_LEVELS = ("critical",) * 3 + ("error", "warning", "info", "info", "debug")
_OTEL_LEVELS = ("debug", "debug", "info", "warning", "error", "critical")
_LEVEL_SEARCH_LENGTH = 60
# A clock that runs ahead, or a zone east of UTC, does not make a line a year old.
_CLOCK_SKEW = timedelta(days=2)


def _unquoted(value: str) -> str:
    if not value.startswith('"'):
        return value.rstrip(",;.)]}").strip("'")
    try:
        return str(json.loads(value, strict=False))
    except ValueError:
        return re.sub(r"\\(.)", r"\1", value[1:-1])


def text_fields(line: str, now: datetime) -> dict[str, Any]:
    """`now` supplies the year that RFC 3164 leaves out. Empty if the line has no known form."""
    if match := _SYSLOG_5424.fullmatch(line):
        return parse_pairs(match["data"] or "") | _syslog_fields(match, match["time"])
    if match := _SYSLOG_3164.fullmatch(line):
        return _syslog_fields(match, match["time"] or _with_year(match, now))
    if match := _PLAIN.fullmatch(line):
        return {"time": match["time"], "message": match["message"]}
    if not _PAIR.search(line):
        return {}
    fields = parse_pairs(line) if _PAIR.match(line) else {}
    return fields if "msg" in fields else {"message": line} | fields


def parse_pairs(text: str) -> dict[str, Any]:
    """A repeated key keeps all its values, so that two customers are noticed."""
    found: dict[str, list[str]] = {}
    for name, value in _PAIR.findall(text):
        found.setdefault(key_of(name[:200]), []).append(_unquoted(value))
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _syslog_fields(match: re.Match[str], time: str) -> dict[str, Any]:
    fields = {"time": time, "service": match["service"], "message": match["message"] or ""}
    if match["priority"]:
        fields["syslog_level"] = _SYSLOG_LEVELS[int(match["priority"]) % 8]
    return {name: value for name, value in fields.items() if value not in ("-", None)}


def _with_year(match: re.Match[str], now: datetime) -> str:
    month, day = MONTH_NUMBERS[match["month"].lower()], int(match["day"])
    latest = now.astimezone(UTC) + _CLOCK_SKEW
    year = match["year"] or latest.year - ((month, day) > (latest.month, latest.day))
    return f"{year}-{month:02}-{day:02} {match['clock']}"


def find_level(message: str) -> str | None:
    found = _LEVEL_WORD.search(message[:_LEVEL_SEARCH_LENGTH])
    return found[0] if found else None


def numbered_level(number: int) -> str:
    """0 to 7 are syslog's severities. Higher numbers are the levels of pino and Bunyan."""
    if number < len(_SYSLOG_LEVELS):
        return _SYSLOG_LEVELS[number]
    return _OTEL_LEVELS[min(max(number // 10 - 1, 0), 5)]


def telemetry_entries(export: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The records of an OTLP export, each with the attributes of its resource."""
    for resource in _members(export, "resourceLogs", "resource_logs"):
        shared = _attributes(resource.get("resource"))
        for scope in _members(resource, "scopeLogs", "scope_logs"):
            for record in _members(scope, "logRecords", "log_records"):
                yield shared | _attributes(scope.get("scope")) | _telemetry_entry(record)


def _telemetry_entry(record: Mapping[str, Any]) -> dict[str, Any]:
    stamps = ("timeUnixNano", "time_unix_nano", "observedTimeUnixNano", "observed_time_unix_nano")
    severity = record.get("severityNumber") or record.get("severity_number")
    if isinstance(severity, int):
        severity = _OTEL_LEVELS[min(max(severity - 1, 0) // 4, 5)]
    body = _plain(record.get("body"))
    own = {
        "time": next(
            (record[name] for name in stamps if record.get(name) not in (None, 0, "0")), 0
        ),
        "level": record.get("severityText")
        or record.get("severity_text")
        or str(severity or "").removeprefix("SEVERITY_NUMBER_"),
        "trace_id": record.get("traceId") or record.get("trace_id"),
    }
    content = body if isinstance(body, dict) else {"message": body}
    return content | _attributes(record) | {name: value for name, value in own.items() if value}


def _members(parent: Any, *names: str) -> list[dict[str, Any]]:
    found = next((parent[name] for name in names if name in parent), None) or []
    if not isinstance(found, list) or not all(isinstance(member, dict) for member in found):
        raise ValueError(f"`{names[0]}` is not a list of objects, as OpenTelemetry defines it")
    return found


def _attributes(owner: Any, name: str = "attributes") -> dict[str, Any]:
    pairs = _members(owner, name) if isinstance(owner, dict) else []
    return {str(pair.get("key")): _plain(pair.get("value")) for pair in pairs}


def _plain(value: Any) -> Any:
    """The content of an AnyValue such as {"stringValue": "…"}."""
    if not isinstance(value, dict):
        return value
    if "kvlistValue" in value:
        return _attributes(value["kvlistValue"], "values")
    content = next(iter(value.values()), None)
    return None if isinstance(content, dict) else content
