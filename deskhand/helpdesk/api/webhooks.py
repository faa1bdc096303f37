"""POST /hooks/NAME: the connections' webhooks, authenticated by signature."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from deskhand.connectors.contract import Hook, SignatureError
from deskhand.helpdesk.dependencies import AppDep

router = APIRouter(include_in_schema=False)


async def _hook(request: Request) -> Hook:
    return Hook(dict(request.headers), await request.body())


@router.post("/hooks/{name}")
def receive(app: AppDep, name: str, hook: Annotated[Hook, Depends(_hook)]) -> Response:
    if name not in app.connections.by_name:
        raise HTTPException(404, "There is no connection of that name.")
    try:
        app.connections.receive(name, hook)
    except SignatureError as error:
        raise HTTPException(401, f"Refused: {error}.") from None
    return Response(status_code=204)
