"""Compares the numbers that two runs of a probe wrote to `metrics.json`."""

import json
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from fork.model.gate_config import Tolerance

METRICS = "metrics.json"
MAX_BYTES = 16 << 20


class Metric(NamedTuple):
    name: str
    old: float | None  # None: that arm wrote no such number
    new: float | None
    tolerance: Tolerance
    is_within: bool


class ComparedMetrics(NamedTuple):
    metrics: list[Metric]
    agree: bool  # each is within its tolerance, and all else in the file is equal


def compare_metrics(tolerances: Sequence[Tolerance], old: Path, new: Path) -> ComparedMetrics:
    before, after, metrics = _read(old / METRICS), _read(new / METRICS), []
    for tolerance in tolerances:
        was, now = (_number(values.pop(tolerance.metric, None)) for values in (before, after))
        is_within = was is not None and now is not None and _is_within(was, now, tolerance)
        shown = (None if number is None else float(number) for number in (was, now))
        metrics.append(Metric(tolerance.metric, next(shown), next(shown), tolerance, is_within))
    # In Python, True equals 1.
    rest = [{name: (type(x), x) for name, x in values.items()} for values in (before, after)]
    return ComparedMetrics(metrics, rest[0] == rest[1] and all(each.is_within for each in metrics))


def _is_within(old: Decimal, new: Decimal, tolerance: Tolerance) -> bool:
    """In decimals, since 0.91 - 0.9 is more than 0.01 in binary."""
    amount = Decimal(str(tolerance.amount))
    return abs(new - old) <= (abs(old) * amount / 100 if tolerance.is_relative else amount)


def _number(value: object) -> Decimal | None:
    return value if isinstance(value, Decimal) and abs(value.adjusted()) < 300 else None


def _read(file: Path) -> dict[str, object]:
    """A file that cannot be read has none of the numbers, so it agrees with nothing."""
    try:
        content = file.read_bytes() if file.stat().st_size <= MAX_BYTES else b""
        return dict(_flat(json.loads(content, parse_float=Decimal, parse_int=Decimal), ()))
    except (OSError, ValueError, ArithmeticError, RecursionError):
        return {}


def _flat(value: object, keys: tuple[str, ...]) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict | list) and value:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flat(inner, (*keys, str(key)))
    else:
        yield ".".join(keys), value
