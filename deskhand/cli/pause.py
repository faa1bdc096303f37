"""deskhand pause and deskhand resume"""

from deskhand.cli.output import show
from deskhand.cli.wiring import open_app


def pause() -> None:
    """Stop every reply and call, in every worker. Their tickets go to a person."""
    with open_app() as app:
        app.controls.set_paused(True)
    show("Paused: no reply or call will go out. `deskhand resume` undoes this.")


def resume() -> None:
    """Let replies and calls go out again."""
    with open_app() as app:
        app.controls.set_paused(False)
    show("Resumed. What was stopped meanwhile stays with the people it went to.")
