from contextlib import closing

import pytest

from tests.support.website import Website, article


@pytest.fixture
def site():
    """/help/ links to three articles, and one of those to a fourth."""
    with closing(Website()) as server:
        server.pages = {
            "/help/": article("Help", "returns", "shipping#eu", "/help/billing?utm_source=menu"),
            "/help/returns": article("Returns", "labels"),
            "/help/labels": article("Labels"),
            "/help/shipping": article("Shipping"),
            "/help/billing": article("Billing"),
        }
        yield server
