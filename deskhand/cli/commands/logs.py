"""deskhand logs"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import typer

from deskhand.app.bootstrap import App, open_app
from deskhand.cli import options
from deskhand.cli.output import Problems, counted, note, show
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.records import LogLine
from deskhand.domain.util.batching import batched
from deskhand.ingestion.readers.logs import read_logs
from deskhand.ingestion.readers.options import ReadOptions

_LEFT_OUT = {
    "expired": "older than the log_retention setting",
    "erased": "of customers who have been erased",
}

commands = typer.Typer(help="Import log lines about customers.", no_args_is_help=True)


@commands.command()
def add(
    files: options.FilesArgument,
    tenant: options.TenantName = DEFAULT_TENANT,
    column: options.ColumnsOption = None,
    encoding: options.Encoding = None,
    day_first: options.DayFirst = None,
) -> None:
    """Import log lines. Importing a file again adds only what is new."""
    with open_app() as app:
        add_logs(app, files, options.read_options(tenant, column, encoding, day_first))


def add_logs(app: App, files: list[Path], read_options: ReadOptions) -> None:
    problems = Problems()
    app.ingestor.expire()
    for file in files:
        read, left_out = 0, Counter[str]()
        for batch in batched(
            _numbered(problems.report_skipped(read_logs(file, read_options))), 1_000
        ):
            read += len(batch)
            left_out += app.ingestor.add_log_lines(read_options.tenant, batch)
        show(f"{file.name}: {counted(read - left_out.total(), 'log line')}.")
        for why, count in left_out.items():
            note(f"Left out {counted(count, 'line')} {_LEFT_OUT[why]}.")
    problems.finish()


def _numbered(lines: Iterable[LogLine]) -> Iterator[tuple[int, LogLine]]:
    """Equal lines at one instant are separate events, and keep their numbers in a later import."""
    for _, simultaneous in groupby(lines, key=lambda line: line.time):
        seen: Counter[LogLine] = Counter()
        for line in simultaneous:
            seen[line] += 1
            yield seen[line], line
