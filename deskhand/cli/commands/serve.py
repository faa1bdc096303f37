"""deskhand serve"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from deskhand.app.allocator import share_one_heap
from deskhand.app.bootstrap import open_app
from deskhand.app.worker import Worker, stop_on_signal
from deskhand.domain.topics import STAGES
from deskhand.domain.util.hosts import is_loopback
from deskhand.store.auth.accounts import Accounts

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8000
DEFAULT_ADDRESS = f"http://{LOOPBACK}:{DEFAULT_PORT}"

log = logging.getLogger(__name__)

Port = Annotated[int, typer.Option(min=0, max=65_535, help="The port. 0 picks a free one.")]


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = LOOPBACK,
    port: Port = DEFAULT_PORT,
    stages: Annotated[
        bool, typer.Option(help="Run every stage too. Leave them out if workers run them.")
    ] = True,
) -> None:
    """Serve the helpdesk and the HTTP API until stopped."""
    share_one_heap()
    with open_app() as app:
        worker = Worker(app, STAGES if stages else (), stop_on_signal())
        with helpdesk(worker, host, port) as address:
            log.info("The helpdesk is at %s", address)
            for line in advice(host, address, Accounts(app.database).has_admin()):
                log.warning("%s", line)
            worker.run()


def advice(host: str, address: str, has_admin: bool) -> Iterator[str]:
    is_local = is_loopback(host)
    if not is_local:
        yield (
            "Warning: other machines can reach it, and it speaks plain HTTP. "
            "Put a TLS proxy in front, or passwords and tickets cross the network unencrypted."
        )
    if not has_admin:
        where = "" if address == DEFAULT_ADDRESS else f" --address {address if is_local else 'URL'}"
        yield f"There is no admin yet. Make one with: deskhand users add NAME --role admin{where}"


@contextmanager
def helpdesk(worker: Worker, host: str, port: int) -> Iterator[str]:
    # No other command should pay for importing the web framework.
    from deskhand.helpdesk.app import create_app
    from deskhand.helpdesk.dependencies import use_app
    from deskhand.helpdesk.server import serving

    site = create_app(worker.app)
    worker.on_change.append(lambda app: use_app(site, app))
    with serving(site, host, port) as address:
        yield address
