import json
from datetime import UTC, date, datetime

import pytest
from openpyxl import Workbook

from deskhand.domain.documents import MAX_DOCUMENT_LENGTH, Document
from deskhand.domain.errors import InputError
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.ingestion.readers.docs.reader import read_documents
from deskhand.ingestion.readers.options import ReadOptions

BODY = "# Refunds\n\nWe refund within 14 days."


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "docs"


@pytest.fixture
def read(folder):
    def read(files, audience=("public",), **options):
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if type(content) is bytes else content.encode())
        found = read_documents(folder, ReadOptions(**options))
        return [e if isinstance(e, Skipped) else e.with_default(audience) for e in found]

    return read


def markdown(front_matter):
    return f"---\n{front_matter}\n---\n{BODY}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_front_matter_becomes_metadata(read, encoding):
    text = markdown(
        "ID: 007\ntitle: Rückgabe\nvisibility: Plan:Pro\nproduct: Lamp\nregions: [EU, NO]\n"
        "plans: all\nlang: de-DE\nupdated: 2025-01-02\nexpires: 31.12.2025\nauthority: 2\n"
        "replaces: old-1, old-2"
    )
    document, *notes = read({"a.md": text.replace("\n", " \r\n").encode(encoding)})
    assert len(notes) == (encoding == "cp1252")
    assert [Document(**document.model_dump())] == [
        Document(
            id="007",
            title="Rückgabe",
            text=BODY,
            audience="plan:pro",
            products=("Lamp",),
            regions=("EU", "NO"),
            language="de",
            updated_at=datetime(2025, 1, 2, tzinfo=UTC),
            valid_until=date(2025, 12, 31),
            authority=2,
            supersedes=("old-1", "old-2"),
        )
    ]


def test_ids_follow_paths_and_a_second_doc_with_one_id_is_reported(read, folder):
    files = {"b/v1.2.md": BODY, "a.txt": "Plain.", "a.md": BODY, ".git/x.md": BODY, "~$a.docx": "x"}
    first, clash, nested = read(files)
    assert (first.id, first.title, nested.id) == ("a", "Refunds", "b/v1.2")
    assert clash.place.endswith("a.txt")
    assert "a.md" in clash.reason
    assert next(read_documents(folder / "b/v1.2.md", ReadOptions())).id == "v1.2"


RESTRICTED = [
    *map(
        markdown,
        [
            "visibility: private",
            "Internal: yes",
            "internal: maybe",
            "public: false",
            "audience: agents",
            "audience: public, internal",
            "audience: public\ninternal: true",
            "tags: [billing, internal]",
            "classification: Confidential",
            "params:\n  access: staff",
            "password: hunter2",
            "title: '[Internal] Refunds'",
        ],
    ),
    '+++\naudience = "internal"\n+++\n' + BODY,
    "\n\n" + markdown("audience: internal"),
    "<!-- generated -->\n" + markdown("a: 1\nb: 2\nprivate: true"),
    "audience: customers\n---\n" + BODY,
    "<!-- internal -->\n" + BODY,
    "**INTERNAL USE ONLY**\n\n" + BODY,
    "Acme Corp Confidential\n\n" + BODY,
    BODY + "\n\nDo not share with customers.",
    BODY + "\n\nMore." * 9 + "\n\n## Internal notes" + "\n\nWaive it." * 9,
    '<html><head><meta name="visibility" content="private"></head><p>Waive it.</p></html>',
    "<html><body><main>Waive it.</main><footer>Confidential</footer></body></html>",
    json.dumps({"text": "Waive it.", "metadata": {"audience": "internal"}}),
    json.dumps({"text": "Waive it.", "audience": "public", "metadata": {"audience": "internal"}}),
    json.dumps({"text": "Waive it.", "metadata": json.dumps({"private": True})}),
    json.dumps({"text": markdown("audience: internal")}),
    json.dumps({"articles": [{"body": "Waive it.", "user_segment_id": 7}]}),
    json.dumps({"docs": [{"text": "Waive it."}], "visibility": "internal"}),
    "Question;Answer;Public\nWhy?;Waive it.;no\n",
]


@pytest.mark.parametrize("content", RESTRICTED)
def test_any_sign_of_a_restriction_outranks_the_default(read, content):
    assert read({"doc.txt": content}, audience=("public",))[0].audience == ("internal",)


@pytest.mark.parametrize(
    "content",
    [
        markdown("audience: intenral"),
        markdown("audiance: customers"),
        markdown("interal: true"),
        markdown("audience: []"),
        markdown("audience: {only: staff}"),
        markdown("visibility: false"),
        markdown("roles: [admin]"),
        markdown("audience: plan:pro\nvisibility: team:billing"),
        markdown("audience: internal\naudience: public"),
        markdown("title: Refunds: a guide\naudience: internal"),
        markdown("audience:internal"),
        markdown("a: &a [x]\nb: [*a, *a]"),
        markdown("tenant: another"),
        "---\naudience: internal\n" + BODY,
        json.dumps({"text": "Waive it.", "metadata": "{broken"}),
        '{"docs": [{"text": "Waive it."}], "audience": "inter',
    ],
)
def test_a_doc_whose_readers_are_unclear_is_left_out(read, content):
    [item] = read({"doc.md": content})
    assert isinstance(item, Skipped)
    assert not item.harmless


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("internal-server-error.md", "# Internal server error\n\nTry again."),
        ("private-domains.md", markdown("title: Private\ninternal: false\ninterval: 5")),
        ("privacy.md", "# Is my data confidential?\n\nDo not share your password."),
        ("rule.md", "---\nA rule, not front matter.\n\n---\nMore."),
        ("api.md", '```json\n{"id": 1}\n```\nThe reply has an id.'),
    ],
)
def test_ordinary_words_do_not_restrict_a_doc(read, name, content):
    assert read({name: content})[0].audience == ("public",)


