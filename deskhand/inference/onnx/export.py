"""Exports a sentence-transformers model to fused int8 ONNX.

It runs as a process of its own, so that a worker never imports torch:
`python -m deskhand.inference.onnx.export encoder|cross-encoder NAME FOLDER`.
"""

import json
import logging
import sys
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from sentence_transformers import CrossEncoder, SentenceTransformer

_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
_LOADING = {"attn_implementation": "eager", "use_safetensors": True}


class _Graph(torch.nn.Module):  # type: ignore[misc]
    """Gives a model the positional inputs and single output that tracing needs."""

    def __init__(self, model: Any, inputs: list[str], output: str) -> None:
        super().__init__()
        self.model, self.inputs, self.output = model, inputs, output

    def forward(self, *tensors: Any) -> Any:
        features = dict(zip(self.inputs, tensors, strict=True))
        if self.output == "logits":
            return self.model(**features).logits
        return self.model(features)[self.output]


class _PerTokenScaledLinear(torch.nn.Module):  # type: ignore[misc]
    """A linear layer that brings every token to the same peak first, and undoes that after.

    Int8 has one scale for the whole text. In DeBERTa a few tokens have values so large that the
    others would be rounded away.
    """

    def __init__(self, linear: Any) -> None:
        super().__init__()
        self.linear = linear

    def forward(self, tokens: Any) -> Any:
        peaks = tokens.amax(dim=-1, keepdim=True).clamp(min=1e-3)
        return (
            torch.nn.functional.linear(tokens / peaks, self.linear.weight) * peaks
            + self.linear.bias
        )


def export(kind: str, name: str, folder: Path) -> None:
    if kind == "encoder":
        loaded = SentenceTransformer(name, device="cpu", model_kwargs=_LOADING)
        module, output, config = loaded, "sentence_embedding", loaded[0].auto_model.config
    else:
        loaded = CrossEncoder(name, device="cpu", model_kwargs=_LOADING)
        module, output, config = loaded.model, "logits", loaded.model.config
    sample = loaded.tokenizer(["a short text", "and a rather longer one"], padding=True)
    inputs = {key: torch.tensor(sample[key]) for key in _INPUTS if key in sample}
    traced = folder / "float.onnx"
    is_deberta = config.model_type.startswith("deberta")
    if is_deberta and kind == "cross-encoder":
        for layer in module.base_model.encoder.layer:
            layer.output.dense = _PerTokenScaledLinear(layer.output.dense)
    elif config.model_type == "bert" and kind == "cross-encoder":
        _finish_only_the_first_token(module.base_model.encoder.layer[-1])
    # Some models are published in half precision, which cannot be quantised.
    _trace(_Graph(module, list(inputs), output).float().eval(), inputs, traced)
    # The optimiser cannot fuse DeBERTa's attention, and searches for many minutes.
    fused = 0 if is_deberta else _fuse(traced, config)
    _quantise(traced, folder / "model.onnx")
    loaded.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    manifest = {
        "max_tokens": min(loaded.max_seq_length, 512),
        "pad_id": loaded.tokenizer.pad_token_id,
        "fused_attention_layers": fused,
        "labels": [config.id2label[index] for index in sorted(config.id2label)],
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))


def _finish_only_the_first_token(last_layer: Any) -> None:
    """The score is read from that token alone, and the others would cost a tenth of the time."""
    feed_forward = last_layer.feed_forward_chunk
    last_layer.feed_forward_chunk = lambda tokens: feed_forward(tokens[:, :1])


def _trace(graph: _Graph, inputs: dict[str, Any], path: Path) -> None:
    torch.onnx.export(
        graph,
        tuple(inputs.values()),
        str(path),
        input_names=list(inputs),
        output_names=["output"],
        dynamic_axes={key: {0: "batch", 1: "tokens"} for key in inputs} | {"output": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


def _fuse(traced: Path, config: Any) -> int:
    optimised = optimize_model(
        str(traced), "bert", config.num_attention_heads, config.hidden_size, opt_level=0
    )
    nodes = [part for node in optimised.model.graph.node for part in _unfused_norm(node)]
    optimised.model.graph.ClearField("node")
    optimised.model.graph.node.extend(nodes)
    optimised.save_model_to_file(str(traced))
    return int(optimised.get_fused_operator_statistics()["Attention"])


def _unfused_norm(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Attention is only found beside fused norms, but on a CPU their parts are six times faster."""
    if node.op_type != "SkipLayerNormalization" or any(node.output[1:]):
        return [node]
    total, skip, scale, shift, *bias = node.input
    parts = []
    for place, term in enumerate([*bias, skip]):
        parts.append(onnx.helper.make_node("Add", [total, term], [f"{node.output[0]}_{place}"]))
        total = parts[-1].output[0]
    norm = onnx.helper.make_node("LayerNormalization", [total, scale, shift], node.output[:1])
    norm.attribute.extend(node.attribute)
    return [*parts, norm]


def _quantise(traced: Path, target: Path) -> None:
    # Reduced range keeps sums from saturating on processors that lack VNNI instructions.
    quantize_dynamic(
        traced,
        target,
        per_channel=True,
        reduce_range=True,
        weight_type=QuantType.QInt8,
        # Weights in a file of their own are mapped, not copied: 300 MB less for a large model.
        use_external_data_format=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
    traced.unlink()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    try:
        export(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    except Exception as error:
        (Path(sys.argv[3]) / "error.txt").write_text(str(error) or repr(error))
        sys.exit(1)
