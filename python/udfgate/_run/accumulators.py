"""Writes an accumulator as bytes that a caller keeps, and rebuilds it exactly.

Savepoints hold these bytes, so every later release must read every version.

Version 1 is the byte 0x01 and UTF-8 JSON. None, bool, float, str and most ints stand for
themselves; anything else is a list of a tag and its parts. Changeable objects are numbered in the
order in which they end, and a second mention is ["ref", number]. A class is named only to pick it
from the function's own (see classes.py): nothing is imported and no constructor runs.
"""

from __future__ import annotations

import base64
import collections
import dataclasses
import datetime as dt
import enum
import functools
import json
import uuid
import zoneinfo
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from udfgate._convert.misfit import Misfit, show
from udfgate._run.classes import KnownClasses, slot_names
from udfgate.row import Row, RowKind
from udfgate.views import ListView, MapView

_VERSION = b"\x01"
_AS_THEMSELVES = frozenset((type(None), bool, float, str))
_MOST_PLAIN_INT = 2**64
_ARRAY_KINDS = "biufcMmSU"
_FACTORIES = (int, float, str, bool, list, set, dict, tuple, Decimal, collections.Counter)
_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
_zone_names = functools.cache(zoneinfo.available_timezones)


class _Form(NamedTuple):
    tag: str
    split: Callable[[Any], Iterable[Any]]
    join: Callable[[list[Any]], Any]
    is_changeable: bool = False


def _text(data: bytes) -> list[str]:
    return [base64.b64encode(data).decode()]


def _pairs(mapping: dict[Any, Any]) -> Iterable[Any]:
    return chain.from_iterable(mapping.items())


def _mapping(parts: list[Any]) -> dict[Any, Any]:
    if len(parts) % 2:
        raise ValueError("a key has no value")
    return dict(zip(parts[::2], parts[1::2]))


def _split_clock(value: Any) -> list[Any]:
    return [value.replace(tzinfo=None).isoformat(), value.tzinfo, value.fold]


def _join_clock(kind: Any, parts: list[Any]) -> Any:
    return kind.fromisoformat(parts[0]).replace(tzinfo=parts[1], fold=parts[2])


def _join_zone(parts: list[Any]) -> zoneinfo.ZoneInfo:
    if parts[0] not in _zone_names():
        raise ValueError("unknown time zone")
    return zoneinfo.ZoneInfo(parts[0])


def _join_row(parts: list[Any]) -> Row:
    row = Row.of_kind(RowKind(parts[0]), *parts[2:])
    if parts[1] is not None:
        row.set_field_names(parts[1])
    return row


def _join_view(view: Any, **state: Any) -> Any:
    for name, value in state.items():
        if type(value) is not type(getattr(view, name)):
            raise TypeError("a view holds the wrong type")
        setattr(view, name, value)
    return view


def _join_array(parts: list[Any]) -> Any:
    dtype = np.dtype(str(parts[0]))
    if dtype.kind not in _ARRAY_KINDS:
        raise TypeError("unsupported dtype")
    return np.frombuffer(parts[2], dtype).reshape(parts[1]).copy()


def _split_array(array: Any) -> list[Any]:
    if array.dtype.kind not in _ARRAY_KINDS:
        raise _cannot_carry(array)
    return [array.dtype.str, array.shape, array.tobytes()]


_FORMS: dict[type, _Form] = {
    list: _Form("list", lambda v: v, lambda p: p, True),
    tuple: _Form("tuple", lambda v: v, tuple),
    set: _Form("set", lambda v: v, set, True),
    frozenset: _Form("frozenset", lambda v: v, frozenset),
    dict: _Form("dict", _pairs, _mapping, True),
    collections.OrderedDict: _Form(
        "ordered", _pairs, lambda p: collections.OrderedDict(_mapping(p)), True
    ),
    collections.Counter: _Form("counter", _pairs, lambda p: collections.Counter(_mapping(p)), True),
    collections.deque: _Form(
        "deque", lambda v: [v.maxlen, *v], lambda p: collections.deque(p[1:], p[0]), True
    ),
    int: _Form("int", lambda v: [hex(v)], lambda p: int(p[0], 16)),
    complex: _Form("complex", lambda v: [v.real, v.imag], lambda p: complex(*p)),
    Decimal: _Form("decimal", lambda v: [str(v)], lambda p: Decimal(p[0])),
    Fraction: _Form("fraction", lambda v: v.as_integer_ratio(), lambda p: Fraction(p[0], p[1] + 0)),
    bytes: _Form("bytes", _text, lambda p: base64.b64decode(p[0])),
    bytearray: _Form("bytearray", _text, lambda p: bytearray(base64.b64decode(p[0])), True),
    uuid.UUID: _Form("uuid", lambda v: [v.hex], lambda p: uuid.UUID(p[0])),
    dt.date: _Form("date", lambda v: [v.isoformat()], lambda p: dt.date.fromisoformat(p[0])),
    dt.time: _Form("time", _split_clock, functools.partial(_join_clock, dt.time)),
    dt.datetime: _Form("datetime", _split_clock, functools.partial(_join_clock, dt.datetime)),
    dt.timedelta: _Form(
        "timedelta", lambda v: [v.days, v.seconds, v.microseconds], lambda p: dt.timedelta(*p)
    ),
    dt.timezone: _Form("offset", lambda v: v.__getinitargs__(), lambda p: dt.timezone(*p)),
    zoneinfo.ZoneInfo: _Form("zone", lambda v: [v.key], _join_zone),
    Row: _Form("row", lambda v: [v._kind.value, v._fields, *v._values], _join_row, True),
    ListView: _Form(
        "listview", lambda v: [v._items], lambda p: _join_view(ListView(), _items=p[0]), True
    ),
    MapView: _Form(
        "mapview",
        lambda v: [v._entries, v._declared],
        lambda p: _join_view(MapView(), _entries=p[0], _declared=p[1]),
        True,
    ),
    np.ndarray: _Form("ndarray", _split_array, _join_array, True),
    np.generic: _Form("numpy", _split_array, lambda p: _join_array(p)[()]),
}


