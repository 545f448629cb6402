"""Keeps the allocators from returning memory after each request, only to fault it in again."""

from __future__ import annotations

import numpy as np

_KEPT_BYTES = 4 << 20
# Python gives back an arena, of 256 KiB or more, as soon as none of its small objects is alive.
_OBJECT_BYTES, _BYTES_BETWEEN_PINS = 400, 128 << 10
_pins: list[bytes] = []


def keep_warm() -> None:
    # Once glibc has freed a large block, it keeps as much at hand for NumPy's temporaries.
    np.empty(_KEPT_BYTES, np.uint8)
    objects = [bytes(_OBJECT_BYTES) for _ in range(_KEPT_BYTES // _OBJECT_BYTES)]
    _pins.extend(objects[:: _BYTES_BETWEEN_PINS // _OBJECT_BYTES])
