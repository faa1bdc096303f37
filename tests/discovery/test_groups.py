import json

import numpy as np
import pytest

from deskhand.discovery.clustering import cluster_intents, normalized
from deskhand.discovery.groups import find_groups
from deskhand.discovery.names import unused_intent_name
from deskhand.discovery.openings import Opening, read_openings
from deskhand.discovery.redaction import RareWordRedactor, typical_words
from deskhand.ingestion.readers.options import ReadOptions
from tests.support.discovery import ASKED


def openings_in(tmp_path, rows):
    (file := tmp_path / "export.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return read_openings(file, ReadOptions())


def test_a_conversation_is_its_first_message_and_the_first_reply_that_a_person_sent(tmp_path):
    def said(id, minute, text, **more):
        at = f"2026-03-01T10:{minute:02}:00Z"
        return {"id": id, "thread_id": id[0], "created_at": at, "text": text, **more}

    first, other, foreign = openings_in(
        tmp_path,
        [
            said("a5", 5, "Any news?"),
            said("a4", 4, "It ships today.", author="agent"),
            said("a3", 3, "A difficult customer.", author="agent", private=True),
            said("a2", 2, "We have your request.", author="agent", automated=True),
            said("a1", 1, "Where is it? I paid with 4111 1111 1111 1111.", subject="My bell"),
            said("b1", 1, "Our sale starts today.", author="agent"),
            said("c1", 1, "Hello?"),
            said("d1", 1, "Hello?", tenant="acme"),
        ],
    )

    assert (first.ticket_id, first.reply) == ("a1", "It ships today.")
    assert first.text.startswith("My bell\n\nWhere is it?")
    assert "4111 1111" not in first.text
    assert (other.ticket_id, other.reply) == ("c1", "")
    assert "acme" in foreign.reason


@pytest.mark.parametrize(
    ("texts", "sizes"),
    [
        (ASKED["password"], [10]),
        (["Where is my parcel?"] * 40, [40]),
        (ASKED["password"][:4], []),
        ([*ASKED[None], ASKED["tyre"][0], ASKED["invoice"][0], ASKED["password"][0]], []),
        (["", "?!"] * 5, []),
    ],
)
def test_it_invents_no_groups(encoder, texts, sizes):
    found = find_groups([Opening(str(at), e, str(at)) for at, e in enumerate(texts)], encoder)

    assert [len(each.rows) for each in found.groups] == sizes


def test_rows_beyond_the_sample_join_their_groups_and_a_rare_one_survives():
    chance = np.random.default_rng(0)
    truth = chance.permutation(np.repeat([0, 1, 2], [6_000, 1_000, 100]))
    centres, noise = (
        normalized(chance.normal(size=(3, 64))),
        normalized(chance.normal(size=(len(truth), 64))),
    )

    groups = cluster_intents(normalized(centres[truth] + 0.8 * noise).astype(np.float32))

    assert [sorted(each) for each in groups] == [
        np.flatnonzero(truth == e).tolist() for e in range(3)
    ]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Export to Sheets fails with E-4821", "Export to Sheets fails with E-4821"),
        ("Export fails for my wife Grace Okafor", "Export fails for my wife …"),
        ("Okafor here, 2 exports fail", "… here, 2 exports fail"),
        ("Henry said that my export fails", "… said that my export fails"),
        ("export fails for okafor in booking x7kq2p", "export fails for … in booking …"),
        ("Please mail jo@example.com or ask @jo_v", "Please mail … or ask …"),
        ("rose cannot export", "… cannot export"),
        ("I live at 12 Elm Street, on +44 20 7946 0958", "I live at …, on …"),
        ("No puedo exportar las facturas de Marta", "No puedo exportar las facturas de …"),
    ],
)
def test_only_words_that_customers_share_are_kept(text, kept):
    others = [(str(at), "The export to Sheets gives E-4821") for at in range(3)]
    group = [*others, *[("one customer", text)] * 5]

    assert RareWordRedactor(group).redact(text, ["Rose Vik"], typical_words(group)) == kept


def test_a_name_never_gives_another_playbooks_file():
    names = ["Default", "Out of scope", "../Can't pay", "Refund", "???"]

    assert [unused_intent_name(each, {"refund"}) for each in names] == [
        "default_2",
        "out_of_scope_2",
        "cant_pay",
        "refund_2",
        "unnamed",
    ]
