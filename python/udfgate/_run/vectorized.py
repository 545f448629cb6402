"""Runs the functions that are called once for each batch, and finds their bad rows by halving."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from udfgate._convert.buffers import Numbers, take
from udfgate._convert.casting import unchanged
from udfgate._convert.conforming import conform, conform_values
from udfgate._convert.misfit import Misfit, Misfits, TooLarge, check_length
from udfgate._convert.writing import ResultColumn
from udfgate._run.failures import Failure, Failures, Reason, Refusal
from udfgate._run.instances import Instance
from udfgate._run.pace import PROGRESS, ROW, Pace
from udfgate._run.runner import Runner, Settings, add_misfits
from udfgate.declare import entry_point

# Positions in a chunk, their results, and the results that did not fit.
_Piece = tuple[Numbers, pa.Array, Misfits]
# What an IPC message may add to the size of its arrays.
_MESSAGE_OVERHEAD = 4096


def _own_copy(result: pa.Array) -> pa.Array:
    """Copy a result that must outlast the function's next call, which may reuse its memory."""
    return pa.concat_arrays([result])


class VectorizedRunner(Runner):
    def __init__(self, instance: Instance, schema: pa.Schema, settings: Settings, pace: Pace):
        super().__init__(instance, schema, settings, pace)
        declared = instance.declared
        if not self.arguments:
            raise Refusal(
                Reason.INVALID,
                f"{declared.label} needs an argument, or it cannot know how many rows there are",
            )
        self.function: Callable[..., Any] = entry_point(instance.func)
        self._result_type = self.result_schema.field(0).type

    def call(self, columns: list[pa.Array], misfits: Misfits) -> pa.Array:
        """Call the function on these rows, and give exactly one result for each."""
        raise NotImplementedError

    def run(
        self, batch: pa.RecordBatch, failures: Failures, careful: bool
    ) -> tuple[int, pa.Buffer]:
        rows, settings = batch.num_rows, self.settings
        if not rows:
            return self.no_rows()
        if careful:
            self._try_each_row(batch, failures)
        deadline = time.monotonic() + settings.time_budget_seconds
        room = settings.max_output_bytes - _MESSAGE_OVERHEAD
        results: list[pa.Array] = []
        done = 0
        while done < rows:
            chunk = batch.slice(done, settings.arrow_batch_size)
            result = self._run_chunk(chunk.columns, done, failures)
            room -= (size := result.get_total_buffer_size())
            if room < 0:
                room += size - result.nbytes  # It may be a slice of something larger.
            if room < 0 and results:
                break
            done += len(result)
            results.append(result if done == rows else _own_copy(result))
            if room < size or time.monotonic() > deadline:
                break
        message = self.serialize([pa.concat_arrays(results) if len(results) > 1 else results[0]])
        if message.size > settings.max_output_bytes:
            raise self._too_large()
        return done, message

    def _too_large(self) -> Refusal:
        what = f"the result of one call of {self.instance.declared.label}"
        return Refusal(
            Reason.TOO_LARGE, self.past_size_limit(what) + "; lower the Arrow batch size"
        )

    def _try_each_row(self, batch: pa.RecordBatch, failures: Failures) -> None:
        page = self.pace.page
        try:
            for position in range(batch.num_rows):
                if position not in failures:
                    page[ROW] = position
                    self._attempt(batch.slice(position, 1).columns, np.arange(1))
        finally:
            page[ROW] = -1

    def _attempt(self, columns: list[pa.Array], rows: Numbers) -> _Piece | Failure:
        if is_part := len(rows) < len(columns[0]):
            is_run = rows[-1] - rows[0] == len(rows) - 1
            columns = [c.slice(rows[0], len(rows)) if is_run else take(c, rows) for c in columns]
        misfits: Misfits = {}
        try:
            result = self.call(columns, misfits)
            return rows, _own_copy(result) if is_part else result, misfits
        except (TooLarge, pa.ArrowCapacityError):
            raise self._too_large() from None
        except BaseException as error:
            return self.describe(error)
        finally:
            self.pace.page[PROGRESS] += 1

    def _run_chunk(self, columns: list[pa.Array], first: int, failures: Failures) -> pa.Array:
        count = len(columns[0])
        rows = np.arange(count)
        if failures:
            rows = rows[[first + row not in failures for row in range(count)]]
        failed: Failures = {}
        pieces = self._halve(columns, rows, failed) if len(rows) else []
        if len(pieces) > 1 and not self.instance.declared.row_independent:
            pieces = self._run_together(columns, pieces, failed)
        failures.update((first + row, failure) for row, failure in failed.items())
        for rows, _, misfits in pieces:
            if misfits:
                add_misfits(failures, misfits, (rows + first).tolist())
        if not pieces:
            return pa.nulls(count, self._result_type)
        if len(pieces[0][0]) == count:
            return pieces[0][1]
        answered = np.concatenate([rows for rows, _, _ in pieces])
        positions = np.full(count, -1)
        positions[answered] = np.arange(len(answered))
        return take(pa.concat_arrays([result for _, result, _ in pieces]), positions)

    def _halve(self, columns: list[pa.Array], rows: Numbers, failed: Failures) -> list[_Piece]:
        outcome = self._attempt(columns, rows)
        if not isinstance(outcome, Failure):
            return [outcome]
        if len(rows) == 1:
            failed[int(rows[0])] = outcome
            return []
        half = len(rows) // 2
        return self._halve(columns, rows[:half], failed) + self._halve(columns, rows[half:], failed)

    def _run_together(
        self, columns: list[pa.Array], pieces: list[_Piece], failed: Failures
    ) -> list[_Piece]:
        """Run the good rows as one batch, since their results may depend on each other."""
        rows = np.concatenate([rows for rows, _, _ in pieces])
        outcome = self._attempt(columns, rows)
        if not isinstance(outcome, Failure):
            return [outcome]
        failed.update(dict.fromkeys(rows.tolist(), outcome))
        return []


class ArrowRunner(VectorizedRunner):
    def __init__(self, instance: Instance, schema: pa.Schema, settings: Settings, pace: Pace):
        super().__init__(instance, schema, settings, pace)
        self._column = ResultColumn(instance.declared.result_type)

    def call(self, columns: list[pa.Array], misfits: Misfits) -> pa.Array:
        arguments = [a.convert(array, unchanged) for a, array in zip(self.arguments, columns)]
        result = self.function(*arguments)
        if isinstance(result, (pa.RecordBatch, pa.Table)):
            result = result.to_struct_array()
        if isinstance(result, list) or (isinstance(result, np.ndarray) and result.ndim):
            check_length(len(result), len(columns[0]))
            return conform_values(result, self._column, misfits)
        if not isinstance(result, (pa.Array, pa.ChunkedArray)):
            raise Misfit(f"the function must return a pyarrow.Array, not {type(result).__name__}")
        check_length(len(result), len(columns[0]))
        result.validate(full=True)
        return conform(result, self._column, misfits)
