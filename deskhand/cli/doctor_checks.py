"""The checks of `deskhand doctor`. Each yields its findings, and raises if it fails."""

from collections.abc import Iterator
from datetime import timedelta

from deskhand.app.bootstrap import App
from deskhand.cli.commands.pause import UNFINISHED_RESTORE
from deskhand.cli.output import counted
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.errors import DeskhandError
from deskhand.domain.topics import KAFKA_TOPICS
from deskhand.domain.util.secrets import from_environment
from deskhand.inference.onnx.cache import export_warnings, exported
from deskhand.store.health_stats import read_health_stats
from deskhand.store.repositories.connection_state import connection_problems
from deskhand.streams.kafka.broker import Broker

_MAX_WAIT = timedelta(minutes=1)


class DoctorWarning(str):
    """A finding that needs attention, but is not a failure."""


def backlog(app: App) -> Iterator[str]:
    health = read_health_stats(app.database, app.clock())
    yield f"Postgres {health.server}, with every migration applied"
    for stage, (count, oldest) in health.waiting.items():
        if oldest > _MAX_WAIT:
            yield DoctorWarning(
                f"{counted(count, 'event')} for {stage}, waiting up to "
                f"{oldest.total_seconds() / 60:.0f} min. Start a worker, or one more"
            )
    if health.dead_letters:
        letters = counted(health.dead_letters, "dead letter")
        yield DoctorWarning(f"{letters}; see `deskhand dead-letters list`")
    if health.undelivered:
        yield DoctorWarning(
            f"{counted(health.undelivered, 'message')} not delivered; see the Failures page"
        )
    if (restore := app.stores.controls.last_restore()) and restore.finished_at is None:
        yield DoctorWarning(UNFINISHED_RESTORE)
    if paused := app.stores.controls.paused():
        yield DoctorWarning(
            f"sending is paused for {', '.join(paused)}; `deskhand resume` ends that"
        )


def models(app: App) -> Iterator[str]:
    app.encoder.encode([""])
    app.resources.reranker.score([("", "")])
    app.resources.entailment.judge([("", "")])
    yield "the encoder, the reranker and the entailment model load"
    folders = {app.encoder.model: app.encoder.folder} | {
        each.name: exported("cross-encoder", each.name)
        for each in (app.resources.reranker, app.resources.entailment)
    }
    for name, folder in folders.items():
        yield from (DoctorWarning(f"{name} {each}") for each in export_warnings(folder))
    if not (app.workspace.examples or app.stores.model_store.active(DEFAULT_TENANT)):
        yield DoctorWarning("no intent is known. Give playbooks examples, or run `deskhand train`")


def stages(app: App) -> Iterator[str]:
    app.dry_run()
    settings = app.workspace.settings
    for workflow in settings.workflows.values():
        for variable in workflow.headers_env.values():
            from_environment(variable)
    yield "the checks, live sources and workflows have their settings and secrets"
    if not (docs := len(app.stores.document_store.stored(DEFAULT_TENANT))):
        yield DoctorWarning(
            "the default tenant has no docs to answer from. Run `deskhand docs add`"
        )
    else:
        yield f"the default tenant has {counted(docs, 'doc')}"


def kafka(broker: Broker) -> Iterator[str]:
    partitions = broker.partition_counts()
    if missing := [each.name for each in KAFKA_TOPICS if each not in partitions]:
        names = "the topics" if not partitions else ", ".join(missing)
        yield DoctorWarning(
            f"a worker has yet to create {names}. If it may not, create them yourself"
        )
        return
    yield f"{counted(len(partitions), 'topic')} at {','.join(broker.servers)}"
    for stage, (workers, lag) in broker.group_stats().items():
        state = f"{stage} has {counted(workers, 'worker')}, and {counted(lag, 'message')} to read"
        yield DoctorWarning(f"{state}. Start `deskhand worker`") if lag and not workers else state


def connection(app: App, name: str) -> Iterator[str]:
    active = app.open_connection(name)
    try:
        with active.calling():
            yield from active.connector.check()
    except DeskhandError as error:
        raise DeskhandError(f"{error}. See [connections.{name}] in deskhand.toml.") from None
    for each in connection_problems(app.database, active.tenant, [name]):
        what = f"read ticket {each.remote_id}" if each.remote_id else "catch up"
        yield DoctorWarning(f"the workers last failed to {what}: {each.problem}")
