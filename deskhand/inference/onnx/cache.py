"""Finds a model's ONNX export in the cache, making it on first use."""

import json
import logging
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

from filelock import FileLock

from deskhand.domain.base import digest
from deskhand.domain.errors import UnavailableError
from deskhand.domain.util.cache_folder import cache_folder

EXPORT_FORMAT = 1
UNFAITHFUL_STATUS = 3
"""The exporter's exit status when it cannot reproduce the original."""

ModelKind = Literal["encoder", "calibrated-encoder", "cross-encoder"]

log = logging.getLogger(__name__)


def exported(kind: ModelKind, name: str) -> Path:
    """The folder of the export of `name`, which is a Hugging Face name or a local folder."""
    folder = export_folder(kind, name)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                log.info("Fetching %s and preparing it for this CPU. This happens once.", name)
                export_to(folder, kind, name)
                for warning in export_warnings(folder):
                    log.warning("The model %s %s.", name, warning)
    return folder


def export_folder(kind: ModelKind, name: str) -> Path:
    """It exists once the export is complete."""
    suffix = digest(EXPORT_FORMAT, kind, _identity(name))[:12]
    return cache_folder() / "models" / f"{Path(name).name}-{suffix}"


def export_warnings(folder: Path) -> list[str]:
    """Each continues a sentence that begins with the model's name."""
    warnings: list[str] = json.loads((folder / "manifest.json").read_text()).get("warnings", [])
    return warnings


def _identity(name: str) -> object:
    """A local folder is exported again when its weights change."""
    weights = sorted(Path(name).resolve().rglob("*.safetensors")) if Path(name).is_dir() else []
    return [(str(file), file.stat().st_mtime_ns) for file in weights] or name


def export_to(folder: Path, kind: ModelKind, name: str) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / "export"
        draft.mkdir()
        command = [
            sys.executable,
            "-P",
            "-m",
            "deskhand.inference.onnx.export",
            kind,
            name,
            str(draft),
        ]
        # Standard output is for results, so the child's progress goes to standard error.
        status = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=2, check=False).returncode
        if status:
            report = draft / "error.txt"
            cause = report.read_text().splitlines()[0] if report.exists() else f"exit {status}"
            if status == UNFAITHFUL_STATUS:
                raise UnavailableError(
                    f"Cannot use the model {name}: exported to ONNX, {cause}. "
                    "Choose another under [models] in deskhand.toml."
                )
            raise UnavailableError(
                f"Cannot load the model {name} ({cause}). Check that huggingface.co can be "
                "reached, or name a local folder under [models] in deskhand.toml."
            )
        draft.rename(folder)
