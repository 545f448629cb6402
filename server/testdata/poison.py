"""A function of each kind that needs no pandas, giving back its one harmless argument."""

import itertools

import pyarrow
from harm import harm
from pyflink.table.udf import AggregateFunction, TableAggregateFunction, udaf, udf, udtaf, udtf

scalar = udf(harm, result_type="STRING")
arrow = udf(
    lambda column: pyarrow.array(map(harm, column.to_pylist())),
    result_type="STRING",
    func_type="arrow",
)


@udf(result_type="STRING")
async def awaited(how):
    return harm(how)


@udtf(result_types="STRING")
def table(how):
    if how == "endless":
        yield from itertools.repeat(how)
    yield harm(how)


class Collecting:
    def create_accumulator(self):
        return []

    def accumulate(self, accumulator, how):
        accumulator.append(harm(how))


class First(Collecting, AggregateFunction):
    def get_value(self, accumulator):
        return accumulator[0] if accumulator else None


class Each(Collecting, TableAggregateFunction):
    def emit_value(self, accumulator):
        return itertools.repeat("endless") if accumulator == ["endless"] else accumulator


aggregate = udaf(First(), result_type="STRING", accumulator_type="ARRAY<STRING>")
table_aggregate = udtaf(Each(), result_type="STRING", accumulator_type="ARRAY<STRING>")

broken = False


@udf(result_type="STRING")
def fragile(how):
    """One row leaves the process alive and useless, as a GPU fault does."""
    global broken
    if broken or how == "break":
        broken = True
        raise RuntimeError("device-side assert triggered")
    return how
