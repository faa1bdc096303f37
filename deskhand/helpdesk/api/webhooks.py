"""POST /hooks/NAME: the webhooks of the configured connections. Their signature is their access."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from deskhand.connectors.contract import Hook, SignatureError
from deskhand.helpdesk.services import ServicesDep

router = APIRouter(include_in_schema=False)


async def _hook(request: Request) -> Hook:
    return Hook(dict(request.headers), await request.body())


@router.post("/hooks/{name}")
def receive(desk: ServicesDep, name: str, hook: Annotated[Hook, Depends(_hook)]) -> Response:
    if name not in desk.connections.by_name:
        raise HTTPException(404, "There is no connection of that name.")
    try:
        desk.connections.receive(name, hook)
    except SignatureError as error:
        raise HTTPException(401, f"Refused: {error}.") from None
    return Response(status_code=204)
