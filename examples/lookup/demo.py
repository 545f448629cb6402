"""Serves the lookup, calls it for many orders, and checks the answers and the cache's counts."""

import json
import random
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

UDFGATE = sys.argv[1]
CONFIG = Path(__file__).with_name("udfgate.yaml")
TIERS = {customer: ("basic", "silver", "gold")[customer % 3] for customer in range(500)}
# Some of these customers are unknown.
ORDERS = random.Random(0).choices(range(550), k=100_000)
# Streams that miss a customer at the same moment each ask for it, so there may be a few repeats.
COLD = range(len(set(ORDERS)), len(ORDERS) // 20)


def write_tiers(path: Path, tiers: dict[int, str]) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS customers (id INTEGER PRIMARY KEY, tier TEXT)")
        database.executemany("REPLACE INTO customers VALUES (?, ?)", tiers.items())


def udfgate(address: str, *arguments: str, stdin: str = "") -> str:
    command = [UDFGATE, *arguments, "--address", address]
    return subprocess.check_output(command, input=stdin, text=True)


def check(address: str, title: str, tiers: dict[int, str], queries: range) -> None:
    orders = "".join(json.dumps({"customer": customer}) + "\n" for customer in ORDERS)
    before = cache_misses(address)
    lines = udfgate(address, "call", "tier", stdin=orders).splitlines()
    made = cache_misses(address) - before
    print(f"{title}: {len(lines):,} orders took {made} queries")
    if [json.loads(line)["result"] for line in lines] != [tiers.get(order) for order in ORDERS]:
        sys.exit("some orders got the wrong tier")
    if made not in queries:
        sys.exit(f"expected {queries[0]} to {queries[-1]} queries")


def cache_misses(address: str) -> int:
    (function,) = json.loads(udfgate(address, "status", "--json"))["functions"]
    return int(function["cache"].get("misses", 0))


def main(database: Path) -> None:
    write_tiers(database, TIERS)
    serve = [UDFGATE, "serve", f"--config={CONFIG}", f"--param=database={database}"]
    serve += ["--listen=127.0.0.1:0", "--log-level=warn", "--exit-on-stdin-close"]
    pipe = subprocess.PIPE
    with subprocess.Popen(serve, stdin=pipe, stdout=pipe, text=True) as gateway:
        address = gateway.stdout.readline().removeprefix("udfgate listening on ").strip()
        if not address:
            sys.exit("the gateway did not start")
        check(address, "Cold cache", TIERS, queries=COLD)
        check(address, "Warm cache", TIERS, queries=range(1))

        upgraded = dict.fromkeys(TIERS, "gold")
        write_tiers(database, upgraded)
        udfgate(address, "reload")
        check(address, "New data and a reload", upgraded, queries=COLD)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "customers.db"))
