"""Runs an exported model with onnxruntime."""

import json
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Encoding, Tokenizer

from deskhand.domain.models import Advance, Vectors
from deskhand.domain.util.batching import batched
from deskhand.inference.parallel import map_model_runs, usable_cores

# Larger batches fall out of the CPU's cache and get slower.
_TOKENS_PER_BATCH = 512
# No tokenizer gets this many characters into one token, so cutting first only saves time.
_CHARACTERS_PER_TOKEN = 20
# A tenant's stages share one queue, so a long list joins it in parts.
_MAX_QUEUED = 32

Input = str | tuple[str, str]


class OnnxSession:
    """Each batch runs on one thread, and batches run side by side.

    That uses the cores better than splitting each small matrix product, and a result does not
    depend on how many cores there are.
    """

    def __init__(self, folder: Path) -> None:
        manifest = json.loads((folder / "manifest.json").read_text())
        self.labels: list[str] = manifest["labels"]
        self._max_tokens: int = manifest["max_tokens"]
        self._pad_id: int = manifest["pad_id"]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._max_tokens)
        self._model = load_model(folder / "model.onnx", onnxruntime.SessionOptions())
        self._inputs = [each.name for each in self._model.get_inputs()]
        # onnxruntime keeps the memory of as many runs as were ever under way at once.
        self._slots = threading.Semaphore(usable_cores() + 1)

    def run_apart(self, inputs: Sequence[Input]) -> Vectors:
        """Int8 scales are chosen per batch, so only a batch of one gives repeatable results."""
        parts = batched(inputs, _MAX_QUEUED)
        return np.concatenate([e for part in parts for e in map_model_runs(self._run_one, part)])

    def run_batched(self, inputs: Sequence[Input], advance: Advance | None = None) -> Vectors:
        """Training and indexing take minutes, so they stay out of the queue that tickets use."""
        encodings = [self._tokenize(each) for each in inputs]
        batches = length_sorted_batches([len(each) for each in encodings], _TOKENS_PER_BATCH)
        rows = []
        with ThreadPoolExecutor(usable_cores(), thread_name_prefix="bulk inference") as threads:
            for result in threads.map(lambda b: self._run([encodings[i] for i in b]), batches):
                rows.append(result)
                if advance:
                    advance(len(result))
        order = [index for batch in batches for index in batch]
        return np.concatenate(rows)[np.argsort(order)]

    def _run_one(self, given: Input) -> Vectors:
        with self._slots:
            return self._run([self._tokenize(given)])

    def _tokenize(self, given: Input) -> Encoding:
        limit = self._max_tokens * _CHARACTERS_PER_TOKEN
        cut = given[:limit] if isinstance(given, str) else (given[0][:limit], given[1][:limit])
        # Unlike `encode`, this works out no offsets, and lets other threads run meanwhile.
        encoding: Encoding = self._tokenizer.encode_batch_fast([cut])[0]
        return encoding

    def _run(self, encodings: Sequence[Encoding]) -> Vectors:
        shape = (len(encodings), max(len(each) for each in encodings))
        ids = np.full(shape, self._pad_id, dtype=np.int64)
        mask, types = np.zeros_like(ids), np.zeros_like(ids)
        for row, each in enumerate(encodings):
            ids[row, : len(each)] = each.ids
            mask[row, : len(each)] = 1
            types[row, : len(each)] = each.type_ids
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        output: Vectors = self._model.run(None, {name: feed[name] for name in self._inputs})[0]
        return output


def load_model(file: Path, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(
        str(file),
        options,
        providers=["CPUExecutionProvider"],
        # It would undo `export._unfused_norm`.
        disabled_optimizers=["SkipLayerNormFusion"],
    )


def length_sorted_batches(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Groups positions so that little is padding and a batch holds at most `budget` tokens."""
    batches: list[list[int]] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not batches or (len(batches[-1]) + 1) * lengths[position] > budget:
            batches.append([])
        batches[-1].append(position)
    return batches
