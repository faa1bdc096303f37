"""FastAPI dependencies that routes share."""

from typing import Annotated

from fastapi import Depends, FastAPI, Form, Request

from deskhand.app.bootstrap import App


def use_app(site: FastAPI, app: App) -> None:
    """Sets the services that routes get. It is called again when the workspace changes."""
    # Open these lazy services now, so that a bad setting fails here and not in a request.
    _ = app.check_loader, app.connections
    site.state.app = app


def current_app(request: Request) -> App:
    app: App = request.app.state.app
    return app


AppDep = Annotated[App, Depends(current_app)]
FormText = Annotated[str, Form()]
