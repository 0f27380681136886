"""Amounts of memory, as users write and read them, and the limit on any one dense matrix."""

import re

from sparsegic.errors import InputError

MAX_DENSE_BYTES = 8 * 10**9
_AMOUNT = re.compile(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?)b?|b?)\s*", re.IGNORECASE)


def parse_bytes(amount: int | float | str, name: str) -> int:
    """From a number of bytes, or from text such as 500MB or 1.5 GiB."""
    if parts := _AMOUNT.fullmatch(f"{amount:f}" if isinstance(amount, int | float) else str(amount)):
        power = " kmgt".index((parts[2] or " ").lower())
        if (count := int(float(parts[1]) * (1024 if parts[3] else 1000) ** power)) >= 100_000:
            return count
    raise InputError(f"{name} must be an amount of at least 100 kB, such as '500MB' or '2GB', not {amount!r}")


def format_bytes(count: float) -> str:
    power = min(max(len(str(int(count))) - 1, 0) // 3, 5)
    return f"{count / 1000**power:.3g} {('B', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"


def require_room(values: float, work: str, advice: str) -> None:
    """Refuse work that holds this many float64 numbers at once, if they exceed the limit."""
    if 8 * values > MAX_DENSE_BYTES:
        raise InputError(
            f"{work} would need about {format_bytes(8 * values)}, and the limit is "
            f"{format_bytes(MAX_DENSE_BYTES)}; {advice}"
        )