def test_folders_and_the_option_speak_for_docs_that_state_nothing(read, folder):
    files = {"a.md": BODY, "Internal/x/b.md": BODY, "private/c.md": markdown("audience: public")}

    def audiences(given):
        return {doc.id[-1]: doc.audience[0] for doc in read(files, given)}

    assert audiences(None) == {"a": "internal", "b": "internal", "c": "internal"}
    assert audiences(("public",)) == {"a": "public", "b": "internal", "c": "internal"}
    assert audiences(("plan:pro",)) == {"a": "plan:pro", "b": "internal", "c": "internal"}
    assert audiences(("team:ops",))["b"] == "team:ops"
    for path in ("Internal", "Internal/x", "Internal/x/b.md"):
        assert next(read_documents(folder / path, ReadOptions())).access.hint


def test_a_merged_cell_restricts_every_row_that_it_spans(tmp_path):
    book = Workbook()
    for row in (
        ["Question", "Answer", "Audience"],
        ["A?", "a", "internal"],
        ["B?", "b"],
        ["C?", "c"],
    ):
        book.active.append(row)
    book.active.merge_cells("C2:C3")
    book.save(tmp_path / "faq.xlsx")
    documents = read_documents(tmp_path / "faq.xlsx", ReadOptions())
    assert [doc.access.stated for doc in documents] == [("internal",), ("internal",), None]


def test_an_faq_row_keeps_its_id_when_rows_move_and_answers_change(read):
    [before] = read({"faq.csv": "Question,Answer\nHow long?,60 days\n"})
    _, after = read({"faq.csv": "Question,Answer\nNew?,Yes\nHow long?,<p>14 <b>days</b></p>\n"})
    assert (after.id, after.title, after.text) == (before.id, "How long?", "14 **days**")


def test_json_metadata_is_flat_or_nested(read):
    rows = [
        {"id": 1, "title": "A", "text": "One", "region": "EU"},
        {"id": 2, "title": "B", "text": "Two", "metadata": {"region": ["EU"], "id": 9}},
    ]
    found = read({"docs.jsonl": "\n".join(map(json.dumps, rows))})
    assert [(doc.id, doc.text, doc.regions) for doc in found] == [
        ("1", "One", ("EU",)),
        ("2", "Two", ("EU",)),
    ]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.md", markdown("draft: true"), "draft"),
        ("a.md", markdown("status: Draft"), "draft"),
        ("a.md", markdown("published: false"), "not published"),
        ("_drafts/a.md", BODY, "drafts"),
        ("a.md", "", "empty"),
        ("a.md", "# Title\n\n", "empty"),
        ("a.md", "# Title\n\nComing soon!", "placeholder"),
        ("a.md", "# Help\n- [A](a.md)\n- [B](b.md)\n- [C](c.md)\n", "navigation"),
        ("logo.png", "x", "not a kind of doc"),
    ],
)
def test_what_is_not_worth_indexing_is_dropped_with_its_reason(read, name, content, reason):
    [item] = read({name: content})
    assert item.harmless
    assert reason in item.reason


def test_comments_and_boilerplate_go_but_code_stays(read):
    code = "```html\n<!-- keep -->\n```"
    text = f"{BODY}<!-- ask Ann to waive the fee -->\n\n{code}\n\nWas this article helpful? Yes No"
    document, note = read({"a.md": text})
    assert (document.text, document.audience) == (f"{BODY}\n\n{code}", ("public",))
    assert note.reason == "was read without its comments, boilerplate"


def test_an_unreadable_file_is_named_and_the_rest_is_read(read, folder):
    bad = {
        "a.pdf": b"%PDF-1.4 cut",
        "b.docx": b"PK\x03\x04cut",
        "c.docx": b"\xd0\xcf\x11\xe0",
        "d.md": "x" * (MAX_DOCUMENT_LENGTH + 1),
        "e.csv": "a,b\n1,2\n",
        "f.txt": bytes(range(256)),
        "g.pptx": "x",
    }
    *skipped, document = read(bad | {"z.md": BODY})
    assert [item.place for item in skipped] == [str(folder / name) for name in bad]
    assert not any(item.harmless for item in skipped)
    assert document.id == "z"
    with pytest.raises(InputError, match=r"a\.pdf: the PDF is damaged"):
        list(read_documents(folder / "a.pdf", ReadOptions()))


def test_toml_front_matter_may_hold_its_own_dates(read):
    [doc] = read(
        {"a.md": f"+++\ndate = 2026-01-01T10:00:00Z\nvalid_until = 2026-12-31\n+++\n{BODY}"}
    )
    assert doc.updated_at == datetime(2026, 1, 1, 10, tzinfo=UTC)
    assert doc.valid_until == date(2026, 12, 31)


def test_a_status_may_be_a_list(read):
    [skipped] = read({"a.md": markdown("status: [draft]")})
    assert "is not published" in skipped.reason


@pytest.mark.parametrize(
    ("line", "audience"),
    [
        ("Audience: support team", "internal"),
        ("AUDIENCE: managers only", "internal"),
        ("Visibility: managers", "internal"),
        ("Visibility: Everyone", "public"),
        ("Audience: developers", "public"),
    ],
)
def test_an_opening_line_that_names_staff_closes_a_doc(read, line, audience):
    [doc] = read({"a.md": f"# Refunds\n\n{line}\n\nWe refund within 14 days."})
    assert doc.audience == (audience,)
