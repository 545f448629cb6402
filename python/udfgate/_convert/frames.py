"""Converts between Arrow and pandas, with the dtypes that PyFlink gives. It imports pandas."""

from __future__ import annotations

from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from udfgate._convert.buffers import (
    Numbers,
    assemble,
    bits,
    nulls_of,
    number_dtype,
    numbers,
    spans,
    ticks,
)
from udfgate._convert.conforming import conform, conform_values
from udfgate._convert.misfit import Misfit, Misfits, check_length, misfit
from udfgate._convert.reading import read_lists, reader
from udfgate._convert.snapshots import arrange
from udfgate._convert.writing import ResultColumn
from udfgate.types import DataType, RowType

_PANDAS_COLUMNS = (pd.Series, pd.DataFrame, pd.Index, pd.api.extensions.ExtensionArray)
_COLUMNS = (*_PANDAS_COLUMNS, np.ndarray, list, tuple, pa.Array, pa.ChunkedArray)


def _integer_columns(array: pa.Array) -> list[pa.Array]:
    """Give the integer arrays at every level of this one."""
    if pa.types.is_integer(array.type):
        return [array]
    if pa.types.is_list(array.type) or pa.types.is_map(array.type):
        return _integer_columns(spans(array)[1])
    if pa.types.is_struct(array.type):
        return [column for field in array.flatten() for column in _integer_columns(field)]
    return []


def has_null_integers(arrays: list[pa.Array]) -> bool:
    return any(column.null_count for array in arrays for column in _integer_columns(array))


def has_large_integers(arrays: list[pa.Array]) -> bool:
    """Say whether any integer is too large for a float64 to be sure to hold it."""
    return any(_has_large(column) for array in arrays for column in _integer_columns(array))


def _has_large(integers: pa.Array) -> bool:
    if integers.type.bit_width < 64 or integers.null_count == len(integers):
        return False
    values = numbers(integers, number_dtype(integers.type))
    # What lies under a NULL is arbitrary, but leaving it out takes a copy.
    return _is_large(values) and (
        (nulls := nulls_of(integers)) is None or _is_large(values[~nulls])
    )


def _is_large(values: Numbers) -> bool:
    if int(values.view("u8").max()) < 2**53:  # This clears most columns in one pass.
        return False
    return max(-int(values.min()), int(values.max())) >= 2**53


def to_pandas(array: pa.Array, name: str, zone: tzinfo, exact: bool, index: Any = None) -> Any:
    """Make a Series, or a DataFrame for a ROW. With `exact`, integers never become floats."""
    if not pa.types.is_struct(array.type):
        return _to_series(array, name, zone, exact, index)
    columns = zip(array.type, array.flatten())
    return pd.DataFrame({f.name: _to_series(c, f.name, zone, exact, index) for f, c in columns})


def _to_series(array: pa.Array, name: str, zone: tzinfo, exact: bool, index: Any) -> Any:
    of = array.type
    values: Any
    if pa.types.is_timestamp(of) and of.tz:
        values = pd.DatetimeIndex(_datetimes(array)).tz_localize("UTC").tz_convert(zone).array
    elif exact and pa.types.is_integer(of) and (nulls := nulls_of(array)) is not None:
        wide = np.uint64 if of == pa.uint64() else np.int64
        values = pd.arrays.IntegerArray(numbers(array, number_dtype(of)).astype(wide), nulls)
    else:
        values = _to_numpy(array, zone, exact)
    # Naming the dtype stops pandas from inferring another for strings or datetimes.
    dtype = object if values.dtype == object else None
    return pd.Series(values, index, dtype, name, copy=False)