def _cannot_carry(value: Any) -> Misfit:
    return Misfit(
        f"the accumulator holds {show(value)}, which cannot be carried between calls; use numbers, "
        "text, dates, built-in collections, NumPy arrays, or classes of the function's own module"
    )


class AccumulatorCodec:
    def __init__(self, classes: KnownClasses) -> None:
        self._classes = classes
        # Looking up a missing key calls the factory, so only those in use are allowed.
        self._factories: dict[str | None, Any] = {
            None: None,
            **{factory.__name__: factory for factory in _FACTORIES},
            **{f"own {kind.__qualname__}": kind for kind in classes.factories},
        }
        self._enum = _Form(
            "enum",
            lambda v: [classes.name_of(type(v)), v.name],
            lambda p: self._class(p[0]).__members__[p[1]],
        )
        self._namedtuple = _Form(
            "namedtuple", lambda v: [classes.name_of(type(v)), *v], self._join_namedtuple
        )
        self._object = _Form("object", self._split_object, self._join_object, True)
        self._forms = {
            **_FORMS,
            collections.defaultdict: _Form(
                "defaultdict",
                lambda v: [self._factory_name(v.default_factory), *_pairs(v)],
                lambda p: collections.defaultdict(self._factories[p[0]], _mapping(p[1:])),
                True,
            ),
        }
        forms = (*self._forms.values(), self._enum, self._namedtuple, self._object)
        self._by_tag = {form.tag: form for form in forms}

    def encode(self, accumulator: Any) -> bytes:
        try:
            tree = self._split(accumulator, {})
            return _VERSION + _to_json(tree).encode(errors="surrogatepass")
        except RecursionError:
            raise Misfit(
                f"the accumulator, a {type(accumulator).__name__}, holds itself or is nested "
                "too deeply to be carried between calls"
            ) from None

    def decode(self, data: bytes) -> Any:
        if data[:1] != _VERSION:
            raise Misfit("the accumulator is not one that this version of udfgate gave")
        try:
            return self._join(json.loads(data[1:].decode(errors="surrogatepass")), [])
        except Exception as error:
            cause = (
                error if isinstance(error, Misfit) else f"it is damaged ({type(error).__name__})"
            )
            raise Misfit(f"the accumulator cannot be read: {cause}") from None

    def _split(self, value: Any, seen: dict[int, tuple[int, Any]]) -> Any:
        kind = type(value)
        if kind in _AS_THEMSELVES or (kind is int and abs(value) <= _MOST_PLAIN_INT):
            return value
        form = self._forms.get(kind) or self._form_of(value)
        if form.is_changeable and id(value) in seen:
            return ["ref", seen[id(value)][0]]
        tree = [form.tag]
        for part in form.split(value):
            tree.append(part if type(part) in _AS_THEMSELVES else self._split(part, seen))
        if form.is_changeable:
            seen[id(value)] = (len(seen), value)
        return tree

    def _form_of(self, value: Any) -> _Form:
        if isinstance(value, np.generic):
            return _FORMS[np.generic]
        if self._classes.name_of(type(value)) is None:
            raise _cannot_carry(value)
        if isinstance(value, enum.Enum):
            if value.name not in type(value).__members__:
                raise _cannot_carry(value)
            return self._enum
        return self._namedtuple if isinstance(value, tuple) else self._object

    def _join(self, tree: Any, made: list[Any]) -> Any:
        if type(tree) is dict:
            raise TypeError
        if type(tree) is not list:
            return tree
        if tree[0] == "ref":
            return made[tree[1]]
        form = self._by_tag[tree[0]]
        value = form.join([self._join(p, made) if type(p) in (list, dict) else p for p in tree[1:]])
        if form.is_changeable:
            made.append(value)
        return value

    def _factory_name(self, factory: Any) -> str | None:
        for name, known in self._factories.items():
            if known is factory:
                return name
        raise _cannot_carry(factory)

    def _class(self, name: str) -> Any:
        kind = self._classes.find(name)
        if kind is None:
            raise Misfit(f"it holds a {name[:100]!r}, which is not a class of this function")
        return kind

    def _join_namedtuple(self, parts: list[Any]) -> Any:
        kind = self._class(parts[0])
        if len(kind._fields) != len(parts) - 1:
            raise Misfit(f"its {kind.__name__} has other fields than the class has now")
        return tuple.__new__(kind, parts[1:])

    def _split_object(self, value: Any) -> list[Any]:
        kind: type = type(value)
        slots = {name: getattr(value, name) for name in slot_names(kind) if hasattr(value, name)}
        state = {**getattr(value, "__dict__", {}), **slots}
        state.pop("__orig_class__", None)  # Left by Class[T]().
        return [self._classes.name_of(kind), *_pairs(state)]

    def _join_object(self, parts: list[Any]) -> Any:
        kind: type = self._class(parts[0])
        state = _mapping(parts[1:])
        value: Any = object.__new__(kind)
        for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
            # The class may have gained a field since the accumulator was saved.
            if field.name not in state and field.init and field.default is dataclasses.MISSING:
                if field.default_factory is dataclasses.MISSING:
                    raise Misfit(f"its {kind.__name__} lacks the field {field.name}")
                state[field.name] = field.default_factory()
        slots = slot_names(kind)
        for name, item in state.items():
            if name in slots:
                object.__setattr__(value, name, item)
            elif name.startswith("__"):
                raise TypeError
            else:
                vars(value)[name] = item
        return value
