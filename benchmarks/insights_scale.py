"""Time to serve the insights and gaps with 100,000 tickets, against the same with 1,000.

python benchmarks/insights_scale.py

The sample shop's tickets go through the stages, and their summaries are then copied over a
quarter. Each copy gets a reply time and a language model's bill.
"""

import tempfile
from pathlib import Path

from queue_scale import milliseconds, signed_in

from deskhand.app.bootstrap import App, open_app
from deskhand.app.settings import Environment
from deskhand.cli.commands.demo import load_sample, submit_demo_tickets
from deskhand.cli.commands.init import create_workspace
from deskhand.domain.topics import STAGES
from deskhand.insights.projections import Summaries
from deskhand.streams.embedded import EmbeddedRunner

SAMPLE_TICKETS = 60
PAGES = ("/insights", "/insights?period=quarter", "/insights?period=quarter&team=billing", "/gaps")

_THEN = "now() - n * 7919 %% 2000 * interval '1 hour'"
_COPY = """
    insert into {table}
    select copy.* from {source} as kept, generate_series(%s::integer, %s::integer) as n,
        jsonb_populate_record(null::{table}, to_jsonb(kept) || jsonb_build_object(
            'thread_id', kept.thread_id || '/' || n, {changes})) as copy
    where strpos(kept.thread_id, '/') = 0 {only}
"""
_COPIES = (
    ("queue", "queue", "'words', ''", ""),
    ("ticket_facts", "ticket_facts", f"'opened_at', {_THEN}, 'reply_seconds', random() * 1e4", ""),
    ("llm_spending", "ticket_facts", f"'hour', {_THEN}, 'tokens', 900, 'cost', 0.001", ""),
    ("questions", "questions", f"'asked_at', {_THEN}", "and kept.is_unanswered"),
)


def grow(app: App, first: int, last: int) -> None:
    with app.database.as_service() as connection:
        for table, source, changes, only in _COPIES:
            copy = _COPY.format(table=table, source=source, changes=changes, only=only)
            connection.execute(copy, [first, last])
        connection.execute("set local role none")
        connection.execute("analyze")


def measure(app: App, folder: Path) -> None:
    load_sample(app, folder)
    app.publisher.submit(submit_demo_tickets(app, folder))
    EmbeddedRunner(app.processor(), STAGES).drain()
    Summaries(app.database, app.encoder).catch_up(app.clock())
    client, few = signed_in(app), 1_000 // SAMPLE_TICKETS
    grow(app, 1, few)
    small = {path: milliseconds(client, path) for path in PAGES}
    grow(app, few + 1, 100_000 // SAMPLE_TICKETS)
    for path, before in small.items():
        large = milliseconds(client, path)
        print(f"{path}: {large / before:.1f}x ({before:.0f} ms, then {large:.0f} ms)", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        create_workspace(folder, sample=True)
        with open_app(Environment(workspace=folder, database_url=None, kafka=None)) as app:
            measure(app, folder)


if __name__ == "__main__":
    main()
