"""Functions whose every answer the soak test can work out. It rewrites VERSION for each reload."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from udfgate import AggregateFunction, udaf, udf, udtf

VERSION = 0


@udf(result_type="BIGINT")
def tagged(x: int) -> int:
    if x % 10007 == 0:
        raise ValueError(f"planned failure of {x}.")
    return x * 1000 + VERSION


@udf(result_type="STRING", func_type="arrow")
def spelled(x: pa.Array) -> pa.Array:
    return x.cast(pa.string())


@udtf(result_types="BIGINT")
def following(x: int) -> Iterator[int]:
    yield from range(x, x + x % 3)


class Total(AggregateFunction):
    def create_accumulator(self) -> list[int]:
        return [0]

    def accumulate(self, total: list[int], x: int) -> None:
        total[0] += x

    def get_value(self, total: list[int]) -> int:
        return total[0]


total = udaf(Total(), result_type="BIGINT", accumulator_type="ARRAY<BIGINT>")
