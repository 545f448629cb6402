"""What a function learns about its surroundings in open()."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TypeVar

from udfgate.metrics import Metric, MetricGroup

T = TypeVar("T")


class FunctionContext:
    """Passed to open(). A unit test can make one: `FunctionContext({"model": "small"})`."""

    def __init__(self, parameters: Mapping[str, str] | None = None) -> None:
        self._parameters = dict(parameters or {})
        self._keys_read: set[str] = set()
        self._keys_unreported: list[str] = []
        self._metrics: dict[str, Metric] = {}

    def get_job_parameter(self, key: str, default_value: T = None) -> str | T:  # type: ignore[assignment]
        """Give the value of the gateway's `--param KEY=VALUE`, or the default."""
        # Keys may come from rows, so only the first are remembered.
        if key not in self._keys_read and len(self._keys_read) < 1000 and isinstance(key, str):
            self._keys_read.add(key)
            self._keys_unreported.append(key)
        return self._parameters.get(key, default_value)

    def get_metric_group(self) -> MetricGroup:
        return MetricGroup(self._metrics)

    def get_thread_count(self) -> int:
        """Give the number of threads that a native library may use in this worker."""
        return int(os.environ.get("UDFGATE_THREADS", "1"))
