import gzip
import json
from datetime import UTC, datetime

import pytest

from deskhand.domain.errors import InputError
from deskhand.domain.records import MAX_LOG_MESSAGE_LENGTH
from deskhand.ingestion.readers.logs import parse_log_message, read_logs
from deskhand.ingestion.readers.options import ReadOptions

WHEN = datetime(2025, 3, 14, 15, 30, tzinfo=UTC)
LATER = datetime(2026, 1, 5, tzinfo=UTC)
PAIRS = "customer=C-1 code=E-4821 request_id=r1"


def attribute(key, value):
    return {"key": key, "value": {"stringValue": value}}


RECORD = {
    "timeUnixNano": "1741966200000000000",
    "severityNumber": 17,
    "traceId": "r1",
    "body": {"stringValue": "declined"},
    "attributes": [attribute("enduser.id", "C-1"), attribute("error.code", "E-4821")],
}
RESOURCE = {"attributes": [attribute("service.name", "pay")]}
EXPORT = {"resourceLogs": [{"resource": RESOURCE, "scopeLogs": [{"logRecords": [RECORD]}]}]}
PINO = {"level": 50, "time": 1741966200000, "msg": "declined E-4821", "reqId": "r1"}
FORMS = {
    "json": json.dumps(
        {
            "@timestamp": "2025-03-14T16:30:00+01:00",
            "level": "ERROR",
            "message": f"declined {PAIRS}",
        }
    ),
    "pino": json.dumps(PINO | {"context": {"customerId": "C-1"}}),
    "docker": json.dumps({"log": json.dumps(PINO | {"user": {"id": "C-1"}}), "stream": "stderr"}),
    "logfmt": f'ts=2025-03-14T15:30:00Z level=err msg="declined \\"twice\\"" {PAIRS}',
    "rfc 3164": f"<11>Mar 14 2025 15:30:00 web-1 pay[42]: declined {PAIRS}",
    "rfc 5424": '<11>1 2025-03-14T15:30:00Z web-1 pay 42 - [m@1 customer="C-1" req_id="r1"] '
    "declined E-4821",
    "rsyslog": f"2025-03-14T15:30:00+00:00 web-1 pay[42]: ERROR declined {PAIRS}",
    "plain": f"2025-03-14 15:30:00,000 \x1b[31mERROR\x1b[0m declined ({PAIRS.replace(' ', ',')})",
    "opentelemetry": json.dumps(EXPORT),
    "pretty opentelemetry": json.dumps(EXPORT, indent=2),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="app.log", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_logs(tmp_path / name, ReadOptions(**options)))

    return read


@pytest.mark.parametrize("form", FORMS)
def test_each_format_gives_the_same_facts_from_a_file_and_from_the_topic(read, form):
    raw = FORMS[form].encode()
    [line] = parse_log_message(raw, LATER)
    facts = (line.customer_id, line.time, line.level, line.code, line.request_id)
    assert facts == ("C-1", WHEN, "error", "E-4821", "r1")
    assert "declined" in line.message
    assert read(raw + b"\n") == read(gzip.compress(raw), "app.log.1.gz") == [line]


def test_formats_may_be_mixed_and_a_bad_line_costs_only_itself(read):
    lines = [FORMS["json"], "  at Pay.charge", '{"time": "cut', "customer=C-1", FORMS["logfmt"]]
    first, trace, cut, timeless, last = read("\n".join(lines))
    assert first.time == last.time == WHEN
    assert [item.harmless for item in (trace, cut, timeless)] == [True, False, False]
    assert cut.place.endswith("app.log, line 3")


def test_syslog_without_a_year_lies_in_the_past():
    [line] = parse_log_message(b"Dec 31 23:59:00 web-1 pay: paid customer=7", LATER)
    assert (line.time.year, line.service) == (2025, "pay")


def test_a_field_outranks_what_the_message_quotes():
    raw = b'customer_id=C-1 msg="searched for customer_id=C-2"'
    [line] = parse_log_message(raw, LATER)
    assert (line.customer_id, line.time) == ("C-1", LATER)


def test_a_line_about_two_customers_is_given_to_neither(read):
    [line] = read("2025-03-14 15:30:00 merged customer=C-1 into customer=C-2")
    assert "more than one customer" in line.reason


def test_a_long_message_is_cut_between_words():
    message = "word " * 398 + "token=0123456789abcdef"
    [line] = parse_log_message(json.dumps({"customer": 7, "msg": message}).encode(), LATER)
    assert line.message.endswith("word…")
    assert len(line.message) <= MAX_LOG_MESSAGE_LENGTH


def test_an_unusual_customer_field_is_asked_for(read):
    content = "ts=1741966200 shopper=7 msg=paid\n"
    assert "--column customer_id=" in read(content)[-1].reason
    assert read(content, columns={"customer_id": "shopper"})[0].customer_id == "7"


def test_a_message_with_no_customer_gives_no_line():
    assert parse_log_message(b"level=info msg=started", LATER) == []


@pytest.mark.parametrize(
    "raw",
    [b"", b"\xff\xfe", b"null", b'{"customer": 7', b'{"resourceLogs": 5}', b"customer=7 ts=soon"],
)
def test_an_unreadable_message_is_refused(raw):
    with pytest.raises(InputError, match="log message"):
        parse_log_message(raw, LATER)
