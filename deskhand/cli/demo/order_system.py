"""A mock of the sample shop's order system. It changes the records, as a real one's feed would."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel, JsonValue

from deskhand.app.bootstrap import App
from deskhand.cli.commands.serve import LOOPBACK
from deskhand.domain.records import Record
from deskhand.helpdesk.server import serving
from deskhand.workspace.settings import SETTINGS_FILE

SAMPLE_URL = "https://orders.example.com"


class _Order(BaseModel):
    order_id: str


class _NewAddress(_Order):
    address: str


class _Request(BaseModel):
    tenant: str
    customer_id: str


class _Cancellation(_Request):
    arguments: _Order


class _AddressChange(_Request):
    arguments: _NewAddress


@contextmanager
def mock_order_system(app: App, folder: Path) -> Iterator[str]:
    """Serves it on a free port, and points the workspace's file there for as long as it runs."""
    with serving(_site(app), LOOPBACK, 0) as url:
        _replace(folder / SETTINGS_FILE, SAMPLE_URL, url)
        try:
            yield url
        finally:
            # Put the placeholder URL back, since another program may get the port next.
            _replace(folder / SETTINGS_FILE, url, SAMPLE_URL)


def _replace(path: Path, old: str, new: str) -> None:
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def _site(app: App) -> FastAPI:
    site = FastAPI(openapi_url=None)

    def change(request: _Request, order_id: str, **values: JsonValue) -> Record:
        orders = app.stores.customers.records(request.tenant, request.customer_id, "orders")
        order = next((each for each in orders if each.id == order_id), None)
        if order is None or order.values.get("status") != "processing":
            raise HTTPException(409, "The customer has no such order that is still processing.")
        changes = {"values": order.values | values, "updated_at": app.clock()}
        app.ingestor.add_records(request.tenant, [order.model_copy(update=changes)], True)
        return order

    @site.post("/cancel")
    def cancel(request: _Cancellation) -> dict[str, str]:
        order = change(request, request.arguments.order_id, status="cancelled", eta=None)
        id = order.id.replace("A-", "R-")
        values: dict[str, JsonValue] = {
            "id": id,
            "order_id": order.id,
            "amount": order.values.get("total"),
            "currency": order.values.get("currency"),
            "status": "pending",
            "reason": "cancelled",
            "created_at": app.clock().isoformat(timespec="seconds"),
        }
        refund = Record(kind="refunds", id=id, customer_id=order.customer_id, values=values)
        app.ingestor.add_records(request.tenant, [refund])
        return {"refund_id": id}

    @site.post("/change-address", status_code=204)
    def change_address(request: _AddressChange) -> None:
        change(request, request.arguments.order_id, address=request.arguments.address)

    return site
