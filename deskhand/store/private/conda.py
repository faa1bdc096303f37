"""Installs programs from conda-forge into a folder, with no conda on the machine."""

import asyncio
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from deskhand.domain.errors import UnavailableError

log = logging.getLogger(__name__)


def ensure_installed(packages: Sequence[str], prefix: Path, advice: str) -> Path:
    """Returns the folder of the programs. `advice` is shown if the download fails."""
    complete = prefix / ".complete"
    if not complete.exists():
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if not complete.exists():
                _install(packages, prefix, advice)
                complete.touch()
    return prefix / "bin"


def _install(packages: Sequence[str], prefix: Path, advice: str) -> None:
    log.info("Downloading %s from conda-forge. This happens once.", " and ".join(packages))
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(_solve_and_link(packages, prefix))
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise UnavailableError(
            f"Cannot install {packages[0]} from conda-forge ({cause}). {advice}"
        ) from error


async def _solve_and_link(packages: Sequence[str], prefix: Path) -> None:
    import rattler

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    # A cache beside the prefix, since linked files keep the permissions of the cached ones.
    await rattler.install(records, prefix, cache_dir=prefix.parent / "packages")
