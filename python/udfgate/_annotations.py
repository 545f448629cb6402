"""Derives SQL types from Python annotations."""

from __future__ import annotations

import dataclasses
import datetime
import functools
import inspect
import sys
import types
import typing
from collections import abc
from typing import Annotated, Any, Union, get_args, get_origin

from udfgate._type_strings import parse_type
from udfgate.types import DataType, DataTypes, RowType

_LEAVES: dict[object, DataType] = {
    bool: DataTypes.BOOLEAN(),
    int: DataTypes.BIGINT(),
    float: DataTypes.DOUBLE(),
    str: DataTypes.STRING(),
    bytes: DataTypes.BYTES(),
    datetime.date: DataTypes.DATE(),
}
# For a parameter these say too little: a datetime may or may not have a zone.
_RESULT_LEAVES = {
    **_LEAVES,
    datetime.time: DataTypes.TIME(6),
    datetime.datetime: DataTypes.TIMESTAMP(6),
}
_UNIONS = (Union, getattr(types, "UnionType", Union))
_SEQUENCES = (list, abc.Sequence)
_ITERABLES = (list, abc.Sequence, abc.Iterable, abc.Iterator, abc.Generator)


def annotation_of(function: Any, name: str) -> Any:
    """Evaluate the annotation of a parameter, or of "return". Raises TypeError if there is none."""
    signature = inspect.signature(function)
    annotation = (
        signature.return_annotation if name == "return" else signature.parameters[name].annotation
    )
    if annotation is inspect.Signature.empty:
        raise TypeError(f"it has no {name} annotation")
    while isinstance(function, functools.partial):
        function = function.func
    function = inspect.unwrap(function)
    module = sys.modules.get(getattr(function, "__module__", ""))
    namespace = getattr(function, "__globals__", vars(module) if module else {})
    # One at a time, so that an unrelated name imported only for type checkers does no harm.
    holder = types.SimpleNamespace(__annotations__={name: annotation})
    try:
        return typing.get_type_hints(holder, namespace, include_extras=True)[name]
    except Exception as error:
        raise TypeError(f"its annotation {annotation!r} cannot be evaluated: {error}") from None


def parameter_type(function: Any, name: str) -> DataType | None:
    try:
        return _type_of(annotation_of(function, name), is_result=False)
    except TypeError:
        return None


def result_type(annotation: Any) -> DataType:
    return _type_of(annotation, is_result=True)


def item_type(annotation: Any) -> DataType:
    """Give the type of what a table function yields, from `Iterator[...]` or the like."""
    annotation = _without_none(annotation)
    if get_origin(annotation) not in _ITERABLES or not get_args(annotation):
        raise TypeError(f"{annotation!r} is not of the form Iterator[...]")
    return result_type(get_args(annotation)[0])


def positional_row(field_types: abc.Iterable[DataType]) -> RowType:
    return DataTypes.ROW(DataTypes.FIELD(f"f{i}", field) for i, field in enumerate(field_types))


def _without_none(annotation: Any) -> Any:
    if get_origin(annotation) in _UNIONS:
        options = [option for option in get_args(annotation) if option is not type(None)]
        if len(options) == 1:
            return options[0]
    return annotation


def _type_of(annotation: Any, is_result: bool) -> DataType:
    annotation = _without_none(annotation)
    origin, args = get_origin(annotation), get_args(annotation)
    inner = functools.partial(_type_of, is_result=is_result)
    if origin is Annotated:
        for extra in args[1:]:
            if isinstance(extra, (str, DataType)):
                return parse_type(extra) if isinstance(extra, str) else extra
        return inner(args[0])
    if leaf := (_RESULT_LEAVES if is_result else _LEAVES).get(annotation):
        return leaf
    if origin in _SEQUENCES and args:
        return DataTypes.ARRAY(inner(args[0]))
    if origin in (dict, abc.Mapping) and args:
        return DataTypes.MAP(inner(args[0]), inner(args[1]))
    if is_result and origin is tuple and args:
        if args[-1] is Ellipsis:
            return DataTypes.ARRAY(inner(args[0]))
        return positional_row(map(inner, args))
    if is_result and (names := _field_names(annotation)):
        hints = typing.get_type_hints(annotation, include_extras=True)
        return DataTypes.ROW(DataTypes.FIELD(name, inner(hints[name])) for name in names)
    raise TypeError(f"the annotation {annotation!r} does not say which SQL type is meant")


def _field_names(annotation: Any) -> list[str]:
    if dataclasses.is_dataclass(annotation):
        return [field.name for field in dataclasses.fields(annotation)]
    if isinstance(annotation, type) and issubclass(annotation, (tuple, dict)):
        return list(getattr(annotation, "__annotations__", ()))  # NamedTuple or TypedDict
    return []
