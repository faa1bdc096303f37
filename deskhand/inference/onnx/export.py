"""Exports a sentence-transformers model to fused int8 ONNX, and checks the result.

It runs as a process of its own, so that a worker never imports torch:
`python -m deskhand.inference.onnx.export KIND NAME FOLDER`.
"""

import json
import logging
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from sentence_transformers import CrossEncoder, SentenceTransformer

from deskhand.inference.onnx.cache import UNFAITHFUL_STATUS
from deskhand.inference.onnx.calibration import (
    DEFAULT_COSINES,
    calibrate,
    distance,
    save_calibration,
)
from deskhand.inference.onnx.comparison import mismatch, sample_pairs, sample_texts
from deskhand.inference.onnx.prompts import Role, prompts_for
from deskhand.inference.onnx.session import Input, OnnxSession, load_model

_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
_LOADING = {"attn_implementation": "eager", "use_safetensors": True}
# The optimiser knows BERT's attention. It searches DeBERTa for many minutes, and leaves ModernBERT
# and Qwen3 unable to run a batch.
_FUSABLE = ("bert", "camembert", "distilbert", "mpnet", "roberta", "xlm-roberta")
_MAX_COSINE_ERROR = 0.1


class UnfaithfulExportError(Exception):
    """Even the unquantised export does not give the original's results."""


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
    samples: Sequence[Input]
    if kind == "cross-encoder":
        loaded = CrossEncoder(name, device="cpu", model_kwargs=_LOADING)
        module, output, config = loaded.model, "logits", loaded.model.config
        samples = sample_pairs()
        original = partial(loaded.predict, activation_fn=torch.nn.Identity())
    else:
        loaded = SentenceTransformer(name, device="cpu", model_kwargs=_LOADING)
        module, output, config = loaded, "sentence_embedding", loaded[0].auto_model.config
        samples = sample_texts()
        original = partial(loaded.encode, prompt="")
    # Some models are published in half precision, which cannot be quantised.
    graph = _Graph(module, list(_example(loaded.tokenizer)), output).float().eval()
    expected = original(samples, batch_size=1, show_progress_bar=False).reshape(len(samples), -1)
    if kind == "cross-encoder":
        _adapt_cross_encoder(module, config)
    loaded.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    manifest = {
        "max_tokens": min(loaded.max_seq_length, 512),
        "pad_id": loaded.tokenizer.pad_token_id,
        "labels": [config.id2label[index] for index in sorted(config.id2label)],
        "warnings": [],
    }
    _write_manifest(folder, manifest)
    check = partial(mismatch, folder, samples, expected)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        traced = Path(scratch) / "float.onnx"
        _trace(graph, _example(loaded.tokenizer), traced)
        manifest |= _write_model(traced, config, folder / "model.onnx", check)
    if kind == "calibrated-encoder":
        prompts = prompts_for(name, loaded.prompts, loaded.default_prompt_name)
        manifest["warnings"] += _write_calibration(folder, prompts)
    _write_manifest(folder, manifest)


def _example(tokenizer: Any) -> dict[str, Any]:
    sample = tokenizer(["a short text", "and a rather longer one"], padding=True)
    return {key: torch.tensor(sample[key]) for key in _INPUTS if key in sample}


def _write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    (folder / "manifest.json").write_text(json.dumps(manifest))


def _write_model(
    traced: Path, config: Any, target: Path, check: Callable[[], str | None]
) -> dict[str, Any]:
    """Writes int8 if that passes `check`, or else float. Returns entries for the manifest."""
    source, fused = _fuse(traced, config) if config.model_type in _FUSABLE else (traced, 0)
    if fused:
        _quantise(source, target)
    else:
        _quantise(source, quantised := traced.with_name("int8.onnx"))
        _save_optimised(quantised, target)
    if (int8_problem := check()) is None:
        return {"fused_attention_layers": fused}
    weights = target.with_name(f"{target.name}.data")
    weights.unlink(missing_ok=True)
    onnx.save(onnx.load(traced), target, save_as_external_data=True, location=weights.name)
    if problem := check():
        raise UnfaithfulExportError(problem)
    warning = f"runs unquantised, which is slower, because in int8 {int8_problem}"
    return {"fused_attention_layers": 0, "warnings": [warning]}


def _write_calibration(folder: Path, prompts: dict[Role, str]) -> list[str]:
    """Returns warnings."""
    calibration, reached = calibrate(OnnxSession(folder).run_apart, prompts)
    save_calibration(calibration, folder)
    role = max(reached, key=lambda each: distance(each, reached[each]))
    if distance(role, reached[role]) <= _MAX_COSINE_ERROR:
        return []
    found, wanted = reached[role], DEFAULT_COSINES[role]
    return [
        f"gives unrelated and related texts cosines of {found.unrelated:.2f} and "
        f"{found.related:.2f} after calibration, where Deskhand expects {wanted.unrelated:.2f} and "
        f"{wanted.related:.2f}. Try it with `deskhand eval` before you rely on it"
    ]


def _adapt_cross_encoder(module: Any, config: Any) -> None:
    if config.model_type.startswith("deberta"):
        for layer in module.base_model.encoder.layer:
            layer.output.dense = _PerTokenScaledLinear(layer.output.dense)
    elif config.model_type == "bert":
        _finish_only_the_first_token(module.base_model.encoder.layer[-1])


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


def _fuse(traced: Path, config: Any) -> tuple[Path, int]:
    optimised = optimize_model(
        str(traced), "bert", config.num_attention_heads, config.hidden_size, opt_level=0
    )
    nodes = [part for node in optimised.model.graph.node for part in _unfused_norm(node)]
    optimised.model.graph.ClearField("node")
    optimised.model.graph.node.extend(nodes)
    fused = traced.with_name("fused.onnx")
    optimised.save_model_to_file(str(fused), use_external_data_format=True)
    return fused, int(optimised.get_fused_operator_statistics()["Attention"])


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


def _save_optimised(source: Path, target: Path) -> None:
    """An unfused graph takes most of a second to optimise, and no other thread can run meanwhile.

    The highest level would suit only this processor, and an export may be copied to another.
    """
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", f"{target.name}.data"
    )
    load_model(source, options)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    try:
        export(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    except Exception as error:
        (Path(sys.argv[3]) / "error.txt").write_text(str(error) or repr(error))
        sys.exit(UNFAITHFUL_STATUS if isinstance(error, UnfaithfulExportError) else 1)
