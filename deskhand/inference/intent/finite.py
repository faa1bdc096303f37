"""Refuses a model that holds NaN or infinity. It would predict wrongly without any error."""

import numpy as np
from numpy.typing import ArrayLike

from deskhand.domain.errors import InputError


class NotFiniteError(InputError):
    """The model must be neither stored nor served."""


def check_finite(**parts: ArrayLike) -> None:
    for name, values in parts.items():
        if not np.isfinite(values).all():
            raise NotFiniteError(
                f"The intent model holds NaN or infinity in its {name}, so it is refused and the "
                "model in use stays. Train again; if that fails too, try another encoder."
            )
