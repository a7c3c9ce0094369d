"""Checks of numeric options."""

import math
from numbers import Real
from typing import Any

from wordfactor.errors import InputError


def check_number(
    option: str, value: Any, *, above: float = -math.inf, below: float = math.inf
) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not above < float(value) < below:
        bounds = {"above": above, "below": below}
        stated = [f" {word} {bound:g}" for word, bound in bounds.items() if math.isfinite(bound)]
        raise InputError(f"{option} must be a number{' and'.join(stated)}; got {value!r}.")
