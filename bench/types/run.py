"""Rows per second for an identity function on each type: a gateway against a plain loop.

The gateway runs at its defaults and is called with stock pyarrow.flight. The plain loop is
`to_pylist()`, a call for each row and `pyarrow.array()`, in this process. They take turns, and
the median round of each counts.
"""

from __future__ import annotations

import argparse
import random
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
from functions import TYPES, identity
from pyarrow import flight

HERE = Path(__file__).resolve().parent
BATCH_ROWS = 10_000


def make_batch(name: str, of: pa.DataType, null_share: float) -> pa.RecordBatch:
    rng, make = random.Random(name), TYPES[name][1]
    values = [
        None if rng.random() < null_share else make(rng.randrange(10**6)) for _ in range(BATCH_ROWS)
    ]
    return pa.record_batch([pa.array(values, of)], ["x"])


def time_loop(batch: pa.RecordBatch, repeats: int) -> float:
    column = batch.column(0)
    start = time.perf_counter()
    for _ in range(repeats):
        pa.array([identity(x) for x in column.to_pylist()], column.type)
    return time.perf_counter() - start


def time_gateway(
    client: flight.FlightClient, name: str, batch: pa.RecordBatch, repeats: int
) -> float:
    start = time.perf_counter()
    writer, reader = client.do_exchange(flight.FlightDescriptor.for_path(f"same_{name}"))

    def send() -> None:
        writer.begin(batch.schema)
        for _ in range(repeats):
            writer.write_batch(batch)
        writer.done_writing()

    with writer, ThreadPoolExecutor(1) as sender:
        sent = sender.submit(send)
        answer = reader.read_all()
        sent.result()
    elapsed = time.perf_counter() - start
    if not answer.column(0).equals(pa.chunked_array([batch.column(0)] * repeats)):
        sys.exit(f"the gateway changed a {name} value")
    return elapsed


def compare(
    client: flight.FlightClient, name: str, null_share: float, rounds: int, seconds: float
) -> tuple[float, float]:
    """Give the gateway's and the loop's rows per second."""
    info = client.get_flight_info(flight.FlightDescriptor.for_path(f"same_{name}"))
    batch = make_batch(name, info.schema.types[-1], null_share)
    loop_repeats = max(1, round(seconds / (time_loop(batch, 2) / 2)))
    repeats = max(1, round(seconds / (time_gateway(client, name, batch, 20) / 20)))
    rates = [
        (
            repeats * BATCH_ROWS / time_gateway(client, name, batch, repeats),
            loop_repeats * BATCH_ROWS / time_loop(batch, loop_repeats),
        )
        for _ in range(rounds)
    ]
    gateway, loop = map(statistics.median, zip(*rates))
    return gateway, loop


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("types", nargs="*", default=list(TYPES), help=", ".join(TYPES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.25, help="length of one round")
    args = parser.parse_args()

    command = [HERE.parents[1] / "bin/udfgate", "serve", HERE / "functions.py"]
    command += ["--listen", "127.0.0.1:0", "--python", sys.executable, "--exit-on-stdin-close"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as gateway:
        ready = gateway.stdout.readline().decode()
        if not ready:
            sys.exit("the gateway did not start")
        client = flight.connect(f"grpc://{ready.split()[-1]}")
        print(f"Python {sys.version.split()[0]}, pyarrow {pa.__version__}; million rows a second\n")
        print("| Type | Gateway | Loop | Ratio | Gateway, 5% NULLs | Loop, 5% NULLs | Ratio |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for name in args.types:
            cells = [TYPES[name][0]]
            for null_share in (0, 0.05):
                ours, loop = compare(client, name, null_share, args.rounds, args.seconds)
                cells += [f"{ours / 1e6:.2f}", f"{loop / 1e6:.2f}", f"{ours / loop:.2f}"]
            print(f"| {' | '.join(cells)} |", flush=True)
        gateway.stdin.close()


if __name__ == "__main__":
    main()
