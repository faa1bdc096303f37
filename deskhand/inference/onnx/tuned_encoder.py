"""A fine-tuned encoder, stored inside its intent model so that every host can load it."""

import hashlib
import io
import tempfile
from pathlib import Path
from typing import Self
from zipfile import ZipFile

from deskhand.domain.util.keyed_locks import cached_per_instance
from deskhand.inference.onnx.cache import export_to
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.inference.onnx.session import OnnxSession


class TunedEncoder(OnnxEncoder):
    """`packed` is its int8 export as a zip file, so serving it needs no torch."""

    def __init__(self, packed: bytes) -> None:
        # Only its intent model reads its vectors, and that is fitted to them as they are.
        super().__init__(f"tuned-{hashlib.sha256(packed).hexdigest()[:12]}", calibrated=False)
        self.packed = packed

    @classmethod
    def from_folder(cls, saved: Path) -> Self:
        """`saved` is a sentence-transformers model."""
        packed = io.BytesIO()
        with tempfile.TemporaryDirectory() as scratch, ZipFile(packed, "w") as archive:
            export_to(folder := Path(scratch) / "export", "encoder", str(saved))
            for file in sorted(folder.iterdir()):
                archive.write(file, file.name)
        return cls(packed.getvalue())

    @cached_per_instance
    def _session(self) -> OnnxSession:
        # It has learned from customers' words, and an erasure cannot reach other hosts' disks.
        with tempfile.TemporaryDirectory() as scratch, ZipFile(io.BytesIO(self.packed)) as archive:
            archive.extractall(scratch)
            return OnnxSession(Path(scratch))
