"""Runs pandas functions and aggregates. It imports pandas."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from udfgate._convert import frames
from udfgate._convert.buffers import Numbers, take
from udfgate._convert.casting import unchanged
from udfgate._convert.misfit import Misfit, Misfits
from udfgate._convert.reading import reader
from udfgate._run.aggregates import ArrowAggregateRunner
from udfgate._run.instances import Instance
from udfgate._run.pace import PROGRESS, Pace
from udfgate._run.runner import Runner, Settings
from udfgate._run.vectorized import VectorizedRunner

T = TypeVar("T")


def _to_argument(
    array: pa.Array,
    runner: Runner,
    position: int,
    is_constant: bool,
    exact: bool,
    index: Any = None,
) -> Any:
    if is_constant and len(array):
        return reader(array.type, runner.zone)(array.slice(0, 1))[0]
    return frames.to_pandas(array, runner.arguments[position].name, runner.zone, exact, index)


def _with_exact_integers(
    arrays: list[pa.Array], call: Callable[[bool], T], written: Callable[[T], pa.Array]
) -> T:
    """Give integers with NULLs as float64, as PyFlink does, unless that could lose digits."""
    if not frames.has_null_integers(arrays):
        return call(False)
    if not frames.has_large_integers(arrays):
        result = call(False)
        if not frames.has_large_integers([written(result)]):
            return result
    return call(True)


class PandasAggregateRunner(ArrowAggregateRunner):
    def aggregate(self, arrays: list[pa.Array]) -> Any:
        constants = set(self.settings.constant_arguments)
        if constants >= set(range(len(arrays))):
            constants.remove(0)  # Or the group would have no size.

        def call(exact: bool) -> Any:
            self.pace.page[PROGRESS] += 1
            return self.call_once(
                [_to_argument(a, self, i, i in constants, exact) for i, a in enumerate(arrays)]
            )

        return _with_exact_integers(arrays, call, lambda v: self.column.write_values([v], {}))


class PandasRunner(VectorizedRunner):
    def __init__(self, instance: Instance, schema: pa.Schema, settings: Settings, pace: Pace):
        super().__init__(instance, schema, settings, pace)
        self._result = frames.PandasResult(instance.declared.result_type)
        constants, every = set(settings.constant_arguments), set(range(len(self.arguments)))
        # With only constants, one must still be a Series, and only trying tells which.
        self._constant_choices = (
            [*(every - {i} for i in sorted(every)), set()] if every <= constants else [constants]
        )

    def call(self, columns: list[pa.Array], misfits: Misfits) -> pa.Array:
        for constants in self._constant_choices[:-1]:
            with suppress(Misfit, TypeError, ValueError, AttributeError):
                return self._call_exactly(columns, constants, misfits)
        return self._call_exactly(columns, self._constant_choices[-1], misfits)

    def _call_exactly(
        self, columns: list[pa.Array], constants: Collection[int], misfits: Misfits
    ) -> pa.Array:
        call = partial(self._call_in_order, columns, constants, misfits)
        return _with_exact_integers(columns, call, unchanged)

    def _call_in_order(
        self, columns: list[pa.Array], constants: Collection[int], misfits: Misfits, exact: bool
    ) -> pa.Array:
        def call(arrays: list[pa.Array], index: Any) -> Any:
            self.pace.page[PROGRESS] += 1
            result = self.function(
                *(
                    argument.convert(array, _to_argument, self, i, i in constants, exact, index)
                    for i, (argument, array) in enumerate(zip(self.arguments, arrays))
                )
            )
            frames.check_shape(result, count)
            return result

        misfits.clear()
        count = len(columns[0])
        result = call(columns, None)
        if (labels := frames.shuffled_labels(result)) is not None:
            # Either the rows were reordered, or a lookup's keys look like row numbers. Given new
            # labels and rows moved by one, the first follows the labels and the second the rows.
            result = result.copy()
            moved = np.roll(np.arange(count), 1)
            again = call([take(c, moved) for c in columns], pd.RangeIndex(count, 2 * count))
            if _were_reordered(labels, frames.row_labels(again), moved):
                result = result.iloc[np.argsort(labels)]
        return self._result.write(result, misfits)


def _were_reordered(labels: Numbers, again: Numbers | None, moved: Numbers) -> bool:
    if again is not None and np.array_equal(np.sort(again), np.arange(len(moved)) + len(moved)):
        return True
    if again is not None and np.array_equal(again, labels[moved]):
        return False
    raise Misfit(
        "the result's index looks like shuffled row numbers; end with .sort_index() if it is, "
        "or with .to_numpy() if the values are in the order of the input"
    )