def _to_numpy(array: pa.Array, zone: tzinfo, exact: bool) -> Numbers:
    """Make a writable array that shares no memory with the request."""
    of, has_nulls = array.type, array.null_count > 0
    if pa.types.is_floating(of) or (pa.types.is_integer(of) and not (has_nulls and exact)):
        values = numbers(array, number_dtype(of))
        if not has_nulls:
            return values.copy()
        values = values.astype(values.dtype if pa.types.is_floating(of) else np.float64)
        values[nulls_of(array)] = np.nan
        return values
    if pa.types.is_boolean(of) and not has_nulls:
        return bits(array, 1)
    if pa.types.is_timestamp(of) and not of.tz:
        return _datetimes(array)
    if pa.types.is_string(of) or pa.types.is_binary(of):
        return array.to_numpy(zero_copy_only=False, writable=True)  # type: ignore[no-any-return]
    if pa.types.is_list(of):
        objects = read_lists(lambda elements: _to_numpy(elements, zone, exact), array)
    else:
        objects = reader(of, zone, for_pandas=True)(array)
    return np.fromiter(objects, object, len(objects))


def _datetimes(array: pa.Array) -> Numbers:
    values = ticks(array).view(f"M8[{array.type.unit}]")
    if array.null_count:
        values[nulls_of(array)] = "NaT"
    return values


class PandasResult:
    """Writes what a pandas function gave for a batch, by position."""

    def __init__(self, data_type: DataType) -> None:
        self._column = ResultColumn(data_type, from_pandas=True)
        fields = data_type.fields if isinstance(data_type, RowType) else []
        self._names = [field.name for field in fields]
        self._fields = [PandasResult(field.data_type) for field in fields]

    def write(self, result: Any, misfits: Misfits) -> pa.Array:
        if isinstance(result, pd.DataFrame):
            return self._write_frame(result, misfits)
        if isinstance(result, (pa.Array, pa.ChunkedArray)):
            return conform(result, self._column, misfits)
        if isinstance(result, (pd.Series, pd.Index)):
            result = result.values if isinstance(result.dtype, np.dtype) else result.array
        if getattr(result, "ndim", 0) == 1 and (
            result.dtype.kind in "bM" or hasattr(result, "__arrow_array__")
        ):
            return conform(pa.array(result, from_pandas=True), self._column, misfits)
        return conform_values(result, self._column, misfits)

    def _write_frame(self, frame: Any, misfits: Misfits) -> pa.Array:
        given, data_type = list(frame.columns), self._column.data_type
        if not self._fields:
            if len(given) != 1:
                raise Misfit(f"a DataFrame does not fit {data_type}: return a Series")
            return self.write(frame.iloc[:, 0], misfits)
        order = arrange(given, self._names, any_names=True)
        if order is None:
            fix = f"name the DataFrame's columns {', '.join(self._names)}"
            raise misfit(given, data_type, fix)
        columns = [column for _, column in frame.items()]
        children = []
        for position, field in zip(order, self._fields):
            own: Misfits = {}
            children.append(field.write(columns[position], own))
            misfits.update(own)
        nulls = np.isin(np.arange(len(frame)), list(misfits)) if misfits else None
        return assemble(self._column.arrow_type, len(frame), nulls, None, children)


def check_shape(result: Any, rows: int) -> None:
    if not isinstance(result, _COLUMNS) or getattr(result, "ndim", 1) == 0:
        raise Misfit(
            f"the function must return a Series with a value for each row, "
            f"not {type(result).__name__}"
        )
    check_length(len(result), rows)


def row_labels(result: Any) -> Numbers | None:
    """Give the result's index if it holds integers, as an input's labels are."""
    if not isinstance(result, (pd.Series, pd.DataFrame)):
        return None
    index = result.index
    if index.nlevels > 1:  # groupby puts its keys in front of the input's labels.
        index = index.get_level_values(-1)
    is_integer = isinstance(index.dtype, np.dtype) and index.dtype.kind in "iu"
    return index.to_numpy() if is_integer else None


def shuffled_labels(result: Any) -> Numbers | None:
    """Give the result's index if it holds each row number once, out of order."""
    index = getattr(result, "index", None)
    if (isinstance(index, pd.RangeIndex) and index.step == 1) or (
        (labels := row_labels(result)) is None
    ):
        return None
    in_order = np.arange(len(labels))
    is_shuffled = np.array_equal(np.sort(labels), in_order) and (labels != in_order).any()
    return labels if is_shuffled else None
