"""Judges the size of results before they are converted, so that a huge one is never built."""

from __future__ import annotations

from typing import Any

import pyarrow as pa


def has_fixed_width(of: pa.DataType) -> bool:
    if pa.types.is_struct(of):
        return all(has_fixed_width(field.type) for field in of)
    return bool(pa.types.is_primitive(of) or pa.types.is_decimal(of))


def weigh(value: Any) -> int:
    """Give about how many bytes a snapshot takes in Arrow, erring on the low side."""
    kind = type(value)
    if kind is list or kind is tuple:
        if value and type(value[0]) in (float, int) and kind is list:
            return len(value)
        return sum(map(weigh, value))
    if kind is dict:
        return sum(map(weigh, value)) + sum(map(weigh, value.values()))
    return len(value) + 4 if isinstance(value, (str, bytes, bytearray)) else 1
