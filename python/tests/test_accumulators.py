"""Carried accumulators come back exactly, and their bytes cannot make code run."""

import collections
import enum
import json
import random
import sys
import threading
import uuid
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from udfgate import ListView, MapView, Row, RowKind
from udfgate._convert.misfit import Misfit
from udfgate._run.accumulators import AccumulatorCodec
from udfgate._run.classes import KnownClasses


@dataclass(frozen=True)
class Point:
    x: int
    tags: list = field(default_factory=list)


class Pair(NamedTuple):
    a: int
    b: str


class Colour(enum.Enum):
    RED = 1


class Sketch:
    __slots__ = ("bits",)

    def __init__(self, bits):
        self.bits = bits

    def __repr__(self):
        return f"Sketch({self.bits})"


class Finalized:
    def __del__(self):
        pass


class Owner:
    """Stands for the aggregate function."""


def views():
    items, entries = ListView(), MapView()
    items.add((1, 2))
    entries.put("k", {3})
    return Row(items=items, entries=entries)


VALUES = [
    [None, True, 1, -(2**200), 0.1, -0.0, float("nan"), float("inf"), 1j, "é\ud83d\ude00", b"\xff"],
    (bytearray(b"a"), Decimal("1.50"), Fraction(1, 3), uuid.UUID(int=5), frozenset([1])),
    {(1, 2): {3}, 1.5: [], None: {}},
    [date.min, time(1, 2, 3, 4), timedelta(-1, 2, 3), datetime(2024, 1, 1, tzinfo=timezone.utc)],
    datetime(2024, 11, 3, 1, 30, fold=1, tzinfo=ZoneInfo("America/New_York")),
    [collections.Counter("aab"), collections.OrderedDict(a=1), collections.deque([1], 3)],
    collections.defaultdict(list, a=[1]),
    [np.float32(0.1), np.int8(-1), np.bool_(True), np.arange(6, dtype="u2").reshape(2, 3).T],
    [Point(1, [Point(2)]), Pair(1, "b"), Colour.RED, Sketch(5)],
    views(),
    Row(1, "x"),
    ["ref", 0],
]


@pytest.fixture(scope="module")
def codec():
    return AccumulatorCodec(KnownClasses(Owner(), None))


@pytest.mark.parametrize("value", VALUES)
def test_values_keep_their_exact_types(codec, value):
    assert repr(codec.decode(codec.encode(value))) == repr(value)


def test_a_row_keeps_its_kind(codec):
    row = Row.of_kind(RowKind.DELETE, a=1)
    assert codec.decode(codec.encode(row)) == row


def test_an_object_held_twice_is_still_one_object(codec):
    shared = [Point(1)]
    first, (second, point) = codec.decode(codec.encode([shared, (shared, shared[0])]))
    assert first is second
    assert point is first[0]


def test_a_class_local_to_a_function_is_found_from_a_new_accumulator():
    @dataclass
    class Local:
        n: int = 0

    codec = AccumulatorCodec(KnownClasses(Owner(), Row([collections.defaultdict(Local)])))
    carried = codec.decode(codec.encode(collections.defaultdict(Local, a=Local(3))))
    assert (carried["a"], carried["b"]) == (Local(3), Local(0))


def test_version_1_stays_readable_after_its_class_moves_and_gains_a_field(codec):
    saved = (
        b'\x01["row",0,["tuple","p","v"],["object","old_module:Point","x",["int","0xff"]],'
        b'["mapview",["dict","k",["set",["decimal","1.50"]]],true]]'
    )
    row = codec.decode(saved)
    assert row.p == Point(255, [])
    assert (row.v["k"], row.v["missing"]) == ({Decimal("1.50")}, None)


@pytest.mark.parametrize(
    ("value", "named"),
    [
        ([1, threading.Lock()], "lock"),
        (collections.defaultdict(lambda: 0), "lambda"),
        ({"a": Finalized()}, "Finalized"),
        (np.array([None]), "ndarray"),
        (random.Random(), "Random"),
    ],
)
def test_what_cannot_be_carried_is_named(codec, value, named):
    with pytest.raises(Misfit, match=f"holds .*{named}.*cannot be carried"):
        codec.encode(value)


def test_a_cycle_is_refused(codec):
    cycle = []
    cycle.append(cycle)
    with pytest.raises(Misfit, match="holds itself"):
        codec.encode(cycle)


@pytest.mark.parametrize(
    "tree",
    [
        ["object", "this:Zen"],
        ["object", "threading:Thread"],
        ["object", "test_accumulators:Finalized"],
        ["object", "list"],
        ["object", "test_accumulators:Point", "x", 1, "__class__", 1],
        ["defaultdict", "print"],
        ["defaultdict", "test_accumulators:Owner"],
        ["zone", "../../this"],
        ["ndarray", "O", ["tuple", 1], ["bytes", "AAAAAAAAAAA="]],
        ["listview", 5],
        ["ref", 3],
        {"a": 1},
    ],
)
def test_bytes_that_name_anything_else_are_refused(codec, tree):
    with pytest.raises(Misfit, match="cannot be read"):
        codec.decode(b"\x01" + json.dumps(tree).encode())
    assert "this" not in sys.modules


def test_other_versions_and_deep_nesting_are_refused(codec):
    for data in (b"\x02[]", b"\x80\x04N.", b"\x01" + b'["list",' * 100_000):
        with pytest.raises(Misfit):
            codec.decode(data)
