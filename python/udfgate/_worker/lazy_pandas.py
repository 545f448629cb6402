"""Keeps pyarrow from importing pandas, which costs half a second and 50 MB in every worker.

pyarrow looks for pandas once, the first time it builds an array. It is made to find none, and to
look again if anything else imports pandas, as its own to_numpy() does for strings.
"""

from __future__ import annotations

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import pyarrow as pa


def hide_until_imported() -> None:
    if "pandas" in sys.modules:
        return
    watcher = _PandasWatcher()
    sys.meta_path.insert(0, watcher)
    pa.array([], pa.int64())
    watcher.hiding = False


class _PandasWatcher:
    def __init__(self) -> None:
        self.hiding = True
        self._searching = False

    def find_spec(self, name: str, *args: Any) -> ModuleSpec | None:
        if name != "pandas" or self._searching:
            return None
        if self.hiding:
            raise ModuleNotFoundError(name=name)
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec is None or spec.loader is None:
            return spec
        run_module = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            run_module(module)
            if module.__name__ == "pandas":
                pa.array([], pa.int64()).to_pandas()

        spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec
