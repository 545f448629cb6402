"""Measures the DataStream connector beside PyFlink and Flink's bare async operator.

Usage: run.py [integer] [string] [async] [latency]

Every job runs in a fresh JVM on the Flink that PyFlink holds, between the same Java source and
sink. The sink checks every answer, and leaves out the first third of the rows as warm-up.
"""

import contextlib
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BENCH_JAR = HERE / "target/bench.jar"
PARALLELISMS = (1, 2)
PYFLINK_TUNINGS = (
    "python.fn-execution.bundle.size=10000",
    "python.fn-execution.bundle.size=100000",
    "python.execution-mode=thread",
)
ASYNC_CAPACITIES = (100, 1024, 16384)
LATENCY_ROWS = 2400


@contextlib.contextmanager
def gateway() -> Iterator[str]:
    """Starts a gateway with its defaults, and gives the Flink option that points to it."""
    command = [ROOT / "bin/udfgate", "serve", HERE / "gateway_functions.py", "--listen=127.0.0.1:0"]
    command += ["--python", ROOT / ".venv/bin/python", "--exit-on-stdin-close"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        assert process.stdout
        yield "udfgate.address=" + process.stdout.readline().split()[-1]


def measure(route: str, workload: str, rows: int, *options: str) -> float:
    """Runs one job, and gives its rows a second or, for latency, its 99th percentile in ms."""
    if route == "pyflink":
        command = [sys.executable, str(HERE / "pyflink_job.py"), str(BENCH_JAR)]
    else:
        jars = f"{resources.files('pyflink')}/lib/*:{ROOT}/dist/udfgate-flink.jar:{BENCH_JAR}"
        command = ["java", "-cp", jars, "io.udfgate.bench.JavaJob", route]
    with tempfile.NamedTemporaryFile("r") as report:
        command += [workload, str(rows), report.name, "pipeline.object-reuse=true", *options]
        job = subprocess.run(command, capture_output=True, text=True, check=False)
        if job.returncode:
            sys.exit(job.stdout + job.stderr)
        figure = float(report.read())
    shown = f"{figure:.2f} ms" if workload == "latency" else f"{figure:,.0f} rows/s"
    settings = " ".join(option for option in options if not option.startswith("udfgate.address"))
    print(f"  {route:<16}{shown:>20}  {settings}", flush=True)
    return figure


def line(work: str, ours: float, theirs: float, target: float) -> str:
    """A target under a tenth is an upper bound, for a time."""
    ratio, is_time = ours / theirs, target < 0.1
    goal = f"at {'most' if is_time else 'least'} {target}x"
    if ratio > target if is_time else ratio < target:
        goal += ", missed"
    figures = [f"{float(f'{figure:.3g}'):,.10g}" for figure in (ours, theirs)]
    return f"| {' | '.join([work, *figures, f'{ratio:.3g}x', goal])} |"


def throughput(workload: str) -> list[str]:
    with gateway() as address:
        ours = max(
            measure("batched", workload, 45_000_000, address, f"parallelism.default={count}")
            for count in PARALLELISMS
        )
    theirs = max(
        measure("pyflink", workload, 2_400_000, tuning, f"parallelism.default={count}")
        for tuning, count in itertools.product(PYFLINK_TUNINGS, PARALLELISMS)
    )
    return [line(f"{workload.title()}, rows/s", ours, theirs, 4)]


def async_share() -> list[str]:
    lines = []
    for order in ("ordered", "unordered"):
        with gateway() as address:
            ours = measure(order, "integer", 12_000_000, address, "parallelism.default=1")
        bare = max(
            measure(
                f"bare-{order}", "integer", 12_000_000, f"capacity={rows}", "parallelism.default=1"
            )
            for rows in ASYNC_CAPACITIES
        )
        lines.append(line(f"Async, {order}, rows/s", ours, bare, 0.7))
    return lines


def latency() -> list[str]:
    floor = measure("java", "latency", LATENCY_ROWS, "parallelism.default=1")
    with gateway() as address:
        ours = measure("batched", "latency", LATENCY_ROWS, address, "parallelism.default=1")
    theirs = measure("pyflink", "latency", LATENCY_ROWS, "parallelism.default=1")
    work = "ms added at p99, at 100 rows/s, with PyFlink at its defaults"
    return [line(work, ours - floor, theirs - floor, 0.01)]


def main() -> None:
    cases = {
        "integer": lambda: throughput("integer"),
        "string": lambda: throughput("string"),
        "async": async_share,
        "latency": latency,
    }
    lines = [text for name in sys.argv[1:] or cases for text in cases[name]()]
    print("| Work | udfgate | Peer | Ratio | Target |\n|---|---|---|---|---|")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
