"""Functions that behave, apart from raising."""

import logging
import os
import sys
import time

from pyflink.table.udf import ScalarFunction, udf, udtf


@udf(result_type="BIGINT")
def add_one(x):
    return None if x is None else x + 1


@udf(result_type="STRING")
def echo(text):
    return text


@udf(result_type="BIGINT")
def pid_after(seconds):
    time.sleep(seconds)
    return os.getpid()


@udf(result_type="BIGINT")
def parse(text):
    return None if text == "none" else int(text)


@udf(result_type="STRING")
def clock(instant):
    if instant.year == 1999:
        raise ValueError("too early")
    return instant.isoformat()


@udf(result_type="STRING")
def text_of(size):
    return "x" * size


@udf(result_type="INT")
def anything(*columns):
    return len(columns)


@udtf(result_types="BIGINT")
def count_to(n):
    return range(n)


@udf(result_type="STRING")
def environment(name):
    return os.environ.get(name)


@udf(result_type="BIGINT")
def note_and_wait(path, seconds):
    with open(path, "a") as notes:
        notes.write(f"{os.getpid()}\n")
    time.sleep(seconds)
    return os.getpid()


@udf(result_type="BIGINT")
def note_and_await(path, release):
    with open(path, "a") as notes:
        notes.write(f"{os.getpid()}\n")
    while not os.path.exists(release):
        time.sleep(0.01)
    return os.getpid()


@udf(result_type="INT", func_type="arrow")
def batch_length(column):
    import pyarrow

    return pyarrow.array([len(column)] * len(column), pyarrow.int32())


@udf(result_type="INT")
def chatter(lines):
    for _ in range(lines):
        print("chatter")
    logging.getLogger("shop").warning("low stock\nforged line")
    return lines


@udf(result_type="INT")
def quits(x):
    sys.exit(x)


class Lookup(ScalarFunction):
    def open(self, context):
        self.table = context.get_job_parameter("table", "none")
        self.rows = context.get_metric_group().add_group("lookup").counter("rows")

    def eval(self, _):
        self.rows.inc()
        return self.table


lookup = udf(Lookup(), result_type="STRING")
