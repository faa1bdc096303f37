"""Puts the routes together."""

from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI
from fastapi.staticfiles import StaticFiles

from deskhand.helpdesk import api
from deskhand.helpdesk.api import webhooks
from deskhand.helpdesk.errors import handle_errors
from deskhand.helpdesk.middleware import RequestMiddleware
from deskhand.helpdesk.pages import (
    account,
    audit,
    automation,
    cases,
    failures,
    gaps,
    incidents,
    insights,
    people,
    queue,
    sign_in,
    ticket,
    try_ticket,
)
from deskhand.helpdesk.services import Services

_ROUTERS: list[APIRouter] = [
    sign_in.router,
    account.router,
    people.router,
    audit.router,
    automation.router,
    api.router,
    webhooks.router,
    queue.router,
    ticket.router,
    cases.router,
    try_ticket.router,
    failures.router,
    insights.router,
    gaps.router,
    incidents.router,
]


def create_app(services: Services) -> FastAPI:
    # The interactive docs would load scripts from another site.
    app = FastAPI(
        title="Deskhand",
        version=version("deskhand"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.services = services
    app.add_middleware(RequestMiddleware)
    handle_errors(app)
    for router in _ROUTERS:
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return app
