from deskhand.domain.actions import Call, CitedSentence, PassageId, Reply
from deskhand.domain.base import digest

UNCHECKED = '"id":"unassigned","status":"review","checks":[]'
REPLY = (
    f'{{{UNCHECKED},"type":"reply","purpose":"answer","text":"Yes.","citations":["a"],"asks":[]}}'
)
CALL = f'{{{UNCHECKED},"type":"call","workflow":"w","arguments":{{}},"citations":[],"then":%s}}'


def test_actions_that_were_stored_without_sentences_keep_their_fingerprints():
    for kind, stored in ((Reply, REPLY), (Call, CALL % REPLY), (Call, CALL % "null")):
        assert kind.model_validate_json(stored).fingerprint == digest(stored)


def test_a_sentences_citation_is_part_of_the_fingerprint():
    def citing(passage):
        cited = CitedSentence(text="Yes.", passages=[PassageId(source_id="a", passage=passage)])
        return Reply(purpose="answer", text="Yes.", sentences=[cited])

    assert citing(0).fingerprint != citing(1).fingerprint
