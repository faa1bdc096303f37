"""A workspace in which the public sets are run, and how their scores are printed."""

import argparse
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from deskhand.app.bootstrap import App, open_app
from deskhand.app.settings import Environment
from deskhand.cli.commands.evaluate import evaluate_tickets, read_labelled_tickets
from deskhand.cli.commands.init import create_workspace
from deskhand.cli.doc_indexing import add_docs
from deskhand.cli.doc_origins import DocOrigins
from deskhand.cli.output import Problems, show, show_table
from deskhand.context.search.index import DocIndex
from deskhand.domain.errors import DeskhandError, InputError
from deskhand.evaluation import wording
from deskhand.evaluation.causes import TITLES
from deskhand.evaluation.estimates import Estimate
from deskhand.evaluation.metrics import METRICS
from deskhand.evaluation.report import EvaluationReport
from deskhand.ingestion.readers.labelled import Labelled
from deskhand.ingestion.readers.options import ReadOptions

DOCS_TENANT = "docs"

_DEFAULT_WORKSPACE = Path(__file__).parents[1] / ".deskhand" / "bench"


@dataclass(frozen=True)
class Bench:
    app: App
    data: Path

    def file(self, name: str | Path) -> Path:
        if not (path := self.data / name).is_file():
            raise InputError(f"{path} does not exist. docs/benchmarks.md gives the layout.")
        return path

    def tickets(self, name: str | Path, tenant: str) -> list[Labelled]:
        return read_labelled_tickets(self.file(name), ReadOptions(tenant=tenant), Problems())

    def evaluate(self, tickets: list[Labelled]) -> EvaluationReport:
        return evaluate_tickets(self.app, tickets, Problems())

    def index_only(self, *files: Path) -> DocIndex:
        """Leaves just these docs indexed. What an earlier run embedded is not embedded again."""
        document_store = self.app.stores.document_store
        add_docs(self.app, list(files), ReadOptions(tenant=DOCS_TENANT), "public", prune=True)
        names = DocOrigins(document_store, DOCS_TENANT, self.app.environment.workspace)
        origins, stored = set(map(names.name, files)), document_store.stored(DOCS_TENANT)
        document_store.remove(
            DOCS_TENANT, [id for id in stored if stored[id].origin not in origins]
        )
        return self.app.resources.indexes.current(DOCS_TENANT).index


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of public sets")
    parser.add_argument(
        "--workspace", type=Path, default=_DEFAULT_WORKSPACE, help="kept between runs"
    )
    return parser


@contextmanager
def open_bench(given: argparse.Namespace) -> Iterator[Bench]:
    if not (given.workspace / "deskhand.toml").exists():
        create_workspace(given.workspace, sample=False)
    # Training and indexing must never reach a server that the environment names.
    environment = Environment(workspace=given.workspace, database_url=None, kafka=None)
    try:
        with open_app(environment) as app:
            yield Bench(app, given.data.resolve())
    except DeskhandError as error:
        sys.exit(f"Error: {error}")


def show_beside(title: str, reports: Mapping[str, EvaluationReport]) -> None:
    """The first report is Deskhand's, and its blame is listed below."""
    first = next(iter(reports.values()))
    rows = [
        (METRICS[name].title, *(cell(each, name) for each in reports.values()))
        for name in first.scores
    ]
    show(f"\n{title}", "bold")
    show_table(["", *reports], rows)
    for fix in first.fixes:
        show(f"{TITLES[fix.blame]}: {fix.tickets}, {fix.harmful} harmful")


def cell(report: EvaluationReport, name: str) -> str:
    if name not in report.scores:
        return ""
    line = wording.line(name, report.scores[name])
    return f"{line.value} ({line.interval}, n={line.estimate.n})"


def show_share(title: str, share: Estimate | None) -> None:
    if share:
        count = f"{round(share.value * share.n):,} of {share.n:,}"
        show(f"{title}: {share.value:.1%} ({share.low:.1%} to {share.high:.1%}, {count})")
