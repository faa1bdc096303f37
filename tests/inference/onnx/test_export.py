"""Exports tiny models with random weights, which have the real ones' graphs."""

import json

import numpy as np
import pytest

from deskhand.inference.onnx.calibration import load_calibration, normalized
from deskhand.inference.onnx.probes import probes
from deskhand.inference.onnx.session import OnnxSession

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]

SIZES = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 512,
    "initializer_range": 0.1,
    "pad_token_id": 0,
}
TEXTS = ["Hello", "Where is my order? It has been two weeks.", "Refunds take ten days. " * 40]


@pytest.fixture
def export():
    from deskhand.inference.onnx import export

    return export


@pytest.fixture
def tiny(tmp_path, encoder):
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer
    from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

    def make(model_type, pooling="mean", padding_side="right", **settings):
        torch.manual_seed(0)
        tokenizer = PreTrainedTokenizerFast(
            tokenizer_file=str(encoder.folder / "tokenizer.json"),
            pad_token="[PAD]",
            padding_side=padding_side,
            model_input_names=["input_ids", "attention_mask"],
        )
        config = AutoConfig.for_model(model_type, vocab_size=len(tokenizer), **SIZES, **settings)
        AutoModel.from_config(config).save_pretrained(tmp_path / "weights")
        tokenizer.save_pretrained(tmp_path / "weights")
        modules = [Transformer(str(tmp_path / "weights")), Pooling(32, pooling)]
        model = SentenceTransformer(modules=modules, device="cpu", prompts={"query": "Find: "})
        model.save(str(tmp_path / "model"), create_model_card=False)
        (tmp_path / "export").mkdir()
        return model, str(tmp_path / "model"), tmp_path / "export"

    return make


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


@pytest.mark.parametrize(
    "architecture",
    [
        {"model_type": "modernbert", "local_attention": 16},
        {
            "model_type": "qwen3",
            "pooling": "lasttoken",
            "padding_side": "left",
            "num_key_value_heads": 1,
            "head_dim": 16,
        },
    ],
    ids=lambda each: each["model_type"],
)
def test_newer_architectures_run_singly_and_in_a_padded_batch(export, tiny, architecture):
    model, name, folder = tiny(**architecture)

    export.export("calibrated-encoder", name, folder)

    session, expected = OnnxSession(folder), model.encode(TEXTS, normalize_embeddings=True)
    assert (normalized(session.run_apart(TEXTS)) * expected).sum(axis=1).min() > 0.98
    assert (normalized(session.run_batched(TEXTS)) * expected).sum(axis=1).min() > 0.98
    assert load_calibration(folder)["query"].prompt == "Find: "
    # Random weights do not know what is related, and no calibration can mend that.
    [warning] = manifest(folder)["warnings"]
    assert "after calibration" in warning


def test_a_model_that_int8_spoils_runs_unquantised(export, tiny):
    model, name, folder = tiny("bert")
    # One huge activation that the next layer ignores, as large models have. It takes int8's range.
    layer = model[0].auto_model.encoder.layer[0]
    layer.intermediate.dense.bias.data[0] = 1e4
    layer.output.dense.weight.data[:, 0] = 0
    layer.output.dense.weight.data *= 10
    model.save(name, create_model_card=False)

    export.export("encoder", name, folder)

    texts = probes().questions
    assert np.allclose(OnnxSession(folder).run_batched(texts), model.encode(texts), atol=1e-3)
    [warning] = manifest(folder)["warnings"]
    assert warning.startswith("runs unquantised, which is slower, because in int8 it differs")


def test_an_export_that_goes_wrong_only_with_padding_is_refused(export, tiny, monkeypatch):
    _, name, folder = tiny("bert")
    forward = export._Graph.forward
    monkeypatch.setattr(
        export._Graph, "forward", lambda graph, ids, mask: forward(graph, ids, mask * 0 + 1)
    )

    with pytest.raises(export.UnfaithfulExportError, match=r"differs .* in a padded batch"):
        export.export("encoder", name, folder)
