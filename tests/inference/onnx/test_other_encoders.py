import numpy as np
import pytest

from deskhand.domain.models import DEFAULT_ENCODER
from deskhand.inference.onnx.cache import export_warnings
from deskhand.inference.onnx.calibration import DEFAULT_COSINES, mean_cosines, normalized
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.inference.onnx.probes import probes
from deskhand.inference.onnx.prompts import prompts_for
from deskhand.inference.onnx.session import OnnxSession

E5 = "intfloat/e5-small-v2"
# Model-written, and on other topics than the probes.
QUESTIONS = [
    "How do I get the limescale out of my kettle?",
    "I forgot my password and cannot sign in",
    "Can I pay by PayPal?",
    "Where can I download my invoice?",
    "Do you ship to Norway?",
    "How long is the warranty on the grinder?",
]
PASSAGES = [
    "To descale the kettle, boil water and white vinegar in it, wait an hour and rinse twice.",
    "Choose Reset password on the login page, and we will e-mail you a link.",
    "We accept Visa, Mastercard, PayPal and bank transfer.",
    "Invoices are under Billing in your account, as PDF files.",
    "We deliver to the EU, Norway, Switzerland and the United States.",
    "Every appliance is guaranteed for two years from the day of purchase.",
]


@pytest.fixture(scope="module")
def e5():
    return OnnxEncoder(E5)


def test_the_default_is_not_calibrated_and_keeps_its_name_and_folder(encoder):
    plain = normalized(OnnxSession(encoder.folder).run_apart(QUESTIONS))

    assert (encoder.name, encoder.folder.name) == (DEFAULT_ENCODER, "all-MiniLM-L6-v2-60a577474351")
    assert np.array_equal(encoder.encode(QUESTIONS), plain)
    assert np.array_equal(encoder.encode_queries(QUESTIONS), plain)
    assert np.array_equal(encoder.encode_documents(PASSAGES), encoder.encode_many(PASSAGES))


def test_the_target_cosines_are_those_of_the_default(encoder):
    questions, paraphrases, passages = map(encoder.encode, probes())
    measured = {
        "symmetric": mean_cosines(questions, [paraphrases, passages]),
        "query": mean_cosines(questions, [paraphrases]),
        "document": mean_cosines(passages, [questions, paraphrases]),
    }

    for role, cosines in measured.items():
        assert cosines == pytest.approx(DEFAULT_COSINES[role], abs=0.01)


@pytest.mark.parametrize(
    ("name", "configured", "default", "expected"),
    [
        (E5, {"query": "", "document": ""}, None, ("query: ", "query: ", "passage: ")),
        ("/models/Multilingual-E5-base", {}, None, ("query: ", "query: ", "passage: ")),
        (E5, {"query": "Q ", "passage": "P "}, None, ("Q ", "Q ", "P ")),
        ("a/instructed", {"query": "Q ", "document": ""}, None, ("", "Q ", "")),
        ("a/tasks", {"query": "Q ", "document": "D ", "STS": "S "}, None, ("S ", "Q ", "D ")),
        ("a/always", {"any": "A "}, "any", ("A ", "A ", "A ")),
        ("e5-small/phone5-base", {}, None, ("", "", "")),
    ],
)
def test_prompts_come_from_the_config_or_else_the_family(name, configured, default, expected):
    assert tuple(prompts_for(name, configured, default).values()) == expected


def test_vectors_stored_before_calibration_are_under_another_name():
    assert OnnxEncoder(E5).name != E5 == OnnxEncoder(E5).model


@pytest.mark.slow
def test_e5_sets_unrelated_texts_apart_beyond_those_that_it_was_calibrated_on(e5, encoder):
    plain = OnnxSession(e5.folder).run_apart
    before = mean_cosines(normalized(plain(QUESTIONS)), [normalized(plain(PASSAGES))])
    default = mean_cosines(encoder.encode(QUESTIONS), [encoder.encode(PASSAGES)])
    alike = mean_cosines(e5.encode(QUESTIONS), [e5.encode_many(PASSAGES)])
    found = mean_cosines(e5.encode_queries(QUESTIONS), [e5.encode_documents(PASSAGES)])

    assert before.unrelated > 0.7
    for after in (alike, found):
        assert after.unrelated == pytest.approx(default.unrelated, abs=0.1)
        assert after.related - after.unrelated > 2 * (before.related - before.unrelated)
    assert export_warnings(e5.folder) == []


@pytest.mark.slow
def test_e5_reads_each_text_with_its_prefix(e5, monkeypatch):
    read, run = [], OnnxSession._tokenize
    monkeypatch.setattr(OnnxSession, "_tokenize", lambda s, text: read.append(text) or run(s, text))

    e5.encode(["one"])
    e5.encode_many(["two"])
    e5.encode_queries(["three"])
    e5.encode_documents(["four"])

    assert read[-4:] == ["query: one", "query: two", "query: three", "passage: four"]
