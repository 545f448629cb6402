"""Stands in for your functions."""

from udfgate import udf


@udf
def add_one(x: int) -> int:
    return x + 1
