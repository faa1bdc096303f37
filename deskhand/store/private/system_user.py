"""An account of the operating system for a server that root starts."""

import os
import pwd
import shutil
import subprocess
from contextlib import suppress

from deskhand.domain.errors import UnavailableError

_PATH = f"/usr/sbin:/sbin:{os.defpath}"
_ADD_SECONDS = 60


def system_user(name: str, advice: str) -> pwd.struct_passwd:
    """Creates the user if needed, with no home or shell. `advice` is shown if that fails."""
    with suppress(KeyError):
        return pwd.getpwnam(name)
    cause = _add(name)
    try:
        # Look again even after a failure, since another process may have added it first.
        return pwd.getpwnam(name)
    except KeyError:
        raise UnavailableError(
            f"Cannot create the system user {name} ({cause}). "
            f"Create it yourself, or run Deskhand as another user than root. {advice}"
        ) from None


def _add(name: str) -> str:
    """Returns what went wrong, if anything did."""
    if not (useradd := shutil.which("useradd", path=_PATH)):
        return "there is no useradd"
    options = ["--system", "--user-group", "--no-create-home", "--home-dir=/nonexistent"]
    command = [useradd, *options, "--shell=/bin/false", name]
    try:
        done = subprocess.run(
            command, check=False, capture_output=True, text=True, timeout=_ADD_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"useradd took over {_ADD_SECONDS} s"
    return done.stderr.strip().partition("\n")[0]
