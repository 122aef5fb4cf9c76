"""What may follow a number: a unit, with or without an SI prefix, or a laboratory's flag."""

import math
import re
from functools import lru_cache

BELOW_FLAGS = ("U", "UJ")  # not detected at this limit
FLAGS = (*BELOW_FLAGS, "J", "E", "H", "L", "*")
MULTIPLES = {"k": 3, "K": 3, "M": 6, "B": 9}  # as powers of ten

_POWERS = dict(zip("fpnµumcdhkKMG", (-15, -12, -9, -6, -6, -3, -2, -1, 2, 3, 3, 6, 9), strict=True))
_BASES = "mol|Hz|Pa|bar|Eq|Bq|Gy|Sv|IU|cal|Wh|[gmsLlMUVAWJNSBΩ]"
_PREFIXED = re.compile(f"(mc|[{''.join(_POWERS)}]?)({_BASES})([23²³]?)")


@lru_cache(maxsize=1024)
def unprefixed(unit: str) -> tuple[str, int]:
    """The unit without its prefixes, and the power of ten that they stand for."""
    parts, power = [], 0
    for place, part in enumerate(unit.split("/")):
        if match := _PREFIXED.fullmatch(part):
            prefix, base, exponent = match[1].replace("mc", "µ"), match[2], match[3]
            times = {"": 1, "2": 2, "²": 2}.get(exponent, 3)
            power += _POWERS.get(prefix, 0) * times * (-1 if place else 1)
            part = f"{'L' if base == 'l' else base}^{times}"
        elif len(part) > 2:  # `Year` and `years` are one
            part = part.lower().removesuffix("s")
        parts.append(part)
    return "/".join(parts), power


def power_between(unit: str, target: str) -> float:
    """The power of ten that turns a number in `unit` into one in `target`, or NaN."""
    (base, power), (target_base, target_power) = unprefixed(unit), unprefixed(target)
    is_slip = power != target_power and unit.lower() == target.lower()  # as `Mg/L` for `mg/L`
    return power - target_power if base == target_base and not is_slip else math.nan
