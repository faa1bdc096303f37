import json
import subprocess
import sys

import numpy as np
import pytest

from deskhand.domain.errors import UnavailableError
from deskhand.inference.onnx.cache import exported
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.inference.onnx.entailment import OnnxEntailment
from deskhand.inference.onnx.session import length_sorted_batches

TEXTS = [
    "I was charged twice",
    "Where is my order A-17? It has been two weeks, and the tracking page shows nothing.",
    "Refunds reach your account within 10 days. " * 60,
    "こんにちは 🙂",
    "",
]


@pytest.mark.slow
def test_int8_and_torch_agree(encoder, reranker):
    from sentence_transformers import CrossEncoder, SentenceTransformer

    expected = SentenceTransformer(encoder.name, device="cpu").encode(
        TEXTS, normalize_embeddings=True
    )
    pairs = [("How long does a refund take?", text) for text in TEXTS[:3]]
    scores = CrossEncoder(reranker.name, device="cpu").predict(pairs, activation_fn=lambda x: x)

    assert (encoder.encode(TEXTS) * expected).sum(axis=1).min() > 0.97
    assert (encoder.encode_many(TEXTS) * expected).sum(axis=1).min() > 0.97
    assert reranker.score(pairs) == pytest.approx(scores, abs=0.7)


def test_attention_was_fused(encoder):
    manifest = json.loads((exported("encoder", encoder.name) / "manifest.json").read_text())

    assert manifest["fused_attention_layers"] == 6


def test_a_tickets_vector_does_not_depend_on_its_batch():
    assert np.array_equal(OnnxEncoder().encode(TEXTS)[1], OnnxEncoder().encode(TEXTS[1:2])[0])


def test_batches_are_sorted_by_length_and_bounded():
    assert length_sorted_batches([9, 2, 30, 3, 8, 2], budget=20) == [[1, 5, 3], [4, 0], [2]]


@pytest.mark.slow
def test_a_worker_never_imports_torch(encoder):
    program = (
        "import sys, deskhand.cli.main, deskhand.streams.kafka.runner;"
        "from deskhand.inference.onnx.encoder import OnnxEncoder; OnnxEncoder().encode(['a']);"
        "sys.exit('torch' in sys.modules or 'sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.slow
def test_a_model_that_cannot_be_loaded_is_named(tmp_path):
    with pytest.raises(UnavailableError, match=f"Cannot load the model {tmp_path}"):
        OnnxEncoder(str(tmp_path)).encode(["a"])


def test_the_entailment_model_is_preloaded_only_if_it_has_been_fetched():
    fetched, absent = OnnxEntailment(), OnnxEntailment("nobody/no-such-model")
    exported("cross-encoder", fetched.name)

    fetched.preload()
    absent.preload()

    assert ["_session" in vars(each) for each in (fetched, absent)] == [True, False]
