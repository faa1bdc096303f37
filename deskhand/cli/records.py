"""deskhand records"""

from pathlib import Path
from typing import Annotated

import typer

from deskhand.cli import options
from deskhand.cli.output import Problems, counted, note, show
from deskhand.cli.wiring import App, open_app
from deskhand.connectors.files.options import ReadOptions
from deskhand.connectors.files.records import read_records
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.batching import batched

commands = typer.Typer(help="Import customers' records.", no_args_is_help=True)


@commands.command()
def add(
    files: options.Files,
    kind: Annotated[
        str | None, typer.Option(help="Such as orders.", show_default="the file's name")
    ] = None,
    tenant: options.TenantName = DEFAULT_TENANT,
    column: options.Columns = None,
    encoding: options.Encoding = None,
    day_first: options.DayFirst = None,
    decimal_comma: Annotated[
        bool | None,
        typer.Option("--decimal-comma/--decimal-point", help="How to read a number such as 1.250."),
    ] = None,
) -> None:
    """Import records. One whose kind and id are already there is replaced."""
    reading = options.read_options(tenant, column, encoding, day_first, decimal_comma)
    with open_app() as app:
        add_records(app, files, reading, kind)


def add_records(app: App, files: list[Path], reading: ReadOptions, kind: str | None = None) -> None:
    problems = Problems()
    for file in files:
        count, erased, kinds = 0, 0, ""
        for batch in batched(problems.sift(read_records(file, reading, kind)), 1_000):
            erased += app.feeder.add_records(reading.tenant, batch)
            count, kinds = count + len(batch), f" of kind {batch[0].kind}"
        show(f"{file.name}: {counted(count - erased, 'record')}{kinds}.")
        if erased:
            note(f"Left out {counted(erased, 'record')} of customers who have been erased.")
    problems.finish()
