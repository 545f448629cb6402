"""Writes everything that could be taken for the protocol, at import, in open() and for each row."""

import ctypes
import logging
import os

import structlog
from pyflink.table.udf import ScalarFunction, udf


def noise(when):
    print(f"{when}: no newline", end="")
    print("y" * 1_000_000)
    os.write(1, b"1|1|unix|/nowhere|grpc\n" + when.encode() + b": \xff\xfe bytes\n")
    os.write(2, b'{"@message": 1, "@level": 2}\n' + when.encode() + b": descriptor 2\n")
    ctypes.CDLL(None).puts(when.encode() + b": from C")
    logging.getLogger("shop").error("%s: logging", when)
    structlog.get_logger().info(f"{when}: structlog")


noise("import")


class Noisy(ScalarFunction):
    def open(self, context):
        noise("open")

    def eval(self, x):
        noise("row")
        return x + 1


noisy = udf(Noisy(), result_type="BIGINT")
