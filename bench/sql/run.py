"""Measures Flink SQL on udfgate beside PyFlink.

Usage: run.py [integer] [string] [table] [pandas] [json] [window] [group] [predict]

Both sides run the same Java job and Python file in a fresh JVM, on the Flink that PyFlink holds;
only the jar differs. udfgate runs at its defaults, so with a private gateway. The sink checks every
answer, and leaves out the first half of the rows as warm-up.
"""

import itertools
import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
FLINK = Path(str(resources.files("pyflink")))
PARALLELISMS = (1, 2)
ROUNDS = 3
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
    work: str
    ours: Runs
    theirs: Runs | None
    target: float | None = None
    # How long each final job runs. With zero there are none, and the trials' figures stand.
    seconds: int = 0
    variants: dict[str, Runs] = field(default_factory=dict)


ROW_WISE = (*BUNDLES, THREAD_MODE)
# In a long job PyFlink is a fifth faster with large bundles, which a short trial can miss.
LARGE_BUNDLES = BUNDLES[1]
VECTORIZED = (f"{LARGE_BUNDLES} {PANDAS_BATCHES}",)
# On busy cores the JVM compiles for a quarter of a minute, which a thin margin shows. At JSON's
# rates it takes a whole minute, on both sides, to do that and to touch all its heap.
SHORT, LONG, LONGEST = 6, 36, 150
CASES = {
    "integer": Case(
        "Integer", Runs("integer", 45_000_000), Runs("integer", 4_500_000, ROW_WISE), 4, SHORT
    ),
    "string": Case(
        "String", Runs("string", 24_000_000), Runs("string", 3_600_000, ROW_WISE), 3, SHORT
    ),
    "table": Case("Table", Runs("table", 9_000_000), Runs("table", 1_200_000, ROW_WISE), 3, SHORT),
    "pandas": Case(
        "Pandas, with bundles of 100,000 and Arrow batches of 10,000 on both sides",
        Runs("pandas", 120_000_000, VECTORIZED),
        Runs("pandas", 48_000_000, VECTORIZED),
        2,
        LONG,
    ),
    "json": Case(
        "JSON parsing",
        Runs("json", 4_500_000),
        Runs("json", 2_400_000, (LARGE_BUNDLES, THREAD_MODE)),
        1.8,
        LONGEST,
    ),
    # PyFlink runs aggregates in process mode only, and a window function as an updating GROUP BY.
    "window": Case(
        "Aggregate in a tumbling window",
        Runs("window", 9_000_000),
        Runs("window", 600_000, BUNDLES),
        2,
        variants={"The same as a window function on udfgate": Runs("window_tvf", 15_000_000)},
    ),
    "group": Case(
        "Unwindowed `GROUP BY`",
        Runs("group", 15_000),
        Runs("group", 900_000, BUNDLES),
        variants={"The same with mini-batch on udfgate": Runs("group", 9_000_000, (MINI_BATCH,))},
    ),
    "predict": Case(
        "`ML_PREDICT`, 10 rows in flight",
        Runs("predict", 90_000),
        None,
        variants={"`ML_PREDICT`, 4,096 rows in flight": Runs("predict", 3_000_000, (CONCURRENCY,))},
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


def fastest(side: str, runs: Runs) -> tuple[float, list[str]]:
    settings = [
        [f"parallelism.default={count}", *tuning.split()]
        for tuning, count in itertools.product(runs.tunings, PARALLELISMS)
    ]
    return max((measure(side, runs.query, runs.rows, options), options) for options in settings)


def finals(sides: dict[str, Runs], seconds: int) -> dict[str, list[float]]:
    """Finds each side's best settings, and then runs those in turns."""
    best = {side: fastest(side, runs) for side, runs in sides.items()}
    if not seconds:
        return {side: [rate] for side, (rate, _) in best.items()}
    rates: dict[str, list[float]] = {side: [] for side in sides}
    for _, (side, runs) in itertools.product(range(ROUNDS), sides.items()):
        rate, options = best[side]
        rows = runs.rows * max(1, round(seconds * rate / runs.rows))
        rates[side].append(measure(side, runs.query, rows, options))
    return rates


def spread(rates: list[float]) -> str:
    middle, least, most = (f"{float(f'{of(rates):.3g}'):,.0f}" for of in (median, min, max))
    return f"{middle} ({least} to {most})" if len(rates) > 1 else middle


def line(work: str, ours: list[float], theirs: list[float] | None, target: float | None) -> str:
    cells = [work, spread(ours), "", "", ""]
    if theirs:
        ratio = median(ours) / median(theirs)
        cells[2:4] = spread(theirs), f"{ratio:.3g}x"
        if target:
            cells[4] = f"at least {target}x" + (", missed" if ratio < target else "")
    return f"| {' | '.join(cells)} |"


def compare(case: Case) -> Iterator[str]:
    sides = {"udfgate": case.ours} | ({"pyflink": case.theirs} if case.theirs else {})
    rates = finals(sides, case.seconds)
    yield line(case.work, rates["udfgate"], rates.get("pyflink"), case.target)
    for work, runs in case.variants.items():
        yield line(work, [fastest("udfgate", runs)[0]], rates.get("pyflink"), case.target)


def main() -> None:
    lines = [text for name in sys.argv[1:] or CASES for text in compare(CASES[name])]
    print("| Input rows a second | udfgate | PyFlink | Ratio | Target |\n|---|---|---|---|---|")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
