"""Measures Flink SQL on udfgate beside PyFlink.

Usage: run.py [integer] [string] [table] [pandas] [json] [window] [group] [predict]

Both sides run the same Java job and Python file in a fresh JVM, on the Flink that PyFlink holds;
only the jar differs. udfgate runs at its defaults, so with a private gateway. The sink checks every
answer, and leaves out the first third of the rows as warm-up.
"""

import itertools
import os
import subprocess
import sys
import sysconfig
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
FLINK = Path(str(resources.files("pyflink")))
PARALLELISMS = (1, 2)
BUNDLES = ("python.fn-execution.bundle.size=10000", "python.fn-execution.bundle.size=100000")
THREAD_MODE = "python.execution-mode=thread"
PANDAS_BATCHES = "python.fn-execution.arrow.batch.size=10000"
MINI_BATCH = (
    "table.exec.mini-batch.enabled=true table.exec.mini-batch.size=100000"
    " table.exec.mini-batch.allow-latency=1s"
)
CONCURRENCY = "table.exec.async-ml-predict.max-concurrent-operations=4096"


@dataclass
class Runs:
    """One side's jobs, of which the fastest counts."""

    query: str
    rows: int
    tunings: tuple[str, ...] = ("",)


@dataclass
class Case:
    ours: Runs
    theirs: Runs | None
    target: float | None = None
    variants: dict[str, Runs] = field(default_factory=dict)


ROW_WISE = (*BUNDLES, THREAD_MODE)
VECTORIZED = tuple(f"{bundle} {PANDAS_BATCHES}" for bundle in BUNDLES)
CASES = {
    "integer": Case(Runs("integer", 45_000_000), Runs("integer", 4_500_000, ROW_WISE), 4),
    "string": Case(Runs("string", 24_000_000), Runs("string", 3_600_000, ROW_WISE), 3),
    "table": Case(Runs("table", 9_000_000), Runs("table", 1_200_000, ROW_WISE), 3),
    "pandas": Case(
        Runs("pandas", 60_000_000, VECTORIZED), Runs("pandas", 24_000_000, VECTORIZED), 2
    ),
    "json": Case(Runs("json", 13_500_000), Runs("json", 6_000_000, ROW_WISE), 1.8),
    # PyFlink runs aggregates in process mode only, and a window function as an updating GROUP BY.
    "window": Case(
        Runs("window", 9_000_000),
        Runs("window", 600_000, BUNDLES),
        2,
        {"as a window function": Runs("window_tvf", 15_000_000)},
    ),
    "group": Case(
        Runs("group", 15_000),
        Runs("group", 900_000, BUNDLES),
        variants={"with mini-batch": Runs("group", 9_000_000, (MINI_BATCH,))},
    ),
    "predict": Case(
        Runs("predict", 90_000),
        None,
        variants={"with 4,096 rows in flight": Runs("predict", 3_000_000, (CONCURRENCY,))},
    ),
}


def measure(side: str, query: str, rows: int, options: list[str]) -> float:
    environment = dict(os.environ)
    if side == "udfgate":
        jar, python = ROOT / "dist/flink-python-udfgate.jar", ROOT / ".venv/bin/python"
        environment["PATH"] = f"{ROOT / 'bin'}:{environment['PATH']}"
    else:
        jar, python = next(FLINK.glob("opt/flink-python-*.jar")), Path(sys.executable)
        # Thread mode embeds an interpreter that does not know of this virtual environment.
        environment["PYTHONPATH"] = sysconfig.get_path("purelib")
    # A fixed heap, as a TaskManager has.
    command = ["java", "-Xms1g", "-Xmx1g", "--add-opens=java.base/java.nio=ALL-UNNAMED"]
    command += ["-cp", f"{FLINK}/lib/*:{jar}:{HERE}/target/bench.jar"]
    command += ["io.udfgate.bench.sql.SqlJob", side, query, str(rows), *options]
    command += [f"python.executable={python}", f"python.client.executable={python}"]
    command += [f"python.files={HERE / 'sql_bench_functions.py'}", "pipeline.object-reuse=true"]
    job = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    if job.returncode:
        sys.exit(job.stdout + job.stderr)
    rate = float(job.stdout.split()[-1])
    print(f"  {side:<9}{query:<11}{rate:>12,.0f} rows/s  {' '.join(options)}", flush=True)
    return rate


def best(side: str, runs: Runs) -> float:
    return max(
        measure(side, runs.query, runs.rows, [f"parallelism.default={count}", *tuning.split()])
        for tuning, count in itertools.product(runs.tunings, PARALLELISMS)
    )


def compare(name: str, case: Case) -> list[str]:
    theirs = best("pyflink", case.theirs) if case.theirs else None
    lines = []
    for label, runs in {"": case.ours, **case.variants}.items():
        ours = best("udfgate", runs)
        line = f"{name} {label}".ljust(36) + f"{ours:>12,.0f}"
        if theirs:
            line += f"{theirs:>12,.0f}{ours / theirs:>8.2f}x"
        lines.append(line + (f"{case.target:>7}x" if case.target else ""))
    return lines


def main() -> None:
    lines = [line for name in sys.argv[1:] or CASES for line in compare(name, CASES[name])]
    print(f"\n{'rows a second':<36}{'udfgate':>12}{'PyFlink':>12}{'ratio':>9}{'target':>8}")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
