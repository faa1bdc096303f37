from pathlib import Path

import pytest

from deskhand.ingestion.readers import examples, logs, records, tickets
from deskhand.ingestion.readers.docs import metadata

REFERENCE = Path(__file__).parents[3] / "docs" / "reference"


@pytest.mark.parametrize(
    "aliases",
    [
        tickets.ALIASES,
        {field: examples.ALIASES[field] for field in ("intent", "team")},
        metadata.ALIASES,
        {"customer_id": records.OWNER_NAMES, "updated_at": records.UPDATED_NAMES},
        logs.ALIASES,
    ],
)
def test_the_reference_lists_the_names_that_are_recognised(aliases):
    page = "".join(path.read_text(encoding="utf-8") for path in REFERENCE.glob("*.md"))
    for field, names in aliases.items():
        assert f"| `{field}` | {', '.join(names.split())} |" in page
